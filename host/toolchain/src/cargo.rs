//! Runs cargo from a program that cargo itself may have started.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::{Result, output_of};

/// What cargo tells a program that it runs. Build scripts that watch these would run again.
const SET_BY_CARGO: &[&str] = &["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_CRATE_", "CARGO_BIN_", "OUT_DIR"];

/// The user's own cargo, which builds as it would from their shell.
pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    forget_caller(&mut command, &[]);
    command
}

/// Also removes each variable whose name starts with one of `prefixes`.
pub(crate) fn forget_caller(command: &mut Command, prefixes: &[&str]) {
    for (name, _) in std::env::vars_os() {
        if SET_BY_CARGO.iter().chain(prefixes).any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
}

/// Runs a `cargo build`, whose messages go to stderr, and returns the files of the targets named `target`.
pub fn compile(build: &mut Command, target: &str) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Artifact {
        target: Target,
        filenames: Vec<PathBuf>,
    }
    let messages = output_of(build.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()))?;
    let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    Ok(artifacts.filter(|artifact| artifact.target.name == target).flat_map(|artifact| artifact.filenames).collect())
}

/// The parts of `cargo metadata` that a build needs.
#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub packages: Vec<Package>,
    pub target_directory: PathBuf,
    pub workspace_root: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub manifest_path: PathBuf,
    /// The table `[package.metadata]`.
    pub metadata: serde_json::Value,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub src_path: PathBuf,
    kind: Vec<String>,
}

impl Target {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }
}

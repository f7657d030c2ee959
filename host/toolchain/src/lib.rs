//! Finds or installs what Phasegate is built and tried with, and builds plugins.
//!
//! Whatever is installed goes into the user's cache folder, once, however many processes ask.

mod cache;
mod cargo;
mod conda;
mod plugin;
mod programs;
mod rust;

use std::path::PathBuf;
use std::{fmt, io};

pub use cache::{cache_dir, on_path};
pub use cargo::{cargo, compile};
pub use plugin::{BuiltPlugin, CRDS_SECTION, append_section, build_go, build_plugin, build_python, build_typescript};
pub use programs::{KUBERNETES_VERSION, Program};
pub use rust::{PINNED_RUST, WASI_TARGET, WASM_TARGET, WasmRust};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("`{command}` failed{}", if output.is_empty() { String::new() } else { format!(": {output}") })]
    Command { command: String, output: String },
    #[error("{}: {problem}", manifest.display())]
    Plugin { manifest: PathBuf, problem: String },
    #[error("{url}: {problem}")]
    Download { url: String, problem: String },
    #[error("this user has no cache folder; set PHASEGATE_CACHE to one")]
    NoCache,
    #[error(transparent)]
    Missing(Missing),
}

/// Every way to get something has failed. The message lists them and says what to install.
#[derive(Debug, thiserror::Error)]
pub struct Missing {
    what: String,
    tried: Vec<String>,
    advice: String,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "cannot find or install {}", self.what)?;
        self.tried.iter().try_for_each(|attempt| writeln!(f, "  - {attempt}"))?;
        f.write_str(&self.advice)
    }
}

impl Error {
    fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.into(), source }
    }

    /// The error and its causes, for a list of attempts.
    fn in_full(&self) -> String {
        let causes = std::iter::successors(Some(self as &dyn std::error::Error), |error| error.source());
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}

type Result<T> = std::result::Result<T, Error>;

/// Runs a command to its end and returns what it printed. An error holds the last of its stderr.
fn output_of(command: &mut std::process::Command) -> Result<String> {
    let output = command.output().map_err(Error::io("run", command.get_program()))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = stderr.trim().lines().collect();
    let program = std::path::Path::new(command.get_program()).file_name();
    let words: Vec<_> = program.into_iter().chain(command.get_args().take(1)).map(|w| w.to_string_lossy()).collect();
    Err(Error::Command { command: words.join(" "), output: lines[lines.len().saturating_sub(12)..].join("\n") })
}

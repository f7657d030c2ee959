//! The checkout, and native builds of it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use phasegate_toolchain::{Program, cargo, compile};
use serde_json::Value;

/// The example that prints the host's own CRDs.
pub const HOST_CRDS: &str = "host-crds";

/// The checkout. It is also the working folder of every task.
pub fn root() -> PathBuf {
    // Read when cargo runs us, so that a target folder can serve several checkouts.
    let own = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&own).parent().unwrap_or(Path::new(".")).into()
}

/// Builds the binary `name`, or the example [`HOST_CRDS`], and returns its path.
///
/// Selecting the whole workspace and an example gives every dependency the features that it has in
/// the tests, so that it is compiled once.
pub fn build(name: &str) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--workspace", "--example", HOST_CRDS]);
    if name != HOST_CRDS {
        build.args(["--bin", name]);
    }
    compile(&mut build, name)?.into_iter().next().with_context(|| format!("cargo did not build {name}"))
}

/// Finds or installs what a local cluster runs.
pub fn install_cluster_programs() -> Result<()> {
    for program in [Program::Etcd, Program::ApiServer, Program::ControllerManager, Program::Kubectl] {
        program.find()?;
    }
    Ok(())
}

/// What `cargo metadata` says of the workspace's own packages.
pub fn metadata() -> Result<Value> {
    let output = cargo().args(["metadata", "--no-deps", "--format-version=1"]).stderr(Stdio::inherit()).output()?;
    serde_json::from_slice(&output.stdout).context("cargo metadata failed")
}

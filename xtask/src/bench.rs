//! `cargo xtask bench`: builds for speed, then runs the benchmarks.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use phasegate_toolchain::{cargo, compile};

#[derive(clap::Args)]
pub struct Args {
    /// Any of the groups in docs/performance.md [default: all], and `--plot FILE`;
    /// or `--compare BINARY [--rounds COUNT]`, for the 1,000-node upgrade beside other builds
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    crate::workspace::install_cluster_programs()?;
    // One build, so that the binaries share their dependencies.
    let mut build = cargo();
    build.args(["build", "--release", "--package", "phasegate", "--package", "phasegate-bench"]);
    let bench = compile(&mut build, "phasegate-bench")?.into_iter().next().context("cargo built no benchmark")?;
    let error = Command::new(&bench).arg("--binary").arg(bench.with_file_name("phasegate")).args(args.arguments).exec();
    Err(error).with_context(|| format!("cannot run {}", bench.display()))
}

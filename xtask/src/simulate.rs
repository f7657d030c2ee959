//! `cargo xtask simulate`: builds the simulation for speed, then runs it.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use phasegate_toolchain::{cargo, compile};

const PACKAGE: &str = "phasegate-simulation";

#[derive(clap::Args)]
pub struct Args {
    /// How many histories to run [default: 10000], with `--from SEED` and `--reached`; or `--seed SEED`, to replay one
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let mut build = cargo();
    build.args(["build", "--release", "--package", PACKAGE]);
    let program = compile(&mut build, PACKAGE)?.into_iter().next().context("cargo built no simulation")?;
    let error = Command::new(&program).args(args.arguments).exec();
    Err(error).with_context(|| format!("cannot run {}", program.display()))
}

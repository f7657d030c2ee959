//! `phasegate compile`: the child process in which the host compiles a plugin.

use std::process::ExitCode;

use anyhow::Result;

use crate::global::{Exit, Global};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_global: &Global, _args: Args) -> Result<()> {
    let code = phasegate_sandbox::compiler_main();
    match (1..=u8::MAX).find(|number| ExitCode::from(*number) == code) {
        Some(failure) => Err(Exit(failure).into()),
        None => Ok(()),
    }
}

//! `phasegate agent`: all that `phasegate-agent` does, and `enroll`, which an operator runs.

mod enroll;

use anyhow::Result;
use phasegate_agent::cli::{self, Serve};

use crate::global::Global;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: Serve,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    OnNode(cli::Command),
    /// Make a renewable identity for an agent outside a pod
    Enroll(enroll::Args),
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    match args.command {
        Some(Command::OnNode(command)) => command.run(),
        Some(Command::Enroll(args)) => enroll::run(global, args).await,
        None => args.serve.run(&global.connection).await,
    }
}

//! The `phasegate` command.

mod agent;
mod cli;
mod demo;
mod dev;
mod global;
mod install;
mod job;
mod plugin;
mod run;
mod uninstall;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    phasegate_client::use_ring();
    cli::Cli::parse().run().unwrap_or_else(|error| {
        if let Some(global::Exit(code)) = error.downcast_ref() {
            return ExitCode::from(*code);
        }
        eprintln!("error: {}", global::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

//! The `phasegate` command.

mod dev;
mod run;
mod uninstall;
mod install;
mod cli;
mod global;
mod plugin;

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

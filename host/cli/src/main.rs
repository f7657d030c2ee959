//! The `phasegate` command.

mod agent;
mod candidate;
mod cli;
mod demo;
mod dev;
mod global;
mod install;
mod job;
mod node;
mod plugin;
mod progress;
mod run;
mod sandbox;
mod screen;
mod sources;
mod status;
mod text;
mod ui;
mod uninstall;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    phasegate_process::end_quietly_on_a_closed_pipe();
    phasegate_cluster::use_ring();
    cli::Cli::parse().run().unwrap_or_else(|error| {
        if let Some(global::Exit(code)) = error.downcast_ref() {
            return ExitCode::from(*code);
        }
        phasegate_process::fail(&error)
    })
}

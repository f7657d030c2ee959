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
    end_quietly_on_a_closed_pipe();
    phasegate_cluster::use_ring();
    cli::Cli::parse().run().unwrap_or_else(|error| {
        if let Some(global::Exit(code)) = error.downcast_ref() {
            return ExitCode::from(*code);
        }
        eprintln!("error: {}", global::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// `println!` panics once a reader such as `head` has gone. SIGPIPE stays ignored, as sockets and children need.
fn end_quietly_on_a_closed_pipe() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(message) if message.starts_with("failed printing to stdout: Broken pipe") => std::process::exit(141),
        _ => report(panic),
    }));
}

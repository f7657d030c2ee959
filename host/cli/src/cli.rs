//! The command tree. Each command lives in a module of its own.

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime::Builder;

use crate::global::Global;

/// Runs job-like Kubernetes resources, with each kind's rules in a Wasm plugin.
#[derive(Parser)]
#[command(name = "phasegate", version)]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a node upgrade and a live plugin reload on a local cluster
    Demo(crate::demo::Args),
    /// Install or upgrade Phasegate in a cluster
    Install(crate::install::Args),
    /// Remove Phasegate from a cluster, with its finalizers and cordons
    Uninstall(crate::uninstall::Args),
    /// Run the host
    Run(crate::run::Args),
    /// Run this node's tasks
    Agent(crate::agent::Args),
    /// Show what needs a person, and how the host, plugins, nodes and jobs stand. The exit code is 3 if anything does
    Status(crate::status::Args),
    /// Serve a web page on this machine, to see and steer the fleet with your own rights
    Ui(crate::ui::Args),
    /// See and steer jobs
    Job(crate::job::Args),
    /// See nodes and their history, whichever jobs have worked on them
    #[command(subcommand)]
    Node(crate::node::Command),
    /// Write, test, ship and inspect plugins
    #[command(subcommand)]
    Plugin(crate::plugin::Command),
    /// Run a local cluster and simulated nodes
    Dev(crate::dev::Args),
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
    /// The child process in which a host compiles a plugin
    #[command(hide = true)]
    Compile,
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        let global = &self.global;
        match self.command {
            Command::Demo(args) => block_on(crate::demo::run(global, args)),
            Command::Agent(args) => block_on(crate::agent::run(global, args)),
            Command::Status(args) => block_on(crate::status::run(global, args)),
            Command::Ui(args) => block_on_with(Builder::new_multi_thread(), crate::ui::run(global, args)),
            Command::Job(args) => block_on(crate::job::run(global, args)),
            Command::Node(command) => block_on(command.run(global)),
            Command::Dev(args) => block_on(crate::dev::run(global, args)),
            Command::Run(args) => block_on_with(Builder::new_multi_thread(), crate::run::run(global, args)),
            Command::Compile => Ok(phasegate_sandbox::compiler_main()),
            Command::Uninstall(args) => block_on(crate::uninstall::run(global, args)),
            Command::Install(args) => block_on(crate::install::run(global, args)),
            Command::Plugin(command) => block_on(command.run(global)),
            Command::Completions { shell } => {
                clap_complete::generate(shell, &mut Self::command(), "phasegate", &mut std::io::stdout());
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

/// Runs a command on one thread, which is all that any but a server needs.
fn block_on(command: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    block_on_with(Builder::new_current_thread(), command)
}

fn block_on_with(mut builder: Builder, command: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(command);
    // A prompt or a child's pipe may still be blocking a pool thread.
    runtime.shutdown_background();
    result.map(|()| ExitCode::SUCCESS)
}

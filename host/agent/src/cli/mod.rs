//! The agent's command line. `phasegate-agent` and `phasegate agent` both take their arguments from here.

mod confirm;
mod inside;
mod location;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use phasegate_cluster::Connection;
use phasegate_process::{Logging, stop_signal};

use self::location::Location;
use crate::{Agent, identity};

/// Runs this node's Phasegate tasks.
#[derive(Parser)]
#[command(name = "phasegate-agent", version)]
struct Cli {
    /// Ignored, so that arguments written for `phasegate agent` work with this binary too.
    #[arg(value_parser = ["agent"], hide = true)]
    agent: Option<String>,
    /// Ignored, as it is by `phasegate agent`.
    #[arg(short, long, global = true, hide = true)]
    namespace: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: Serve,
    #[command(flatten, next_help_heading = "Cluster")]
    connection: Connection,
}

/// The flags of a running agent.
#[derive(clap::Args)]
pub struct Serve {
    /// This node's name in the cluster
    #[arg(long, env = "NODE_NAME", value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    location: Location,
    /// The service to manage: edgecore, k3s, k3s-agent, or a profile file
    #[arg(long, value_name = "NAME|FILE")]
    profile: Option<String>,
    /// The executables that tasks may run as custom actions [default: /etc/phasegate/actions]
    #[arg(long, value_name = "DIR")]
    actions_dir: Option<PathBuf>,
    /// The container runtime's socket [default: the first found of k3s, CRI-O, cri-dockerd and containerd]
    #[arg(long, value_name = "PATH")]
    cri_socket: Option<PathBuf>,
    #[command(flatten)]
    logging: Logging,
}

/// What can be done on a node besides running the agent.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Let the task that waits for confirmation on this node go on
    Confirm(confirm::Args),
    #[command(name = inside::NAME, hide = true)]
    Inside(inside::Args),
}

/// The whole of the `phasegate-agent` binary.
pub fn main() -> ExitCode {
    phasegate_process::end_quietly_on_a_closed_pipe();
    let result = match Cli::parse() {
        Cli { command: Some(command), .. } => command.run(),
        Cli { serve, connection, .. } => serve.run_on_this_thread(&connection),
    };
    result.map_or_else(|error| phasegate_process::fail(&error), |()| ExitCode::SUCCESS)
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Confirm(args) => confirm::run(args),
            Self::Inside(args) => inside::run(args),
        }
    }
}

impl Serve {
    /// Runs the node's tasks until Ctrl-C or SIGTERM.
    pub async fn run(self, connection: &Connection) -> Result<()> {
        let (mut config, host) = self.location.load()?;
        config.node = self.node.unwrap_or(config.node);
        config.profile = self.profile.or(config.profile);
        config.actions_dir = self.actions_dir.unwrap_or(config.actions_dir);
        config.cri_socket = self.cri_socket.or(config.cri_socket);
        let agent = Agent::new(config, host, connection.config().await?)?;
        self.logging.start();
        let stop = stop_signal()?;
        tokio::select! {
            result = agent.serve() => result,
            () = identity::keep_renewed(connection) => Ok(()),
            () = stop => Ok(()),
        }
    }

    fn run_on_this_thread(self, connection: &Connection) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(self.run(connection));
        // A file copy may still be blocking a pool thread. The next run goes on from the journal.
        runtime.shutdown_background();
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(arguments: &str) -> Result<Cli, clap::Error> {
        Cli::try_parse_from(["phasegate-agent"].into_iter().chain(arguments.split(' ')))
    }

    #[test]
    fn arguments_written_for_phasegate_agent_mean_the_same_here() {
        for arguments in [
            "--context edge --profile=k3s",
            "agent --context edge --profile=k3s",
            "--context edge -n ops agent --profile=k3s",
        ] {
            let Cli { command, serve, connection, .. } = parse(arguments).unwrap();
            assert!(command.is_none(), "{arguments}");
            assert_eq!((serve.profile.as_deref(), connection.context.as_deref()), (Some("k3s"), Some("edge")));
        }
        for arguments in ["confirm up", "agent confirm up"] {
            assert!(matches!(parse(arguments).unwrap().command, Some(Command::Confirm(_))), "{arguments}");
        }
        assert!(matches!(parse("agent inside /host -- true").unwrap().command, Some(Command::Inside(_))));
    }

    #[test]
    fn a_command_of_the_large_binary_does_not_start_an_agent() {
        for (arguments, word) in [("run", "'run'"), ("agent enroll edge-1", "'enroll'")] {
            let error = parse(arguments).err().unwrap().to_string();
            assert!(error.contains(word), "{error}");
        }
    }
}

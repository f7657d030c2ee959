//! `phasegate agent`: runs this node's tasks.

mod confirm;
mod enroll;
mod inside;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use phasegate_agent::{Agent, Config, Host};

use crate::global::{Global, Logging, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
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

#[derive(clap::Subcommand)]
enum Command {
    /// Let the task that waits for confirmation on this node go on
    Confirm(confirm::Args),
    /// Make a renewable identity for an agent outside a pod
    Enroll(enroll::Args),
    #[command(name = inside::NAME, hide = true)]
    Inside(inside::Args),
}

/// Where an agent's settings and state are.
#[derive(clap::Args)]
struct Location {
    /// The agent's settings, as YAML. Flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the journal, fetched binaries and backups are kept [default: /var/lib/phasegate]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// In a pod: where the node's file system is mounted. All other paths but --config are below it
    #[arg(long, value_name = "DIR")]
    host_root: Option<PathBuf>,
}

impl Location {
    fn load(self) -> Result<(Config, Host)> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.state_dir = self.state_dir.unwrap_or(config.state_dir);
        let Some(root) = self.host_root.or(config.host_root.clone()) else { return Ok((config, Host::default())) };
        ensure!(root.is_dir(), "the host root {} is not a folder; mount the node's / there", root.display());
        Ok((config, inside::host(&std::path::absolute(root)?)))
    }
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    match args.command {
        Some(Command::Confirm(args)) => return confirm::run(args),
        Some(Command::Enroll(args)) => return enroll::run(global, args).await,
        Some(Command::Inside(args)) => return inside::run(args),
        None => {}
    }
    let (mut config, host) = args.location.load()?;
    config.node = args.node.unwrap_or(config.node);
    config.profile = args.profile.or(config.profile);
    config.actions_dir = args.actions_dir.unwrap_or(config.actions_dir);
    config.cri_socket = args.cri_socket.or(config.cri_socket);
    let agent = Agent::new(config, host, global.connection.config().await?)?;
    args.logging.start();
    let stop = stop_signal()?;
    tokio::select! {
        result = agent.serve() => result,
        () = enroll::keep_renewed(global) => Ok(()),
        () = stop => Ok(()),
    }
}

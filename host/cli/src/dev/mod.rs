//! `phasegate dev`: a cluster, a registry and nodes to try things on.

mod cluster;
mod registry;
mod simulate;

use anyhow::Result;

use crate::global::Global;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a local control plane until Ctrl-C, and print the path of its kubeconfig
    ///
    /// It is real etcd, kube-apiserver and kube-controller-manager on loopback. They are installed
    /// into your cache folder if the machine lacks them. --kubeconfig says where to write the kubeconfig.
    Cluster(cluster::Args),
    /// Run an OCI registry on loopback until Ctrl-C, for components over 1 MiB, and print its address
    Registry(registry::Args),
    /// Answer the tasks of Nodes labelled phasegate.dev/simulated=true
    Simulate(simulate::Args),
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    match args.command {
        Command::Cluster(args) => cluster::run(global, args).await,
        Command::Registry(args) => registry::run(args).await,
        Command::Simulate(args) => simulate::run(global, args).await,
    }
}

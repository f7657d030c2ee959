//! `cargo xtask bench`: measures each piece of work beside its baseline, in one run, and prints the ratios.

mod agents;
mod bare_client;
mod compare;
mod finished;
mod fleet;
mod footprint;
mod gate;
mod heartbeats;
mod kubelet;
mod peers;
mod pipelines;
mod plot;
mod queue;
mod reload;
mod restart;
mod rules;
mod site;
mod soak;
mod standing;
mod table;
mod usage;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};

/// Measures Phasegate beside its baselines. Run it on an idle Linux machine.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// What to measure [default: everything but the soak]
    groups: Vec<Group>,
    /// Write the plot of time against fleet size to this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// How long the soak lasts
    #[arg(long, value_name = "COUNT", default_value = "60", value_parser = clap::value_parser!(u64).range(1..=100_000))]
    minutes: u64,
    /// The `phasegate` to measure
    #[arg(long, value_name = "FILE")]
    binary: PathBuf,
    /// Run only the 1,000-node upgrade, in turns with this other `phasegate`. Repeat it for more; ratios are to the first
    #[arg(long, value_name = "FILE", conflicts_with_all = ["groups", "plot"])]
    compare: Vec<PathBuf>,
    /// How often each binary runs in a comparison
    #[arg(long, value_name = "COUNT", default_value = "5", requires = "compare")]
    rounds: NonZeroUsize,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Group {
    /// One gate call, beside bare wasmtime and a webhook
    Gate,
    /// Five CEL rules on 5,000 nodes
    Rules,
    /// The sizes of the plugins and the agent, and the memory of an idle host and agent
    Footprint,
    /// The time of a reload, and memory over 1,000 of them
    Reload,
    /// An upgrade of 100 to 10,000 nodes, beside a bare client
    Fleet,
    /// The 1,000-node upgrade with an agent's watches for each node, and what those cost the API server
    Watches,
    /// The host's peak memory in the 5,000-node upgrade, among 25,000 pods
    Peak,
    /// 100 and 1,000 KusciaJobs
    Pipelines,
    /// 20 to 1,000 jobs behind one zone limit
    Queue,
    /// Heartbeats of nodes that a job waits for
    Heartbeats,
    /// 2,000 finished jobs: the host's memory, and the commands that list them
    Finished,
    /// A Campaign and a Plan that have finished 5,000 nodes
    Standing,
    /// A rolling restart of the host in mid-job
    Restart,
    /// KubeEdge's own controllers, from PHASEGATE_KUBEEDGE, and ours on the same work
    Kubeedge,
    /// The same for Kuscia, from PHASEGATE_KUSCIA
    Kuscia,
    /// The same for Kuperator, from PHASEGATE_KUPERATOR
    Kuperator,
    /// The same for system-upgrade-controller, from PHASEGATE_SUC
    Suc,
    /// An hour of jobs of every kind, with reloads, failovers and node churn
    Soak,
}

#[tokio::main]
async fn main() -> Result<()> {
    phasegate_cluster::use_ring();
    let Args { groups, plot, minutes, binary, compare, rounds } = Args::parse();
    if !compare.is_empty() {
        return compare::run(&[compare, vec![binary]].concat(), rounds.get()).await;
    }
    let is_chosen = |group: &&Group| groups.contains(group) || (groups.is_empty() && **group != Group::Soak);
    for group in Group::value_variants().iter().filter(is_chosen) {
        match group {
            Group::Gate => gate::run(&binary).await?,
            Group::Rules => rules::run(&binary).await?,
            Group::Footprint => footprint::run(&binary).await?,
            Group::Reload => reload::run(&binary).await?,
            Group::Fleet => fleet::run(&binary, plot.as_deref()).await?,
            Group::Watches => fleet::with_watches(&binary).await?,
            Group::Peak => fleet::peak_memory(&binary).await?,
            Group::Pipelines => pipelines::run(&binary).await?,
            Group::Queue => queue::run(&binary).await?,
            Group::Heartbeats => heartbeats::run(&binary).await?,
            Group::Finished => finished::run(&binary).await?,
            Group::Standing => standing::run(&binary).await?,
            Group::Restart => restart::run(&binary).await?,
            Group::Kubeedge => peers::run("kubeedge", &binary, peers::kubeedge::compare).await?,
            Group::Kuscia => peers::run("kuscia", &binary, peers::kuscia::compare).await?,
            Group::Kuperator => peers::run("kuperator", &binary, peers::kuperator::compare).await?,
            Group::Suc => peers::run("suc", &binary, peers::suc::compare).await?,
            Group::Soak => soak::run(&binary, Duration::from_secs(minutes * 60)).await?,
        }
    }
    Ok(())
}

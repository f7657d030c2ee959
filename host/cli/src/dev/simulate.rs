//! `phasegate dev simulate`: answers the tasks of simulated nodes.

use anyhow::Result;
use phasegate_contract::Duration;

use crate::global::{Global, Logging, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// How long each task takes
    #[arg(long, default_value = "100ms", value_name = "DURATION")]
    delay: Duration,
    /// Leave each Node's kubeletVersion as it is after an upgrade, so that the same upgrade can run again
    #[arg(long, env = "PHASEGATE_KEEP_NODE_VERSIONS")]
    keep_node_versions: bool,
    #[command(flatten)]
    logging: Logging,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    args.logging.start();
    let stop = stop_signal()?;
    let client = global.client().await?;
    tokio::select! {
        () = phasegate_agent::simulator::run(client, args.delay.to_std(), !args.keep_node_versions) => {}
        () = stop => {}
    }
    Ok(())
}

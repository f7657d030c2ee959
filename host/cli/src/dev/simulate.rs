//! `phasegate dev simulate`: answers the tasks of simulated nodes.

use anyhow::Result;
use phasegate_contract::Duration;

use crate::global::{Global, Logging, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// How long each task takes
    #[arg(long, default_value = "100ms", value_name = "DURATION")]
    delay: Duration,
    #[command(flatten)]
    logging: Logging,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    args.logging.start();
    let stop = stop_signal()?;
    let client = global.client().await?;
    tokio::select! {
        () = phasegate_agent::simulator::run(client, args.delay.to_std()) => {}
        () = stop => {}
    }
    Ok(())
}

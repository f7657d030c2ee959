//! `phasegate demo`: a node upgrade on a local cluster, with guards that arrive and change while it runs.

mod commands;
mod fleet;
mod lively;
mod metrics;
mod screen;
mod snapshot;
mod stage;
mod story;

use std::time::Duration;

use anyhow::Result;

use self::stage::Stage;
use crate::global::{Exit, Global, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// Afterwards, print the kubeconfig and keep everything running until Ctrl-C
    #[arg(long)]
    keep: bool,
    /// In place of the story, keep a simulated fleet busy and serve the web page for it, until Ctrl-C
    #[arg(long, conflicts_with = "keep")]
    ui: bool,
}

pub async fn run(_: &Global, args: Args) -> Result<()> {
    let mut stop = std::pin::pin!(stop_signal()?);
    if args.ui {
        return tokio::select! {
            result = lively::run() => result,
            () = stop => Ok(()),
        };
    }
    let play = async {
        let mut stage = Stage::set_up(args.keep).await?;
        story::tell(&mut stage).await?;
        anyhow::Ok(stage)
    };
    let stage = tokio::select! {
        stage = play => stage?,
        () = &mut stop => return Err(Exit(130).into()),
    };
    if !args.keep {
        return Ok(());
    }
    println!(
        "\nThe cluster, the host and the agents run until Ctrl-C. Logs and nodes: {}",
        stage.cluster.dir().display()
    );
    println!("  export KUBECONFIG={}", stage.cluster.kubeconfig().display());
    println!("  phasegate job status nodeupgradejob/{}", stage.job.name);
    if let Ok(kubectl) = stage.cluster.kubectl() {
        println!("  {} get nodetasks", kubectl.display());
    }
    loop {
        tokio::select! {
            () = tokio::time::sleep(Duration::from_secs(1)) => stage.cluster.check_running()?,
            () = &mut stop => return Ok(()),
        }
    }
}

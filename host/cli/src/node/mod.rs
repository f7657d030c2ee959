//! `phasegate node`.

mod history;
mod list;

use anyhow::Result;
use phasegate_ops::node::{Broken, release};

pub use self::list::counts;
use crate::global::{Global, Why, printable};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the nodes with their versions, agents, cordons and tasks
    List(list::Args),
    /// Show what jobs have done to a node, also those that have been deleted
    History(history::Args),
    /// Put a node that a job left broken back into service
    Release {
        #[arg(required = true, value_name = "NODE")]
        nodes: Vec<String>,
        #[command(flatten)]
        why: Why,
    },
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::List(args) => list::run(global, args).await,
            Self::History(args) => history::run(global, args).await,
            Self::Release { nodes, why } => release_all(global, &nodes, &why).await,
        }
    }
}

async fn release_all(global: &Global, nodes: &[String], why: &Why) -> Result<()> {
    let client = global.cluster_and_host().await?.0.client;
    let signature = why.signed(&client).await?;
    for node in nodes {
        let Broken { mark, stays_cordoned, .. } = release(client.clone(), node, &signature).await?;
        println!("Node {node} is released. It was broken because {}", printable(&mark.reason));
        if stays_cordoned {
            println!("Its cordon is not Phasegate's to lift; `kubectl uncordon {node}` does that.");
        }
    }
    Ok(())
}

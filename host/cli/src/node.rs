//! `phasegate node`.

use anyhow::Result;
use phasegate_ops::node::{Released, release};

use crate::global::{Global, printable};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Put a node that a job left broken back into service
    Release {
        #[arg(required = true, value_name = "NODE")]
        nodes: Vec<String>,
    },
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<()> {
        let Self::Release { nodes } = self;
        let client = global.cluster_and_host().await?.0.client;
        for node in nodes {
            let Released { mark, stays_cordoned } = release(client.clone(), &node).await?;
            println!("Node {node} is released. It was broken because {}", printable(&mark.reason));
            if stays_cordoned {
                println!("Its cordon is not Phasegate's to lift; `kubectl uncordon {node}` does that.");
            }
        }
        Ok(())
    }
}

//! `phasegate plugin`: write, test, ship and inspect plugins.

use anyhow::Result;

use crate::global::Global;

#[derive(clap::Subcommand)]
pub enum Command {
    // commands
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<()> {
        match self {
            // arms
        }
    }
}

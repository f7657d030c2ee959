//! `phasegate plugin remove`.

use anyhow::Result;
use phasegate_install::remove::{Removal, remove};

use crate::global::Global;
use crate::progress;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name
    name: String,
    /// Drop the plugin's finalizer from its jobs without their clean-up, and cancel their rollouts
    #[arg(long)]
    force: bool,
}

pub async fn run(global: &Global, Args { name, force }: Args) -> Result<()> {
    match remove(&mut global.cluster().await?, &name, force, &progress::print).await? {
        Removal::Complete => println!("plugin {name} removed"),
        Removal::Deferred(jobs) => {
            let jobs = progress::list_jobs(&jobs);
            println!("plugin {name} starts no more work, but stays to clean up after these jobs:\n{jobs}");
            println!("Delete them, then run this again to remove its roles. --force skips the clean-up.");
        }
    }
    Ok(())
}

//! `phasegate plugin remove`.

use anyhow::Result;
use phasegate_install::remove::{Removal, remove};
use phasegate_install::required::dependents;

use crate::global::{Global, confirm, warn};
use crate::progress;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name
    name: String,
    /// Drop the plugin's finalizer from its jobs without their clean-up, and cancel their rollouts
    #[arg(long)]
    force: bool,
    /// Do not ask before removing a guard that a job kind requires
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(global: &Global, Args { name, force, yes }: Args) -> Result<()> {
    let mut cluster = global.cluster().await?;
    let dependents = Vec::from_iter(dependents(&cluster, &name).await?).join(", ");
    if !dependents.is_empty() {
        warn(&format!(
            "{name} is required by {dependents}, whose jobs wait until it is back or out of their `requires`"
        ));
        if !yes {
            confirm("remove a required guard").await?;
        }
    }
    match remove(&mut cluster, &name, force, &progress::print).await? {
        Removal::Complete => println!("plugin {name} removed"),
        Removal::Deferred(jobs) => {
            let jobs = progress::list_jobs(&jobs);
            println!("plugin {name} starts no more work, but stays to clean up after these jobs:\n{jobs}");
            println!("Delete them, then run this again to remove its roles. --force skips the clean-up.");
        }
    }
    Ok(())
}

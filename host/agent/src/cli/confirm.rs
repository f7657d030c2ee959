//! `confirm`: confirms a waiting task on the node itself, with no need of the API server.

use anyhow::{Context, Result, bail};
use phasegate_process::printable;

use super::location::Location;
use crate::journal::DiskJournal;

#[derive(clap::Args)]
pub struct Args {
    /// The job's name, if more than one is waiting
    job: Option<String>,
    #[command(flatten)]
    location: Location,
}

pub fn run(args: Args) -> Result<()> {
    let (config, host) = args.location.load()?;
    let journal = DiskJournal::in_state_dir(&host.path(&config.state_dir));
    let waiting = journal.awaiting_confirmation();
    let mut waiting = waiting.context("run this as the agent's user, with its --config or --state-dir")?;
    waiting.retain(|entry| args.job.as_ref().is_none_or(|job| *job == entry.task.spec.job.name));
    match (&waiting[..], &args.job) {
        ([], None) => bail!("no task on this node is waiting for confirmation"),
        ([], Some(job)) => bail!("no task of job {job:?} is waiting for confirmation on this node"),
        ([_, _, ..], None) => {
            let jobs: Vec<_> = waiting.iter().map(|entry| entry.task.spec.job.name.as_str()).collect();
            bail!("several jobs are waiting; name one of {}", jobs.join(", "))
        }
        _ => {}
    }
    for entry in &waiting {
        journal.confirm(entry)?;
        println!("confirmed {}", printable(&entry.task.spec.job.to_string()));
    }
    Ok(())
}

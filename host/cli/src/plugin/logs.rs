//! `phasegate plugin logs`: a plugin's recent log lines and failed calls.

use anyhow::Result;
use phasegate_install::objects;
use phasegate_ops::plugin::logs::{self, JobFilter, LogEntry};

use crate::global::{Format, Global, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin, as `phasegate plugin list` names it
    name: String,
    /// Only the lines about this job, given as KIND/NAME or KIND/NAMESPACE/NAME
    #[arg(long, value_name = "KIND/NAME")]
    job: Option<JobFilter>,
    /// Only the last lines
    #[arg(long, value_name = "LINES")]
    tail: Option<usize>,
    /// Print them as data
    #[arg(short, long)]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let name = &args.name;
    // A mistake in the arguments is reported even without a cluster.
    objects::check_name("plugin", name)?;
    let entries = logs::fetch(&global.cluster_and_host().await?.0, name, args.job.as_ref(), args.tail).await?;
    if let Some(format) = args.output {
        return format.print(&entries);
    }
    if entries.is_empty() {
        eprintln!("the host has no lines from {name}{}", if args.job.is_some() { " about that job" } else { "" });
    }
    for LogEntry { time, level, job, call, message } in entries {
        // The indent keeps a message from passing for a line of its own.
        println!("{}", printable(&format!("{time:.3} {level:5} {job} {call}: {message}").replace('\n', "\n    ")));
    }
    Ok(())
}

//! `phasegate job retry`.

use anyhow::Result;
use phasegate_ops::retry::{Options, Retry, unfinished_hint};

use super::name::JobName;
use super::text;
use crate::global::{Format, Global};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// Also take the nodes that the job stopped before finishing
    #[arg(long)]
    unfinished: bool,
    /// The copy's name [default: NAME-retry-1, and so on]
    #[arg(long)]
    name: Option<String>,
    /// Print the copy and create nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let job = args.job.find(global).await?;
    let retry = Retry::prepare(&job, Options { with_unfinished: args.unfinished, name: args.name }).await?;
    if args.dry_run {
        return args.output.unwrap_or(Format::Yaml).print(&retry.copy);
    }
    let created = retry.commit().await?;
    if let Some(format) = args.output {
        return format.print(&created);
    }
    let (nodes, hint) = (text::names(&retry.nodes), unfinished_hint(retry.unfinished));
    let mut lines = vec![format!("{} {} created for {nodes}{hint}", job.reference.kind, retry.name)];
    if !retry.superseded.is_empty() {
        lines.push(format!("It leaves out {}, which a newer job has changed", text::names(&retry.superseded)));
    }
    text::print(&lines)
}

//! `phasegate job retry`.

use anyhow::{Result, ensure};
use phasegate_ops::retry::{Options, Retry, unfinished_hint};

use super::name::JobName;
use super::standing;
use crate::global::{Format, Global, Why, warn};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// Also take the nodes that the job stopped before finishing
    #[arg(long)]
    unfinished: bool,
    /// For a job that runs other jobs: start a new run now, for all of its nodes
    #[arg(long, conflicts_with = "unfinished")]
    all: bool,
    /// The copy's name [default: NAME-retry-1, and so on]
    #[arg(long)]
    name: Option<String>,
    /// Print the copy and create nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    why: Why,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let job = args.job.find(global).await?;
    let signature = args.why.signed(job.client()).await?;
    if job.is_standing() {
        let wants_copy = args.name.is_some() || args.dry_run || args.output.is_some();
        ensure!(!wants_copy, "{} is retried in place, so --name, --dry-run and -o do not apply", job.reference);
        return standing::retry(job, args.all, &signature).await;
    }
    ensure!(
        !args.all,
        "--all is for a job that runs other jobs; to run all of {} again, create it anew",
        job.reference
    );
    let retry = Retry::prepare(&job, Options { with_unfinished: args.unfinished, name: args.name }).await?;
    if args.dry_run {
        return args.output.unwrap_or(Format::Yaml).print(&retry.copy);
    }
    let created = retry.commit(&signature).await?;
    created.warning.iter().for_each(|warning| warn(warning));
    if let Some(format) = args.output {
        return format.print(&created.job);
    }
    let (nodes, hint) = (text::names(&retry.nodes), unfinished_hint(retry.unfinished));
    let mut lines = vec![format!("{} {} created for {nodes}{hint}", job.reference.kind, retry.name)];
    if !retry.superseded.is_empty() {
        lines.push(format!("It leaves out {}, which a newer job has changed", text::names(&retry.superseded)));
    }
    if !retry.kept.is_empty() {
        lines.push(format!("It keeps what `job set` changed: {}", retry.kept.join(", ")));
    }
    text::print(&lines)
}

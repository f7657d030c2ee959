//! `phasegate job list`.

use std::time::Duration;

use anyhow::Result;
use phasegate_contract::{LabelSelector, Timestamp, truncate};
use phasegate_ops::inventory::{Extent, Inventory};
use phasegate_ops::overview::{HostView, JobFilter, JobState, JobSummary, jobs};
use phasegate_ops::words::job_argument;

use crate::global::{Exit, Format, Global};
use crate::screen::Screen;
use crate::text;

/// On a terminal, without `--all`.
const MAX_ROWS: usize = 40;
const FRAME_INTERVAL: Duration = Duration::from_millis(250);
const HEADER: [&str; 6] = ["JOB", "PHASE", "NODES", "FAILED", "AGE", "MESSAGE"];

#[derive(clap::Args)]
pub struct Args {
    /// Only these kinds, in any of kubectl's words for them
    #[arg(value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<String>,
    /// Only jobs that stand so
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    states: Vec<State>,
    /// Only jobs that will not go on without a person, or that have just failed
    #[arg(long)]
    needs_person: bool,
    /// Only jobs that have this node among theirs
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Only jobs with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<LabelSelector>,
    /// On a terminal too, show every job
    #[arg(long)]
    all: bool,
    /// Keep the list current until Ctrl-C
    #[arg(short, long)]
    watch: bool,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum State {
    #[value(alias = "running")]
    Active,
    Succeeded,
    Failed,
    Cancelled,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let mirror = global.mirror(Extent::Jobs(global.namespace.clone())).await?;
    let (filter, mut changes, mut screen) = (filter(&args, &mirror.read())?, mirror.changes(), Screen::default());
    let mut warned = warnings(&mirror.read());
    loop {
        let (jobs, warnings) = {
            let inventory = mirror.read();
            (jobs(&inventory, &filter, Timestamp::now()), warnings(&inventory))
        };
        warnings.iter().filter(|warning| !warned.contains(warning)).for_each(|warning| screen.interrupted(warning));
        if warnings.is_empty() && !warned.is_empty() {
            screen.note("the list is current again");
        }
        warned = warnings;
        match (args.output, screen.columns()) {
            (Some(format), _) => screen.document(format, &jobs)?,
            (None, _) if jobs.is_empty() && !args.watch => eprintln!("No jobs found."),
            // Padding and ages would make every line a new one.
            (None, None) if args.watch => screen.show(jobs.iter().map(log_line).collect(), false)?,
            (None, Some(columns)) if !args.all => screen.show(first_rows(&jobs, columns), !args.watch)?,
            (None, _) => screen.show(rows(&jobs), !args.watch)?,
        }
        if !args.watch {
            return if mirror.read().problems().is_empty() { Ok(()) } else { Err(Exit(1).into()) };
        }
        tokio::time::sleep(FRAME_INTERVAL).await;
        changes.changed().await?;
    }
}

/// Without the age of a Lease, which changes with every look.
fn warnings(inventory: &Inventory) -> Vec<String> {
    let of_host = match HostView::of(inventory) {
        HostView { leading: Some(false), .. } => Some("no host leads".into()),
        HostView { warning, .. } => warning,
    };
    of_host.into_iter().chain(inventory.problems()).collect()
}

fn filter(args: &Args, Inventory { kinds, .. }: &Inventory) -> Result<JobFilter> {
    let mut filter = JobFilter {
        labels: args.selector.clone().unwrap_or_default(),
        node: args.node.clone(),
        needs_person: args.needs_person,
        ..JobFilter::default()
    };
    for word in &args.kinds {
        let named = kinds.named(word);
        anyhow::ensure!(!named.is_empty(), kinds.unknown(word));
        filter.kinds.extend(named.iter().map(|served| served.kind.kind()));
    }
    filter.states.extend(args.states.iter().map(|state| match state {
        State::Active => JobState::Active,
        State::Succeeded => JobState::Succeeded,
        State::Failed => JobState::Failed,
        State::Cancelled => JobState::Cancelled,
    }));
    Ok(filter)
}

fn first_rows(jobs: &[JobSummary], columns: usize) -> Vec<String> {
    let (shown, rest) = jobs.split_at(jobs.len().min(MAX_ROWS));
    let more = (!rest.is_empty()).then(|| format!("and {} more; --all shows every job", rest.len()));
    rows(shown).iter().map(|row| console::truncate_str(row, columns, "…").into_owned()).chain(more).collect()
}

/// A table with its header.
pub fn rows(jobs: &[JobSummary]) -> Vec<String> {
    text::table([HEADER.map(Into::into)].into_iter().chain(jobs.iter().map(cells)))
}

fn cells(job: &JobSummary) -> [String; 6] {
    let message = job.need.as_ref().filter(|_| job.state == JobState::Active).map_or(&job.message, |need| &need.reason);
    [
        job_argument(&job.job),
        text::or_dash(Some(job.phase.clone())),
        text::or_dash(
            job.totals.map(|it| format!("{}/{}", it.nodes - it.pending - it.running - it.cancelled, it.nodes)),
        ),
        text::or_dash(job.totals.map(|it| it.failures().to_string())),
        text::age(job.created_at),
        truncate(message, 160),
    ]
}

fn log_line(job: &JobSummary) -> String {
    let [name, phase, nodes, failed, _, message] = cells(job);
    let counts = job.totals.map(|_| format!(" {nodes} nodes, {failed} failed")).unwrap_or_default();
    text::line(&format!("{name} {phase}{counts} {message}"))
}

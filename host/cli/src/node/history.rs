//! `phasegate node history`.

use std::cmp::Reverse;

use anyhow::Result;
use phasegate_api::HistoryEntry;
use phasegate_ops::overview::node_history;
use phasegate_ops::words::job_argument;

use crate::global::{Format, Global};
use crate::text::{self, or_dash};

#[derive(clap::Args)]
pub struct Args {
    node: String,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let history = node_history(&global.cluster_and_host().await?.0.client, &args.node).await?;
    if let Some(format) = args.output {
        return format.print(&history);
    }
    let mut rows: Vec<_> = history.tasks.iter().map(|task| (task.ended_at, cells(task))).collect();
    rows.extend(history.releases.iter().map(|entry| {
        let [none, result] = ["-".to_owned(), format!("Released by {}", entry.by)];
        (
            entry.at,
            [format!("{:.0}", entry.at), none.clone(), none.clone(), none.clone(), none, result, entry.reason.clone()],
        )
    }));
    if rows.is_empty() {
        eprintln!("No task has ended on node {}.", history.node);
        return Ok(());
    }
    rows.sort_by_key(|(time, _)| Reverse(*time));
    let header = ["ENDED", "TOOK", "JOB", "STAGE", "VERSION", "RESULT", "REASON"].map(Into::into);
    text::print(&text::table([header].into_iter().chain(rows.into_iter().map(|(_, cells)| cells))))
}

fn cells(task: &HistoryEntry) -> [String; 7] {
    [
        format!("{:.0}", task.ended_at),
        text::span(task.ended_at.duration_since(task.started_at).as_secs().unsigned_abs()),
        job_argument(&task.job),
        task.stage.clone(),
        or_dash(Some(if task.from == task.to { task.to.clone() } else { format!("{} -> {}", task.from, task.to) })),
        task.result(),
        task.reason.clone(),
    ]
}

//! `phasegate job explain`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use phasegate_api::{JobRef, JobWait, PluginState};
use phasegate_contract::NodeState;
use phasegate_rollout::Board;
use serde::Serialize;

use super::subject::{JobName, Subject, check_name};
use super::view::View;
use super::{control, render, text};
use crate::global::{Format, Global};
use crate::plugin::recorded;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// Save the host's recent plugin calls about the job as cases for `plugin test`; - for standard output
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    record: Option<PathBuf>,
    /// Record this guard's calls in place of those of the kind's plugin
    #[arg(long, value_name = "NAME", requires = "record")]
    plugin: Option<String>,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
struct Explanation<'a> {
    job: &'a JobRef,
    plugin: &'a str,
    phase: &'a str,
    summary: String,
    waits: &'a [JobWait],
    /// Commands that would move the job on.
    next: Vec<String>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let subject = args.job.find(global).await?;
    if let Some(file) = &args.record {
        let served = subject.served.as_ref().context("no plugin serves the job's kind any more")?;
        let plugin = args.plugin.as_ref().unwrap_or(&served.plugin);
        check_name(plugin)?;
        return recorded::save(subject.client.clone(), &served.host_namespace, plugin, &subject.reference, file).await;
    }
    let board = subject.board().await?;
    let mut view = View::of(&subject, board.as_ref());
    view.waits.splice(..0, plugin_wait(&subject));
    let explanation = Explanation {
        job: &view.job,
        plugin: &view.plugin,
        phase: &view.phase,
        summary: summary(&subject, &view),
        waits: &view.waits,
        next: board.as_ref().map(|board| next_commands(&subject, board)).unwrap_or_default(),
    };
    if let Some(format) = args.output {
        return format.print(&explanation);
    }
    let mut lines = vec![render::headline(&view), text::line(&explanation.summary)];
    render::section(&mut lines, "Waiting", text::waits(explanation.waits));
    render::section(&mut lines, "Running", render::running(&view));
    render::section(&mut lines, "Failures", render::by_reason(&view, NodeState::is_failure));
    render::section(&mut lines, "Next", explanation.next);
    text::print(&lines)
}

/// A plugin that does not run cannot say so itself.
fn plugin_wait(subject: &Subject) -> Option<JobWait> {
    let served = subject.served.as_ref().filter(|served| !served.state.is(PluginState::SERVING))?;
    let why = served.state.condition(PluginState::SERVING).map_or("it has not loaded", |serving| &serving.message);
    let reason = format!("no version of plugin {} runs: {why}", served.plugin);
    subject.outcome().is_none().then(|| JobWait { reason, ..JobWait::default() })
}

fn summary(subject: &Subject, view: &View) -> String {
    let is_deleting = subject.job.as_ref().is_some_and(|job| job["metadata"]["deletionTimestamp"].is_string());
    let running = view.rollout.as_ref().map_or(0, |rollout| rollout.totals.running as usize);
    let summary = match view.succeeded {
        _ if subject.job.is_none() => "The job is gone, or no plugin serves it; this is its rollout".into(),
        _ if is_deleting => "It is being deleted".into(),
        Some(true) => "It has ended".into(),
        Some(false) => "It has failed".into(),
        None if running > 0 => format!("It has work out on {}", text::count(running, "node")),
        None if !view.waits.is_empty() => "It is waiting".into(),
        None if view.phase.is_empty() => "No host has acted on it yet; if that lasts, see whether one runs".into(),
        None => format!("Neither the host nor plugin {} reports a wait", view.plugin),
    };
    if view.reason.is_empty() { format!("{summary}.") } else { format!("{summary}: {}", view.reason) }
}

fn next_commands(subject: &Subject, board: &Board) -> Vec<String> {
    let command = |verb: &str| format!("phasegate job {verb} {}", subject.argument());
    let is_over = board.rollout().conclusion().is_some();
    let can_approve = control::canaries_await_approval(board) || !control::nodes_awaiting_approval(board).is_empty();
    let can_retry = subject.job.is_some() && board.survey().totals.failures() > 0;
    let unreported = board.live_tasks().filter(|task| task.phase().is_final()).take(8);
    [
        (!is_over && board.rollout().spec.paused, "resume"),
        (!is_over && can_approve, "approve"),
        (is_over && can_retry, "retry"),
    ]
    .into_iter()
    .filter(|(applies, _)| *applies)
    .map(|(_, verb)| command(verb))
    .chain(unreported.map(|task| format!("{} --node {}", command("skip"), text::line(&task.spec.node_name))))
    .collect()
}

//! From a rollout's progress to the job's status.

use phasegate_sdk::{Context, Decision, Ending, Error, Object, Passage, Progress, Recovery, Result, Value};
use serde::Deserialize;

use crate::results::groups;
use crate::status::{Phase, Status};

pub fn passage(status: &Status) -> Passage {
    if status.is_final() { Passage::closed("the job has ended") } else { Passage::Open }
}

/// Brings the job's status up to date. `main_step` is the step whose output is the result of a node that succeeded.
pub fn report<Settings>(cx: &Context<Settings>, stored: &Status, main_step: Option<&str>) -> Result<Decision> {
    let mut decision = Decision::default();
    if !stored.is_final()
        && let Some(status) = cx.progress()?.map(|progress| status(&progress, main_step))
        && status != *stored
    {
        decision.set_status(&status);
    }
    Ok(decision)
}

/// A job that cannot be read fails, unless it was edited after its rollout froze a good copy.
pub fn report_unreadable<Settings>(
    cx: &Context<Settings>,
    job: &Object<Value, Value>,
    error: Error,
    main_step: Option<&str>,
) -> Result<Decision> {
    let phase = Deserialize::deserialize(&job.status["phase"]).unwrap_or_default();
    let stored = Status::deserialize(&job.status).unwrap_or(Status { phase, ..Status::default() });
    if stored.is_final() || cx.progress()?.is_some() {
        return report(cx, &stored, main_step);
    }
    let mut decision = Decision::default();
    decision.set_status(&Status { phase: Some(Phase::Failed), message: error.into(), ..Status::default() });
    Ok(decision)
}

fn status(progress: &Progress, main_step: Option<&str>) -> Status {
    let totals = &progress.totals;
    let (phase, reason) = verdict(progress);
    let reasons: Vec<_> = [reason, broken_nodes(progress)].into_iter().filter(|text| !text.is_empty()).collect();
    let results = groups(&progress.nodes, main_step);
    let ended = totals.nodes - totals.pending - totals.running;
    let omitted = ended.saturating_sub(results.iter().map(|group| group.count).sum());
    Status { phase: Some(phase), message: reasons.join("; "), summary: totals.into(), results, omitted }
}

fn verdict(progress: &Progress) -> (Phase, String) {
    let Some(conclusion) = &progress.conclusion else { return (Phase::Running, String::new()) };
    let (failures, nodes) = (progress.totals.failures(), progress.totals.nodes);
    match conclusion.ending {
        Ending::NoNodes if nodes == 0 => (Phase::Failed, "labelSelector matches no node".into()),
        // A job that no node had need of has succeeded.
        Ending::Succeeded | Ending::NoNodes if failures == 0 => (Phase::Succeeded, String::new()),
        // A query tolerates every failure so that it reaches every node, but with no answer at all it is no success.
        Ending::Succeeded if failures == nodes => (Phase::Failed, "every node failed".into()),
        Ending::Succeeded => (Phase::Succeeded, format!("{failures} of {nodes} nodes failed, within the tolerance")),
        _ if conclusion.reason.is_empty() => (Phase::Failed, "the rollout was stopped".into()),
        _ => (Phase::Failed, conclusion.reason.clone()),
    }
}

fn broken_nodes(progress: &Progress) -> String {
    let mut broken = progress.nodes.iter().filter(|node| node.recovery == Some(Recovery::Broken));
    match (broken.next(), broken.count()) {
        (None, _) => String::new(),
        (Some(first), 0) => format!("node {} was left broken", first.name),
        (Some(first), more) => format!("node {} and {more} more were left broken", first.name),
    }
}

//! From a rollout's progress to the job's phase and status.

use phasegate_sdk::{
    Conclusion, Context, Decision, Ending, Error, NodeProgress, NodeState, Object, Passage, Progress, Recovery, Result,
    Value,
};
use serde::Deserialize;

use crate::cloudcore::as_reported;
use crate::entry::entry;
use crate::status::{NodePhase, Summary};
use crate::{Flow, NodeEntry, Phase, State, Status, V1alpha1, is_staged};

/// Leaves room under etcd's 1.5 MiB for a spec that names thousands of nodes, and kubectl's copy of it.
pub(crate) const MAX_STATUS_BYTES: usize = 768 << 10;

/// Work goes out in every phase but the final ones, so a restart strands nothing.
pub fn passage(status: &Status) -> Passage {
    if status.is_final() { Passage::closed("the job has ended") } else { Passage::Open }
}

/// Brings the job's status up to date. `detail` adds what only one kind reports about a node.
pub fn report<Settings, Spec>(
    cx: &Context<Settings>,
    job: &Object<Spec, Status>,
    flow: &Flow,
    detail: &dyn Fn(&NodeProgress, &mut NodeEntry),
) -> Result<Decision> {
    let mut decision = Decision::default();
    let Some(progress) = cx.progress()?.filter(|_| !job.status.is_final()) else { return Ok(decision) };
    let staged = is_staged(job);
    let (phase, reason) = next_phase(job.status.phase, &progress, staged);
    let status = status(phase, reason, &progress, flow, staged, detail);

    // A stored status with no summary went through KubeEdge's own definition, which drops fields.
    // Writing them again would change nothing.
    let is_stored = status == job.status || (job.status.summary.is_none() && status.clone().pruned() == job.status);
    if !is_stored {
        decision.set_status(&status);
    }
    if next_phase(Some(phase), &progress, staged).0 != phase {
        decision.wake_at(cx.now());
    }
    Ok(decision)
}

/// A job that cannot be read fails, unless it was edited after its rollout froze a good copy.
pub fn report_unreadable<Settings>(
    cx: &Context<Settings>,
    job: &Object<Value, Value>,
    error: Error,
    flow: &Flow,
    detail: &dyn Fn(&NodeProgress, &mut NodeEntry),
) -> Result<Decision> {
    let phase = Option::<Phase>::deserialize(&job.status["phase"]).unwrap_or_default();
    let status = Status::deserialize(&job.status).unwrap_or(Status { phase, ..Status::default() });
    if status.is_final() || cx.progress()?.is_some() {
        let job = Object { metadata: job.metadata.clone(), spec: (), status, ..Object::default() };
        return report(cx, &job, flow, detail);
    }
    let status = self::status(Phase::Failure, error.to_string(), &Progress::default(), flow, false, detail);
    let mut decision = Decision::default();
    decision.set_status(&status);
    Ok(decision)
}

/// One step along the state diagram, so that whoever watches the job sees each phase.
fn next_phase(phase: Option<Phase>, progress: &Progress, staged: bool) -> (Phase, String) {
    let ending = progress.conclusion.as_ref().map(|conclusion| match failure(conclusion, progress, staged) {
        Some(reason) => (Phase::Failure, with_broken_nodes(reason, progress)),
        None => (Phase::Completed, with_broken_nodes(String::new(), progress)),
    });
    match (phase, ending) {
        (None, Some((Phase::Failure, reason))) if progress.totals.nodes == 0 => (Phase::Failure, reason),
        (None, _) => (Phase::Init, String::new()),
        (Some(Phase::Init), _) if progress.started => (Phase::InProgress, String::new()),
        (Some(_), Some(ending)) => ending,
        (Some(phase), None) => (phase, String::new()),
    }
}

/// A job can complete within its tolerance and still leave nodes broken, so its reason names them either way.
fn with_broken_nodes(reason: String, progress: &Progress) -> String {
    let mut broken = progress.nodes.iter().filter(|node| node.recovery == Some(Recovery::Broken));
    let Some(first) = broken.next() else { return reason };
    let separator = if reason.is_empty() { "" } else { "; " };
    match broken.count() {
        0 => format!("{reason}{separator}node {} is still broken", first.name),
        more => format!("{reason}{separator}node {} and {more} more are still broken", first.name),
    }
}

fn failure(conclusion: &Conclusion, progress: &Progress, staged: bool) -> Option<String> {
    let totals = &progress.totals;
    match conclusion.ending {
        Ending::NoNodes if totals.nodes == 0 => Some("no nodes were matched with selector".into()),
        Ending::Succeeded | Ending::NoNodes if staged && totals.counted() == 0 => {
            let example = progress.nodes.first().map(|node| format!("; {}: {}", node.name, node.reason));
            Some(format!("none of the {} nodes qualifies{}", totals.nodes, example.unwrap_or_default()))
        }
        Ending::Succeeded | Ending::NoNodes => None,
        // Upstream's sentence counts the whole job, so it would be false of a wave.
        Ending::ToleranceExceeded if !conclusion.reason.contains(" in wave") => Some(format!(
            "the number of failed nodes is {}/{}, which exceeds the failure tolerance threshold{}",
            totals.failures(),
            totals.counted(),
            if staged { "." } else { "" },
        )),
        _ if conclusion.reason.is_empty() => Some("the rollout was stopped".into()),
        _ => Some(conclusion.reason.clone()),
    }
}

fn status(
    phase: Phase,
    reason: String,
    progress: &Progress,
    flow: &Flow,
    staged: bool,
    detail: &dyn Fn(&NodeProgress, &mut NodeEntry),
) -> Status {
    let filtered_out = |node: &NodeProgress| node.state == NodeState::Skipped && node.cause.is_none();
    let listed = progress.nodes.iter().filter(|node| !(staged && filtered_out(node) && node.stage.is_empty()));
    let describe = |node| {
        let node = &as_reported(node);
        let mut entry = entry(flow, node, staged);
        detail(node, &mut entry);
        entry
    };
    let mut node_status: Vec<NodeEntry> = listed.map(describe).collect();
    // A cloudcore delivers the job to each Pending node of a job in Init, past every window, guard and canary.
    node_status.retain(|entry| phase != Phase::Init || entry.phase != Some(NodePhase::Pending));
    let slowest = node_status.iter().filter_map(|entry| entry.state).min().filter(|state| *state < State::Successful);
    let state = match phase {
        Phase::Init => State::Init,
        Phase::InProgress if staged => flow.stage_state(&progress.stage, 0).unwrap_or(State::Init),
        Phase::InProgress => {
            slowest.or(flow.stage_state(&progress.stage, 0)).unwrap_or(State::Init).max(State::Checking)
        }
        Phase::Completed => State::Successful,
        Phase::Failure => State::Failed,
    };
    let latest = node_status.iter().max_by_key(|entry| &entry.time);
    let (event, action, time) = latest.map(|it| (it.event.clone(), it.action, it.time.clone())).unwrap_or_default();
    let totals = &progress.totals;
    let summary = Some(Summary {
        nodes: Some(totals.nodes),
        succeeded: Some(totals.succeeded),
        failed: Some(totals.failures()),
        skipped: Some(totals.skipped),
    });
    let (phase, state) = (Some(phase), Some(state));
    let mut status = Status { phase, reason, node_status, summary, state, event, action, time, status: Vec::new() };
    match flow.v1alpha1 {
        V1alpha1::Absent => status.drop_v1alpha1(),
        V1alpha1::SameList => {}
        V1alpha1::OwnList => status.status = status.node_status.iter_mut().map(NodeEntry::split_legacy).collect(),
    }
    shed(&mut status);
    status
}

/// KubeEdge's status is wordier than the progress it is made from, so it has a limit of its own.
fn shed(status: &mut Status) {
    let is_success = |entry: &NodeEntry| entry.phase == Some(NodePhase::Successful);
    let is_failure = |entry: &NodeEntry| matches!(entry.phase, Some(NodePhase::Failure | NodePhase::Unknown));
    let cut = |entry: &mut NodeEntry| {
        (entry.action_flow, entry.image_status, entry.event, entry.action, entry.time) = Default::default();
        entry.reason = phasegate_sdk::truncate(&entry.reason, 200);
    };
    let measures: [&dyn Fn(&mut Status); 4] = [
        &|status| status.status.clear(),
        &|status| status.node_status.iter_mut().filter(|entry| is_success(entry)).for_each(cut),
        &|status| status.node_status.iter_mut().for_each(cut),
        &|status| status.node_status.retain(is_failure),
    ];
    for measure in measures {
        if size(status) <= MAX_STATUS_BYTES {
            return;
        }
        measure(status);
    }
    while size(status) > MAX_STATUS_BYTES && !status.node_status.is_empty() {
        status.node_status.truncate(status.node_status.len() * 3 / 4);
    }
}

/// As stored: the API server writes `<`, `>` and `&` as six-byte escapes.
fn size(status: &Status) -> usize {
    let json = serde_json::to_vec(status).unwrap_or_default();
    json.iter().map(|byte| if matches!(byte, b'<' | b'>' | b'&') { 6 } else { 1 }).sum()
}

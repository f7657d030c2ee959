//! One node's progress, in KubeEdge's words.

use phasegate_sdk::{Cause, NodeProgress, NodeState, Recovery, StepOutcome, StepResult, Timestamp};

use crate::status::{ActionEntry, NodePhase, Outcome};
use crate::{Condition, Flow, NodeEntry, State, step};

/// How the reason starts for a node that is skipped because it has nothing left to do.
pub const ALREADY_AT_VERSION: &str = "the node is already at version";

pub(crate) fn entry(flow: &Flow, node: &NodeProgress, staged: bool) -> NodeEntry {
    let phase = phase(node);
    let mut entry = NodeEntry {
        node_name: node.name.clone(),
        phase: Some(phase),
        reason: reason(node),
        action_flow: action_flow(flow, node),
        state: Some(state(flow, node, phase, staged)),
        ..NodeEntry::default()
    };
    if let Some((result, step)) = node.results.iter().rev().find_map(|result| Some((result, flow.step(&result.name)?)))
    {
        entry.event = if step.name == step::FETCH && !staged { step::CHECK } else { step.event }.into();
        entry.action = Some(if succeeded(result) { Outcome::Success } else { Outcome::Failure });
        entry.time = time(result.finished_at);
    }
    if node.cause == Some(Cause::TimedOut) {
        (entry.event, entry.action) = ("TimeOut".into(), Some(Outcome::Failure));
    }
    entry
}

/// Formats a time in whole seconds, as Kubernetes does.
fn time(at: Timestamp) -> String {
    format!("{at:.0}")
}

fn succeeded(result: &StepResult) -> bool {
    result.outcome == StepOutcome::Succeeded
}

fn phase(node: &NodeProgress) -> NodePhase {
    match node.state {
        NodeState::Pending if node.stage.is_empty() => NodePhase::Pending,
        NodeState::Pending | NodeState::Running => NodePhase::InProgress,
        NodeState::Succeeded => NodePhase::Successful,
        NodeState::Skipped if node.reason.starts_with(ALREADY_AT_VERSION) => NodePhase::Successful,
        NodeState::Failed | NodeState::Rejected | NodeState::Cancelled => NodePhase::Failure,
        NodeState::Unknown | NodeState::Skipped => NodePhase::Unknown,
    }
}

fn reason(node: &NodeProgress) -> String {
    let reason = match (node.cause, node.state) {
        _ if node.recovery == Some(Recovery::Broken) => node.reason.clone(),
        (Some(Cause::Missing), _) => format!("failed to get node, err: Node {:?} not found", node.name),
        (Some(Cause::NotReady), NodeState::Rejected | NodeState::Skipped) => "the node is not ready".into(),
        (Some(Cause::TimedOut), NodeState::Unknown) => "The node task has timed out".into(),
        (_, NodeState::Succeeded) => String::new(),
        _ if !node.reason.is_empty() => node.reason.clone(),
        _ if node.awaiting_approval => "waiting for confirmation".into(),
        (_, NodeState::Cancelled) => "the job stopped before this node was done".into(),
        (_, state) if state.is_failure() => "the node's NodeTask has the reason".into(),
        _ => String::new(),
    };
    match (node.state, phase(node)) {
        (NodeState::Skipped, NodePhase::Unknown) if reason.is_empty() => "skipped".into(),
        (NodeState::Skipped, NodePhase::Unknown) => format!("skipped: {reason}"),
        _ => reason,
    }
}

/// Turns a node's step results into the entries of KubeEdge's `actionFlow`.
fn action_flow(flow: &Flow, node: &NodeProgress) -> Vec<ActionEntry> {
    let is_check = |name: &str| name == step::CHECK || name == step::FETCH;
    let mut checks_left = flow.steps.iter().filter(|step| is_check(step.name)).count();
    let mut actions: Vec<ActionEntry> = Vec::new();
    for (result, step) in node.results.iter().filter_map(|result| Some((result, flow.step(&result.name)?))) {
        let action = if is_check(step.name) { step::CHECK } else { step.name };
        if action == step::CHECK && succeeded(result) {
            checks_left = checks_left.saturating_sub(1);
            if checks_left > 0 {
                continue;
            }
        }
        let entry = ActionEntry {
            action: action.into(),
            status: Some(Condition::from(succeeded(result))),
            reason: if succeeded(result) { String::new() } else { result.message.clone() },
            time: time(result.finished_at),
        };
        // A later try, or the confirmation itself, replaces what stood for the action so far.
        actions.pop_if(|last| last.action == action);
        // KubeEdge reports the wait as soon as it begins, and also when there is none.
        let waits = action == step::CHECK && succeeded(result) && flow.step(step::CONFIRM).is_some();
        let wait = waits.then(|| ActionEntry { action: step::CONFIRM.into(), ..entry.clone() });
        actions.push(entry);
        actions.extend(wait);
    }
    actions
}

fn state(flow: &Flow, node: &NodeProgress, phase: NodePhase, staged: bool) -> State {
    let of_step = |name: &str| flow.step(name).map(|step| step.state);
    match phase {
        NodePhase::Pending => Some(State::Init),
        NodePhase::Successful => Some(State::Successful),
        NodePhase::Failure | NodePhase::Unknown => Some(State::Failed),
        NodePhase::InProgress if staged && node.step != step::ROLL_BACK => {
            flow.stage_state(&node.stage, usize::from(node.state == NodeState::Pending))
        }
        NodePhase::InProgress => {
            of_step(&node.step).or_else(|| node.results.iter().rev().find_map(|result| of_step(&result.name)))
        }
    }
    .unwrap_or(State::Checking)
}

//! The next thing that the host must do for a task that holds its node.

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus, TaskPhase};
use phasegate_contract::{Cause, Duration, HostAction, Run, Step, StepOutcome};
use serde_json::Value;

use super::status::{HOST_CLAIM, begin_step, finish_step};
use crate::fleet::NodeFacts;
use crate::state::SKIPPED;

const AWAITS_APPROVAL: &str = "the task awaits `phasegate job approve`";

/// What operators have said, through the rollout, about one task.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Steering<'a> {
    pub cancel: Option<&'a str>,
    pub approved: bool,
    pub skipped: bool,
}

/// The next thing to do for a task. Every write is guarded by the task's resourceVersion.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum TaskAction<'a> {
    /// Nothing, until the task or its node changes or `until` passes. Users see the reason.
    Wait {
        reason: Option<String>,
        until: Option<Timestamp>,
    },
    WriteStatus(NodeTaskStatus),
    WriteSpec {
        deadline: Option<Timestamp>,
        approved: bool,
        cancel: Option<String>,
    },
    /// Cordon the node in this task's name.
    Cordon(&'a NodeFacts),
    /// Lift this task's cordon.
    Uncordon(&'a NodeFacts),
    /// Evict the node's pods, and fail the step if some remain at `deadline`.
    Drain {
        deadline: Timestamp,
        timeout: Duration,
    },
    /// The host has the claim: start, watch or stop the step's pod, or let go. Ask again at `until`.
    TendPod {
        until: Option<Timestamp>,
    },
}

/// `task` must hold its node. `node` is the node that has the task's node name now.
pub(super) fn next_action<'a>(
    task: &NodeTask,
    steering: Steering,
    node: Option<&'a NodeFacts>,
    now: Timestamp,
) -> TaskAction<'a> {
    let Some(node) = node.filter(|node| node.uid == task.spec.node_uid) else {
        return release(task, TaskPhase::Failed, Cause::Missing, "the node was deleted");
    };
    if steering.skipped {
        return release(task, TaskPhase::Cancelled, Cause::Operator, SKIPPED);
    }
    let host_has_claim = task.claim() == Some(HOST_CLAIM);
    if task.phase().is_final() {
        let reason = "the task has ended, but its runner has not let go; `phasegate job skip` releases the node";
        return if host_has_claim {
            TaskAction::TendPod { until: None }
        } else {
            TaskAction::Wait { reason: Some(reason.into()), until: None }
        };
    }

    let cancel = task.spec.cancel.as_deref().or(steering.cancel);
    if task.claim().is_none() && (cancel.is_some() || task.current_step().is_none()) {
        let mut ended = task.clone();
        ended.spec.cancel = cancel.map(str::to_owned);
        ended.advance();
        if ended.phase().is_final() {
            return TaskAction::WriteStatus(ended.status.unwrap_or_default());
        }
    }

    let host_step = match task.current_step() {
        Some(Step { run: Run::Host(action), .. }) if task.claim().is_none() => Some(action),
        _ => None,
    };
    let awaiting = task.status.as_ref().is_some_and(|status| status.awaiting_approval);
    let approved = task.spec.approved || (awaiting && steering.approved);
    let unapproved = awaiting && !approved && cancel.is_none() && task.stop_reason().is_none();
    let timed = host_step.is_none() && !unapproved;
    let deadline = timed.then(|| task.spec.deadline.unwrap_or_else(|| task.spec.timeout.after(now)));
    // A deadline from before the wait for approval must not count that wait.
    let deadline =
        if approved == task.spec.approved { deadline } else { deadline.map(|_| task.spec.timeout.after(now)) };
    if (deadline, approved, cancel) != (task.spec.deadline, task.spec.approved, task.spec.cancel.as_deref()) {
        return TaskAction::WriteSpec { deadline, approved, cancel: cancel.map(str::to_owned) };
    }
    if deadline.is_some_and(|deadline| now >= deadline) {
        return time_out(task);
    }
    if let Some(action) = host_step {
        return run_host_step(task, action, node, now);
    }
    match task.current_step() {
        _ if host_has_claim => TaskAction::TendPod { until: deadline },
        Some(Step { run: Run::Pod { .. }, .. }) if task.claim().is_none() => {
            TaskAction::WriteStatus(NodeTaskStatus { claim: Some(HOST_CLAIM.into()), ..begin_step(task, now) })
        }
        _ if unapproved => TaskAction::Wait { reason: Some(AWAITS_APPROVAL.into()), until: None },
        _ => {
            let reason = match task.claim() {
                None => Some("the node's agent has not picked up the task".into()),
                Some(_) => cancel.map(|_| "the task was told to stop, and its runner has not reported yet".into()),
            };
            TaskAction::Wait { reason, until: deadline }
        }
    }
}

/// Ends the task, unless it has ended, and takes its node from whoever claims it.
fn release(task: &NodeTask, phase: TaskPhase, cause: Cause, reason: &str) -> TaskAction<'static> {
    let mut status = task.status.clone().unwrap_or_default();
    if !status.phase.is_final() {
        (status.phase, status.cause, status.reason) = (phase, Some(cause), reason.into());
    }
    TaskAction::WriteStatus(NodeTaskStatus { claim: None, step: String::new(), awaiting_approval: false, ..status })
}

fn time_out(task: &NodeTask) -> TaskAction<'static> {
    let status = task.status.clone().unwrap_or_default();
    let timeout = task.spec.timeout;
    let reason = match (task.claim(), status.reason.as_str()) {
        (None, _) => format!("the task timed out: no agent on the node picked it up within {timeout}"),
        (Some(_), "") => format!("the task timed out after {timeout} in step {}", status.step),
        (Some(_), detail) => format!("the task timed out after {timeout} in step {}: {detail}", status.step),
    };
    TaskAction::WriteStatus(NodeTaskStatus { phase: TaskPhase::TimedOut, reason, awaiting_approval: false, ..status })
}

fn run_host_step<'a>(task: &NodeTask, action: &HostAction, node: &'a NodeFacts, now: Timestamp) -> TaskAction<'a> {
    let finish =
        |outcome, message: &str| TaskAction::WriteStatus(finish_step(task, outcome, message, Value::Null, now));
    let wait = |reason: String, until| TaskAction::Wait { reason: Some(reason), until };
    let our_cordon = node.cordoned_by.is_some() && node.cordoned_by == task.metadata.name;
    let started_at = task.status.as_ref().and_then(|status| status.step_started_at);
    match (action, started_at) {
        (HostAction::Cordon, _) => match &node.cordoned_by {
            Some(_) if our_cordon => finish(StepOutcome::Succeeded, ""),
            Some(other) => wait(format!("the cordon of task {other} is yet to be lifted"), None),
            None if node.unschedulable => finish(StepOutcome::Succeeded, "the node was cordoned already, and stays so"),
            None => TaskAction::Cordon(node),
        },
        (HostAction::Uncordon, _) if our_cordon => TaskAction::Uncordon(node),
        (HostAction::Uncordon, _) => finish(StepOutcome::Succeeded, ""),
        (HostAction::Approval, _) if task.spec.approved => finish(StepOutcome::Succeeded, ""),
        (HostAction::Approval, Some(_)) => wait(AWAITS_APPROVAL.into(), None),
        (_, None) => {
            let awaiting_approval = *action == HostAction::Approval;
            TaskAction::WriteStatus(NodeTaskStatus { awaiting_approval, ..begin_step(task, now) })
        }
        (&HostAction::Drain { timeout }, Some(start)) => TaskAction::Drain { deadline: timeout.after(start), timeout },
        (&HostAction::WaitReady { stable_for, timeout }, Some(start)) => {
            match node.ready_since.map(|since| stable_for.after(since.max(start))) {
                Some(stable_at) if now >= stable_at => finish(StepOutcome::Succeeded, ""),
                Some(stable_at) => wait(format!("the node must stay Ready until {stable_at:.0}"), Some(stable_at)),
                None if now >= timeout.after(start) => finish(
                    StepOutcome::Failed,
                    &format!("the node did not stay Ready for {stable_for} within {timeout}"),
                ),
                None => wait("the node is not Ready yet".into(), Some(timeout.after(start))),
            }
        }
    }
}

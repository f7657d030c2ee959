//! What the host owes a task that holds its node.

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskSpec, NodeTaskStatus, TaskPhase};
use phasegate_contract::{Cause, Duration, HostAction, Next, Run, Step, StepOutcome, StepResult};
use serde_json::Value;

use crate::NodeFacts;
use crate::board::SKIPPED;

/// The claim under which the host runs a pod step.
pub const HOST_CLAIM: &str = "phasegate-host";

/// What the rollout says about one task.
#[derive(Clone, Copy, Debug, Default)]
pub struct Orders<'a> {
    pub cancel: Option<&'a str>,
    pub approved: bool,
    pub skipped: bool,
}

/// The next thing to do for a task. Every write is guarded by the task's resourceVersion.
#[derive(Clone, Debug, PartialEq)]
pub enum Duty {
    /// Nothing, until the task or its node changes or `until` passes. Users see the reason.
    Wait {
        reason: Option<String>,
        until: Option<Timestamp>,
    },
    WriteStatus(NodeTaskStatus),
    /// Only `deadline`, `approved` and `cancel` differ.
    WriteSpec(NodeTaskSpec),
    /// Cordon the node in this task's name.
    Cordon,
    /// Lift this task's cordon.
    Uncordon,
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

/// `node` is the node that has the task's node name now.
pub fn supervise(task: &NodeTask, orders: Orders<'_>, node: Option<&NodeFacts>, now: Timestamp) -> Duty {
    if !task.holds_node() {
        return Duty::Wait { reason: None, until: None };
    }
    let Some(node) = node.filter(|node| node.uid == task.spec.node_uid) else {
        return release(task, TaskPhase::Failed, Cause::Missing, "the node was deleted");
    };
    if orders.skipped {
        return release(task, TaskPhase::Cancelled, Cause::Operator, SKIPPED);
    }
    let ours = task.claim() == Some(HOST_CLAIM);
    if task.phase().is_final() {
        let reason = "the task has ended, but its runner has not let go; `phasegate job skip` releases the node";
        return if ours {
            Duty::TendPod { until: None }
        } else {
            Duty::Wait { reason: Some(reason.into()), until: None }
        };
    }

    let cancel = task.spec.cancel.as_deref().or(orders.cancel);
    if task.claim().is_none() && (cancel.is_some() || task.current_step().is_none()) {
        let mut ended = task.clone();
        ended.spec.cancel = cancel.map(str::to_owned);
        ended.advance();
        if ended.phase().is_final() {
            return Duty::WriteStatus(ended.status.unwrap_or_default());
        }
    }

    let host_step = match task.current_step() {
        Some(Step { run: Run::Host(action), .. }) if task.claim().is_none() => Some(action),
        _ => None,
    };
    let awaiting = task.status.as_ref().is_some_and(|status| status.awaiting_approval);
    let approved = task.spec.approved || (awaiting && orders.approved);
    let unapproved = awaiting && !approved && cancel.is_none() && task.stop_reason().is_none();
    let timed = host_step.is_none() && !unapproved;
    let deadline = timed.then(|| task.spec.deadline.unwrap_or_else(|| task.spec.timeout.after(now)));
    // A deadline from before the wait for approval must not count that wait.
    let deadline =
        if approved == task.spec.approved { deadline } else { deadline.map(|_| task.spec.timeout.after(now)) };
    if (deadline, approved, cancel) != (task.spec.deadline, task.spec.approved, task.spec.cancel.as_deref()) {
        return Duty::WriteSpec(NodeTaskSpec {
            deadline,
            approved,
            cancel: cancel.map(str::to_owned),
            ..task.spec.clone()
        });
    }
    if deadline.is_some_and(|deadline| now >= deadline) {
        return time_out(task);
    }
    if let Some(action) = host_step {
        return run_host_step(task, action, node, now);
    }
    match task.current_step() {
        _ if ours => Duty::TendPod { until: deadline },
        Some(Step { run: Run::Pod { .. }, .. }) if task.claim().is_none() => {
            Duty::WriteStatus(NodeTaskStatus { claim: Some(HOST_CLAIM.into()), ..begin_step(task, now) })
        }
        _ if unapproved => Duty::Wait { reason: Some(AWAITS_APPROVAL.into()), until: None },
        _ => {
            let reason = match task.claim() {
                None => Some("the node's agent has not picked up the task".into()),
                Some(_) => cancel.map(|_| "the task was told to stop, and its runner has not reported yet".into()),
            };
            Duty::Wait { reason, until: deadline }
        }
    }
}

const AWAITS_APPROVAL: &str = "the task awaits `phasegate job approve`";

/// The status after the step in progress ends. The claim is left as it is.
pub fn finish_step(
    task: &NodeTask,
    outcome: StepOutcome,
    message: &str,
    output: Value,
    now: Timestamp,
) -> NodeTaskStatus {
    let mut task = task.clone();
    if let Next::Run(index) = Next::after(&task.spec.steps, task.results()) {
        let name = task.spec.steps[index].name.clone();
        task.record(StepResult { name, outcome, message: message.into(), output, finished_at: now });
    }
    task.status.unwrap_or_default()
}

fn begin_step(task: &NodeTask, now: Timestamp) -> NodeTaskStatus {
    let mut task = task.clone();
    task.advance();
    NodeTaskStatus { step_started_at: Some(now), ..task.status.unwrap_or_default() }
}

/// Ends the task, unless it has ended, and takes its node from whoever claims it.
fn release(task: &NodeTask, phase: TaskPhase, cause: Cause, reason: &str) -> Duty {
    let mut status = task.status.clone().unwrap_or_default();
    if !status.phase.is_final() {
        (status.phase, status.cause, status.reason) = (phase, Some(cause), reason.into());
    }
    Duty::WriteStatus(NodeTaskStatus { claim: None, step: String::new(), awaiting_approval: false, ..status })
}

fn time_out(task: &NodeTask) -> Duty {
    let status = task.status.clone().unwrap_or_default();
    let timeout = task.spec.timeout;
    let reason = match (task.claim(), status.reason.as_str()) {
        (None, _) => format!("the task timed out: no agent on the node picked it up within {timeout}"),
        (Some(_), "") => format!("the task timed out after {timeout} in step {}", status.step),
        (Some(_), detail) => format!("the task timed out after {timeout} in step {}: {detail}", status.step),
    };
    Duty::WriteStatus(NodeTaskStatus { phase: TaskPhase::TimedOut, reason, awaiting_approval: false, ..status })
}

fn run_host_step(task: &NodeTask, action: &HostAction, node: &NodeFacts, now: Timestamp) -> Duty {
    let finish = |outcome, message: &str| Duty::WriteStatus(finish_step(task, outcome, message, Value::Null, now));
    let wait = |reason: String, until| Duty::Wait { reason: Some(reason), until };
    let our_cordon = node.cordoned_by.is_some() && node.cordoned_by == task.metadata.name;
    let started_at = task.status.as_ref().and_then(|status| status.step_started_at);
    match (action, started_at) {
        (HostAction::Cordon, _) => match &node.cordoned_by {
            Some(_) if our_cordon => finish(StepOutcome::Succeeded, ""),
            Some(other) => wait(format!("the cordon of task {other} is yet to be lifted"), None),
            None if node.unschedulable => finish(StepOutcome::Succeeded, "the node was cordoned already, and stays so"),
            None => Duty::Cordon,
        },
        (HostAction::Uncordon, _) if our_cordon => Duty::Uncordon,
        (HostAction::Uncordon, _) => finish(StepOutcome::Succeeded, ""),
        (HostAction::Approval, _) if task.spec.approved => finish(StepOutcome::Succeeded, ""),
        (HostAction::Approval, Some(_)) => wait(AWAITS_APPROVAL.into(), None),
        (_, None) => {
            let awaiting_approval = *action == HostAction::Approval;
            Duty::WriteStatus(NodeTaskStatus { awaiting_approval, ..begin_step(task, now) })
        }
        (&HostAction::Drain { timeout }, Some(start)) => Duty::Drain { deadline: timeout.after(start), timeout },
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

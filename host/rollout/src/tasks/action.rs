//! The next thing that the host must do for a task that holds its node.

use jiff::Timestamp;
use phasegate_api::{LeftOut, NodeTask, NodeTaskStatus, TaskPhase};
use phasegate_contract::{Cause, Duration, HostAction, LabelSelector, Labels, Run, Step, StepOutcome, truncate};
use serde::Serialize;
use serde_json::Value;

use super::heartbeats::Pulse;
use super::recheck::Clearance;
use super::status::{HOST_CLAIM, begin_step, finish_step};
use crate::dispatch::checkpoints;
use crate::fleet::NodeFacts;
use crate::state::SKIPPED;
use crate::time::earliest;

const AWAITS_APPROVAL: &str = "the task awaits `phasegate job approve`";

/// What operators have said, through the rollout, about one task.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Steering<'a> {
    pub cancel: Option<&'a str>,
    /// The task awaits approval, and a person has given it.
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
    WriteSpec(Orders),
    /// Cordon the node in this task's name.
    Cordon(&'a NodeFacts),
    /// Lift this task's cordon.
    Uncordon(&'a NodeFacts),
    /// Set these labels on the node.
    Label(&'a NodeFacts, Labels),
    /// Evict the node's pods, and fail the step if some remain at `deadline`.
    Drain {
        deadline: Timestamp,
        timeout: Duration,
    },
    /// The node has been Ready for long enough. Pass the health gate at its next heartbeat.
    AwaitHeartbeat {
        deadline: Timestamp,
    },
    /// The host has the claim: start, watch or stop the step's pod or object, or let go. Ask again at `until`.
    TendStep {
        until: Option<Timestamp>,
    },
}

/// The fields of a task's spec by which the host steers it. As a merge patch, it removes those that are `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Orders {
    deadline: Option<Timestamp>,
    approved: Option<bool>,
    cancel: Option<String>,
    hold: Option<String>,
    cleared: Option<String>,
    left_out: Option<LeftOut>,
}

impl Orders {
    fn of(task: &NodeTask) -> Self {
        let spec = &task.spec;
        Self {
            deadline: spec.deadline,
            approved: spec.approved.then_some(true),
            cancel: spec.cancel.clone(),
            hold: spec.hold.clone(),
            cleared: spec.cleared.clone(),
            left_out: spec.left_out,
        }
    }

    fn wanted(task: &NodeTask, steering: Steering, clearance: Option<&Clearance>, now: Timestamp) -> Self {
        let mut orders = Self { hold: None, ..Self::of(task) };
        orders.cancel = orders.cancel.or(steering.cancel.map(str::to_owned));
        match clearance {
            None | Some(Clearance::Granted) => {
                orders.approved = orders.approved.or(steering.approved.then_some(true));
                orders.cleared = clearance.and(task.open_recheck()).map(str::to_owned).or(orders.cleared);
            }
            Some(Clearance::Pending) => orders.hold.clone_from(&task.spec.hold),
            Some(Clearance::Held { hold, .. }) => {
                orders.hold = Some(truncate(&hold.reason, NodeTask::MAX_MESSAGE_BYTES));
            }
            Some(Clearance::LeftOut(excluded)) => {
                orders.cancel = Some(excluded.reason.clone());
                orders.left_out = Some(LeftOut { state: excluded.state, cause: excluded.cause });
            }
            Some(Clearance::Halted(reason)) => orders.cancel = Some(reason.clone()),
        }
        let is_unapproved = task.awaits_approval() && orders.approved.is_none() && orders.cancel.is_none();
        let is_timed = host_step(task).is_none() && !is_unapproved && orders.hold.is_none();
        // The wait for an approval does not count, and nor does a wait for a host that was down.
        let is_answered = orders.cleared != task.spec.cleared || orders.cancel != task.spec.cancel;
        let has_waited = orders.approved.is_some() != task.spec.approved
            || (is_answered && awaits_first_answer(task) && task.spec.deadline.is_some_and(|time| time <= now));
        let kept = task.spec.deadline.filter(|_| !has_waited);
        orders.deadline = is_timed.then(|| kept.unwrap_or_else(|| task.spec.timeout.after(now)));
        orders
    }
}

/// Whether the task's next move needs a [`Clearance`]. `has_started` says that the work of its pod step or
/// object step may have started.
pub(super) fn is_at_checkpoint(task: &NodeTask, steering: Steering, has_started: bool) -> bool {
    let is_stopping = task.stop_reason().is_some() || steering.cancel.is_some() || steering.skipped;
    let Some(step) = task.current_step().filter(|_| !is_stopping) else { return false };
    // A task that 0.1.0 made names none, and its agent asks nothing. The host's own moves are checked all the same.
    let names = match task.spec.checkpoints.as_slice() {
        [] => &checkpoints(&task.spec.steps),
        named => named,
    };
    let has_begun = task.status.as_ref().is_some_and(|status| status.step_started_at.is_some());
    match step.run {
        // An agent of 0.1.0 goes straight on from an approval, so the approval itself is held back.
        _ if steering.approved => task.remaining_steps().iter().any(|step| names.contains(&step.name)),
        Run::Agent { .. } => task.open_recheck().is_some(),
        Run::Pod { .. } | Run::Object { .. } => {
            task.claim() == Some(HOST_CLAIM) && !has_started && names.contains(&step.name)
        }
        Run::Host(HostAction::Lock) => task.claim().is_none(),
        Run::Host(_) => task.claim().is_none() && !has_begun && names.contains(&step.name),
    }
}

/// Only the first question stops the clock, so that a node cannot keep its slot by asking again and again.
fn awaits_first_answer(task: &NodeTask) -> bool {
    task.open_recheck().is_some() && task.spec.cleared.is_none()
}

fn host_step(task: &NodeTask) -> Option<&HostAction> {
    match task.current_step() {
        Some(Step { run: Run::Host(action), .. }) if task.claim().is_none() => Some(action),
        _ => None,
    }
}

/// `task` must hold its node, and have a `clearance` if it [is at a checkpoint](is_at_checkpoint). `node` is the node
/// that has the task's node name now.
pub(super) fn next_action<'a>(
    task: &NodeTask,
    steering: Steering,
    clearance: Option<&Clearance>,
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
        let reason = "the task has ended, but its runner has not let go; `phasegate job set --release` frees the node";
        return if host_has_claim {
            TaskAction::TendStep { until: None }
        } else {
            TaskAction::Wait { reason: Some(reason.into()), until: None }
        };
    }

    if task.claim().is_none() && task.current_step().is_none() {
        let mut ended = task.clone();
        ended.advance();
        return TaskAction::WriteStatus(ended.status.unwrap_or_default());
    }

    let orders = Orders::wanted(task, steering, clearance, now);
    // Any other write first would end the reservation.
    if task.is_at_lock() && clearance == Some(&Clearance::Granted) {
        return TaskAction::WriteStatus(finish_step(task, StepOutcome::Succeeded, "", Value::Null, now));
    }
    if orders != Orders::of(task) {
        return TaskAction::WriteSpec(orders);
    }
    let deadline = orders.deadline.filter(|_| !awaits_first_answer(task));
    if deadline.is_some_and(|deadline| now >= deadline) {
        return time_out(task);
    }
    match clearance {
        Some(Clearance::Pending) => return TaskAction::Wait { reason: orders.hold, until: deadline },
        Some(Clearance::Held { hold, .. }) => return TaskAction::Wait { reason: orders.hold, until: hold.until },
        _ => {}
    }
    if let Some(action) = host_step(task) {
        return run_host_step(task, action, node, now);
    }
    match task.current_step() {
        _ if host_has_claim => TaskAction::TendStep { until: deadline },
        Some(Step { run: Run::Pod { .. } | Run::Object { .. }, .. }) if task.claim().is_none() => {
            TaskAction::WriteStatus(NodeTaskStatus { claim: Some(HOST_CLAIM.into()), ..begin_step(task, now) })
        }
        _ if task.awaits_approval() => TaskAction::Wait { reason: Some(AWAITS_APPROVAL.into()), until: deadline },
        _ => {
            let reason = match task.claim() {
                None => Some("the node's agent has not picked up the task".into()),
                Some(_) => {
                    orders.cancel.map(|_| "the task was told to stop, and its runner has not reported yet".into())
                }
            };
            TaskAction::Wait { reason, until: deadline }
        }
    }
}

/// What follows from an [`AwaitHeartbeat`](TaskAction::AwaitHeartbeat), given what has been heard.
pub(super) fn end_health_gate(
    task: &NodeTask,
    pulse: Pulse,
    deadline: Timestamp,
    now: Timestamp,
) -> TaskAction<'static> {
    let finish =
        |outcome, message: &str| TaskAction::WriteStatus(finish_step(task, outcome, message, Value::Null, now));
    match pulse {
        Pulse { is_heard: true, .. } => finish(StepOutcome::Succeeded, ""),
        Pulse { is_overdue: true, .. } if now >= deadline => {
            finish(StepOutcome::Failed, "the node has stopped sending heartbeats, though it still shows as Ready")
        }
        Pulse { next_look, .. } => TaskAction::Wait {
            reason: Some("the node shows as Ready, and has yet to send a heartbeat".into()),
            until: earliest([next_look, Some(deadline).filter(|deadline| now < *deadline)]),
        },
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
    let failure = task.results().iter().find(|result| result.outcome != StepOutcome::Succeeded);
    let (step, is_claimed) = (&status.step, task.claim().is_some());
    let reason = match (failure, is_claimed, status.reason.as_str()) {
        (Some(failure), false, _) if task.current_step().is_some_and(|step| step.cleanup) => {
            format!("{}; {step} never ran: no agent on the node picked it up within {timeout}", failure.message)
        }
        (_, false, _) => format!("the task timed out: no agent on the node picked it up within {timeout}"),
        (Some(failure), true, _) => {
            format!("{}; then the task timed out after {timeout} in step {step}", failure.message)
        }
        (None, true, "") => format!("the task timed out after {timeout} in step {step}"),
        (None, true, detail) => format!("the task timed out after {timeout} in step {step}: {detail}"),
    };
    // A step that nobody has claimed will never run.
    let step = if is_claimed { step.clone() } else { String::new() };
    let phase = TaskPhase::TimedOut;
    TaskAction::WriteStatus(NodeTaskStatus { phase, reason, step, awaiting_approval: false, ..status })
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
            // The cordon of a broken node goes with its mark, which could happen while this task still needs one.
            Some(_) if node.broken.is_some() => TaskAction::Cordon(node),
            Some(other) => wait(format!("the cordon of task {other} is yet to be lifted"), None),
            None if node.unschedulable => finish(StepOutcome::Succeeded, "the node was cordoned already, and stays so"),
            None => TaskAction::Cordon(node),
        },
        (HostAction::Uncordon, _) if our_cordon && node.broken.is_none() => TaskAction::Uncordon(node),
        (HostAction::Uncordon, _) => finish(StepOutcome::Succeeded, ""),
        (HostAction::Lock, _) => wait("the task has yet to take its node".into(), None),
        (HostAction::Label { labels, unless }, _) => {
            let is_spared = |selector: LabelSelector| !unless.trim().is_empty() && selector.matches(&node.labels);
            if labels.iter().all(|(key, value)| node.labels.get(key) == Some(value)) {
                finish(StepOutcome::Succeeded, "")
            } else if unless.parse().is_ok_and(is_spared) {
                finish(StepOutcome::Succeeded, &format!("the node has {unless}, and is left as it is"))
            } else {
                TaskAction::Label(node, labels.clone())
            }
        }
        (HostAction::Approval, _) if task.spec.approved => finish(StepOutcome::Succeeded, ""),
        (HostAction::Approval, Some(_)) => wait(AWAITS_APPROVAL.into(), None),
        (_, None) => {
            let awaiting_approval = *action == HostAction::Approval;
            TaskAction::WriteStatus(NodeTaskStatus { awaiting_approval, ..begin_step(task, now) })
        }
        (&HostAction::Drain { timeout }, Some(start)) => TaskAction::Drain { deadline: timeout.after(start), timeout },
        (&HostAction::WaitReady { stable_for, timeout }, Some(start)) => {
            match node.ready_since.map(|since| stable_for.after(since.max(start))) {
                Some(stable_at) if now >= stable_at => TaskAction::AwaitHeartbeat { deadline: timeout.after(start) },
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

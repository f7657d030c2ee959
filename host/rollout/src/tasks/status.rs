//! The statuses that the host writes to a task as its steps begin and end, and the mark on what it makes for them.

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus, names};
use phasegate_contract::{Run, StepOutcome, StepResult, truncate};
use serde_json::{Value, json};

use crate::meta::Meta;
use crate::protocol::Request;

/// The claim under which the host runs a pod step or an object step.
pub const HOST_CLAIM: &str = "phasegate-host";

/// The status after the step in progress ends. The claim is left as it is.
pub fn finish_step(
    task: &NodeTask,
    outcome: StepOutcome,
    message: &str,
    output: Value,
    now: Timestamp,
) -> NodeTaskStatus {
    let mut task = task.clone();
    if let Some(name) = task.remaining_steps().first().map(|step| step.name.clone()) {
        task.record(StepResult { name, outcome, message: message.into(), output, finished_at: now });
    }
    task.status.unwrap_or_default()
}

/// The status after the step in progress ends with no output, and the host lets go of the task.
pub(super) fn end_step(task: &NodeTask, outcome: StepOutcome, message: &str, now: Timestamp) -> NodeTaskStatus {
    NodeTaskStatus { claim: None, ..finish_step(task, outcome, message, Value::Null, now) }
}

/// The status after the step in progress fails without having started.
pub(super) fn refuse_step(task: &NodeTask, why: &str, now: Timestamp) -> NodeTaskStatus {
    handed_on(&NodeTask { status: Some(finish_step(task, StepOutcome::Failed, why, Value::Null, now)), ..task.clone() })
}

/// The status after the host lets go of the task.
pub(super) fn released(task: &NodeTask) -> NodeTaskStatus {
    let mut task = task.clone();
    task.status.get_or_insert_default().claim = None;
    task.advance();
    task.status.unwrap_or_default()
}

/// The status of a task whose step has just ended. The host keeps its claim for a next step that needs it, because a
/// task that has timed out could not take it again to clean up.
pub(super) fn handed_on(task: &NodeTask) -> NodeTaskStatus {
    match task.current_step().map(|step| &step.run) {
        Some(Run::Pod { .. } | Run::Object { .. }) => task.status.clone().unwrap_or_default(),
        _ => released(task),
    }
}

/// What the pod or object of a step has in its metadata. The task is its owner, so it cannot outlive that.
pub(super) fn step_metadata(task: &NodeTask, step: &str, name: &str) -> Value {
    let (task_name, uid) = (&task.metadata.name, &task.metadata.uid);
    json!({
        "name": name,
        "labels": {names::label::JOB_UID: task.spec.job.uid},
        "annotations": {names::annotation::STEP: step},
        "ownerReferences": [{"apiVersion": names::API_VERSION, "kind": "NodeTask", "name": task_name, "uid": uid}],
    })
}

pub(super) fn begin_step(task: &NodeTask, now: Timestamp) -> NodeTaskStatus {
    let mut task = task.clone();
    task.advance();
    NodeTaskStatus { step_started_at: Some(now), ..task.status.unwrap_or_default() }
}

/// The status that says what the step in progress waits for, unless the task says so already or has ended.
pub(super) fn with_reason(task: &NodeTask, reason: &str) -> Option<NodeTaskStatus> {
    let (reason, status) = (truncate(reason, NodeTask::MAX_MESSAGE_BYTES), task.status.clone().unwrap_or_default());
    (status.reason != reason && !status.phase.is_final()).then_some(NodeTaskStatus { reason, ..status })
}

pub(super) fn set_status(task: &NodeTask, status: &NodeTaskStatus) -> Request {
    Request::SetStatus(Meta::of_task(task).reference, json!(status))
}

//! The statuses that the host writes to a task as its steps begin and end.

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus};
use phasegate_contract::{Next, StepOutcome, StepResult, truncate};
use serde_json::{Value, json};

use crate::meta::Meta;
use crate::protocol::Request;

/// The claim under which the host runs a pod step.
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
    if let Next::Run(index) = Next::after(&task.spec.steps, task.results()) {
        let name = task.spec.steps[index].name.clone();
        task.record(StepResult { name, outcome, message: message.into(), output, finished_at: now });
    }
    task.status.unwrap_or_default()
}

/// The status after the step in progress ends with no output, and the host lets go of the task.
pub(super) fn end_step(task: &NodeTask, outcome: StepOutcome, message: &str, now: Timestamp) -> NodeTaskStatus {
    NodeTaskStatus { claim: None, ..finish_step(task, outcome, message, Value::Null, now) }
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

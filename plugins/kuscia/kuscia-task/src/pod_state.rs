//! What a pod says of itself.

use kuscia::status::{Conditions, brief};
use kuscia::task::{Phase, PodStatus};
use phasegate_sdk::{Object, Timestamp};
use serde::Deserialize;

/// Waiting reasons that are permanent: the container will not recover by itself.
const PERMANENT_WAITS: [&str; 9] = [
    "CrashLoopBackOff",
    "ImageInspectError",
    "ErrImageNeverPull",
    "RegistryUnavailable",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
    "PreStartHookError",
    "PostStartHookError",
];
/// Waiting reasons that may be transient, and so fail a pod only after the deadline.
const TRANSIENT_WAITS: [&str; 2] = ["ErrImagePull", "ImagePullBackOff"];

pub type Pod = Object<Placement, State>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    node_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub phase: Phase,
    reason: String,
    message: String,
    start_time: Option<Timestamp>,
    conditions: Conditions,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    state: ContainerState,
    last_state: ContainerState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Option<Cause>,
    terminated: Option<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Cause {
    reason: String,
    message: String,
    exit_code: i32,
}

impl State {
    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter().chain(&self.container_statuses)
    }

    fn waiting(&self) -> impl Iterator<Item = &Cause> {
        self.containers().filter_map(|container| container.state.waiting.as_ref())
    }

    fn waiting_for(&self, reasons: &[&str]) -> Option<&Cause> {
        let is_ready = self.conditions.find("Ready", true).is_some();
        self.waiting().find(|cause| !is_ready && reasons.contains(&cause.reason.as_str()))
    }

    pub fn is_broken(&self) -> bool {
        self.waiting_for(&PERMANENT_WAITS).is_some()
    }

    pub fn cannot_pull(&self) -> bool {
        self.waiting_for(&TRANSIENT_WAITS).is_some()
    }

    /// The reason and message that best explain the pod. Trouble comes before a container's success.
    fn explanation(&self) -> (&str, &str) {
        let terminated = || self.containers().filter_map(|container| container.state.terminated.as_ref());
        let cause = terminated().find(|cause| cause.exit_code != 0).or(self.waiting_for(&PERMANENT_WAITS));
        let cause = cause.or(self.waiting().next()).or(terminated().next().filter(|_| self.phase.is_finished()));
        match (cause, self.conditions.find("PodScheduled", false)) {
            _ if !self.reason.is_empty() => (&self.reason, &self.message),
            (Some(cause), _) => (&cause.reason, &cause.message),
            (None, Some(unscheduled)) => (&unscheduled.reason, &unscheduled.message),
            (None, None) => ("", &self.message),
        }
    }

    fn termination_log(&self) -> Option<String> {
        self.containers().find_map(|container| {
            let ended = container.state.terminated.as_ref().or(container.last_state.terminated.as_ref());
            let message = &ended.filter(|cause| !cause.message.is_empty())?.message;
            // The end of a log is kept, because the cause of a failure is usually there.
            let tail = &message[message.ceil_char_boundary(message.len().saturating_sub(900))..];
            Some(brief(&format!("container {}: {tail}", container.name)))
        })
    }
}

/// Updates a pod's entry in the status, unless the entry already holds a result.
pub fn refresh(entry: &mut PodStatus, pod: Option<&Pod>) {
    if entry.pod_phase.is_finished() {
        return;
    }
    // A pod that is told to stop may well exit with 0, which would pass for success.
    let Some(pod) = pod.filter(|pod| !pod.is_deleting() || pod.status.phase == Phase::Succeeded) else {
        (entry.pod_phase, entry.reason) = (Phase::Failed, "PodNotExist".into());
        entry.message = "the pod was deleted".into();
        return;
    };
    let state = &pod.status;
    let since = |condition| state.conditions.find(condition, true).and_then(|found| found.last_transition_time);
    let (reason, message) = state.explanation();
    entry.pod_phase = state.phase;
    entry.node_name.clone_from(&pod.spec.node_name);
    (entry.reason, entry.message) = (reason.into(), brief(message));
    entry.termination_log = state.termination_log().unwrap_or_default();
    entry.create_time = pod.metadata.creation_timestamp;
    entry.schedule_time = since("PodScheduled");
    entry.start_time = state.start_time;
    entry.ready_time = entry.ready_time.or(since("Ready"));
}

//! What a pod says of itself.

use kuscia::status::{Conditions, brief};
use kuscia::task::{Phase, PodStatus};
use phasegate_sdk::{Duration, Object, Timestamp};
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
/// The reason of a pod that could not be made, or whose Service could not.
pub const NOT_CREATED: &str = "NotCreated";
const DISRUPTION_TARGET: &str = "DisruptionTarget";
/// From Kubernetes 1.33, the kubelet's last request moves a pod's deletion time to just after its containers stopped.
const KUBELET_DELAY: Duration = Duration::from_secs(5);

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
    observed_generation: i64,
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
    finished_at: Option<Timestamp>,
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

/// Whether the pod was told to stop before it had ended. It may then exit with 0, which would pass for success.
fn was_cut_short(pod: &Pod) -> bool {
    let (metadata, state) = (&pod.metadata, &pod.status);
    let finished = state.containers().filter_map(|container| container.state.terminated.as_ref()?.finished_at).max();
    // A deletion raises the generation, and from Kubernetes 1.34 the kubelet says which one it had seen.
    let knows_generation = pod.is_deleting() && state.observed_generation > 0;
    let ended_unaware = knows_generation && state.observed_generation < metadata.generation;
    // A pod that has ended gets no grace period.
    let has_grace = metadata.deletion_grace_period_seconds.is_some_and(|seconds| seconds > 0);
    match (metadata.deletion_timestamp, state.conditions.find(DISRUPTION_TARGET, true)) {
        (deletion, _) if !state.phase.is_finished() => deletion.is_some(),
        _ if has_grace || (knows_generation && !ended_unaware) => true,
        (_, Some(disruption)) => finished
            .zip(disruption.last_transition_time)
            .is_none_or(|(end, told)| end > told || (end == told && !ended_unaware)),
        (Some(deleted), None) => !ended_unaware && finished.is_some_and(|end| KUBELET_DELAY.after(end) > deleted),
        (None, None) => false,
    }
}

/// Updates a pod's entry in the status, unless the entry already holds a result.
pub fn refresh(entry: &mut PodStatus, pod: Option<&Pod>, has_task_ended: bool) {
    if entry.pod_phase.is_finished() {
        return;
    }
    entry.create_time = entry.create_time.or(pod.and_then(|pod| pod.metadata.creation_timestamp));
    let Some(pod) = pod.filter(|pod| !was_cut_short(pod)) else {
        let (reason, message) = match pod.and_then(|pod| pod.status.conditions.find(DISRUPTION_TARGET, true)) {
            _ if entry.create_time.is_none() && !has_task_ended => return,
            _ if entry.create_time.is_none() => (NOT_CREATED, "the task ended first".into()),
            Some(disruption) => (DISRUPTION_TARGET, brief(&format!("{}: {}", disruption.reason, disruption.message))),
            // That may be why the task has ended.
            None if has_task_ended && !entry.reason.is_empty() => (&*entry.reason, entry.message.clone()),
            None if has_task_ended => ("TaskEnded", "the task ended first, and deleted the pod".into()),
            None => ("PodNotExist", "the pod was deleted".into()),
        };
        (entry.pod_phase, entry.reason, entry.message) = (Phase::Failed, reason.to_owned(), message);
        return;
    };
    let state = &pod.status;
    let since = |condition| state.conditions.find(condition, true).and_then(|found| found.last_transition_time);
    let (reason, message) = state.explanation();
    entry.pod_phase = state.phase;
    entry.node_name.clone_from(&pod.spec.node_name);
    (entry.reason, entry.message) = (reason.into(), brief(message));
    entry.termination_log = state.termination_log().unwrap_or_default();
    entry.schedule_time = since("PodScheduled");
    entry.start_time = state.start_time;
    entry.ready_time = entry.ready_time.or(since("Ready"));
}

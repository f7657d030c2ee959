//! Pod steps. The host claims the task first, and lets go only when none of its pods can still be running.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus, Retry, names};
use phasegate_contract::{Duration, Run, Step, StepOutcome, truncate};
use serde::Deserialize;
use serde_json::Value;

use super::pod_spec::{self, PodState};
use super::status::{HOST_CLAIM, end_step, finish_step, handed_on, refuse_step, released, set_status, with_reason};
use crate::meta::Meta;
use crate::protocol::Request;
use crate::run_id::RunId;

/// The wait before a step's second pod. It doubles with each further one, up to the next.
const FIRST_RETRY_SECONDS: u64 = 2;
const MAX_RETRY_SECONDS: u64 = 120;

#[derive(Clone, Debug)]
pub(crate) struct StepPod {
    pub run: RunId,
    pub task_name: String,
    task_uid: String,
    meta: Meta,
    state: PodState,
    /// Whether a container of it may be running, or may yet start.
    may_run: bool,
}

impl StepPod {
    /// `None` for any other pod.
    pub fn read(pod: &Value) -> Option<Self> {
        let metadata = &pod["metadata"];
        let is_task = |owner: &&Value| owner["kind"] == "NodeTask" && owner["apiVersion"] == names::API_VERSION;
        let owner = metadata["ownerReferences"].as_array()?.iter().find(is_task)?;
        metadata["annotations"][names::annotation::STEP].as_str()?;
        // The kubelet ends a pod's grace period when its containers have stopped.
        let stopped = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
            || metadata["deletionGracePeriodSeconds"] == 0;
        Some(Self {
            run: RunId::of_job(metadata["labels"][names::label::JOB_UID].as_str()?),
            task_name: owner["name"].as_str()?.into(),
            task_uid: owner["uid"].as_str()?.into(),
            meta: Meta::new("v1", "Pod", &Deserialize::deserialize(metadata).ok()?),
            state: pod_spec::state(pod),
            may_run: !stopped,
        })
    }

    pub fn namespace(&self) -> &str {
        self.meta.reference.namespace.as_deref().unwrap_or_default()
    }

    /// As `namespace/name`.
    pub fn place(&self) -> String {
        pod_spec::place_of(&self.meta.reference)
    }

    /// The next write that lets go of a pod whose result is recorded. One that failed stays, for its logs, as long as
    /// its task. `task` is the task that has the name of the pod's owner now.
    pub(super) fn clean_up(&self, task: Option<&NodeTask>, host_namespace: &str) -> Option<Request> {
        let task = task.filter(|task| self.is_of(task));
        let in_progress = task.is_some_and(|task| {
            let is_its_pod = |step| pod_spec::place(task, step, host_namespace) == self.place();
            task.claim() == Some(HOST_CLAIM) && pod_step(task).is_some_and(is_its_pod)
        });
        if in_progress {
            return None;
        }
        let has_failed = matches!(self.state, PodState::Ended { outcome: StepOutcome::Failed, .. });
        let is_kept = task.is_some() && has_failed && !self.may_run;
        self.meta.remove_finalizer().or_else(|| self.meta.delete().filter(|_| !is_kept))
    }

    fn is_of(&self, task: &NodeTask) -> bool {
        Some(&self.task_uid) == task.metadata.uid.as_ref()
    }
}

/// One run's step pods.
#[derive(Debug, Default)]
pub(super) struct StepPods {
    /// By task name, then by their own place.
    by_task: BTreeMap<String, BTreeMap<String, StepPod>>,
    /// Every place so far, so that a pod which was removed by force is not taken for one that was never made.
    seen: BTreeSet<String>,
}

impl StepPods {
    pub fn set(&mut self, task: &str, place: &str, pod: Option<StepPod>) {
        self.seen.insert(place.into());
        let pods = self.by_task.entry(task.into()).or_default();
        match pod {
            Some(pod) => pods.insert(place.into(), pod),
            None => pods.remove(place),
        };
        if pods.is_empty() {
            self.by_task.remove(task);
        }
    }

    pub fn of(&self, task: &str) -> impl Iterator<Item = (&String, &StepPod)> {
        self.by_task.get(task).into_iter().flatten()
    }

    /// Whether some pod of the task's current step has been made.
    pub fn has_begun(&self, task: &NodeTask, host_namespace: &str) -> bool {
        task.retry().is_some()
            || pod_step(task).is_some_and(|step| self.seen.contains(&pod_spec::place(task, step, host_namespace)))
    }

    pub fn any_may_run(&self, name: &str, task: &NodeTask) -> bool {
        self.of(name).any(|(_, pod)| pod.is_of(task) && pod.may_run)
    }

    pub fn is_empty(&self) -> bool {
        self.by_task.is_empty()
    }

    pub fn any_has_finalizer(&self) -> bool {
        self.by_task.values().flat_map(BTreeMap::values).any(|pod| pod.meta.has_our_finalizer())
    }

    /// The next write for a task that the host has claimed: start its pod, stop it, record how it ended, or let go.
    pub fn tend(&self, name: &str, task: &NodeTask, namespace: &str, now: Timestamp) -> Option<Request> {
        let own = || self.of(name).map(|(_, pod)| pod).filter(|pod| pod.is_of(task));
        let (step, any_may_run) = (pod_step(task), self.any_may_run(name, task));
        let is_wanted = task.current_step().is_some();
        let write = |status| Some(set_status(task, &status));
        let place = step.map(|step| pod_spec::place(task, step, namespace));
        let Some(pod) = own().find(|pod| Some(pod.place()) == place) else {
            return match (step.zip(place), task.retry()) {
                _ if any_may_run => None,
                (Some((_, place)), _) if self.seen.contains(&place) => {
                    let name = place.rsplit('/').next().unwrap_or_default();
                    let message = format!("pod {name} was removed before it ended");
                    let end = || end_step(task, StepOutcome::Unknown, &message, now);
                    write(retried(task, &message, now).unwrap_or_else(end))
                }
                (_, Some(retry)) if !is_wanted => write(end_step(task, StepOutcome::Failed, &retry.message, now)),
                (_, Some(retry)) if now < retry.at => None,
                (Some((step, _)), _) if is_wanted => match task.run_of(step) {
                    Ok(Run::Pod { spec }) => Some(Request::Create(pod_spec::manifest(task, step, &spec, namespace))),
                    Ok(_) => None,
                    Err(why) => write(refuse_step(task, &why, now)),
                },
                _ => write(released(task)),
            };
        };
        let (name, deleting) = (&pod.meta.reference.name, pod.meta.deleting);
        let (outcome, message, output) = match pod.state.clone() {
            PodState::Ended { outcome, message, output } if outcome == StepOutcome::Succeeded || !deleting => {
                (outcome, message, output)
            }
            _ if deleting && is_wanted => {
                (StepOutcome::Unknown, format!("pod {name} was deleted before it ended"), Value::Null)
            }
            _ if deleting && pod.may_run => return None,
            _ if deleting => (StepOutcome::Failed, format!("pod {name} was stopped"), Value::Null),
            PodState::Running(reason) if is_wanted => return write(with_reason(task, &reason)?),
            _ => return pod.meta.delete(),
        };
        if let Some(status) = retried(task, &message, now).filter(|_| outcome != StepOutcome::Succeeded) {
            return write(status);
        }
        let after = NodeTask { status: Some(finish_step(task, outcome, &message, output, now)), ..task.clone() };
        write(if any_may_run { after.status.unwrap_or_default() } else { handed_on(&after) })
    }
}

/// The status that asks for another pod, if the step has a retry left and there is time for it.
fn retried(task: &NodeTask, message: &str, now: Timestamp) -> Option<NodeTaskStatus> {
    let (step, earlier) = (task.current_step()?, task.retry().map_or(0, |retry| retry.failures));
    let seconds = FIRST_RETRY_SECONDS.saturating_mul(2_u64.saturating_pow(earlier)).min(MAX_RETRY_SECONDS);
    let (failures, at) = (earlier + 1, Duration::from_secs(seconds).after(now));
    let has_time = !task.phase().is_final() && task.spec.deadline.is_none_or(|deadline| at < deadline);
    let message = truncate(message, NodeTask::MAX_MESSAGE_BYTES);
    let reason = format!("try {failures} of step {} failed, and the next is at {at:.0}: {message}", step.name);
    (failures <= step.retries && has_time).then(|| NodeTaskStatus {
        reason: truncate(&reason, NodeTask::MAX_MESSAGE_BYTES),
        retry: Some(Retry { failures, at, message }.into()),
        ..task.status.clone().unwrap_or_default()
    })
}

/// The pod step that the task's edges have led to, even if it may no longer start.
fn pod_step(task: &NodeTask) -> Option<&Step> {
    task.remaining_steps().first().filter(|step| matches!(step.run, Run::Pod { .. }))
}

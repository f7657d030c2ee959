//! Runs pod steps. The host claims the task first, and lets go only when none of its pods can still be running.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus, names};
use phasegate_cluster::Object;
use phasegate_contract::{Next, Run, StepOutcome, truncate};
use phasegate_rollout::{HOST_CLAIM, finish_step};
use serde_json::Value;

use super::duties::{end_step, fail_step_if_refused, write_status};
use super::operations::Key;
use super::pod_spec::{self, PodState, STEP_ANNOTATION};
use super::shared::Task;
use super::teardown::delete;
use super::worker::Worker;

#[derive(Clone)]
pub struct StepPod {
    pub object: Arc<Object>,
    task_name: String,
    task_uid: String,
    step: String,
    state: PodState,
    /// Whether a container of it may be running, or may yet start.
    may_run: bool,
}

impl StepPod {
    /// `None` for any other pod.
    pub fn read(object: Arc<Object>) -> Option<Self> {
        object.labels.get(names::label::JOB_UID)?;
        let pod = object.value();
        let metadata = &pod["metadata"];
        let is_task = |owner: &&Value| owner["kind"] == "NodeTask" && owner["apiVersion"] == names::API_VERSION;
        let owner = metadata["ownerReferences"].as_array()?.iter().find(is_task)?;
        // The kubelet ends a pod's grace period when its containers have stopped.
        let stopped = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
            || metadata["deletionGracePeriodSeconds"] == 0;
        Some(Self {
            task_name: owner["name"].as_str()?.into(),
            task_uid: owner["uid"].as_str()?.into(),
            step: metadata["annotations"][STEP_ANNOTATION].as_str()?.into(),
            state: pod_spec::state(&pod),
            may_run: !stopped,
            object,
        })
    }

    fn has_failed(&self) -> bool {
        matches!(self.state, PodState::Ended { outcome: StepOutcome::Failed, .. })
    }
}

/// The name and spec of the pod step that the task's edges have led to, even if it may no longer start.
fn pod_step(task: &NodeTask) -> Option<(&str, &Value)> {
    let Next::Run(index) = Next::after(&task.spec.steps, task.results()) else { return None };
    let step = &task.spec.steps[index];
    if let Run::Pod { spec } = &step.run { Some((&step.name, spec)) } else { None }
}

impl Worker {
    /// Takes the next action for a task that the host has claimed.
    pub fn tend_pod(&mut self, it: Task) {
        let (host, key) = (self.rollouts.host.clone(), Key::Task(it.object.name.clone()));
        let (writer, task) = (host.writer.clone(), it.task.clone());
        let step = pod_step(&task).map(|(step, spec)| (step, spec, pod_spec::name(&task, step)));
        let own = || self.pods.values().filter(|pod| pod.task_uid == it.object.uid);
        let pod = own().find(|pod| step.as_ref().is_some_and(|(step, ..)| pod.step == *step)).cloned();
        let busy = own().any(|pod| pod.may_run);
        let wanted = task.current_step().is_some();
        let Some(pod) = pod else {
            match step {
                _ if busy => {}
                Some((.., name)) if self.pods_seen.contains(&name) => self.operations.start(key, async move {
                    end_step(writer, it, StepOutcome::Unknown, &format!("pod {name} was removed before it ended")).await
                }),
                Some((step, spec, _)) if wanted => {
                    let pod = pod_spec::manifest(&task, step, spec, &host.namespace);
                    self.operations.start(key, async move {
                        let outcome = writer.create(&pod).await.map(drop);
                        fail_step_if_refused(writer, it, "cannot create the step's pod", outcome).await
                    });
                }
                _ => self.operations.start(key, write_status(writer, it, released(&task))),
            }
            return;
        };
        let name = &pod.object.name;
        let (outcome, message, output) = match pod.state {
            PodState::Ended { outcome, message, output }
                if outcome == StepOutcome::Succeeded || !pod.object.deleting =>
            {
                (outcome, message, output)
            }
            _ if pod.object.deleting && wanted => {
                (StepOutcome::Unknown, format!("pod {name} was deleted before it ended"), Value::Null)
            }
            _ if pod.object.deleting && pod.may_run => return,
            _ if pod.object.deleting => (StepOutcome::Failed, format!("pod {name} was stopped"), Value::Null),
            PodState::Going(reason) if wanted => {
                let (reason, status) =
                    (truncate(&reason, NodeTask::MAX_MESSAGE_BYTES), task.status.clone().unwrap_or_default());
                if status.reason != reason && !status.phase.is_final() {
                    self.operations.start(key, write_status(writer, it, NodeTaskStatus { reason, ..status }));
                }
                return;
            }
            _ => return self.operations.start(key, async move { delete(&writer, &pod.object).await }),
        };
        let mut after = NodeTask::clone(&task);
        after.status = Some(finish_step(&task, outcome, &message, output, Timestamp::now()));
        let keeps_claim = busy || (pod_step(&after).is_some() && after.current_step().is_some());
        let status = if keeps_claim { after.status.unwrap_or_default() } else { released(&after) };
        self.operations.start(key, write_status(writer, it, status));
    }

    /// Lets go of the pods whose result is recorded. One that failed stays, for its logs, as long as its task.
    pub fn sweep_pods(&mut self) {
        for pod in self.pods.values() {
            let task = self.tasks.get(&pod.task_name).filter(|it| it.object.uid == pod.task_uid).map(|it| &it.task);
            let in_progress = task.is_some_and(|task| {
                task.claim() == Some(HOST_CLAIM) && pod_step(task).is_some_and(|(step, _)| step == pod.step)
            });
            let kept = task.is_some() && pod.has_failed() && !pod.may_run;
            let (lift, remove) = (pod.object.has_finalizer(names::FINALIZER), !kept && !pod.object.deleting);
            if in_progress || !(lift || remove) {
                continue;
            }
            let (writer, object) = (self.rollouts.host.writer.clone(), pod.object.clone());
            self.operations.start(Key::Pod(object.name.clone()), async move {
                let object = writer.set_finalizer(&object, names::FINALIZER, false).await?;
                if remove { delete(&writer, &object).await } else { Ok(()) }
            });
        }
    }
}

fn released(task: &NodeTask) -> NodeTaskStatus {
    let mut task = task.clone();
    task.status.get_or_insert_default().claim = None;
    task.advance();
    task.status.unwrap_or_default()
}

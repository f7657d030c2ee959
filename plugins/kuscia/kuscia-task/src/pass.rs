//! One pass over a task, and the status that it leads to.

use kuscia::task::{Phase, Status};
use kuscia::{TASK_FINALIZER, names, status};
use phasegate_sdk::{Context, Decision, EventType, Job, Result, Timestamp};

use crate::owned::{self, Owned};
use crate::pod_state::{self, Pod};
use crate::{KusciaTask, Settings};

pub struct Pass<'a> {
    pub cx: &'a Context<'a, Settings>,
    pub task: &'a Job<KusciaTask>,
    pub now: Timestamp,
    pub pods: Vec<Pod>,
    /// Pods of the task's that someone has taken its label off. They count as deleted, and are only let go.
    strays: Vec<Pod>,
    /// The status to write. It starts as a copy of the task's, with what the pods now say.
    pub status: Status,
}

impl<'a> Pass<'a> {
    pub fn new(cx: &'a Context<'a, Settings>, task: &'a Job<KusciaTask>) -> Result<Self> {
        let (pods, strays) = Default::default();
        let mut pass = Self { cx, task, now: status::now(cx), pods, strays, status: task.status.clone() };
        pass.pods = Owned::Pod.list(&pass)?;
        for entry in task.status.pod_statuses.values() {
            if owned::find(&pass.pods, &entry.namespace, &entry.pod_name).is_none() {
                let pod: Option<Pod> = cx.get(&Owned::Pod.kind(), Some(&entry.namespace), &entry.pod_name)?;
                pass.strays.extend(pod.filter(|pod| pod.label(owned::TASK_UID).is_none()));
            }
        }
        pass.record_pods();
        Ok(pass)
    }

    pub fn record_pods(&mut self) {
        let has_ended = self.status.phase.is_some_and(Phase::is_finished) || self.status.reason == names::JOB_STOPPED;
        for entry in self.status.pod_statuses.values_mut() {
            let pod = owned::find(&self.pods, &entry.namespace, &entry.pod_name);
            pod_state::refresh(entry, pod, has_ended);
        }
    }

    /// Writes the status if it has changed, and only then lets go of the pods whose results it holds.
    pub fn write(&self) -> Decision {
        let mut decision = status::write(self.now, &self.task.status, &self.status);
        for pod in self.pods.iter().chain(&self.strays).filter(|pod| pod.has_finalizer(TASK_FINALIZER)) {
            let (key, mut release) = (owned::key_of(pod), Decision::default());
            if self.status.pod_statuses.get(&key).is_none_or(|entry| entry.pod_phase.is_finished()) {
                release.patch(pod.reference(), pod.without_finalizer(TASK_FINALIZER));
                decision.append_group(&key, release);
            }
        }
        decision
    }

    pub fn explain(&mut self, reason: &str, message: &str) {
        (self.status.reason, self.status.message) = (reason.into(), status::brief(message));
    }

    /// Records the failure. The clean-up follows in the next pass.
    pub fn fail(mut self, reason: &str, message: &str) -> Decision {
        self.status.phase = Some(Phase::Failed);
        self.explain(reason, message);
        let mut decision = self.write();
        decision.event(EventType::Warning, reason, self.status.message);
        decision
    }
}

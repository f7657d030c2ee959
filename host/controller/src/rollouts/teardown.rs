//! The end of a rollout: cancelled when its job is final, and deleted with its tasks when its job goes.

use std::sync::Arc;

use phasegate_api::names::FINALIZER;
use phasegate_cluster::{Object, Writer};
use phasegate_contract::ObjectRef;
use serde_json::json;

use super::operations::{Key, Outcome};
use super::worker::{Job, JobState, Pass, Worker};

/// Leaves most of the host's writes to rollouts that are still going.
const CONCURRENT_DELETES: usize = 32;

/// Deletes the object with this UID, whatever its version. That it is gone already is no error.
pub async fn delete(writer: &Writer, object: &Object) -> Outcome {
    match writer.delete(&ObjectRef { resource_version: String::new(), ..object.reference() }).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}

impl Worker {
    /// Says whether the tasks are being deleted, after which there is nothing true left to report.
    pub fn tear_down(&mut self, job: Option<&Job>, awaits_uncordon: bool, pass: &mut Pass) -> bool {
        let concluded = self.board.as_ref().is_none_or(|board| board.rollout().conclusion().is_some());
        if let Some(rollout) = self.stored.clone().filter(|rollout| !rollout.deleting) {
            job.into_iter().for_each(|job| self.follow_job(job, rollout.clone(), concluded));
            return false;
        }
        if !concluded || !self.live.is_empty() || awaits_uncordon || self.dispatcher.is_creating() {
            return false;
        }
        // With its rollout gone, a job that is still going would get a new one.
        if let Some(Job { reference, state: JobState::Active(_) | JobState::Unknown(_), .. }) = job {
            pass.waits.add("", "", &format!("the rollout stays until {reference} has ended or is deleted"));
            return false;
        }
        let writer = &self.rollouts.host.writer;
        for it in self.tasks.values().take(CONCURRENT_DELETES) {
            if self.operations.len() >= CONCURRENT_DELETES {
                break;
            }
            let (writer, task) = (writer.clone(), it.object.clone());
            self.operations.start(Key::Task(task.name.clone()), async move {
                let task = writer.set_finalizer(&task, FINALIZER, false).await?;
                if task.deleting { Ok(()) } else { delete(&writer, &task).await }
            });
        }
        // A task that someone else's finalizer holds is theirs to finish.
        self.tasks.retain(|_, it| !it.object.deleting || it.object.has_finalizer(FINALIZER));
        let is_last = self.tasks.is_empty() && !self.pods.values().any(|pod| pod.object.has_finalizer(FINALIZER));
        if let Some(rollout) = self.stored.clone().filter(|rollout| is_last && rollout.has_finalizer(FINALIZER)) {
            let writer = writer.clone();
            self.operations
                .start(Key::Rollout, async move { writer.set_finalizer(&rollout, FINALIZER, false).await.map(drop) });
        }
        true
    }

    fn follow_job(&mut self, job: &Job, rollout: Arc<Object>, concluded: bool) {
        let (host, reference) = (self.rollouts.host.clone(), job.reference.clone());
        let cancelled = self.board.as_ref().is_some_and(|board| board.rollout().spec.cancelled);
        match job.state {
            JobState::Deleting => {
                self.operations.start(Key::Rollout, async move { delete(&host.writer, &rollout).await })
            }
            JobState::Gone => self.operations.start(Key::Rollout, async move {
                // The cache also has no job while its kind is briefly not served, and deleting cannot be undone.
                match host.reader.get(&reference.kind(), reference.namespace.as_deref(), &reference.name).await? {
                    Some(job) if job.uid == reference.uid => {
                        Err(phasegate_cluster::ApiError::NoAnswer(format!("the watch has yet to show {reference}")))
                    }
                    _ => delete(&host.writer, &rollout).await,
                }
            }),
            JobState::Final if !concluded && !cancelled => self.operations.start(Key::Rollout, async move {
                let patch = json!({"spec": {"cancelled": true, "cancelReason": "the job has ended"}});
                host.writer.patch(&rollout.reference(), patch).await.map(drop)
            }),
            _ => {}
        }
    }
}

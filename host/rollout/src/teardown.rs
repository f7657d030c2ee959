//! The end of a rollout: cancelled when its job is final, and deleted with its tasks when its job goes.

use std::collections::BTreeSet;

use phasegate_api::{JobRef, NodeRollout};
use phasegate_contract::ObjectRef;
use serde_json::{Value, json};

use crate::job::Job;
use crate::meta::Meta;
use crate::pass::Pass;
use crate::protocol::{ErrorKind, JobState, Key, Reply, Request, RequestError};
use crate::tasks::Tasks;

/// Leaves most of the host's writes to rollouts that are still going.
const CONCURRENT_DELETES: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Teardown {
    /// The job that is being read from the API server, because the cache does not have it.
    missing_job: Option<JobRef>,
    /// The API server itself has said that the job is gone.
    job_is_gone: bool,
    /// The names of the tasks whose deletion has begun and not ended.
    deleting: BTreeSet<String>,
}

impl Teardown {
    /// Cancels or deletes a rollout as its job ends or goes. `rollout` is `None` if the stored one cannot be read.
    pub fn follow_job(&mut self, job: &Job, stored: &Meta, rollout: Option<&NodeRollout>, pass: &mut Pass) {
        // The cache also has no job while its kind is briefly not served, and deleting cannot be undone.
        let is_missing = job.view.state == JobState::Gone;
        self.job_is_gone &= is_missing;
        let must_read = is_missing && !self.job_is_gone;
        if must_read {
            self.missing_job = Some(JobRef::clone(&job.reference));
        }
        pass.want(Key::Job, must_read.then(|| Request::Get(JobRef::clone(&job.reference).into())));

        let is_running = rollout.is_some_and(|rollout| rollout.conclusion().is_none() && !rollout.spec.cancelled);
        let request = match job.view.state {
            JobState::Deleting => stored.delete(),
            JobState::Gone if self.job_is_gone => stored.delete(),
            JobState::Final if is_running => {
                let cancel = json!({"spec": {"cancelled": true, "cancelReason": "the job has ended"}});
                Some(Request::Patch(stored.reference.clone(), cancel))
            }
            _ => None,
        };
        pass.want(Key::Rollout, request);
    }

    /// Takes in the direct read of a job that the cache lacks. Finding it counts as a failure, so that the read backs off.
    pub fn job_was_read(&mut self, reply: Reply) -> Reply {
        let (found, Some(job)) = (reply?, self.missing_job.take()) else { return Ok(Vec::new()) };
        let uid = |json: &str| ObjectRef::of(&serde_json::from_str::<Value>(json).unwrap_or_default()).uid;
        if found.iter().any(|json| uid(json) == job.uid) {
            return Err(RequestError { kind: ErrorKind::Other, message: format!("the watch has yet to show {job}") });
        }
        self.job_is_gone = true;
        Ok(found)
    }

    /// Deletes the run's tasks, a few at a time, and drops from `tasks` those that need nothing more from us.
    pub fn delete_tasks(&mut self, tasks: &mut Tasks, pass: &mut Pass) {
        let mut left_to_others = Vec::new();
        let mut deleting = BTreeSet::new();
        for task in tasks.iter().map(|task| Meta::of_task(task)) {
            if deleting.len() == CONCURRENT_DELETES {
                break;
            }
            match task.remove_finalizer().or_else(|| task.delete()) {
                Some(request) => {
                    pass.send(Key::DeleteTask(task.reference.name.clone()), request);
                    deleting.insert(task.reference.name);
                }
                // Someone else's finalizer holds it, so it is theirs to finish.
                None => left_to_others.push(task.reference.name),
            }
        }
        for name in std::mem::replace(&mut self.deleting, deleting).difference(&self.deleting) {
            pass.requests.abandon(&Key::DeleteTask(name.clone()));
        }
        for name in left_to_others {
            tasks.set(&name, None);
        }
    }
}

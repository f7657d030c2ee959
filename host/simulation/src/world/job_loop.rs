//! The job loop's part in a rollout: it plans it, ends the job from its progress, and deletes it with the job.

use phasegate_api::{JobRef, names};
use phasegate_contract::Ending;
use phasegate_rollout::{Request, new_rollout};
use serde::Deserialize;
use serde_json::json;

use super::network::Sender;
use super::{Happening, World};
use crate::api::{OTHER_JOB_KIND, Resource};
use crate::oracle::Check;
use crate::plugins::frozen;

const RETRY_MILLIS: u64 = 1_000;

impl World {
    pub fn wake_job_loop(&mut self) {
        let uids: Vec<_> = self.cache.all(Resource::Job).map(|job| job.uid.clone()).collect();
        uids.iter().for_each(|uid| self.wake_job(uid));
    }

    pub(super) fn wake_job(&mut self, uid: &str) {
        if self.host.is_some() {
            let latency = self.latency();
            self.schedule(latency, Happening::JobTurn(uid.into()));
        }
    }

    pub(super) fn job_turn(&mut self, uid: &str) -> Check {
        let Some(request) = self.next_job_write(uid) else { return Ok(()) };
        if let (Request::Create(rollout), Some(host)) = (&request, &self.host) {
            let spec = Deserialize::deserialize(&rollout["spec"]).expect("a new rollout can be read");
            self.oracle.check_plan(&spec, &self.plugins.operator, host.machine.fleet())?;
        }
        self.host.iter_mut().for_each(|host| drop(host.busy_jobs.replace(uid.into())));
        self.send(Sender::JobLoop(uid.into()), request)
    }

    pub(super) fn job_write_ended(&mut self, uid: String, succeeded: bool) {
        self.host.iter_mut().for_each(|host| drop(host.busy_jobs.take(&uid)));
        self.schedule(if succeeded { 0 } else { RETRY_MILLIS }, Happening::JobTurn(uid));
    }

    fn next_job_write(&mut self, uid: &str) -> Option<Request> {
        let host = self.host.as_ref().filter(|host| !host.busy_jobs.contains(uid))?;
        let job = self.cache.with_uid(Resource::Job, uid)?;
        let rollout = self.cache.all(Resource::Rollout).find(|it| it.label(names::label::JOB_UID) == Some(uid));
        let end = |phase| Some(Request::SetStatus(job.versioned_reference(), json!({"phase": phase})));
        if job.is_deleting() {
            return Some(match rollout.filter(|rollout| !rollout.is_deleting()) {
                Some(rollout) => Request::Delete(rollout.reference()),
                None => Request::Patch(job.versioned_reference(), json!({"metadata": {"finalizers": null}})),
            });
        }
        if job.has_ended() || self.plugins.removed {
            return None;
        }
        if rollout.is_some() {
            let ending = host.published.get(uid)?.conclusion.as_ref()?.ending;
            return end(if ending == Ending::Succeeded { "Succeeded" } else { "Failed" });
        }
        let (mut reference, plan) = (JobRef::from(job.reference()), &self.plugins.jobs[uid].plan);
        if plan.is_other_kind {
            reference.kind = OTHER_JOB_KIND.into();
        }
        match new_rollout(reference, frozen(job), &plan.plan(), &self.plugins.operator, host.machine.fleet()) {
            Ok(rollout) => Some(Request::Create(json!(rollout))),
            Err(_) => {
                self.reached.insert("job: plan refused");
                end("Failed")
            }
        }
    }
}

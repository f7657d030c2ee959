//! The standing question about one step's object.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::Target;
use phasegate_contract::Hold;
use serde_json::json;

use super::moves::ObjectStep;
use crate::dispatch::failure_hold;
use crate::pass::Pass;
use crate::protocol::{Answer, CallId, Query, Sighting, StepObjectQuery};
use crate::state::RolloutState;

#[derive(Debug, Default)]
pub(super) struct Inquiry {
    /// With whether the task was stopping when it was made.
    call: Option<(CallId, bool)>,
    /// Kept while the question is put again.
    latest: Option<Sighting>,
    is_current: bool,
    failure: Option<Hold>,
}

impl Inquiry {
    pub fn is(&self, call: &CallId) -> bool {
        self.call.as_ref().is_some_and(|(own, _)| own == call)
    }

    pub fn latest(&self) -> Option<&Sighting> {
        self.latest.as_ref()
    }

    /// The latest sighting, unless something that it rests on has changed.
    pub fn current(&self) -> Option<&Sighting> {
        self.latest().filter(|_| self.is_current)
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.as_ref().map(|hold| hold.reason.as_str())
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        self.failure.as_ref()?.until
    }

    pub fn reset(&mut self, pass: &mut Pass) {
        std::mem::take(self).call.iter().for_each(|(call, _)| pass.forget(call));
    }

    /// Takes in an answer, and asks again if the last one no longer holds.
    pub fn advance(&mut self, step: &ObjectStep, state: Option<&RolloutState>, pass: &mut Pass) {
        if let Some((call, was_stopping)) = &self.call {
            match pass.calls.take_answer(call) {
                Some(Answer::Sighting(seen)) => {
                    (self.latest, self.is_current, self.failure) = (Some(*seen), true, None)
                }
                Some(other) => self.failure = Some(failure_hold(other.into_failure().reason, pass.now)),
                None => {}
            }
            let is_due = self.retry_at().is_some_and(|time| time <= pass.now);
            if !pass.calls.is_stale(call) && !is_due && *was_stopping == step.is_stopping() {
                return;
            }
            pass.forget(call);
        }
        self.is_current = false;
        self.failure.iter_mut().for_each(|hold| hold.until = None);
        let (spec, job) = (&step.task.spec, &step.task.spec.job);
        // A task that has outlived its rollout must still be followed to its end.
        let bare_job = || {
            let metadata = json!({"namespace": job.namespace, "name": job.name, "uid": job.uid});
            json!({"apiVersion": job.api_version, "kind": job.kind, "metadata": metadata}).to_string()
        };
        let query = StepObjectQuery {
            frozen_job: state.map_or_else(bare_job, |state| state.rollout().spec.frozen_job.to_string()).into(),
            node: Target { name: spec.node_name.clone(), uid: spec.node_uid.clone() },
            step: step.name.into(),
            object: step.object.clone(),
            needs_status: !step.status.is_null(),
            stopping: step.is_stopping(),
        };
        self.call = Some((pass.call(&Arc::new(job.clone()), Query::StepObject(query.into())), step.is_stopping()));
    }
}

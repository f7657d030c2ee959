//! A run's view of its job and of the job's plugins.

use std::sync::Arc;

use phasegate_api::JobRef;

use crate::pass::Pass;
use crate::protocol::{Answer, CallId, JobView, Query};

#[derive(Debug)]
pub(crate) struct Job {
    pub reference: Arc<JobRef>,
    pub view: JobView,
}

/// Keeps one [`Query::Job`] subscribed.
#[derive(Debug, Default)]
pub(crate) struct JobWatch {
    call: Option<(CallId, Arc<JobRef>)>,
    job: Option<Job>,
}

impl JobWatch {
    /// Takes in the answer, asks again if it is stale, and says whether a new view has come.
    pub fn refresh(&mut self, reference: Option<&JobRef>, pass: &mut Pass) -> bool {
        if let Some((stale, _)) = self.call.take_if(|(call, _)| pass.calls.is_stale(call)) {
            pass.forget(&stale);
            self.job = None;
        }
        let Some((call, reference)) = &self.call else {
            self.call = reference.cloned().map(Arc::new).map(|job| (pass.call(&job, Query::Job), job));
            return false;
        };
        let Some(Answer::Job(view)) = pass.calls.take_answer(call) else { return false };
        self.job = Some(Job { reference: reference.clone(), view });
        true
    }

    /// Whether the answer is out. Nothing that depends on the job is decided until it has come.
    pub fn is_awaited(&self) -> bool {
        self.call.is_some() && self.job.is_none()
    }

    /// `None` also for a run of which nothing that can be read names the job.
    pub fn job(&self) -> Option<&Job> {
        self.job.as_ref()
    }
}

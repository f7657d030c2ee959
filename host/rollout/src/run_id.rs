//! What the machine calls one run of a job.

use std::sync::Arc;

/// One run of one job: a NodeRollout with its tasks and their pods.
///
/// All of the machine's state, locks and queues go by this and never by the job. A job has one run, named by its UID.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RunId(Arc<str>);

impl RunId {
    pub fn of_job(uid: &str) -> Self {
        Self(uid.into())
    }

    pub fn job_uid(&self) -> &str {
        &self.0
    }
}

//! Each job's recent plugin calls.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use phasegate_api::JobRef;
use phasegate_sandbox::{Plugin, Record};

const CALLS_PER_JOB: usize = 4;

#[derive(Default)]
pub struct Records {
    by_job: Mutex<HashMap<String, VecDeque<(String, Record)>>>,
}

impl Records {
    pub fn keep(&self, plugin: &Plugin, job: &JobRef, record: Record) {
        let mut by_job = self.by_job.lock();
        let calls = by_job.entry(job.uid.clone()).or_default();
        calls.push_front((plugin.name().into(), record));
        calls.truncate(CALLS_PER_JOB);
    }

    pub fn forget(&self, job_uid: &str) {
        self.by_job.lock().remove(job_uid);
    }
}

/// Passes a call's log lines on to the host's log.
pub fn log(plugin: &Plugin, job: &JobRef, record: &Record) {
    for line in record.logs() {
        tracing::debug!(%job, plugin = plugin.name(), digest = plugin.digest(), "{line:?}");
    }
}

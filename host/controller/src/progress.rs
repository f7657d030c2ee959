//! Where the rollout loop leaves each job's progress for the job's plugin to read.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_cluster::{Interest, Subscribers};
use phasegate_contract::Progress;

#[derive(Default)]
pub struct ProgressStore {
    /// By job UID.
    entries: Mutex<HashMap<String, Entry>>,
}

#[derive(Default)]
struct Entry {
    progress: Option<Arc<str>>,
    readers: Subscribers,
}

impl ProgressStore {
    /// Wakes the job if its progress has changed.
    pub fn publish(&self, job_uid: &str, progress: &Progress) {
        self.set(job_uid, serde_json::to_string(progress).ok().map(Arc::from));
    }

    /// Takes back a job's progress, and wakes the job if it had any.
    pub fn withdraw(&self, job_uid: &str) {
        if self.entries.lock().get(job_uid).is_some_and(|entry| entry.progress.is_some()) {
            self.set(job_uid, None);
        }
        self.release(job_uid);
    }

    /// Drops the entry of a job that has no progress and no reader.
    pub fn release(&self, job_uid: &str) {
        let mut entries = self.entries.lock();
        if entries.get_mut(job_uid).is_some_and(|entry| entry.progress.is_none() && !entry.readers.sweep()) {
            entries.remove(job_uid);
        }
    }

    pub fn read(&self, job_uid: &str, interest: &Arc<Interest>) -> Option<Arc<str>> {
        let mut entries = self.entries.lock();
        let entry = entries.entry(job_uid.into()).or_default();
        entry.readers.add(interest, ());
        entry.progress.clone()
    }

    fn set(&self, job_uid: &str, progress: Option<Arc<str>>) {
        let mut entries = self.entries.lock();
        let entry = entries.entry(job_uid.into()).or_default();
        if entry.progress != progress {
            entry.progress = progress;
            entry.readers.wake_all();
        }
    }
}

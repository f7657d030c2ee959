//! Where the job loop leaves word of the jobs that it has slowed, for their plugin's PluginStatus.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_cluster::{Interest, Subscribers};

#[derive(Default)]
pub struct SlowedJobs {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By plugin, and then in the order in which they came.
    messages: BTreeMap<(String, u64), String>,
    reported: u64,
    /// Each with the plugin that it asked about.
    readers: Subscribers<String>,
}

/// One slowed job. Dropping it takes the report back.
pub struct SlowedJob {
    all: Arc<SlowedJobs>,
    key: (String, u64),
    pub message: String,
}

impl SlowedJobs {
    pub fn report(self: &Arc<Self>, plugin: &str, message: String) -> SlowedJob {
        let mut state = self.state.lock();
        state.reported += 1;
        let key = (plugin.to_owned(), state.reported);
        state.messages.insert(key.clone(), message.clone());
        state.readers.wake(|name| name == plugin);
        SlowedJob { all: self.clone(), key, message }
    }

    /// Speaks of the job that has been slowed the longest. It has no count, which would cost a write for each further job.
    pub fn summary(&self, plugin: &str, interest: &Arc<Interest>) -> Option<String> {
        let mut state = self.state.lock();
        state.readers.add(interest, plugin.into());
        let mut messages = state.messages.range((plugin.to_owned(), 0)..=(plugin.to_owned(), u64::MAX));
        let (_, first) = messages.next()?;
        Some(format!("{first}{}", messages.next().map_or("", |_| "; other jobs are slowed too")))
    }
}

impl Drop for SlowedJob {
    fn drop(&mut self) {
        let mut state = self.all.state.lock();
        state.messages.remove(&self.key);
        state.readers.wake(|name| *name == self.key.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugins_summary_stays_the_same_as_more_jobs_are_slowed_and_goes_with_the_last() {
        let (slowed, interest) = (Arc::<SlowedJobs>::default(), Interest::new());
        let summary = || slowed.summary("backup", &interest);
        let (_other, mut jobs) = (slowed.report("other", "theirs".into()), vec![slowed.report("backup", "a".into())]);
        assert_eq!(summary().as_deref(), Some("a"));
        for job in ["b", "c"] {
            jobs.push(slowed.report("backup", job.into()));
            assert_eq!(summary().as_deref(), Some("a; other jobs are slowed too"));
        }
        jobs.clear();
        assert!(summary().is_none() && interest.is_stale());
    }
}

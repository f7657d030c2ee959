//! The newest calls of each job, within one budget for all jobs.

use std::collections::{BTreeMap, HashMap, VecDeque};

/// Calls kept for each job, plugin and function, so that one function that is called often pushes out no other.
const CALLS_PER_FUNCTION: usize = 8;
const TOTAL_BYTES: usize = 16 << 20;
const BYTES_PER_CALL: usize = TOTAL_BYTES / 4;
/// Of the jobs that have ended, only those that ended last keep their calls.
const ENDED_JOBS: usize = 100;

pub struct Recent<T> {
    /// By sequence number, so the oldest comes first.
    calls: BTreeMap<u64, Call<T>>,
    by_job: HashMap<String, Vec<u64>>,
    /// UIDs, with the latest last.
    ended: VecDeque<String>,
    bytes: usize,
    next: u64,
}

struct Call<T> {
    job_uid: String,
    plugin: String,
    function: &'static str,
    bytes: usize,
    record: T,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self { calls: BTreeMap::new(), by_job: HashMap::new(), ended: VecDeque::new(), bytes: 0, next: 0 }
    }
}

impl<T: Clone> Recent<T> {
    pub fn keep(&mut self, job_uid: &str, plugin: &str, function: &'static str, bytes: usize, record: T) {
        if bytes > BYTES_PER_CALL {
            return;
        }
        let is_alike = |(_, call): &(u64, &Call<T>)| call.plugin == plugin && call.function == function;
        let surplus = self.newest_first(job_uid).filter(is_alike).nth(CALLS_PER_FUNCTION - 1).map(|(number, _)| number);
        surplus.into_iter().for_each(|number| self.remove(number));
        while self.bytes + bytes > TOTAL_BYTES
            && let Some(&oldest) = self.calls.keys().next()
        {
            self.remove(oldest);
        }
        self.calls.insert(self.next, Call { job_uid: job_uid.into(), plugin: plugin.into(), function, bytes, record });
        self.by_job.entry(job_uid.into()).or_default().push(self.next);
        self.bytes += bytes;
        self.next += 1;
    }

    pub fn job_has_ended(&mut self, job_uid: &str) {
        self.ended.retain(|other| other != job_uid);
        self.ended.push_back(job_uid.into());
        if let Some(oldest) = self.ended.front().filter(|_| self.ended.len() > ENDED_JOBS).cloned() {
            self.forget(&oldest);
        }
    }

    /// All jobs are called again when a guard changes. One that ended long ago does not win its place back by that.
    pub fn ended_job_was_called(&mut self, job_uid: &str) {
        if !self.ended.iter().any(|other| other == job_uid) {
            self.forget(job_uid);
        }
    }

    pub fn forget(&mut self, job_uid: &str) {
        self.ended.retain(|other| other != job_uid);
        self.by_job.remove(job_uid).into_iter().flatten().for_each(|number| self.remove(number));
    }

    /// Newest first.
    pub fn of(&self, job_uid: &str, plugin: &str) -> Vec<T> {
        let calls = self.newest_first(job_uid).filter(|(_, call)| call.plugin == plugin);
        calls.map(|(_, call)| call.record.clone()).collect()
    }

    fn newest_first(&self, job_uid: &str) -> impl Iterator<Item = (u64, &Call<T>)> {
        let numbers = self.by_job.get(job_uid).into_iter().flatten().rev();
        numbers.filter_map(|number| Some((*number, self.calls.get(number)?)))
    }

    fn remove(&mut self, number: u64) {
        let Some(call) = self.calls.remove(&number) else { return };
        self.bytes -= call.bytes;
        if let Some(numbers) = self.by_job.get_mut(&call.job_uid) {
            numbers.retain(|other| *other != number);
            if numbers.is_empty() {
                self.by_job.remove(&call.job_uid);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_is_called_often_pushes_out_only_its_own_calls() {
        let mut recent = Recent::default();
        recent.keep("job", "owner", "plan-rollout", 10, 0);
        recent.keep("job", "guard", "handle-phase", 10, -1);
        (1..=20).for_each(|call| recent.keep("job", "owner", "handle-phase", 10, call));
        assert_eq!(recent.of("job", "owner"), [20, 19, 18, 17, 16, 15, 14, 13, 0]);
        assert_eq!(recent.of("job", "guard"), [-1]);
        recent.forget("job");
        assert!(recent.calls.is_empty() && recent.by_job.is_empty() && recent.bytes == 0);
    }

    #[test]
    fn jobs_that_have_ended_push_out_only_each_other() {
        let mut recent = Recent::default();
        recent.keep("running", "owner", "handle-phase", 10, 0);
        for job in 0..=ENDED_JOBS {
            recent.keep(&job.to_string(), "owner", "handle-phase", 10, job);
            recent.job_has_ended(&job.to_string());
        }
        recent.keep("0", "owner", "handle-phase", 10, 0);
        ["0", "1"].into_iter().for_each(|job| recent.ended_job_was_called(job));
        assert_eq!(["running", "0", "1"].map(|job| recent.of(job, "owner").len()), [1, 0, 1]);
    }

    #[test]
    fn the_oldest_jobs_make_room_and_a_huge_call_takes_none() {
        let mut recent = Recent::default();
        (0..100).for_each(|job| recent.keep(&job.to_string(), "owner", "handle-phase", 1 << 20, job));
        recent.keep("huge", "owner", "handle-phase", BYTES_PER_CALL + 1, 0);
        assert_eq!((recent.bytes, recent.by_job.len()), (TOTAL_BYTES, 16));
        assert_eq!((recent.of("83", "owner"), recent.of("84", "owner")), (vec![], vec![84]));
    }
}

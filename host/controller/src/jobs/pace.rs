//! Slows a job that keeps changing only through its own writes. It does no I/O and reads no clock.
//!
//! A pass has *news* if it has read a version that neither an earlier pass read nor the job's own writes made. The writes
//! of a pass without news are a round, and [`Rounds`] says when those are a loop. From then on each write costs a second,
//! until the job has been quiet. The plugin is still called after each write, so the job still hears of news, and
//! news is never held back.

use std::collections::HashSet;
use std::time::Duration;

use phasegate_sandbox::settling::{Change, QUIET, Rounds};
use tokio::time::Instant;

use crate::versions::Versions;

/// The time that each write of a slowed job takes up.
const WRITE_INTERVAL: Duration = Duration::from_secs(1);
/// A job that is never quiet starts afresh with this many known versions, which lets one write through early.
const MAX_KNOWN: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// The effects of a decision.
    Plugin,
    /// The annotations in which the host shows the job's waits.
    Host,
}

#[derive(Default)]
pub struct Pace {
    known: HashSet<(u64, u64)>,
    last_read: Versions,
    /// Since the last write, there has been news, or a slowed job has made progress.
    may_go_on: bool,
    rounds: Rounds,
    last_writer: Option<Writer>,
    /// When a slowed job may write again.
    due: Option<Instant>,
    /// When the job last wrote, or will write what was held back.
    active_at: Option<Instant>,
}

impl Pace {
    /// Takes in all that a pass has read.
    pub fn read(&mut self, versions: Versions, now: Instant) {
        if self.known.len() > MAX_KNOWN {
            self.known.clear();
        }
        // An object that is no longer read is news once, like one that is gone.
        for version in versions.iter().chain(self.last_read.gone_from(&versions)) {
            self.may_go_on |= self.known.insert(version);
        }
        self.last_read = versions;
        self.active_at.get_or_insert(now);
    }

    /// The time until which a write that is wanted now must wait, if it must.
    pub fn hold(&mut self, writer: Writer, now: Instant) -> Option<Instant> {
        // The plugin would take every turn, and the job's waits would never be shown.
        let is_hosts_turn = writer == Writer::Host && self.last_writer != Some(Writer::Host);
        let due = self.due.filter(|due| now < *due && !self.may_go_on && !is_hosts_turn)?;
        self.active_at = Some(due);
        Some(due)
    }

    /// Takes in `count` writes and the versions that they made. `changes` is called only where it matters, as it is costly.
    pub fn wrote(
        &mut self,
        writer: Writer,
        count: u32,
        made: &Versions,
        changes: impl FnOnce() -> Vec<Change>,
        now: Instant,
    ) {
        self.known.extend(made.iter());
        let was_prompted = std::mem::take(&mut self.may_go_on);
        if was_prompted && self.cause().is_none() {
            self.rounds = Rounds::default();
        } else {
            let is_progress = self.rounds.note(changes());
            self.may_go_on = is_progress && writer == Writer::Plugin && self.cause().is_some();
        }
        if self.cause().is_some() {
            let from = self.due.filter(|_| !was_prompted).map_or(now, |due| due.max(now));
            self.due = Some(from + WRITE_INTERVAL * count);
        }
        (self.last_writer, self.active_at) = (Some(writer), self.active_at.max(Some(now)));
    }

    /// What keeps changing, while the job is slowed.
    pub fn cause(&self) -> Option<&str> {
        self.rounds.cause()
    }

    /// When the job will have settled unless it wants another write, and all this can be forgotten.
    pub fn settles_at(&self) -> Option<Instant> {
        Some(self.active_at? + QUIET)
    }
}

#[cfg(test)]
mod tests {
    use phasegate_sandbox::settling::MAX_REPEATS;

    use super::*;

    const PASS: Duration = Duration::from_millis(10);

    /// A job that wants the same change in each pass.
    struct Job {
        pace: Pace,
        now: Instant,
        version: u64,
        /// The UID and version of each other object that it reads.
        others: Vec<(String, u64)>,
    }

    impl Job {
        fn new() -> Self {
            Self { pace: Pace::default(), now: Instant::now(), version: 1, others: Vec::new() }
        }

        fn slowed() -> Self {
            let mut job = Self::new();
            while job.pass(Writer::Plugin, 1) {}
            job
        }

        /// Says whether the writes were let through.
        fn pass(&mut self, writer: Writer, count: u32) -> bool {
            self.now += PASS;
            let (mut read, mut made) = (Versions::default(), Versions::default());
            read.object("job", self.version);
            self.others.iter().for_each(|(uid, version)| read.object(uid, *version));
            self.pace.read(read, self.now);
            if self.pace.hold(writer, self.now).is_some() {
                return false;
            }
            self.version += 1;
            made.object("job", self.version);
            self.pace.wrote(writer, count, &made, || vec![Change::WAITS], self.now);
            true
        }

        fn passes_in(&mut self, seconds: usize, count: u32) -> usize {
            (0..seconds * 100).filter(|_| self.pass(Writer::Plugin, count)).count()
        }
    }

    #[test]
    fn a_loop_is_slowed_to_one_write_a_second() {
        assert_eq!(Job::new().passes_in(15, 1), 2 + MAX_REPEATS + 14);
        assert_eq!(Job::slowed().passes_in(30, 3), 10);
    }

    #[test]
    fn a_job_that_follows_changes_from_outside_is_never_slowed() {
        let changes: [fn(&mut Job); 4] = [
            |job| job.version += 1,
            |job| job.others[0].1 += 1,
            |job| job.others.push((format!("new-{}", job.version), 1)),
            |job| drop(job.others.pop()),
        ];
        for change in changes {
            let mut job = Job { others: (0..200).map(|index| (index.to_string(), 1)).collect(), ..Job::new() };
            for _ in 0..200 {
                change(&mut job);
                assert!(job.pass(Writer::Plugin, 1) && job.pass(Writer::Plugin, 1) && job.pace.cause().is_none());
            }
        }
    }

    #[test]
    fn a_read_that_comes_and_goes_hides_no_loop() {
        let mut job = Job::new();
        for round in 0..30 {
            job.others = Vec::from_iter((round % 2 == 0).then(|| ("other".into(), 1)));
            job.pass(Writer::Plugin, 1);
        }
        assert!(job.pace.cause().is_some());
    }

    #[test]
    fn news_gets_one_write_through_at_once_and_runs_up_no_debt() {
        let mut job = Job::slowed();
        for _ in 0..50 {
            job.version += 1;
            assert!(job.pass(Writer::Plugin, 1) && !job.pass(Writer::Plugin, 1));
        }
        assert_eq!(job.passes_in(2, 1), 2);
    }

    #[test]
    fn the_waits_are_shown_between_two_writes_and_count_as_one() {
        let mut job = Job::slowed();
        assert!(job.pass(Writer::Host, 1) && !job.pass(Writer::Host, 1));
        assert_eq!((job.passes_in(1, 1), job.passes_in(1, 1)), (0, 1));
    }

    #[test]
    fn a_job_whose_write_is_held_back_has_not_settled() {
        let mut job = Job::slowed();
        let due = job.pace.hold(Writer::Plugin, job.now).unwrap();
        assert_eq!(job.pace.settles_at(), Some(due + QUIET));
    }
}

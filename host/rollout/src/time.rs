//! Timers, delays and backoff, on the time that the driver passes in.
//!
//! That time is the wall clock, which can be set back. A short delay then ends at once, and does not wait out the step.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_contract::Duration;

const FIRST_BACKOFF_MILLIS: u64 = 100;
const MAX_BACKOFF_MILLIS: u64 = 10_000;

/// How long to wait after this many failures in a row: 100 ms after the first, doubling up to 10 s.
pub(crate) fn backoff(failures: u32) -> Duration {
    let factor = 2u64.saturating_pow(failures.saturating_sub(1));
    Duration::from_millis(FIRST_BACKOFF_MILLIS.saturating_mul(factor).min(MAX_BACKOFF_MILLIS))
}

pub(crate) fn earliest(times: impl IntoIterator<Item = Option<Timestamp>>) -> Option<Timestamp> {
    times.into_iter().flatten().min()
}

/// A wait of a given length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delay {
    start: Timestamp,
    pub end: Timestamp,
}

impl Delay {
    pub fn new(now: Timestamp, length: Duration) -> Self {
        Self { start: now, end: length.after(now) }
    }

    pub fn is_over(self, now: Timestamp) -> bool {
        !(self.start..self.end).contains(&now)
    }

    /// For a wait that safety rests on: its end, unless that has come. If the clock was set back, it begins again.
    pub fn wait_out(&mut self, now: Timestamp) -> Option<Timestamp> {
        if now < self.start {
            *self = Self { start: now, end: now + self.end.duration_since(self.start) };
        }
        Some(self.end).filter(|end| now < *end)
    }
}

/// At most one wake time for each key.
#[derive(Debug)]
pub(crate) struct Timers<K> {
    by_key: BTreeMap<K, Timestamp>,
    by_time: BTreeSet<(Timestamp, K)>,
    last_checked: Timestamp,
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), by_time: BTreeSet::new(), last_checked: Timestamp::MIN }
    }
}

impl<K: Clone + Ord> Timers<K> {
    /// Replaces the key's time, or removes it.
    pub fn set(&mut self, key: &K, time: Option<Timestamp>) {
        if let Some(old) = self.by_key.remove(key) {
            self.by_time.remove(&(old, key.clone()));
        }
        if let Some(time) = time {
            self.by_key.insert(key.clone(), time);
            self.by_time.insert((time, key.clone()));
        }
    }

    pub fn next(&self) -> Option<Timestamp> {
        self.by_time.first().map(|(time, _)| *time)
    }

    /// Removes and gives the keys whose time has come, or all of them if the clock was set back.
    pub fn take_due(&mut self, now: Timestamp) -> Vec<K> {
        let was_set_back = now < std::mem::replace(&mut self.last_checked, now);
        let due = self.by_time.iter().take_while(|(time, _)| was_set_back || *time <= now);
        let due: Vec<K> = due.map(|(_, key)| key.clone()).collect();
        due.iter().for_each(|key| self.set(key, None));
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn backoff_doubles_up_to_its_ceiling() {
        let millis = [1, 2, 3, 7, 8, 500].map(|failures| backoff(failures).to_std().as_millis());
        assert_eq!(millis, [100, 200, 400, 6400, 10_000, 10_000]);
    }

    #[test]
    fn a_timer_fires_once_at_its_latest_time() {
        let mut timers = Timers::default();
        timers.set(&"a", Some(at(5)));
        timers.set(&"b", Some(at(7)));
        timers.set(&"a", Some(at(9)));
        assert_eq!(timers.take_due(at(6)), [""; 0]);
        assert_eq!(timers.take_due(at(7)), ["b"]);
        assert_eq!((timers.take_due(at(7)), timers.next()), (vec![], Some(at(9))));
    }

    #[test]
    fn a_clock_that_is_set_back_ends_delays_and_fires_timers() {
        let (delay, mut timers) = (Delay::new(at(100), Duration::from_secs(2)), Timers::default());
        assert_eq!([99, 100, 101, 102].map(|second| delay.is_over(at(second))), [true, false, false, true]);
        assert_eq!([101, 102, 40].map(|second| { delay }.wait_out(at(second))), [Some(at(102)), None, Some(at(42))]);
        timers.set(&"a", Some(delay.end));
        assert_eq!(timers.take_due(at(100)), [""; 0]);
        assert_eq!(timers.take_due(at(40)), ["a"]);
    }
}

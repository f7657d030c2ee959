//! The requests that one owner has out: one at a time for each key, with backoff after a failure.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_contract::Duration;

use crate::protocol::{Command, ErrorKind, Key, Reply, Request, RequestError, RequestId};
use crate::run_id::RunId;
use crate::time::{Delay, Timers, backoff};

/// Every write is guarded by UID and version, so one whose reply was lost is safe to send again.
#[derive(Debug)]
pub(crate) struct Requests {
    run: Option<RunId>,
    /// With the purpose under which each was sent.
    unanswered: BTreeMap<Key, &'static str>,
    failures: BTreeMap<Key, Failure>,
    retries: Timers<Key>,
}

#[derive(Debug)]
struct Failure {
    error: RequestError,
    purpose: &'static str,
    count: u32,
    backoff: Delay,
}

impl Requests {
    pub fn new(run: Option<RunId>) -> Self {
        Self { run, unanswered: BTreeMap::new(), failures: BTreeMap::new(), retries: Timers::default() }
    }

    /// Whether a request with this key would be sent now. If not, its owner hears when to try again.
    pub fn is_ready(&self, key: &Key, now: Timestamp) -> bool {
        !self.is_unanswered(key) && self.failures.get(key).is_none_or(|failure| failure.backoff.is_over(now))
    }

    pub fn is_unanswered(&self, key: &Key) -> bool {
        self.unanswered.contains_key(key)
    }

    pub fn is_idle(&self) -> bool {
        self.unanswered.is_empty()
    }

    /// Whether none is out and none has failed.
    pub fn is_settled(&self) -> bool {
        self.is_idle() && self.failures.is_empty()
    }

    /// The command that sends a request, if its key [is ready](Self::is_ready).
    pub fn send(&mut self, key: Key, purpose: &'static str, request: Request, now: Timestamp) -> Option<Command> {
        if !self.is_ready(&key, now) {
            return None;
        }
        self.retries.set(&key, None);
        self.unanswered.insert(key.clone(), purpose);
        Some(Command::Send(RequestId { run: self.run.clone(), key }, request))
    }

    pub fn replied(&mut self, key: &Key, reply: &Reply, now: Timestamp) {
        let purpose = self.unanswered.remove(key).unwrap_or_default();
        match reply {
            Ok(_) => self.abandon(key),
            Err(error) => self.failed(key, purpose, error.clone(), now),
        }
    }

    fn failed(&mut self, key: &Key, purpose: &'static str, error: RequestError, now: Timestamp) {
        let count = self.failures.get(key).map_or(0, |earlier| earlier.count).saturating_add(1);
        // A conflict brings the current version with it, so the first one is worth another try at once.
        let at_once = count == 1 && error.kind == ErrorKind::Conflict;
        let backoff = Delay::new(now, if at_once { Duration::from_secs(0) } else { backoff(count) });
        self.retries.set(key, (!at_once).then_some(backoff.end));
        self.failures.insert(key.clone(), Failure { error, purpose, count, backoff });
    }

    /// The API server's words, if it has just refused the request with this purpose and would again.
    /// The key is ready at once, so that its owner can write down the refusal.
    pub fn take_refusal(&mut self, key: &Key, purpose: &str, now: Timestamp) -> Option<String> {
        let failure = self.failures.get_mut(key).filter(|failure| {
            failure.purpose == purpose && matches!(failure.error.kind, ErrorKind::Forbidden | ErrorKind::Invalid)
        })?;
        (failure.purpose, failure.backoff) = ("", Delay::new(now, Duration::from_secs(0)));
        Some(failure.error.message.clone())
    }

    /// Forgets the key's failure, because its request is no longer wanted.
    pub fn abandon(&mut self, key: &Key) {
        self.failures.remove(key);
        self.retries.set(key, None);
    }

    /// The keys whose backoff has ended.
    pub fn take_retries(&mut self, now: Timestamp) -> Vec<Key> {
        self.retries.take_due(now)
    }

    pub fn next_retry(&self) -> Option<Timestamp> {
        self.retries.next()
    }

    /// One failure to show to users. Conflicts are ordinary, and a status cannot report its own failure to be written.
    pub fn failure(&self) -> Option<&str> {
        let shown = self
            .failures
            .iter()
            .filter(|(key, failure)| **key != Key::RolloutStatus && failure.error.kind != ErrorKind::Conflict);
        shown.map(|(_, failure)| failure.error.message.as_str()).min()
    }
}

//! Requests that run beside a worker's passes: one at a time for each object, and backed off when they fail.

use std::collections::HashMap;
use std::time::Duration;

use phasegate_cluster::{ApiError, Backoff};
use phasegate_rollout::Waits;
use tokio::task::{Id, JoinError, JoinSet};
use tokio::time::Instant;

const MAX_RETRY_DELAY: Duration = Duration::from_secs(10);

/// What an operation is about. No two with one key run at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Rollout,
    /// The task that is to be made for the target at this position.
    Create(usize),
    Task(String),
    Pod(String),
    Node(String),
}

pub type Outcome = Result<(), ApiError>;

struct Failure {
    error: ApiError,
    backoff: Backoff,
    retry_at: Instant,
    /// Whether the latest pass still wanted the operation.
    wanted: bool,
}

#[derive(Default)]
pub struct Operations {
    set: JoinSet<Outcome>,
    keys: HashMap<Id, Key>,
    running: HashMap<Key, Id>,
    failures: HashMap<Key, Failure>,
    creates: Vec<(usize, Outcome)>,
}

impl Operations {
    /// Starts an operation, unless one with its key is running or has lately failed.
    /// Every write is guarded, so one whose answer was lost is safe to repeat.
    pub fn start(&mut self, key: Key, operation: impl Future<Output = Outcome> + Send + 'static) {
        let failure = self.failures.get_mut(&key);
        let backing_off = failure.is_some_and(|failure| {
            failure.wanted = true;
            Instant::now() < failure.retry_at
        });
        if !backing_off && !self.running.contains_key(&key) {
            let id = self.set.spawn(operation).id();
            self.keys.insert(id, key.clone());
            self.running.insert(key, id);
        }
    }

    pub fn len(&self) -> usize {
        self.running.len()
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Resolves when an operation has ended, or never if none is running.
    pub async fn next(&mut self) {
        match self.set.join_next_with_id().await {
            Some(joined) => self.ended(joined),
            None => std::future::pending().await,
        }
    }

    /// Takes in the operations that have ended, and gives the outcomes of the creates among them.
    pub fn begin_pass(&mut self) -> Vec<(usize, Outcome)> {
        while let Some(joined) = self.set.try_join_next_with_id() {
            self.ended(joined);
        }
        std::mem::take(&mut self.creates)
    }

    /// Forgets failures that no longer matter, and says when the next of the others may be retried.
    pub fn end_pass(&mut self) -> Option<Instant> {
        self.failures.retain(|key, failure| std::mem::take(&mut failure.wanted) || self.running.contains_key(key));
        let idle = self.failures.iter().filter(|(key, _)| !self.running.contains_key(key));
        idle.map(|(_, failure)| failure.retry_at).min()
    }

    /// Shows the failures of this pass's operations as waits.
    pub fn explain(&self, waits: &mut Waits) {
        let errors = self.failures.values().filter(|failure| failure.wanted && !failure.error.is_conflict());
        if let Some(error) = errors.map(|failure| failure.error.to_string()).min() {
            waits.add("", "", &format!("a request to the API server fails: {error}"));
        }
    }

    fn ended(&mut self, joined: Result<(Id, Outcome), JoinError>) {
        let (id, outcome) = joined.unwrap_or_else(|error| (error.id(), Err(ApiError::NoAnswer(error.to_string()))));
        let Some(key) = self.keys.remove(&id) else { return };
        self.running.remove(&key);
        match (key, outcome) {
            (Key::Create(position), outcome) => self.creates.push((position, outcome)),
            (key, Ok(())) => drop(self.failures.remove(&key)),
            (key, Err(error)) => {
                tracing::debug!(?key, %error, "a request failed");
                let earlier = self.failures.remove(&key).map(|failure| failure.backoff);
                // A conflict has refreshed the cache, so the first is worth another try at once.
                let at_once = earlier.is_none() && error.is_conflict();
                let mut backoff = earlier.unwrap_or_else(|| Backoff::up_to(MAX_RETRY_DELAY));
                let retry_at = Instant::now() + if at_once { Duration::ZERO } else { backoff.next_delay() };
                self.failures.insert(key, Failure { error, backoff, retry_at, wanted: false });
            }
        }
    }
}

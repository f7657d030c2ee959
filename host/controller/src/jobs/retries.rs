//! Paces the writes of one job that keep failing.
//!
//! A sleep between passes would not do that. An error that is worded anew each time, as one with a request ID is, ends
//! up on the job, and that change starts the next pass.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use phasegate_cluster::{ApiError, Backoff};
use phasegate_contract::{ObjectRef, Operation, Verb};
use tokio::time::Instant;

pub const MAX_BACKOFF: Duration = Duration::from_secs(10);

/// Identifies a write by all but the version that guards it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WriteId(u64);

impl WriteId {
    pub fn of(verb: Verb, target: &ObjectRef, operation: &Operation) -> Self {
        let body = match operation {
            Operation::SetStatus { status: body }
            | Operation::Create { object: body }
            | Operation::Patch { patch: body, .. }
            | Operation::PatchStatus { patch: body, .. } => Some(body),
            Operation::Delete { .. } | Operation::Evict { .. } | Operation::Event { .. } => None,
        };
        let mut hasher = DefaultHasher::new();
        (verb, &target.uid, body).hash(&mut hasher);
        Self(hasher.finish())
    }
}

pub struct Retries {
    /// The writes that have failed since the last round of retries.
    failed: HashMap<WriteId, ApiError>,
    due: Option<Instant>,
    backoff: Backoff,
}

impl Default for Retries {
    fn default() -> Self {
        Self { failed: HashMap::new(), due: None, backoff: Backoff::up_to(MAX_BACKOFF) }
    }
}

impl Retries {
    /// Called before a decision runs. If the next round is due, every write is sent again.
    pub fn begin(&mut self) {
        if self.due.take_if(|due| *due <= Instant::now()).is_some() {
            self.failed.clear();
        }
    }

    /// The error that stands for a write until it is due again.
    pub fn standing_error(&self, write: WriteId) -> Option<&ApiError> {
        self.failed.get(&write)
    }

    pub fn record(&mut self, write: WriteId, error: ApiError) {
        self.failed.insert(write, error);
    }

    /// Called after a decision in which something failed. Gives the time of the next round.
    pub fn schedule(&mut self) -> Instant {
        *self.due.get_or_insert_with(|| Instant::now() + self.backoff.next_delay())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_very_write_that_failed_waits_and_each_round_waits_longer() {
        let id = |version: &str, value: u8| {
            let target = ObjectRef { uid: "a".into(), resource_version: version.into(), ..ObjectRef::default() };
            WriteId::of(Verb::Patch, &target, &Operation::Patch { target: target.clone(), patch: json!({"a": value}) })
        };
        let mut retries = Retries::default();
        for millis in [100, 200] {
            retries.record(id("1", 1), ApiError::Fenced);
            let delay = retries.schedule() - Instant::now();
            assert_eq!((delay.as_millis(), retries.schedule()), (millis, Instant::now() + delay));
            retries.begin();
            assert!(retries.standing_error(id("2", 1)).is_some() && retries.standing_error(id("1", 2)).is_none());
            tokio::time::advance(delay).await;
            retries.begin();
            assert!(retries.standing_error(id("1", 1)).is_none());
        }
    }
}

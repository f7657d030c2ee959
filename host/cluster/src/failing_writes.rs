//! Which writes keep failing. A job's own status cannot say so, when it is that status which cannot be written.

use std::collections::BTreeMap;
use std::time::Duration;

use phasegate_api::Trouble;
use phasegate_contract::ObjectRef;
use tokio::time::Instant;

use crate::error::ApiError;

/// A write that fails for less long than this is an ordinary retry.
const SHOW_AFTER: Duration = Duration::from_secs(3);
/// Longer than any backoff. A write that has not been tried again in this time is no longer wanted.
const FORGET_AFTER: Duration = Duration::from_secs(45);
const MAX_OBJECTS_PER_KIND: usize = 1000;
/// If more objects than this fail, their kind as a whole is in trouble.
const MAX_NAMED_PER_KIND: usize = 4;

/// By kind, and then by verb and object.
#[derive(Default)]
pub struct FailingWrites(BTreeMap<String, BTreeMap<(&'static str, String), Failure>>);

struct Failure {
    since: Instant,
    latest: Instant,
    error: String,
}

impl FailingWrites {
    pub fn record(&mut self, verb: &'static str, target: &ObjectRef, began: Instant, error: Option<&ApiError>) {
        // These answers are about the object, and the caller acts on them.
        let is_ordinary = |error: &&ApiError| matches!(error.code(), Some(404 | 409)) || verb == "evict";
        let Some(error) = error.filter(|error| !is_ordinary(error)) else {
            self.0.get_mut(&target.kind).and_then(|failures| failures.remove(&(verb, target.to_string())));
            return;
        };
        let (failures, key) = (self.0.entry(target.kind.clone()).or_default(), (verb, target.to_string()));
        let since = failures.remove(&key).map_or(began, |earlier| earlier.since);
        if failures.len() < MAX_OBJECTS_PER_KIND {
            failures.insert(key, Failure { since, latest: Instant::now(), error: error.to_string() });
        }
    }

    pub fn troubles(&mut self) -> Vec<Trouble> {
        let mut troubles = Vec::new();
        for (kind, failures) in &mut self.0 {
            failures.retain(|_, failure| failure.latest.elapsed() < FORGET_AFTER);
            let lasting: Vec<_> = failures.iter().filter(|(_, it)| it.latest - it.since >= SHOW_AFTER).collect();
            let trouble = |((verb, target), failure): (&(&str, String), &Failure), others: &str| {
                Trouble::new(kind, &format!("the host cannot {verb} {target}{others}: {}", failure.error))
            };
            if lasting.len() > MAX_NAMED_PER_KIND {
                troubles.push(trouble(lasting[0], &format!(" and {} more", lasting.len() - 1)));
            } else {
                troubles
                    .extend(lasting.into_iter().map(|it| Trouble { object: Some(it.0.1.clone()), ..trouble(it, "") }));
            }
        }
        troubles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_failure_shows_once_it_has_lasted_and_until_the_write_works_or_is_given_up() {
        let task = |name: &str| ObjectRef { kind: "NodeTask".into(), name: name.into(), ..ObjectRef::default() };
        let (mut writes, denied) = (FailingWrites::default(), ApiError::answered(403, "Forbidden", "denied".into()));
        let fail = |writes: &mut FailingWrites| {
            ["a", "b", "c", "d", "e"]
                .iter()
                .for_each(|name| writes.record("create", &task(name), Instant::now(), Some(&denied)));
        };
        fail(&mut writes);
        assert_eq!(writes.troubles(), []);

        tokio::time::advance(SHOW_AFTER).await;
        fail(&mut writes);
        assert_eq!(writes.troubles()[0].reason, "the host cannot create NodeTask a and 4 more: denied");
        writes.record("create", &task("a"), Instant::now(), None);
        assert_eq!(writes.troubles()[0].reason, "the host cannot create NodeTask b: denied");
        assert_eq!(writes.troubles()[3].object.as_deref(), Some("NodeTask e"));
        tokio::time::advance(FORGET_AFTER).await;
        assert_eq!(writes.troubles(), []);
    }
}

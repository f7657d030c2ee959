//! Kubernetes Events. They are best effort: a lost one fails nothing.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use phasegate_api::names;
use phasegate_api::steering::{self, Entry};
use phasegate_cluster::Writer;
use phasegate_contract::{EventType, ObjectRef, truncate};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::Instant;

/// The same Event about the same object is published at most this often.
const REPEAT_AFTER: Duration = Duration::from_secs(600);
/// How long the API server keeps an Event, by default.
const EVENT_LIFETIME: Duration = Duration::from_secs(3600);
const MAX_REMEMBERED: usize = 10_000;
const MAX_QUEUED: usize = 256;
const MAX_MESSAGE_BYTES: usize = 1024;

pub struct Events {
    writer: Writer,
    last_published: Mutex<HashMap<u64, Instant>>,
    hasher: RandomState,
    queue: Arc<Semaphore>,
}

impl Events {
    pub fn new(writer: Writer) -> Self {
        Self {
            writer,
            last_published: Mutex::default(),
            hasher: RandomState::new(),
            queue: Arc::new(Semaphore::new(MAX_QUEUED)),
        }
    }

    /// Publishes in the background, unless the same Event was published lately.
    pub fn publish_throttled(&self, about: &ObjectRef, event_type: EventType, reason: &str, message: &str) {
        let mut last_published = self.last_published.lock();
        if last_published.len() >= MAX_REMEMBERED {
            last_published.clear();
        }
        let key = self.hasher.hash_one((&about.uid, reason, message));
        if last_published.get(&key).is_some_and(|time| time.elapsed() < REPEAT_AFTER) {
            return;
        }
        let Ok(permit) = self.queue.clone().try_acquire_owned() else { return };
        last_published.insert(key, Instant::now());
        let publish = self.publish(about, event_type, reason, message);
        tokio::spawn(async move {
            publish.await;
            drop(permit);
        });
    }

    pub fn publish(
        &self,
        about: &ObjectRef,
        event_type: EventType,
        reason: &str,
        message: &str,
    ) -> impl Future<Output = ()> + use<> {
        self.publish_occurrence(about, event_type, reason, message, Timestamp::now())
    }

    /// Publishes what has been added to a steering log. `before` is `None` for an object that this term has not seen yet.
    pub fn publish_steering(&self, about: &ObjectRef, uid: &str, before: Option<&str>, after: &str) {
        if before == Some(after) {
            return;
        }
        let known = before.map(|log| steering::read(log, uid));
        let is_new = |entry: &Entry| match &known {
            Some(known) => !known.contains(entry),
            None => entry.at > Timestamp::now() - EVENT_LIFETIME,
        };
        for entry in steering::read(after, uid).into_iter().filter(is_new) {
            let (reason, message) = (entry.action.past_tense(), entry.to_string());
            tokio::spawn(self.publish_occurrence(about, EventType::Normal, reason, &message, entry.at));
        }
    }

    /// The Event's name follows from all the arguments, so a later term cannot publish the same one again.
    fn publish_occurrence(
        &self,
        about: &ObjectRef,
        event_type: EventType,
        reason: &str,
        message: &str,
        occurred_at: Timestamp,
    ) -> impl Future<Output = ()> + use<> {
        let seconds = Timestamp::now().strftime("%FT%TZ").to_string();
        let name = names::derived(&[&about.name], &[&about.uid, reason, message, &occurred_at.to_string()]);
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            // Events about cluster-scoped objects live in `default`.
            "metadata": {"name": name, "namespace": about.namespace.as_deref().unwrap_or("default")},
            "involvedObject": about,
            "type": event_type,
            "reason": truncate(reason, 128),
            "message": truncate(message, MAX_MESSAGE_BYTES),
            "source": {"component": names::MANAGER},
            "reportingComponent": names::MANAGER,
            "count": 1,
            "firstTimestamp": seconds,
            "lastTimestamp": seconds,
        });
        let writer = self.writer.clone();
        async move {
            if let Err(error) = writer.create(&event).await {
                tracing::debug!(%error, "an Event was lost");
            }
        }
    }
}

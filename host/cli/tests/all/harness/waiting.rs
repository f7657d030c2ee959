//! Waits for conditions, with a deadline.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Rig;

const DEADLINE: Duration = Duration::from_secs(120);

/// The result of one poll: `bool`, `Option<T>`, or `Result<T, E>` where the error says what was seen.
pub trait Polled {
    type Found;
    fn found(self) -> Result<Self::Found, String>;
}

impl Polled for bool {
    type Found = ();
    fn found(self) -> Result<(), String> {
        self.then_some(()).ok_or_else(|| "false".into())
    }
}

impl<T> Polled for Option<T> {
    type Found = T;
    fn found(self) -> Result<T, String> {
        self.ok_or_else(|| "nothing".into())
    }
}

impl<T, E: std::fmt::Display> Polled for Result<T, E> {
    type Found = T;
    fn found(self) -> Result<T, String> {
        self.map_err(|seen| format!("{seen:#}"))
    }
}

/// Polls until the result is a success, and panics with what it last saw after two minutes.
pub async fn eventually<P: Polled>(what: &str, mut poll: impl AsyncFnMut() -> P) -> P::Found {
    let start = Instant::now();
    loop {
        match poll().await.found() {
            Ok(found) => return found,
            Err(seen) if start.elapsed() > DEADLINE => panic!("waited {DEADLINE:?} for {what}; last saw: {seen}"),
            Err(_) => {}
        }
        // Polling eases off, to leave the processor to what it waits for.
        tokio::time::sleep((start.elapsed() / 10).clamp(Duration::from_millis(40), Duration::from_millis(500))).await;
    }
}

/// The object without its managed fields, which would swamp a failure's message.
fn brief(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    object
}

impl Rig {
    /// Waits until the object exists and passes `check`, and returns it.
    pub async fn wait_for(&self, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        let poll = async || {
            let object = self.get(kind, name).await;
            if !object.is_null() && check(&object) { Ok(object) } else { Err(brief(object)) }
        };
        eventually(&format!("{kind} {name}"), poll).await
    }

    /// Waits until `status.phase` is `phase`.
    pub async fn wait_for_phase(&self, kind: &str, name: &str, phase: &str) -> Value {
        self.wait_for(kind, name, |object| object["status"]["phase"] == phase).await
    }

    /// Waits until all the objects of a kind pass `check` together, and returns them.
    pub async fn wait_for_list(&self, kind: &str, check: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        let poll = async || {
            let objects = self.list(kind).await;
            if check(&objects) { Ok(objects) } else { Err(objects.into_iter().take(20).map(brief).collect::<Value>()) }
        };
        eventually(&format!("the list of {kind}"), poll).await
    }

    pub async fn wait_gone(&self, kind: &str, name: &str) {
        let poll = async || match self.get(kind, name).await {
            Value::Null => Ok(()),
            object => Err(brief(object)),
        };
        eventually(&format!("{kind} {name} to go"), poll).await;
    }

    /// Waits for an Event about an object of this name whose `Reason: message` holds `words`.
    pub async fn wait_for_event(&self, name: &str, words: &str) -> String {
        let poll = async || {
            let events = self.events(name).await;
            events.iter().find(|event| event.contains(words)).cloned().ok_or_else(|| events.join("\n"))
        };
        eventually(&format!("an Event with {words:?} about {name}"), poll).await
    }
}

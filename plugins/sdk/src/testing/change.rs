//! One write, as a story sees it.

use std::collections::BTreeSet;
use std::fmt;

use phasegate_contract::{ObjectRef, truncate};

use crate::Value;

const MAX_SHOWN_BYTES: usize = 160;

/// One stored version of an object, and the one before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// Null if the object is new.
    pub before: Value,
    /// Null if the object is gone.
    pub after: Value,
    /// Whether a plugin's effect made it, and not the story.
    pub by_plugin: bool,
    pub(super) version: u64,
}

impl Change {
    /// The object after the change, or before it if it is gone.
    pub fn object(&self) -> &Value {
        if self.after.is_null() { &self.before } else { &self.after }
    }

    /// Whether this change began the object's deletion.
    pub fn is_deletion(&self) -> bool {
        let is_live = |object: &Value| !object.is_null() && object["metadata"]["deletionTimestamp"].is_null();
        is_live(&self.before) && !is_live(&self.after)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", ObjectRef::of(self.object()))?;
        match (&self.before, &self.after) {
            (Value::Null, after) => {
                write!(f, " made with {}", truncate(&after["spec"].to_string(), 4 * MAX_SHOWN_BYTES))
            }
            (_, Value::Null) => f.write_str(" gone"),
            (before, after) => write_differences(f, "", before, after),
        }
    }
}

fn write_differences(f: &mut fmt::Formatter<'_>, path: &str, before: &Value, after: &Value) -> fmt::Result {
    match (before, after) {
        _ if before == after || path == "/metadata/resourceVersion" => Ok(()),
        (Value::Object(old), Value::Object(new)) => {
            let keys = BTreeSet::from_iter(old.keys().chain(new.keys()));
            keys.into_iter()
                .try_for_each(|key| write_differences(f, &format!("{path}/{key}"), &before[key], &after[key]))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (0..old.len())
            .try_for_each(|index| write_differences(f, &format!("{path}/{index}"), &old[index], &new[index])),
        _ => write!(f, " {path}={}", truncate(&after.to_string(), MAX_SHOWN_BYTES)),
    }
}

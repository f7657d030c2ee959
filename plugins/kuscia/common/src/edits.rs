//! Tells what ran from what a spec says now.

use std::ops::Deref;

use phasegate_sdk::{Decision, EventType, Object, Value, json};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

use crate::names;

/// `job status`, `job explain` and the GitOps health checks show it.
const UNAPPLIED_EDIT: &str = "phasegate.dev/unapplied-edit";

/// A value, and the JSON that it came from.
#[derive(Default)]
pub struct Written<T> {
    value: T,
    pub json: Value,
}

impl<T> Deref for Written<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Written<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?;
        Ok(Self { value: crate::read(&json).map_err(de::Error::custom)?, json })
    }
}

pub fn digest(json: &Value) -> String {
    names::digest(&json.to_string(), 12)
}

/// Says on the object that an edit was not applied, or takes that back.
pub fn report<Spec, Status>(object: &Object<Spec, Status>, message: Option<&str>) -> Decision {
    let (mut decision, mut report) = (Decision::default(), Decision::default());
    if object.annotation(UNAPPLIED_EDIT) != message {
        report.patch(object.reference(), json!({"metadata": {"annotations": {UNAPPLIED_EDIT: message}}}));
        if let Some(message) = message {
            report.event(EventType::Warning, "SpecChanged", message);
        }
    }
    decision.append_group(UNAPPLIED_EDIT, report);
    decision
}

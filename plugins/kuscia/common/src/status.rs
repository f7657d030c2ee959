//! What the statuses of both kinds have in common.

use phasegate_sdk::{Context, Decision, Timestamp, Value, json, truncate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The longest text that a status quotes from elsewhere.
const MAX_MESSAGE_BYTES: usize = 1024;

pub const NAMESPACE_NOT_SERVED: &str = "NamespaceNotServed";

/// The time in whole seconds, as Kubernetes records it.
pub fn now<Settings>(cx: &Context<Settings>) -> Timestamp {
    Timestamp::from_second(cx.now().as_second()).unwrap_or(cx.now())
}

pub fn brief(message: &str) -> String {
    truncate(message, MAX_MESSAGE_BYTES)
}

/// Writes `next`, stamped with the time, unless it is the status already.
pub fn write<Status: Serialize + PartialEq>(now: Timestamp, current: &Status, next: &Status) -> Decision {
    let mut decision = Decision::default();
    if current != next {
        let mut status = json!(next);
        status["lastReconcileTime"] = json!(now);
        drop_empty(&mut status);
        decision.set_status(&status);
    }
    decision
}

fn drop_empty(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_empty(field);
            !crate::is_empty(field)
        }),
        _ => {}
    }
}

/// What to tell an object that is outside the namespace that `plugin` serves.
pub fn not_served(plugin: &str, served: &str) -> String {
    format!("only namespace {served} is served; create this there, or change the namespace setting of plugin {plugin}")
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub condition_type: String,
    /// `True` or `False`.
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    /// The condition of that type, if it is `True` or `False` as asked.
    pub fn find(&self, condition_type: &str, holds: bool) -> Option<&Condition> {
        self.0.iter().find(|found| found.condition_type == condition_type && found.status == word(holds))
    }

    pub fn has(&self, condition_type: &str) -> bool {
        self.0.iter().any(|found| found.condition_type == condition_type)
    }

    pub fn remove(&mut self, condition_type: &str) {
        self.0.retain(|found| found.condition_type != condition_type);
    }

    pub fn affirm(&mut self, condition_type: &str, now: Timestamp) {
        self.set(condition_type, true, "", "", now);
    }

    pub fn deny(&mut self, condition_type: &str, reason: &str, message: &str, now: Timestamp) {
        self.set(condition_type, false, reason, message, now);
    }

    pub fn set(&mut self, condition_type: &str, holds: bool, reason: &str, message: &str, now: Timestamp) {
        let condition = Condition {
            condition_type: condition_type.into(),
            status: word(holds).into(),
            reason: reason.into(),
            message: brief(message),
            last_transition_time: self.find(condition_type, holds).map_or(Some(now), |same| same.last_transition_time),
        };
        match self.0.iter_mut().find(|found| found.condition_type == condition_type) {
            Some(found) => *found = condition,
            None => self.0.push(condition),
        }
    }
}

fn word(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}

//! A Plan's status, in the shape that system-upgrade-controller gives it.

use phasegate_sdk::{Decision, Timestamp, is_default, truncate};
use serde::{Deserialize, Serialize};

pub const COMPLETE: &str = "Complete";
pub const VALIDATED: &str = "Validated";
pub const RESOLVED: &str = "LatestResolved";
/// There only while the plugin leaves the Plan and the other conditions to another controller.
pub const SERVED: &str = Decision::SERVED_CONDITION;

const MAX_MESSAGE_BYTES: usize = 2048;

/// The reasons of the condition Complete.
pub mod reason {
    pub const NOT_READY: &str = "NotReady";
    pub const WAITING: &str = "Waiting";
    pub const RUNNING: &str = "SyncJob";
    pub const COMPLETE: &str = "Complete";
    pub const FAILED: &str = "JobFailed";
    pub const CANCELLED: &str = "Cancelled";
    pub const ALL: [&str; 6] = [NOT_READY, WAITING, RUNNING, COMPLETE, FAILED, CANCELLED];
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// Complete, Validated and LatestResolved.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
    /// From spec.version or the channel, with - for +.
    #[serde(skip_serializing_if = "is_default")]
    pub latest_version: String,
    /// What a node's label plan.upgrade.cattle.io/NAME says once it is done.
    #[serde(skip_serializing_if = "is_default")]
    pub latest_hash: String,
    /// The host names of the nodes at work. It stays filled between one node and the next.
    #[serde(skip_serializing_if = "is_default")]
    pub applying: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    #[serde(skip_serializing_if = "is_default")]
    pub last_update_time: String,
    #[serde(skip_serializing_if = "is_default")]
    pub last_transition_time: String,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
}

impl Status {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }

    /// Complete goes first, where the host looks for the phase.
    pub fn set(&mut self, name: &str, holds: bool, reason: &str, message: &str, now: Timestamp) {
        let mut wanted = Condition {
            r#type: name.into(),
            status: if holds { "True" } else { "False" }.into(),
            reason: reason.into(),
            message: truncate(message, MAX_MESSAGE_BYTES),
            ..self.condition(name).cloned().unwrap_or_default()
        };
        if self.condition(name) != Some(&wanted) {
            wanted.last_update_time = format!("{now:.0}");
        }
        match self.conditions.iter_mut().find(|condition| condition.r#type == name) {
            Some(stored) => *stored = wanted,
            None => self.conditions.push(wanted),
        }
        if name == COMPLETE {
            self.conditions.sort_by_key(|condition| condition.r#type != COMPLETE);
        }
    }
}

//! What `read-step` returns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Duration;

/// What the object of an object step says of the work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Reading {
    pub state: WorkState,
    /// What the work waits for, or why it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The step's output, if the work has ended.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub output: Value,
    /// The host acts on the reading only when it has stood through two of the node's heartbeats this far apart.
    /// That lets a reading rest on a report that has not come, which a silent node could not have sent. At most 1h.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alive_for: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum WorkState {
    /// The work goes on, or may yet start. The task keeps its node, even after its timeout.
    Running,
    /// Nothing has reached the node. The host deletes the object, and makes another under a new name unless the task
    /// is stopping. A task that is stopping waits out `aliveFor` without heartbeats.
    NotStarted,
    Succeeded,
    Failed,
    /// The work failed, and its change has been undone.
    RolledBack,
    /// Nothing shows whether the work took effect, and nothing more will happen.
    Unknown,
}

impl Reading {
    pub fn new(state: WorkState, message: impl Into<String>) -> Self {
        Self { state, message: message.into(), output: Value::Null, alive_for: None }
    }

    pub fn output(self, output: Value) -> Self {
        Self { output, ..self }
    }

    pub fn alive_for(self, time: Duration) -> Self {
        Self { alive_for: Some(time), ..self }
    }
}

//! The mark on a Node that a task has left broken. It is on the Node so that it outlives the task's job.

use jiff::Timestamp;
use phasegate_contract::is_default;
use serde::{Deserialize, Serialize};

/// The value of the annotation [`BROKEN`](crate::names::annotation::BROKEN).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BrokenMark {
    pub reason: String,
    /// The job's kind and name.
    pub job: String,
    pub task: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// The node only failed to come back, so the mark goes when it is Ready. After a failed rollback, Ready proves nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub ends_when_ready: bool,
    /// The heartbeat time of a Ready condition that still said True when the node was found silent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale_heartbeat: Option<String>,
}

impl BrokenMark {
    /// Any other text, such as a person's note, is the reason of a mark that only a person removes.
    pub fn read(annotation: &str) -> Self {
        serde_json::from_str(annotation).unwrap_or_else(|_| Self { reason: annotation.into(), ..Self::default() })
    }
}

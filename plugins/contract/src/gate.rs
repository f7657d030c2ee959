//! Answers of the `gate` interface.
#![allow(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "the WIT fixes them")]

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why something waits, and when to ask again even if nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

/// Whether a job may send work downstream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Passage {
    Open,
    Closed(Hold),
}

impl Passage {
    pub fn closed(reason: impl Into<String>) -> Self {
        Self::Closed(Hold { reason: reason.into(), until: None })
    }

    pub fn closed_until(reason: impl Into<String>, until: Timestamp) -> Self {
        Self::Closed(Hold { reason: reason.into(), until: Some(until) })
    }
}

/// Whether a node qualifies for a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Accept,
    /// Not now. The node keeps its place in the queue without taking a slot.
    Defer(Hold),
    /// Nothing to do here; not a failure.
    Skip(String),
    /// Counts as a failure.
    Reject(String),
}

impl Verdict {
    pub fn defer(reason: impl Into<String>) -> Self {
        Self::Defer(Hold { reason: reason.into(), until: None })
    }

    pub fn defer_until(reason: impl Into<String>, until: Timestamp) -> Self {
        Self::Defer(Hold { reason: reason.into(), until: Some(until) })
    }
}

//! What a host that holds the Lease says about itself on it.

use phasegate_contract::truncate;
use serde::{Deserialize, Serialize};

const MAX_REASON_BYTES: usize = 768;

/// A kind that the host cannot read or write, or one object of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    /// Without its group.
    pub kind: String,
    /// As an `ObjectRef` shows it. `None` if the trouble is not one object's alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    pub reason: String,
}

impl Trouble {
    /// The most that the Lease carries, so that it stays small enough to be renewed.
    pub const MAX_SHOWN: usize = 32;

    pub fn new(kind: &str, reason: &str) -> Self {
        Self { kind: kind.into(), object: None, reason: truncate(reason, MAX_REASON_BYTES) }
    }
}

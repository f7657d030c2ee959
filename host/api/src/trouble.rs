//! What a host that holds the Lease says about itself on it.

use phasegate_contract::truncate;
use serde::{Deserialize, Serialize};

const MAX_REASON_BYTES: usize = 768;

/// A kind that the host cannot read or write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    /// Without its group.
    pub kind: String,
    pub reason: String,
}

impl Trouble {
    /// The most that the Lease carries, so that it stays small enough to be renewed.
    pub const MAX_SHOWN: usize = 32;

    pub fn new(kind: &str, reason: &str) -> Self {
        Self { kind: kind.into(), reason: truncate(reason, MAX_REASON_BYTES) }
    }
}

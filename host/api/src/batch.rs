//! Nodes are put to plugins in batches. The sandbox and the rollout machine share these terms.

use phasegate_contract::Verdict;

/// Most nodes in one call: about 2 MiB of Nodes that list many images, and a small part of the time limit.
pub const MAX_BATCH: usize = 256;

/// The verdict that decides about one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// Who gave the verdict. Empty if all accept.
    pub plugin: String,
    pub verdict: Verdict,
}

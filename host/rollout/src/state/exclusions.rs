//! The compact record of nodes whose result no task holds.

use std::collections::BTreeMap;

use phasegate_api::Exclusion;
use phasegate_contract::{Cause, NodeState, truncate};

use crate::positions;
use crate::size::stored_size;

const MAX_REASON_BYTES: usize = 512;
/// What all reasons together may take. The positions, at most six bytes a node, come on top.
const REASONS_BYTES: usize = 160 << 10;
const ENTRY_BYTES: usize = 64;
const DROPPED: &str = "the reason was not kept, because the job's nodes have too many different ones";

/// Why a node leaves a rollout without a task.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Excluded {
    pub state: NodeState,
    pub cause: Option<Cause>,
    pub reason: String,
}

impl Excluded {
    pub fn new(state: NodeState, cause: Option<Cause>, reason: &str) -> Self {
        Self { state, cause, reason: truncate(reason, MAX_REASON_BYTES) }
    }

    pub fn rejected(reason: &str) -> Self {
        Self::new(NodeState::Rejected, None, reason)
    }

    pub(super) fn of(entry: &Exclusion) -> Self {
        Self { state: entry.state, cause: entry.cause, reason: entry.reason.clone() }
    }
}

/// Adds nodes to the stored entries, whose reasons stay as they are.
pub(super) fn merge(stored: &[Exclusion], added: &BTreeMap<usize, Excluded>, limit: usize) -> Vec<Exclusion> {
    if added.is_empty() {
        return stored.to_vec();
    }
    let cost = |excluded: &Excluded| stored_size(&excluded.reason) + ENTRY_BYTES;
    let mut groups: BTreeMap<Excluded, Vec<usize>> =
        stored.iter().map(|entry| (Excluded::of(entry), positions::read(&entry.targets, limit).collect())).collect();
    let mut used: usize = groups.keys().map(cost).sum();
    for (&position, excluded) in added {
        let mut key = excluded.clone();
        if !groups.contains_key(&key) {
            used += cost(&key);
            if used > REASONS_BYTES {
                key.reason = DROPPED.into();
            }
        }
        groups.entry(key).or_default().push(position);
    }
    let entry = |(Excluded { state, cause, reason }, nodes)| Exclusion {
        state,
        cause,
        reason,
        targets: positions::write(nodes),
    };
    groups.into_iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_with_one_reason_share_an_entry() {
        let added = |positions: &[usize]| positions.iter().map(|&at| (at, Excluded::rejected("no"))).collect();
        let entries = merge(&merge(&[], &added(&[0, 1, 7]), 10), &added(&[2, 9]), 10);
        assert_eq!(entries.iter().map(|entry| entry.targets.as_str()).collect::<Vec<_>>(), ["0-2,7,9"]);
        assert_eq!(positions::read(&entries[0].targets, 9).collect::<Vec<_>>(), [0, 1, 2, 7]);
    }

    #[test]
    fn ten_thousand_different_reasons_stay_small_and_lose_no_node() {
        let added = (0..10_000).map(|at| (at, Excluded::rejected(&format!("{at} {}", "<".repeat(4000))))).collect();
        let entries = merge(&[], &added, 10_000);
        assert!(stored_size(&entries) < 256 << 10);
        assert_eq!(entries.iter().flat_map(|entry| positions::read(&entry.targets, 10_000)).count(), 10_000);
    }
}

//! Running counts of a rollout's nodes, so that its totals never need a walk over them.

use std::collections::BTreeMap;

use phasegate_contract::{NodeState, Totals};

use super::row::Standing;

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    by_state: Counts<NodeState>,
    /// By stage: the nodes that wait for a task.
    due: Counts<usize>,
    running: Counts<usize>,
    /// Failures of work that was sent.
    pub sent_failures: u32,
}

impl Tally {
    pub fn add(&mut self, standing: Standing) {
        self.change(standing, 1);
    }

    pub fn remove(&mut self, standing: Standing) {
        self.change(standing, -1);
    }

    fn change(&mut self, standing: Standing, by: i32) {
        self.by_state.change(standing.state(), by);
        match standing {
            Standing::Due(stage) => self.due.change(stage, by),
            Standing::Running(stage) => self.running.change(stage, by),
            Standing::Done { stops_dispatch: true, .. } => {
                self.sent_failures = self.sent_failures.saturating_add_signed(by);
            }
            Standing::Done { .. } => {}
        }
    }

    /// The first stage that some node has yet to finish.
    pub fn open_stage(&self) -> Option<usize> {
        self.due.0.keys().chain(self.running.0.keys()).min().copied()
    }

    /// Once a rollout has concluded, the nodes that never had their turn are cancelled.
    pub fn totals(&self, concluded: bool) -> Totals {
        let count = |state| self.by_state.0.get(&state).copied().unwrap_or_default();
        let (pending, left_out) =
            if concluded { (0, count(NodeState::Pending)) } else { (count(NodeState::Pending), 0) };
        Totals {
            nodes: self.by_state.0.values().sum(),
            pending,
            running: count(NodeState::Running),
            succeeded: count(NodeState::Succeeded),
            failed: count(NodeState::Failed),
            unknown: count(NodeState::Unknown),
            rejected: count(NodeState::Rejected),
            skipped: count(NodeState::Skipped),
            cancelled: count(NodeState::Cancelled) + left_out,
        }
    }
}

/// Only the keys with a count above zero are present.
#[derive(Clone, Debug, Default)]
struct Counts<K>(BTreeMap<K, u32>);

impl<K: Ord> Counts<K> {
    fn change(&mut self, key: K, by: i32) {
        let count = self.0.remove(&key).unwrap_or_default().saturating_add_signed(by);
        if count > 0 {
            self.0.insert(key, count);
        }
    }
}

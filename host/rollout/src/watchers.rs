//! Which runs want to hear when a node changes, so that a heartbeat wakes no others.

use std::collections::{BTreeSet, HashMap};

use crate::run_id::RunId;

#[derive(Debug, Default)]
pub(crate) struct NodeWatchers(HashMap<String, BTreeSet<RunId>>);

impl NodeWatchers {
    pub fn add(&mut self, node: &str, run: &RunId) {
        self.0.entry(node.into()).or_default().insert(run.clone());
    }

    pub fn remove(&mut self, node: &str, run: &RunId) {
        if self.0.get_mut(node).is_some_and(|runs| runs.remove(run) && runs.is_empty()) {
            self.0.remove(node);
        }
    }

    pub fn of(&self, node: &str) -> impl Iterator<Item = &RunId> {
        self.0.get(node).into_iter().flatten()
    }
}

//! Jobs of one kind change a node in the order of their creation, so that an older upgrade never lands on a newer one.
//!
//! The locks alone would not ensure that: a younger job would take whichever nodes an older one has not reached yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use phasegate_api::JobRef;

use crate::locks::Rank;
use crate::run_id::RunId;

#[derive(Debug, Default)]
pub(crate) struct Turns {
    runs: HashMap<RunId, Backlog>,
    /// By node name: the runs that have yet to change it.
    nodes: HashMap<String, Vec<RunId>>,
    /// For each run, the nodes at which it may have come to be first, or no longer is.
    changed: BTreeMap<RunId, BTreeSet<String>>,
}

#[derive(Debug)]
struct Backlog {
    rank: Rank,
    job: Arc<JobRef>,
    nodes: BTreeSet<String>,
    /// It is paused, outside its window or held by a plugin, so younger jobs need not wait for it.
    gives_way: bool,
}

impl Turns {
    /// Starts to keep a run's backlog, unless it is kept already.
    pub fn join(&mut self, rank: Rank, job: &JobRef) {
        let new = || Backlog { rank: rank.clone(), job: job.clone().into(), nodes: BTreeSet::new(), gives_way: false };
        self.runs.entry(rank.run.clone()).or_insert_with(new);
    }

    pub fn leave(&mut self, run: &RunId) {
        for node in self.nodes_of(run) {
            self.set(run, &node, false);
        }
        self.runs.remove(run);
    }

    /// Says whether the run has yet to change the node.
    pub fn set(&mut self, run: &RunId, node: &str, is_due: bool) {
        let Some(backlog) = self.runs.get_mut(run).filter(|backlog| backlog.nodes.contains(node) != is_due) else {
            return;
        };
        let runs = self.nodes.entry(node.into()).or_default();
        if is_due {
            backlog.nodes.insert(node.into());
            runs.push(run.clone());
        } else {
            backlog.nodes.remove(node);
            runs.retain(|other| other != run);
        }
        if runs.is_empty() {
            self.nodes.remove(node);
        }
        self.tell_younger(run, node);
    }

    pub fn give_way(&mut self, run: &RunId, gives_way: bool) {
        if let Some(backlog) = self.runs.get_mut(run).filter(|backlog| backlog.gives_way != gives_way) {
            backlog.gives_way = gives_way;
            self.nodes_of(run).iter().for_each(|node| self.tell_younger(run, node));
        }
    }

    /// The oldest job that must change the node before this run may.
    pub fn ahead_of(&self, run: &RunId, node: &str) -> Option<&Arc<JobRef>> {
        let own = self.runs.get(run)?;
        let others = self.nodes.get(node)?.iter().filter_map(|other| self.runs.get(other));
        let ahead = others.filter(|other| !other.gives_way && other.precedes(own));
        ahead.min_by_key(|other| &other.rank).map(|other| &other.job)
    }

    pub fn take_changed(&mut self) -> BTreeMap<RunId, BTreeSet<String>> {
        std::mem::take(&mut self.changed)
    }

    fn nodes_of(&self, run: &RunId) -> BTreeSet<String> {
        self.runs.get(run).map(|backlog| backlog.nodes.clone()).unwrap_or_default()
    }

    fn tell_younger(&mut self, run: &RunId, node: &str) {
        let is_younger = |other: &&RunId| self.runs[run].precedes(&self.runs[*other]);
        for other in self.nodes.get(node).into_iter().flatten().filter(is_younger) {
            self.changed.entry(other.clone()).or_default().insert(node.into());
        }
    }
}

impl Backlog {
    fn precedes(&self, other: &Self) -> bool {
        self.rank < other.rank && self.job.kind == other.job.kind && group(&self.job) == group(&other.job)
    }
}

fn group(job: &JobRef) -> &str {
    job.api_version.split_once('/').map_or("", |(group, _)| group)
}

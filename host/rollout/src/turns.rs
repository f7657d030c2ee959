//! Jobs of one kind change a node in the order of their creation, so that an older upgrade never lands on a newer one.
//!
//! The locks alone would not ensure that: a younger job would take whichever nodes an older one has not reached yet.
//! An older job that cannot go on gives way, and is then superseded on the nodes that a younger one changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeTask, Target};
use phasegate_contract::{Cause, NodeState, Superseded};

use crate::locks::Rank;
use crate::run_id::RunId;
use crate::state::{Excluded, RolloutState};

#[derive(Debug, Default)]
pub(crate) struct Turns {
    runs: HashMap<RunId, Backlog>,
    /// By node name: the runs that have yet to change it.
    nodes: HashMap<String, Vec<RunId>>,
    /// By node name: the tasks that have left a change there.
    done: HashMap<String, Vec<Arc<NodeTask>>>,
    /// When the job of each stored rollout was created, whether or not it has ended.
    created: HashMap<RunId, Timestamp>,
    /// For each run, the nodes at which it may have come to be first, no longer is, or has been superseded.
    changed: BTreeMap<RunId, BTreeSet<String>>,
}

#[derive(Debug)]
struct Backlog {
    rank: Rank,
    job: Arc<JobRef>,
    nodes: BTreeMap<String, Turn>,
    /// It is paused, outside its window or held by a plugin, so younger jobs need not wait for it.
    gives_way: bool,
}

/// How a run stands at a node that it has yet to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    Kept,
    /// A plugin defers the node, so younger jobs need not wait.
    Yielded,
}

impl Turns {
    /// Starts to keep a run's backlog, unless it is kept already.
    pub fn join(&mut self, rank: Rank, job: &JobRef) {
        let new = || Backlog { rank: rank.clone(), job: job.clone().into(), nodes: BTreeMap::new(), gives_way: false };
        self.runs.entry(rank.run.clone()).or_insert_with(new);
    }

    pub fn leave(&mut self, run: &RunId) {
        for node in self.nodes_of(run) {
            self.set(run, &node, None);
        }
        self.runs.remove(run);
    }

    /// `None` says that the run will not change the node, or not again.
    pub fn set(&mut self, run: &RunId, node: &str, turn: Option<Turn>) {
        let Some(backlog) = self.runs.get_mut(run).filter(|backlog| backlog.nodes.get(node).copied() != turn) else {
            return;
        };
        let runs = self.nodes.entry(node.into()).or_default();
        runs.retain(|other| other != run);
        backlog.nodes.remove(node);
        if let Some(turn) = turn {
            backlog.nodes.insert(node.into(), turn);
            runs.push(run.clone());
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
        let ahead = others.filter(|other| !other.gives_way && other.nodes[node] == Turn::Kept && other.precedes(own));
        ahead.min_by_key(|other| &other.rank).map(|other| &other.job)
    }

    /// Takes in when a run's job was created. `None` says that its rollout is gone.
    pub fn set_created(&mut self, run: &RunId, created: Option<Timestamp>) {
        match created {
            Some(created) => self.created.insert(run.clone(), created),
            None => self.created.remove(run),
        };
    }

    /// Takes in a task that is new or has changed.
    pub fn observe(&mut self, task: &Arc<NodeTask>) {
        if task.has_left_a_change() {
            let node = &task.spec.node_name;
            self.done.entry(node.clone()).or_default().push(task.clone());
            let is_superseded = |run: &&RunId| self.supersedes(task, &self.runs[*run]);
            let superseded: Vec<_> =
                self.nodes.get(node).into_iter().flatten().filter(is_superseded).cloned().collect();
            for run in superseded {
                self.changed.entry(run).or_default().insert(node.clone());
            }
        }
    }

    /// Takes in that this version of a task is no longer stored.
    pub fn forget(&mut self, task: &Arc<NodeTask>) {
        let Some(done) = self.done.get_mut(&task.spec.node_name) else { return };
        done.retain(|other| !Arc::ptr_eq(other, task));
        if done.is_empty() {
            self.done.remove(&task.spec.node_name);
        }
    }

    /// Takes a queued node out of the run if a younger job has changed it. The run's own status then records that, so
    /// it outlasts the younger job.
    pub fn exclude_if_superseded(&self, run: &RunId, state: &mut RolloutState, position: usize) {
        let result = match state.rollout().spec.policy.superseded.unwrap_or_default() {
            Superseded::Fail => NodeState::Rejected,
            Superseded::Skip => NodeState::Skipped,
            Superseded::Run => return,
        };
        if state.is_queued(position)
            && state.has_disruption_ahead(position)
            && let Some(younger) = self.superseded_by(run, state.target(position))
        {
            let reason = format!("{younger} is newer and has changed the node, and this job might undo that");
            state.exclude(position, Excluded::new(result, Some(Cause::Superseded), &reason));
        }
    }

    /// Whether an older job of the kind still has nodes to change, on some of which this run may supersede it.
    pub fn has_older_unfinished(&self, run: &RunId, job: &JobRef) -> bool {
        let is_older = |other: &Backlog| other.rank.created < self.created.get(run).copied();
        self.runs.values().any(|other| is_same_kind(&other.job, job) && is_older(other) && !other.nodes.is_empty())
    }

    pub fn take_changed(&mut self) -> BTreeMap<RunId, BTreeSet<String>> {
        std::mem::take(&mut self.changed)
    }

    fn superseded_by(&self, run: &RunId, node: &Target) -> Option<&JobRef> {
        let (own, done) = (self.runs.get(run)?, self.done.get(&node.name)?.iter());
        let later = done.filter(|task| task.spec.node_uid == node.uid && self.supersedes(task, own));
        later.map(|task| &task.spec.job).min_by_key(|job| &job.name)
    }

    /// Of two jobs from the same second, nobody knows which is the newer.
    fn supersedes(&self, task: &NodeTask, backlog: &Backlog) -> bool {
        let created = || self.created.get(&RunId::of_job(&task.spec.job.uid)).copied();
        is_same_kind(&task.spec.job, &backlog.job) && created() > backlog.rank.created
    }

    fn nodes_of(&self, run: &RunId) -> Vec<String> {
        self.runs.get(run).map(|backlog| backlog.nodes.keys().cloned().collect()).unwrap_or_default()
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
        self.rank < other.rank && is_same_kind(&self.job, &other.job)
    }
}

fn is_same_kind(a: &JobRef, b: &JobRef) -> bool {
    a.kind == b.kind && group(a) == group(b)
}

fn group(job: &JobRef) -> &str {
    job.api_version.split_once('/').map_or("", |(group, _)| group)
}

//! One rollout with its tasks. Every index is kept up as they change, so that a change to one node costs one node.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use phasegate_api::{Edition, NodeRollout, NodeTask, Target, TaskPhase};
use phasegate_contract::{Cause, Duration, NodeProgress, NodeState, Recovery, StepOutcome, StepResult, Wave};

use super::exclusions::Excluded;
use super::membership::Membership;
use super::row::{Row, Standing};
use super::tally::Tally;
use crate::positions;

pub(crate) const SKIPPED: &str = "an operator skipped the node";
const TASK_REMOVED: &str = "the job's tasks were removed after its ttlAfterFinished; see `phasegate node history`";

/// One rollout and its tasks. Nodes are named by their position in `spec.targets`.
///
/// Every state and total comes from stored objects alone. The little that is only in memory
/// (picks without a task, exclusions not yet stored) can hold work back but never adds any.
#[derive(Clone, Debug)]
pub struct RolloutState {
    pub(super) rollout: Arc<NodeRollout>,
    pub(super) rows: Vec<Row>,
    pub(super) tally: Tally,
    pub(super) membership: Membership,
    /// By the wave's index.
    pub(super) wave_policies: Vec<Wave>,
    /// The latest stage in which any node has a task.
    pub(super) last_stage_run: Option<usize>,
    /// The tasks that have not ended, by position and stage.
    pub(super) unfinished: BTreeSet<(usize, usize)>,
    /// The nodes that have a slot, and whose task has not been seen yet.
    pub(super) picked: BTreeSet<usize>,
    pub(super) unstored: BTreeMap<usize, Excluded>,
    /// The nodes that a task has left broken.
    pub(super) broken: BTreeSet<usize>,
    /// By the wave's index: how much of its soak has counted, for the next status.
    pub(crate) soaked: BTreeMap<usize, Duration>,
    positions: HashMap<String, usize>,
    /// The nodes that an operator has skipped.
    skipped: BTreeSet<usize>,
    changed: BTreeSet<usize>,
}

impl RolloutState {
    pub fn new(
        rollout: impl Into<Arc<NodeRollout>>,
        tasks: impl IntoIterator<Item = impl Into<Arc<NodeTask>>>,
    ) -> Self {
        let rollout: Arc<NodeRollout> = rollout.into();
        let spec = &rollout.spec;
        let mut state = Self {
            rollout: rollout.clone(),
            rows: vec![Row { tasks: vec![None; spec.stages.len()], excluded: None }; spec.targets.len()],
            tally: Tally::default(),
            membership: Membership::default(),
            wave_policies: Vec::new(),
            last_stage_run: None,
            unfinished: BTreeSet::new(),
            picked: BTreeSet::new(),
            unstored: BTreeMap::new(),
            broken: BTreeSet::new(),
            soaked: BTreeMap::new(),
            positions: spec.targets.iter().enumerate().rev().map(|(at, target)| (target.name.clone(), at)).collect(),
            skipped: BTreeSet::new(),
            changed: BTreeSet::new(),
        };
        (0..state.rows.len()).for_each(|position| state.index(position));
        tasks.into_iter().for_each(|task| state.observe(task.into()));
        state.update(rollout);
        // Only an edit can repeat a name. Tasks go by name, so a later entry would wait for ever for one of its own.
        for position in 0..state.rows.len() {
            if state.position(&state.target(position).name) != Some(position) {
                state.exclude(position, Excluded::new(NodeState::Skipped, None, "the node is listed twice"));
            }
        }
        state
    }

    pub fn rollout(&self) -> &Arc<NodeRollout> {
        &self.rollout
    }

    pub fn target(&self, position: usize) -> &Target {
        &self.rollout.spec.targets[position]
    }

    pub fn position(&self, node: &str) -> Option<usize> {
        self.positions.get(node).copied()
    }

    /// Whether the node waits for a task that is not on its way.
    pub fn is_queued(&self, position: usize) -> bool {
        self.queued_for(position).is_some()
    }

    /// One node's tasks, in stage order.
    pub fn tasks_of(&self, position: usize) -> impl Iterator<Item = &Arc<NodeTask>> {
        self.rows[position].tasks.iter().flatten()
    }

    /// The tasks that hold their node, in the rollout's order.
    pub fn live_tasks(&self) -> impl Iterator<Item = &Arc<NodeTask>> {
        (0..self.rows.len()).flat_map(|position| self.tasks_of(position)).filter(|task| task.holds_node())
    }

    /// A node's finished steps of all stages, in order.
    pub fn results(&self, position: usize) -> Vec<StepResult> {
        self.tasks_of(position).flat_map(|task| task.results()).cloned().collect()
    }

    pub fn state(&self, position: usize) -> NodeState {
        match self.rows[position].standing() {
            Standing::Due(_) if self.rollout.conclusion().is_some() => NodeState::Cancelled,
            standing => standing.state(),
        }
    }

    /// All that is known of one node.
    pub fn node(&self, position: usize) -> NodeProgress {
        NodeProgress { results: self.results(position), ..self.brief(position) }
    }

    /// Every node in full, in the rollout's order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeProgress> {
        (0..self.rows.len()).map(|position| self.node(position))
    }

    /// A node without its step results.
    pub fn brief(&self, position: usize) -> NodeProgress {
        let row = &self.rows[position];
        let name = self.target(position).name.clone();
        let mut node = NodeProgress { name, state: self.state(position), ..NodeProgress::default() };
        let task = row.latest().map(|(_, task)| task);
        node.stage = task.map(|task| task.spec.stage.clone()).unwrap_or_default();
        if let Some(excluded) = &row.excluded {
            (node.cause, node.reason) = (excluded.cause, excluded.reason.clone());
        } else if let (Standing::Due(_), Some(_)) = (row.standing(), self.rollout.conclusion()) {
            node.reason = "the rollout stopped before this node's turn".into();
        } else if let Some((task, status)) = task.and_then(|task| Some((task, task.status.as_ref()?))) {
            let left_out = task.spec.left_out.filter(|_| status.phase == TaskPhase::Cancelled);
            let timed_out = (status.phase == TaskPhase::TimedOut).then_some(Cause::TimedOut);
            node.cause = status.cause.or(timed_out).or(left_out.and_then(|left_out| left_out.cause));
            (node.reason, node.recovery) = (reason_of(task, &status.reason), task.spec.recovery);
            if node.state == NodeState::Running {
                (node.step, node.awaiting_approval) = (status.step.clone(), is_unapproved(task));
            }
        }
        if let Some(hold) = task.and_then(|task| task.spec.hold.as_ref()).filter(|_| node.state == NodeState::Running) {
            node.reason.clone_from(hold);
        }
        node
    }
}

fn is_blank(rollout: &NodeRollout) -> bool {
    rollout.status.as_ref().is_none_or(|it| !it.validated && it.excluded.is_empty() && it.conclusion.is_none())
}

/// A task that is held has been approved, though the host has not told its runner yet.
pub(super) fn is_unapproved(task: &NodeTask) -> bool {
    task.awaits_approval() && task.spec.hold.is_none()
}

/// How the node stands comes first, so that it survives when a reason is cut.
fn reason_of(task: &NodeTask, reason: &str) -> String {
    let mut failures = task.results().iter().filter(|result| result.outcome != StepOutcome::Succeeded);
    match (task.spec.recovery, failures.nth(1)) {
        (Some(Recovery::RolledBack), _) => format!("rolled back: {reason}"),
        (Some(Recovery::Broken), Some(undo)) => {
            format!("still broken: {reason}; {} failed: {}", undo.name, undo.message)
        }
        (Some(Recovery::Broken), None) => format!("still broken: {reason}"),
        _ => reason.into(),
    }
}

/// What only the machine does.
impl RolloutState {
    /// Whether `rollout` is a version of this one with the same plan, whose status has only gone forward. Any other
    /// needs a new state.
    pub(crate) fn can_update_to(&self, rollout: &NodeRollout) -> bool {
        let (own, other) = (&self.rollout.spec, &rollout.spec);
        self.rollout.metadata.uid == rollout.metadata.uid
            && (&own.targets, &own.stages, &own.canaries) == (&other.targets, &other.stages, &other.canaries)
            && Edition::of(&own.frozen_job) == Edition::of(&other.frozen_job)
            && (self.has_blank_status() || !is_blank(rollout))
    }

    /// Whether the stored status says nothing that rests on the plan.
    pub(crate) fn has_blank_status(&self) -> bool {
        is_blank(&self.rollout)
    }

    /// Whether some node has had a task that is no longer there.
    pub(crate) fn has_lost_tasks(&self) -> bool {
        let totals = self.totals_with_unstored(false);
        totals.nodes != totals.pending + totals.running + totals.rejected + totals.skipped
    }

    /// Takes in a later version of the rollout. Its policy and its steering fields apply from now on.
    pub(crate) fn update(&mut self, rollout: Arc<NodeRollout>) {
        let (spec, has_other_waves) = (&rollout.spec, self.rollout.spec.waves != rollout.spec.waves);
        self.rollout = rollout.clone();
        for entry in rollout.status.iter().flat_map(|status| &status.excluded) {
            let excluded = Arc::new(Excluded::of(entry));
            for position in positions::read(&entry.targets, self.rows.len()) {
                if self.rows[position].excluded.as_ref() != Some(&excluded) {
                    self.unstored.remove(&position);
                    self.edit(position, |row| row.excluded = Some(excluded.clone()));
                }
            }
        }
        if rollout.sheds_tasks() {
            self.take_stored_results();
        }
        if has_other_waves || self.membership.waves.is_empty() {
            self.membership = Membership::new(spec, &self.rows);
            self.changed.extend(0..self.rows.len());
        }
        self.wave_policies = spec.wave_policies();
        self.skipped = rollout.spec.skipped_nodes.iter().filter_map(|name| self.position(name)).collect();
        self.skipped.clone().into_iter().for_each(|position| self.exclude_if_skipped(position));
    }

    /// Lets the results in the status stand in for the tasks.
    fn take_stored_results(&mut self) {
        let rollout = self.rollout.clone();
        for entry in rollout.status.iter().flat_map(|status| &status.results) {
            let reason = if entry.state == NodeState::Succeeded { "" } else { TASK_REMOVED };
            let result = Arc::new(Excluded::new(entry.state, entry.cause, reason));
            for position in positions::read(&entry.targets, self.rows.len()) {
                if self.rows[position].excluded.is_none() {
                    self.edit(position, |row| row.excluded = Some(result.clone()));
                }
            }
        }
    }

    /// Takes in a task that is new or has changed. One that belongs to another job or node is ignored.
    pub(crate) fn observe(&mut self, task: Arc<NodeTask>) {
        let Some((position, stage)) = self.place(&task) else { return };
        if task.phase().is_final() {
            self.unfinished.remove(&(position, stage));
        } else {
            self.unfinished.insert((position, stage));
        }
        if self.rows[position].tasks[stage].is_none() {
            self.picked.remove(&position);
        }
        self.broken.extend((task.spec.recovery == Some(Recovery::Broken)).then_some(position));
        self.last_stage_run = self.last_stage_run.max(Some(stage));
        self.edit(position, |row| row.tasks[stage] = Some(task));
        self.exclude_if_skipped(position);
    }

    /// Takes in that a task was removed by force. Its node's result moves to the rollout, so that the work is not repeated.
    pub(crate) fn lose(&mut self, task: &NodeTask) {
        let Some((position, stage)) = self.place(task) else { return };
        self.unfinished.remove(&(position, stage));
        self.changed.insert(position);
        if self.rows[position].latest().is_some_and(|(latest, _)| latest == stage) {
            let node = self.brief(position);
            let excluded = match node.state.is_final() {
                true => Excluded::new(node.state, node.cause, &node.reason),
                false => Excluded::new(NodeState::Unknown, None, "the task was removed before the node was done"),
            };
            self.exclude(position, excluded);
        }
    }

    /// Takes a node out of the queue. That counts once a status that holds it has been stored.
    pub(crate) fn exclude(&mut self, position: usize, excluded: Excluded) {
        if self.rows[position].excluded.is_none() && self.rollout.conclusion().is_none() {
            self.unstored.entry(position).or_insert(excluded);
            self.changed.insert(position);
        }
    }

    /// Why the node is out, if no stored status says so yet.
    pub(crate) fn unstored_exclusion(&self, position: usize) -> Option<&Excluded> {
        self.unstored.get(&position)
    }

    pub(crate) fn has_unstored(&self) -> bool {
        !self.unstored.is_empty()
    }

    /// Gives a node a slot, which it keeps until its task is seen or until [`unpick`](Self::unpick).
    pub(crate) fn pick(&mut self, position: usize) {
        self.picked.insert(position);
        self.changed.insert(position);
    }

    /// Takes back a pick for which it is certain that no task was made.
    pub(crate) fn unpick(&mut self, position: usize) {
        self.picked.remove(&position);
        self.changed.insert(position);
        self.exclude_if_skipped(position);
    }

    /// The stage whose task the node is queued for.
    pub(crate) fn queued_for(&self, position: usize) -> Option<usize> {
        let Standing::Due(stage) = self.rows[position].standing() else { return None };
        (!self.picked.contains(&position) && !self.unstored.contains_key(&position)).then_some(stage)
    }

    /// Whether a disruptive task for the node is still to come.
    pub(crate) fn has_disruption_ahead(&self, position: usize) -> bool {
        let next = match self.rows[position].standing() {
            Standing::Due(stage) if !self.unstored.contains_key(&position) => stage,
            Standing::Running(stage) => stage + 1,
            _ => return false,
        };
        self.rollout.spec.stages.iter().skip(next).any(|stage| stage.disruptive)
    }

    /// Has a node looked at again, although nothing of the rollout's own has changed.
    pub(crate) fn touch(&mut self, position: usize) {
        self.changed.insert(position);
    }

    pub(crate) fn has_task(&self, position: usize, stage: &str) -> bool {
        self.tasks_of(position).any(|task| task.spec.stage == stage)
    }

    pub(crate) fn is_skipped(&self, node: &str) -> bool {
        self.position(node).is_some_and(|position| self.skipped.contains(&position))
    }

    /// The nodes that have changed since this was last called.
    pub(crate) fn take_changed(&mut self) -> BTreeSet<usize> {
        self.changed.extend(std::mem::take(&mut self.membership.moved));
        std::mem::take(&mut self.changed)
    }

    fn exclude_if_skipped(&mut self, position: usize) {
        if self.skipped.contains(&position) && self.is_queued(position) {
            self.exclude(position, Excluded::new(NodeState::Skipped, Some(Cause::Operator), SKIPPED));
        }
    }

    /// The position and stage of a task of this rollout.
    fn place(&self, task: &NodeTask) -> Option<(usize, usize)> {
        let spec = &self.rollout.spec;
        let position = self.position(&task.spec.node_name)?;
        let stage = spec.stages.iter().position(|stage| stage.name == task.spec.stage)?;
        (task.spec.job.uid == spec.job.uid && task.spec.node_uid == spec.targets[position].uid)
            .then_some((position, stage))
    }

    /// The one place where a row changes, so that the tally and the waves follow.
    fn edit(&mut self, position: usize, change: impl FnOnce(&mut Row)) {
        self.tally.remove(self.rows[position].standing());
        change(&mut self.rows[position]);
        self.index(position);
        self.changed.insert(position);
    }

    fn index(&mut self, position: usize) {
        let row = &self.rows[position];
        self.tally.add(row.standing());
        self.membership.update(position, row);
    }
}

//! One rollout with its tasks, indexed so that a pass over thousands of nodes compares no strings.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use phasegate_api::{NodeRollout, NodeTask, Target, TaskPhase};
use phasegate_contract::{Cause, NodeProgress, NodeState, StepResult};

use crate::Excluded;
use crate::exclusions::positions;

pub(crate) const SKIPPED: &str = "an operator skipped the node";

/// Where one node stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It waits for a task of this stage.
    Due(usize),
    Running(usize),
    /// `stops_dispatch` marks a failure of work that was sent, which counts against the tolerance at once.
    Done {
        state: NodeState,
        stops_dispatch: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// By stage.
    pub tasks: Vec<Option<Arc<NodeTask>>>,
    pub excluded: Option<Arc<Excluded>>,
    pub standing: Standing,
}

impl Row {
    pub fn latest(&self) -> Option<(usize, &Arc<NodeTask>)> {
        self.tasks.iter().enumerate().rev().find_map(|(stage, task)| Some((stage, task.as_ref()?)))
    }

    fn refresh(&mut self) {
        self.standing = match (&self.excluded, self.latest()) {
            (Some(excluded), _) => Standing::Done { state: excluded.state, stops_dispatch: false },
            (None, None) => Standing::Due(0),
            (None, Some((stage, task))) => match task_state(task) {
                NodeState::Running => Standing::Running(stage),
                NodeState::Succeeded if stage + 1 < self.tasks.len() => Standing::Due(stage + 1),
                state => {
                    let stops_dispatch = state.is_failure() && task.phase() != TaskPhase::Cancelled;
                    Standing::Done { state, stops_dispatch }
                }
            },
        };
    }
}

/// What a task makes of its node, later stages aside.
pub(crate) fn task_state(task: &NodeTask) -> NodeState {
    let Some(status) = &task.status else { return NodeState::Running };
    match status.phase {
        TaskPhase::Pending | TaskPhase::Running => NodeState::Running,
        TaskPhase::Succeeded => NodeState::Succeeded,
        TaskPhase::Failed => NodeState::Failed,
        TaskPhase::Unknown | TaskPhase::TimedOut => NodeState::Unknown,
        TaskPhase::Cancelled if status.cause == Some(Cause::Operator) => NodeState::Skipped,
        TaskPhase::Cancelled if status.reason == NodeTask::DELETED => NodeState::Failed,
        TaskPhase::Cancelled => NodeState::Cancelled,
    }
}

/// One rollout and its tasks. Nodes are named by their position in `spec.targets`.
///
/// Every state and total comes from stored objects alone. The little that is only in memory
/// (creates without an answer, exclusions not yet stored) can hold work back but never adds any.
#[derive(Clone, Debug)]
pub struct Board {
    pub(crate) rollout: Arc<NodeRollout>,
    pub(crate) rows: Vec<Row>,
    positions: HashMap<String, usize>,
    /// The tasks that hold their node, by position and stage.
    live: BTreeSet<(usize, usize)>,
    pub(crate) starting: BTreeSet<usize>,
    pub(crate) unstored: BTreeMap<usize, Excluded>,
}

impl Board {
    pub fn new(
        rollout: impl Into<Arc<NodeRollout>>,
        tasks: impl IntoIterator<Item = impl Into<Arc<NodeTask>>>,
    ) -> Self {
        let rollout: Arc<NodeRollout> = rollout.into();
        let spec = &rollout.spec;
        let row = Row { tasks: vec![None; spec.stages.len()], excluded: None, standing: Standing::Due(0) };
        let mut board = Self {
            rollout: rollout.clone(),
            rows: vec![row; spec.targets.len()],
            positions: spec.targets.iter().enumerate().map(|(at, target)| (target.name.clone(), at)).collect(),
            live: BTreeSet::new(),
            starting: BTreeSet::new(),
            unstored: BTreeMap::new(),
        };
        tasks.into_iter().for_each(|task| board.observe(task.into()));
        board.update(rollout);
        board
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

    /// Whether `rollout` is a version of this board's, with the same targets and stages. If not, it needs a new board.
    pub fn is_of(&self, rollout: &NodeRollout) -> bool {
        let (own, other) = (&self.rollout.spec, &rollout.spec);
        self.rollout.metadata.uid == rollout.metadata.uid && own.targets == other.targets && own.stages == other.stages
    }

    /// Takes a later version of the rollout, which [`is_of`](Self::is_of) has accepted.
    pub fn update(&mut self, rollout: Arc<NodeRollout>) {
        for entry in rollout.status.iter().flat_map(|status| &status.excluded) {
            let excluded = Arc::new(Excluded::of(entry));
            for position in positions(entry, self.rows.len()) {
                self.unstored.remove(&position);
                self.rows[position].excluded = Some(excluded.clone());
                self.rows[position].refresh();
            }
        }
        self.rollout = rollout;
    }

    /// Takes a task, new or changed. One that belongs to another job or node is ignored.
    pub fn observe(&mut self, task: Arc<NodeTask>) {
        let Some((position, stage)) = self.place(&task) else { return };
        match task.holds_node() {
            true => self.live.insert((position, stage)),
            false => self.live.remove(&(position, stage)),
        };
        let row = &mut self.rows[position];
        if row.tasks[stage].replace(task).is_none() {
            self.starting.remove(&position);
        }
        row.refresh();
    }

    /// Notes that a task was removed by force. Its node's result moves to the rollout, so that the work is not repeated.
    pub fn lose(&mut self, task: &NodeTask) {
        let Some((position, stage)) = self.place(task) else { return };
        self.live.remove(&(position, stage));
        if self.rows[position].latest().is_some_and(|(latest, _)| latest == stage) {
            let node = self.brief(position);
            let excluded = match node.state.is_final() {
                true => Excluded::new(node.state, node.cause, &node.reason),
                false => Excluded::new(NodeState::Unknown, None, "the task was removed before the node was done"),
            };
            self.exclude(position, excluded);
        }
    }

    fn place(&self, task: &NodeTask) -> Option<(usize, usize)> {
        let spec = &self.rollout.spec;
        let position = self.position(&task.spec.node_name)?;
        let stage = spec.stages.iter().position(|stage| stage.name == task.spec.stage)?;
        (task.spec.job.uid == spec.job.uid && task.spec.node_uid == spec.targets[position].uid)
            .then_some((position, stage))
    }

    /// Takes a node out of the queue. That counts once a status that holds it has been stored.
    pub fn exclude(&mut self, position: usize, excluded: Excluded) {
        if self.rows[position].excluded.is_none() && self.rollout.conclusion().is_none() {
            self.unstored.entry(position).or_insert(excluded);
        }
    }

    /// Excludes the queued nodes that an operator has skipped.
    pub fn apply_skips(&mut self) {
        let rollout = self.rollout.clone();
        for name in &rollout.spec.skipped_nodes {
            if let Some(position) = self.position(name).filter(|&position| self.is_queued(position)) {
                self.exclude(position, Excluded::new(NodeState::Skipped, Some(Cause::Operator), SKIPPED));
            }
        }
    }

    /// Whether the node waits for a task that is not on its way.
    pub fn is_queued(&self, position: usize) -> bool {
        matches!(self.rows[position].standing, Standing::Due(_))
            && !self.starting.contains(&position)
            && !self.unstored.contains_key(&position)
    }

    pub fn has_unstored(&self) -> bool {
        !self.unstored.is_empty()
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Arc<NodeTask>> {
        self.rows.iter().flat_map(|row| row.tasks.iter().flatten())
    }

    /// One node's tasks, in stage order.
    pub fn tasks_of(&self, position: usize) -> impl Iterator<Item = &Arc<NodeTask>> {
        self.rows[position].tasks.iter().flatten()
    }

    /// The tasks that hold their node.
    pub fn live_tasks(&self) -> impl Iterator<Item = &Arc<NodeTask>> {
        self.live.iter().filter_map(|&(position, stage)| self.rows[position].tasks[stage].as_ref())
    }

    /// A node's finished steps of all stages, in order.
    pub fn results(&self, position: usize) -> Vec<StepResult> {
        self.tasks_of(position).flat_map(|task| task.results()).cloned().collect()
    }

    pub fn state(&self, position: usize) -> NodeState {
        match self.rows[position].standing {
            Standing::Due(_) if self.rollout.conclusion().is_some() => NodeState::Cancelled,
            Standing::Due(_) => NodeState::Pending,
            Standing::Running(_) => NodeState::Running,
            Standing::Done { state, .. } => state,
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
    pub(crate) fn brief(&self, position: usize) -> NodeProgress {
        let row = &self.rows[position];
        let name = self.target(position).name.clone();
        let mut node = NodeProgress { name, state: self.state(position), ..NodeProgress::default() };
        let task = row.latest().map(|(_, task)| task);
        node.stage = task.map(|task| task.spec.stage.clone()).unwrap_or_default();
        if let Some(excluded) = &row.excluded {
            (node.cause, node.reason) = (excluded.cause, excluded.reason.clone());
        } else if let (Standing::Due(_), Some(_)) = (row.standing, self.rollout.conclusion()) {
            node.reason = "the rollout stopped before this node's turn".into();
        } else if let Some(status) = task.and_then(|task| task.status.as_ref()) {
            node.cause = status.cause.or((status.phase == TaskPhase::TimedOut).then_some(Cause::TimedOut));
            node.reason.clone_from(&status.reason);
            if node.state == NodeState::Running {
                (node.step, node.awaiting_approval) = (status.step.clone(), status.awaiting_approval);
            }
        }
        node
    }
}

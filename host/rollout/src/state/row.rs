//! One node of a rollout: its tasks, and where they leave it.

use std::sync::Arc;

use phasegate_api::{NodeTask, TaskPhase};
use phasegate_contract::{Cause, NodeState};

use super::exclusions::Excluded;

#[derive(Clone, Debug)]
pub(super) struct Row {
    /// By stage.
    pub tasks: Vec<Option<Arc<NodeTask>>>,
    /// As the rollout's stored status has it.
    pub excluded: Option<Arc<Excluded>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// It waits for a task of this stage.
    Due(usize),
    Running(usize),
    /// `stops_dispatch` marks a failure of work that was sent, which counts against the tolerance at once.
    Done {
        state: NodeState,
        stops_dispatch: bool,
    },
}

impl Row {
    /// Its task of the latest stage that has one.
    pub fn latest(&self) -> Option<(usize, &Arc<NodeTask>)> {
        self.tasks.iter().enumerate().rev().find_map(|(stage, task)| Some((stage, task.as_ref()?)))
    }

    pub fn standing(&self) -> Standing {
        match (&self.excluded, self.latest()) {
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
        }
    }

    /// How the node fared in one stage, if it has a task there.
    pub fn result_in(&self, stage: usize) -> Option<NodeState> {
        match (task_state(self.tasks.get(stage)?.as_ref()?), self.standing()) {
            // The task was removed by force, and the rollout's status has the node's result.
            (NodeState::Running, Standing::Done { state, .. }) => Some(state),
            (state, _) => Some(state),
        }
    }
}

impl Standing {
    /// The node's state while its rollout has not concluded.
    pub fn state(self) -> NodeState {
        match self {
            Self::Due(_) => NodeState::Pending,
            Self::Running(_) => NodeState::Running,
            Self::Done { state, .. } => state,
        }
    }
}

/// What a task makes of its node, later stages aside.
fn task_state(task: &NodeTask) -> NodeState {
    let Some(status) = &task.status else { return NodeState::Running };
    match status.phase {
        TaskPhase::Pending | TaskPhase::Running => NodeState::Running,
        TaskPhase::Succeeded => NodeState::Succeeded,
        TaskPhase::Failed => NodeState::Failed,
        TaskPhase::Unknown | TaskPhase::TimedOut => NodeState::Unknown,
        TaskPhase::Cancelled if status.cause == Some(Cause::Operator) => NodeState::Skipped,
        TaskPhase::Cancelled if task.skip_reason().is_some() => NodeState::Skipped,
        // The host says why before it stops a task, so one that has stopped without that was stopped by its deletion.
        TaskPhase::Cancelled if task.spec.cancel.is_none() && task.metadata.deletion_timestamp.is_some() => {
            NodeState::Failed
        }
        TaskPhase::Cancelled => task.spec.left_out.map_or(NodeState::Cancelled, |left_out| left_out.state),
    }
}

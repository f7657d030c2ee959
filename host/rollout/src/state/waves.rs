//! Waves: groups of nodes that must succeed before the nodes behind them may start. The canaries are one.

use std::collections::{BTreeMap, BTreeSet};

use phasegate_api::{Canaries, NodeRolloutSpec};
use phasegate_contract::NodeState;

use super::row::{Row, Standing};
use crate::positions;

/// Which nodes the waves let start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaveState {
    /// Any node may: there is no wave, this is not its stage, or the nodes behind it have begun.
    Open,
    /// Only the wave's members may.
    Running,
    /// The wave has succeeded. The nodes behind it may follow after its soak time and approval.
    Passed,
    Failed(String),
}

/// The first `size` nodes of a pool that take part. One that drops out before its turn gives way to the next.
#[derive(Clone, Debug)]
pub(super) struct Wave {
    pub stage: usize,
    pool: BTreeSet<usize>,
    size: usize,
    /// By position, with the result of each in the wave's stage. Every member comes before every reserve.
    members: BTreeMap<usize, Option<NodeState>>,
    reserves: BTreeMap<usize, Option<NodeState>>,
    succeeded: BTreeSet<usize>,
    failed: BTreeSet<usize>,
    /// The nodes of the pool that have failed or were rejected, in any stage.
    pool_failures: BTreeSet<usize>,
    /// The nodes of the whole rollout that have had a task in the wave's stage and were not left out after all.
    started: BTreeSet<usize>,
}

/// How a wave stands. Nodes are given by position.
pub(super) enum Outcome {
    MemberFailed(usize),
    Running,
    /// Every member has succeeded. `untested` is a node that failed, if the wave has no member at all.
    Finished {
        untested: Option<usize>,
    },
    /// Nodes behind the wave have begun.
    Overtaken,
}

impl Wave {
    /// A rollout's waves, in order. They know no node until each has been passed to [`update`](Self::update).
    pub fn all(spec: &NodeRolloutSpec) -> Vec<Self> {
        // Canaries lead the first disruptive stage, or the last stage if none is disruptive.
        let first_disruptive = spec.stages.iter().position(|stage| stage.disruptive);
        let stage = first_disruptive.unwrap_or(spec.stages.len().saturating_sub(1));
        let nodes = spec.targets.len();
        let wave = |Canaries { count, among, reserves }: &Canaries| {
            let pool = (0..nodes.min(*among as usize)).chain(positions::read(reserves, nodes));
            Self::new(stage, pool.collect(), *count as usize)
        };
        spec.canaries.iter().map(wave).collect()
    }

    fn new(stage: usize, pool: BTreeSet<usize>, size: usize) -> Self {
        let (members, reserves, succeeded, failed, pool_failures, started) = Default::default();
        Self { stage, pool, size, members, reserves, succeeded, failed, pool_failures, started }
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.members.keys().copied()
    }

    /// Takes in a node that has changed.
    pub fn update(&mut self, position: usize, row: &Row) {
        let (result, standing) = (row.result_in(self.stage), row.standing());
        set(&mut self.started, position, result.is_some_and(took_part));
        if !self.pool.contains(&position) {
            return;
        }
        set(&mut self.pool_failures, position, standing.state().is_failure());
        self.dismiss(position);
        self.reserves.remove(&position);
        let takes_part = match result {
            Some(state) => took_part(state),
            None => !matches!(standing, Standing::Done { .. }),
        };
        if takes_part {
            self.reserves.insert(position, result);
        }
        // One node has changed, so at most one reserve moves up and at most one member gives way to it.
        if let Some((first, result)) = self.reserves.pop_first() {
            self.admit(first, result);
        }
        if let Some((&last, &result)) = self.members.last_key_value().filter(|_| self.members.len() > self.size) {
            self.dismiss(last);
            self.reserves.insert(last, result);
        }
    }

    pub fn outcome(&self) -> Outcome {
        match (self.failed.first(), self.members.last_key_value()) {
            (Some(&failed), _) => Outcome::MemberFailed(failed),
            (None, Some(_)) if self.succeeded.len() < self.members.len() => Outcome::Running,
            _ if self.started.len() > self.members.len() => Outcome::Overtaken,
            (None, Some(_)) => Outcome::Finished { untested: None },
            (None, None) => Outcome::Finished { untested: self.pool_failures.first().copied() },
        }
    }

    fn admit(&mut self, position: usize, result: Option<NodeState>) {
        self.members.insert(position, result);
        set(&mut self.succeeded, position, result == Some(NodeState::Succeeded));
        set(&mut self.failed, position, result.is_some_and(NodeState::is_failure));
    }

    fn dismiss(&mut self, position: usize) {
        self.members.remove(&position);
        self.succeeded.remove(&position);
        self.failed.remove(&position);
    }
}

/// A task can end with its node skipped by an operator, or left out at a checkpoint.
fn took_part(result: NodeState) -> bool {
    !matches!(result, NodeState::Skipped | NodeState::Rejected)
}

fn set(positions: &mut BTreeSet<usize>, position: usize, present: bool) {
    if present {
        positions.insert(position);
    } else {
        positions.remove(&position);
    }
}

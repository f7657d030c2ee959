//! Totals, the current stage, the canaries and the conclusion.

use phasegate_contract::{Conclusion, Ending, NodeState, Totals};

use crate::Board;
use crate::board::{Standing, task_state};

/// Where a rollout stands as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    pub totals: Totals,
    /// The index of the stage now running, or of the last one that ran.
    pub stage: usize,
    /// Tasks that hold a slot, creates without an answer included.
    pub in_flight: usize,
    pub canary: CanaryState,
    /// Why no further task may ever start.
    pub halt: Option<Conclusion>,
    /// The stored conclusion, or the one that is due.
    pub conclusion: Option<Conclusion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CanaryState {
    /// There are no canaries, this is not their stage, or the other nodes have begun.
    Idle,
    /// Only the nodes at these positions may start.
    Running(Vec<usize>),
    /// They have succeeded, and the rest may follow after the soak time and approval.
    Passed,
    Failed(String),
}

impl Board {
    pub fn survey(&self) -> Survey {
        let mut totals = Totals::default();
        let (mut open_stage, mut sent_failures) = (None::<usize>, 0);
        for (position, row) in self.rows.iter().enumerate() {
            totals.add(self.state(position));
            match row.standing {
                Standing::Due(stage) | Standing::Running(stage) => {
                    open_stage = Some(open_stage.map_or(stage, |open| open.min(stage)));
                }
                Standing::Done { stops_dispatch, .. } => sent_failures += u32::from(stops_dispatch),
            }
        }
        let last_run = || self.rows.iter().filter_map(|row| Some(row.latest()?.0)).max().unwrap_or(0);
        let stage = open_stage.unwrap_or_else(last_run);
        let in_flight = self.starting.len() + self.live_tasks().filter(|task| !task.phase().is_final()).count();
        let canary = self.canary_state(stage);

        let cancelled = self.rollout.cancel_reason().filter(|_| open_stage.is_some() || totals.cancelled > 0);
        let halt = match &canary {
            CanaryState::Failed(reason) => Some(Conclusion { ending: Ending::CanaryFailed, reason: reason.clone() }),
            _ if self.exceeds_tolerance(sent_failures, &totals) => Some(self.too_many_failures(&totals)),
            _ => cancelled.map(|reason| Conclusion { ending: Ending::Cancelled, reason: reason.into() }),
        };
        let quiet = in_flight == 0 && totals.running == 0 && !self.has_unstored();
        let due = || quiet.then(|| halt.clone().or_else(|| open_stage.is_none().then(|| self.verdict(&totals))))?;
        let conclusion = self.rollout.conclusion().cloned().or_else(due);
        Survey { totals, stage, in_flight, canary, halt, conclusion }
    }

    fn exceeds_tolerance(&self, failures: u32, totals: &Totals) -> bool {
        let tolerance = self.rollout.spec.policy.failure_tolerance.unwrap_or_default();
        tolerance.is_exceeded_by(failures as usize, totals.counted() as usize)
    }

    fn too_many_failures(&self, totals: &Totals) -> Conclusion {
        let tolerance = self.rollout.spec.policy.failure_tolerance.unwrap_or_default();
        let (failures, counted) = (totals.failures(), totals.counted());
        let reason =
            format!("{failures} of {counted} nodes failed, which exceeds the failure tolerance of {tolerance}");
        Conclusion { ending: Ending::ToleranceExceeded, reason }
    }

    /// The conclusion of a rollout that nothing stopped.
    fn verdict(&self, totals: &Totals) -> Conclusion {
        let (ending, reason) = match totals {
            Totals { nodes: 0, .. } => (Ending::NoNodes, "no node matches the job".into()),
            _ if self.exceeds_tolerance(totals.failures(), totals) => return self.too_many_failures(totals),
            Totals { cancelled: 0, .. } => (Ending::Succeeded, String::new()),
            _ => (Ending::Cancelled, format!("{} of {} nodes were cancelled", totals.cancelled, totals.nodes)),
        };
        Conclusion { ending, reason }
    }

    /// Canaries lead the first disruptive stage, or the last stage if none is disruptive.
    pub fn canary_stage(&self) -> usize {
        let stages = &self.rollout.spec.stages;
        stages.iter().position(|stage| stage.disruptive).unwrap_or(stages.len().saturating_sub(1))
    }

    /// The positions of the canaries. A node that drops out before its turn gives way to the next that may be one.
    pub fn canaries(&self) -> Vec<usize> {
        let Some(canaries) = self.rollout.spec.canaries else { return Vec::new() };
        let takes_part = |&position: &usize| match self.canary_result(position) {
            Some(state) => state != NodeState::Skipped,
            None => !matches!(self.rows[position].standing, Standing::Done { .. }),
        };
        (0..self.rows.len().min(canaries.among as usize)).filter(takes_part).take(canaries.count as usize).collect()
    }

    fn canary_result(&self, position: usize) -> Option<NodeState> {
        let row = &self.rows[position];
        match (task_state(row.tasks.get(self.canary_stage())?.as_ref()?), row.standing) {
            (NodeState::Running, Standing::Done { state, .. }) => Some(state),
            (state, _) => Some(state),
        }
    }

    fn canary_state(&self, stage: usize) -> CanaryState {
        let canary_stage = self.canary_stage();
        let Some(rule) = self.rollout.spec.canaries.filter(|_| stage >= canary_stage) else { return CanaryState::Idle };
        let canaries = self.canaries();
        if let Some(&failed) = canaries.iter().find(|&&at| self.canary_result(at).is_some_and(NodeState::is_failure)) {
            let node = self.brief(failed);
            return CanaryState::Failed(format!("canary {} failed: {}", node.name, node.reason));
        }
        if canaries.iter().any(|&at| self.canary_result(at) != Some(NodeState::Succeeded)) {
            return CanaryState::Running(canaries);
        }
        let rest_wait = self.rows.iter().any(|row| row.standing == Standing::Due(canary_stage));
        let rest_began = (0..self.rows.len()).any(|at| {
            self.canary_result(at).is_some_and(|state| state != NodeState::Skipped)
                && canaries.binary_search(&at).is_err()
        });
        if rest_began || !rest_wait {
            return CanaryState::Idle;
        }
        // With no canary at all, nothing has shown that the change is safe, unless they had no need of it.
        let mut pool = (0..self.rows.len().min(rule.among as usize)).filter(|_| canaries.is_empty());
        match pool.find(|&at| self.state(at).is_failure()).map(|at| self.brief(at)) {
            Some(node) => CanaryState::Failed(format!("no canary could run; {}: {}", node.name, node.reason)),
            None => CanaryState::Passed,
        }
    }
}

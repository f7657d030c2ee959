//! Where a rollout stands as a whole: totals, stage, waves and conclusion.

use phasegate_contract::{Conclusion, Ending, Totals};

use super::rollout::RolloutState;
use super::waves::{Outcome, Wave, WaveState};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub totals: Totals,
    /// The index of the stage now running, or of the last one that ran.
    pub stage: usize,
    /// The tasks that hold a slot, and the nodes that were picked for one.
    pub in_flight: usize,
    pub wave: WaveState,
    /// Why no further task may ever start.
    pub halt: Option<Conclusion>,
    /// The stored conclusion, or the one that is due.
    pub conclusion: Option<Conclusion>,
}

impl RolloutState {
    /// It reads only running counts, so it costs the same for any number of nodes.
    pub fn summary(&self) -> Summary {
        let totals = self.tally.totals(self.rollout.conclusion().is_some());
        let open_stage = self.tally.open_stage();
        let stage = open_stage.or(self.last_stage_run).unwrap_or_default();
        let in_flight = self.picked.len() + self.unfinished.len();
        let mut states = self.waves.iter().map(|wave| self.wave_state(wave, stage));
        let wave = states.find(|state| *state != WaveState::Open).unwrap_or(WaveState::Open);

        let cancelled = self.rollout.cancel_reason().filter(|_| open_stage.is_some() || totals.cancelled > 0);
        let halt = match &wave {
            WaveState::Failed(reason) => Some(Conclusion::new(Ending::CanaryFailed, reason)),
            _ if self.exceeds_tolerance(self.tally.sent_failures, &totals) => Some(self.too_many_failures(&totals)),
            _ => cancelled.map(|reason| Conclusion::new(Ending::Cancelled, reason)),
        };
        let is_quiet = in_flight == 0 && totals.running == 0 && !self.has_unstored();
        let conclusion = match self.rollout.conclusion() {
            Some(stored) => Some(stored.clone()),
            None if !is_quiet => None,
            None => halt.clone().or_else(|| open_stage.is_none().then(|| self.final_conclusion(&totals))),
        };
        Summary { totals, stage, in_flight, wave, halt, conclusion }
    }

    pub(super) fn stage_name(&self, summary: &Summary) -> String {
        self.rollout.spec.stages.get(summary.stage).map(|stage| stage.name.clone()).unwrap_or_default()
    }

    pub(crate) fn exceeds_tolerance(&self, failures: u32, totals: &Totals) -> bool {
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
    fn final_conclusion(&self, totals: &Totals) -> Conclusion {
        let (ending, reason) = match totals {
            Totals { nodes: 0, .. } => (Ending::NoNodes, "no node matches the job".into()),
            _ if self.exceeds_tolerance(totals.failures(), totals) => return self.too_many_failures(totals),
            Totals { cancelled: 0, .. } => (Ending::Succeeded, String::new()),
            _ => (Ending::Cancelled, format!("{} of {} nodes were cancelled", totals.cancelled, totals.nodes)),
        };
        Conclusion { ending, reason }
    }

    fn wave_state(&self, wave: &Wave, stage: usize) -> WaveState {
        match wave.outcome() {
            _ if stage < wave.stage => WaveState::Open,
            Outcome::MemberFailed(position) => {
                let node = self.brief(position);
                WaveState::Failed(format!("canary {} failed: {}", node.name, node.reason))
            }
            Outcome::Running => WaveState::Running,
            Outcome::Overtaken => WaveState::Open,
            Outcome::Finished { .. } if !self.tally.is_any_due(wave.stage) => WaveState::Open,
            // With no canary at all, nothing has shown that the change is safe, unless they had no need of it.
            Outcome::Finished { untested: Some(position) } => {
                let node = self.brief(position);
                WaveState::Failed(format!("no canary could run; {}: {}", node.name, node.reason))
            }
            Outcome::Finished { untested: None } => WaveState::Passed,
        }
    }
}

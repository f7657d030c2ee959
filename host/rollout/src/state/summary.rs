//! Where a rollout stands as a whole: totals, stage, waves and conclusion.

use std::ops::Range;

use phasegate_contract::{Conclusion, Ending, Totals};

use super::membership::wave_number;
use super::rollout::RolloutState;
use super::tolerance::{Counting, Excess};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub totals: Totals,
    /// The index of the stage now running, or of the last one that ran.
    pub stage: usize,
    /// The tasks that hold a slot, and the nodes that were picked for one.
    pub in_flight: usize,
    /// The index of the only wave whose nodes may start. `None` in a stage that does not go in waves.
    pub wave: Option<usize>,
    /// The waves just before it, until it has begun. Their soak and their approval come first.
    pub passed: Range<usize>,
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
        let (wave, passed) = self.open_wave(stage);

        // The next run begins with a wave of its own, which would be a way around an approval that this one is owed.
        let outdated = self.rollout.outdated().filter(|_| !passed.clone().any(|wave| self.lacks_approval(wave)));
        let cancelled = self.rollout.cancel_reason().or(outdated);
        let cancelled = cancelled.filter(|_| open_stage.is_some() || totals.cancelled > 0);
        let halt = self
            .failed_canary()
            .or_else(|| passed.clone().find_map(|wave| self.failed_wave(wave)))
            .or_else(|| self.excess(Counting::Sent).map(Excess::conclusion))
            .or_else(|| cancelled.map(|reason| Conclusion::new(Ending::Cancelled, reason)));
        let is_quiet = in_flight == 0 && totals.running == 0 && !self.has_unstored();
        let conclusion = match self.rollout.conclusion() {
            Some(stored) => Some(stored.clone()),
            None if !is_quiet => None,
            None => halt.clone().or_else(|| open_stage.is_none().then(|| self.final_conclusion(&totals))),
        };
        Summary { totals, stage, in_flight, wave, passed, halt, conclusion }
    }

    pub(super) fn stage_name(&self, summary: &Summary) -> String {
        self.rollout.spec.stages.get(summary.stage).map(|stage| stage.name.clone()).unwrap_or_default()
    }

    /// The conclusion of a rollout that nothing stopped.
    fn final_conclusion(&self, totals: &Totals) -> Conclusion {
        if let Some(excess) = self.excess(Counting::All) {
            return excess.conclusion();
        }
        let (ending, reason) = match totals {
            Totals { nodes: 0, .. } => (Ending::NoNodes, "no node matches the job".into()),
            Totals { cancelled: 0, .. } => (Ending::Succeeded, String::new()),
            _ => (Ending::Cancelled, format!("{} of {} nodes were cancelled", totals.cancelled, totals.nodes)),
        };
        Conclusion { ending, reason }
    }

    fn failed_canary(&self) -> Option<Conclusion> {
        let node = self.brief(*self.membership.waves[0].failed.first().filter(|_| self.is_canary(0))?);
        Some(Conclusion::new(Ending::CanaryFailed, &format!("canary {} failed: {}", node.name, node.reason)))
    }

    /// Why the next wave may never follow one that has ended.
    fn failed_wave(&self, wave: usize) -> Option<Conclusion> {
        // With no node at all, nothing has shown that the change is safe, unless they had no need of it.
        let Some(node) = self.membership.why_untested(wave).map(|position| self.brief(position)) else {
            return self.excess_in(wave, Counting::All).map(Excess::conclusion);
        };
        let (ending, whom) = match self.is_canary(wave) {
            true => (Ending::CanaryFailed, "canary".into()),
            false => (Ending::ToleranceExceeded, format!("node of wave {}", wave_number(wave))),
        };
        Some(Conclusion::new(ending, &format!("no {whom} could run; {}: {}", node.name, node.reason)))
    }
}

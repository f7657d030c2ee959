//! Which nodes start next.

use jiff::Timestamp;
use phasegate_contract::{Hold, Policy, TopologyLimit};

use crate::board::Standing;
use crate::ledger::Turn;
use crate::{Board, CanaryState, Fleet, Ledger, Survey, Waits, windows};

/// Why a rollout as a whole starts nothing now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// No node is left to start, or none ever will.
    Finished,
    Held(Hold),
}

/// The nodes to start, each with a slot and its node reserved.
#[derive(Debug, Default)]
pub struct Picks {
    pub start: Vec<usize>,
    /// Nodes that were passed over for another job or a topology limit.
    pub waits: Waits,
}

impl Board {
    /// Whether the rollout's own spec and policy, and the operator's windows, let it start tasks.
    pub fn may_dispatch(&self, survey: &Survey, operator: &Policy, now: Timestamp) -> Result<(), Blocked> {
        let held = |reason: String, until| Err(Blocked::Held(Hold { reason, until }));
        let spec = &self.rollout.spec;
        if survey.halt.is_some() || survey.conclusion.is_some() || survey.totals.pending == 0 || spec.stages.is_empty()
        {
            return Err(Blocked::Finished);
        }
        if spec.paused {
            return held("the rollout is paused; `phasegate job resume` continues it".into(), None);
        }
        if let (CanaryState::Passed, Some(canary)) = (&survey.canary, &spec.policy.canary) {
            let passed_at = self.rollout.status.as_ref().and_then(|status| status.canaries_passed_at);
            let soaked_at = canary.soak.map(|soak| soak.after(passed_at.unwrap_or(now)));
            if let Some(end) = soaked_at.filter(|end| now < *end) {
                return held(format!("the canaries have succeeded and soak until {end:.0}"), Some(end));
            }
            if canary.approval && !spec.canary_approved {
                return held("the canaries have succeeded; `phasegate job approve` starts the rest".into(), None);
            }
        }
        match windows::next_open(&[&spec.policy.windows, &operator.windows], now) {
            Some(opens) if opens == now => Ok(()),
            Some(opens) => held(format!("outside the maintenance window; the next opens at {opens:.0}"), Some(opens)),
            None => {
                let tomorrow = phasegate_contract::Duration::from_secs(24 * 3600).after(now);
                held("the job's windows and the operator's do not overlap".into(), Some(tomorrow))
            }
        }
    }

    pub fn free_slots(&self, survey: &Survey) -> usize {
        let concurrency = self.rollout.spec.policy.concurrency.map_or(1, |amount| amount.of(self.rows.len()));
        concurrency.saturating_sub(survey.in_flight)
    }

    /// Fills the free slots, `most` of them at most, in order, passing over `deferred` nodes. Call it only when
    /// [`may_dispatch`](Self::may_dispatch) and the gates allow, and [`Ledger::withdraw`] otherwise.
    ///
    /// Each pick keeps its slot and its node until its task is observed, or until [`unpick`](Self::unpick).
    pub fn pick(
        &mut self,
        survey: &Survey,
        ledger: &mut Ledger,
        fleet: &Fleet,
        operator: &[TopologyLimit],
        most: usize,
        deferred: impl Fn(usize) -> bool,
    ) -> Picks {
        let mut picks = Picks::default();
        let slots = self.free_slots(survey).min(most);
        let mut turn = Turn::new(ledger, fleet, &self.rollout, survey.stage, operator);
        for position in 0..self.rows.len() {
            if picks.start.len() == slots {
                break;
            }
            if self.rows[position].standing != Standing::Due(survey.stage)
                || matches!(&survey.canary, CanaryState::Running(only) if only.binary_search(&position).is_err())
                || !self.is_queued(position)
                || deferred(position)
            {
                continue;
            }
            // A node that is gone is picked too, so that screening excludes it.
            let waits = &mut picks.waits;
            let taken = fleet
                .target(self.target(position))
                .is_none_or(|node| turn.take(node, |refusal| waits.add_with(&node.name, "", || refusal.reason())));
            if taken {
                picks.start.push(position);
            }
        }
        turn.end(picks.start.len() < slots && !picks.waits.is_empty());
        self.starting.extend(&picks.start);
        picks
    }

    /// Gives back a pick for which it is certain that no task was made.
    pub fn unpick(&mut self, position: usize, ledger: &mut Ledger) {
        self.starting.remove(&position);
        ledger.unreserve(&self.target(position).name, &self.rollout.spec.job.uid);
    }

    /// Whether a pick's task has yet to be observed.
    pub fn is_starting(&self, position: usize) -> bool {
        self.starting.contains(&position)
    }
}

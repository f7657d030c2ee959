//! Counts a wave's soak while guards that judge health are watching it.
//!
//! Time counts only between two answers that both accept. So the time in which things went wrong does not count, nor
//! any in which no host was looking. Without such a guard, a soak is only a time to wait, and [`super::holds`] has it.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, Ruling};
use phasegate_contract::{Duration, Hold, Verdict};

use super::holds::{failure_hold, plugin_hold, stored_soak, watched_soak};
use crate::pass::Pass;
use crate::protocol::{Answer, CallId, Plugins, Query};
use crate::state::{RolloutState, Waits, wave_number};

/// While they accept, the guards are asked at least this often. The count is stored once it has grown by as much.
const CHECKPOINT: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub(super) struct Soak {
    wave: usize,
    required: Duration,
    call: Option<CallId>,
    answered: bool,
    ask_again_at: Option<Timestamp>,
    counted: Duration,
    health: Health,
}

/// From the latest answer.
#[derive(Debug, Default)]
enum Health {
    #[default]
    Unknown,
    Good {
        seen_at: Timestamp,
    },
    Bad {
        plugin: String,
        reason: String,
    },
}

impl Soak {
    pub fn advance(&mut self, state: &mut RolloutState, job: &Arc<JobRef>, plugins: &Plugins, pass: &mut Pass) {
        let summary = state.summary();
        let Some((wave, required)) = watched_soak(state, &summary, plugins) else { return self.clear(pass) };
        if (wave, required) != (self.wave, self.required) {
            self.clear(pass);
            (self.wave, self.required) = (wave, required);
        }
        let unstored = state.soaked.get(&wave).copied().unwrap_or_default();
        self.counted = self.counted.max(stored_soak(state, wave)).max(unstored);
        if let Some(answer) = self.call.as_ref().and_then(|call| pass.calls.take_answer(call)) {
            self.take(answer, state, pass.now);
        }
        let is_due =
            |call| self.answered && (pass.calls.is_stale(call) || self.ask_again_at.is_some_and(|at| at <= pass.now));
        if self.call.as_ref().is_none_or(is_due) {
            self.call.iter().for_each(|call| pass.forget(call));
            let nodes = state.changed_by(wave).map(|position| state.target(position).clone()).collect();
            let query = Query::Health { frozen_job: state.rollout().spec.frozen_job.to_string().into(), nodes };
            (self.call, self.answered, self.ask_again_at) = (Some(pass.call(job, query)), false, None);
        }
    }

    /// Stops counting, and ends the subscription.
    pub fn clear(&mut self, pass: &mut Pass) {
        std::mem::take(self).call.iter().for_each(|call| pass.forget(call));
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.ask_again_at
    }

    /// Says whether there was anything to add.
    pub fn explain(&self, state: &RolloutState, waits: &mut Waits) -> bool {
        let left = self.left();
        let (it_soaks, their, its_soak) = match (state.is_canary(self.wave), wave_number(self.wave)) {
            (true, _) => ("the canaries soak".into(), "their", "the canaries' soak".into()),
            (false, number) => (format!("wave {number} soaks"), "its", format!("the soak of wave {number}")),
        };
        match &self.health {
            Health::Unknown => return false,
            Health::Good { seen_at } => {
                let end = left.after(*seen_at);
                waits.add_job("", &format!("{it_soaks} until {end:.0}, if {their} checks keep passing"));
                waits.add_end(Some(end));
            }
            Health::Bad { plugin, reason } => {
                let left = Duration::from_secs(left.as_millis().div_ceil(1000));
                waits.add_job(plugin, &format!("{its_soak} stands still with {left} left: {reason}"));
            }
        }
        true
    }

    fn take(&mut self, answer: Answer, state: &mut RolloutState, now: Timestamp) {
        self.answered = true;
        if let Some((plugin, Hold { reason, until })) = objection(answer, now) {
            (self.health, self.ask_again_at) = (Health::Bad { plugin, reason }, until);
            state.soaked.insert(self.wave, self.counted);
            return;
        }
        if let Health::Good { seen_at } = self.health {
            // A clock that was set back gives no time, and one that leapt ahead little more than was to be expected.
            let passed = (now.as_millisecond() - seen_at.as_millisecond()).max(0).unsigned_abs();
            let counted = self.counted.as_millis() + passed.min(2 * CHECKPOINT.as_millis());
            self.counted = Duration::from_millis(counted).min(self.required);
        }
        let is_over = self.counted >= self.required;
        if is_over || self.counted.as_millis() >= stored_soak(state, self.wave).as_millis() + CHECKPOINT.as_millis() {
            state.soaked.insert(self.wave, self.counted);
        }
        self.health = Health::Good { seen_at: now };
        self.ask_again_at = (!is_over).then(|| self.left().min(CHECKPOINT).after(now));
    }

    fn left(&self) -> Duration {
        Duration::from_millis(self.required.as_millis().saturating_sub(self.counted.as_millis()))
    }
}

/// The plugin that objects or has failed, and its reason.
fn objection(answer: Answer, now: Timestamp) -> Option<(String, Hold)> {
    let ruling = if let Answer::Verdicts(rulings) = &answer { rulings.first().cloned() } else { None };
    match ruling {
        Some(Ruling { verdict: Verdict::Accept, .. }) => None,
        Some(Ruling { plugin, verdict: Verdict::Defer(hold) }) => Some((plugin, plugin_hold(hold, now))),
        _ => {
            let failure = answer.into_failure();
            Some((failure.plugin, failure_hold(failure.reason, now)))
        }
    }
}

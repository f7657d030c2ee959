//! Writes a rollout's status and publishes its progress: at once when they decide something, and otherwise
//! the more rarely the larger they are, so that the bytes written for each node do not grow with the fleet.

use jiff::Timestamp;
use phasegate_contract::Duration;
use serde_json::json;

use crate::meta::Meta;
use crate::pass::Pass;
use crate::protocol::{Command, Key, Request};
use crate::state::{PROGRESS_BYTES, RolloutState, Summary, Waits};
use crate::time::{Delay, earliest};

const MIN_INTERVAL_MILLIS: u64 = 200;
const INTERVAL_MICROS_PER_NODE: u64 = 1500;

#[derive(Debug, Default)]
pub(crate) struct Reporter {
    status_interval: Option<Delay>,
    /// The stored status may be out of date, and the interval has not ended yet.
    status_postponed: bool,
    progress_interval: Option<Delay>,
    /// Nothing has changed since progress was published.
    progress_is_current: bool,
    /// What has been published: whether tasks had started, and whether it held a conclusion.
    milestones: Option<(bool, bool)>,
}

/// What the other parts of a run know that bears on its status.
pub(crate) struct Situation {
    pub validated: bool,
    /// The job was edited, and its plan is about to be replaced.
    pub is_replanning: bool,
    /// A round of dispatch is in progress or about to begin.
    pub is_dispatching: bool,
    /// Some task has ended, and the host has yet to see how its node stands or to lift its cordon.
    pub awaits_nodes: bool,
}

impl Reporter {
    /// Takes in that the rollout or one of its tasks has changed.
    pub fn changed(&mut self) {
        self.progress_is_current = false;
    }

    pub fn publish_progress(&mut self, state: &RolloutState, has_tasks: bool, pass: &mut Pass) {
        let milestones = Some((has_tasks, state.rollout().conclusion().is_some()));
        let is_due = self.progress_interval.is_none_or(|interval| interval.is_over(pass.now));
        if self.progress_is_current || (!is_due && self.milestones == milestones) {
            return;
        }
        self.progress_is_current = true;
        if let Some(progress) = state.progress(PROGRESS_BYTES) {
            pass.command(Command::Publish { job_uid: pass.run.job_uid().into(), progress: Some(progress) });
            (self.progress_interval, self.milestones) = (Some(interval(state, pass.now)), milestones);
        }
    }

    /// `waits` is called only if a write is due.
    pub fn write_status(
        &mut self,
        state: &RolloutState,
        stored: &Meta,
        situation: &Situation,
        waits: impl FnOnce(&Pass) -> Waits,
        pass: &mut Pass,
    ) {
        let mut summary = state.summary();
        if situation.awaits_nodes && state.rollout().conclusion().is_none() {
            summary.conclusion = None;
        }
        // Validation mostly ends within the first interval, and then needs no write of its own.
        let is_due = self.status_interval.get_or_insert(interval(state, pass.now)).is_over(pass.now);
        self.status_postponed = !is_due && !is_decisive(state, &summary, situation);
        if self.status_postponed || pass.requests.is_unanswered(&Key::RolloutStatus) {
            return;
        }
        let wanted = match situation.is_replanning {
            true => state.blank_status(waits(pass), pass.now),
            false => state.status(&summary, situation.validated, waits(pass), pass.now),
        };
        if state.rollout().status.as_ref() == Some(&wanted) {
            pass.requests.abandon(&Key::RolloutStatus);
        } else if pass.send(Key::RolloutStatus, Request::SetStatus(stored.reference.clone(), json!(wanted))) {
            self.status_interval = Some(interval(state, pass.now));
            if wanted.validated && !state.rollout().status.as_ref().is_some_and(|status| status.validated) {
                warn_of_empty_waves(state, pass);
            }
        }
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        let status = self.status_interval.filter(|_| self.status_postponed);
        let progress = self.progress_interval.filter(|_| !self.progress_is_current);
        earliest([status, progress].map(|interval| Some(interval?.end)))
    }
}

/// Whether work waits for the status to be stored: its conclusion, the end of validation, nodes that were left out,
/// the end of a wave, or a new plan.
fn is_decisive(state: &RolloutState, summary: &Summary, situation: &Situation) -> bool {
    let (rollout, status) = (state.rollout(), state.rollout().status.as_ref());
    if rollout.conclusion().is_some() {
        return false;
    }
    if situation.is_replanning {
        return !state.has_blank_status();
    }
    summary.conclusion.is_some()
        || (situation.validated && !status.is_some_and(|status| status.validated))
        || (situation.validated && state.has_unstored() && summary.in_flight == 0 && !situation.is_dispatching)
        || (status.is_some()
            && summary.passed.clone().any(|wave| state.can_soak(wave) && state.stored_end(wave).is_none()))
}

/// A misspelt selector would leave its nodes to a later wave, without the limits that were meant for them.
fn warn_of_empty_waves(state: &RolloutState, pass: &mut Pass) {
    for message in state.wave_warnings() {
        pass.command(Command::Warn { about: state.rollout().spec.job.clone().into(), reason: "EmptyWave", message });
    }
}

fn interval(state: &RolloutState, now: Timestamp) -> Delay {
    let nodes = state.rollout().spec.targets.len() as u64;
    Delay::new(now, Duration::from_millis(MIN_INTERVAL_MILLIS + nodes * INTERVAL_MICROS_PER_NODE / 1000))
}

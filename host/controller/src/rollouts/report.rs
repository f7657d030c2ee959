//! Writes a rollout's status and publishes its progress: at once when they decide something, and otherwise
//! the more rarely the larger they are, so that the bytes written for each node do not grow with the fleet.

use std::time::Duration;

use jiff::Timestamp;
use phasegate_rollout::{CanaryState, PROGRESS_BYTES};
use tokio::time::Instant;

use super::operations::Key;
use super::worker::{Pass, Worker};

const MIN_INTERVAL: Duration = Duration::from_millis(200);
const INTERVAL_PER_NODE: Duration = Duration::from_micros(1500);

#[derive(Default)]
pub struct Reporter {
    next_status: Option<Instant>,
    next_progress: Option<Instant>,
    /// Nothing has changed since progress was published.
    current: bool,
    /// What has been published: whether tasks had started, and whether it held a conclusion.
    milestones: Option<(bool, bool)>,
}

impl Reporter {
    pub fn changed(&mut self) {
        self.current = false;
    }
}

impl Worker {
    pub fn report(&mut self, awaits_uncordon: bool, pass: &mut Pass) {
        let (Some(board), Some(stored)) = (&self.board, self.stored.clone()) else { return };
        let (rollout, reporter, now) = (board.rollout(), &mut self.reporter, Instant::now());
        let interval = MIN_INTERVAL + INTERVAL_PER_NODE * rollout.spec.targets.len() as u32;
        let is_due = |next: Option<Instant>| next.is_none_or(|next| now >= next);

        let milestones = (!self.tasks.is_empty(), rollout.conclusion().is_some());
        if reporter.current {
        } else if is_due(reporter.next_progress) || reporter.milestones != Some(milestones) {
            if let Some(progress) = board.progress(PROGRESS_BYTES) {
                self.rollouts.host.board.publish(&self.job_uid, &progress);
                (reporter.next_progress, reporter.milestones) = (Some(now + interval), Some(milestones));
            }
            reporter.current = true;
        } else {
            pass.wake_by(reporter.next_progress);
        }

        let (status, validated) = (rollout.status.as_ref(), self.dispatcher.has_validated());
        let mut survey = board.survey();
        if awaits_uncordon && rollout.conclusion().is_none() {
            survey.conclusion = None;
        }
        let decides = survey.conclusion.as_ref() != rollout.conclusion()
            || (rollout.conclusion().is_none() && validated && !status.is_some_and(|status| status.validated))
            || (board.has_unstored() && validated && survey.in_flight == 0 && !pass.again)
            || (survey.canary == CanaryState::Passed
                && status.is_some_and(|it| it.canaries_passed_at.is_none() && it.conclusion.is_none()));
        // Validation mostly ends within the interval, and then needs no write of its own.
        let next_status = *reporter.next_status.get_or_insert(now + interval);
        if !decides && now < next_status {
            return pass.wake_by(Some(next_status));
        }
        self.operations.explain(&mut pass.waits);
        let wanted = board.status(&survey, validated, std::mem::take(&mut pass.waits), Timestamp::now());
        if status != Some(&wanted) {
            reporter.next_status = Some(now + interval);
            let writer = self.rollouts.host.writer.clone();
            self.operations.start(Key::Rollout, async move {
                writer.set_status(&stored.reference(), serde_json::to_value(wanted)?).await.map(drop)
            });
        }
    }
}

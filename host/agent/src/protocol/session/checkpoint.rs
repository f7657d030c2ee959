//! Before a checkpoint step, a task that has waited asks the host whether all that its dispatch relied on still holds.
//!
//! Only lengths of time are measured, on the monotonic clock, so the node's wall clock plays no part.

use std::sync::atomic::Ordering;
use std::time::Duration;

use phasegate_contract::Step;
use tokio::time::{Instant, timeout};
use tracing::warn;

use super::Session;
use crate::protocol::entry::unique_word;
use crate::protocol::remote::TaskView;

/// A task that gets to its checkpoint this soon after the host checked it has not waited, and asks nothing.
const FRESH_FOR: Duration = Duration::from_secs(5);
/// An answer that comes later than this after its question may have been on its way for long, so the agent asks again.
const MAX_ANSWER_DELAY: Duration = Duration::from_secs(15);
/// A node counts as offline if its question cannot be written within this time.
const OFFLINE_AFTER: Duration = Duration::from_secs(10);

impl Session<'_> {
    /// Resolves when the step may start, or to false when the task is told to stop. It keeps `checked_at` up to date.
    pub(super) async fn may_start(&self, step: &Step, checked_at: &mut Option<Instant>) -> bool {
        let task = self.remote.view().task;
        let is_fresh = task.spec.hold.is_none() && checked_at.is_some_and(|time| time.elapsed() <= FRESH_FOR);
        if is_fresh || !task.is_checkpoint(step) {
            return true;
        }
        loop {
            let (word, asked_at) = (unique_word(), Instant::now());
            let ask = self.remote.write(|stored| self.entry.lock().asking(stored, &step.name, &word));
            if !self.confirmed_on_node.load(Ordering::Relaxed) {
                ask.await;
            } else if timeout(OFFLINE_AFTER, ask).await.is_err() {
                warn!("the API server is out of reach; going on, as the task was confirmed on the node");
                *checked_at = Some(Instant::now());
                return true;
            }
            let answer = |view: &TaskView| match self.task(view).stop_reason() {
                Some(_) => Some(false),
                None => (view.task.spec.cleared.as_ref() == Some(&word)).then_some(true),
            };
            let may_start = self.remote.until(answer).await;
            if !may_start || asked_at.elapsed() <= MAX_ANSWER_DELAY {
                *checked_at = Some(Instant::now());
                return may_start;
            }
        }
    }
}

//! When a rollout that makes no progress counts as stalled.

use jiff::Timestamp;
use phasegate_api::{NodeRollout, NodeRolloutStatus, RolloutPhase};
use phasegate_contract::Duration;

const DEFAULT_STALL_AFTER: Duration = Duration::from_secs(3600);
/// A wait that names a nearer time than this is only being tried again, and may go on like that for ever.
const MIN_SCHEDULED_WAIT: Duration = Duration::from_secs(300);

/// The time for `status`, which is about to replace the rollout's. It moves only with progress, or past a wait that is to
/// end at `waits_end_at`, so it causes no write of its own.
pub(super) fn stalls_at(
    rollout: &NodeRollout,
    status: &NodeRolloutStatus,
    waits_end_at: Option<Timestamp>,
    now: Timestamp,
) -> Option<Timestamp> {
    if status.conclusion.is_some() || status.phase == RolloutPhase::Paused || !status.awaiting_approval.is_empty() {
        return None;
    }
    let policy = &rollout.spec.policy;
    let patience = policy.stall_after.unwrap_or(DEFAULT_STALL_AFTER);
    // A task that is out has its own time first.
    let of_tasks = policy.timeout.filter(|_| status.totals.running > 0).unwrap_or_default();
    let unchanged =
        rollout.status.as_ref().filter(|stored| (stored.totals, &stored.stage) == (status.totals, &status.stage));
    let due = unchanged.and_then(|stored| stored.stalls_at).unwrap_or_else(|| patience.after(of_tasks.after(now)));
    let scheduled = waits_end_at.filter(|end| *end > due && *end > patience.min(MIN_SCHEDULED_WAIT).after(now));
    Some(scheduled.map_or(due, |end| patience.after(end)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    #[test]
    fn only_progress_or_a_wait_with_a_distant_end_puts_a_stall_off() {
        let stored = NodeRolloutStatus { stalls_at: Some(at(3600)), ..Default::default() };
        let rollout = NodeRollout { status: Some(stored.clone()), ..NodeRollout::new("a", Default::default()) };
        let idle = |end: Option<i64>, now| stalls_at(&rollout, &stored, end.map(at), at(now));
        assert_eq!(idle(None, 5000), Some(at(3600)));
        assert_eq!(idle(Some(5010), 5000), Some(at(3600)), "a plugin that keeps failing is asked every ten seconds");
        assert_eq!(idle(Some(90_000), 10), Some(at(93_600)));

        let mut moved = stored.clone();
        moved.totals.succeeded = 1;
        assert_eq!(stalls_at(&rollout, &moved, None, at(5000)), Some(at(8600)));
        moved.awaiting_approval.waves = vec![1];
        assert_eq!(stalls_at(&rollout, &moved, None, at(5000)), None);
    }
}

//! `ttlAfterFinished`: removes a job that ended long enough ago, or only its tasks if the job would come back.

use jiff::Timestamp;
use phasegate_api::JobRef;
use phasegate_api::names::annotation;
use phasegate_contract::Duration;
use serde_json::json;

use crate::job::Job;
use crate::meta::Meta;
use crate::pass::Pass;
use crate::protocol::{JobState, Key, Request};
use crate::state::RolloutState;

/// Nothing wakes a run that has ended when a node is released or another job ends, so one that is kept looks again.
const LOOK_AGAIN: Duration = Duration::from_secs(30);

/// Asks for the removal if it is due, and otherwise gives the time at which to look again.
pub(crate) fn advance(state: &RolloutState, stored: &Meta, job: &Job, pass: &mut Pass) -> Option<Timestamp> {
    let due = due_at(state, job);
    let is_due = due.is_some_and(|due| due <= pass.now);
    let request = (is_due && !is_still_needed(state, pass)).then(|| match job.view.would_return {
        true => Request::Patch(
            stored.reference.clone(),
            json!({"metadata": {"annotations": {annotation::TASKS_REMOVED: "true"}}}),
        ),
        false => Request::Delete(JobRef::clone(&job.reference).into()),
    });
    pass.want(Key::Expiry, request);
    if is_due { Some(LOOK_AGAIN.after(pass.now)) } else { due }
}

fn due_at(state: &RolloutState, job: &Job) -> Option<Timestamp> {
    let rollout = state.rollout();
    let ttl = rollout.spec.policy.ttl_after_finished.or(job.view.plugins.as_ref()?.operator.ttl_after_finished)?;
    let is_done = rollout.sheds_tasks() && job.view.would_return;
    (job.view.state == JobState::Final && !is_done).then_some(ttl.after(rollout.ended_at()?))
}

/// Its tasks hold a node or explain a broken one, or they keep an older job from undoing their work.
fn is_still_needed(state: &RolloutState, pass: &Pass) -> bool {
    let (shared, rollout) = (&pass.shared, state.rollout());
    let mut tasks = (0..rollout.spec.targets.len()).flat_map(|position| state.tasks_of(position));
    shared.turns.has_older_unfinished(pass.run, &rollout.spec.job)
        || tasks.any(|task| {
            let mark = shared.fleet.get(&task.spec.node_name).and_then(|node| node.broken.as_ref());
            task.locks_node() || mark.is_some_and(|mark| task.metadata.name.as_ref() == Some(&mark.task))
        })
}

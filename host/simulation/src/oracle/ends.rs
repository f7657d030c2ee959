//! What must be so at the end of a history's last phases.

use super::{Check, Facts, Invariant, ensure};
use crate::api::Resource;

/// Once no fault and no wait is left.
pub fn check_all_ended(facts: &Facts) -> Check {
    let stored = facts.stored;
    let job = stored.all(Resource::Job).find(|job| !job.has_ended() || job.is_deleting());
    let rollout = stored.all(Resource::Rollout).find(|it| it.rollout().conclusion().is_none());
    let task = stored.all(Resource::Task).find(|it| it.task().locks_node());
    let unfinished = job.or(rollout).or(task).map(|object| object.key.to_string());
    ensure!(unfinished.is_none(), Invariant::JobsEnd, "{unfinished:?} never ends");
    Ok(())
}

/// Once every job has been deleted.
pub fn check_nothing_left(facts: &Facts) -> Check {
    let stored = facts.stored;
    let ours = [Resource::Job, Resource::Rollout, Resource::Task, Resource::Order]
        .into_iter()
        .flat_map(|resource| stored.all(resource));
    let pods = stored.all(Resource::Pod).filter(|pod| pod.owner_task().is_some());
    let nodes = stored.all(Resource::Node).filter(|node| node.cordoned_by().is_some());
    let left: Vec<_> = ours.chain(pods).chain(nodes).map(|object| object.key.to_string()).collect();
    ensure!(left.is_empty(), Invariant::NothingLeft, "every job is deleted, and {left:?} stay");
    Ok(())
}

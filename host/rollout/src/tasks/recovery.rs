//! How a node stands after a task has changed it and not succeeded. The task keeps the node's lock until that is known.

use jiff::Timestamp;
use phasegate_api::NodeTask;
use phasegate_contract::{Recovery, StepOutcome};

use super::heartbeats::Pulse;
use crate::broken::Breakage;
use crate::fleet::NodeFacts;

pub(super) const AWAITS_RECOVERY: &str = "the task did not succeed, and the node has yet to show that it is well";

#[derive(Debug)]
pub(super) enum Finding<'a> {
    NotYet {
        next_look: Option<Timestamp>,
    },
    /// The mark goes on the node first, because the task lets go of it with its own write.
    Mark(&'a NodeFacts, Breakage),
    Store(Recovery),
}

/// `node` is the node that has the task's node name now.
pub(super) fn examine<'a>(
    task: &NodeTask,
    node: Option<&'a NodeFacts>,
    is_skipped: bool,
    listen: impl FnOnce(&NodeFacts) -> Pulse,
) -> Finding<'a> {
    let Some(node) = node.filter(|node| node.uid == task.spec.node_uid) else {
        return Finding::Store(Recovery::Released);
    };
    let mut cleanups = task.results().iter().filter(|result| task.step(&result.name).is_some_and(|step| step.cleanup));
    let has_cleaned_up = cleanups.clone().next().is_some() || task.status.as_ref().is_some_and(|it| it.rolled_back);
    let failed_cleanup = cleanups.find(|result| result.outcome != StepOutcome::Succeeded);
    let own_mark = node.broken.as_ref().filter(|mark| Some(&mark.task) == task.metadata.name.as_ref());
    // A late report of a failed rollback makes the mark of a node that was only silent a lasting one.
    if own_mark.is_some_and(|mark| !mark.ends_when_ready || failed_cleanup.is_none()) {
        return Finding::Store(Recovery::Broken);
    }
    if is_skipped && own_mark.is_none() {
        return Finding::Store(Recovery::Released);
    }
    let job = &task.spec.job;
    if let Some(failed) = failed_cleanup {
        let reason = format!("step {} of {job} failed to undo a change: {}", failed.name, failed.message);
        return Finding::Mark(node, Breakage { reason, ends_when_ready: false });
    }
    match listen(node) {
        Pulse { is_heard: true, .. } if node.is_ready() => {
            Finding::Store(if has_cleaned_up { Recovery::RolledBack } else { Recovery::Ready })
        }
        Pulse { is_overdue: false, next_look, .. } => Finding::NotYet { next_look },
        Pulse { is_heard, .. } => {
            let sign = if is_heard { "was not Ready" } else { "sent no heartbeat" };
            Finding::Mark(
                node,
                Breakage { reason: format!("it {sign} after a change by {job}"), ends_when_ready: true },
            )
        }
    }
}

//! Whether the host's word on a node after a failed change is true, and whether it keeps a broken node out of service.

use jiff::{SignedDuration, Timestamp};
use phasegate_api::{NodeTask, TaskPhase};
use phasegate_contract::{Recovery, StepOutcome};

use super::{Check, Facts, Invariant, Oracle, ensure};
use crate::api::{Object, Resource};
use crate::scenario::{CHANGE, UNDO};

/// A read that was on its way when the host began to listen can be this much older.
const READ_LATENCY: SignedDuration = SignedDuration::from_secs(8);

/// Whether the node has been alive at some time from `since` on.
pub fn was_alive(facts: &Facts, node: &str, since: Timestamp) -> bool {
    facts.silent_since.get(node).is_none_or(|silent| *silent + READ_LATENCY >= since)
}

/// A task whose change has run, and that has not succeeded, keeps its node until the host has looked at that.
pub fn check_failure_keeps_node(name: &str, task: &NodeTask) -> Check {
    let has_changed = task.spec.disruptive && task.results().iter().any(|result| result.name == CHANGE);
    let is_settled = task.phase() == TaskPhase::Succeeded
        || task.spec.recovery.is_some()
        || task.status.as_ref().is_some_and(|status| status.cause.is_some());
    ensure!(
        !has_changed || is_settled || task.locks_node(),
        Invariant::BrokenNodes,
        "{name} lets go of its node unseen"
    );
    Ok(())
}

impl Oracle {
    /// Checks a finding that has just been stored. `ended_at` is when the task ended.
    pub(super) fn check_recovery(&mut self, facts: &Facts, name: &str, task: &NodeTask, ended_at: Timestamp) -> Check {
        let (spec, undo) = (&task.spec, task.results().iter().find(|result| result.name == UNDO));
        let is_alive = was_alive(facts, &spec.node_name, ended_at);
        let is_gone = facts.stored.with_uid(Resource::Node, &spec.node_uid).is_none();
        let (outcome, is_true) = match spec.recovery {
            Some(Recovery::RolledBack) => {
                ("recovery: rolled back", is_alive && undo.is_some_and(|it| it.outcome == StepOutcome::Succeeded))
            }
            Some(Recovery::Ready) => ("recovery: ready", is_alive && undo.is_none()),
            Some(Recovery::Broken) => ("recovery: broken", self.nodes.marked_for.contains(name)),
            _ => ("recovery: released", is_gone || self.is_skipped(task)),
        };
        ensure!(is_true, Invariant::FreshHealth, "{name} says {:?} of its node, which is not so", spec.recovery);
        self.reached.insert(outcome);
        Ok(())
    }

    /// Checks a write of the host's that changes the mark on a node.
    pub(super) fn check_mark(&mut self, facts: &Facts, old: &Object, new: &Object) -> Check {
        let (node, broken) = (&new.key, Invariant::BrokenNodes);
        let Some(mark) = new.broken() else {
            let mark = old.broken().unwrap_or_default();
            let is_repaired = self.nodes.repaired.contains(&mark.task);
            ensure!(new.is_ready() && (mark.ends_when_ready || is_repaired), broken, "the host finds {node} well");
            self.reached.insert(if mark.ends_when_ready { "broken: came back" } else { "broken: repaired" });
            return Ok(());
        };
        // Nobody waits in line for a zone that a broken node fills.
        self.note_disturbance();
        ensure!(new.is_cordoned(), broken, "the host marks {node} and does not cordon it");
        let task = facts.stored.named(Resource::Task, &mark.task).map(|it| it.task());
        let undo_failed =
            task.iter().flat_map(|it| it.results()).any(|it| it.name == UNDO && it.outcome != StepOutcome::Succeeded);
        ensure!(!undo_failed || !mark.ends_when_ready, broken, "the mark on {node} forgets that its rollback failed");
        let was_down = self.rollouts.once_down.contains(&new.uid) || self.nodes.once_silent.contains(&node.name);
        ensure!(undo_failed || was_down, broken, "the host marks {node}, with which nothing has been wrong");
        self.nodes.marked_for.insert(mark.task);
        match new.cordoned_by() {
            Some(_) if !old.is_cordoned() => self.nodes.cordoned_by_host.insert(new.uid.clone()),
            Some(_) => false,
            None => self.nodes.cordoned_by_host.remove(&new.uid),
        };
        self.reached.insert(if undo_failed { "broken: rollback failed" } else { "broken: not back" });
        Ok(())
    }
}

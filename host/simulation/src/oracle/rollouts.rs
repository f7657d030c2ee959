//! Checks on each stored version of a NodeRollout, and on the progress that is published for it.

use std::collections::{BTreeMap, BTreeSet};

use phasegate_api::names::FINALIZER;
use phasegate_api::{Edition, Exclusion, NodeRollout, Target};
use phasegate_contract::{Cause, Ending, NodeState, ObjectRef, Progress, Superseded, Unavailable};
use serde_json::Value;

use super::blockers::job_is_active;
use super::membership::WaveKind;
use super::recount::{Recount, positions};
use super::waves::check_results;
use super::{Actor, Check, Facts, Invariant, Oracle, ensure};
use crate::api::{Change, Resource};
use crate::plugins::OBJECTION;

#[derive(Default)]
pub struct Memory {
    /// Every final state that a node has had, by rollout UID and position.
    final_states: BTreeMap<(String, usize), NodeState>,
    /// The UIDs of the rollouts whose status has been emptied for a new plan.
    replanned: BTreeSet<String>,
    /// The UIDs of the nodes that have ever been NotReady.
    pub once_down: BTreeSet<String>,
}

impl Oracle {
    pub(super) fn check_rollout_change(&mut self, facts: &Facts, actor: Actor, change: &Change) -> Check {
        let (name, Some(old)) = (&change.key.name, &change.old) else { return Ok(()) };
        let job_uid = &old.rollout().spec.job.uid;
        let holds = |object: &crate::api::Object| object.finalizers().any(|it| it == FINALIZER);
        if holds(old) && !change.new.as_deref().is_some_and(holds) {
            ensure!(!job_is_active(facts.stored, job_uid), Invariant::RunsOnce, "{name} goes while its job goes on");
            let mut tasks = facts.stored.all(Resource::Task).filter(|task| task.task().spec.job.uid == *job_uid);
            let left = tasks.find(|task| holds(task) || !task.is_deleting()).map(|task| &task.key.name);
            ensure!(left.is_none(), Invariant::NothingLeft, "{name} goes before {left:?}");
        }
        let Some(new) = &change.new else { return Ok(()) };
        let (before, after) = (old.rollout(), new.rollout());
        let skips = after.spec.skipped_nodes.iter().skip(before.spec.skipped_nodes.len());
        self.work.skips.extend(skips.map(|node| (job_uid.clone(), node.clone())));
        if actor == Actor::Host {
            let job = facts.stored.with_uid(Resource::Job, job_uid);
            let may_delete = old.is_deleting() || job.is_none_or(|job| job.is_deleting());
            ensure!(!new.is_deleting() || may_delete, Invariant::Identity, "{name} is deleted while its job exists");
            let plan = |it: &NodeRollout| (Edition::of(&it.spec.frozen_job), it.spec.targets.clone());
            let is_validated = |it: &NodeRollout| it.status.as_ref().is_some_and(|status| status.validated);
            let is_excluding = |it: &NodeRollout| it.status.as_ref().is_some_and(|status| !status.excluded.is_empty());
            let is_replanned = plan(before) != plan(after)
                || (is_validated(before) && !is_validated(after))
                || (is_excluding(before) && !is_excluding(after));
            if is_replanned {
                ensure!(!self.has_dispatched(job_uid), Invariant::EditsApply, "{name} is planned anew after a task");
                ensure!(!is_excluding(after), Invariant::EditsApply, "{name} keeps results of its old plan");
                let steering = |it: &NodeRollout| (it.spec.paused, it.spec.cancelled, it.spec.skipped_nodes.clone());
                ensure!(steering(before) == steering(after), Invariant::EditsApply, "{name} loses a pause or a skip");
                self.rollouts.final_states.retain(|(uid, _), _| *uid != new.uid);
                self.rollouts.replanned.insert(new.uid.clone());
                self.reached.extend((plan(before) != plan(after)).then_some("rollout: planned anew"));
            }
            let may_edit = before.spec == after.spec || is_replanned || !job_is_active(facts.stored, job_uid);
            ensure!(may_edit, Invariant::OnlyOurOwn, "the host edits the spec of {name} while its job goes on");
            self.check_status(facts, name, before, after)?;
        }
        self.check_node_states(facts, after)
    }

    fn check_status(&mut self, facts: &Facts, name: &str, before: &NodeRollout, after: &NodeRollout) -> Check {
        let (Some(status), spec) = (&after.status, &after.spec) else { return Ok(()) };
        if let Some(earlier) = before.status.as_ref().filter(|earlier| earlier.conclusion.is_some()) {
            let result = |it: &'_ phasegate_api::NodeRolloutStatus| {
                (it.conclusion.clone(), it.totals, it.phase, it.excluded.clone(), it.results.clone())
            };
            ensure!(
                result(earlier) == result(status),
                Invariant::FinalResults,
                "{name} changes its result after its end"
            );
            return Ok(());
        }
        let was_excluded =
            |position| before.status.iter().flat_map(|it| &it.excluded).flat_map(positions).any(|at| at == position);
        for entry in &status.excluded {
            for position in positions(entry).filter(|position| !was_excluded(*position)) {
                self.check_exclusion(facts, after, &spec.targets[position], entry)?;
            }
        }
        let Some(conclusion) = &status.conclusion else { return Ok(()) };
        let recount = Recount::new(after, facts.stored);
        let (ending, totals) = (recount.ending(), recount.totals());
        ensure!(
            ending == Some(conclusion.ending),
            Invariant::TrueResults,
            "{name} ends {:?}, not {ending:?}",
            conclusion.ending
        );
        ensure!(
            totals == status.totals,
            Invariant::TrueResults,
            "{name} ends with {:?}, not {totals:?}",
            status.totals
        );
        check_results(&recount)?;
        let failed_wave = recount.failed_wave().map(|wave| (wave.kind, wave.members.is_empty()));
        self.note_cases([
            ("wave: over its tolerance", matches!(failed_wave, Some((WaveKind::Counted | WaveKind::Whole, false)))),
            ("wave: none of it could run", matches!(failed_wave, Some((WaveKind::Counted | WaveKind::Whole, true)))),
        ]);
        let is_explained = conclusion.ending == Ending::Succeeded || !conclusion.reason.is_empty();
        ensure!(is_explained, Invariant::NamedWaits, "{name} fails and does not say why");
        self.reached.insert(match conclusion.ending {
            Ending::Succeeded => "rollout: succeeded",
            Ending::ToleranceExceeded => "rollout: over its tolerance",
            Ending::CanaryFailed => "rollout: canary failed",
            Ending::NoNodes => "rollout: no nodes",
            _ => "rollout: cancelled",
        });
        Ok(())
    }

    /// A node is left out only for a reason that has been true.
    fn check_exclusion(&mut self, facts: &Facts, rollout: &NodeRollout, target: &Target, entry: &Exclusion) -> Check {
        let (spec, was_down) = (&rollout.spec, self.rollouts.once_down.contains(&target.uid));
        let (name, is_true) = match (entry.cause, entry.state, spec.policy.unavailable.unwrap_or_default()) {
            (Some(Cause::Missing), NodeState::Rejected, _) => {
                ("node: missing", facts.stored.with_uid(Resource::Node, &target.uid).is_none())
            }
            (Some(Cause::Operator), NodeState::Skipped, _) => {
                ("node: skipped by hand", spec.skipped_nodes.contains(&target.name))
            }
            (Some(Cause::NotReady), NodeState::Rejected, Unavailable::Fail)
            | (Some(Cause::NotReady), NodeState::Skipped, Unavailable::Skip) => ("node: not Ready", was_down),
            (Some(Cause::NotReady), NodeState::Rejected, Unavailable::Wait) => {
                let deadline = spec.policy.unavailable_deadline.zip(rollout.metadata.creation_timestamp.as_ref());
                (
                    "node: not Ready in time",
                    was_down && deadline.is_some_and(|(it, began)| facts.now >= it.after(began.0)),
                )
            }
            (Some(Cause::Superseded), state, _) => {
                let policy = if state == NodeState::Skipped { Superseded::Skip } else { Superseded::Fail };
                let is_policy = spec.policy.superseded.unwrap_or_default() == policy;
                ("node: superseded", is_policy && self.is_superseded(rollout, &target.uid))
            }
            (None, NodeState::Skipped, _) => ("node: skipped by a plugin", entry.reason == OBJECTION),
            (None, NodeState::Rejected, _)
                if ["had no room", "did not come free"].iter().any(|it| entry.reason.contains(it)) =>
            {
                let deadline = spec.policy.unavailable_deadline.zip(rollout.metadata.creation_timestamp.as_ref());
                ("node: stuck", deadline.is_some_and(|(it, began)| facts.now >= it.after(began.0)))
            }
            (None, NodeState::Rejected, _) => {
                ("node: rejected", entry.reason == OBJECTION || entry.reason.contains("injected"))
            }
            _ => ("", false),
        };
        ensure!(is_true, Invariant::TrueResults, "{} leaves out {} with {entry:?}", spec.job.name, target.name);
        self.reached.insert(name);
        Ok(())
    }

    pub(super) fn check_node_states(&mut self, facts: &Facts, rollout: &NodeRollout) -> Check {
        let recount = Recount::new(rollout, facts.stored);
        let uid = rollout.metadata.uid.clone().unwrap_or_default();
        for (position, row) in recount.rows.iter().enumerate() {
            let (key, state, node) = ((uid.clone(), position), recount.shown_state(row), &row.target.name);
            match self.rollouts.final_states.get(&key) {
                Some(_) if recount.is_dismantled() => {}
                Some(was) => {
                    ensure!(
                        *was == state,
                        Invariant::FinalResults,
                        "{node} was {was:?} in {}, and is {state:?}",
                        rollout.spec.job.name
                    );
                }
                None if state.is_final() => drop(self.rollouts.final_states.insert(key, state)),
                None => {}
            }
        }
        Ok(())
    }

    /// A plugin copies what it is shown into its job, so it is shown no final result that is not stored.
    pub fn check_progress(&self, facts: &Facts, job_uid: &str, progress: &Progress) -> Check {
        let Some(rollout) = facts.stored.rollout_of(job_uid) else { return Ok(()) };
        let (name, uid) = (&rollout.spec.job.name, rollout.metadata.uid.clone().unwrap_or_default());
        let is_stored = progress.conclusion.is_none() || progress.conclusion.as_ref() == rollout.conclusion();
        ensure!(is_stored, Invariant::FinalResults, "{name} is shown a conclusion that is not stored");
        // A host that has yet to hear of its own emptying of the status still shows the old plan's results.
        let is_between_plans = self.rollouts.replanned.contains(&uid) && !self.has_dispatched(job_uid);
        if is_between_plans || Recount::new(rollout, facts.stored).is_dismantled() {
            return Ok(());
        }
        for (position, node) in progress.nodes.iter().enumerate().filter(|(_, node)| node.state.is_final()) {
            let stored = self.rollouts.final_states.get(&(uid.clone(), position));
            ensure!(
                stored == Some(&node.state),
                Invariant::FinalResults,
                "{name} is shown {node:?}, but {stored:?} is stored"
            );
        }
        Ok(())
    }
}

/// `Complete` tells a pipeline that the nodes are back in service.
pub fn check_cordons_lifted(facts: &Facts, target: &ObjectRef, status: &Value) -> Check {
    let cached = facts.cache.with_uid(Resource::Rollout, &target.uid).map(|it| it.rollout());
    let Some(rollout) = cached.filter(|it| it.conclusion().is_none() && !status["conclusion"].is_null()) else {
        return Ok(());
    };
    let is_unseen = facts.cache.tasks().any(|task| task.spec.job == rollout.spec.job && task.awaits_recovery());
    ensure!(!is_unseen, Invariant::BrokenNodes, "{target} ends before the host has looked at a node that failed");
    for node in facts.cache.all(Resource::Node) {
        let owner = node.cordoned_by().and_then(|name| facts.cache.named(Resource::Task, name)).map(|it| it.task());
        let is_left = owner.is_some_and(|task| task.spec.job == rollout.spec.job && !task.holds_node())
            && node.broken().is_none();
        ensure!(!is_left, Invariant::NothingLeft, "{target} ends before the cordon on {} is lifted", node.key);
    }
    Ok(())
}

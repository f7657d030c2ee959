//! Checks on each stored version of a NodeTask.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_api::{NodeRollout, NodeTask, TaskPhase};
use phasegate_contract::{Cause, NodeState, Policy, StepOutcome};
use phasegate_rollout::{HOST_CLAIM, Request};

use super::blockers::{job_is_active, zone_limit, zone_of};
use super::recount::{Recount, is_skipped_by_step};
use super::recovery::check_failure_keeps_node;
use super::{Actor, Check, Facts, Invariant, Oracle, ensure};
use crate::api::{Change, Resource};
use crate::plugins::OBJECTION;
use crate::scenario::CHANGE;

#[derive(Default)]
pub struct Memory {
    /// The job UID, node name and stage of every task there has been.
    made: BTreeSet<(String, String, String)>,
    /// When each task ended, by UID.
    pub ended_at: BTreeMap<String, Timestamp>,
    /// The UIDs of the tasks that the machine told to stop while their rollout, as it knew it, had halted.
    stopped_by_halt: BTreeSet<String>,
    /// The zones or their limits have changed since, so a limit may rightly be exceeded for a time.
    pub zones_changed: bool,
}

impl Oracle {
    pub fn note_new_limits(&mut self) {
        self.tasks.zones_changed = true;
    }

    pub(super) fn check_task_change(&mut self, facts: &Facts, actor: Actor, change: &Change) -> Check {
        let name = &change.key.name;
        let (old, new) = (change.old.as_ref().map(|it| it.task()), change.new.as_ref().map(|it| it.task()));
        match (old, new) {
            (None, Some(task)) => {
                self.note_task_stored(task);
                self.check_new_task(facts, name, task)?;
            }
            (Some(old), Some(new)) => {
                self.note_task_updated(facts, new);
                self.check_task_update(facts, name, old, new)?;
                if actor == Actor::Host {
                    self.check_host_update(facts, name, old, new)?;
                }
            }
            _ => {}
        }
        let Some(task) = old else { return Ok(()) };
        let let_go =
            |task: &NodeTask| task.metadata.finalizers.iter().flatten().all(|it| it != phasegate_api::names::FINALIZER);
        if actor == Actor::Host && new.is_none_or(let_go) {
            let is_over = facts.stored.rollout_of(&task.spec.job.uid).is_none_or(|it| it.conclusion().is_some());
            ensure!(!task.locks_node(), Invariant::NodeLock, "{name} is removed while it holds its node");
            let is_over = is_over && !job_is_active(facts.stored, &task.spec.job.uid);
            ensure!(is_over, Invariant::RunsOnce, "{name} is removed while its job goes on");
        }
        facts.stored.rollout_of(&task.spec.job.uid).map_or(Ok(()), |rollout| self.check_node_states(facts, rollout))
    }

    fn check_new_task(&mut self, facts: &Facts, name: &str, task: &NodeTask) -> Check {
        let spec = &task.spec;
        let is_first = self.tasks.made.insert((spec.job.uid.clone(), spec.node_name.clone(), spec.stage.clone()));
        ensure!(is_first, Invariant::RunsOnce, "{name} is made twice");
        let Some(rollout) = facts.stored.rollout_of(&spec.job.uid).filter(|it| it.conclusion().is_none()) else {
            return Err(Invariant::FinalResults.broken(format!("{name} is made after its rollout's end")));
        };
        self.note_task(task, &rollout.spec.policy);
        let recount = Recount::new(rollout, facts.stored);
        let row = recount.position(&spec.node_name).map(|at| &recount.rows[at]);
        let Some(row) = row.filter(|row| row.target.uid == spec.node_uid) else {
            return Err(Invariant::Identity.broken(format!("{name} is for a node that is not a target")));
        };
        ensure!(row.exclusion.is_none(), Invariant::FinalResults, "{name} is for a node that was left out");
        let stage = recount.open_stage().map(|stage| &rollout.spec.stages[stage]);
        let in_order = row.state == NodeState::Running && stage.is_some_and(|stage| stage.name == spec.stage);
        ensure!(in_order, Invariant::StageOrder, "{name} starts while the stage is {stage:?}");

        let holders = || facts.stored.tasks().filter(|it| it.locks_node() && it.metadata.name != task.metadata.name);
        let Some(zone) = zone_of(facts.stored, &spec.node_uid) else { return Ok(()) };
        let sharer = holders().find(|it| it.spec.node_uid == spec.node_uid && (it.spec.disruptive || spec.disruptive));
        let sharer = sharer.and_then(|it| it.metadata.name.as_ref());
        ensure!(sharer.is_none(), Invariant::NodeLock, "{name} shares its node with {sharer:?}");

        let operator = &facts.plugins.operator;
        let limit = zone_limit(facts.stored, zone, &Policy::default(), operator);
        if let Some(limit) = limit.filter(|_| spec.disruptive && !self.tasks.zones_changed) {
            // Work on a broken node takes no slot of its own.
            let takes_slot = |it: &NodeTask| it.spec.disruptive && it.spec.repairs.is_none();
            let others =
                holders().filter(|it| takes_slot(it) && zone_of(facts.stored, &it.spec.node_uid) == Some(zone));
            ensure!(
                !takes_slot(task) || others.count() < limit,
                Invariant::ZoneLimit,
                "{name} exceeds the operator's limit of {limit}"
            );
        }
        Ok(())
    }

    fn check_task_update(&mut self, facts: &Facts, name: &str, old: &NodeTask, new: &NodeTask) -> Check {
        let result = |task: &NodeTask| task.status.as_ref().map(|it| (it.phase, it.reason.clone(), it.cause));
        let is_kept = !old.phase().is_final() || result(old) == result(new);
        ensure!(is_kept, Invariant::FinalResults, "{name} had ended as {:?}", result(old));
        ensure!(new.results().starts_with(old.results()), Invariant::FinalResults, "{name} has lost a step's result");
        self.check_results(facts, name, new, &new.results()[old.results().len()..])?;
        check_failure_keeps_node(name, new)?;
        if old.spec.recovery != new.spec.recovery {
            ensure!(old.spec.recovery.is_none(), Invariant::FinalResults, "{name} changes its word on its node");
            let ended_at = self.tasks.ended_at[new.metadata.uid.as_deref().unwrap_or_default()];
            self.check_recovery(facts, name, new, ended_at)?;
        }
        if old.phase().is_final() || !new.phase().is_final() {
            return Ok(());
        }
        if new.holds_node() {
            // Nobody waits in line behind a task that may never let go.
            self.note_disturbance();
        }
        self.tasks.ended_at.insert(new.metadata.uid.clone().unwrap_or_default(), facts.now);
        self.reached.insert(match new.phase() {
            TaskPhase::Succeeded => "task: succeeded",
            TaskPhase::Failed => "task: failed",
            TaskPhase::Unknown => "task: unknown",
            TaskPhase::TimedOut if new.holds_node() => "task: timed out while claimed",
            TaskPhase::TimedOut => "task: timed out unclaimed",
            _ if is_skipped_by_step(new) => "task: skipped by its step",
            _ => "task: cancelled",
        });
        if new.phase() == TaskPhase::Succeeded {
            let passed = |step| new.results().iter().any(|it| it.name == step && it.outcome == StepOutcome::Succeeded);
            self.nodes.repaired.extend(new.spec.repairs.clone());
            let gated = new.spec.disruptive && self.policy_of(new).health_gate.is_some();
            ensure!(passed(CHANGE), Invariant::TrueResults, "{name} succeeds without its change");
            ensure!(!gated || passed("policy/health-gate"), Invariant::PolicySteps, "{name} skips its health gate");
        } else {
            let has_reason = new.status.as_ref().is_some_and(|status| !status.reason.is_empty());
            ensure!(has_reason, Invariant::NamedWaits, "{name} ends {} and does not say why", new.phase());
        }
        Ok(())
    }

    /// A `job set` that raises the tolerance can land before this request does.
    pub(super) fn note_stop_request(&mut self, facts: &Facts, request: &Request) {
        let Request::Patch(target, patch) = request else { return };
        let task = facts.cache.with_uid(Resource::Task, &target.uid).filter(|_| !patch["spec"]["cancel"].is_null());
        let rollout = task.and_then(|task| facts.cache.rollout_of(&task.task().spec.job.uid));
        if rollout.is_some_and(|rollout| Recount::new(rollout, facts.cache).halt().is_some()) {
            self.tasks.stopped_by_halt.insert(target.uid.clone());
        }
    }

    /// A task that waits is stopped only if its rollout has halted or its node no longer qualifies.
    fn check_stop_at_checkpoint(&mut self, name: &str, task: &NodeTask) -> Check {
        let (spec, reason) = (&task.spec, task.spec.cancel.as_deref().unwrap_or_default());
        let has_halted = task.metadata.uid.as_ref().is_some_and(|uid| self.tasks.stopped_by_halt.contains(uid));
        let (outcome, is_true) = match spec.left_out.map(|left_out| left_out.cause) {
            None => ("checkpoint: halted", has_halted),
            Some(None) => ("checkpoint: left out", reason == OBJECTION || reason.contains("had no room")),
            Some(Some(_)) => ("checkpoint: not Ready", self.rollouts.once_down.contains(&spec.node_uid)),
        };
        ensure!(is_true, Invariant::TrueResults, "{name} is told to stop for no reason");
        let has_changed = task.results().iter().any(|result| result.name == CHANGE);
        ensure!(!has_changed, Invariant::CheckedAgain, "{name} is stopped at a checkpoint after its change");
        self.reached.insert(outcome);
        Ok(())
    }

    /// The host stops, approves, releases or times out a task only when it has grounds to.
    fn check_host_update(&mut self, facts: &Facts, name: &str, old: &NodeTask, new: &NodeTask) -> Check {
        let (spec, rollout) = (&new.spec, facts.stored.rollout_of(&new.spec.job.uid));
        let node_is_gone = facts.stored.with_uid(Resource::Node, &spec.node_uid).is_none();
        let is_skipped = rollout.is_some_and(|it| it.spec.skipped_nodes.contains(&spec.node_name));
        let is_cancelled = rollout.is_none_or(|it| it.cancel_reason().is_some());

        let takes_claim = old.claim().is_some_and(|claim| claim != HOST_CLAIM) && new.claim() != old.claim();
        ensure!(
            !takes_claim || node_is_gone || is_skipped,
            Invariant::NodeLock,
            "the host takes {name} from its agent"
        );
        let is_approved = rollout.is_some_and(|it: &NodeRollout| it.approves(&spec.node_name));
        ensure!(
            old.spec.approved || !spec.approved || is_approved,
            Invariant::PolicySteps,
            "nobody has approved {name}"
        );
        if old.spec.cancel != spec.cancel && !is_cancelled {
            self.check_stop_at_checkpoint(name, new)?;
        }
        if old.phase().is_final() {
            return Ok(());
        }
        match (new.phase(), new.status.as_ref().and_then(|status| status.cause)) {
            (_, Some(cause)) => {
                let is_true = if cause == Cause::Missing { node_is_gone } else { is_skipped };
                ensure!(is_true, Invariant::TrueResults, "{name} ends with the false cause {cause:?}");
            }
            (TaskPhase::Cancelled, _) => {
                let is_deleted = new.metadata.deletion_timestamp.is_some();
                ensure!(
                    spec.cancel.is_some() || is_deleted,
                    Invariant::TrueResults,
                    "{name} is cancelled for no reason"
                );
            }
            (TaskPhase::TimedOut, _) => {
                let began = old.metadata.creation_timestamp.as_ref().map_or(facts.now, |time| time.0);
                // The deadline is set before the create is sent, and the create may take the write timeout to land.
                let had_its_time = spec.timeout.after(began).duration_since(facts.now).as_secs() <= 7;
                let is_due = had_its_time && old.spec.deadline.is_some_and(|deadline| facts.now >= deadline);
                ensure!(is_due, Invariant::Deadlines, "{name} times out before its deadline");
            }
            _ => {}
        }
        Ok(())
    }
}

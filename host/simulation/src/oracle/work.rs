//! What really ran on the nodes, as agents and kubelets report it, and whether the stored results match it.

use std::collections::{BTreeMap, BTreeSet};

use phasegate_api::NodeTask;
use phasegate_contract::{Policy, Run, StepOutcome, StepResult};

use super::nodes::must_leave;
use super::recount::is_skipped_by_step;
use super::{Actor, Check, Facts, Invariant, Oracle, ensure};
use crate::api::{Change, Resource};
use crate::scenario::{CHANGE, UNDO};

#[derive(Default)]
pub struct Memory {
    /// Every task there has been, as it was made and with its rollout's policy, by UID.
    tasks: BTreeMap<String, (NodeTask, Policy)>,
    /// Every step that has started, by task UID and step name, with its outcome once it has stopped.
    steps: BTreeMap<(String, String), Option<StepOutcome>>,
    /// The name of every order there has been.
    orders: BTreeSet<String>,
    /// The job UID and node name of each skip. A person has then taken the node from the task, whatever still runs.
    pub skips: Vec<(String, String)>,
}

fn uid(task: &NodeTask) -> String {
    task.metadata.uid.clone().unwrap_or_default()
}

impl Oracle {
    pub(super) fn note_task(&mut self, task: &NodeTask, policy: &Policy) {
        self.work.tasks.insert(uid(task), (task.clone(), policy.clone()));
    }

    pub(super) fn policy_of(&self, task: &NodeTask) -> &Policy {
        &self.work.tasks[&uid(task)].1
    }

    pub(super) fn is_skipped(&self, task: &NodeTask) -> bool {
        self.work.skips.iter().any(|(job, node)| *job == task.spec.job.uid && *node == task.spec.node_name)
    }

    /// Gives the task that a pod or an order works for.
    pub fn check_start(&mut self, facts: &Facts, task_uid: &str, step: &str) -> Check<NodeTask> {
        let task = self.work.tasks[task_uid].0.clone();
        self.check_work_start(facts, &task, step).map(|()| task)
    }

    pub fn check_work_start(&mut self, facts: &Facts, task: &NodeTask, step: &str) -> Check {
        let (name, spec) = (task.metadata.name.as_deref().unwrap_or_default(), &task.spec);
        let earlier = self.work.steps.insert((uid(task), step.into()), None);
        ensure!(earlier.is_none(), Invariant::RunsOnce, "step {step} of {name} runs twice");
        ensure!(!is_skipped_by_step(task), Invariant::PolicySteps, "step {step} of {name} runs after a skip");
        // A pod is bound to its node by name, so nothing keeps it from a node that has just taken that name.
        let node = facts.stored.with_uid(Resource::Node, &spec.node_uid);
        let Some(node) = node.filter(|_| !self.is_skipped(task)) else { return Ok(()) };

        let stored = facts.stored.with_uid(Resource::Task, &uid(task)).map(|stored| stored.task());
        let Some(stored) = stored.filter(|stored| stored.claim().is_some()) else {
            return Err(
                Invariant::RunsOnce.broken(format!("step {step} of {name} starts after the task let go of its node"))
            );
        };
        let running = self
            .work
            .steps
            .iter()
            .filter(|(key, outcome)| outcome.is_none() && (&*key.0, &*key.1) != (&uid(task), step));
        let other = running.map(|((uid, _), _)| &self.work.tasks[uid].0).find(|other| {
            other.spec.node_uid == spec.node_uid
                && (other.spec.disruptive || spec.disruptive)
                && !self.is_skipped(other)
        });
        let other = other.and_then(|other| other.metadata.name.as_ref());
        ensure!(other.is_none(), Invariant::NodeLock, "step {step} of {name} starts while {other:?} works on the node");
        if step != CHANGE {
            return Ok(());
        }
        let needs_approval = spec.steps.iter().any(|step| step.name == "Confirm");
        ensure!(!needs_approval || stored.spec.approved, Invariant::PolicySteps, "{name} changes its node unapproved");
        if spec.disruptive && self.policy_of(task).drain.is_some() && !self.nodes.uncordoned_by_hand.contains(&node.uid)
        {
            ensure!(node.is_cordoned(), Invariant::PolicySteps, "{name} changes a node that is not cordoned");
            let mut pods = facts.stored.all(Resource::Pod).filter(|pod| pod.node_name() == spec.node_name);
            let left = pods.find(|pod| must_leave(pod)).map(|pod| &pod.key.name);
            ensure!(left.is_none(), Invariant::PolicySteps, "{name} changes a node that still has {left:?}");
            self.reached.insert("drain: done");
        }
        Ok(())
    }

    /// The host makes an order under a name of its own, starts it once, and leaves it alone while its work goes on.
    pub(super) fn check_order_change(&mut self, facts: &Facts, actor: Actor, change: &Change) -> Check {
        let key = &change.key;
        match (actor, &change.old, &change.new) {
            (_, None, _) => {
                ensure!(self.work.orders.insert(key.name.clone()), Invariant::RunsOnce, "the name of {key} is reused");
            }
            (Actor::Host, Some(old), Some(_)) => {
                ensure!(old.phase().is_empty(), Invariant::RunsOnce, "the host writes to {key}, which has started");
            }
            (Actor::Host, Some(old), None) => {
                let task = &self.work.tasks[old.owner_task().unwrap_or_default().1].0;
                let is_released =
                    self.is_skipped(task) || facts.stored.with_uid(Resource::Node, &task.spec.node_uid).is_none();
                ensure!(old.phase() != "Running" || is_released, Invariant::NodeLock, "the host deletes {key} at work");
                self.reached.extend((!old.has_ended() && !is_released).then_some("order: withdrawn"));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn note_work_ended(&mut self, task: &NodeTask, step: &str, outcome: StepOutcome) {
        self.work.steps.insert((uid(task), step.into()), Some(outcome));
    }

    /// Checks results that have just been stored.
    pub(super) fn check_results(&mut self, facts: &Facts, name: &str, task: &NodeTask, added: &[StepResult]) -> Check {
        for StepResult { name: step, outcome, .. } in added {
            let runs_on_node = task.spec.steps.iter().any(|it| it.name == *step && !matches!(it.run, Run::Host(_)));
            let ran = self.work.steps.get(&(uid(task), step.clone())).copied().flatten();
            let is_true = match outcome {
                StepOutcome::Succeeded => ran == Some(StepOutcome::Succeeded),
                StepOutcome::Failed => ran != Some(StepOutcome::Succeeded),
                StepOutcome::Unknown => true,
            };
            ensure!(
                !runs_on_node || is_true,
                Invariant::TrueResults,
                "{name} records {step} as {outcome:?}, not {ran:?}"
            );
            self.reached.extend(match (step.as_str(), outcome) {
                ("policy/drain", StepOutcome::Failed) => Some("drain: timed out"),
                ("policy/health-gate", StepOutcome::Failed) => Some("health gate: failed"),
                ("policy/health-gate", _) => Some("health gate: passed"),
                ("Confirm", StepOutcome::Succeeded) => Some("task: approved"),
                (UNDO, _) if task.stop_reason().is_some() => Some("task: cleaned up"),
                _ => None,
            });
        }
        let lets_go = task.claim().is_none() && facts.stored.with_uid(Resource::Node, &task.spec.node_uid).is_some();
        let still_runs = || self.work.steps.iter().any(|(key, outcome)| outcome.is_none() && key.0 == uid(task));
        ensure!(
            !lets_go || self.is_skipped(task) || !still_runs(),
            Invariant::NodeLock,
            "{name} lets go while its step runs"
        );
        Ok(())
    }
}

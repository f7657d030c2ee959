//! Checks on what the host does to nodes and their pods: cordons, evictions and the health gate.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus, TaskPhase};
use phasegate_contract::{HostAction, Next, ObjectRef, Run, StepOutcome};
use serde::Deserialize;
use serde_json::Value;

use super::recovery::was_alive;
use super::{Actor, Check, Facts, Invariant, Oracle, ensure};
use crate::api::{Change, Object, Resource};
use crate::scenario::UNDO;

#[derive(Default)]
pub struct Memory {
    /// The UIDs of the nodes whose present cordon the host made and has not handed over.
    pub cordoned_by_host: BTreeSet<String>,
    /// The UIDs of the nodes that a person has ever uncordoned, which undoes a drain.
    pub uncordoned_by_hand: BTreeSet<String>,
    /// The names of the nodes that have ever stopped their heartbeats.
    pub once_silent: BTreeSet<String>,
    /// The names of the tasks for which a node has been marked broken.
    pub marked_for: BTreeSet<String>,
    /// The names of those whose node a later task has changed with success.
    pub repaired: BTreeSet<String>,
    /// Since when the host's cache has shown each node Ready without a break, by name.
    ready_since: BTreeMap<String, Timestamp>,
}

/// Whether a drain has to evict the pod.
pub fn must_leave(pod: &Object) -> bool {
    let stays =
        !pod.value["metadata"]["ownerReferences"].is_null() || pod.annotation("kubernetes.io/config.mirror").is_some();
    !stays && !pod.has_ended()
}

fn is_at_uncordon(task: &NodeTask) -> bool {
    let next = Next::after(&task.spec.steps, task.results());
    let is_next = matches!(next, Next::Run(index) if task.spec.steps[index].run == Run::Host(HostAction::Uncordon));
    is_next || task.results().last().is_some_and(|result| result.name == "policy/uncordon")
}

impl Oracle {
    pub fn note_new_host(&mut self, facts: &Facts) {
        let ready = facts.cache.all(Resource::Node).filter(|node| node.is_ready());
        self.nodes.ready_since = ready.map(|node| (node.key.name.clone(), facts.now)).collect();
    }

    pub fn note_silence(&mut self, node: &str) {
        self.nodes.once_silent.insert(node.into());
    }

    pub fn note_cached_node(&mut self, now: Timestamp, name: &str, old: Option<&Object>, new: Option<&Object>) {
        if old.map(|node| &node.value["status"]) != new.map(|node| &node.value["status"]) {
            self.nodes.ready_since.remove(name);
            self.nodes.ready_since.extend(new.filter(|node| node.is_ready()).map(|_| (name.into(), now)));
        }
    }

    pub(super) fn check_health_gate(&self, facts: &Facts, target: &ObjectRef, status: &Value) -> Check {
        let last = status["results"].as_array().and_then(|results| results.last());
        let cached = facts.cache.with_uid(Resource::Task, &target.uid).map(|task| task.task());
        let Some(task) = cached.filter(|_| last.is_some_and(|last| last["name"] == "policy/health-gate")) else {
            return Ok(());
        };
        let status = NodeTaskStatus::deserialize(status).expect("the machine writes readable statuses");
        let (Some([result]), Some(gate)) =
            (status.results.get(task.results().len()..), &self.policy_of(task).health_gate)
        else {
            return Ok(());
        };
        let began = task.status.as_ref().and_then(|status| status.step_started_at).unwrap_or(facts.now);
        let ready_since = self.nodes.ready_since.get(&task.spec.node_name);
        let is_right = match result.outcome {
            StepOutcome::Succeeded => {
                ready_since.is_some_and(|since| facts.now >= gate.stable_for.after(began.max(*since)))
            }
            _ => {
                let was_down = ready_since.is_none() || self.nodes.once_silent.contains(&task.spec.node_name);
                was_down && facts.now >= gate.timeout.after(began)
            }
        };
        let is_proven = was_alive(facts, &task.spec.node_name, gate.stable_for.after(began));
        let has_passed = result.outcome == StepOutcome::Succeeded;
        ensure!(is_proven || !has_passed, Invariant::FreshHealth, "{target} passes its health gate with a silent node");
        let can_undo = task.stop_reason().is_none() && task.step(UNDO).is_some();
        ensure!(has_passed || !can_undo || status.step == UNDO, Invariant::FreshHealth, "{target} is not rolled back");
        ensure!(is_right, Invariant::PolicySteps, "the health gate of {target} ends {:?} too soon", result.outcome);
        Ok(())
    }

    pub(super) fn check_node_change(&mut self, facts: &Facts, actor: Actor, change: &Change) -> Check {
        let (Some(old), Some(new)) = (&change.old, &change.new) else {
            self.tasks.zones_changed |= change.old.is_some();
            ensure!(actor != Actor::Host, Invariant::OnlyOurOwn, "the host creates or deletes {}", change.key);
            return Ok(());
        };
        let (node, own, memory) = (&change.key, Invariant::OnlyOurOwn, &mut self.nodes);
        let relabelled = old.value["metadata"]["labels"] != new.value["metadata"]["labels"];
        self.tasks.zones_changed |= relabelled;
        if actor != Actor::Host {
            self.rollouts.once_down.extend((!new.is_ready()).then(|| new.uid.clone()));
            if old.is_cordoned() && !new.is_cordoned() {
                memory.cordoned_by_host.remove(&new.uid);
                memory.uncordoned_by_hand.insert(new.uid.clone());
            }
            return Ok(());
        }
        ensure!(!relabelled && old.annotation("touched") == new.annotation("touched"), own, "the host relabels {node}");
        if old.broken() != new.broken() {
            return self.check_mark(facts, old, new);
        }
        let owner = old.cordoned_by().and_then(|name| facts.stored.named(Resource::Task, name)).map(|it| it.task());
        let keeps_cordon = owner.is_some_and(|task| {
            task.spec.keep_failed_cordoned
                && matches!(task.phase(), TaskPhase::Failed | TaskPhase::Unknown | TaskPhase::TimedOut)
        });
        match (old.is_cordoned(), new.is_cordoned()) {
            (false, true) => {
                ensure!(new.cordoned_by().is_some(), own, "the host cordons {node} and does not say for which task");
                memory.cordoned_by_host.insert(new.uid.clone());
            }
            (true, false) => {
                ensure!(
                    memory.cordoned_by_host.remove(&new.uid),
                    own,
                    "the host lifts a cordon on {node} that is not its own"
                );
                ensure!(
                    new.broken().is_none(),
                    Invariant::BrokenNodes,
                    "the host lifts the cordon on the broken {node}"
                );
                let is_due = owner.is_none_or(|task| is_at_uncordon(task) || !task.locks_node() && !keeps_cordon);
                ensure!(is_due, Invariant::PolicySteps, "the host lifts the cordon on {node} while its task needs it");
                self.reached.insert("cordon: lifted");
            }
            (true, true) if new.cordoned_by().is_none() => {
                ensure!(keeps_cordon, Invariant::NothingLeft, "the host abandons its cordon on {node}");
                memory.cordoned_by_host.remove(&new.uid);
                self.reached.insert("cordon: kept after a failure");
            }
            (true, true) => {
                let is_for_repair = new.broken().is_some() && old.cordoned_by().is_some();
                ensure!(
                    is_for_repair || old.cordoned_by() == new.cordoned_by(),
                    own,
                    "the host takes over the cordon on {node}"
                );
            }
            (false, false) => {}
        }
        Ok(())
    }

    pub(super) fn check_pod_change(&mut self, actor: Actor, change: &Change) -> Check {
        let Some(pod) = change.old.as_ref().filter(|pod| actor == Actor::Host && pod.owner_task().is_none()) else {
            return Ok(());
        };
        ensure!(must_leave(pod), Invariant::OnlyOurOwn, "the host removes {}, which a drain leaves", change.key);
        self.reached.insert("drain: pod evicted");
        Ok(())
    }
}

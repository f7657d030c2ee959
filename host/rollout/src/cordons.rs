//! Our cordons. Each is made in one guarded patch with an annotation that names its task, and only those are lifted.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::names::annotation::CORDONED_BY;
use phasegate_api::{NodeTask, TaskPhase};
use serde_json::{Value, json};

use crate::fleet::NodeFacts;
use crate::pass::Shared;
use crate::protocol::{Command, Key, Reply, Request};
use crate::requests::Requests;

pub(crate) fn cordon(node: &NodeFacts, task: &str) -> Request {
    patch(node, Some(task), json!({"unschedulable": true}))
}

pub(crate) fn lift(node: &NodeFacts) -> Request {
    patch(node, None, json!({"unschedulable": null}))
}

/// Leaves the node as it is, and no longer ours.
fn disown(node: &NodeFacts) -> Request {
    patch(node, None, json!({}))
}

fn patch(node: &NodeFacts, owner: Option<&str>, spec: Value) -> Request {
    Request::Patch(node.reference(), json!({"metadata": {"annotations": {CORDONED_BY: owner}}, "spec": spec}))
}

/// Lifts each cordon whose task no longer holds its node, however the task ended or went.
///
/// It goes by node and belongs to no run, because a cordon can outlive its task and its rollout.
#[derive(Debug)]
pub(crate) struct CordonSweeper {
    requeued: BTreeSet<String>,
    requests: Requests,
    /// By node: the Event to publish once a cordon that is being left to the operator has been.
    warnings: BTreeMap<String, Command>,
}

impl Default for CordonSweeper {
    fn default() -> Self {
        Self { requeued: BTreeSet::new(), requests: Requests::new(None), warnings: BTreeMap::new() }
    }
}

impl CordonSweeper {
    pub fn requeue(&mut self, node: &str) {
        self.requeued.insert(node.into());
    }

    pub fn replied(&mut self, node: &str, reply: &Reply, now: Timestamp, shared: &mut Shared) {
        self.requests.replied(&Key::Node(node.into()), reply, now);
        shared.commands.extend(self.warnings.remove(node).filter(|_| reply.is_ok()));
        self.requeue(node);
    }

    /// `tasks` are those of all runs, by name.
    pub fn advance(&mut self, tasks: &HashMap<String, Arc<NodeTask>>, now: Timestamp, shared: &mut Shared) {
        for key in self.requests.take_retries(now) {
            if let Key::Node(node) = key {
                self.requeued.insert(node);
            }
        }
        for name in std::mem::take(&mut self.requeued) {
            let key = Key::Node(name.clone());
            let task_of = |node: &NodeFacts| tasks.get(node.cordoned_by.as_ref()?);
            let Some(node) = shared.fleet.get(&name).filter(|node| is_left_over(node, task_of(node))) else {
                self.requests.abandon(&key);
                continue;
            };
            let kept_for = task_of(node).filter(|task| node.unschedulable && keeps_cordon(task));
            let request = if kept_for.is_some() { disown(node) } else { lift(node) };
            let Some(command) = self.requests.send(key, "", request, now) else { continue };
            if let Some(NodeTask { spec, .. }) = kept_for.map(Arc::as_ref) {
                let job = &spec.job;
                let message = format!("{job} failed here and leaves the node cordoned; `kubectl uncordon` lifts that");
                self.warnings.insert(name, Command::Warn { about: node.reference(), reason: "LeftCordoned", message });
            }
            shared.commands.push(command);
        }
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.requests.next_retry()
    }
}

/// Whether the node has our annotation and should not. `task` is the one that the annotation names.
fn is_left_over(node: &NodeFacts, task: Option<&Arc<NodeTask>>) -> bool {
    let is_held = task.is_some_and(|task| task.holds_node() && task.spec.node_name == node.name);
    // A cordon that someone else has lifted is not ours any more, should they make another.
    node.cordoned_by.is_some() && !(is_held && node.unschedulable)
}

fn keeps_cordon(task: &NodeTask) -> bool {
    task.spec.keep_failed_cordoned
        && matches!(task.phase(), TaskPhase::Failed | TaskPhase::Unknown | TaskPhase::TimedOut)
}

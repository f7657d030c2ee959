//! Our cordons. Each is made in one guarded patch with an annotation that names its task, and only those are lifted.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::names::annotation::CORDONED_BY;
use phasegate_api::{NodeTask, TaskPhase};
use serde_json::{Value, json};

use crate::broken;
use crate::fleet::NodeFacts;
use crate::pass::Shared;
use crate::protocol::{Command, Key, Reply, Request};
use crate::requests::Requests;
use crate::time::{Timers, earliest};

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

/// A Node's JSON as it would be without our cordon, so that a guard which avoids cordoned nodes does not hold a task
/// for what that task has done itself.
pub fn without_our_cordon(json: Arc<str>) -> Arc<str> {
    let mut node: Value = serde_json::from_str(&json).unwrap_or_default();
    if node["metadata"]["annotations"][CORDONED_BY].is_null() {
        return json;
    }
    if let Some(taints) = node.pointer_mut("/spec/taints").and_then(Value::as_array_mut) {
        taints.retain(|taint| taint["key"] != "node.kubernetes.io/unschedulable");
    }
    let lifted = json!({"metadata": {"annotations": {CORDONED_BY: null}}, "spec": {"unschedulable": null}});
    json_patch::merge(&mut node, &lifted);
    node.to_string().into()
}

/// Lifts each cordon that neither its task nor a broken node needs any more, however the task ended or went, and takes
/// the mark off each broken node that is well again.
///
/// It goes by node and belongs to no run, because both can outlive their task and its rollout.
#[derive(Debug)]
pub(crate) struct CordonSweeper {
    requeued: BTreeSet<String>,
    requests: Requests,
    /// When each broken node will have been well for long enough.
    recoveries: Timers<String>,
    /// By node: the Event to publish once a cordon that is being left to the operator has been.
    warnings: BTreeMap<String, Command>,
}

impl Default for CordonSweeper {
    fn default() -> Self {
        let (requeued, recoveries, warnings) = Default::default();
        Self { requeued, requests: Requests::new(None), recoveries, warnings }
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
        self.requeued.extend(self.recoveries.take_due(now));
        for name in std::mem::take(&mut self.requeued) {
            let (key, node) = (Key::Node(name.clone()), shared.fleet.get(&name));
            let well_at = node.and_then(|node| broken::well_at(node, tasks.values().map(Arc::as_ref)));
            self.recoveries.set(&name, well_at.filter(|time| now < *time));
            if let Some(node) = node.filter(|_| well_at.is_some_and(|time| time <= now)) {
                shared.commands.extend(self.requests.send(key, "", broken::unmark(node), now));
                continue;
            }
            let task_of = |node: &NodeFacts| tasks.get(node.cordoned_by.as_ref()?);
            let Some(node) = node.filter(|node| is_left_over(node, task_of(node))) else {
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
        earliest([self.requests.next_retry(), self.recoveries.next()])
    }
}

/// Whether the node has our annotation and should not. `task` is the one that the annotation names.
fn is_left_over(node: &NodeFacts, task: Option<&Arc<NodeTask>>) -> bool {
    let is_held =
        node.broken.is_some() || task.is_some_and(|task| task.locks_node() && task.spec.node_name == node.name);
    // A cordon that someone else has lifted is not ours any more, should they make another.
    node.cordoned_by.is_some() && !(is_held && node.unschedulable)
}

fn keeps_cordon(task: &NodeTask) -> bool {
    task.spec.keep_failed_cordoned
        && matches!(task.phase(), TaskPhase::Failed | TaskPhase::Unknown | TaskPhase::TimedOut)
}

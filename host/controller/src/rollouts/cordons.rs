//! Our cordons. Each is made in one guarded patch with an annotation that names its task, and only those are lifted.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use phasegate_api::names::annotation::CORDONED_BY;
use phasegate_api::{NodeTask, TaskPhase};
use phasegate_cluster::{Writer, kind_of};
use phasegate_contract::{EventType, Kind, ObjectRef};
use phasegate_rollout::NodeFacts;
use serde_json::{Value, json};

use super::Rollouts;
use super::operations::{Key, Operations, Outcome};
use super::shared::Task;
use super::worker::{Pass, Worker};
use crate::clock::until;

pub async fn cordon(writer: &Writer, node: &NodeFacts, task: &str) -> Outcome {
    patch(writer, node, Some(task), json!({"unschedulable": true})).await
}

pub async fn lift(writer: &Writer, node: &NodeFacts) -> Outcome {
    patch(writer, node, None, json!({"unschedulable": null})).await
}

/// Leaves the node as it is, and no longer ours.
async fn disown(writer: &Writer, node: &NodeFacts) -> Outcome {
    patch(writer, node, None, json!({})).await
}

async fn patch(writer: &Writer, node: &NodeFacts, owner: Option<&str>, spec: Value) -> Outcome {
    let patch = json!({"metadata": {"annotations": {CORDONED_BY: owner}}, "spec": spec});
    writer.patch(&reference(node), patch).await.map(drop)
}

fn reference(node: &NodeFacts) -> ObjectRef {
    let Kind { api_version, kind } = kind_of::<Node>();
    let (name, uid, resource_version) = (node.name.clone(), node.uid.clone(), node.resource_version.clone());
    ObjectRef { api_version, kind, namespace: None, name, uid, resource_version }
}

fn keeps_cordon(task: &NodeTask) -> bool {
    task.spec.keep_failed_cordoned
        && matches!(task.phase(), TaskPhase::Failed | TaskPhase::Unknown | TaskPhase::TimedOut)
}

impl Rollouts {
    /// Lifts each cordon whose task no longer holds its node, however the task ended or went.
    pub(super) async fn sweep_cordons(self: &Arc<Self>) {
        let mut operations = Operations::default();
        loop {
            operations.begin_pass();
            let due: Vec<_> = {
                let shared = self.current();
                let is_held = |node: &NodeFacts| {
                    node.cordoned_by.as_ref().is_some_and(|task| shared.ledger.holds(task, &node.name))
                };
                // A cordon that someone has lifted is not ours any more, should they make another.
                shared.fleet.cordoned().filter(|node| !node.unschedulable || !is_held(node)).cloned().collect()
            };
            for node in due {
                let task =
                    node.cordoned_by.as_ref().and_then(|task| self.stores.tasks.peek(None, task)).and_then(Task::read);
                let kept_for =
                    task.filter(|it| node.unschedulable && keeps_cordon(&it.task)).map(|it| it.task.spec.job.clone());
                let host = self.host.clone();
                operations.start(Key::Node(node.name.clone()), async move {
                    let Some(job) = kept_for else { return lift(&host.writer, &node).await };
                    disown(&host.writer, &node).await?;
                    let message =
                        format!("{job} failed here and leaves the node cordoned; `kubectl uncordon` lifts that");
                    host.events.say(&reference(&node), EventType::Warning, "LeftCordoned", &message);
                    Ok(())
                });
            }
            let retry_at = operations.end_pass();
            tokio::select! {
                () = self.sweep.notified() => {}
                () = operations.next() => {}
                () = until(retry_at) => {}
            }
        }
    }
}

impl Worker {
    /// Whether the sweep has yet to deal with the cordon of a task that is over.
    pub fn awaits_uncordon(&self, pass: &mut Pass) -> bool {
        let shared = self.rollouts.current();
        let is_over = |task: &String| self.tasks.contains_key(task) && !self.live.contains(task);
        let nodes = shared.fleet.cordoned().filter(|node| node.cordoned_by.as_ref().is_some_and(is_over));
        nodes.inspect(|node| pass.waits.add(&node.name, "", "the host has yet to lift its cordon")).count() > 0
    }
}

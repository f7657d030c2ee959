//! Upgrades by real agents, in which the world changes while a task waits, or the new version breaks its node.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod broken;
mod checkpoints;

use phasegate_api::NodeTask;
use serde_json::{Value, json};

use crate::agent::node::NEW;
use crate::harness::{Rig, eventually};
use crate::kubeedge::{UPGRADE, annotated, job};

async fn start() -> Rig {
    let rig = Rig::start("node-upgrade").await;
    rig.configure("node-upgrade", "settings: {maxUsagePercent: 100, eligibleNodes: kubernetes.io/os}").await;
    rig
}

/// An upgrade of these nodes, not yet created.
fn upgrade(name: &str, nodes: &[&str], policy: &str) -> Value {
    let spec = json!({"version": NEW, "image": "team/beacon", "nodeNames": nodes});
    annotated(job(UPGRADE, name, spec), "rollout", policy)
}

/// Waits until the job's task on the node passes `check`.
async fn task(rig: &Rig, job: &str, node: &str, check: impl Fn(&NodeTask) -> bool) -> NodeTask {
    let poll = async || {
        let mut tasks = rig.list("NodeTask").await;
        tasks.retain(|task| task["spec"]["job"]["name"] == job && task["spec"]["nodeName"] == node);
        let task = tasks.pop().ok_or("no task")?;
        let seen = format!("hold {}, status {}", task["spec"]["hold"], task["status"]);
        serde_json::from_value(task).ok().filter(&check).ok_or(seen)
    };
    eventually(&format!("the task of {job} on {node}"), poll).await
}

async fn is_cordoned(rig: &Rig, node: &str) -> bool {
    rig.get("Node", node).await["spec"]["unschedulable"] == true
}

async fn job_command(rig: &Rig, verb: &str, job: &str) -> String {
    rig.phasegate(&["job", verb, &format!("{UPGRADE}/{job}")]).await.ok()
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    words.iter().for_each(|words| assert!(text.contains(words), "{words:?} is not in:\n{text}"));
}

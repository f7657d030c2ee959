//! NodeRebootJobs on real agents, whose reboot command kills the agent. The test then plays the node's next boot.

use phasegate_api::names::annotation::BROKEN;
use phasegate_testbed::nodes;
use serde_json::{Value, json};

use super::node::{Node, OLD};
use crate::harness::{Rig, eventually};

const KIND: &str = "NodeRebootJob";
const KILL: &str = "kill -KILL $PPID";

#[tokio::test]
async fn a_node_reboots_once_or_is_skipped_or_is_broken() {
    let rig = &Rig::start("node-reboot").await;
    // The command must go on when the shutdown has stopped the agent, and may fail in that shutdown.
    let graceful = "kill -TERM $PPID; while [ -e /proc/$PPID/exe ]; do sleep 0.05; done";
    tokio::join!(
        a_sentinel_that_stays_costs_one_reboot(rig),
        the_shutdown_is_no_failure(rig, "graceful", format!("{graceful}; touch down")),
        the_shutdown_is_no_failure(
            rig,
            "noisy",
            "(sleep 1; kill -KILL $PPID; touch down) >/dev/null 2>&1 & exit 1".into()
        ),
        a_lost_journal_is_no_reason_to_reboot_again(rig),
        a_node_that_stays_away_is_broken_and_stops_the_job(rig),
    );
}

/// A node whose reboot command counts itself, and then runs `shutdown`.
async fn node<'a>(rig: &'a Rig, name: &'static str, shutdown: &str) -> Node<'a> {
    let folder = rig.dir().join(name);
    let command = json!(["sh", "-c", format!("cd \"$0\"; echo reboot >>calls; {shutdown}"), folder]);
    Node::with(rig, name, json!({"reboot": {"command": command, "sentinelFile": folder.join("sentinel")}})).await
}

impl Node<'_> {
    async fn go_down(&mut self) {
        eventually("the agent to be killed", async || self.agent.as_mut().unwrap().exit_status().is_some()).await;
    }

    fn boot(&mut self) {
        self.write("boot-id", "second\n");
        self.start_agent();
        self.heartbeats_with(&[OLD]);
    }
}

async fn start(rig: &Rig, name: &str, nodes: &[&str], only_if_needed: bool) {
    let metadata = json!({"name": name, "annotations": {"phasegate.dev/rollout": "healthGate: {stableFor: 1s}"}});
    let spec = json!({"nodeNames": nodes, "onlyIfNeeded": only_if_needed});
    let job = json!({"apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": KIND, "metadata": metadata, "spec": spec});
    rig.apply_value(&job).await;
}

/// The job's phase, and the state and message of its first group of results.
async fn ended(rig: &Rig, name: &str) -> String {
    let is_final = |job: &Value| matches!(job["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
    let status = &rig.wait_for(KIND, name, is_final).await["status"];
    let words = [&status["phase"], &status["results"][0]["state"], &status["results"][0]["message"]];
    words.map(|word| word.as_str().unwrap_or_default()).join(": ")
}

async fn assert_ends(rig: &Rig, name: &str, start: &str) {
    let ended = ended(rig, name).await;
    assert!(ended.starts_with(start), "{name}: {ended}");
}

async fn is_cordoned(node: &Node<'_>) -> bool {
    node.rig.get("Node", node.name).await["spec"]["unschedulable"] == true
}

async fn a_sentinel_that_stays_costs_one_reboot(rig: &Rig) {
    let mut node = node(rig, "due", KILL).await;
    start(rig, "early", &["due"], true).await;
    assert_ends(rig, "early", "Succeeded: Skipped: no reboot is needed: there is no ").await;

    node.write("sentinel", "");
    start(rig, "weekly", &["due"], true).await;
    node.go_down().await;
    // An agent that starts again before the node is down must not ask again.
    node.start_agent();
    eventually("the agent to resume", async || node.agent.as_ref().unwrap().log().contains("watching for")).await;
    assert!(is_cordoned(&node).await);
    node.boot();
    assert_ends(rig, "weekly", "Succeeded: Succeeded").await;
    assert!(!is_cordoned(&node).await);

    start(rig, "again", &["due"], true).await;
    assert_ends(rig, "again", "Succeeded: Skipped: no reboot is needed: the node has rebooted since ").await;
    for (name, code, expected) in [
        ("unneeded", 1, "Succeeded: Skipped: no reboot is needed"),
        ("unanswered", 2, "Failed: Failed: cannot tell whether the node needs a reboot"),
    ] {
        let command = json!(["sh", "-c", format!("exit {code}")]);
        node.change_config(json!({"reboot": {"sentinelFile": null, "sentinelCommand": command}}));
        start(rig, name, &["due"], true).await;
        assert_ends(rig, name, expected).await;
    }
    assert_eq!(node.calls(), ["reboot"]);
}

async fn the_shutdown_is_no_failure(rig: &Rig, name: &'static str, shutdown: String) {
    let mut node = node(rig, name, &shutdown).await;
    start(rig, name, &[name], false).await;
    node.wait_for_file("down").await;
    node.boot();
    assert_ends(rig, name, "Succeeded: Succeeded").await;
    assert_eq!(node.calls(), ["reboot"]);
}

async fn a_lost_journal_is_no_reason_to_reboot_again(rig: &Rig) {
    let mut node = node(rig, "forgetful", KILL).await;
    start(rig, "forgetful", &["forgetful"], false).await;
    node.go_down().await;
    std::fs::remove_dir_all(node.file("state")).unwrap();
    node.boot();
    assert_ends(rig, "forgetful", "Failed: Unknown: the task was claimed as").await;
    assert_eq!((node.calls(), is_cordoned(&node).await), (vec!["reboot".into()], false));
}

async fn a_node_that_stays_away_is_broken_and_stops_the_job(rig: &Rig) {
    let (mut lost, next) = (node(rig, "lost", KILL).await, node(rig, "next", KILL).await);
    nodes::heartbeat(&rig.client(), "lost", 2).await.unwrap();
    start(rig, "fatal", &["lost", "next"], false).await;
    lost.go_down().await;
    let task = rig.list("NodeTask").await.into_iter().find(|task| task["spec"]["nodeName"] == "lost").unwrap();
    let task = task["metadata"]["name"].as_str().unwrap();
    rig.patch("NodeTask", task, json!({"spec": {"deadline": "2000-01-01T00:00:00Z"}})).await;
    assert_ends(rig, "fatal", "Failed: Unknown: still broken: the task timed out").await;
    assert!(rig.get("Node", "lost").await["metadata"]["annotations"][BROKEN].is_string());
    assert!(is_cordoned(&lost).await && next.calls().is_empty());
    let advice = rig.phasegate(&["job", "explain", "noderebootjob/fatal"]).await.ok();
    assert!(advice.contains("phasegate job set noderebootjob/fatal --release lost"), "{advice}");
    assert!(!advice.lines().any(|line| line.trim() == "phasegate node release lost"), "{advice}");

    lost.boot();
    assert_eq!(super::node::summary(&lost.ended(task).await), "TimedOut: policy/cordon policy/drain Reboot");
    rig.phasegate(&["node", "release", "lost"]).await.ok();
    eventually("the cordon to be lifted", async || !is_cordoned(&lost).await).await;
    assert_eq!(lost.calls(), ["reboot"]);
}

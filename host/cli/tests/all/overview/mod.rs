//! `status`, `job list`, `node list` and `node history`, and what is left after `ttlAfterFinished`.

mod tools;

use phasegate_api::names::{annotation, label};
use serde_json::{Value, json};

use crate::harness::{Rig, eventually};
use crate::job_commands::assert_has;

pub const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");

pub fn upgrade(name: &str, version: &str, nodes: &[String], policy: &str) -> Value {
    json!({
        "apiVersion": "operations.kubeedge.io/v1alpha2",
        "kind": "NodeUpgradeJob",
        "metadata": {"name": name, "annotations": {annotation::ROLLOUT: policy}},
        "spec": {"version": version, "nodeNames": nodes},
    })
}

/// Simulated edge nodes at v1.20.0.
pub async fn edge_nodes(rig: &Rig, prefix: &str, count: usize, labels: &[(&str, &str)]) -> Vec<String> {
    let nodes = rig.simulated_nodes(prefix, count, &[&[EDGE], labels].concat()).await;
    for node in &nodes {
        rig.patch_status("Node", node, json!({"nodeInfo": {"kubeletVersion": "v1.31.0-kubeedge-v1.20.0"}})).await;
    }
    nodes
}

/// Marks a node as a task that broke it would.
pub async fn break_node(rig: &Rig, node: &str, task: &str) {
    let mark = json!({"reason": "its disk is gone", "job": "NodeUpgradeJob earlier", "task": task}).to_string();
    rig.patch("Node", node, json!({"metadata": {"annotations": {annotation::BROKEN: mark}}})).await;
}

/// Runs a command until it prints all of `parts`, and returns its exit code and all that it printed.
pub async fn says(rig: &Rig, words: &str, parts: &[&str]) -> (i32, String) {
    eventually(&format!("`{words}` to say {parts:?}"), async || {
        let output = rig.phasegate(&Vec::from_iter(words.split(' '))).await;
        let text = Vec::from_iter((output.stdout + &output.stderr).split_whitespace()).join(" ");
        if parts.iter().all(|part| text.contains(part)) { Ok((output.code.unwrap_or(-1), text)) } else { Err(text) }
    })
    .await
}

async fn names(rig: &Rig, words: &str) -> Vec<String> {
    let words = format!("job list -o json {words}");
    let jobs = rig.phasegate(&Vec::from_iter(words.split_whitespace())).await.json();
    jobs.as_array().into_iter().flatten().filter_map(|it| it["job"]["name"].as_str().map(Into::into)).collect()
}

#[tokio::test]
async fn status_says_what_needs_a_person_and_the_lists_say_the_rest() {
    let rig = Rig::start("node-upgrade").await;
    let _simulator = rig.spawn("simulate", &["dev", "simulate", "--delay", "50ms"]);
    let (good, bad) = (
        edge_nodes(&rig, "good", 3, &[]).await,
        edge_nodes(&rig, "bad", 1, &[(label::SIMULATE_FAIL, "Upgrade")]).await,
    );
    assert_eq!(says(&rig, "status", &["Nothing needs a person", "kinds node-upgrade", "4 nodes"]).await.0, 0);
    let watch = rig.spawn("watch", &["job", "list", "--watch"]);

    rig.apply_value(&upgrade("staged", "v1.21.0", &good, "canary: {nodes: 1, approval: true, soak: 1ms}")).await;
    rig.apply_value(&upgrade("doomed", "v1.21.0", &bad, "")).await;
    let needs = [
        "Needs a person (2)",
        "phasegate job approve nodeupgradejob/staged",
        "phasegate job explain nodeupgradejob/doomed",
    ];
    assert_eq!(says(&rig, "status", &needs).await.0, 3);
    says(&rig, "job status nodeupgradejob/staged", &["left, and 1 approval"]).await;
    says(&rig, "job list", &["nodeupgradejob/staged InProgress 1/3 0", "nodeupgradejob/doomed Failure 1/1 1"]).await;
    assert_eq!(names(&rig, "").await, ["staged", "doomed"]);
    assert_eq!(names(&rig, "nodeupgradejobs --state failed").await, ["doomed"]);
    assert_eq!(names(&rig, "--node good-2 --needs-person").await, ["staged"]);
    assert!(names(&rig, "-l team=other").await.is_empty());
    assert_has(&rig.phasegate(&["job", "list", "upgrades"]).await.failed(), &["nodeupgradejob"]);

    // With no host, the status still has the wait for the approval, and no view may show it.
    rig.stop_host().await;
    says(&rig, "job approve nodeupgradejob/staged --reason looks-fine", &["approved past its canaries"]).await;
    for words in ["job status nodeupgradejob/staged", "job explain nodeupgradejob/staged", "job list", "status"] {
        let (_, text) = says(&rig, words, &["no host holds"]).await;
        assert!(!text.contains("job approve"), "{text}");
    }
    says(&rig, "status", &["the host: no host leads"]).await;
    rig.start_host().await;
    assert_has(&rig.wait_for_event("staged", "Approved").await, &["approved wave 1: looks-fine"]);
    eventually("the watch to show the end", async || watch.log().contains("nodeupgradejob/staged Completed 3/3 nodes"))
        .await;

    rig.kubectl(&["cordon", "good-1"]).await.ok();
    break_node(&rig, "good-2", "none").await;
    let counts = ["4 nodes", "1 broken", "3 v1.31.0-kubeedge-v1.21.0", "1 v1.31.0-kubeedge-v1.20.0"];
    says(&rig, "node list", &counts).await;
    says(
        &rig,
        "node list",
        &["good-1 Ready v1.31.0-kubeedge-v1.21.0 simulated kubectl", "Failed, rolled back (nodeupgradejob/doomed"],
    )
    .await;
    says(&rig, "status", &["phasegate node release good-2"]).await;
    says(&rig, "node release good-2 --reason new-disk", &["is released"]).await;
    rig.wait_for_event("good-2", "released good-2: new-disk").await;

    for job in ["staged", "doomed"] {
        rig.delete("NodeUpgradeJob", job).await;
        rig.wait_gone("NodeUpgradeJob", job).await;
    }
    says(&rig, "node history good-2", &["Released by", "nodeupgradejob/staged upgrade v1.20.0 -> v1.21.0 Succeeded"])
        .await;
    says(&rig, "node history bad-0", &["doomed upgrade v1.20.0 Failed, rolled back simulated failure of Upgrade"])
        .await;
    let history = rig.phasegate(&["node", "history", "good-0", "-o", "json"]).await.json();
    assert_eq!(history["tasks"][0]["agentAnswered"], true);
    assert_has(&rig.kubectl(&["get", "noderecords"]).await.ok(), &["good-0 NodeUpgradeJob staged Succeeded"]);
    assert_eq!(says(&rig, "status", &["Nothing needs a person"]).await.0, 0);
}

#[tokio::test]
async fn a_job_expires_unless_it_would_run_again_or_has_left_a_node_broken() {
    let rig = Rig::start("node-upgrade").await;
    rig.simulate("0s");
    let nodes = edge_nodes(&rig, "edge", 4, &[]).await;
    let mut tracked = upgrade("tracked", "v1.21.0", &nodes[..2], "");
    tracked["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"] = "fleet".into();
    for job in [
        tracked,
        upgrade("breaker", "v1.21.0", &nodes[2..3], ""),
        upgrade("own", "v1.21.0", &nodes[3..], "ttlAfterFinished: 1s"),
    ] {
        rig.apply_value(&job).await;
    }
    rig.wait_gone("NodeUpgradeJob", "own").await;
    let before = rig.wait_for_phase("NodeUpgradeJob", "tracked", "Completed").await;
    rig.wait_for_phase("NodeUpgradeJob", "breaker", "Completed").await;
    let tasks = rig.wait_for_list("NodeTask", |tasks| tasks.len() == 3).await;
    let of_breaker = tasks.iter().find(|task| task["spec"]["nodeName"] == "edge-2").unwrap();
    break_node(&rig, "edge-2", of_breaker["metadata"]["name"].as_str().unwrap()).await;

    // The operator's time also applies to the jobs that have ended already.
    rig.configure("node-upgrade", "rollout: {ttlAfterFinished: 1s}").await;
    rig.wait_for_list("NodeTask", |tasks| tasks.len() == 1 && tasks[0]["spec"]["nodeName"] == "edge-2").await;
    rig.start_host().await;
    rig.apply_value(&upgrade("later", "v1.21.0", &nodes[3..], "")).await;
    rig.wait_gone("NodeUpgradeJob", "later").await;
    assert_eq!(rig.get("NodeUpgradeJob", "tracked").await["status"], before["status"]);
    says(&rig, "job status nodeupgradejob/tracked", &["2 nodes: 2 succeeded"]).await;
    says(&rig, "node history edge-3", &["nodeupgradejob/later", "nodeupgradejob/own"]).await;
    assert_eq!(names(&rig, "").await.len(), 2);
    assert!(rig.get("Node", "edge-2").await["metadata"]["annotations"][annotation::BROKEN].is_string());

    says(&rig, "node release edge-2", &["is released"]).await;
    rig.start_host().await;
    rig.wait_gone("NodeUpgradeJob", "breaker").await;
}

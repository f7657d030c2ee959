//! A node that an upgrade has broken does not pass for a good one.

use phasegate_api::names::annotation::BROKEN;
use phasegate_contract::Recovery;
use serde_json::json;

use super::{assert_says, is_cordoned, job_command, start, task, upgrade};
use crate::agent::node::{NEW, Node, OLD};
use crate::harness::{Rig, eventually};
use crate::kubeedge::{UPGRADE, column, ended, run, text};

#[tokio::test]
async fn a_bad_version_costs_one_node_at_most() {
    let rig = &start().await;
    tokio::join!(
        a_version_that_stops_heartbeats_is_rolled_back(rig),
        a_node_whose_rollback_fails_stays_out_of_service_until_it_is_released(rig),
    );
}

async fn a_version_that_stops_heartbeats_is_rolled_back(rig: &Rig) {
    let (mut first, mut second) = (Node::start(rig, "mute-0").await, Node::start(rig, "mute-1").await);
    first.heartbeats_with(&[OLD]);
    second.heartbeats_with(&[OLD]);
    let policy = "{drain: {}, healthGate: {stableFor: 2s, timeout: 3s}}";
    let status = run(rig, upgrade("mute", &["mute-0", "mute-1"], policy)).await;
    assert_eq!(status["phase"], "Failure");
    assert_eq!(
        column(&status, "reason")[0],
        "rolled back: the node has stopped sending heartbeats, though it still shows as Ready"
    );
    assert_eq!((first.running_version().await, first.calls().len(), second.calls().len()), (OLD.into(), 2, 0));
    assert!(!is_cordoned(rig, "mute-0").await);
}

async fn a_node_whose_rollback_fails_stays_out_of_service_until_it_is_released(rig: &Rig) {
    let (bad, next) = (Node::start(rig, "bad").await, Node::start(rig, "next").await);
    for node in ["bad", "next"] {
        rig.patch("Node", node, json!({"metadata": {"labels": {"rack": "r1"}}})).await;
    }
    bad.write("fail-health", "");
    let status = run(rig, upgrade("first", &["bad"], "failureTolerance: 1")).await;
    assert_eq!([&status["phase"], &status["reason"]], ["Completed", "node bad is still broken"]);
    assert_says(column(&status, "reason")[0], &["still broken: ", "; RollBack failed: "]);
    assert_eq!(task(rig, "first", "bad", |_| true).await.spec.recovery, Some(Recovery::Broken));
    assert_says(&job_command(rig, "status", "first").await, &["Left broken\n  bad"]);
    assert_says(&job_command(rig, "explain", "first").await, &["phasegate node release bad"]);
    assert_says(&rig.host_page("/metrics").await.1, &["phasegate_broken_nodes 1"]);
    rig.wait_for_event("bad", "NodeBroken").await;

    rig.delete(UPGRADE, "first").await;
    rig.wait_for_list("NodeTask", |tasks| tasks.iter().all(|task| task["spec"]["nodeName"] != "bad")).await;
    let second = rig.apply_value(&upgrade("second", &["next"], "topology: [{key: rack, maxDisrupted: 1}]")).await;
    let says_why = async || job_command(rig, "explain", "second").await.contains("bad is broken, and counts until");
    eventually("the second job to name the broken node", says_why).await;
    assert!(is_cordoned(rig, "bad").await && next.calls().is_empty());
    assert_says(text(&rig.get("Node", "bad").await["metadata"]["annotations"][BROKEN]), &["NodeUpgradeJob first"]);

    assert_says(&rig.phasegate(&["node", "release", "next"]).await.failed(), &["next is not marked broken"]);
    assert_says(&rig.phasegate(&["node", "release", "../bad"]).await.failed(), &["there is no node"]);
    assert_says(&rig.phasegate(&["node", "release", "bad"]).await.ok(), &["bad is released", "RollBack"]);
    assert_eq!(ended(rig, &second).await["phase"], "Completed");
    assert_eq!(next.running_version().await, NEW);
    eventually("the cordon to be lifted", async || !is_cordoned(rig, "bad").await).await;

    run(rig, upgrade("third", &["bad"], "")).await;
    assert_says(&job_command(rig, "explain", "third").await, &["phasegate node release bad"]);
    let released = rig.phasegate(&["job", "set", "nodeupgradejob/third", "--release", "bad"]).await;
    assert_says(&released.ok(), &["it releases bad"]);
    assert!(!job_command(rig, "explain", "third").await.contains("node release"));
}

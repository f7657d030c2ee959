//! NodeRebootJob, on simulated nodes.

use phasegate_api::names::label;
use serde_json::{Value, json};

use super::{ended, example, node_job};
use crate::harness::Rig;

const KIND: &str = "NodeRebootJob";
const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");
const NO_WAIT: &str = "healthGate: {stableFor: 0s}";

#[tokio::test]
async fn nodes_reboot_where_needed_and_no_annotation_spares_them_the_heartbeat() {
    let rig = &Rig::start("node-reboot").await;
    rig.configure("node-reboot", &format!("rollout: {{{NO_WAIT}}}")).await;
    rig.simulated_nodes("stale", 2, &[EDGE, (label::SIMULATE_REBOOT_NEEDED, "true")]).await;
    rig.simulated_nodes("fresh", 1, &[EDGE]).await;
    rig.simulate("10ms");
    let nodes = rig.record("Node").await;

    rig.kubectl(&["apply", "-f", &example("node-reboot.yaml")]).await.ok();
    let status = ended(rig, KIND, "where-needed").await;
    assert_eq!(status["summary"], json!({"nodes": 3, "succeeded": 2, "skipped": 1, "failed": 0, "cancelled": 0}));
    let all = "NeedsReboot policy/cordon policy/drain Reboot policy/health-gate policy/uncordon";
    assert_eq!(steps(rig, "where-needed", "stale-0").await, all);
    assert_eq!(steps(rig, "where-needed", "fresh-0").await, "NeedsReboot");
    assert_eq!(nodes.most_at_once(|node| node["spec"]["unschedulable"] == true).await, 1);
    let table = rig.kubectl(&["get", "noderebootjobs", "--no-headers"]).await.ok();
    assert_eq!(table.split_whitespace().take(7).collect::<Vec<_>>().join(" "), "where-needed true Succeeded 3 2 0 1");

    let again = json!({"labelSelector": {}, "onlyIfNeeded": true});
    rig.apply_value(&node_job(KIND, "again", "", again)).await;
    let status = ended(rig, KIND, "again").await;
    assert_eq!((&status["phase"], &status["summary"]["skipped"]), (&json!("Succeeded"), &json!(3)), "{status}");

    let one = || json!({"nodeNames": ["fresh-0"]});
    rig.apply_value(&node_job(KIND, "hasty", "drain: {enabled: false}", one())).await;
    assert_eq!(ended(rig, KIND, "hasty").await["phase"], "Succeeded");
    assert_eq!(steps(rig, "hasty", "fresh-0").await, "Reboot policy/health-gate");
    rig.apply_value(&node_job(KIND, "ungated", "healthGate: null", one())).await;
    assert!(ended(rig, KIND, "ungated").await["message"].as_str().unwrap().contains("healthGate has no value"));

    let refusal = rig.try_apply_value(&node_job(KIND, "nowhere", "", json!({}))).await.unwrap_err();
    assert!(refusal.contains("set either nodeNames or labelSelector"), "{refusal}");
    rig.apply_value(&node_job(KIND, "misspelt", "", json!({"labelSelector": {"zone": "east"}}))).await;
    let status = ended(rig, KIND, "misspelt").await;
    assert!(status["message"].as_str().unwrap().contains("matchLabels") && status["summary"]["nodes"] == 0, "{status}");
}

/// The steps that have run.
async fn steps(rig: &Rig, job: &str, node: &str) -> String {
    let is_it = |task: &Value| task["spec"]["job"]["name"] == job && task["spec"]["nodeName"] == node;
    let task = rig.list("NodeTask").await.into_iter().find(is_it).unwrap();
    let results = task["status"]["results"].as_array().unwrap();
    results.iter().map(|result| result["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

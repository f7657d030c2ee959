//! `phasegate dev simulate`.

use phasegate_api::names::label;
use phasegate_api::{NodeTask, NodeTaskSpec, NodeTaskStatus};
use serde_json::json;

use super::node::{NEW, assert_ended, cluster};
use super::{step, upgrade};

#[tokio::test]
async fn the_simulator_answers_as_its_nodes_labels_say() {
    let rig = cluster().await;
    let simulated = (label::SIMULATED, "true");
    rig.node("real", &[]).await;
    rig.node("silent", &[simulated, (label::SIMULATE_SILENT, "true")]).await;
    rig.node("failing", &[simulated, (label::SIMULATE_FAIL, "upgrade")]).await;
    rig.node("good", &[simulated]).await;
    rig.patch_status("Node", "good", json!({"nodeInfo": {"kubeletVersion": "v1.31.0-kubeedge-v1.19.2"}})).await;
    rig.simulate("10ms");
    for name in ["real", "silent", "failing", "good"] {
        let node_uid = rig.get("Node", name).await["metadata"]["uid"].as_str().unwrap().into();
        let steps = [vec![step("confirm")], upgrade()].concat();
        let spec = NodeTaskSpec { node_name: name.into(), node_uid, steps, approved: name != "good", ..<_>::default() };
        rig.apply_value(&json!(NodeTask::new(name, spec))).await;
    }
    let ended = async |name: &str, phase: &str| -> NodeTaskStatus {
        serde_json::from_value(rig.wait_for_phase("NodeTask", name, phase).await["status"].take()).unwrap()
    };

    assert_ended(&ended("failing", "Failed").await, "Failed: confirm Fetch Backup Upgrade! Rollback", "simulated");
    rig.wait_for("NodeTask", "good", |task| task["status"]["awaitingApproval"] == true).await;
    rig.patch("NodeTask", "good", json!({"spec": {"approved": true}})).await;
    assert_eq!(ended("good", "Succeeded").await.results[3].output, json!({"previous": "v1.19.2", "current": NEW}));
    for name in ["real", "silent"] {
        assert!(rig.get("NodeTask", name).await["status"].is_null(), "{name}");
    }
    rig.patch("Node", "silent", json!({"metadata": {"labels": {label::SIMULATE_SILENT: null}}})).await;
    ended("silent", "Succeeded").await;
}

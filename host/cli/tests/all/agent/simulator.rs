//! `phasegate dev simulate`.

use phasegate_api::names::label;
use phasegate_api::{NodeTask, NodeTaskSpec, NodeTaskStatus, store_skips};
use phasegate_contract::Step;
use phasegate_contract::actions::{Command, NeedsReboot};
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
    let upgraded = json!({"previous": "v1.19.2", "current": NEW, "job": ""});
    assert_eq!(ended("good", "Succeeded").await.results[3].output, upgraded);
    for name in ["real", "silent"] {
        assert!(rig.get("NodeTask", name).await["status"].is_null(), "{name}");
    }
    rig.patch("Node", "silent", json!({"metadata": {"labels": {label::SIMULATE_SILENT: null}}})).await;
    ended("silent", "Succeeded").await;

    let needed = (label::SIMULATE_REBOOT_NEEDED, "true");
    let exit_code = format!("{}.uname", label::SIMULATE_EXIT_CODE);
    rig.node("due", &[simulated, needed, (label::SIMULATE_STAYS_DOWN, "true"), (label::SIMULATE_OUTPUT, "6.1")]).await;
    rig.node("odd", &[simulated, needed, (&exit_code, "3")]).await;
    rig.node("fresh", &[simulated]).await;
    for name in ["due", "odd", "fresh"] {
        let node_uid = rig.get("Node", name).await["metadata"]["uid"].as_str().unwrap().into();
        let uname = Step::agent("Run", Command::new("uname", Vec::new()));
        let mut steps = vec![Step::agent("Look", NeedsReboot {}).may_skip(), step("reboot"), uname];
        store_skips(&mut steps);
        let spec = NodeTaskSpec { node_name: name.into(), node_uid, steps, ..<_>::default() };
        rig.apply_value(&json!(NodeTask::new(name, spec))).await;
    }
    assert_ended(&ended("fresh", "Cancelled").await, "Cancelled: Look", "no reboot is needed");
    assert_eq!(ended("odd", "Failed").await.results[2].output, json!({"exitCode": 3}));
    rig.wait_for("NodeTask", "due", |task| task["status"]["reason"] == "rebooting").await;
    rig.patch("Node", "due", json!({"metadata": {"labels": {label::SIMULATE_STAYS_DOWN: null}}})).await;
    assert_eq!(ended("due", "Succeeded").await.results[2].message, "6.1");
    let node = rig.get("Node", "due").await;
    assert!(node["metadata"]["labels"][needed.0].is_null() && node["status"]["nodeInfo"]["bootID"] != "", "{node}");
}

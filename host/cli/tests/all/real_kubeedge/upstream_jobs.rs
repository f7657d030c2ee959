//! What KubeEdge does with a one-node job, with nothing of ours running. Delivery through cloudcore relies on it.

use phasegate_testbed::kubeedge::{Authorization, EdgeNode, Package};
use serde_json::{Value, json};

use super::wait_for_version;
use crate::harness::{KubeEdge, Rig, eventually};
use crate::kubeedge::{PRE_PULL, UPGRADE, job, text};

/// Creates the job, and gives it the status at which cloudcore delivers it.
async fn deliver(rig: &Rig, kind: &str, name: &str, mut spec: Value) {
    spec["nodeNames"] = json!(["edge-1"]);
    rig.apply_value(&job(kind, name, spec)).await;
    let pending = json!({"phase": "Init", "nodeStatus": [{"nodeName": "edge-1", "phase": "Pending"}]});
    rig.patch_status(kind, name, pending).await;
}

/// The node's entry, once it shows each of these actions. Reports can overtake each other, so order does not count.
async fn reported(rig: &Rig, kind: &str, name: &str, actions: &[&str]) -> Value {
    let has_all = |job: &Value| {
        let flow = job["status"]["nodeStatus"][0]["actionFlow"].as_array().into_iter().flatten();
        let seen: Vec<_> = flow.map(|it| format!("{}={}", text(&it["action"]), text(&it["status"]))).collect();
        actions.iter().all(|action| seen.iter().any(|it| it == action))
    };
    let mut job = rig.wait_for(kind, name, has_all).await;
    job["status"]["nodeStatus"][0].take()
}

fn delivered_jobs(edge: &KubeEdge) -> Vec<String> {
    edge.node.deliveries().into_iter().map(|delivery| delivery.job).collect()
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn a_node_pulls_rolls_back_and_upgrades() {
    let rig = Rig::bare().await;
    let edge = KubeEdge::start(&rig).await;
    wait_for_version(&rig, &edge.installed.version).await;

    let image = edge.push_plain("camera").await;
    deliver(&rig, PRE_PULL, "pull", json!({"images": [image]})).await;
    let entry = reported(&rig, PRE_PULL, "pull", &["Check=True", "Pull=True"]).await;
    assert_eq!(entry["imageStatus"], json!([{"image": image, "status": "True"}]));
    assert!(edge.node.containerd.images().await.unwrap().contains(&image));

    let to = |image: String| json!({"version": edge.next.version, "image": image});
    deliver(&rig, UPGRADE, "bad", to(edge.push_upgrade(Package::WithoutEdgecore).await)).await;
    let entry = reported(&rig, UPGRADE, "bad", &["Upgrade=False", "RollBack=True"]).await;
    assert_eq!(entry["phase"], "Successful", "KubeEdge calls a rollback a success");
    let keadm_log = std::fs::read_to_string(edge.node.path("/tmp/keadm.log")).unwrap();
    assert!(keadm_log.contains("/usr/local/bin/edgecore': No such file"), "{keadm_log}");

    deliver(&rig, UPGRADE, "good", to(edge.push_upgrade(Package::Good).await)).await;
    reported(&rig, UPGRADE, "good", &["Check=True", "BackUp=True", "Upgrade=True"]).await;
    wait_for_version(&rig, &edge.next.version).await;
    assert_eq!(delivered_jobs(&edge), ["pull", "bad", "good"]);
    assert_eq!(edge.node.starts_and_stops(), ["start", "stop", "start", "stop", "start"]);
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn a_node_that_is_away_fails_at_once_and_a_frozen_one_works_when_it_wakes() {
    let rig = Rig::bare().await;
    let edge = KubeEdge::start(&rig).await;
    let pull = json!({"images": [edge.push_plain("camera").await]});

    edge.node.freeze().await.unwrap();
    deliver(&rig, PRE_PULL, "frozen", pull.clone()).await;
    rig.wait_for(PRE_PULL, "frozen", |job| job["status"]["nodeStatus"][0]["phase"] != "Pending").await;
    assert_eq!(delivered_jobs(&edge), [""; 0]);
    edge.node.thaw().await.unwrap();
    reported(&rig, PRE_PULL, "frozen", &["Pull=True"]).await;

    edge.node.stop().await.unwrap();
    edge.cloud.restart(Authorization::Off).await.unwrap();
    deliver(&rig, PRE_PULL, "away", pull.clone()).await;
    let failed = rig.wait_for(PRE_PULL, "away", |job| job["status"]["nodeStatus"][0]["phase"] == "Failure").await;
    assert!(failed["status"]["nodeStatus"][0]["actionFlow"].is_null(), "{failed}");

    edge.node.start().await.unwrap();
    edge.node.wait_until_connected().await.unwrap();
    edge.node.disconnect();
    eventually("edgecore to lose its link", async || edge.node.log().contains("connection failed")).await;
    edge.node.connect(&edge.cloud).unwrap();
    edge.node.wait_until_connected().await.unwrap();
    deliver(&rig, PRE_PULL, "back", pull).await;
    reported(&rig, PRE_PULL, "back", &["Pull=True"]).await;
    assert_eq!(delivered_jobs(&edge), ["frozen", "back"]);

    let image = edge.push_upgrade(Package::ExitsAtStart).await;
    deliver(&rig, UPGRADE, "dead", json!({"version": edge.next.version, "image": image})).await;
    let has_failed_twice = async || edge.node.log().matches("this edgecore cannot start").count() >= 2;
    eventually("the unit to start the new edgecore again", has_failed_twice).await;
    assert_eq!(reported(&rig, UPGRADE, "dead", &["BackUp=True"]).await["phase"], "InProgress");
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn under_authorization_the_work_runs_and_no_report_arrives() {
    let rig = Rig::bare().await;
    let edge = KubeEdge::with(&rig, Authorization::Enforced).await;
    let bystander = EdgeNode::join(&edge.cloud, "edge-2", &edge.installed).await.unwrap();
    let image = edge.push_plain("camera").await;
    deliver(&rig, PRE_PULL, "unheard", json!({"images": [image]})).await;
    eventually("the image", async || edge.node.containerd.images().await.unwrap().contains(&image)).await;
    let is_rejection = |line: &&str| line.contains("rejected by CloudHub") && line.contains("/unheard/");
    eventually("both reports", async || edge.cloud.log().lines().filter(is_rejection).count() == 2).await;
    let job = rig.get(PRE_PULL, "unheard").await;
    assert!(job["status"]["nodeStatus"][0]["actionFlow"].is_null(), "{job}");
    assert_eq!((delivered_jobs(&edge), bystander.deliveries()), (vec!["unheard".to_owned()], vec![]));
}

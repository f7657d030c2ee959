//! Surge-first replacement against the real Deployment, ReplicaSet, disruption and garbage controllers.

use serde_json::{Value, json};

use super::space::{HASH, Space};
use crate::harness::Rig;

/// A Deployment of three Ready pods that may surge by two, and their names.
async fn web<'a>(rig: &'a Rig, namespace: &'static str) -> (Space<'a>, Vec<String>) {
    let space = Space::new(rig, namespace).await;
    let pods = space.deployment(3, json!({"strategy": {"rollingUpdate": {"maxSurge": 2}}})).await;
    (space, pods)
}

pub async fn surges_under_a_budget(rig: &Rig) {
    let history = rig.record("Pod").await;
    let (space, pods) = web(rig, "surge").await;
    // This budget allows nothing until there is a fourth pod, and needs every pod's controller to have a scale.
    space.budget(json!({"maxUnavailable": 0})).await;
    space.job("j", &[&pods[0], &pods[1]], json!({})).await;
    space.wait_for_reason("j", "has 1 of 3 pods available").await;
    for command in ["status", "explain"] {
        let shown = rig.phasegate(&["job", command, "operationjob/j", "-n", "surge"]).await.ok();
        let says_why = |line: &str| line.contains(&pods[1]) && line.contains("has 1 of 3 pods available");
        assert!(shown.lines().any(says_why), "{shown}");
    }
    for pod in space.wait_for_pods(5).await.iter().filter(|pod| !pods.contains(pod)) {
        space.set_ready(pod, true).await;
    }
    space.expect_end("j", "Succeeded").await;
    let after = space.wait_for_pods(3).await;
    assert_eq!(pods.iter().map(|pod| after.contains(pod)).collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(space.fewest_ready(&history, 3).await, 3);
    space.assert_nothing_of_ours_is_left().await;
}

pub async fn waits_for_a_budget_that_forbids_the_eviction(rig: &Rig) {
    let (space, pods) = web(rig, "blocked").await;
    space.budget(json!({"minAvailable": 4})).await;
    space.job("j", &[&pods[0]], json!({})).await;
    space.set_ready(&space.wait_for_new_pod("j").await, true).await;
    let detail = space.wait_for_target("j", |detail| detail["error"]["reason"] == "EvictionBlocked").await;
    assert_eq!(detail["progress"], "Processing");
    assert_eq!(space.pods().await.len(), 4);
    space.budget(json!({"minAvailable": 3})).await;
    assert!(space.expect_end("j", "Succeeded").await["error"].is_null());
}

pub async fn rolls_back_at_the_deadline(rig: &Rig) {
    let (space, pods) = web(rig, "deadline").await;
    let before = space.pod(&pods[0]).await;
    space.job("j", &[&pods[0]], json!({})).await;
    space.wait_for_new_pod("j").await;
    rig.patch("OperationJob", &space.path("j"), json!({"spec": {"activeDeadlineSeconds": 2}})).await;
    assert_eq!(space.expect_end("j", "Failed").await["error"]["reason"], "DeadlineExceeded");
    space.wait_for_target("j", |detail| detail["extraInfo"]["Released"] == "true").await;
    assert_eq!(space.wait_for_pods(3).await, pods);
    let after = space.pod(&pods[0]).await;
    for field in ["uid", "labels", "annotations", "ownerReferences"] {
        assert_eq!(after["metadata"][field], before["metadata"][field]);
    }
}

/// The Ready replacement goes. If a sibling is sick, that goes instead, and the replacement loses its low cost.
pub async fn rolls_back_when_the_job_is_deleted(rig: &Rig) {
    let (space, pods) = web(rig, "deleted").await;
    for sibling_is_sick in [false, true] {
        space.job("j", &[&pods[0]], json!({"operationDelaySeconds": 3600})).await;
        let replacement = space.wait_for_new_pod("j").await;
        space.set_ready(&replacement, true).await;
        space.wait_for_reason("j", "operationDelaySeconds keeps it").await;
        space.set_ready(&pods[1], !sibling_is_sick).await;
        space.delete_job("j").await;
        let after = space.wait_for_pods(3).await;
        assert!(after.contains(&pods[0]) && after.contains(&replacement) == sibling_is_sick, "{after:?}");
        space.assert_nothing_of_ours_is_left().await;
    }
}

pub async fn follows_a_scale_down(rig: &Rig) {
    let (space, pods) = web(rig, "scaled").await;
    space.job("j", &[&pods[0]], json!({})).await;
    space.wait_for_new_pod("j").await;
    rig.patch("Deployment", &space.path("web"), json!({"spec": {"replicas": 2}})).await;
    space.expect_end("j", "Succeeded").await;
    assert_eq!(space.wait_for_pods(2).await, pods[1..]);
}

pub async fn makes_way_for_a_rolling_update(rig: &Rig) {
    let history = rig.record("Pod").await;
    let (space, pods) = web(rig, "rolling").await;
    space.job("j", &[&pods[0]], json!({})).await;
    let replacement = space.wait_for_new_pod("j").await;
    space.change_template("Deployment", "2").await;
    space.wait_gone("Pod", &replacement).await;
    space.wait_for_reason("j", "Deployment/web is rolling out a change").await;
    space.assert_nothing_of_ours_is_left().await;
    space.with_kubelet(space.expect_end("j", "Succeeded")).await;
    assert_eq!(space.fewest_ready(&history, 3).await, 3);
}

pub async fn goes_with_its_owner(rig: &Rig) {
    let (space, pods) = web(rig, "orphan").await;
    space.job("j", &[&pods[0]], json!({})).await;
    space.wait_for_new_pod("j").await;
    rig.delete("Deployment", &space.path("web")).await;
    assert_eq!(space.expect_end("j", "Failed").await["error"]["reason"], "OwnerGone");
    space.wait_for_pods(0).await;
}

pub async fn is_not_detached_from_a_service_that_selects_the_hash(rig: &Rig) {
    let (space, pods) = web(rig, "pinned").await;
    let before = space.pod(&pods[0]).await;
    let spec = json!({"selector": {HASH: before["metadata"]["labels"][HASH]}, "ports": [{"port": 80}]});
    space.put("v1", "Service", "pinned", spec, json!({})).await;
    space.job("j", &[&pods[0]], json!({})).await;
    assert_eq!(space.expect_end("j", "Failed").await["error"]["reason"], "CannotDetach");
    assert_eq!(space.pod(&pods[0]).await, before);
}

pub async fn outlives_the_host(rig: &Rig) {
    let history = rig.record("Pod").await;
    let (space, pods) = web(rig, "restart").await;
    space.job("j", &[&pods[0]], json!({})).await;
    let all = space.wait_for_pods(4).await;
    rig.kill_host();
    let replacement = all.iter().find(|pod| !pods.contains(pod)).unwrap();
    space.set_ready(replacement, true).await;
    rig.start_host().await;
    assert_eq!(space.expect_end("j", "Succeeded").await["extraInfo"]["NewPod"], **replacement);
    assert_eq!(history.most_at_once(|pod: &Value| pod["metadata"]["namespace"] == "restart").await, 4);
    assert_eq!(space.fewest_ready(&history, 3).await, 3);
}

//! A Plan never ends: what makes a node due, and what a change does in mid-rollout.

use serde_json::json;

use super::*;
use crate::overview::says;

#[tokio::test]
async fn a_plan_follows_its_nodes_its_version_and_its_secrets() {
    let rig = start(Setup::default()).await;
    let pods = rig.record("Pod").await;
    let story = async {
        tokio::join!(
            nodes_come_and_go(&rig, &pods),
            a_new_version_stops_the_pod_that_runs(&rig, &pods),
            a_changed_secret_lets_the_pod_that_runs_finish(&rig, &pods),
            an_edit_is_for_the_nodes_that_are_left(&rig, &pods),
            a_node_waits_until_it_is_ready_and_its_taints_are_tolerated(&rig),
        );
    };
    with_kubelet(&rig, false, story).await;
}

async fn nodes_come_and_go(rig: &Rig, pods: &History) {
    let (nodes, plans) = (pool(rig, "fleet", 4).await, rig.record("Plan").await);
    rig.apply_value(&plan("fleet", "postCompleteLabels: {example.com/at: at-$(LATEST_VERSION)}")).await;
    let first = pod_of(rig, "upgrade", "fleet-0").await;
    assert_eq!(first["spec"]["containers"][0]["image"], "registry.example/upgrade:v1-k3s1");
    rig.wait_for("Plan", &path("fleet"), |plan| plan["status"]["applying"] == json!(["fleet-0"])).await;

    // In mid-rollout: one node joins, one that waits and one at work are disabled, and one that is done loses its label.
    let late = rig.simulated_nodes("late", 1, &[("pool", "fleet")]).await;
    set_label(rig, "fleet-3", "fleet", Some("disabled")).await;
    end(rig, &first, 0).await;
    let second = pod_of(rig, "upgrade", "fleet-1").await;
    set_label(rig, "fleet-1", "fleet", Some("disabled")).await;
    set_label(rig, "fleet-0", "fleet", None).await;
    end(rig, &second, 0).await;
    let rest = [nodes[2].clone(), nodes[0].clone(), late[0].clone()];
    succeed(rig, "upgrade", &rest).await;
    completes(rig, "fleet", &rest).await;
    assert_eq!([label(rig, "fleet-1", "fleet").await, label(rig, "fleet-3", "fleet").await], ["disabled"; 2]);
    assert_eq!(rig.get("Node", "late-0").await["metadata"]["labels"]["example.com/at"], "at-v1-k3s1");

    let versions = plans.changes().await.into_iter().map(|change| change.object);
    let mut at_work: Vec<_> =
        versions.filter(|it| it["metadata"]["name"] == "fleet").map(|it| it["status"]["applying"].is_array()).collect();
    at_work.dedup();
    assert_eq!(at_work, [false, true, false], "another Plan's prepare takes an empty `applying` for the end");

    set_label(rig, "fleet-3", "fleet", None).await;
    succeed(rig, "upgrade", &nodes[3..]).await;
    completes(rig, "fleet", &nodes[3..]).await;
    let made =
        ["fleet-0", "fleet-1", "fleet-2", "fleet-0", "late-0", "fleet-3"].map(|node| format!("{node} upgrade v1-k3s1"));
    assert_eq!(pods_made(pods, "fleet").await, made);
    says(rig, "node history fleet-0", &["plan/fleet", "Succeeded"]).await;
}

async fn a_new_version_stops_the_pod_that_runs(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "version", 2).await;
    rig.apply_value(&plan("version", "cordon: true")).await;
    succeed(rig, "upgrade", &nodes[..1]).await;
    let hung = pod_of(rig, "upgrade", "version-1").await;
    rig.apply_value(&plan("version", "{cordon: true, version: v2}")).await;
    rig.wait_gone("Pod", &path(text(&hung["metadata"]["name"]))).await;
    succeed(rig, "upgrade", &nodes).await;
    assert_eq!(completes(rig, "version", &nodes).await["status"]["latestVersion"], "v2");
    let made =
        ["version-0 upgrade v1-k3s1", "version-1 upgrade v1-k3s1", "version-0 upgrade v2", "version-1 upgrade v2"];
    assert_eq!(pods_made(pods, "version").await, made);
    assert!(!is_cordoned(rig, "version-0").await && !is_cordoned(rig, "version-1").await);
}

async fn a_changed_secret_lets_the_pod_that_runs_finish(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "secret", 2).await;
    let put = async |name: &str, value: &str| {
        let metadata = json!({"name": name, "namespace": NAMESPACE});
        rig.apply_value(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"a": value}}),
        )
        .await;
    };
    rig.apply_value(&plan(
        "secret",
        "secrets: [{name: script, path: /s}, {name: quiet, path: q, ignoreUpdates: true}]",
    ))
    .await;
    shows(rig, "secret", "Validated", "False Error: spec.secrets names the Secret script, which does not exist").await;
    put("script", "first").await;
    let pod = pod_of(rig, "upgrade", "secret-0").await;
    let old_hash = pod["metadata"]["labels"]["plan.upgrade.cattle.io/secret"].clone();
    put("script", "second").await;
    rig.wait_for("Plan", &path("secret"), |plan| plan["status"]["latestHash"] != old_hash).await;
    assert!(is_live(&rig.get("Pod", &path(text(&pod["metadata"]["name"]))).await));
    end(rig, &pod, 0).await;
    let again = pod_of(rig, "upgrade", "secret-0").await;
    assert_eq!(label(rig, "secret-0", "secret").await, old_hash);
    put("quiet", "ignored").await;
    end(rig, &again, 0).await;
    succeed(rig, "upgrade", &nodes[1..]).await;
    completes(rig, "secret", &nodes).await;
    assert_eq!(pods_made(pods, "secret").await.len(), 3);
}

async fn an_edit_is_for_the_nodes_that_are_left(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "edit", 3).await;
    rig.apply_value(&plan("edit", "")).await;
    let first = pod_of(rig, "upgrade", "edit-0").await;
    rig.apply_value(&plan("edit", "{concurrency: 2, upgrade: {image: 'registry.example/other:1'}}")).await;
    shows(rig, "edit", "Complete", "the Plan has changed").await;
    end(rig, &first, 0).await;
    let both = [pod_of(rig, "upgrade", "edit-1").await, pod_of(rig, "upgrade", "edit-2").await];
    for pod in &both {
        assert_eq!(pod["spec"]["containers"][0]["image"], "registry.example/other:1");
        end(rig, pod, 0).await;
    }
    let stored = completes(rig, "edit", &nodes).await;
    assert!(stored["metadata"]["annotations"]["phasegate.dev/unapplied-edit"].is_null());
    assert_eq!(pods_made(pods, "edit").await.len(), 3);
}

async fn a_node_waits_until_it_is_ready_and_its_taints_are_tolerated(rig: &Rig) {
    let nodes = pool(rig, "later", 3).await;
    rig.set_node_ready("later-0", false).await;
    rig.patch("Node", "later-1", json!({"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}})).await;
    rig.apply_value(&plan("later", "")).await;
    succeed(rig, "upgrade", &nodes[2..]).await;
    shows(rig, "later", "Complete", "False Waiting: node later-0 waits, as it is not Ready, and so do 1 more").await;
    rig.set_node_ready("later-0", true).await;
    succeed(rig, "upgrade", &nodes[..1]).await;
    shows(rig, "later", "Complete", "node later-1 waits, as spec.tolerations lacks its taint gpu:NoSchedule").await;
    rig.apply_value(&plan("later", "tolerations: [{key: gpu, operator: Exists}]")).await;
    succeed(rig, "upgrade", &nodes[1..2]).await;
    completes(rig, "later", &nodes).await;
}

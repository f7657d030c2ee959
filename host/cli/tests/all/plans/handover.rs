//! The signs of system-upgrade-controller. `real_suc` has the program itself.

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::overview::says;

/// With the name and the label that the controller's own has.
pub fn deployment() -> Value {
    let (name, container) = ("system-upgrade-controller", json!({"name": "controller", "image": "controller"}));
    let labels = json!({"upgrade.cattle.io/controller": name});
    let pod = json!({"serviceAccountName": "system-upgrade", "containers": [container]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": labels});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
}

#[tokio::test]
async fn nothing_is_sent_while_the_other_controller_shows_in_any_way() {
    let rig = &start(Setup::default()).await;
    let (nodes, pods) = (pool(rig, "shared", 1).await, rig.record("Pod").await);
    let (name, deployment) = ("system-upgrade-controller", deployment());
    let lease =
        json!({"holderIdentity": "it", "leaseDurationSeconds": 3600, "renewTime": format!("{:.6}", Timestamp::now())});
    for (api_version, kind, spec) in
        [("v1", "Pod", &deployment["spec"]["template"]["spec"]), ("coordination.k8s.io/v1", "Lease", &lease)]
    {
        let metadata = &deployment["metadata"];
        rig.apply_value(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})).await;
    }
    rig.apply_value(&deployment).await;
    rig.apply_value(&plan("shared", "serviceAccountName: admin")).await;
    shows(rig, "shared", "ServedByPhasegate", "After that, the Plan cannot go on: the operator has not granted").await;
    rig.apply_value(&plan("shared", "")).await;
    shows(rig, "shared", "ServedByPhasegate", "After that, the Plan gets the new hash").await;

    shows(rig, "shared", "ServedByPhasegate", "scale deployment/system-upgrade-controller --replicas=0").await;
    says(rig, "status", &["system-upgrade-controller is still running"]).await;
    let refusal = rig.phasegate(&["job", "pause", "plan/shared", "-n", NAMESPACE]).await.failed();
    assert!(refusal.contains("is left to another controller"), "{refusal}");
    rig.patch("Deployment", &path(name), json!({"spec": {"replicas": 0}})).await;
    shows(rig, "shared", "ServedByPhasegate", "has not stopped").await;
    rig.delete("Pod", &path(name)).await;
    let stored = shows(rig, "shared", "ServedByPhasegate", "it holds the Lease").await;
    assert!(stored["status"]["latestHash"].is_null() && pods_made(&pods, "shared").await.is_empty());
    assert!(is_untouched(&stored), "{stored}");

    rig.patch(
        "Lease",
        &path(name),
        json!({"spec": {"leaseDurationSeconds": 2, "renewTime": format!("{:.6}", Timestamp::now())}}),
    )
    .await;
    succeed(rig, "upgrade", &nodes).await;
    assert!(condition(&completes(rig, "shared", &nodes).await, "ServedByPhasegate").is_null());
}

mod upstream {
    use super::*;
    use crate::harness::upstream;

    #[tokio::test]
    #[ignore = "needs upstream's files"]
    async fn its_own_example_runs_on_its_own_definition() {
        let rig = &start(Setup { upstream: &["suc"], ..Setup::default() }).await;
        let server = rig
            .simulated_nodes("server", 1, &[("k3s-upgrade", "yes"), ("node-role.kubernetes.io/control-plane", "")])
            .await;
        let agents = rig.simulated_nodes("agent", 3, &[("k3s-upgrade", "yes")]).await;
        rig.apply(&std::fs::read_to_string(upstream("suc").join("examples/k3s-upgrade.yaml")).unwrap()).await;
        let story = async {
            completes(rig, "k3s-server", &server).await;
            completes(rig, "k3s-agent", &agents).await;
        };
        with_kubelet(rig, true, story).await;
    }
}

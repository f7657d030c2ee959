//! On a real kubelet, scheduler and containerd.

use phasegate_testbed::RealNode;
use serde_json::{Value, json};

use super::space::{Space, workload};

#[tokio::test]
#[ignore = "needs root and containerd"]
async fn real_pods_are_replaced_or_rolled_back_and_three_are_always_ready() {
    let rig = super::start(&[]).await;
    let node = RealNode::start(&rig.cluster, "real", &[]).await.unwrap();
    let (space, history) = (Space::new(&rig, "shop").await, rig.record("Pod").await);

    // A pod reads its health from a ConfigMap as it starts, so later pods can be broken with no new template.
    let set_health = async |health: &str| {
        space.put("v1", "ConfigMap", "health", Value::Null, json!({"spec": null, "data": {"HEALTH": health}})).await
    };
    set_health("good").await;
    let container = json!({
        "name": "main",
        "image": node.busybox,
        "envFrom": [{"configMapRef": {"name": "health"}}],
        "readinessProbe": {"exec": {"command": ["sh", "-c", "test $HEALTH = good"]}, "periodSeconds": 2, "timeoutSeconds": 30},
    });
    let more = json!({"spec": {"replicas": 3, "template": {"spec": {"terminationGracePeriodSeconds": 5}}}});
    space.put("apps/v1", "Deployment", "web", workload(container), more).await;
    space.wait_for("Deployment", "web", |deployment| deployment["status"]["readyReplicas"] == 3).await;
    space.budget(json!({"minAvailable": 3})).await;
    let before = space.wait_for_pods(3).await;

    space.job("good", &[&before[0]], json!({})).await;
    let replacement = space.expect_end("good", "Succeeded").await["extraInfo"]["NewPod"].clone();
    let replaced = space.wait_for_pods(3).await;
    assert!(!replaced.contains(&before[0]) && replaced.iter().any(|pod| replacement == **pod));

    set_health("bad").await;
    space.job("bad", &[&replaced[0]], json!({})).await;
    let broken = space.wait_for_new_pod("bad").await;
    rig.wait_for_event(&broken, "Readiness probe failed").await;
    rig.patch("OperationJob", &space.path("bad"), json!({"spec": {"activeDeadlineSeconds": 2}})).await;
    assert_eq!(space.expect_end("bad", "Failed").await["error"]["reason"], "DeadlineExceeded");
    assert_eq!(space.wait_for_pods(3).await, replaced);

    assert_eq!(space.fewest_ready(&history, 3).await, 3);
    space.assert_nothing_of_ours_is_left().await;
}

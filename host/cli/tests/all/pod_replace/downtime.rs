//! The opt-in, against the real StatefulSet and DaemonSet controllers.

use serde_json::{Value, json};

use super::space::{Space, idle_container, name, workload};
use crate::harness::{Rig, eventually};

fn opt_in() -> Value {
    json!({"metadata": {"annotations": {"phasegate.dev/allow-downtime": "true"}}})
}

pub async fn a_stateful_set_takes_turns(rig: &Rig) {
    let history = rig.record("Pod").await;
    let space = Space::new(rig, "stateful").await;
    let more = json!({"spec": {"replicas": 2, "podManagementPolicy": "Parallel", "serviceName": "db"}});
    space.put("apps/v1", "StatefulSet", "db", workload(idle_container()), more).await;
    let mut uids = Vec::new();
    for pod in space.wait_for_pods(2).await {
        space.set_ready(&pod, true).await;
        uids.push(space.pod(&pod).await["metadata"]["uid"].clone());
    }
    space.job("refused", &["db-0"], json!({})).await;
    assert_eq!(space.expect_end("refused", "Failed").await["error"]["reason"], "UnsupportedOwner");

    space.job_with("j", &["db-0", "db-1"], opt_in()).await;
    for (pod, uid) in ["db-0", "db-1"].into_iter().zip(uids) {
        space.wait_for_reason("j", &format!("its replacement {pod} is not Ready yet")).await;
        assert_ne!(space.pod(pod).await["metadata"]["uid"], uid);
        space.set_ready(pod, true).await;
    }
    space.expect_end("j", "Succeeded").await;
    assert_eq!(space.fewest_ready(&history, 2).await, 1);
}

pub async fn a_daemon_set_s_pod_comes_back_on_its_node(rig: &Rig) {
    let space = Space::new(rig, "daemon").await;
    rig.node("edge-1", &[]).await;
    // There is no scheduler, so the template names the node.
    let on_node = json!({"spec": {"template": {"spec": {"nodeName": "edge-1"}}}});
    space.put("apps/v1", "DaemonSet", "agent", workload(idle_container()), on_node).await;
    let origin = space.wait_for_pods(1).await.remove(0);
    space.set_ready(&origin, true).await;
    space.job_with("j", &[&origin], opt_in()).await;
    let other = async || space.pods().await.into_iter().find(|pod| name(pod) != origin);
    let successor = eventually("the DaemonSet's next pod", other).await;
    space.set_ready(name(&successor), true).await;
    let info = &space.expect_end("j", "Succeeded").await["extraInfo"];
    assert_eq!((&info["NewPod"], &info["Node"]), (&json!(name(&successor)), &json!("edge-1")));
}

//! Pod steps, with the test playing the kubelet.

use serde_json::{Value, json};

use super::{Job, SILENT, assert_holds, edge_nodes, text};
use crate::harness::{History, Rig, SYSTEM};

const CONFIG: &str = "{grants: {podImages: ['*']}, settings: {podSteps: {nodes: '', toolsImage: 'busybox:1'}}}";

#[tokio::test]
async fn a_pod_step_runs_once() {
    let rig = &Rig::start("image-prepull").await;
    rig.configure("image-prepull", CONFIG).await;
    let pods = &rig.record("Pod").await;
    a_pod_that_ended_while_the_host_was_down_is_not_made_again(rig, pods).await;
    tokio::join!(
        a_deleted_pod_affects_only_its_node(rig, pods),
        a_cancelled_task_holds_its_node_until_its_pod_stops(rig)
    );
}

async fn start<'a>(rig: &'a Rig, name: &str, nodes: usize) -> Job<'a> {
    let mut manifest = Job::manifest(name, &[], "{concurrency: 100%, failureTolerance: 1}");
    let nodes = edge_nodes(rig, name, nodes, &[SILENT]).await;
    manifest["kind"] = "ImagePrePullJob".into();
    manifest["spec"] = json!({"imagePrePullTemplate": {"images": ["app:1"], "nodeNames": nodes}});
    Job::create(rig, manifest).await
}

/// Waits for a step's pod, and gives its namespace and name.
async fn pod(job: &Job<'_>, node: &str, step: &str) -> String {
    let is_it =
        |pod: &Value| pod["spec"]["nodeName"] == node && pod["metadata"]["annotations"]["phasegate.dev/step"] == step;
    format!("{SYSTEM}/{}", text(&job.find("Pod", is_it).await["metadata"]["name"]))
}

async fn end(rig: &Rig, pod: &str, phase: &str) {
    rig.patch_status("Pod", pod, json!({"phase": phase, "reason": "Test", "message": "as the test says"})).await;
}

async fn pods_made(pods: &History, node: &str) -> usize {
    let changes = pods.changes().await;
    let on_node = changes.iter().map(|change| &change.object).filter(|pod| pod["spec"]["nodeName"] == node);
    on_node.map(|pod| text(&pod["metadata"]["uid"])).collect::<std::collections::HashSet<_>>().len()
}

async fn a_pod_that_ended_while_the_host_was_down_is_not_made_again(rig: &Rig, pods: &History) {
    let job = start(rig, "restart", 1).await;
    let check = pod(&job, "restart-0", "Check").await;
    rig.kill_host();
    end(rig, &check, "Succeeded").await;
    rig.delete("Pod", &check).await;
    rig.start_host().await;
    let pull = pod(&job, "restart-0", "Pull").await;
    end(rig, &pull, "Failed").await;
    job.ends("Completed").await;
    assert_holds(&job.task_in("restart-0", "Failed").await["status"]["reason"], "as the test says");
    rig.wait_gone("Pod", &check).await;
    let kept = rig.wait_for("Pod", &pull, |pod| pod["metadata"]["finalizers"].is_null()).await;
    assert_eq!((&kept["metadata"]["deletionTimestamp"], pods_made(pods, "restart-0").await), (&Value::Null, 2));
    job.delete().await;
    job.leaves_nothing().await;
}

async fn a_deleted_pod_affects_only_its_node(rig: &Rig, pods: &History) {
    let job = start(rig, "deleted", 2).await;
    let doomed = pod(&job, "deleted-0", "Check").await;
    rig.delete("Pod", &doomed).await;
    assert!(job.task_in("deleted-0", "Unknown").await["status"]["claim"].is_string());
    end(rig, &doomed, "Failed").await;
    for step in ["Check", "Pull"] {
        end(rig, &pod(&job, "deleted-1", step).await, "Succeeded").await;
    }
    let totals = &job.ends("Completed").await["totals"];
    assert_eq!(
        (&totals["unknown"], &totals["succeeded"], pods_made(pods, "deleted-0").await),
        (&json!(1), &json!(1), 1)
    );
    job.task("deleted-0", |task| task["status"]["claim"].is_null()).await;
}

async fn a_cancelled_task_holds_its_node_until_its_pod_stops(rig: &Rig) {
    let job = start(rig, "cancel", 1).await;
    let check = pod(&job, "cancel-0", "Check").await;
    job.steer(json!({"cancelled": true})).await;
    rig.wait_for("Pod", &check, |pod| pod["metadata"]["deletionTimestamp"].is_string()).await;
    job.task_in("cancel-0", "Running").await;
    end(rig, &check, "Failed").await;
    assert_eq!(job.ends("Failure").await["phase"], "Cancelled");
    assert_eq!(job.task_in("cancel-0", "Cancelled").await["status"]["claim"], Value::Null);
}

#[tokio::test]
async fn no_privileged_pod_follows_an_approval_once_its_grant_is_revoked() {
    let rig = &Rig::start("node-upgrade").await;
    let steps = "{nodes: '', toolsImage: 'busybox:1', backUp: [save], upgrade: [swap], rollBack: [undo]}";
    let config = format!("{{grants: {{podImages: ['*'], privilegedPods: true}}, settings: {{podSteps: {steps}}}}}");
    rig.configure("node-upgrade", &config).await;
    let pods = &rig.record("Pod").await;
    let mut manifest = Job::manifest("revoked", &edge_nodes(rig, "revoked", 1, &[SILENT]).await, "");
    manifest["spec"]["requireConfirmation"] = true.into();
    let job = Job::create(rig, manifest).await;
    for step in ["Check", "Fetch"] {
        end(rig, &pod(&job, "revoked-0", step).await, "Succeeded").await;
    }
    job.waits_for("phasegate job approve").await;

    rig.configure("node-upgrade", "grants: {privilegedPods: false}").await;
    job.command("approve").await;
    job.waits_for("privilegedPods").await;
    assert_eq!(pods_made(pods, "revoked-0").await, 2);
    rig.configure("node-upgrade", &config).await;
    pod(&job, "revoked-0", "BackUp").await;
}

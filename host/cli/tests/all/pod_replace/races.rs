//! The owner acts at the same moment as the job. The controller manager runs at its default request rate.

use phasegate_testbed::proxy::{Fault, Match, Request};
use serde_json::{Value, json};

use super::collaset;
use super::space::{HASH, Space, is_live, name};
use crate::harness::{Rig, Setup, Writes, eventually};

const COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub async fn start() -> Rig {
    let setup = Setup { plugins: "pod-replace", controller_manager: true, proxy: true, ..Setup::default() };
    Rig::with(Setup { default_request_rate: true, ..setup }).await
}

fn surge(pods: usize) -> Value {
    json!({"strategy": {"rollingUpdate": {"maxSurge": pods, "maxUnavailable": usize::from(pods == 0)}}})
}

fn names(pods: &[String]) -> Vec<&str> {
    pods.iter().map(String::as_str).collect()
}

async fn set_cost(space: &Space<'_>, pod: &str, cost: &str) {
    space.rig.patch("Pod", &space.path(pod), json!({"metadata": {"annotations": {COST: cost}}})).await;
}

#[tokio::test]
async fn pods_that_a_scale_down_is_about_to_delete_stand_for_no_other() {
    let rig = start().await;
    let space = Space::new(&rig, "shop").await;
    let pods = space.deployment(100, json!({})).await;
    for pod in &pods[..10] {
        set_cost(&space, pod, "9").await;
    }
    let history = rig.record("Pod").await;
    space.edit("Deployment", json!({"replicas": 10})).await;
    eventually("the first deletion", async || space.pods().await.len() < 100).await;
    space.job("j", &names(&pods[..10]), json!({})).await;
    space
        .wait_for_target("j", |target| target["extraInfo"]["NewPod"].is_string() || target["endTime"].is_string())
        .await;
    space.with_kubelet(space.expect_end("j", "Succeeded")).await;
    space.wait_for_pods(10).await;
    assert_eq!(space.fewest_ready(&history, 100).await, 10);
}

#[tokio::test]
async fn a_replica_set_keeps_working_after_its_pod_is_detached_as_it_deletes_it() {
    let rig = start().await;
    let space = Space::new(&rig, "shop").await;
    let pods = space.deployment(3, json!({})).await;
    let condition = "request.operation == 'DELETE'";
    let webhook = rig.hang(Writes { group: "", resource: "pods", condition }, "Ignore").await;
    // This job starts the host's watches, and shows that it has seen the Deployment at rest.
    space.job("first", &[&pods[1]], json!({})).await;
    space.wait_for_new_pod("first").await;
    rig.delete("OperationJob", &space.path("first")).await;
    drop(webhook.accept().await.unwrap());
    space.wait_gone("OperationJob", "first").await;
    space.wait_for_pods(3).await;
    set_cost(&space, &pods[0], "-9").await;

    let is_owner = |request: &Request| ["deployments", "replicasets"].contains(&&*request.resource);
    let lag = rig.proxy().inject(Match::all().when(is_owner), Fault::HoldEvents);
    space.edit("Deployment", json!({"replicas": 2})).await;
    let deletion = webhook.accept().await.unwrap();
    space.job("j", &[&pods[0]], json!({})).await;
    space.wait_for("Pod", &pods[0], |pod| pod["metadata"]["labels"][HASH].is_null()).await;
    drop((deletion, webhook, lag));
    space.wait_gone("Pod", &pods[0]).await;

    rig.delete("Pod", &space.path(&pods[1])).await;
    assert!(!space.wait_for_pods(2).await.contains(&pods[1]));
    space.with_kubelet(space.expect_end("j", "Succeeded")).await;
}

#[tokio::test]
async fn with_room_for_one_more_pod_the_targets_go_one_at_a_time() {
    let rig = start().await;
    let space = Space::new(&rig, "shop").await;
    let pods = space.deployment(3, surge(3)).await;
    rig.limit_pods("shop", 4).await;
    let history = rig.record("Pod").await;
    space.job("j", &names(&pods), json!({"activeDeadlineSeconds": 90})).await;
    space.wait_for_new_pod("j").await;
    space.with_kubelet(space.expect_end("j", "Succeeded")).await;
    assert!(space.wait_for_pods(3).await.iter().all(|pod| !pods.contains(pod)));
    assert_eq!(space.fewest_ready(&history, 3).await, 3);
}

#[tokio::test]
async fn a_deployment_that_may_not_surge_is_refused() {
    let rig = start().await;
    let space = Space::new(&rig, "shop").await;
    let pods = space.deployment(1, surge(0)).await;
    space.job("j", &names(&pods), json!({})).await;
    let error = space.with_kubelet(space.expect_end("j", "Failed")).await["error"].take();
    assert!(error["reason"] == "CannotDetach" && error["message"].to_string().contains("maxSurge: 0"), "{error}");
    assert_eq!(space.wait_for_pods(1).await, pods);
}

#[tokio::test]
async fn a_deleted_collaset_s_pod_is_let_go() {
    let rig = start().await;
    let space = Space::new(&rig, "shop").await;
    collaset::pod(&space, &collaset::collaset(&space, json!({})).await, "a", json!({})).await;
    rig.cluster.start_controller_manager().await.unwrap();
    space.job("j", &["a"], json!({})).await;
    space.wait_for("Pod", "a", |pod| pod["metadata"]["finalizers"].is_array()).await;
    rig.delete("CollaSet", &space.path("cart")).await;
    assert_eq!(space.expect_end("j", "Failed").await["error"]["reason"], "OwnerGone");
    space.wait_for_pods(0).await;
}

#[tokio::test]
async fn a_rollout_that_deletes_its_old_replica_set_has_done_the_job() {
    let rig = start().await;
    let space = Space::new(&rig, "shop").await;
    let pods = space.deployment(3, json!({"revisionHistoryLimit": 0})).await;
    let old = space.pod(&pods[0]).await["metadata"]["ownerReferences"][0]["name"].take();
    space.job("j", &[&pods[0]], json!({})).await;
    space.wait_for_new_pod("j").await;
    rig.kill_host();
    space.change_template("Deployment", "2").await;
    space.with_kubelet(space.wait_gone("ReplicaSet", old.as_str().unwrap())).await;
    rig.start_host().await;
    space.with_kubelet(space.expect_end("j", "Succeeded")).await;
    space.wait_for_pods(3).await;
}

#[tokio::test]
async fn two_jobs_get_one_new_pod_each() {
    let rig = start().await;
    let space = Space::new(&rig, "shop").await;
    let pods = space.deployment(3, surge(2)).await;
    rig.kill_host();
    for (job, pod) in ["one", "two"].iter().zip(&pods) {
        space.job(job, &[pod], json!({})).await;
    }
    rig.start_host().await;
    assert_ne!(space.wait_for_new_pod("one").await, space.wait_for_new_pod("two").await);
    space
        .with_kubelet(async {
            tokio::join!(space.expect_end("one", "Succeeded"), space.expect_end("two", "Succeeded"))
        })
        .await;
}

#[tokio::test]
async fn a_job_that_the_first_release_left_with_detached_pods_is_finished() {
    let rig = start().await;
    rig.use_first_release("pod-replace").await;
    let space = Space::new(&rig, "shop").await;
    let pods = space.deployment(3, json!({})).await;
    // A ReplicaSet removes a pod without a node first, and in a real cluster no such pod is Ready.
    let are_bound = async || space.pods().await.iter().all(|pod| pod["spec"]["nodeName"].is_string());
    space.with_kubelet(eventually("the pods to be bound", are_bound)).await;
    let history = rig.record("Pod").await;
    space.job("j", &names(&pods), json!({})).await;
    space.wait_for_pods(6).await;
    rig.install("pod-replace").await;
    rig.plugin_ready("pod-replace").await;
    space.with_kubelet(space.expect_end("j", "Succeeded")).await;
    space.wait_for_pods(3).await;
    assert!(space.pods().await.iter().all(|pod| is_live(pod) && !pods.contains(&name(pod).into())));
    assert_eq!(space.fewest_ready(&history, 3).await, 3);
    space.assert_nothing_of_ours_is_left().await;
}

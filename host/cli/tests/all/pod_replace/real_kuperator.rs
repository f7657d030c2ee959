//! Beside Kuperator's own manager and webhooks. The test plays the kubelet.

use phasegate_testbed::Kuperator;
use serde_json::{Value, json};

use super::beside::install_beside;
use super::space::{KUPERATOR_GROUP, Space, idle_container, is_live, is_ready, name};
use crate::harness::{Rig, Setup, eventually, real, repository};
use crate::tutorial::{script_of, shell};

const AVAILABLE: &str = "podopslifecycle.kusionstack.io/service-available";

async fn start() -> (Kuperator, Rig) {
    let rig = Rig::with(Setup { controller_manager: true, ..Setup::default() }).await;
    (Kuperator::start(&rig.cluster, &real("kuperator", "")).await.unwrap(), rig)
}

/// While `work` runs, each pod starts. It is Ready only while Kuperator's readiness gate is open.
async fn with_kubelet<T>(rig: &Rig, work: impl Future<Output = T>) -> T {
    let report = |pod: &Value| {
        let all = pod["status"]["conditions"].as_array().into_iter().flatten();
        let mut conditions = Vec::from_iter(all.filter(|it| it["type"] == "pod.kusionstack.io/service-ready").cloned());
        let is_open = conditions.iter().any(|gate| gate["status"] == "True");
        conditions.push(json!({"type": "ContainersReady", "status": "True"}));
        conditions.push(json!({"type": "Ready", "status": if is_open { "True" } else { "False" }}));
        let has_news = pod["status"]["phase"] != "Running" || is_ready(pod) != is_open;
        (is_live(pod) && has_news).then(|| json!({"phase": "Running", "conditions": conditions}))
    };
    tokio::select! {
        () = rig.play_kubelet("default", report) => unreachable!("the kubelet runs for ever"),
        result = work => result,
    }
}

/// Makes the CollaSet `cart`, and returns its pods' names once they serve.
async fn collaset(space: &Space<'_>, replicas: usize) -> Vec<String> {
    let labels = json!({"app": "cart"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [idle_container()]}});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    space.put(&format!("{KUPERATOR_GROUP}/v1alpha1"), "CollaSet", "cart", spec, json!({})).await;
    settle(space, replicas).await
}

async fn settle(space: &Space<'_>, replicas: usize) -> Vec<String> {
    let serving = async || {
        let pods = space.pods().await;
        let serves = |pod: &Value| is_live(pod) && pod["metadata"]["labels"][AVAILABLE].is_string();
        (pods.len() == replicas && pods.iter().all(serves)).then(|| pods.iter().map(|pod| name(pod).into()).collect())
    };
    with_kubelet(space.rig, eventually(&format!("{replicas} pods to serve, and no others"), serving)).await
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUPERATOR"]
async fn the_switching_page_s_commands_replace_a_pod_and_kuperator_s_jobs_still_run() {
    let (_kuperator, rig) = &start().await;
    let space = Space::new(rig, "default").await;
    let (history, before) = (rig.record("Pod").await, collaset(&space, 2).await);

    let page = std::fs::read_to_string(repository("docs/switching/kuperator.md")).unwrap();
    let script = format!("export KUBECONFIG='{}'\n{}", rig.cluster.kubeconfig().display(), script_of(&page));
    let printed = with_kubelet(rig, shell(rig.dir(), &script)).await.ok();
    let new = settle(&space, 2).await.into_iter().find(|pod| *pod != before[1]).unwrap();
    assert!(printed.contains(&format!("{} {new}", before[0])), "{new}: {printed}");
    space.assert_nothing_of_ours_is_left().await;

    space.job("theirs", &[&new], json!({})).await;
    with_kubelet(rig, space.expect_end("theirs", "Succeeded")).await;
    assert_eq!(space.fewest_ready(&history, 2).await, 2);
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUPERATOR"]
async fn a_replacement_is_cancelled_with_its_job_and_one_that_ends_unwatched_is_found() {
    let (_kuperator, rig) = &start().await;
    install_beside(rig).await.ok();
    rig.start_host().await;
    rig.wait_for_plugins().await;
    let space = Space::new(rig, "default").await;
    let before = collaset(&space, 1).await;

    // With no kubelet, the new pod never serves.
    space.job("cancelled", &[&before[0]], json!({})).await;
    space.wait_for_new_pod("cancelled").await;
    space.delete_job("cancelled").await;
    assert_eq!(settle(&space, 1).await, before);
    space.assert_nothing_of_ours_is_left().await;

    // The host dies before the CollaSet can make a pod, so it never sees the pair.
    let quota = json!({"hard": {"pods": "1"}});
    space.put("v1", "ResourceQuota", "full", quota, json!({})).await;
    space.wait_for("ResourceQuota", "full", |quota| quota["status"]["used"]["pods"] == "1").await;
    space.job("unwatched", &[&before[0]], json!({})).await;
    space.wait_for("Pod", &before[0], |pod| pod["metadata"]["finalizers"].is_array()).await;
    rig.kill_host();
    rig.delete("ResourceQuota", &space.path("full")).await;
    let has_stopped = |pod: &Value| pod["metadata"]["deletionGracePeriodSeconds"] == 0;
    with_kubelet(rig, space.wait_for("Pod", &before[0], has_stopped)).await;
    rig.start_host().await;
    let target = with_kubelet(rig, space.expect_end("unwatched", "Succeeded")).await;
    assert_eq!(json!(settle(&space, 1).await), json!([target["extraInfo"]["NewPod"]]));
    space.assert_nothing_of_ours_is_left().await;
}

//! What 0.2.0 left: a guard in each language, and a cluster with every kind at rest or in mid-run.

use serde_json::{Value, json};

use super::{assert_cases_pass, assert_results_stand, custom_kinds, folder, name, restore};
use crate::harness::{Rig, Setup, eventually};
use crate::job_commands::assert_has;
use crate::plans;

#[tokio::test]
async fn a_guard_that_was_built_in_each_other_language_passes_its_cases() {
    // The compiler lowers its own priority, so beside other tests the Python component needs more than the default time.
    let config = tempfile::NamedTempFile::new().unwrap();
    let released = std::fs::read_to_string(folder("0.2.0").join("busy-nodes/config.yaml")).unwrap();
    std::fs::write(&config, released + "limits: {compileTime: 10m}\n").unwrap();
    for language in ["go", "typescript", "python"] {
        let arguments = ["--config", config.path().to_str().unwrap(), "busy-nodes/cases"];
        assert_cases_pass("0.2.0", &format!("busy-nodes/{language}"), &arguments).await;
    }
}

#[tokio::test]
async fn its_cluster_opens_whole_and_its_jobs_go_on() {
    // The fixture has no roles, and its Campaign has more grants than a new installation's.
    let setup = Setup { plugins: "all,upgrade-plan", admin: true, no_host: true, ..Setup::default() };
    let rig = &Rig::with(setup).await;
    let stored = restore(rig, "0.2.0").await;
    assert_eq!(custom_kinds(&stored).len(), 15);
    rig.start_host().await;
    for before in stored.iter().filter(|object| object["kind"] == "PluginStatus") {
        let now = rig.plugin_ready(name(before)).await;
        assert_eq!(now["revisions"], before["status"]["revisions"], "{}", name(before));
    }
    rig.simulate("10ms");

    tokio::join!(
        the_waves_and_the_campaign_go_on_once_approved(rig),
        the_pod_jobs_end(rig),
        the_broken_node_stays_out_until_it_is_released(rig),
    );
    assert_results_stand(rig, &stored).await;
    the_plan_takes_only_a_new_node(rig).await;
}

async fn tasks_of(rig: &Rig, job: &str) -> usize {
    rig.list("NodeTask").await.iter().filter(|task| task["spec"]["job"]["name"] == job).count()
}

async fn the_waves_and_the_campaign_go_on_once_approved(rig: &Rig) {
    for (kind, job, done) in [("NodeUpgradeJob", "waves", 2), ("ConfigUpdateJob", "edge-configure-1", 1)] {
        assert_eq!(tasks_of(rig, job).await, done);
        rig.phasegate(&["job", "approve", &format!("{kind}/{job}")]).await.ok();
        assert_eq!(rig.wait_for_phase(kind, job, "Completed").await["status"]["summary"]["succeeded"], 3);
        assert_eq!(tasks_of(rig, job).await, 3);
    }
    rig.wait_for_phase("Campaign", "edge", "Idle").await;
    assert_eq!(rig.list("ImagePrePullJob").await.len(), 1);
    assert_has(&rig.phasegate(&["job", "status", "nodeupgradejob/waves"]).await.ok(), &["the link is fast enough"]);
}

async fn the_plan_takes_only_a_new_node(rig: &Rig) {
    rig.simulated_nodes("late", 1, &[("pool", "k3s")]).await;
    let is_plans = |pod: &&Value| pod["metadata"]["namespace"] == plans::NAMESPACE;
    let pods = rig.wait_for_list("Pod", |pods| pods.iter().any(|pod| is_plans(&pod))).await;
    assert_eq!(Vec::from_iter(pods.iter().filter(is_plans).map(|pod| &pod["spec"]["nodeName"])), ["late-0"]);
}

async fn the_pod_jobs_end(rig: &Rig) {
    rig.patch("OperationJob", "replace-web", json!({"spec": {"partition": 2}})).await;
    rig.wait_for("OperationJob", "replace-web", |job| job["status"]["failedPodCount"] == 2).await;

    let succeed = |pod: &Value| (pod["status"]["phase"] != "Succeeded").then(|| plans::ended(pod, 0, ""));
    tokio::select! {
        _ = async { tokio::join!(rig.play_kubelet("alice", succeed), rig.play_kubelet("bob", succeed)) } => {}
        _ = rig.wait_for_phase("KusciaJob", "cross-domain/train", "Succeeded") => {}
    }
}

async fn the_broken_node_stays_out_until_it_is_released(rig: &Rig) {
    let history = rig.phasegate(&["node", "history", "edge-3"]).await.ok();
    assert_has(&history, &["nodecommandjob/patch", "Failed, left broken"]);
    let is_cordoned = async || rig.get("Node", "edge-3").await["spec"]["unschedulable"] == true;
    assert!(is_cordoned().await);
    rig.phasegate(&["node", "release", "edge-3"]).await.ok();
    eventually("the cordon to be lifted", async || !is_cordoned().await).await;
}

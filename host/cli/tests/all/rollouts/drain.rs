//! Cordon and drain, against the real eviction API and disruption controller.

use phasegate_api::names::annotation::CORDONED_BY;
use phasegate_api::names::label;
use phasegate_testbed::proxy::{Fault, Match, Verb};
use serde_json::{Value, json};

use super::{Job, SILENT, assert_holds, edge_nodes, text};
use crate::harness::{Rig, Setup, eventually};

#[tokio::test]
async fn a_drain_respects_budgets_and_lifts_only_its_own_cordons() {
    let rig = &Rig::with(Setup { plugins: "node-upgrade", controller_manager: true, ..Setup::default() }).await;
    rig.wait_for("ServiceAccount", "default/default", |_| true).await;
    rig.simulate("20ms");
    tokio::join!(
        a_drain_evicts_workloads_and_leaves_node_pods(rig),
        a_budget_that_never_yields_fails_the_node(rig),
        a_budget_that_yields_lets_the_drain_go_on(rig),
        a_failed_node_stays_cordoned_if_the_policy_says_so(rig),
        a_deleted_job_lifts_our_cordon_and_leaves_the_operators(rig),
        a_timeout_lifts_our_cordon(rig),
        the_hosts_own_pods_do_not_keep_it_from_finishing(rig),
    );
}

/// A Ready pod that goes as soon as it is evicted, there being no kubelet.
async fn run_pod(rig: &Rig, name: &str, node: &str, mut metadata: Value) {
    json_patch::merge(&mut metadata, &json!({"name": name, "labels": {"app": name}}));
    let spec =
        json!({"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [{"name": "app", "image": "app"}]});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await;
    rig.patch_status("Pod", name, json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}))
        .await;
}

async fn protect(rig: &Rig, app: &str, min_available: u32) {
    let spec = json!({"minAvailable": min_available, "selector": {"matchLabels": {"app": app}}});
    let budget =
        json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec});
    rig.apply_value(&budget).await;
    let is_current = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
    rig.wait_for("PodDisruptionBudget", app, is_current).await;
}

/// Whether the node is cordoned, and whether the cordon is ours.
async fn cordon(rig: &Rig, node: &str) -> (bool, bool) {
    let node = rig.get("Node", node).await;
    (node["spec"]["unschedulable"] == true, node["metadata"]["annotations"][CORDONED_BY].is_string())
}

async fn a_drain_evicts_workloads_and_leaves_node_pods(rig: &Rig) {
    let nodes = edge_nodes(rig, "drain", 2, &[]).await;
    let template = json!({"metadata": {"labels": {"app": "daemon"}}, "spec": {"containers": [{"name": "app", "image": "app"}],
        "nodeSelector": {"kubernetes.io/hostname": "drain-0"}}});
    let spec = json!({"selector": {"matchLabels": {"app": "daemon"}}, "template": template, "updateStrategy": {"type": "OnDelete"}});
    run_pod(rig, "daemon", "drain-0", json!({})).await;
    rig.apply_value(
        &json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "daemon"}, "spec": spec}),
    )
    .await;
    rig.wait_for("Pod", "daemon", |pod| pod["metadata"]["ownerReferences"].is_array()).await;
    run_pod(rig, "mirror", "drain-0", json!({"annotations": {"kubernetes.io/config.mirror": "x"}})).await;
    run_pod(rig, "workload", "drain-0", json!({})).await;
    run_pod(rig, "elsewhere", "drain-1", json!({})).await;

    let job = Job::start(rig, "drain", &nodes[..1], "{drain: {}, healthGate: {stableFor: 0}}").await;
    job.ends("Completed").await;
    for (pod, stays) in [("workload", false), ("daemon", true), ("mirror", true), ("elsewhere", true)] {
        assert_eq!(rig.get("Pod", pod).await.is_object(), stays, "{pod}");
    }
    let task = job.task_in("drain-0", "Succeeded").await;
    let steps: Vec<_> = task["status"]["results"].as_array().unwrap().iter().map(|it| text(&it["name"])).collect();
    assert!(steps.join(" ").ends_with("policy/drain BackUp Upgrade policy/health-gate policy/uncordon"), "{steps:?}");
    assert_eq!(cordon(rig, "drain-0").await, (false, false));
}

async fn a_budget_that_never_yields_fails_the_node(rig: &Rig) {
    let nodes = edge_nodes(rig, "blocked", 1, &[]).await;
    run_pod(rig, "database", "blocked-0", json!({})).await;
    protect(rig, "database", 1).await;
    let job = Job::start(rig, "blocked", &nodes, "drain: {timeout: 2s}").await;
    job.ends("Failure").await;
    let reason = &job.entry("blocked-0").await["reason"];
    assert_holds(reason, "did not end within 2s: pod default/database cannot be evicted");
    assert_holds(reason, "budget database");
    assert_eq!((cordon(rig, "blocked-0").await, rig.get("Pod", "database").await.is_object()), ((false, false), true));
}

async fn a_budget_that_yields_lets_the_drain_go_on(rig: &Rig) {
    let nodes = edge_nodes(rig, "patient", 1, &[]).await;
    run_pod(rig, "cache", "patient-0", json!({})).await;
    protect(rig, "cache", 1).await;
    let job = Job::start(rig, "patient", &nodes, "drain: {}").await;
    job.waits_for("pod default/cache cannot be evicted").await;
    assert_eq!(cordon(rig, "patient-0").await, (true, true));
    assert!(job.task_in("patient-0", "Running").await["spec"]["deadline"].is_null());
    protect(rig, "cache", 0).await;
    job.ends("Completed").await;
}

async fn a_failed_node_stays_cordoned_if_the_policy_says_so(rig: &Rig) {
    let nodes = edge_nodes(rig, "kept", 1, &[(label::SIMULATE_FAIL, "upgrade")]).await;
    let job = Job::start(rig, "kept", &nodes, "drain: {keepFailedCordoned: true}").await;
    job.ends("Failure").await;
    rig.wait_for_event("kept-0", "LeftCordoned").await;
    job.delete().await;
    job.leaves_nothing().await;
    assert_eq!(cordon(rig, "kept-0").await, (true, false));
}

async fn a_deleted_job_lifts_our_cordon_and_leaves_the_operators(rig: &Rig) {
    let nodes = edge_nodes(rig, "manual", 3, &[SILENT]).await;
    rig.kubectl(&["cordon", "manual-1"]).await.ok();
    let job = Job::start(rig, "manual", &nodes, "{concurrency: 2, drain: {}}").await;
    for node in &nodes[..2] {
        job.hand_over(node).await;
        job.task(node, |task| task["status"]["step"] == "BackUp").await;
    }
    assert_eq!((cordon(rig, "manual-0").await, cordon(rig, "manual-1").await), ((true, true), (true, false)));
    job.delete().await;
    job.leaves_nothing().await;
    for (node, expected) in [("manual-0", false), ("manual-1", true), ("manual-2", false)] {
        assert_eq!(cordon(rig, node).await, (expected, false), "{node}");
    }
}

async fn a_timeout_lifts_our_cordon(rig: &Rig) {
    let job = Job::start(rig, "late", &edge_nodes(rig, "late", 1, &[SILENT]).await, "drain: {}").await;
    job.hand_over("late-0").await;
    let task =
        job.task("late-0", |task| task["status"]["step"] == "BackUp" && task["spec"]["deadline"].is_string()).await;
    job.claim("late-0").await;
    rig.patch("NodeTask", text(&task["metadata"]["name"]), json!({"spec": {"deadline": "2000-01-01T00:00:00Z"}})).await;
    let is_over = async || {
        phasegate_testbed::nodes::heartbeat(&rig.client(), "late-0", 40).await.unwrap();
        rig.get(super::UPGRADE, "late").await["status"]["phase"] == "Failure"
    };
    eventually("the job to fail on a node that is alive", is_over).await;
    assert_eq!(cordon(rig, "late-0").await, (true, true), "the agent may still be at work");
    job.report("late-0", json!({"claim": null})).await;
    eventually("the cordon to be lifted", async || cordon(rig, "late-0").await == (false, false)).await;
}

async fn the_hosts_own_pods_do_not_keep_it_from_finishing(rig: &Rig) {
    let nodes = edge_nodes(rig, "only", 1, &[]).await;
    let manifests = rig.phasegate(&["install", "--plugins", "none", "--print"]).await.ok();
    for mut object in phasegate_api::yaml::all::<Value>(manifests).unwrap() {
        if object["kind"] == "Deployment" {
            object["spec"]["template"]["spec"]["nodeName"] = "only-0".into();
        }
        if object["kind"] == "Deployment" || object["kind"] == "PodDisruptionBudget" {
            rig.apply_value(&object).await;
        }
    }
    let on_node = |pods: &[Value]| pods.iter().filter(|pod| pod["spec"]["nodeName"] == "only-0").count();
    rig.wait_for_list("Pod", |pods| on_node(pods) == 2).await;
    Job::start(rig, "only", &nodes, "drain: {timeout: 5s}").await.ends("Completed").await;
}

#[tokio::test]
async fn the_hosts_own_role_lets_it_ask_whether_the_api_server_is_ready() {
    let rig = Rig::with(Setup { plugins: "node-upgrade", no_host: true, ..Setup::default() }).await;
    rig.kubectl(&["delete", "clusterrolebinding", "system:discovery", "system:public-info-viewer"]).await.ok();
    let may_ask = async |user| rig.kubectl(&["get", "--raw", "/readyz", "--as", user]).await.code == Some(0);
    crate::harness::eventually("others to lose the right", async || !may_ask("someone").await).await;
    assert!(may_ask(crate::harness::HOST_USER).await);
}

#[tokio::test]
async fn a_403_from_an_api_server_that_is_starting_fails_no_node() {
    let rig = Rig::with(Setup { plugins: "node-upgrade", proxy: true, ..Setup::default() }).await;
    let nodes = edge_nodes(&rig, "early", 1, &[]).await;
    rig.simulate("10ms");
    let _starting = rig.proxy().inject(Match::all().when(|request| request.path == "/readyz"), Fault::Answer(500));
    let refused = [Match::verb(Verb::Patch).of("nodes"), Match::verb(Verb::Get).of("pods")]
        .map(|requests| rig.proxy().inject(requests.first(2), Fault::Answer(403)));
    Job::start(&rig, "early", &nodes, "drain: {}").await.ends("Completed").await;
    assert_eq!(refused.map(|rule| rule.hits()), [2, 2]);
}

#[tokio::test]
async fn a_403_counts_behind_a_proxy_that_hides_whether_the_api_server_is_ready() {
    let rig = Rig::with(Setup { plugins: "node-upgrade", proxy: true, ..Setup::default() }).await;
    let nodes = edge_nodes(&rig, "hidden", 1, &[]).await;
    rig.simulate("10ms");
    let hidden = rig.proxy().inject(Match::all().when(|request| request.path == "/readyz"), Fault::Answer(404));
    let _refused = rig.proxy().inject(Match::verb(Verb::Get).of("pods"), Fault::Answer(403));
    Job::start(&rig, "hidden", &nodes, "drain: {}").await.ends("Failure").await;
    assert!(hidden.hits() > 0);
}

//! A kind's jobs wait while a guard that it requires is not in force.

use serde_json::{Value, json};

use crate::agent::node::{NEW, Node};
use crate::harness::{CHANGE_FREEZE, Rig, SYSTEM, build_plugin, eventually, repository, run};
use crate::install::upgrade_job;
use crate::job_commands::{assert_has, until_it_says};
use crate::kubeedge::{UPGRADE, edge_nodes, job, text};
use crate::misbehaving::wait_for_hold;

const OPEN: &str = "appliesTo: ['*']";
const MISSING: &str = "which is not installed";

async fn put_guard(rig: &Rig, config: &str) {
    rig.put_plugin("house", CHANGE_FREEZE.component, config).await;
}

async fn delete_plugin(rig: &Rig, name: &str) {
    rig.delete("ConfigMap", &format!("{SYSTEM}/{name}")).await;
}

/// Waits until the live job, its plugin's status and a plan all give this reason, and checks that no work has started.
async fn assert_held(rig: &Rig, manifest: &Value, reason: &str) {
    wait_for_hold(rig, text(&manifest["metadata"]["name"]), reason).await;
    let is_listed = async || rig.phasegate(&["plugin", "list", "node-upgrade"]).await.ok().contains(reason);
    eventually(&format!("`plugin list` to say {reason:?}"), is_listed).await;
    let is_planned = async || {
        let plan = run(rig.command(&["job", "plan", "-f", "-", "-o", "json"]), manifest.to_string()).await.json();
        let is_held = text(&plan["waits"][0]["reason"]).contains(reason) && plan["nodes"][0]["outcome"] == "Wait";
        if is_held { Ok(()) } else { Err(plan) }
    };
    eventually(&format!("`job plan` to say {reason:?}"), is_planned).await;
    assert_eq!(rig.list("NodeTask").await.len(), 0);
}

#[tokio::test]
async fn a_job_waits_in_every_state_of_its_required_guard_but_enforcing() {
    let rig = Rig::start("node-upgrade").await;
    rig.simulate("10ms");
    let manifest = upgrade_job("up", &edge_nodes(&rig, "edge", 1, &[]).await, "");
    rig.configure("node-upgrade", "requires: [node-upgrade]").await;
    rig.apply_value(&manifest).await;
    assert_held(&rig, &manifest, "no guard; correct the name").await;
    rig.configure("node-upgrade", "requires: [house]").await;
    assert_held(&rig, &manifest, MISSING).await;

    rig.put_plugin("house", b"not a component", "appliesTo: [Other]").await;
    assert_held(&rig, &manifest, "which is not running (this is not a WebAssembly component").await;
    put_guard(&rig, "appliesTo: [Other]").await;
    assert_held(&rig, &manifest, "add NodeUpgradeJob to the guard's `appliesTo`").await;
    put_guard(&rig, "{appliesTo: ['*'], mode: audit}").await;
    assert_held(&rig, &manifest, "only audits").await;

    put_guard(&rig, OPEN).await;
    rig.wait_for_phase(UPGRADE, "up", "Completed").await;
    let is_guarded = |it: &Value| it["status"]["conditions"][2]["status"] == "True";
    let status = rig.wait_for("PluginStatus", &format!("{SYSTEM}/node-upgrade"), is_guarded).await["status"].take();
    assert_eq!((&status["requires"], &status["conditions"][2]["type"]), (&json!(["house"]), &json!("Guarded")));
}

#[tokio::test]
async fn no_deletion_restart_or_refused_edit_lifts_a_requirement() {
    let rig = Rig::start("node-upgrade").await;
    rig.simulate("10ms");
    put_guard(&rig, "{appliesTo: ['*'], settings: {freezes: [{reason: audit}]}}").await;
    rig.configure("node-upgrade", "requires: [house]").await;
    let manifest = upgrade_job("up", &edge_nodes(&rig, "edge", 1, &[]).await, "");
    rig.apply_value(&manifest).await;
    wait_for_hold(&rig, "up", "audit").await;

    rig.set_config("house", "{appliesTo: ['*'], mode: audit}").await;
    rig.kill_host();
    delete_plugin(&rig, "house").await;
    rig.start_host().await;
    assert_held(&rig, &manifest, MISSING).await;

    rig.put_config("node-upgrade", "grants: [{").await;
    rig.plugin_refused("node-upgrade").await;
    rig.start_host().await;
    let later = upgrade_job("later", &edge_nodes(&rig, "other", 1, &[]).await, "");
    rig.apply_value(&later).await;
    assert_held(&rig, &later, MISSING).await;

    delete_plugin(&rig, "node-upgrade").await;
    until_it_says(&rig, "explain nodeupgradejob/up", "was removed").await;
    assert_has(&rig.phasegate(&["plugin", "push", "node-upgrade"]).await.stdout, &["its required guard house"]);
    rig.install("node-upgrade").await;
    assert_eq!(rig.plugin_ready("node-upgrade").await["requires"], json!(["house"]));
    assert_held(&rig, &manifest, MISSING).await;

    put_guard(&rig, OPEN).await;
    rig.wait_for_phase(UPGRADE, "up", "Completed").await;
}

#[tokio::test]
async fn a_running_rollout_stops_and_no_node_escapes_the_verdict_of_a_guard_that_was_away() {
    let picky = build_plugin("host/rollout/tests/guests/picky-guard").await;
    let rig = Rig::start("node-upgrade").await;
    rig.put_plugin("house", &picky, OPEN).await;
    rig.configure("node-upgrade", "requires: [house]").await;
    let nodes = edge_nodes(&rig, "edge", 3, &[]).await;
    rig.apply_value(&upgrade_job("up", &nodes, "{concurrency: 1, failureTolerance: 0.5, timeout: 10m}")).await;
    rig.wait_for_list("NodeTask", |tasks| tasks.len() == 1).await;

    delete_plugin(&rig, "house").await;
    wait_for_hold(&rig, "up", MISSING).await;
    rig.patch("Node", "edge-1", json!({"metadata": {"labels": {"verdict": "reject"}}})).await;
    rig.simulate("10ms");
    rig.start_host().await;
    assert_has(&until_it_says(&rig, "explain nodeupgradejob/up", "It is waiting").await, &[MISSING]);
    assert_eq!(rig.list("NodeTask").await.len(), 1);

    rig.put_plugin("house", &picky, OPEN).await;
    until_it_says(&rig, "status nodeupgradejob/up", "2 succeeded, 1 rejected").await;
    assert!(rig.list("NodeTask").await.iter().all(|task| task["spec"]["nodeName"] != "edge-1"));
}

#[tokio::test]
async fn a_task_that_has_waited_is_held_before_its_disruptive_step() {
    let rig = Rig::start("node-upgrade").await;
    put_guard(&rig, OPEN).await;
    let config = "{requires: [house], settings: {maxUsagePercent: 100, eligibleNodes: kubernetes.io/os}}";
    rig.configure("node-upgrade", config).await;
    let _node = Node::start(&rig, "edge").await;
    let spec = json!({"version": NEW, "image": "team/beacon", "nodeNames": ["edge"], "requireConfirmation": true});
    rig.apply_value(&job(UPGRADE, "up", spec)).await;
    rig.wait_for_list("NodeTask", |tasks| tasks.iter().any(|task| task["status"]["awaitingApproval"] == true)).await;

    delete_plugin(&rig, "house").await;
    rig.wait_gone("PluginStatus", &format!("{SYSTEM}/house")).await;
    rig.phasegate(&["job", "approve", "nodeupgradejob/up"]).await.ok();
    rig.wait_for_list("NodeTask", |tasks| text(&tasks[0]["spec"]["hold"]).contains(MISSING)).await;
    put_guard(&rig, OPEN).await;
    rig.wait_for_list("NodeTask", |tasks| tasks[0]["spec"]["hold"].is_null()).await;
}

#[tokio::test]
async fn a_job_without_nodes_does_not_start_until_its_guard_has_loaded() {
    let rig = Rig::start("kuscia-job").await;
    rig.cluster.apply_crds(&repository("crds")).await.unwrap();
    rig.configure("kuscia-job", "requires: [house]").await;
    rig.apply(&std::fs::read_to_string(repository("examples/jobs/kuscia-job.yaml")).unwrap()).await;
    let is_held = |job: &Value| job["metadata"]["annotations"].to_string().contains(MISSING);
    assert!(rig.wait_for("KusciaJob", "cross-domain/train", is_held).await["status"]["phase"].is_null());

    // The next host finds a guard that it has never seen, and the kind's plugin may well load first.
    rig.kill_host();
    put_guard(&rig, "{appliesTo: [KusciaJob], settings: {freezes: [{reason: audit}]}}").await;
    rig.start_host().await;
    let is_frozen = |job: &Value| job["metadata"]["annotations"].to_string().contains("audit");
    assert!(rig.wait_for("KusciaJob", "cross-domain/train", is_frozen).await["status"]["phase"].is_null());
    put_guard(&rig, OPEN).await;
    rig.wait_for_phase("KusciaJob", "cross-domain/train", "Running").await;
}

#[tokio::test]
async fn removing_a_required_guard_and_dropping_a_requirement_are_confirmed() {
    let rig = Rig::start("node-upgrade").await;
    let plain = rig.phasegate(&["plugin", "config", "node-upgrade"]).await.ok();
    let with = async |verb: &str, requires: &str| {
        let config = format!("{plain}requires: {requires}\n");
        run(rig.command(&["plugin", verb, "--name", "node-upgrade", "--config", "-"]), config).await
    };
    assert_has(&with("push", "[house, other]").await.stderr, &["its jobs wait", "requires guard \"other\""]);
    assert_has(&rig.phasegate(&["plugin", "list"]).await.ok(), &["SERVING REQUIRES", "yes house,other"]);
    assert_has(&with("diff", "[house]").await.stdout, &["Required guards", "- - other"]);

    let (push, rollback) =
        (with("push", "[house]").await, rig.phasegate(&["plugin", "rollback", "node-upgrade"]).await);
    assert!(!push.stdout.contains("required guard house"), "{push:?}");
    for refused in [push, rollback] {
        assert_has(&refused.stdout, &["would lose:", "its required guard other"]);
        assert_has(&refused.failed(), &["pass --yes"]);
    }
    assert_eq!(rig.plugin_ready("node-upgrade").await["requires"], json!(["house", "other"]));

    put_guard(&rig, "{appliesTo: ['*'], requires: [other]}").await;
    assert_has(&rig.plugin_refused("house").await, &["requires is for job kinds"]);
    let refused = rig.phasegate(&["plugin", "remove", "house"]).await.failed();
    assert_has(&refused, &["house is required by node-upgrade", "pass --yes"]);
    assert!(!rig.get("ConfigMap", &format!("{SYSTEM}/house")).await.is_null());
    rig.phasegate(&["plugin", "remove", "house", "--yes"]).await.ok();
    rig.phasegate(&["plugin", "rollback", "node-upgrade", "--yes"]).await.ok();
    assert!(rig.plugin_ready("node-upgrade").await["requires"].is_null());
}

//! Campaigns on simulated nodes, steered as a user steers them. The plugin's own tests have the finer points.

use phasegate_api::names::annotation;
use serde_json::{Value, json};

use crate::harness::{Output, Rig, eventually};
use crate::host::metric_at;
use crate::job_commands::{assert_has, until_it_says};

const KUBEEDGE: &str = "operations.kubeedge.io/v1alpha2";
const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");
const TOKEN: &str = "hunter22";

pub fn campaign(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": "Campaign", "metadata": {"name": name}, "spec": spec})
}

pub fn pull_step() -> Value {
    let template = json!({"images": ["busybox"], "labelSelector": {}, "concurrency": 2, "failureTolerate": "0.5"});
    json!({"name": "pull", "job": {"apiVersion": KUBEEDGE, "kind": "ImagePrePullJob", "spec": {"imagePrePullTemplate": template}}})
}

pub fn upgrade_step(version: &str, policy: &str) -> Value {
    let (metadata, spec) =
        (json!({"annotations": {annotation::ROLLOUT: policy}}), json!({"version": version, "labelSelector": {}}));
    json!({"name": "upgrade", "job": {"apiVersion": KUBEEDGE, "kind": "NodeUpgradeJob", "metadata": metadata, "spec": spec}})
}

/// Adds lines to the plugin's grants, as its refusal tells the operator to.
async fn add_grants(rig: &Rig, lines: &[String]) {
    let config = rig.phasegate(&["plugin", "config", "campaign"]).await.ok();
    let file = rig.write("config.yaml", lines.iter().fold(config, |config, line| format!("{config}    {line}\n")));
    rig.phasegate(&["plugin", "push", "--name", "campaign", "--config", &file, "--yes"]).await.ok();
}

fn grant_line(api_version: &str, kind: &str) -> String {
    format!("- {{apiVersion: {api_version}, kind: {kind}, verbs: [get, list, create, patch, delete]}}")
}

pub async fn grant_both_steps(rig: &Rig) {
    add_grants(rig, &["ImagePrePullJob", "NodeUpgradeJob"].map(|kind| grant_line(KUBEEDGE, kind))).await;
}

async fn job(rig: &Rig, words: &str) -> Output {
    rig.phasegate(&["job"].into_iter().chain(words.split(' ')).collect::<Vec<_>>()).await
}

/// The nodes that a job has sent a task to.
async fn nodes_of(rig: &Rig, job: &str) -> Vec<String> {
    let tasks = rig.list("NodeTask").await.into_iter().filter(|task| task["spec"]["job"]["name"] == job);
    let mut nodes: Vec<_> = tasks.map(|task| task["spec"]["nodeName"].as_str().unwrap().to_owned()).collect();
    nodes.sort();
    nodes
}

#[tokio::test]
async fn a_standing_campaign_is_granted_steered_caught_up_edited_and_deleted() {
    let rig = &Rig::start("campaign,image-prepull,node-upgrade").await;
    rig.simulated_nodes("canary", 1, &[EDGE, ("canary", "yes")]).await;
    rig.simulated_nodes("edge", 2, &[EDGE]).await;
    rig.set_node_ready("edge-1", false).await;
    rig.simulate("20ms");
    let spec = |version| {
        let upgrade = upgrade_step(version, "canary: {selector: canary=yes, approval: true}");
        json!({"newNodes": true, "steps": [pull_step(), upgrade]})
    };
    let file = rig.write("campaign.json", campaign("edge", spec("v2.0.0")).to_string());
    let planned = job(rig, &format!("plan -f {file}")).await.ok();
    assert_has(&planned, &["Waiting: step pull: Campaigns have not been granted", "Kept until they are Ready edge-1"]);
    rig.apply_value(&campaign("edge", spec("v2.0.0"))).await;
    until_it_says(rig, "explain campaign/edge", &grant_line(KUBEEDGE, "ImagePrePullJob")).await;
    grant_both_steps(rig).await;

    // The advice follows from the tasks, and so can show before the host has stored the wait.
    let explained = until_it_says(rig, "explain campaign/edge", "the canaries have succeeded").await;
    assert_has(&explained, &["run 1 is at NodeUpgradeJob edge-upgrade-1", "phasegate job approve campaign/edge"]);
    let status = job(rig, "status campaign/edge").await.ok();
    assert_has(&status, &["pull Succeeded 2 done, 1 offline", "edge-upgrade-1: InProgress", "canary-0 Succeeded"]);
    assert_has(
        &job(rig, "pause campaign/edge").await.ok(),
        &["Campaign edge paused; its NodeUpgradeJob edge-upgrade-1"],
    );
    job(rig, "approve campaign/edge").await.ok();
    until_it_says(rig, "explain campaign/edge", "the rollout is paused").await;
    assert_eq!(nodes_of(rig, "edge-upgrade-1").await, ["canary-0"]);
    // The annotation alone must do, as it is all that the plugin can pass on.
    rig.wait_for("NodeUpgradeJob", "edge-upgrade-1", |it| it["metadata"]["annotations"][annotation::PAUSED] == "true")
        .await;
    rig.patch("Campaign", "edge", json!({"metadata": {"annotations": {annotation::PAUSED: null}}})).await;
    assert_has(&job(rig, "status campaign/edge --watch").await.ok(), &["Campaign edge: Idle"]);
    until_it_says(rig, "explain campaign/edge", "waits for edge-1 to be Ready").await;

    rig.set_node_ready("edge-1", true).await;
    rig.wait_for("Campaign", "edge", |it| it["status"]["phase"] == "Idle" && it["status"]["steps"][1]["done"] == 3)
        .await;
    assert_eq!(
        [nodes_of(rig, "edge-pull-1-2").await, nodes_of(rig, "edge-upgrade-1-2").await],
        [["edge-1"], ["edge-1"]]
    );
    let calls =
        async || metric_at(&format!("{}/metrics", rig.host_url()), &["plugin_calls", r#"plugin="campaign""#]).await;
    let heartbeats_cause_no_call = async || {
        let before = calls().await;
        for is_ready in [false, true, false, true] {
            rig.set_node_ready("edge-0", is_ready).await;
            job(rig, "status campaign/edge").await.ok();
        }
        calls().await == before
    };
    eventually("finished nodes to wake the Campaign no more", heartbeats_cause_no_call).await;

    rig.apply_value(&campaign("edge", spec("v3.0.0"))).await;
    until_it_says(rig, "explain campaign/edge", "phasegate job approve campaign/edge").await;
    rig.apply_value(&campaign("edge", spec("v4.0.0"))).await;
    let replaced = rig.wait_for_phase("NodeUpgradeJob", "edge-upgrade-2", "Failure").await;
    assert_eq!(replaced["status"]["reason"], "the Campaign's steps were edited");
    until_it_says(rig, "explain campaign/edge", "phasegate job approve campaign/edge").await;
    job(rig, "cancel campaign/edge --reason enough").await.ok();
    let watched = job(rig, "status campaign/edge --watch").await;
    assert!(watched.code == Some(1) && watched.stdout.contains("run 3: enough"), "{watched:?}");
    assert_has(
        &job(rig, "skip campaign/edge --node edge-0").await.failed(),
        &["Campaign edge runs no job now", "nodeupgradejob/edge-upgrade-3"],
    );
    assert_has(
        &job(rig, "retry nodeupgradejob/edge-upgrade-3 --unfinished").await.failed(),
        &["job retry campaign/edge"],
    );
    job(rig, "retry campaign/edge").await.ok();
    until_it_says(rig, "explain campaign/edge", "phasegate job approve campaign/edge").await;
    assert_eq!(nodes_of(rig, "edge-upgrade-3-2").await, ["edge-0"]);

    rig.delete("Campaign", "edge").await;
    for kind in ["Campaign", "ImagePrePullJob", "NodeUpgradeJob", "NodeRollout"] {
        rig.wait_for_list(kind, <[_]>::is_empty).await;
    }
    assert!(!json!(rig.list("Node").await).to_string().contains("campaign.phasegate.dev"));
}

#[tokio::test]
async fn a_guard_holds_a_campaigns_job_as_it_holds_any_other() {
    let rig = &Rig::start("campaign,node-upgrade").await;
    add_grants(rig, &[grant_line(KUBEEDGE, "NodeUpgradeJob")]).await;
    rig.simulated_nodes("edge", 1, &[EDGE]).await;
    rig.simulate("20ms");
    let freeze = async |freezes: &str| {
        let config =
            rig.write("freeze.yaml", format!("{{appliesTo: [NodeUpgradeJob], settings: {{freezes: {freezes}}}}}"));
        rig.phasegate(&["plugin", "push", "change-freeze", "--config", &config, "--yes"]).await.ok();
    };
    freeze("[{reason: stocktaking}]").await;
    rig.apply_value(&campaign("edge", json!({"steps": [upgrade_step("v2.0.0", "{}")]}))).await;
    until_it_says(rig, "explain campaign/edge", "stocktaking (plugin change-freeze)").await;
    assert!(rig.list("NodeTask").await.is_empty());
    freeze("[]").await;
    rig.wait_for_phase("Campaign", "edge", "Succeeded").await;
}

#[tokio::test]
async fn a_bad_step_is_named_a_token_stays_hidden_and_a_job_without_nodes_can_be_a_step() {
    let rig = &Rig::start("campaign,node-upgrade,kuscia-job").await;
    let kuscia = "kuscia.secretflow/v1alpha1";
    add_grants(rig, &[grant_line(KUBEEDGE, "NodeUpgradeJob"), grant_line(kuscia, "KusciaJob")]).await;
    rig.simulated_nodes("edge", 1, &[EDGE]).await;
    let with = |name, field: &str, value: Value| {
        let mut step = upgrade_step("v2.0.0", "{}");
        step["job"]["spec"][field] = value;
        campaign(name, json!({"steps": [step]}))
    };

    let weekly =
        campaign("weekly", json!({"steps": [upgrade_step("v2.0.0", "{}")], "schedule": {"cron": "0 25 * * *"}}));
    let file = rig.write("weekly.json", weekly.to_string());
    assert_has(&job(rig, &format!("plan -f {file}")).await.failed(), &["Campaign weekly is invalid", "0 25 * * *"]);

    let misspelt = with("misspelt", "concurency", json!(2));
    let file = rig.write("campaign.json", misspelt.to_string());
    assert_has(&job(rig, &format!("plan -f {file}")).await.failed(), &["misspelt-step-1", "did you mean concurrency?"]);
    rig.apply_value(&misspelt).await;
    until_it_says(
        rig,
        "status campaign/misspelt",
        "Failed\nrun 1: step upgrade failed: NodeUpgradeJob has no field spec.concurency",
    )
    .await;
    assert!(rig.list("NodeTask").await.is_empty());

    rig.apply_value(&with("refused", "concurrency", json!("many"))).await;
    until_it_says(rig, "status campaign/refused", "the API server refuses NodeUpgradeJob refused-upgrade-1").await;

    let digests = json!({"registryAPI": {"host": "registry.example", "token": TOKEN}});
    rig.apply_value(&with("private", "imageDigestGatter", digests)).await;
    let child = rig.wait_for("NodeUpgradeJob", "private-upgrade-1", |_| true).await;
    assert_eq!(child["spec"]["imageDigestGatter"]["registryAPI"]["token"], TOKEN);
    let record = job(rig, "explain campaign/private --record -").await.ok();
    assert!(!record.contains(TOKEN) && record.contains("[redacted]") && record.contains("v2.0.0"), "{record}");

    rig.namespace("cross-domain").await;
    let task = json!({"alias": "only", "appImage": "app", "taskInputConfig": "{}", "parties": [{"domainID": "east"}]});
    let spec = json!({"initiator": "nobody", "tasks": [task]});
    let train =
        json!({"apiVersion": kuscia, "kind": "KusciaJob", "metadata": {"namespace": "cross-domain"}, "spec": spec});
    let jobs = rig.record("KusciaJob").await;
    rig.apply_value(&campaign("plain", json!({"steps": [{"name": "train", "job": train}]}))).await;
    until_it_says(rig, "status campaign/plain", "step train failed: KusciaJob plain-train-1: ").await;
    jobs.at_each_moment(|jobs| {
        let is_paused = |job: &Value| job["metadata"]["annotations"][annotation::PAUSED] == "true";
        assert!(jobs.iter().all(|job| !is_paused(job) || job["status"].is_null()), "{jobs:?}");
    })
    .await;
}

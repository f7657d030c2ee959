//! KubeEdge's three kinds, through their compiled components, on simulated nodes.

mod object_steps;
mod paths;
mod root;
mod upstream;

use phasegate_api::names::label::JOB_UID;
use serde_json::{Value, json};

use crate::harness::{Rig, eventually, repository};

pub const PLUGINS: &str = "node-upgrade,image-prepull,config-update";
pub const UPGRADE: &str = "NodeUpgradeJob";
pub const PRE_PULL: &str = "ImagePrePullJob";
pub const UPDATE: &str = "ConfigUpdateJob";
pub const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");
pub const FAIL: &str = "phasegate.dev/simulate-fail";

pub fn job(kind: &str, name: &str, spec: Value) -> Value {
    let spec = if kind == PRE_PULL { json!({"imagePrePullTemplate": spec}) } else { spec };
    json!({"apiVersion": "operations.kubeedge.io/v1alpha2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn annotated(mut job: Value, key: &str, value: &str) -> Value {
    job["metadata"]["annotations"][format!("phasegate.dev/{key}")] = value.into();
    job
}

/// Simulated nodes that report edgecore v1.15.0.
pub async fn edge_nodes(rig: &Rig, prefix: &str, count: usize, labels: &[(&str, &str)]) -> Vec<String> {
    let names = rig.simulated_nodes(prefix, count, &[&[EDGE], labels].concat()).await;
    for name in &names {
        report_version(rig, name, "v1.15.0").await;
    }
    names
}

pub async fn report_version(rig: &Rig, node: &str, version: &str) {
    let kubelet_version = format!("v1.31.2-kubeedge-{version}");
    rig.patch_status("Node", node, json!({"nodeInfo": {"kubeletVersion": kubelet_version}})).await;
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The job's status once its phase is final.
pub async fn ended(rig: &Rig, job: &Value) -> Value {
    let (group, _) = text(&job["apiVersion"]).split_once('/').unwrap_or_default();
    let (kind, name) = (&format!("{}.{group}", text(&job["kind"])), text(&job["metadata"]["name"]));
    let poll = async || {
        let mut job = rig.get(kind, name).await;
        if ["Completed", "Failure"].contains(&text(&job["status"]["phase"])) {
            return Ok(job["status"].take());
        }
        let rollouts = rig.list_labelled("NodeRollout", &format!("{JOB_UID}={}", text(&job["metadata"]["uid"]))).await;
        Err(json!({"job": job["status"], "rollout": rollouts.first().map(|rollout| &rollout["status"])}))
    };
    eventually(&format!("{kind} {name} to end"), poll).await
}

pub async fn run(rig: &Rig, job: Value) -> Value {
    ended(rig, &rig.apply_value(&job).await).await
}

/// One field of each entry in `nodeStatus`.
pub fn column<'a>(status: &'a Value, field: &str) -> Vec<&'a str> {
    status["nodeStatus"].as_array().into_iter().flatten().map(|entry| text(&entry[field])).collect()
}

/// An entry's `actionFlow`, as `Check=True Pull=False`.
pub fn actions(entry: &Value) -> String {
    let actions = entry["actionFlow"].as_array().into_iter().flatten();
    actions.map(|it| format!("{}={}", text(&it["action"]), text(&it["status"]))).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn the_three_kinds_run_on_our_definitions() {
    let rig = Rig::start(PLUGINS).await;
    rig.simulate("20ms");
    examples_complete(&rig).await;
    paths::all(&rig).await;

    let table = rig.kubectl(&["get", "nodeupgradejobs", "mixed"]).await.ok();
    let words: Vec<&str> = table.split_whitespace().collect();
    assert_eq!(words[..7], ["NAME", "VERSION", "PHASE", "NODES", "SUCCEEDED", "FAILED", "AGE"]);
    assert_eq!(words[7..13], ["mixed", "v1.21.0", "Failure", "6", "1", "4"]);

    // Only our definition keeps v1alpha1's single digest.
    let digest = format!("sha256:{}", "a".repeat(64));
    let spec = json!({"version": "v1.21.0", "nodeNames": ["fleet-0"], "imageDigestGatter": {"value": digest}});
    let mut old = job(UPGRADE, "old", spec);
    old["apiVersion"] = "operations.kubeedge.io/v1alpha1".into();
    assert_eq!(run(&rig, old).await["nodeStatus"][0]["action"], "Success");
    let tasks = rig.list("NodeTask").await;
    let task = tasks.iter().find(|task| task["spec"]["job"]["name"] == "old").expect("the job has a task");
    assert_eq!(task["spec"]["steps"][1]["run"]["agent"]["input"]["digests"]["amd64"], digest);
}

async fn examples_complete(rig: &Rig) {
    edge_nodes(rig, "fleet", 3, &[]).await;
    rig.node("control-plane", &[]).await;
    let mut examples = 0;
    for entry in std::fs::read_dir(repository("examples/jobs")).expect("there are examples") {
        let path = entry.expect("the folder can be read").path();
        let manifest = std::fs::read_to_string(&path).unwrap_or_default();
        if !manifest.lines().any(|line| line.starts_with("apiVersion: operations.kubeedge.io/")) {
            continue;
        }
        let file = path.display().to_string();
        let job = rig.kubectl(&["apply", "-f", &file, "-o", "json"]).await.json();
        if manifest.contains("approval: true") {
            let approve = async || rig.phasegate(&["job", "approve", "-f", &file]).await.code == Some(0);
            eventually("the canary to pass", approve).await;
        }
        let status = ended(rig, &job).await;
        assert_eq!(
            (text(&status["phase"]), &status["summary"]["succeeded"]),
            ("Completed", &json!(3)),
            "{file}: {status}"
        );
        examples += 1;
    }
    assert!(examples >= 5);
}

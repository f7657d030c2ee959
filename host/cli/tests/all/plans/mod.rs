//! The Plans of system-upgrade-controller. Unless a test has a real node, it plays the kubelet for their pods.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod handover;
mod hashes;
mod real_suc;
mod refusals;
mod root;
mod safety;
mod standing;
mod steering;

use std::collections::BTreeSet;

use phasegate_api::yaml;
use serde_json::{Value, json};

use crate::harness::{History, Rig, Setup, eventually};

pub const NAMESPACE: &str = "system-upgrade";

/// With the namespace and the account that the shipped grants name, and a health gate that asks only for a heartbeat.
pub async fn start(setup: Setup) -> Rig {
    let rig = Rig::with(Setup { plugins: "upgrade-plan", ..setup }).await;
    prepare(&rig).await;
    rig
}

pub async fn prepare(rig: &Rig) {
    rig.namespace(NAMESPACE).await;
    let metadata = json!({"name": "system-upgrade", "namespace": NAMESPACE});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})).await;
    // The host gets its roles in the namespace only once that exists.
    rig.install("upgrade-plan").await;
    rig.configure("upgrade-plan", "rollout: {healthGate: {stableFor: 0s}}").await;
    rig.simulate("0s");
}

/// A Plan for the nodes with the label `pool: NAME`. `changes` is YAML that is merged into its spec.
pub fn plan(name: &str, changes: &str) -> Value {
    let mut spec = json!({
        "concurrency": 1, "version": "v1+k3s1", "serviceAccountName": "system-upgrade",
        "nodeSelector": {"matchLabels": {"pool": name}}, "upgrade": {"image": "registry.example/upgrade"},
    });
    json_patch::merge(&mut spec, &yaml::one::<Option<Value>>(changes).unwrap().unwrap_or(json!({})));
    json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec})
}

pub fn with_policy(mut plan: Value, policy: &str) -> Value {
    plan["metadata"]["annotations"]["phasegate.dev/rollout"] = policy.into();
    plan
}

/// The nodes `NAME-0` and on, for the Plan of that name.
pub async fn pool(rig: &Rig, name: &str, count: usize) -> Vec<String> {
    rig.simulated_nodes(name, count, &[("pool", name)]).await
}

fn path(name: &str) -> String {
    format!("{NAMESPACE}/{name}")
}

pub fn condition<'a>(plan: &'a Value, name: &str) -> &'a Value {
    let mut conditions = plan["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

/// Waits until a condition, as `STATUS REASON: MESSAGE`, has these words, and returns the Plan.
async fn shows(rig: &Rig, plan: &str, name: &str, words: &str) -> Value {
    let has_words = |plan: &Value| {
        let [status, reason, message] = ["status", "reason", "message"].map(|key| text(&condition(plan, name)[key]));
        format!("{status} {reason}: {message}").contains(words)
    };
    rig.wait_for("Plan", &path(plan), has_words).await
}

/// Waits until the Plan is complete and these nodes have its hash, and returns the Plan.
async fn completes(rig: &Rig, plan: &str, nodes: &[String]) -> Value {
    eventually(&format!("Plan {plan} to be complete"), async || {
        let stored = rig.get("Plan", &path(plan)).await;
        let mut is_done = condition(&stored, "Complete")["status"] == "True";
        for node in nodes {
            is_done &= stored["status"]["latestHash"] == label(rig, node, plan).await;
        }
        if is_done { Ok(stored) } else { Err(format!("{} {}", stored["metadata"]["annotations"], stored["status"])) }
    })
    .await
}

async fn label(rig: &Rig, node: &str, plan: &str) -> String {
    text(&rig.get("Node", node).await["metadata"]["labels"][format!("plan.upgrade.cattle.io/{plan}")]).into()
}

async fn set_label(rig: &Rig, node: &str, plan: &str, value: Option<&str>) {
    rig.patch("Node", node, json!({"metadata": {"labels": {format!("plan.upgrade.cattle.io/{plan}"): value}}})).await;
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_live(pod: &Value) -> bool {
    pod["status"]["phase"] == "Pending" && pod["metadata"]["deletionTimestamp"].is_null()
}

/// Waits for the pod of a step on a node.
async fn pod_of(rig: &Rig, step: &str, node: &str) -> Value {
    let is_it =
        |pod: &Value| is_live(pod) && pod["spec"]["nodeName"] == node && pod["spec"]["containers"][0]["name"] == step;
    rig.wait_for_list("Pod", |pods| pods.iter().any(is_it)).await.into_iter().find(is_it).unwrap()
}

pub fn ended(pod: &Value, exit_code: i32, message: &str) -> Value {
    let state = json!({"terminated": {"exitCode": exit_code, "reason": "Ended", "message": message}});
    let name = &pod["spec"]["containers"][0]["name"];
    let container =
        json!({"name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state});
    json!({"phase": if exit_code == 0 { "Succeeded" } else { "Failed" }, "containerStatuses": [container]})
}

async fn end(rig: &Rig, pod: &Value, exit_code: i32) {
    rig.patch_status("Pod", &path(text(&pod["metadata"]["name"])), ended(pod, exit_code, "no room on /")).await;
}

/// Lets each of the steps' pods succeed, on one node after another.
async fn succeed(rig: &Rig, step: &str, nodes: &[String]) {
    for node in nodes {
        end(rig, &pod_of(rig, step, node).await, 0).await;
    }
}

/// Runs `story` while the kubelet removes the pods that are being deleted. With `lets_succeed`, every other pod succeeds.
async fn with_kubelet(rig: &Rig, lets_succeed: bool, story: impl Future<Output = ()>) {
    let kubelet = rig.play_kubelet(NAMESPACE, |pod| (lets_succeed && is_live(pod)).then(|| ended(pod, 0, "")));
    tokio::select! {
        () = story => {}
        () = kubelet => {}
    }
}

/// Every pod of a Plan that has been made, in order, as `NODE STEP VERSION`.
async fn pods_made(pods: &History, plan: &str) -> Vec<String> {
    let (mut seen, mut made) = (BTreeSet::new(), Vec::new());
    for pod in pods.changes().await.into_iter().map(|change| change.object) {
        let (labels, step) = (&pod["metadata"]["labels"], text(&pod["spec"]["containers"][0]["name"]));
        if labels["upgrade.cattle.io/plan"] == plan && seen.insert(pod["metadata"]["uid"].to_string()) {
            let [node, version] = ["node", "version"].map(|key| text(&labels[format!("upgrade.cattle.io/{key}")]));
            made.push(format!("{node} {step} {version}"));
        }
    }
    made
}

async fn job(rig: &Rig, words: &str) -> String {
    rig.phasegate(&Vec::from_iter(format!("job {words} -n {NAMESPACE}").split(' '))).await.ok()
}

async fn is_cordoned(rig: &Rig, node: &str) -> bool {
    rig.get("Node", node).await["spec"]["unschedulable"] == true
}

/// system-upgrade-controller replaces a running Job when its Plan gets another annotation.
fn is_untouched(plan: &Value) -> bool {
    !plan["metadata"]["annotations"].to_string().contains("phasegate") && plan["metadata"]["finalizers"].is_null()
}

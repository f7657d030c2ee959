//! On a real cluster, a plugin that misbehaves is refused or stopped with its cause, and harms nothing else.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::time::Instant;

use serde_json::{Value, json};

use crate::harness::{Rig, SYSTEM, Setup};
use crate::sandbox::{
    PUPPET_CONFIG, PUPPET_CRD, decompression_bomb, faulty_guard_bytes, puppet_bytes, slow_to_compile,
};

const WRITES_PER_SECOND: u64 = 5;

async fn start_puppet(rig: &Rig, name: &str, spec: Value) {
    rig.apply_value(
        &json!({"apiVersion": "test.example.com/v1", "kind": "Puppet", "metadata": {"name": name}, "spec": spec}),
    )
    .await;
}

async fn start_pull(rig: &Rig, name: &str, nodes: &[String]) {
    let spec = json!({"imagePrePullTemplate": {"images": ["nginx:1.27"], "nodeNames": nodes, "concurrency": 2}});
    let api_version = "operations.kubeedge.io/v1alpha2";
    rig.apply_value(
        &json!({"apiVersion": api_version, "kind": "ImagePrePullJob", "metadata": {"name": name}, "spec": spec}),
    )
    .await;
}

/// Users see the cause on the job itself.
async fn wait_for_cause(rig: &Rig, name: &str, words: &str) -> Value {
    let waits = |job: &Value| job["metadata"]["annotations"]["phasegate.dev/waiting"].to_string();
    rig.wait_for("Puppet", name, |job| waits(job).contains(words)).await
}

/// What holds a node job shows on its rollout.
pub async fn wait_for_hold(rig: &Rig, job: &str, words: &str) {
    let is_held = |it: &Value| it["spec"]["job"]["name"] == job && it["status"]["waits"].to_string().contains(words);
    rig.wait_for_list("NodeRollout", |rollouts| rollouts.iter().any(is_held)).await;
}

#[tokio::test]
async fn each_misbehaving_plugin_is_contained_while_another_kinds_job_finishes() {
    // As administrator, so that only the sandbox stands between the puppet and the cluster.
    let rig = Rig::with(Setup { plugins: "image-prepull", admin: true, ..Setup::default() }).await;
    let nodes = rig.simulated_nodes("edge", 4, &[("node-role.kubernetes.io/edge", "")]).await;
    rig.simulate("20ms");
    rig.apply(PUPPET_CRD).await;
    rig.namespace("a").await;
    let config = format!("{PUPPET_CONFIG}limits: {{time: 1s, memory: 32Mi, writesPerSecond: {WRITES_PER_SECOND}}}\n");
    rig.put_plugin("puppet", puppet_bytes().await, &config).await;
    let digest = rig.plugin_ready("puppet").await["digest"].take();

    let config_map = |namespace: &str, name: &str, labels: Value| {
        let metadata = json!({"namespace": namespace, "name": name, "labels": labels});
        json!({"op": "create", "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}})
    };
    let takeover =
        [config_map("a", "harmless", json!({})), config_map(SYSTEM, "mine", json!({"phasegate.dev/plugin": "true"}))];
    let faults = [
        ("loop", json!({"do": [["loop"]]}), "time limit of 1s"),
        ("recursion", json!({"do": [["recurse"]]}), "recurses too deeply"),
        ("memory", json!({"do": [["allocate", 64]]}), "memory limit of 32Mi"),
        ("huge", json!({"do": [["huge", 9]]}), "limits.returnBytes"),
        ("malformed", json!({"decision": "<html>"}), "decision is malformed"),
        ("snoop", json!({"do": [["get", "v1", "Secret", "kube-system", "key"]]}), "get Secret (v1) kube-system/key"),
        ("takeover", json!({"decision": {"effects": takeover}}), "would become a plugin"),
        ("leap", json!({"decision": {"effects": [{"op": "set-status", "status": {"phase": "Done"}}]}}), "transitions"),
    ];
    for (name, spec, _) in &faults {
        start_puppet(&rig, name, spec.clone()).await;
    }
    let running = json!({"effects": [{"op": "set-status", "status": {"phase": "Running"}}]});
    start_puppet(&rig, "flood", json!({"do": [["flood", 20_000, "flooding the log"]], "decision": running})).await;
    for (name, _, words) in &faults {
        assert_eq!(wait_for_cause(&rig, name, words).await["status"], Value::Null);
    }
    assert_eq!(rig.get("ConfigMap", "a/harmless").await, Value::Null);
    rig.wait_for_phase("Puppet", "flood", "Running").await;
    let logged = rig.host_log().matches("flooding the log").count();
    assert!((1..20_000).contains(&logged), "{logged} lines");

    let start = Instant::now();
    start_puppet(&rig, "scribbler", json!({"do": [["write-forever"]]})).await;
    rig.put_plugin(
        "slow",
        &zstd::encode_all(&slow_to_compile()[..], 1).unwrap(),
        "appliesTo: [Puppet]\nmode: audit\nlimits: {compileTime: 1s}",
    )
    .await;
    rig.put_plugin("puppet", &decompression_bomb(), &config).await;
    start_pull(&rig, "meanwhile", &nodes).await;
    rig.wait_for_phase("ImagePrePullJob", "meanwhile", "Completed").await;
    assert!(rig.plugin_refused("slow").await.contains("limits.compileTime"));
    assert!(rig.plugin_refused("puppet").await.contains("after decompression"));
    assert_eq!(rig.get("PluginStatus", &format!("{SYSTEM}/puppet")).await["status"]["digest"], digest);

    let writes = |job: &Value| job["status"]["writes"].as_u64().unwrap_or_default();
    let written = writes(&rig.wait_for("Puppet", "scribbler", |job| writes(job) >= 10).await);
    assert!(written <= (start.elapsed().as_secs() + 2) * WRITES_PER_SECOND, "{written} in {:?}", start.elapsed());
    rig.delete("Puppet", "scribbler").await;

    a_guard_that_fails_holds_and_obeys_a_new_limit(&rig, &nodes).await;
}

async fn a_guard_that_fails_holds_and_obeys_a_new_limit(rig: &Rig, nodes: &[String]) {
    rig.put_plugin("guard", faulty_guard_bytes().await, "appliesTo: [ImagePrePullJob]\nsettings: {fault: loop}").await;
    rig.plugin_ready("guard").await;
    let tasks = rig.list("NodeTask").await.len();
    start_pull(rig, "held", nodes).await;
    wait_for_hold(rig, "held", "time limit of 2s").await;
    // No compile could finish within this limit, so the reload made none.
    rig.configure("guard", "limits: {time: 700ms, compileTime: 1ms}").await;
    wait_for_hold(rig, "held", "time limit of 700ms").await;
    assert_eq!(rig.list("NodeTask").await.len(), tasks);
    rig.configure("guard", "settings: {fault: null}").await;
    rig.wait_for_phase("ImagePrePullJob", "held", "Completed").await;
}

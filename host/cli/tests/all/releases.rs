//! What each release built and stored must work in every later one.
//!
//! A folder in `tests/releases` holds a component of each world, a recorded case, and the objects of a
//! cluster in which they ran. It is never edited.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::{key, label};
use phasegate_api::yaml;
use serde_json::{Value, json};

use crate::harness::{Rig, SYSTEM, Setup, eventually, phasegate, repository, run};

/// One of each world: guard, job and node-job.
const PLUGINS: [&str; 3] = ["change-freeze", "kuscia-job", "config-update"];

fn first_release() -> PathBuf {
    repository("host/cli/tests/releases/0.1.0")
}

fn component(release: &Path, plugin: &str) -> PathBuf {
    release.join(format!("{plugin}.wasm.zst"))
}

#[tokio::test]
async fn the_first_releases_components_replay_its_recorded_cases() {
    for plugin in PLUGINS {
        let mut test = phasegate(&["plugin", "test", "--plugin"]);
        test.arg(component(&first_release(), plugin)).arg(first_release().join(format!("{plugin}.cases.yaml")));
        let report = run(test, "").await.ok();
        assert!(report.contains(" passed, 0 failed") && !report.contains("\n0 passed"), "{report}");
    }
}

#[tokio::test]
async fn the_first_releases_cluster_opens_whole_and_its_jobs_go_on() {
    let rig = Rig::with(Setup { plugins: "all", no_host: true, ..Setup::default() }).await;
    let stored = restore(&rig, &first_release()).await;
    let ours = |object: &&Value| object["apiVersion"] != "v1";
    let kinds: BTreeSet<_> = stored.iter().filter(ours).map(|object| object["kind"].as_str()).collect();
    assert_eq!(kinds.len(), 10, "{kinds:?}");

    // With its ConfigMap spoilt, the guard can come only from its stored revision.
    let guard = format!("{SYSTEM}/change-freeze");
    rig.patch("ConfigMap", &guard, json!({"binaryData": {key::COMPONENT: "AAAA"}})).await;
    rig.start_host().await;
    rig.plugin_refused("change-freeze").await;
    for plugin in PLUGINS {
        let before = &stored.iter().find(|it| it["kind"] == "PluginStatus" && name(it) == plugin).unwrap()["status"];
        let now = match plugin {
            "change-freeze" => rig.get("PluginStatus", &guard).await["status"].take(),
            _ => rig.plugin_ready(plugin).await,
        };
        assert_eq!((&now["digest"], &now["revisions"]), (&before["digest"], &before["revisions"]), "{plugin}");
    }

    rig.simulate("10ms");
    rig.phasegate(&["job", "resume", "configupdatejob/paused"]).await.ok();
    crate::misbehaving::wait_for_hold(&rig, "paused", "stocktaking").await;
    for (kind, job) in [("ConfigUpdateJob", "paused"), ("KusciaJob", "cross-domain/held")] {
        rig.patch(kind, job, json!({"metadata": {"labels": {"example.com/emergency": "true"}}})).await;
    }
    let summary = rig.wait_for_phase("ConfigUpdateJob", "paused", "Completed").await["status"]["summary"].take();
    assert_eq!((&summary["succeeded"], &summary["failed"]), (&json!(2), &json!(1)));
    rig.wait_for_phase("KusciaJob", "cross-domain/held", "Running").await;

    // No work was repeated, and no result has changed.
    let is_task_of_paused = |task: &&Value| task["spec"]["job"]["name"] == "paused";
    assert_eq!(rig.list("NodeTask").await.iter().filter(is_task_of_paused).count(), 3);
    for object in stored.iter().filter(ours) {
        if ["Succeeded", "Completed", "Failed", "Failure"].iter().any(|end| object["status"]["phase"] == *end) {
            assert_eq!(read_back(&rig, object).await["status"], object["status"], "{}", name(object));
        }
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// Puts the objects straight into etcd, since a create would give them new UIDs, and checks that today's
/// definitions drop nothing from them.
async fn restore(rig: &Rig, release: &Path) -> Vec<Value> {
    let mut objects: Vec<Value> = yaml::all(fs::read_to_string(release.join("objects.yaml")).unwrap()).unwrap();
    let etcd = reqwest::Client::builder().no_proxy().build().unwrap();
    for object in &mut objects {
        // A component stands in the folder once, and not in each ConfigMap that holds it.
        if object["kind"] == "ConfigMap" {
            let plugin = object["metadata"]["labels"][label::REVISION_OF].as_str().unwrap_or(name(object));
            let bytes = fs::read(component(release, plugin)).unwrap();
            object["binaryData"] = json!({key::COMPONENT: BASE64_STANDARD.encode(bytes)});
        }
        let (key, value) = (etcd_key(object), object.to_string());
        let put = json!({"key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(value)});
        let url = format!("http://{}/v3/kv/put", rig.cluster.etcd_address());
        etcd.post(url).json(&put).send().await.unwrap().error_for_status().unwrap();
    }
    for object in objects.iter().filter(|object| object["apiVersion"] != "v1") {
        let is_there = async || Some(read_back(rig, object).await).filter(|found| !found.is_null());
        assert_eq!(eventually(name(object), is_there).await, *object);
    }
    objects
}

fn etcd_key(object: &Value) -> String {
    let resource = match object["kind"].as_str().unwrap() {
        "Node" => "minions".into(),
        "PluginStatus" => "pluginstatuses".into(),
        kind => format!("{}s", kind.to_lowercase()),
    };
    let group = object["apiVersion"].as_str().unwrap().split_once('/').map(|(group, _)| group);
    let parts =
        [Some("/registry"), group, Some(&resource), object["metadata"]["namespace"].as_str(), Some(name(object))];
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

async fn read_back(rig: &Rig, object: &Value) -> Value {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    let mut found = rig.get(object["kind"].as_str().unwrap(), &format!("{namespace}/{}", name(object))).await;
    found.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("resourceVersion"));
    found
}

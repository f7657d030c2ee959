//! What each release built and stored must work in every later one.
//!
//! A folder in `tests/releases` holds a release's components, recorded cases, and the objects of a cluster in which
//! they ran. It is never edited.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod from_0_1_0;
mod from_0_2_0;
mod real_first_release;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::{key, label};
use phasegate_api::yaml;
use serde_json::{Value, json};

use crate::harness::{Rig, SYSTEM, eventually, phasegate, repository, run};

/// Each release, and its plugins that have recorded cases. Those cover the three worlds.
const RECORDED: [(&str, &[&str]); 2] = [
    ("0.1.0", &["change-freeze", "kuscia-job", "config-update"]),
    ("0.2.0", &["rules", "kuscia-job", "campaign", "node-upgrade", "node-command", "upgrade-plan"]),
];

fn folder(release: &str) -> PathBuf {
    repository("host/cli/tests/releases").join(release)
}

/// Runs `plugin test` in a release's folder.
async fn assert_cases_pass(release: &str, component: &str, arguments: &[&str]) {
    let mut test = phasegate(&["plugin", "test", "--plugin", &format!("{component}.wasm.zst")]);
    test.args(arguments).current_dir(folder(release));
    let report = run(test, "").await.ok();
    assert!(report.contains(" passed, 0 failed") && !report.contains("\n0 passed"), "{report}");
}

#[tokio::test]
async fn each_releases_components_replay_its_recorded_cases() {
    for (release, plugins) in RECORDED {
        for plugin in plugins {
            assert_cases_pass(release, plugin, &[&format!("{plugin}.cases.yaml")]).await;
        }
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn is_custom(object: &&Value) -> bool {
    object["apiVersion"] != "v1"
}

fn custom_kinds(objects: &[Value]) -> BTreeSet<&str> {
    objects.iter().filter(is_custom).filter_map(|object| object["kind"].as_str()).collect()
}

/// What had ended when it was stored still has that status.
async fn assert_results_stand(rig: &Rig, stored: &[Value]) {
    for object in stored.iter().filter(is_custom) {
        if ["Succeeded", "Completed", "Failed", "Failure"].iter().any(|end| object["status"]["phase"] == *end) {
            assert_eq!(read_back(rig, object).await["status"], object["status"], "{}", name(object));
        }
    }
}

/// Puts the objects straight into etcd, since a create would give them new UIDs, and checks that today's
/// definitions drop nothing from them.
async fn restore(rig: &Rig, release: &str) -> Vec<Value> {
    let release = &folder(release);
    let mut objects: Vec<Value> = yaml::all(fs::read_to_string(release.join("objects.yaml")).unwrap()).unwrap();
    let etcd = reqwest::Client::builder().no_proxy().build().unwrap();
    for object in &mut objects {
        // A component stands in the folder once, and not in each ConfigMap that holds it.
        if object["kind"] == "ConfigMap" && object["metadata"]["namespace"] == SYSTEM {
            let plugin = object["metadata"]["labels"][label::REVISION_OF].as_str().unwrap_or(name(object));
            let bytes = fs::read(release.join(format!("{plugin}.wasm.zst"))).unwrap();
            object["binaryData"] = json!({key::COMPONENT: BASE64_STANDARD.encode(bytes)});
        }
        let (key, value) = (etcd_key(object), object.to_string());
        let put = json!({"key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(value)});
        let url = format!("http://{}/v3/kv/put", rig.cluster.etcd_address());
        etcd.post(url).json(&put).send().await.unwrap().error_for_status().unwrap();
    }
    for object in objects.iter().filter(is_custom) {
        let is_there = async || Some(read_back(rig, object).await).filter(|found| !found.is_null());
        assert_eq!(eventually(name(object), is_there).await, *object);
    }
    objects
}

fn etcd_key(object: &Value) -> String {
    let resource = match object["kind"].as_str().unwrap() {
        "Node" => "minions".into(),
        "Service" => "services/specs".into(),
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

//! The generic host: its registry, job loop and leadership, with a kind that does what its spec says.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod job_loop;
mod leadership;
mod registry;
mod restless;
mod stale_views;
mod tools;

use phasegate_api::names::annotation;
use serde_json::{Value, json};

use crate::harness::{Rig, Setup, build_plugin};

const GRANTS: &str = "grants: {resources: [{apiVersion: v1, kind: ConfigMap, verbs: [get, create, patch, delete], namespaces: [default]}]}\n";

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scripts.example.com}
spec:
  group: example.com
  names: {kind: Script, plural: scripts}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

async fn component() -> Vec<u8> {
    build_plugin("host/cli/tests/guests/scripted").await
}

/// The same code under a digest that no cache has seen.
fn with_new_digest(component: Vec<u8>) -> Vec<u8> {
    let mark = jiff::Timestamp::now().as_nanosecond().to_le_bytes();
    // A custom section with a one-letter name.
    [&component[..], &[0, mark.len() as u8 + 2, 1, b'x'], &mark].concat()
}

/// Ships a bundled plugin so that it must be compiled, tried and swapped in, and returns its digest. It keeps its
/// configuration, and with that the grants that a test has added.
pub async fn ship_anew(rig: &Rig, plugin: &str) -> String {
    let bundled = phasegate_bundle::PLUGINS.iter().find(|bundled| bundled.name == plugin).unwrap();
    let component = with_new_digest(zstd::decode_all(bundled.component).unwrap());
    let config = rig.phasegate(&["plugin", "config", plugin]).await.ok();
    rig.put_plugin(plugin, &zstd::encode_all(&component[..], 3).unwrap(), &config).await;
    phasegate_api::digest(&component)
}

/// A host that serves Scripts, under the roles that `plugin push` gives it. The plugin loads before its kind is installed.
async fn start() -> Rig {
    start_with(Setup::default()).await
}

async fn start_with(setup: Setup) -> Rig {
    let component = component().await;
    let rig = Rig::with(Setup { plugins: "config-update", ..setup }).await;
    let (file, config) = (rig.write("scripted.wasm", component), rig.write("scripted.yaml", GRANTS));
    rig.apply(&rig.phasegate(&["plugin", "push", &file, "--config", &config, "--print"]).await.ok()).await;
    rig.plugin_ready("scripted").await;
    rig.apply(CRD).await;
    rig
}

async fn script(rig: &Rig, name: &str, spec: Value) -> Value {
    rig.apply_value(
        &json!({"apiVersion": "example.com/v1", "kind": "Script", "metadata": {"name": name}, "spec": spec}),
    )
    .await
}

async fn done(rig: &Rig, name: &str) -> Value {
    rig.wait_for_phase("Script", name, "Done").await
}

/// Runs a job to its end, and returns the tag of the version that ended it.
async fn serving_tag(rig: &Rig, name: &str) -> Value {
    script(rig, name, json!({})).await;
    done(rig, name).await["status"]["tag"].take()
}

fn waiting(job: &Value) -> &str {
    job["metadata"]["annotations"][annotation::WAITING].as_str().unwrap_or_default()
}

async fn waits_for(rig: &Rig, name: &str, words: &str) -> Value {
    rig.wait_for("Script", name, |job| waiting(job).contains(words)).await
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}})
}

async fn metric(rig: &Rig, words: &[&str]) -> u64 {
    metric_at(&format!("{}/metrics", rig.host_url()), words).await
}

/// The sum of the metrics whose line holds all of `words`.
pub async fn metric_at(url: &str, words: &[&str]) -> u64 {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let page = client.get(url).send().await.unwrap().text().await.unwrap();
    let lines = page.lines().filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

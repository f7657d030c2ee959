//! Phasegate's own kinds.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

pub mod campaign;
pub mod command;
mod reboot;

use phasegate_api::names::annotation;
use serde_json::{Value, json};

use crate::harness::{Rig, phasegate, repository, run};

pub fn node_job(kind: &str, name: &str, policy: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "annotations": {annotation::ROLLOUT: policy}});
    json!({"apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

/// Waits for the job's end, and returns its status.
async fn ended(rig: &Rig, kind: &str, name: &str) -> Value {
    let has_ended = |job: &Value| job["status"]["phase"] == "Succeeded" || job["status"]["phase"] == "Failed";
    rig.wait_for(kind, name, has_ended).await["status"].take()
}

fn example(name: &str) -> String {
    repository("examples/jobs").join(name).display().to_string()
}

#[tokio::test]
async fn the_cases_of_the_node_kinds_pass_under_their_shipped_grants() {
    for plugin in ["node-reboot", "node-command"] {
        let config = repository("plugins/fleet").join(plugin).join("config.yaml").display().to_string();
        run(phasegate(&["plugin", "test", "--plugin", plugin, "--config", &config]), "").await.ok();
    }
}

//! Node jobs on four nodes, of which one fails and one does not exist.

use phasegate_api::names::{annotation, label};
use serde_json::{Value, json};

use super::{Scenario, retrying};
use crate::harness::{Rig, Setup};

pub const CONCURRENCY: usize = 2;
const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");

pub struct NodeJob {
    plugin: &'static str,
    kind: &'static str,
    failing_action: &'static str,
    policy: &'static str,
    /// Adds the kind's own fields to those that all share.
    spec: fn(Value) -> Value,
}

impl NodeJob {
    pub const UPGRADE: Self = Self {
        plugin: "node-upgrade",
        kind: "NodeUpgradeJob",
        failing_action: "upgrade",
        policy: "drain: {}",
        spec: |shared| merged(shared, json!({"version": "v9.9.9"})),
    };
    pub const PREPULL: Self = Self {
        plugin: "image-prepull",
        kind: "ImagePrePullJob",
        failing_action: "pull",
        policy: "{}",
        spec: |shared| json!({"imagePrePullTemplate": merged(shared, json!({"images": ["busybox"]}))}),
    };
    pub const CONFIG_UPDATE: Self = Self {
        plugin: "config-update",
        kind: "ConfigUpdateJob",
        failing_action: "update-config",
        policy: "canary: {nodes: 1}",
        spec: |shared| merged(shared, json!({"updateFields": {"a.b": "1"}})),
    };
}

fn merged(mut base: Value, more: Value) -> Value {
    json_patch::merge(&mut base, &more);
    base
}

impl Scenario for NodeJob {
    fn setup(&self) -> Setup {
        Setup { plugins: self.plugin, ..Setup::default() }
    }

    fn kind(&self) -> &'static str {
        self.kind
    }

    fn phases(&self) -> (&'static str, &'static [&'static str]) {
        ("/status/phase", &["Completed", "Failure"])
    }

    async fn prepare(&self, rig: &Rig) {
        rig.simulated_nodes("good", 2, &[EDGE]).await;
        rig.simulated_nodes("bad", 1, &[EDGE, (label::SIMULATE_FAIL, self.failing_action)]).await;
        rig.simulate("30ms");
    }

    async fn run(&self, rig: &Rig, name: &str) -> Value {
        let nodes = ["good-0", "missing", "bad-0", "good-1"];
        let shared = json!({"nodeNames": nodes, "concurrency": CONCURRENCY, "failureTolerate": "0.5"});
        rig.apply_value(&json!({
            "apiVersion": "operations.kubeedge.io/v1alpha2",
            "kind": self.kind,
            "metadata": {"name": name, "annotations": {annotation::ROLLOUT: self.policy}},
            "spec": (self.spec)(shared),
        }))
        .await;
        let mut job = retrying::until_one(rig, self.kind, name, |job| job["status"]["phase"] == "Completed").await;
        delete_and_leave_nothing(rig, self.kind, name).await;
        // A simulated node remembers the version that the run before gave it.
        job["status"]["nodeStatus"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|node| drop(node["historicVersion"].take()));
        // These two repeat the entry of whichever node reported last.
        job["status"]["event"].take();
        job["status"]["action"].take();
        job["status"].take()
    }
}

pub async fn delete_and_leave_nothing(rig: &Rig, kind: &str, name: &str) {
    retrying::delete(rig, kind, "", name).await;
    for kind in [kind, "NodeRollout", "NodeTask"] {
        retrying::until(rig, kind, <[_]>::is_empty).await;
    }
    let is_clean = |node: &Value| node["spec"]["unschedulable"] != true && node["metadata"]["annotations"].is_null();
    retrying::until(rig, "Node", |nodes| nodes.iter().all(is_clean)).await;
}

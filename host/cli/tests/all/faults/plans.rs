//! A Plan on two nodes, one of which has a pod that fails once. A third node joins afterwards, and so gets a second run.

use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use super::node_jobs::CONCURRENCY;
use super::{Scenario, retrying};
use crate::harness::{Rig, Setup, eventually};
use crate::plans::{self, NAMESPACE, condition, ended, plan, pool};

pub struct UpgradePlan;

impl Scenario for UpgradePlan {
    fn setup(&self) -> Setup {
        Setup { plugins: "upgrade-plan", ..Setup::default() }
    }

    fn kind(&self) -> &'static str {
        "Plan"
    }

    /// No phase of a standing job is final.
    fn phases(&self) -> (&'static str, &'static [&'static str]) {
        ("/metadata/labels/story", &["over"])
    }

    async fn prepare(&self, rig: &Rig) {
        plans::prepare(rig).await;
        pool(rig, "fleet", 3).await;
    }

    async fn run(&self, rig: &Rig, name: &str) -> Value {
        let (mut stored, key) = (Value::Null, format!("plan.upgrade.cattle.io/{name}"));
        let selector = json!({"matchLabels": {"pool": "fleet", "joined": name}});
        let spec =
            json!({"concurrency": CONCURRENCY, "nodeSelector": selector, "prepare": {"image": "look"}, "drain": {}});
        let manifest = plan(name, &spec.to_string());
        for (count, joining) in [(2, &["fleet-0", "fleet-1"][..]), (3, &["fleet-2"])] {
            for node in joining {
                let labels =
                    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node, "labels": {"joined": name}}});
                eventually("a node to join", async || rig.try_apply_value(&labels).await).await;
            }
            eventually("the Plan to be applied", async || rig.try_apply_value(&manifest).await).await;
            let is_done =
                |node: &&Value| node["metadata"]["labels"][&key].is_string() && node["spec"]["unschedulable"] != true;
            retrying::until(rig, "Node", |nodes| nodes.iter().filter(is_done).count() == count).await;
            retrying::until(rig, "NodeRollout", |all| all.iter().any(|it| it["status"]["phase"] == "Succeeded")).await;
            stored =
                retrying::until_one(rig, "Plan", name, |plan| condition(plan, "Complete")["status"] == "True").await;
        }
        let mut over = manifest;
        over["metadata"]["labels"] = json!({"story": "over"});
        eventually("the Plan to be marked", async || rig.try_apply_value(&over).await).await;
        retrying::delete(rig, "Plan", NAMESPACE, name).await;
        for kind in ["Plan", "NodeRollout", "NodeTask", "Pod"] {
            retrying::until(rig, kind, <[_]>::is_empty).await;
        }
        // Each Plan leaves its label, and hundreds of them would slow the later runs.
        let unlabel = Patch::Merge(json!({"metadata": {"labels": {key: null}}}));
        let (nodes, params) = (rig.api("Node").await, PatchParams::default());
        for node in ["fleet-0", "fleet-1", "fleet-2"] {
            eventually("the label to go", async || nodes.patch(node, &params, &unlabel).await).await;
        }
        stored["status"].take()
    }

    async fn play_nodes(&self, rig: &Rig) {
        let mut first_pods = std::collections::HashMap::new();
        let play = |pod: &Value| {
            let (metadata, step) = (&pod["metadata"], &pod["spec"]["containers"][0]["name"]);
            let plan = metadata["labels"]["upgrade.cattle.io/plan"].to_string();
            let fails = pod["spec"]["nodeName"] == "fleet-1"
                && step == "upgrade"
                && *first_pods.entry(plan).or_insert_with(|| metadata["uid"].clone()) == metadata["uid"];
            (pod["status"]["phase"] == "Pending").then(|| ended(pod, fails.into(), ""))
        };
        rig.play_kubelet(NAMESPACE, play).await;
    }
}

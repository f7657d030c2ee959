//! The rollout loop on a real API server, with simulated nodes or with the test playing the agent.
//!
//! The scenarios of one test share a cluster and run side by side, each on nodes named after it.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod drain;
mod edits;
mod faults;
mod kubectl_drain;
mod lifecycle;
mod metric_gate;
mod outputs;
mod pods;
mod policy;
mod scale;
mod stopped;
mod surprises;
mod verdicts;

use jiff::Timestamp;
use phasegate_api::names::{annotation, label};
use serde_json::{Value, json};

use crate::harness::{History, Rig, eventually};

const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");
/// The simulator leaves these nodes' tasks to the test.
const SILENT: (&str, &str) = (label::SIMULATE_SILENT, "true");
const UPGRADE: &str = "NodeUpgradeJob";

async fn edge_nodes(rig: &Rig, prefix: &str, count: usize, labels: &[(&str, &str)]) -> Vec<String> {
    rig.simulated_nodes(prefix, count, &[&[EDGE], labels].concat()).await
}

async fn relabel(rig: &Rig, node: &str, key: &str, value: &str) {
    rig.patch("Node", node, json!({"metadata": {"labels": {key: value}}})).await;
}

fn is_in_flight(task: &Value) -> bool {
    matches!(task["status"]["phase"].as_str(), None | Some("Pending" | "Running"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn assert_holds(value: &Value, words: &str) {
    assert!(text(value).contains(words), "{words:?} is not in {value}");
}

/// A job, and the ways to look at its rollout.
struct Job<'a> {
    rig: &'a Rig,
    kind: String,
    name: String,
    uid: String,
}

impl<'a> Job<'a> {
    /// An upgrade of these nodes under this rollout policy.
    async fn start(rig: &'a Rig, name: &str, nodes: &[String], policy: &str) -> Self {
        Self::create(rig, Self::manifest(name, nodes, policy)).await
    }

    fn manifest(name: &str, nodes: &[String], policy: &str) -> Value {
        json!({
            "apiVersion": "operations.kubeedge.io/v1alpha2",
            "kind": UPGRADE,
            "metadata": {"name": name, "annotations": {annotation::ROLLOUT: policy}},
            "spec": {"version": "v9.0.0", "nodeNames": nodes},
        })
    }

    async fn create(rig: &'a Rig, manifest: Value) -> Self {
        let job = rig.apply_value(&manifest).await;
        let (name, uid) = (text(&job["metadata"]["name"]).into(), text(&job["metadata"]["uid"]).into());
        Self { rig, kind: text(&job["kind"]).into(), name, uid }
    }

    async fn own(&self, kind: &str) -> Vec<Value> {
        self.rig.list_labelled(kind, &format!("{}={}", label::JOB_UID, self.uid)).await
    }

    /// Waits until one of the job's objects passes `check`.
    async fn find(&self, kind: &str, check: impl Fn(&Value) -> bool) -> Value {
        let poll = async || {
            let objects = self.own(kind).await;
            let statuses = || objects.iter().take(8).map(|object| object["status"].clone()).collect::<Value>();
            objects.iter().find(|object| check(object)).cloned().ok_or_else(statuses)
        };
        eventually(&format!("a {kind} of job {}", self.name), poll).await
    }

    async fn rollout(&self, check: impl Fn(&Value) -> bool) -> Value {
        self.find("NodeRollout", |rollout| check(&rollout["status"])).await
    }

    /// Waits until the rollout shows a wait with these words, and returns it.
    async fn waits_for(&self, words: &str) -> Value {
        let find =
            |status: &Value| status["waits"].as_array()?.iter().find(|it| text(&it["reason"]).contains(words)).cloned();
        find(&self.rollout(|status| find(status).is_some()).await["status"]).unwrap()
    }

    /// Patches the rollout's spec, as the `job` commands do.
    async fn steer(&self, spec: Value) {
        let rollout = self.rollout(|_| true).await;
        self.rig.patch("NodeRollout", text(&rollout["metadata"]["name"]), json!({"spec": spec})).await;
    }

    async fn task(&self, node: &str, check: impl Fn(&Value) -> bool) -> Value {
        self.find("NodeTask", |task| task["spec"]["nodeName"] == node && check(task)).await
    }

    async fn task_in(&self, node: &str, phase: &str) -> Value {
        self.task(node, |task| task["status"]["phase"] == phase).await
    }

    /// Writes the status of a node's task, as its agent would.
    async fn report(&self, node: &str, status: Value) {
        let task = self.task(node, |_| true).await;
        self.rig.patch_status("NodeTask", text(&task["metadata"]["name"]), status).await;
    }

    async fn claim(&self, node: &str) {
        self.report(node, json!({"phase": "Running", "claim": "test", "step": "Check"})).await;
    }

    async fn finish(&self, node: &str, phase: &str) {
        self.report(node, json!({"phase": phase, "claim": null, "step": null})).await;
    }

    /// Reports success for the agent's steps up to the next one of the host, and lets go.
    async fn hand_over(&self, node: &str) {
        let task = self.task(node, |_| true).await;
        let mut results = task["status"]["results"].as_array().cloned().unwrap_or_default();
        for step in task["spec"]["steps"].as_array().unwrap().iter().skip(results.len()) {
            if step["run"]["agent"].is_null() || step["cleanup"] == true {
                break;
            }
            results.push(json!({"name": step["name"], "outcome": "Succeeded", "finishedAt": Timestamp::now()}));
        }
        self.report(node, json!({"phase": "Running", "claim": null, "results": results})).await;
    }

    /// Waits for the job's end, which must be `phase`. Returns the rollout's status.
    async fn ends(&self, phase: &str) -> Value {
        let is_final = |job: &Value| matches!(text(&job["status"]["phase"]), "Completed" | "Failure");
        let job = self.rig.wait_for(&self.kind, &self.name, is_final).await;
        assert_eq!(job["status"]["phase"], phase, "job {}: {:#}", self.name, job["status"]);
        self.own("NodeRollout").await.pop().unwrap_or_default()["status"].take()
    }

    /// The job's own entry for a node.
    async fn entry(&self, node: &str) -> Value {
        let job = self.rig.get(&self.kind, &self.name).await;
        job["status"]["nodeStatus"].as_array().unwrap().iter().find(|entry| entry["nodeName"] == node).unwrap().clone()
    }

    /// The output of `phasegate job VERB` for this job.
    async fn command(&self, verb: &str) -> String {
        self.rig.phasegate(&["job", verb, &format!("{}/{}", self.kind, self.name)]).await.ok()
    }

    /// Waits until `phasegate job explain` has all these words, and returns all that it says.
    async fn explains(&self, words: &[&str]) -> String {
        let poll = async || {
            let said = self.command("explain").await;
            if words.iter().all(|words| said.contains(words)) { Ok(said) } else { Err(said) }
        };
        eventually(&format!("job {} to explain {words:?}", self.name), poll).await
    }

    async fn delete(&self) {
        self.rig.delete(&self.kind, &self.name).await;
        self.rig.wait_gone(&self.kind, &self.name).await;
    }

    async fn leaves_nothing(&self) {
        for kind in ["NodeRollout", "NodeTask", "Pod"] {
            eventually(&format!("each {kind} of job {} to go", self.name), async || self.own(kind).await.is_empty())
                .await;
        }
    }

    fn owns(&self, task: &Value) -> bool {
        task["spec"]["job"]["uid"] == self.uid
    }

    async fn most_in_flight(&self, tasks: &History) -> usize {
        tasks.most_at_once(|task| self.owns(task) && is_in_flight(task)).await
    }

    /// The node of every task ever made, in order. Work that was repeated shows twice.
    async fn dispatched(&self, tasks: &History) -> Vec<String> {
        let (changes, mut seen) = (tasks.changes().await, std::collections::HashSet::new());
        let own = changes.iter().map(|change| &change.object).filter(|task| self.owns(task));
        let first_versions = own.filter(|task| seen.insert(text(&task["metadata"]["uid"])));
        first_versions.map(|task| text(&task["spec"]["nodeName"]).to_owned()).collect()
    }
}

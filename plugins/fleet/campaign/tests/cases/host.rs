//! Plays the host and two kinds: a Patch works on its nodes one at a time, and a Backup has none.
//!
//! A node's label `STEP: fail`, `skip` or `operator` says what becomes of it in that step.

use campaign::Campaign;
use phasegate_sdk::testing::Scene;
use phasegate_sdk::{JobKind, Kind, ObjectRef, Plugin, Ratio, Value, json};

pub const API: &str = "example.com/v1";
pub const PAUSED: &str = "phasegate.dev/paused";
pub const CANCELLED: &str = "phasegate.dev/cancelled";
pub const RETRY: &str = "phasegate.dev/retry";

/// A task that reached a node, or a Backup that ran.
#[derive(Clone, Debug, PartialEq)]
pub struct Work {
    pub job: Value,
    /// Null for a Backup.
    pub node: Value,
    pub state: &'static str,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn items(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

pub fn has(object: &Value, annotation: &str) -> bool {
    !object["metadata"]["annotations"][annotation].is_null()
}

pub fn is_ready(node: &Value) -> bool {
    node["status"]["conditions"][0]["status"] == "True"
}

pub fn readiness(is_ready: bool) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": if is_ready { "True" } else { "False" }}]}})
}

pub fn add_node(scene: &mut Scene, name: &str, labels: Value) -> ObjectRef {
    let metadata = json!({"name": name, "labels": labels});
    scene.add(json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": readiness(true)["status"]}))
}

pub fn grants(kinds: &[&str]) -> Value {
    let grant = |kind| json!({"apiVersion": API, "kind": kind, "verbs": ["get", "list", "create", "patch", "delete"]});
    json!({"resources": kinds.iter().map(grant).collect::<Value>()})
}

pub fn install(scene: &mut Scene) {
    let kind =
        |name| JobKind::new(Kind::new(API, name)).transition("", &["Done", "Broken"]).outcomes(&["Done"], &["Broken"]);
    for (name, world, job) in [
        ("campaign", "job", Campaign::manifest().job.unwrap()),
        ("patch", "node-job", kind("Patch").node_fields("/spec/nodeNames", "/spec/labelSelector")),
        ("backup", "job", kind("Backup")),
        ("fixed", "node-job", kind("Fixed")),
    ] {
        let status = json!({
            "world": world,
            "manifest": {"job": job},
            "grants": grants(&["Patch", "Backup", "Fixed"]),
            "conditions": [{"type": "Serving", "status": "True"}],
        });
        scene.add(json!({"apiVersion": "phasegate.dev/v1alpha1", "kind": "PluginStatus", "metadata": {"name": name}, "status": status}));
    }
}

/// A step's name is in its job's spec too, where the stand-in finds it.
pub fn patch_step(name: &str, tolerance: &str) -> Value {
    let spec = json!({"work": name, "tolerance": tolerance, "labelSelector": {}});
    json!({"name": name, "job": {"apiVersion": API, "kind": "Patch", "spec": spec}})
}

pub fn backup_step(name: &str) -> Value {
    json!({"name": name, "job": {"apiVersion": API, "kind": "Backup", "spec": {"work": name}}})
}

pub fn add_campaign(scene: &mut Scene, spec: Value) -> ObjectRef {
    scene.add(json!({"apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": "Campaign", "metadata": {"name": "edge"}, "spec": spec}))
}

/// Takes one job or rollout one step on. `false` if none has anything to do.
pub fn step(scene: &mut Scene, log: &mut Vec<Work>) -> bool {
    let all = |kind| scene.all(kind).into_iter().cloned().collect::<Vec<_>>();
    let (backups, patches, rollouts) = (all("Backup"), all("Patch"), all("NodeRollout"));
    if let Some(job) = backups.iter().find(|job| job["status"].is_null() && !has(job, PAUSED)) {
        log.push(Work { job: job.clone(), node: Value::Null, state: "Succeeded" });
        scene.patch(&ObjectRef::of(job), json!({"status": {"phase": "Done"}}));
        return true;
    }
    let is_of = |rollout: &Value, job: &Value| name(rollout) == job["metadata"]["uid"];
    if let Some(job) = patches.iter().find(|job| job["status"].is_null() && !rollouts.iter().any(|it| is_of(it, job))) {
        plan(scene, job);
        return true;
    }
    rollouts.iter().any(|rollout| advance(scene, rollout, patches.iter().find(|job| is_of(rollout, job)), log))
}

fn plan(scene: &mut Scene, job: &Value) {
    let target = |name: &Value| json!({"name": name, "uid": scene.find("Node", text(name))["metadata"]["uid"]});
    let targets: Value = items(&job["spec"]["nodeNames"]).iter().map(target).collect();
    let uid = &job["metadata"]["uid"];
    scene.add(json!({
        "apiVersion": "phasegate.dev/v1alpha1",
        "kind": "NodeRollout",
        "metadata": {"name": uid, "labels": {"phasegate.dev/job-uid": uid}},
        "spec": {"targets": targets, "policy": {"failureTolerance": job["spec"]["tolerance"]}},
    }));
}

fn advance(scene: &mut Scene, rollout: &Value, job: Option<&Value>, log: &mut Vec<Work>) -> bool {
    let (reference, ending) = (ObjectRef::of(rollout), text(&rollout["status"]["conclusion"]["ending"]));
    match job {
        _ if ending.is_empty() => return dispatch(scene, rollout, job, log),
        None => scene.delete(&reference),
        Some(job) if job["status"].is_null() => {
            // As with a query, a job in which every node failed is no success, whatever its tolerance.
            let all_failed = items(&rollout["status"]["results"]).iter().all(|it| it["state"] == "Failed");
            let phase = if ending == "Succeeded" && !all_failed { "Done" } else { "Broken" };
            scene.patch(&ObjectRef::of(job), json!({"status": {"phase": phase, "reason": ending}}));
        }
        Some(_) => return false,
    }
    true
}

/// The results so far are kept in `status.ended`, which no plugin reads.
fn dispatch(scene: &mut Scene, rollout: &Value, job: Option<&Value>, log: &mut Vec<Work>) -> bool {
    let (targets, mut ended) = (items(&rollout["spec"]["targets"]), items(&rollout["status"]["ended"]));
    let count = |states: &[&str]| ended.iter().filter(|it| states.contains(&text(&it["state"]))).count();
    let tolerance: Ratio = text(&rollout["spec"]["policy"]["failureTolerance"]).parse().unwrap();
    let is_exceeded = |states| tolerance.is_exceeded_by(count(states), targets.len() - count(&["Skipped"]));
    let ending = match (job.filter(|job| !has(job, CANCELLED)), targets.get(ended.len())) {
        _ if is_exceeded(&["Failed"]) => "ToleranceExceeded",
        (_, None) if is_exceeded(&["Failed", "Rejected"]) => "ToleranceExceeded",
        (_, None) => "Succeeded",
        (None, _) => "Cancelled",
        (Some(job), _) if has(job, PAUSED) => return false,
        (Some(job), Some(target)) => {
            let node = scene.find("Node", text(&target["name"]));
            let (state, cause) = match text(&node["metadata"]["labels"][text(&job["spec"]["work"])]) {
                _ if node.is_null() || node["metadata"]["uid"] != target["uid"] => ("Rejected", Some("Missing")),
                _ if !is_ready(node) && job["spec"]["unavailable"] == "skip" => ("Skipped", Some("NotReady")),
                _ if !is_ready(node) => ("Rejected", Some("NotReady")),
                "fail" => ("Failed", None),
                "skip" => ("Skipped", None),
                "operator" => ("Skipped", Some("Operator")),
                _ => ("Succeeded", None),
            };
            log.extend(cause.is_none().then(|| Work { job: job.clone(), node: node.clone(), state }));
            ended.push(json!({"state": state, "cause": cause, "targets": ended.len().to_string()}));
            scene.patch(&ObjectRef::of(rollout), json!({"status": {"ended": ended}}));
            return true;
        }
    };
    if ended.len() < targets.len() {
        ended.push(json!({"state": "Cancelled", "targets": format!("{}-{}", ended.len(), targets.len() - 1)}));
    }
    scene.patch(&ObjectRef::of(rollout), json!({"status": {"conclusion": {"ending": ending}, "results": ended}}));
    true
}

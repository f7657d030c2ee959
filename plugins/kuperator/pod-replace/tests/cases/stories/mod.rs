//! Random histories. The controllers here are models; the soak among the integration tests has the real ones.

mod collaset;
mod controllers;
mod deployment;
mod stateful_set;

use phasegate_sdk::testing::{Scene, World};
use phasegate_sdk::{ObjectRef, Value, json};

use crate::world::is_ready;

/// Longer than any storm, so a target that reaches it was stuck in the calm.
const LONG_DEADLINE: u64 = 5000;
/// Stands for a pod's grace period.
const KUBELET: &str = "example.com/kubelet";

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or_default() as usize
}

fn is_live(object: &Value) -> bool {
    !object.is_null() && object["metadata"]["deletionTimestamp"].is_null()
}

fn serves(pod: &Value) -> bool {
    is_live(pod) && is_ready(pod)
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop", "generation": 1});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// Whether the patch changed anything.
fn patch(scene: &mut Scene, object: &Value, patch: Value) -> bool {
    let target = ObjectRef::of(object);
    let before = scene.object(&target).clone();
    if !before.is_null() {
        scene.patch(&target, patch);
    }
    *scene.object(&target) != before
}

fn edit_spec(scene: &mut Scene, kind: &str, name: &str, spec: Value) {
    let object = scene.find(kind, name).clone();
    let generation = number(&object["metadata"]["generation"]) + 1;
    patch(scene, &object, json!({"spec": spec, "metadata": {"generation": generation}}));
}

fn set_ready(scene: &mut Scene, pod: &Value, ready: bool) {
    let ready = json!({"type": "Ready", "status": if ready { "True" } else { "False" }});
    patch(scene, pod, json!({"status": {"conditions": [ready]}}));
}

fn pick(world: &mut World, kind: &str, is_eligible: impl Fn(&Value) -> bool) -> Option<Value> {
    world.dice.pick(world.scene.all(kind).into_iter().filter(|object| is_eligible(object))).cloned()
}

fn submit_job(world: &mut World) {
    let mut targets: Vec<_> = (0..=world.dice.below(3)).filter_map(|_| pick(world, "Pod", is_live)).collect();
    targets.sort_by(|a, b| name(a).cmp(name(b)));
    targets.dedup();
    let spec = json!({
        "action": "Replace",
        "targets": Value::from_iter(targets.iter().map(|pod| json!({"name": name(pod)}))),
        "activeDeadlineSeconds": world.dice.one_of([20, LONG_DEADLINE, LONG_DEADLINE]),
        "operationDelaySeconds": world.dice.one_of([0, 0, 15]),
        "TTLSecondsAfterFinished": 100 * LONG_DEADLINE,
    });
    let name = format!("job-{}", world.dice.below(4));
    if world.scene.find("OperationJob", &name).is_null() {
        let mut job = object("apps.kusionstack.io/v1alpha1", "OperationJob", &name, spec);
        job["metadata"]["annotations"] = json!({"phasegate.dev/allow-downtime": "true"});
        world.scene.add(job);
    }
}

fn delete_any(world: &mut World, kind: &str) -> Option<Value> {
    pick(world, kind, is_live).inspect(|object| world.scene.delete(&ObjectRef::of(object)))
}

/// Makes one pod Ready, or ends its grace period.
fn kubelet(world: &mut World, can_start: bool) -> bool {
    let is_held =
        |pod: &Value| pod["metadata"]["finalizers"].as_array().is_some_and(|all| all.contains(&json!(KUBELET)));
    let has_work = |pod: &Value| if is_live(pod) { can_start && !is_ready(pod) } else { is_held(pod) };
    let Some(pod) = pick(world, "Pod", has_work) else { return false };
    if is_live(&pod) {
        set_ready(&mut world.scene, &pod, true);
    } else {
        let others = pod["metadata"]["finalizers"].as_array().unwrap().iter().filter(|it| *it != KUBELET);
        patch(&mut world.scene, &pod, json!({"metadata": {"finalizers": Vec::from_iter(others)}}));
    }
    true
}

fn targets(scene: &Scene) -> impl Iterator<Item = (&Value, &Value)> {
    let jobs = scene.all("OperationJob").into_iter();
    jobs.flat_map(|job| job["status"]["targetDetails"].as_array().into_iter().flatten().map(move |it| (job, it)))
}

/// `may_time_out` says that something outside the job keeps it from ending any sooner.
fn assert_jobs_have_ended(scene: &Scene, may_time_out: bool) {
    for job in scene.all("OperationJob") {
        assert!(is_live(job) && job["status"]["endTime"].is_string(), "{} has not ended", name(job));
    }
    for (job, target) in targets(scene).filter(|(job, _)| job["spec"]["activeDeadlineSeconds"] == LONG_DEADLINE) {
        assert!(may_time_out || target["error"]["reason"] != "DeadlineExceeded", "{} was stuck: {target}", name(job));
    }
    for pod in scene.all("Pod") {
        let text = pod.to_string();
        let is_marked =
            ["phasegate.dev/", "deletion-cost", "\"controller\":false"].iter().any(|mark| text.contains(mark));
        assert!(is_live(pod) && !is_marked, "something is left on {pod}");
    }
}

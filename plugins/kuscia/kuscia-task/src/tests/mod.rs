//! The task's behaviour, with the test playing scheduler and kubelet. Every step is also tried with a
//! crash after each effect.

mod creation;
mod in_kuscia;
mod results;
mod templates;

use kuscia::fixtures;
use phasegate_sdk::testing::Scene;
use phasegate_sdk::{Decision, ObjectRef, Value, json};

use crate::KusciaTask;

/// `east` and `west`, with one pod each.
fn pair() -> Value {
    of_parties(json!([{"domainID": "east", "appImageRef": "app"}, {"domainID": "west", "appImageRef": "app"}]))
}

/// `east` alone, with these further fields.
fn solo(mut party: Value) -> Value {
    (party["domainID"], party["appImageRef"]) = ("east".into(), "app".into());
    of_parties(json!([party]))
}

fn of_parties(parties: Value) -> Value {
    json!({"initiator": "east", "parties": parties})
}

/// A scene whose AppImage has these deploy templates.
fn deploying(templates: Value) -> Scene {
    let mut scene = fixtures::scene();
    scene.add(fixtures::app_image("app", templates));
    scene
}

/// A scene whose AppImage has the usual container, with these fields replaced.
fn containing(changes: Value) -> Scene {
    let mut container = fixtures::container();
    container.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    deploying(json!([{"spec": {"containers": [container]}}]))
}

fn reference(kind: &str, key: &str) -> ObjectRef {
    let (namespace, name) = key.split_once('/').unwrap();
    ObjectRef::of(&json!({"kind": kind, "metadata": {"namespace": namespace, "name": name}}))
}

struct Run {
    scene: Scene,
    task: ObjectRef,
}

impl Run {
    fn start(spec: Value) -> Self {
        Self::start_in(fixtures::scene(), spec)
    }

    fn start_in(scene: Scene, spec: Value) -> Self {
        Self::start_as(scene, json!({"name": "t"}), spec)
    }

    fn start_as(mut scene: Scene, mut metadata: Value, spec: Value) -> Self {
        metadata["namespace"] = "cross-domain".into();
        let task = json!({"apiVersion": kuscia::API_VERSION, "kind": "KusciaTask", "metadata": metadata, "spec": spec});
        let mut run = Self { task: scene.add(task), scene };
        run.settle();
        run
    }

    fn settle(&mut self) -> Decision {
        fixtures::settle_through_crashes::<KusciaTask>(&mut self.scene, &self.task);
        self.scene.pass::<KusciaTask>(&self.task)
    }

    fn after(&mut self, seconds: u64) -> &mut Self {
        self.scene.advance_seconds(seconds);
        self.settle();
        self
    }

    /// Schedules the pod and merges this into its status.
    fn report(&mut self, pod: &str, status: Value) -> &mut Self {
        self.scene.patch(&reference("Pod", pod), json!({"spec": {"nodeName": "node"}, "status": status}));
        self.after(0)
    }

    fn set(&mut self, pod: &str, phase: &str) -> &mut Self {
        self.report(pod, json!({"phase": phase}))
    }

    fn delete(&mut self, kind: &str, key: &str) -> &mut Self {
        self.scene.delete(&reference(kind, key));
        self.after(0)
    }

    fn get(&self, kind: &str, key: &str) -> &Value {
        self.scene.object(&reference(kind, key))
    }

    fn all(&self, kind: &str) -> Vec<String> {
        fixtures::all(&self.scene, kind)
    }

    fn owns_nothing(&self) -> bool {
        ["Pod", "Service", "ConfigMap", "TaskResourceGroup"].iter().all(|kind| self.all(kind).is_empty())
    }

    fn container(&self, pod: &str) -> &Value {
        &self.get("Pod", pod)["spec"]["containers"][0]
    }

    fn config(&self, pod: &str) -> Value {
        let text = &self.get("ConfigMap", &format!("{pod}-config"))["data"]["task.conf"];
        serde_json::from_str(text.as_str().unwrap()).unwrap()
    }

    fn status(&self) -> &Value {
        &self.scene.object(&self.task)["status"]
    }

    fn phase(&self) -> &str {
        self.status()["phase"].as_str().unwrap_or_default()
    }

    fn message(&self) -> &str {
        self.status()["message"].as_str().unwrap_or_default()
    }

    fn parties(&self) -> Vec<&str> {
        self.status()["partyTaskStatus"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|party| party["phase"].as_str())
            .collect()
    }
}

//! A namespace of pods, and the parts that CollaSet and the ReplicaSet controller play in it.

use std::ops::{Deref, DerefMut};

use phasegate_sdk::testing::Scene;
use phasegate_sdk::{Decision, ObjectRef, Value, json};
use pod_replace::PodReplace;

use crate::kuperator::Request;
pub use crate::kuperator::{AVAILABLE, INSTANCE_ID, JOB_FINALIZER, NEW_ID, ORIGIN_NAME, TO_DELETE, TO_REPLACE};

pub const POD_FINALIZER: &str = "phasegate.dev/replace-protected";
pub const HASH: &str = "pod-template-hash";
pub const COST: &str = "controller.kubernetes.io/pod-deletion-cost";

#[derive(Clone, Default)]
pub struct World {
    scene: Scene,
    /// How many pods the ReplicaSet has made.
    pub made: usize,
}

impl Deref for World {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Scene {
        &mut self.scene
    }
}

pub fn owner(api_version: &str, kind: &str, name: &str) -> Value {
    json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "controller": true, "blockOwnerDeletion": true}])
}

pub fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"][0]["status"] == "True"
}

/// Carries out a request of Kuperator's. One for a pod that has gone does nothing.
pub fn send(scene: &mut Scene, request: Request) {
    let find = |scene: &Scene, name| Some(scene.find("Pod", name)).filter(|pod| !pod.is_null()).map(ObjectRef::of);
    match &request {
        Request::Create(pod) => drop(scene.add(pod.clone())),
        Request::Label(name, labels) => {
            find(scene, name).into_iter().for_each(|pod| scene.patch(&pod, json!({"metadata": {"labels": labels}})));
        }
        Request::Delete(name) => find(scene, name).into_iter().for_each(|pod| scene.delete(&pod)),
    }
}

impl World {
    /// CollaSet pods `a`, `b` and `c`.
    pub fn with_collaset() -> Self {
        let mut world = Self::default();
        for name in ["a", "b", "c"] {
            world.collaset_pod(name, json!({INSTANCE_ID: name}));
        }
        world
    }

    /// A Deployment whose ReplicaSet `web-1` has the Ready pods `w`, `x` and `y`.
    pub fn with_deployment() -> Self {
        let mut world = Self::default();
        let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2}});
        world.put("apps/v1", "Deployment", "web", json!({"replicas": 3, "strategy": strategy}));
        let selector = json!({"matchLabels": {"app": "web", HASH: "1"}});
        let set = world.put("apps/v1", "ReplicaSet", "web-1", json!({"replicas": 3, "selector": selector}));
        world.patch(&set, json!({"metadata": {"ownerReferences": owner("apps/v1", "Deployment", "web")}}));
        world.put("v1", "Service", "web", json!({"selector": {"app": "web"}}));
        for name in ["w", "x", "y"] {
            world.web_pod(name);
            world.set_ready(name, true);
        }
        world
    }

    /// Adds an object whose UID is its name.
    pub fn put(&mut self, api_version: &str, kind: &str, name: &str, spec: Value) -> ObjectRef {
        let metadata = json!({"name": name, "namespace": "shop", "uid": name});
        self.add(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}))
    }

    pub fn add_pod(&mut self, name: &str, labels: Value, owners: Value) -> ObjectRef {
        let metadata = json!({"name": name, "namespace": "shop", "labels": labels, "ownerReferences": owners});
        self.add(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": "node-1"}}))
    }

    pub fn collaset_pod(&mut self, name: &str, labels: Value) {
        self.add_pod(name, labels, owner("apps.kusionstack.io/v1alpha1", "CollaSet", "cart"));
    }

    fn web_pod(&mut self, name: &str) {
        self.add_pod(name, json!({"app": "web", HASH: "1"}), owner("apps/v1", "ReplicaSet", "web-1"));
    }

    /// Adds a Replace job. `spec` is merged over its spec.
    pub fn job(&mut self, name: &str, targets: &[&str], spec: Value) -> ObjectRef {
        let targets: Vec<_> = targets.iter().map(|name| json!({"name": name})).collect();
        let base = json!({"action": "Replace", "targets": targets});
        let job = self.put("apps.kusionstack.io/v1alpha1", "OperationJob", name, base);
        self.patch(&job, json!({"spec": spec}));
        job
    }

    /// Brings a job to rest.
    pub fn run(&mut self, job: &ObjectRef) -> Decision {
        self.settle::<PodReplace>(job)
    }

    pub fn status(&self, job: &ObjectRef) -> &Value {
        &self.object(job)["status"]
    }

    pub fn detail(&self, job: &ObjectRef, pod: &str) -> &Value {
        let details = self.status(job)["targetDetails"].as_array().unwrap();
        details.iter().find(|detail| detail["name"] == pod).unwrap_or(&Value::Null)
    }

    /// A target's progress, followed by its error's reason if it has one.
    pub fn state(&self, job: &ObjectRef, pod: &str) -> String {
        let detail = self.detail(job, pod);
        let words = [&detail["progress"], &detail["error"]["reason"]];
        words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn count_events(&self, reason: &str) -> usize {
        self.events.iter().filter(|(given, _)| given == reason).count()
    }

    pub fn pod(&self, name: &str) -> &Value {
        self.find("Pod", name)
    }

    pub fn pod_names(&self) -> Vec<&str> {
        self.all("Pod").into_iter().map(|pod| pod["metadata"]["name"].as_str().unwrap()).collect()
    }

    pub fn edit(&mut self, kind: &str, name: &str, patch: Value) {
        let target = ObjectRef::of(self.find(kind, name));
        self.patch(&target, patch);
    }

    pub fn scale(&mut self, replicas: usize) {
        self.edit("Deployment", "web", json!({"spec": {"replicas": replicas}}));
        self.edit("ReplicaSet", "web-1", json!({"spec": {"replicas": replicas}}));
    }

    pub fn remove(&mut self, kind: &str, name: &str) {
        let target = ObjectRef::of(self.find(kind, name));
        self.delete(&target);
    }

    pub fn label(&mut self, pod: &str, labels: Value) {
        self.edit("Pod", pod, json!({"metadata": {"labels": labels}}));
    }

    pub fn set_ready(&mut self, pod: &str, ready: bool) {
        let status = if ready { "True" } else { "False" };
        let conditions = json!([{"type": "Ready", "status": status, "lastTransitionTime": self.now}]);
        self.edit("Pod", pod, json!({"status": {"conditions": conditions}}));
    }

    /// Whether no pod carries a label, annotation or finalizer that a job wrote.
    pub fn is_clean(&self) -> bool {
        let pods = json!(self.all("Pod")).to_string();
        ["phasegate.dev/", TO_REPLACE, JOB_FINALIZER, "-2147483648", "\"controller\":false"]
            .iter()
            .all(|mark| !pods.contains(mark))
    }

    /// CollaSet makes a partner for an origin.
    pub fn pair(&mut self, origin: &str, partner: &str) {
        self.collaset_pod(partner, json!({INSTANCE_ID: partner, ORIGIN_NAME: origin}));
        self.label(origin, json!({NEW_ID: partner}));
    }

    /// The kubelet has stopped the pod's containers for good.
    pub fn end(&mut self, pod: &str) {
        self.edit("Pod", pod, json!({"status": {"phase": "Failed", "conditions": null}}));
    }

    /// CollaSet carries a replacement through, and the jobs look only afterwards.
    pub fn complete(&mut self, origin: &str, partner: &str, jobs: &[&ObjectRef]) {
        self.pair(origin, partner);
        self.label(partner, json!({AVAILABLE: "1"}));
        self.label(origin, json!({TO_DELETE: "1"}));
        self.remove("Pod", origin);
        if !self.pod(origin).is_null() {
            self.end(origin);
        }
        self.label(partner, json!({ORIGIN_NAME: null}));
        for job in jobs.iter().chain(jobs) {
            self.run(job);
        }
    }

    /// The ReplicaSet controller makes pods `n1`, `n2`, … or removes some: unready, then cheap, then old ones.
    pub fn sync_replica_set(&mut self) {
        let wanted = self.find("ReplicaSet", "web-1")["spec"]["replicas"].as_u64().unwrap() as usize;
        let is_owned = |pod: &&Value| {
            let metadata = &pod["metadata"];
            metadata["labels"][HASH] == "1" && metadata["deletionTimestamp"].is_null()
        };
        let mut pods: Vec<Value> = self.all("Pod").into_iter().filter(is_owned).cloned().collect();
        let cost = |pod: &Value| pod["metadata"]["annotations"][COST].as_str().map_or(0, |cost| cost.parse().unwrap());
        // Sparing new pods is the least convenient choice that a real controller could make.
        let is_new = |pod: &Value| pod["metadata"]["name"].as_str().unwrap().starts_with('n');
        pods.sort_by_key(|pod| -> (bool, i32, bool) { (is_ready(pod), cost(pod), is_new(pod)) });
        for pod in &pods[..pods.len().saturating_sub(wanted)] {
            self.delete(&ObjectRef::of(pod));
        }
        for _ in pods.len()..wanted {
            self.made += 1;
            self.web_pod(&format!("n{}", self.made));
            self.edit("ReplicaSet", "web-1", json!({"status": {"made": self.made}}));
        }
    }

    /// The job and the ReplicaSet controller take turns until both rest.
    pub fn run_with_replica_set(&mut self, job: &ObjectRef) -> Decision {
        self.run(job);
        self.sync_replica_set();
        self.run(job)
    }
}

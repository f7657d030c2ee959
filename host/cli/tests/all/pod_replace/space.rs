//! One scenario's namespace. Without a kubelet, the test says when a pod is Ready.

use serde_json::{Value, json};

use crate::harness::{Rig, eventually};

pub const HASH: &str = "pod-template-hash";
pub const KUPERATOR_GROUP: &str = "apps.kusionstack.io";
pub const SERVED_GROUP: &str = "kuperator.phasegate.dev";

pub struct Space<'a> {
    pub rig: &'a Rig,
    pub namespace: &'static str,
    /// The API group of its jobs: Kuperator's, unless the plugin was installed under another.
    pub group: &'static str,
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn is_live(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_null()
}

pub fn is_ready(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    is_live(pod) && conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

pub fn status(ready: bool) -> Value {
    let status = if ready { "True" } else { "False" };
    let condition = json!({"type": "Ready", "status": status, "lastTransitionTime": jiff::Timestamp::now()});
    json!({"phase": "Running", "conditions": [condition]})
}

/// The spec of a workload whose pods are labelled `app=web`.
pub fn workload(container: Value) -> Value {
    let pod = json!({"containers": [container], "terminationGracePeriodSeconds": 0});
    json!({"selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}}, "spec": pod}})
}

pub fn idle_container() -> Value {
    json!({"name": "main", "image": "never-pulled"})
}

impl<'a> Space<'a> {
    pub async fn new(rig: &'a Rig, namespace: &'static str) -> Self {
        rig.namespace(namespace).await;
        let served = rig.get("CustomResourceDefinition", &format!("operationjobs.{SERVED_GROUP}")).await;
        let space = Self { rig, namespace, group: if served.is_null() { KUPERATOR_GROUP } else { SERVED_GROUP } };
        space.wait_for("ServiceAccount", "default", |_| true).await;
        space
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.namespace)
    }

    pub fn job_kind(&self) -> String {
        format!("OperationJob.{}", self.group)
    }

    /// `more` is merged over the object.
    pub async fn put(&self, api_version: &str, kind: &str, name: &str, spec: Value, more: Value) -> Value {
        let metadata = json!({"name": name, "namespace": self.namespace});
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        json_patch::merge(&mut object, &more);
        self.rig.apply_value(&object).await
    }

    /// Makes the Deployment `web` with its pods Ready, and returns their names. `spec` is merged over its spec.
    pub async fn deployment(&self, replicas: usize, mut spec: Value) -> Vec<String> {
        spec["replicas"] = replicas.into();
        self.put("apps/v1", "Deployment", "web", workload(idle_container()), json!({"spec": spec})).await;
        let pods = self.wait_for_pods(replicas).await;
        for pod in &pods {
            self.set_ready(pod, true).await;
        }
        pods
    }

    pub async fn edit(&self, kind: &str, spec: Value) {
        self.rig.patch(kind, &self.path("web"), json!({"spec": spec})).await;
    }

    pub async fn change_template(&self, kind: &str, version: &str) {
        self.edit(kind, json!({"template": {"metadata": {"labels": {"version": version}}}})).await;
    }

    /// While `work` runs, each new pod turns Ready after about half a second.
    pub async fn with_kubelet<T>(&self, work: impl Future<Output = T>) -> T {
        let mut dice = fastrand::Rng::with_seed(1);
        let start = |pod: &Value| (is_live(pod) && !is_ready(pod) && dice.u8(..5) == 0).then(|| status(true));
        tokio::select! {
            () = self.rig.play_kubelet(self.namespace, start) => unreachable!("the kubelet runs for ever"),
            result = work => result,
        }
    }

    pub async fn job(&self, name: &str, targets: &[&str], spec: Value) {
        self.job_with(name, targets, json!({"spec": spec})).await;
    }

    pub async fn job_with(&self, name: &str, targets: &[&str], more: Value) {
        let targets: Vec<_> = targets.iter().map(|name| json!({"name": name})).collect();
        let spec = json!({"action": "Replace", "targets": targets});
        self.put(&format!("{}/v1alpha1", self.group), "OperationJob", name, spec, more).await;
    }

    /// A budget for the pods, which the disruption controller has seen.
    pub async fn budget(&self, limit: Value) {
        let spec = json!({"selector": {"matchLabels": {"app": "web"}}});
        self.put("policy/v1", "PodDisruptionBudget", "web", spec, json!({"spec": limit})).await;
        let is_seen = |budget: &Value| budget["status"]["observedGeneration"] == budget["metadata"]["generation"];
        self.wait_for("PodDisruptionBudget", "web", is_seen).await;
    }

    pub async fn wait_for(&self, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        self.rig.wait_for(kind, &self.path(name), check).await
    }

    pub async fn wait_gone(&self, kind: &str, name: &str) {
        self.rig.wait_gone(kind, &self.path(name)).await;
    }

    pub async fn delete_job(&self, job: &str) {
        self.rig.delete(&self.job_kind(), &self.path(job)).await;
        self.wait_gone(&self.job_kind(), job).await;
    }

    /// Waits until the detail of a job's first target passes `check`, and returns it.
    pub async fn wait_for_target(&self, job: &str, check: impl Fn(&Value) -> bool) -> Value {
        let first = |job: &Value| job["status"]["targetDetails"][0].clone();
        first(&self.wait_for(&self.job_kind(), job, |job| check(&first(job))).await)
    }

    pub async fn wait_for_new_pod(&self, job: &str) -> String {
        let detail = self.wait_for_target(job, |detail| detail["extraInfo"]["NewPod"].is_string()).await;
        detail["extraInfo"]["NewPod"].as_str().unwrap().into()
    }

    /// Waits until the job shows users a wait with these words.
    pub async fn wait_for_reason(&self, job: &str, words: &str) {
        let shows = |job: &Value| job["metadata"]["annotations"]["phasegate.dev/waiting"].to_string().contains(words);
        self.wait_for(&self.job_kind(), job, shows).await;
    }

    /// Waits until the job has ended, which must be as `expected`.
    pub async fn expect_end(&self, job: &str, expected: &str) -> Value {
        let job = self.wait_for(&self.job_kind(), job, |job| job["status"]["endTime"].is_string()).await;
        assert_eq!(job["status"]["progress"], expected, "{}", job["status"]);
        job["status"]["targetDetails"][0].clone()
    }

    pub async fn pods(&self) -> Vec<Value> {
        let pods = self.rig.list("Pod").await.into_iter();
        pods.filter(|pod| pod["metadata"]["namespace"] == self.namespace).collect()
    }

    pub async fn pod(&self, name: &str) -> Value {
        self.rig.get("Pod", &self.path(name)).await
    }

    /// Waits until there are this many pods, and returns their names in order.
    pub async fn wait_for_pods(&self, count: usize) -> Vec<String> {
        let poll = async || {
            let names: Vec<String> = self.pods().await.iter().map(|pod| name(pod).into()).collect();
            if names.len() == count { Ok(names) } else { Err(names.join(" ")) }
        };
        eventually(&format!("{count} pods in {}", self.namespace), poll).await
    }

    pub async fn set_ready(&self, pod: &str, ready: bool) {
        self.rig.patch_status("Pod", &self.path(pod), status(ready)).await;
    }

    pub async fn label(&self, pod: &str, labels: Value) {
        self.rig.patch("Pod", &self.path(pod), json!({"metadata": {"labels": labels}})).await;
    }

    pub async fn assert_nothing_of_ours_is_left(&self) {
        for mut pod in
            self.pods().await.into_iter().filter(|pod| is_live(pod) || !pod["metadata"]["finalizers"].is_null())
        {
            pod["metadata"]["managedFields"].take();
            let metadata = pod["metadata"].to_string();
            for mark in ["phasegate.dev/", "to-replace", "replace-protected", "deletion-cost", "\"controller\":false"] {
                assert!(!metadata.contains(mark), "{mark} is left in {metadata}");
            }
        }
    }

    /// The fewest Ready pods at any moment since `full` were first Ready.
    pub async fn fewest_ready(&self, history: &crate::harness::History, full: usize) -> usize {
        let mut counts = Vec::new();
        let is_counted = |pod: &&&Value| pod["metadata"]["namespace"] == self.namespace && is_ready(pod);
        history.at_each_moment(|pods| counts.push(pods.iter().filter(is_counted).count())).await;
        assert_eq!(history.gaps(), 0);
        counts.into_iter().skip_while(|count| *count < full).min().unwrap()
    }
}

//! Kinds that work through pods, with the real controller manager. The test plays the kubelet.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::{Scenario, retrying};
use crate::harness::{Rig, Setup};

const KUSCIA: &str = "kuscia.secretflow/v1alpha1";
const JOBS: &str = "cross-domain";

pub struct KusciaJob;
pub struct KusciaTask;
pub struct Replacement;

impl Scenario for KusciaJob {
    fn setup(&self) -> Setup {
        Setup { plugins: "kuscia-job,kuscia-task", controller_manager: true, ..Setup::default() }
    }

    fn kind(&self) -> &'static str {
        "KusciaJob"
    }

    fn phases(&self) -> (&'static str, &'static [&'static str]) {
        ("/status/phase", &["Succeeded", "Failed", "Cancelled"])
    }

    async fn prepare(&self, rig: &Rig) {
        KusciaTask.prepare(rig).await;
    }

    async fn run(&self, rig: &Rig, name: &str) -> Value {
        let task = |alias: &str, dependencies: &[&str]| {
            let (id, parties) = (format!("{name}-{alias}"), json!([{"domainID": "east"}]));
            json!({"alias": alias, "taskID": id, "dependencies": dependencies, "appImage": "app", "taskInputConfig": "{}", "parties": parties})
        };
        let spec = json!({"initiator": "east", "tasks": [task("first", &[]), task("second", &["first"])]});
        run_kuscia(rig, self.kind(), name, spec).await
    }

    async fn play_nodes(&self, rig: &Rig) {
        KusciaTask.play_nodes(rig).await;
    }
}

impl Scenario for KusciaTask {
    fn setup(&self) -> Setup {
        Setup { plugins: "kuscia-task", controller_manager: true, ..Setup::default() }
    }

    fn kind(&self) -> &'static str {
        "KusciaTask"
    }

    fn phases(&self) -> (&'static str, &'static [&'static str]) {
        ("/status/phase", &["Succeeded", "Failed"])
    }

    async fn prepare(&self, rig: &Rig) {
        for namespace in [JOBS, "east", "west"] {
            rig.namespace(namespace).await;
            rig.wait_for("ServiceAccount", &format!("{namespace}/default"), |_| true).await;
        }
        let container = json!({
            "name": "main",
            "workingDir": "/work",
            "configVolumeMounts": [{"mountPath": "id", "subPath": "id"}],
            "ports": [{"name": "peer", "scope": "Cluster"}],
        });
        let spec = json!({
            "image": {"name": "app", "tag": "1"},
            "configTemplates": {"id": "{{.TASK_ID}}"},
            "deployTemplates": [{"name": "any", "spec": {"containers": [container]}}],
        });
        rig.apply_value(&json!({"apiVersion": KUSCIA, "kind": "AppImage", "metadata": {"name": "app"}, "spec": spec}))
            .await;
    }

    async fn run(&self, rig: &Rig, name: &str) -> Value {
        let parties = ["east", "west"].map(|domain| json!({"domainID": domain, "appImageRef": "app"}));
        let spec = json!({"initiator": "east", "taskInputConfig": "{}", "parties": parties});
        run_kuscia(rig, self.kind(), name, spec).await
    }

    async fn play_nodes(&self, rig: &Rig) {
        play_kubelet(rig, true, json!({"phase": "Succeeded"})).await;
    }
}

async fn run_kuscia(rig: &Rig, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": JOBS});
    rig.apply_value(&json!({"apiVersion": KUSCIA, "kind": kind, "metadata": metadata, "spec": spec})).await;
    let mut job = retrying::until_one(rig, kind, name, |job| job["status"]["completionTime"].is_string()).await;
    assert_eq!(job["status"]["phase"], "Succeeded", "{job:#}");
    retrying::delete(rig, kind, JOBS, name).await;
    let is_ours = |object: &Value| object["metadata"]["name"].as_str().unwrap().starts_with(name);
    for kind in [kind, "KusciaTask", "Pod", "Service", "ConfigMap"] {
        retrying::until(rig, kind, |objects| !objects.iter().any(is_ours)).await;
    }
    job["status"].take()
}

impl Scenario for Replacement {
    fn setup(&self) -> Setup {
        Setup { plugins: "pod-replace", controller_manager: true, ..Setup::default() }
    }

    fn kind(&self) -> &'static str {
        "OperationJob"
    }

    fn phases(&self) -> (&'static str, &'static [&'static str]) {
        ("/status/progress", &["Succeeded", "Failed"])
    }

    async fn prepare(&self, rig: &Rig) {
        let labels = json!({"app": "web"});
        let template =
            json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "web"}]}});
        let spec = json!({"replicas": 3, "selector": {"matchLabels": labels}, "template": template});
        rig.apply_value(
            &json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}),
        )
        .await;
    }

    async fn run(&self, rig: &Rig, name: &str) -> Value {
        let is_ready = |pod: &Value| pod["status"]["phase"] == "Running";
        let at_rest = |pods: &[Value]| pods.len() == 3 && pods.iter().all(is_ready);
        let before = retrying::until(rig, "Pod", at_rest).await;
        let history = rig.record("Pod").await;
        let origin = before[0]["metadata"]["name"].as_str().unwrap();
        rig.apply_value(&json!({
            "apiVersion": "apps.kusionstack.io/v1alpha1",
            "kind": self.kind(),
            "metadata": {"name": name},
            "spec": {"action": "Replace", "targets": [{"name": origin}]},
        }))
        .await;
        let mut job = retrying::until_one(rig, self.kind(), name, |job| job["status"]["endTime"].is_string()).await;
        retrying::delete(rig, self.kind(), "default", name).await;
        retrying::until(rig, self.kind(), <[_]>::is_empty).await;
        let after = retrying::until(rig, "Pod", at_rest).await;
        assert!(!json!(after).to_string().contains("phasegate.dev/"), "{after:#?}");

        let mut ready = Vec::new();
        history.at_each_moment(|pods| ready.push(pods.iter().filter(|pod| is_ready(pod)).count())).await;
        // The first changes are the pods that were there. After a gap, the order of changes is not known.
        assert!(history.gaps() > 0 || ready[2..].iter().all(|count| *count >= 3), "Ready pods: {ready:?}");
        let kept = before.iter().map(|old| after.iter().any(|new| new["metadata"]["uid"] == old["metadata"]["uid"]));
        let detail = &mut job["status"]["targetDetails"][0];
        let is_new_pod = after.iter().any(|pod| pod["metadata"]["name"] == detail["extraInfo"]["NewPod"]);
        detail["name"].take();
        detail["extraInfo"].take();
        json!({"status": job["status"], "kept": kept.collect::<Vec<_>>(), "newPodRuns": is_new_pod})
    }

    async fn play_nodes(&self, rig: &Rig) {
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": jiff::Timestamp::now()});
        play_kubelet(rig, false, json!({"phase": "Running", "conditions": [ready]})).await;
    }
}

/// Gives every Pending pod this status. A request that fails is made again in the next round.
async fn play_kubelet(rig: &Rig, bind: bool, status: Value) {
    let mut rounds = tokio::time::interval(Duration::from_millis(100));
    loop {
        rounds.tick().await;
        let pods = retrying::list(rig, "Pod").await.unwrap_or_default();
        for pod in pods.iter().filter(|pod| pod["status"]["phase"] == "Pending") {
            let [namespace, name] = ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
            let api = Api::<Pod>::namespaced(rig.client(), namespace);
            if bind && pod["spec"]["nodeName"].is_null() {
                let binding = json!({"metadata": {"name": name}, "target": {"kind": "Node", "name": "node"}});
                let _: kube::Result<Value> =
                    api.create_subresource("binding", name, &PostParams::default(), &binding).await;
            } else {
                let _ = api.patch_status(name, &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await;
            }
        }
    }
}

//! Kinds that work through pods, with the real controller manager. The test plays the kubelet.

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
        // A pod that ended before its Service was made would get none, and the runs would differ.
        let tasks = rig.record("KusciaTask").await;
        let is_created = |pod: &Value| {
            let task = tasks.latest(pod["metadata"]["labels"]["kuscia.secretflow/task-uid"].as_str().unwrap());
            task["status"]["conditions"].to_string().contains("ResourceCreated")
        };
        let finish = |pod: &Value| {
            (pod["status"]["phase"] == "Pending" && is_created(pod)).then(|| json!({"phase": "Succeeded"}))
        };
        tokio::join!(rig.play_kubelet("east", finish), rig.play_kubelet("west", finish));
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
        let start = |pod: &Value| {
            (pod["status"]["phase"] == "Pending").then(|| json!({"phase": "Running", "conditions": [ready]}))
        };
        rig.play_kubelet("default", start).await;
    }
}

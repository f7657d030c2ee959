//! Beside Kuscia's own controllers, scheduler and agents, with our kinds under another group.

mod differential;
mod snapshot;

use std::collections::BTreeSet;
use std::path::PathBuf;

use phasegate_testbed::Kuscia;

use super::*;
use crate::harness::real;
use crate::tutorial::{script_of, shell};

const THEIRS: &str = "kuscia.secretflow";
const OURS: &str = "kuscia.phasegate.dev";

/// A Kuscia with the domains `alice` and `bob`.
struct Installation {
    domains: Vec<Kuscia>,
    rig: Rig,
}

impl Installation {
    async fn start() -> Self {
        let rig = Rig::with(Setup { controller_manager: true, ..Setup::default() }).await;
        let mut domains = Vec::new();
        for domain in ["alice", "bob"] {
            domains.push(Kuscia::start(&rig.cluster, &real("kuscia", ""), domain).await.unwrap());
        }
        Self { domains, rig }
    }

    /// With our plugins, and the AppImage `gated`.
    async fn with_phasegate() -> Self {
        let kuscia = Self::start().await;
        let (rig, serve_as) = (&kuscia.rig, format!("{THEIRS}={OURS}"));
        rig.phasegate(&["install", "--plugins", PLUGINS, "--serve-as", &serve_as, "--no-workloads"]).await.ok();
        // Its garbage collector would take up to 30 s to find the new kinds.
        rig.cluster.start_controller_manager().await.unwrap();
        rig.start_host().await;
        rig.wait_for_plugins().await;
        kuscia.add_app().await;
        kuscia
    }

    async fn add_app(&self) {
        std::fs::create_dir(self.gates()).unwrap();
        self.rig.apply(&include_str!("app.yaml").replace("GATES", self.gates().to_str().unwrap())).await;
    }

    fn gates(&self) -> PathBuf {
        self.rig.dir().join("gates")
    }

    /// Has the pods of `TASK` or `TASK.DOMAIN` exit with this code.
    fn open_gate(&self, gate: &str, code: u8) {
        self.rig.write(&format!("gates/{gate}"), format!("{code}\n"));
    }

    /// The config file that a pod was started with, or null if it has not got that far.
    fn config_of(&self, pod: &Value) -> Value {
        let (task, port) = (task_of(pod), &pod["spec"]["containers"][0]["ports"][0]["containerPort"]);
        let file = self.gates().join(format!("{task}.{}.{port}.json", text(&pod["metadata"]["namespace"])));
        serde_json::from_slice(&std::fs::read(file).unwrap_or_default()).unwrap_or_default()
    }

    async fn submit(&self, group: &str, name: &str, mut spec: Value) {
        spec["initiator"] = "alice".into();
        let metadata = json!({"name": name, "namespace": "cross-domain"});
        let job = json!({"apiVersion": format!("{group}/v1alpha1"), "kind": JOB, "metadata": metadata, "spec": spec});
        self.rig.apply_value(&job).await;
    }

    async fn wait_until_empty(&self) {
        for kind in ["Pod", "TaskResourceGroup", "TaskResource"] {
            self.rig.wait_for_list(kind, <[Value]>::is_empty).await;
        }
        eventually("the tasks' objects to go", async || resources(&self.rig).await.is_empty()).await;
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        for domain in self.domains.iter_mut().filter(|_| std::thread::panicking()) {
            eprintln!("--- the end of Kuscia's log:\n{}\n{:?}", domain.log(40), domain.check_running());
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// These tests name each task with two words.
fn task_of(object: &Value) -> String {
    Vec::from_iter(text(&object["metadata"]["name"]).split('-').take(2)).join("-")
}

/// A task of both domains, as a job lists it.
fn task(id: &str, changes: Value) -> Value {
    let parties = json!([{"domainID": "alice"}, {"domainID": "bob"}]);
    let mut task =
        json!({"alias": id, "taskID": id, "appImage": "gated", "taskInputConfig": "{\"n\": 1}", "parties": parties});
    json_patch::merge(&mut task, &changes);
    task
}

/// Both domains, with `bob` asking for this share of the bandwidth that its node has left.
async fn parties_needing(rig: &Rig, percent: u64) -> Value {
    let node = rig.get("Node", "bob").await;
    let total: u64 = text(&node["status"]["allocatable"]["kuscia.io/bandwidth"]).replace('k', "000").parse().unwrap();
    let amount = json!({"kuscia.io/bandwidth": (total * percent / 100).to_string()});
    json!([{"domainID": "alice"}, {"domainID": "bob", "resources": {"limits": amount, "requests": amount}}])
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUSCIA"]
async fn our_tasks_and_kuscias_listen_side_by_side_and_parties_are_placed_together() {
    let kuscia = Installation::with_phasegate().await;
    let (rig, ours) = (&kuscia.rig, format!("{JOB}.{OURS}"));
    let (pods, tasks) =
        (rig.record("Pod").await, |job| Value::from_iter((0..4).map(|n| task(&format!("{job}-{n}"), json!({})))));
    kuscia.submit(THEIRS, "theirs", json!({"maxParallelism": 4, "tasks": tasks("theirs")})).await;
    kuscia.submit(OURS, "ours", json!({"maxParallelism": 4, "tasks": tasks("ours")})).await;
    let is_up = |pod: &Value| pod["status"]["phase"] == "Running" && !kuscia.config_of(pod).is_null();
    let running = rig.wait_for_list("Pod", |pods| pods.len() == 16 && pods.iter().all(is_up)).await;
    let mut taken = BTreeSet::new();
    for pod in &running {
        let domain = text(&pod["metadata"]["namespace"]);
        assert_eq!(pod["spec"]["nodeName"], domain);
        for port in items(&pod["spec"]["containers"][0]["ports"]) {
            assert!(taken.insert((domain, port["containerPort"].as_i64())), "{port} is taken twice in {domain}");
        }
    }
    // A pod that could not listen would have failed its job. Ours end while no host runs.
    rig.kill_host();
    for pod in &running {
        kuscia.open_gate(&task_of(pod), 0);
    }
    completed(rig, &format!("{JOB}.{THEIRS}"), "cross-domain/theirs", "Succeeded").await;
    rig.start_host().await;
    completed(rig, &ours, "cross-domain/ours", "Succeeded").await;
    kuscia.wait_until_empty().await;

    // Bob has room for one of these at a time, and alice for both.
    let config = json!({"resourceReservedSeconds": 3, "retryIntervalSeconds": 2});
    let changes = json!({"parties": parties_needing(rig, 60).await, "scheduleConfig": config});
    kuscia.submit(OURS, "first", json!({"tasks": [task("first-a", changes.clone())]})).await;
    rig.wait_for_phase("Pod", "bob/first-a-0", "Running").await;
    kuscia.submit(OURS, "second", json!({"tasks": [task("second-a", changes)]})).await;
    let has_retried = |group: &Value| task_of(group) == "second-a" && group["status"]["retryCount"].as_u64() > Some(0);
    rig.wait_for_list("TaskResourceGroup", |groups| groups.iter().any(has_retried)).await;
    assert_eq!(pods.values("second-a-0", "/spec/nodeName").await, [""; 0]);
    shows(rig, "status", &format!("kusciatask.{OURS}/second-a"), &["bob/second-a-0", "Insufficient"]).await;
    kuscia.open_gate("first-a", 0);
    kuscia.open_gate("second-a", 0);
    completed(rig, &ours, "cross-domain/second", "Succeeded").await;
    kuscia.wait_until_empty().await;
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUSCIA"]
async fn the_switching_pages_commands_run_a_job_through_phasegate_and_go_back() {
    let kuscia = Installation::start().await;
    let (rig, page) = (&kuscia.rig, std::fs::read_to_string(repository("docs/switching/kuscia.md")).unwrap());
    let definitions = async || {
        let all = rig.list("CustomResourceDefinition").await;
        Vec::from_iter(all.into_iter().map(|crd| (crd["metadata"]["uid"].clone(), crd["spec"].clone())))
    };
    let (before, pods) = (definitions().await, rig.record("Pod").await);
    let script = format!("export KUBECONFIG='{}'\n{}", rig.cluster.kubeconfig().display(), script_of(&page));
    let printed = shell(rig.dir(), &script).await.ok();
    assert_eq!(printed.matches("condition met").count(), 2, "{printed}");

    // Only our pods have a finalizer.
    let ended = pods
        .changes()
        .await
        .into_iter()
        .map(|change| change.object)
        .filter(|pod| pod["status"]["phase"] == "Succeeded");
    let ours = ended.filter(|pod| pod["metadata"]["finalizers"].is_array());
    assert_eq!(BTreeSet::from_iter(ours.map(|pod| text(&pod["spec"]["nodeName"]).to_owned())).len(), 2);
    completed(rig, &format!("{JOB}.{THEIRS}"), "cross-domain/hello", "Succeeded").await;
    eventually("Kuscia's definitions alone to be left, as they were", async || definitions().await == before).await;
    kuscia.wait_until_empty().await;
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUSCIA"]
async fn without_serve_as_a_job_names_kuscia_as_its_other_controller() {
    let kuscia = Installation::start().await;
    let rig = &kuscia.rig;
    rig.install(PLUGINS).await;
    kuscia.add_app().await;
    kuscia.submit(THEIRS, "contested", json!({"tasks": [task("contested-a", json!({}))]})).await;
    rig.wait_for_phase(TASK, "cross-domain/contested-a", "Running").await;
    rig.start_host().await;
    rig.wait_for_plugins().await;
    for object in ["kusciajob/contested", "kusciatask/contested-a"] {
        shows(rig, "status", object, &["another controller, \"kuscia\"", "serveAs"]).await;
    }
    kuscia.open_gate("contested-a", 0);
    completed(rig, JOB, "cross-domain/contested", "Succeeded").await;
    kuscia.wait_until_empty().await;
}

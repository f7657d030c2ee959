//! A node for tests: a folder with a running service, and a real agent under its shipped role.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use phasegate_api::{JobRef, NodeTask, NodeTaskSpec, NodeTaskStatus, names};
use phasegate_contract::Step;
use phasegate_oci::{Digest, layout};
use phasegate_testbed::proxy::FaultProxy;
use phasegate_testbed::{Process, nodes};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::harness::{Release, Rig, Setup, eventually, run};

pub const OLD: &str = "v1.20.0";
pub const NEW: &str = "v1.21.0";
pub const CONFIG: &str = "# the site's own\nsite: kiln # keep\nlegacyMode: false\n";

/// Our kinds and roles, and no host.
pub async fn cluster() -> Rig {
    Rig::with(Setup { plugins: "node-upgrade", no_host: true, ..Setup::default() }).await
}

pub fn beacon(version: &str) -> String {
    include_str!("../../../src/demo/beacon.sh").replace("@VERSION@", version)
}

pub struct Node<'a> {
    pub rig: &'a Rig,
    pub name: &'static str,
    /// Between this agent and the API server.
    pub proxy: FaultProxy,
    /// Of `team/beacon:v1.21.0`.
    pub digest: Digest,
    pub agent: Option<Process>,
    /// Of the agent that starts next.
    pub release: Release,
    config: Value,
    uid: String,
    kubeconfig: PathBuf,
    tasks: AtomicUsize,
    _service: Process,
    heartbeats: JoinSet<()>,
}

impl<'a> Node<'a> {
    pub async fn start(rig: &'a Rig, name: &'static str) -> Self {
        Self::with(rig, name, json!({})).await
    }

    /// `settings` are merged into the agent's config.
    pub async fn with(rig: &'a Rig, name: &'static str, settings: Value) -> Self {
        Self::of_release(rig, name, settings, Release::Current).await
    }

    pub async fn of_release(rig: &'a Rig, name: &'static str, settings: Value, release: Release) -> Self {
        let file = |path: &str| rig.dir().join(name).join(path);
        let write = |path: &str, content: &str| rig.write(&format!("{name}/{path}"), content);
        let control = include_str!("control.sh");
        let beaconctl = include_str!("../../../src/demo/beaconctl.sh");
        for (path, script) in [("beacon", beacon(OLD).as_str()), ("beaconctl", beaconctl), ("control", control)] {
            fs::set_permissions(write(path, script), PermissionsExt::from_mode(0o755)).unwrap();
        }
        let command = |verb: &str| json!([file("control"), verb]);
        let profile = json!({
            "binary": file("beacon"), "binaryInImage": "/bin/beacon", "config": write("config.yaml", CONFIG),
            "dataFiles": [write("data", "before")], "validate": [file("control"), "validate", "{file}"],
            "restart": command("restart"), "pid": command("pid"), "version": command("version"), "health": command("health"),
            "healthTimeout": "300ms", "stableFor": 0,
        });
        let mut config = json!({
            "stateDir": file("state"), "actionsDir": file("actions"), "profile": write("profile.json", &profile.to_string()),
            "mirrors": [{"prefix": "docker.io", "layout": file("images")}], "criSocket": file("no-runtime.sock"),
            "reboot": {"command": command("reboot"), "bootIdFile": write("boot-id", "first\n")},
        });
        json_patch::merge(&mut config, &settings);
        let mut images = layout::Writer::create(&file("images/team/beacon")).unwrap();
        let digest = images.add_executable(NEW, "/bin/beacon", beacon(NEW).as_bytes()).unwrap();
        let mut service =
            Process::spawn("beacon", Command::new(file("beaconctl")).arg("supervise"), file("log")).unwrap();
        service.wait_until(|| async { file("pid").exists() }).await.unwrap();

        rig.node(name, &[]).await;
        let uid = rig.get("Node", name).await["metadata"]["uid"].as_str().unwrap().into();
        rig.phasegate_of(release, &["agent", "enroll", name, "--out", file("identity").to_str().unwrap()]).await.ok();
        let token = fs::read_to_string(file("identity/token")).unwrap();
        let proxy = FaultProxy::start(&rig.cluster).unwrap();
        let direct = rig.cluster.kubeconfig_with(rig.cluster.address(), token.trim()).unwrap();
        let kubeconfig = proxy.kubeconfig(&rig.cluster, &direct).unwrap();
        let tasks = AtomicUsize::new(0);
        let mut node = Self {
            rig,
            name,
            proxy,
            digest,
            agent: None,
            release,
            config,
            uid,
            kubeconfig,
            tasks,
            _service: service,
            heartbeats: JoinSet::new(),
        };
        node.start_agent();
        node
    }

    pub fn start_agent(&mut self) {
        self.kill_agent();
        self.write("agent.json", &self.config.to_string());
        let config = self.file("agent.json");
        let mut agent = self.release.agent();
        // A small node may have no CA bundle at all.
        agent.env("SSL_CERT_FILE", "/dev/null").env_remove("SSL_CERT_DIR");
        agent.args(["--node", self.name, "--config"]).arg(config).arg("--kubeconfig").arg(&self.kubeconfig);
        self.agent = Some(self.rig.spawn_command(self.name, &mut agent));
    }

    /// Replaces the Node under the running agent. Its record goes too, as the garbage collector would see to.
    pub async fn register_again(&mut self) {
        self.rig.delete("Node", self.name).await;
        self.rig.delete("NodeRecord", self.name).await;
        self.rig.node(self.name, &[]).await;
        self.uid = self.rig.get("Node", self.name).await["metadata"]["uid"].as_str().unwrap().into();
    }

    /// Merges `changes` into the service's profile, and starts the agent again.
    pub fn change_profile(&mut self, changes: Value) {
        let mut profile: Value = serde_json::from_str(&self.read("profile.json")).unwrap();
        json_patch::merge(&mut profile, &changes);
        self.write("profile.json", &profile.to_string());
        self.start_agent();
    }

    /// Merges `changes` into the agent's config, and starts the agent again.
    pub fn change_config(&mut self, changes: Value) {
        json_patch::merge(&mut self.config, &changes);
        self.start_agent();
    }

    /// Has the node send heartbeats while one of these versions is installed, as if its service were the kubelet.
    pub fn heartbeats_with(&mut self, versions: &'static [&'static str]) {
        let (client, name, binary) = (self.rig.client(), self.name, self.file("beacon"));
        self.heartbeats.spawn(async move {
            loop {
                if fs::read_to_string(&binary)
                    .is_ok_and(|script| versions.iter().any(|it| script.contains(&format!("version={it}"))))
                {
                    // The test's cluster may be gone before its nodes are.
                    let _ = nodes::heartbeat(&client, name, 10).await;
                }
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            }
        });
    }

    /// kill -9.
    pub fn kill_agent(&mut self) {
        self.agent = None;
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.rig.dir().join(self.name).join(path)
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.file(path)).unwrap_or_default()
    }

    pub fn write(&self, path: &str, content: &str) {
        self.rig.write(&format!("{}/{path}", self.name), content);
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.file(path)).unwrap();
    }

    /// A custom action. It runs in the node's folder.
    pub fn action(&self, name: &str, script: &str) {
        let path = format!("actions/{name}");
        self.write(&path, &format!("#!/bin/sh\ncd \"$(dirname \"$0\")/..\"\n{script}\n"));
        fs::set_permissions(self.file(&path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// The restarts and reboots so far, and what actions have added.
    pub fn calls(&self) -> Vec<String> {
        self.read("calls").lines().map(Into::into).collect()
    }

    pub async fn wait_for_file(&self, path: &str) {
        eventually(&format!("{path} on {}", self.name), async || self.file(path).exists()).await;
    }

    pub async fn wait_for_journal(&self, words: &str) {
        let has_words = |file: fs::DirEntry| {
            !file.file_name().to_string_lossy().starts_with('.')
                && fs::read_to_string(file.path()).is_ok_and(|entry| entry.contains(words))
        };
        let files = || self.file("state/journal").read_dir().into_iter().flatten().flatten();
        eventually(&format!("{words} in the journal"), async || files().any(has_words)).await;
    }

    /// Makes `fetch` stall, by a pipe that nobody writes to. It returns what undoes that.
    pub fn stall_fetch(&self) -> impl FnOnce() + use<> {
        let index = self.file("images/team/beacon/index.json");
        let content = fs::read(&index).unwrap();
        fs::remove_file(&index).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, &index, 0o600.into()).unwrap();
        move || fs::remove_file(&index).and_then(|()| fs::write(&index, content)).unwrap()
    }

    /// What the service itself answers.
    pub async fn running_version(&self) -> String {
        let mut ask = Command::new(self.file("beaconctl"));
        ask.arg("version");
        run(ask, "").await.ok().trim().replace("beacon ", "")
    }

    /// A task of a job of its own, not yet created.
    pub fn task(&self, steps: Vec<Step>) -> NodeTask {
        let name = format!("{}-{}", self.name, self.tasks.fetch_add(1, Ordering::Relaxed));
        let job = JobRef { kind: "Job".into(), name: name.clone(), uid: name.clone(), ..JobRef::default() };
        let (node_name, node_uid) = (self.name.into(), self.uid.clone());
        let mut task =
            NodeTask::new(&name, NodeTaskSpec { job, node_name, node_uid, steps, disruptive: true, ..<_>::default() });
        task.metadata.finalizers = Some(vec![names::FINALIZER.into()]);
        task
    }

    pub async fn create(&self, task: &NodeTask) -> String {
        self.rig.apply_value(&json!(task)).await["metadata"]["name"].as_str().unwrap().into()
    }

    pub async fn begin(&self, steps: Vec<Step>) -> String {
        self.create(&self.task(steps)).await
    }

    pub async fn run(&self, steps: Vec<Step>) -> NodeTaskStatus {
        self.ended(&self.begin(steps).await).await
    }

    pub async fn status_when(&self, task: &str, check: impl Fn(&NodeTaskStatus) -> bool) -> NodeTaskStatus {
        let status = |task: &Value| serde_json::from_value(task["status"].clone()).unwrap_or_default();
        status(&self.rig.wait_for("NodeTask", task, |task| check(&status(task))).await)
    }

    /// Waits until the task is final and the node is released.
    pub async fn ended(&self, task: &str) -> NodeTaskStatus {
        self.status_when(task, |status| status.phase.is_final() && status.claim.is_none()).await
    }

    pub async fn cancel(&self, task: &str) {
        self.rig.patch("NodeTask", task, json!({"spec": {"cancel": "no longer wanted"}})).await;
    }

    /// Returns once the agent has seen all that was written before.
    pub async fn catch_up(&self) {
        let mut task = self.task(vec![Step::custom("Check", "check", Value::Null)]);
        task.spec.disruptive = false;
        self.ended(&self.create(&task).await).await;
    }
}

/// Such as `Failed: Fetch Backup Upgrade! Rollback`, where `!` marks a failure and `?` an unknown outcome.
pub fn summary(status: &NodeTaskStatus) -> String {
    use phasegate_contract::StepOutcome::{Failed, Succeeded, Unknown};
    let mark = |outcome| match outcome {
        Succeeded => "",
        Failed => "!",
        Unknown => "?",
    };
    let steps: String =
        status.results.iter().map(|result| format!(" {}{}", result.name, mark(result.outcome))).collect();
    format!("{}:{steps}", status.phase)
}

#[track_caller]
pub fn assert_ended(status: &NodeTaskStatus, expected: &str, reason: &str) {
    assert!(
        summary(status) == expected && status.reason.contains(reason),
        "wanted {expected} ({reason}), got {status:#?}"
    );
}

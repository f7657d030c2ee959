//! The sandbox with real compiled guests, and no cluster.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod compiling;
mod evaluating;
mod grants;
#[path = "../support/guests.rs"]
mod guests;
mod limits;
mod loading;
mod parsers;
mod privacy;
mod schemas;
mod signatures;
mod sources;
mod wasip2;

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use phasegate_api::{Limits, PluginConfig, yaml};
use phasegate_contract::{Decision, FieldSelector, LabelSelector, Labels, ObjectRef, Timestamp};
use phasegate_sandbox::{
    Call, CallError, Component, Env, Found, Listed, Options, Plugin, Reads, Sandbox, Scope, Unavailable, Wasm,
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::guests::{
    PUPPET_CONFIG, decompression_bomb, faulty_guard_bytes, hollow_guard, puppet_bytes, slow_to_compile,
};

const COMPILER: &str = env!("CARGO_BIN_EXE_sandbox-test-compiler");
const WAIT_DEADLINE: Duration = Duration::from_secs(120);

/// Its compiled code is kept between runs.
static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let cache_dir = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled"));
    Sandbox::new(Options { compiler: COMPILER.into(), cache_dir }).unwrap()
});

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < WAIT_DEADLINE, "waited {WAIT_DEADLINE:?} for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
}

fn unpack(bytes: &[u8]) -> Wasm {
    Wasm::unpack(bytes, &Limits::default()).unwrap()
}

async fn compile(bytes: &[u8]) -> Arc<Component> {
    SANDBOX.compile(&unpack(bytes), &Limits::default()).await.unwrap()
}

/// `base` with `changes` merged in. The time limit is one that a busy machine does not reach.
fn config(base: &str, changes: &str) -> PluginConfig {
    let mut config: Value = yaml::one(base).unwrap();
    for changes in ["limits: {time: 60s}", changes] {
        json_patch::merge(&mut config, &yaml::one(changes).unwrap());
    }
    serde_json::from_value(config).unwrap()
}

async fn puppet_component() -> Arc<Component> {
    static COMPILED: OnceCell<Arc<Component>> = OnceCell::const_new();
    COMPILED.get_or_init(async || compile(puppet_bytes().await).await).await.clone()
}

/// The puppet, and the objects that it can read.
struct Fixture {
    plugin: Plugin,
    cluster: Arc<Objects>,
    env: Env,
}

impl Fixture {
    async fn new(config_changes: &str, objects: &[Value]) -> Self {
        let plugin =
            Plugin::load("puppet", puppet_component().await, config(PUPPET_CONFIG, config_changes)).await.unwrap();
        let cluster =
            Arc::new(Objects { objects: objects.into(), scopes: Mutex::default(), threads: Mutex::default() });
        let kind = plugin.manifest().job.clone().unwrap().into();
        let env = Env { reads: cluster.clone(), now: Timestamp::from_second(1_000).unwrap(), kind };
        Self { plugin, cluster, env }
    }

    async fn handle(&self, spec: Value) -> Call<Decision> {
        self.plugin.handle_phase(&self.env, job(spec).to_string().into(), &[]).await
    }

    /// What the puppet learns from one command.
    async fn learn(&self, command: Value) -> Result<String, CallError> {
        let Call { result, record } = self.handle(json!({"do": [command]})).await;
        result.map(|_| record.logs()[0].message.clone())
    }
}

fn job(spec: Value) -> Value {
    let metadata = json!({"name": "show", "uid": "uid-show"});
    json!({"apiVersion": "test.example.com/v1", "kind": "Puppet", "metadata": metadata, "spec": spec})
}

fn object(kind: &str, namespace: &str, name: &str, labels: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name, "uid": format!("uid-{name}"), "labels": labels});
    json!({"apiVersion": if kind == "Deployment" { "apps/v1" } else { "v1" }, "kind": kind, "metadata": metadata})
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, CallError>, label: &str, words: &str) {
    let error = result.expect_err(words);
    assert!(error.label() == label && error.to_string().contains(words), "wanted {label}, {words:?}; got {error:?}");
}

/// Lists in reverse, and notes the scopes that a host would watch. The namespace `cold` is never cached.
struct Objects {
    objects: Vec<Value>,
    scopes: Mutex<Vec<Scope>>,
    /// The thread of each read.
    threads: Mutex<Vec<std::thread::ThreadId>>,
}

impl Reads for Objects {
    fn get(&self, scope: &Scope, namespace: Option<&str>, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        let all = self.list(scope, namespace, &LabelSelector::default(), &FieldSelector::default())?;
        Ok(all.into_iter().find(|found| found.name == name).map(|found| found.json))
    }

    fn list(
        &self,
        scope: &Scope,
        namespace: Option<&str>,
        labels: &LabelSelector,
        fields: &FieldSelector,
    ) -> Result<Listed, Unavailable> {
        self.scopes.lock().push(scope.clone());
        self.threads.lock().push(std::thread::current().id());
        if namespace == Some("cold") {
            return Err(Unavailable("not listed yet".into()));
        }
        let selectors = [&scope.label_selector.parse().unwrap(), labels];
        let found = self.objects.iter().rev().filter_map(|object| {
            let ObjectRef { kind, namespace: own, name, .. } = ObjectRef::of(object);
            let labels: Labels = serde_json::from_value(object["metadata"]["labels"].clone()).unwrap_or_default();
            let is_within =
                [scope.namespace.as_deref(), namespace].iter().all(|it| it.is_none() || *it == own.as_deref());
            let matches = selectors.iter().all(|selector| selector.matches(&labels)) && fields.matches(object);
            (kind == scope.kind.kind && is_within && matches).then(|| Found {
                namespace: own,
                name,
                json: object.to_string().into(),
            })
        });
        Ok(Box::new(Vec::from_iter(found).into_iter()))
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(None)
    }
}

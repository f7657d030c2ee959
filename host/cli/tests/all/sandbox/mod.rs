//! The sandbox with real compiled guests, and no cluster.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod compiling;
mod grants;
mod limits;
mod loading;
mod parsers;
mod privacy;
mod signatures;

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use phasegate_api::{Limits, PluginConfig, yaml};
use phasegate_contract::{Decision, FieldSelector, LabelSelector, Labels, ObjectRef, Timestamp};
use phasegate_sandbox::{
    Call, CallError, Component, Env, Found, Options, Plugin, Reads, Sandbox, Scope, Unavailable, Wasm,
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::harness::{build_plugin, compiled_code_cache};

pub const PUPPET_CONFIG: &str = include_str!("../../../../sandbox/tests/guests/puppet/config.yaml");
pub const PUPPET_CRD: &str = include_str!("../../../../sandbox/tests/guests/puppet/crd.yaml");
const COMPILER: &str = env!("CARGO_BIN_EXE_phasegate");

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    Sandbox::new(Options { compiler: COMPILER.into(), cache_dir: Some(compiled_code_cache()) }).unwrap()
});

/// A node job that does whatever its job says.
pub async fn puppet_bytes() -> &'static [u8] {
    static BUILT: OnceCell<Vec<u8>> = OnceCell::const_new();
    BUILT.get_or_init(|| build_plugin("host/sandbox/tests/guests/puppet")).await
}

/// A guard that fails as its settings say.
pub async fn faulty_guard_bytes() -> &'static [u8] {
    static BUILT: OnceCell<Vec<u8>> = OnceCell::const_new();
    BUILT.get_or_init(|| build_plugin("host/sandbox/tests/guests/faulty-guard")).await
}

/// The text of a component that names a guard's interfaces and has nothing in them.
fn hollow_guard(more: &str) -> Vec<u8> {
    let exports = r#"(instance $none)
        (export "phasegate:plugin/about@0.1.0" (instance $none)) (export "phasegate:plugin/gate@0.1.0" (instance $none))"#;
    wat::parse_str(format!("(component {more} {exports})")).unwrap()
}

/// A component that takes the compiler seconds at the least.
pub fn slow_to_compile() -> Vec<u8> {
    let step = "(loop (br_if 0 (local.tee 0 (i32.div_u (local.get 0) (i32.load (local.get 0))))))";
    hollow_guard(&format!("(core module (memory 1) (func (export \"f\") (param i32) {}))", step.repeat(40_000)))
}

/// 256 MiB in a few kilobytes.
pub fn decompression_bomb() -> Vec<u8> {
    zstd::encode_all(&[0; 1 << 20][..], 1).unwrap().repeat(256)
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
struct Stage {
    plugin: Plugin,
    cluster: Arc<Objects>,
    env: Env,
}

impl Stage {
    async fn new(config_changes: &str, objects: &[Value]) -> Self {
        let plugin =
            Plugin::load("puppet", puppet_component().await, config(PUPPET_CONFIG, config_changes)).await.unwrap();
        let cluster = Arc::new(Objects { objects: objects.into(), scopes: Mutex::default() });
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

    async fn decide(&self, effects: Value) -> Result<Decision, CallError> {
        self.handle(json!({"decision": {"effects": effects}})).await.result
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
    ) -> Result<Vec<Found>, Unavailable> {
        self.scopes.lock().push(scope.clone());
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
        Ok(found.collect())
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(None)
    }
}

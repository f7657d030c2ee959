//! The checks on their own, with no Wasm. The manifest and the grants are those of the `puppet` test plugin.

mod decision;
mod loading;
mod names;
mod object_steps;
mod phases;
mod plan;
mod pods;

use std::sync::Arc;

use phasegate_api::names::DEFAULT_NAMESPACE;
use phasegate_api::{PluginConfig, yaml};
use phasegate_contract::{Decision, Manifest, ObjectRef, Plan, Step, Timestamp};
use serde_json::{Value, json};

use super::Checker;
use crate::CallError;
use crate::case::{Case, Cluster};
use crate::reads::Reader;
use crate::rights::Rights;
use crate::session::{Session, View};

struct Fixture {
    manifest: Manifest,
    config: PluginConfig,
    host_namespace: &'static str,
    objects: Vec<Value>,
}

impl Fixture {
    /// `config_changes` is YAML that is merged into the plugin's configuration.
    fn new(config_changes: &str, objects: &[Value]) -> Self {
        let mut config: Value = yaml::one(include_str!("../../../tests/guests/puppet/config.yaml")).unwrap();
        json_patch::merge(
            &mut config,
            &yaml::one(if config_changes.is_empty() { "{}" } else { config_changes }).unwrap(),
        );
        Self {
            manifest: serde_json::from_str(include_str!("../../../tests/guests/puppet/manifest.json")).unwrap(),
            config: serde_json::from_value(config).unwrap(),
            host_namespace: DEFAULT_NAMESPACE,
            objects: objects.into(),
        }
    }

    /// Replaces the operator's grants.
    fn with_grants(mut self, grants: &str) -> Self {
        self.config.grants = yaml::one(grants).unwrap();
        self
    }

    fn check<T>(&self, check: impl FnOnce(Checker) -> T) -> T {
        let kind = Arc::new(self.manifest.job.clone().unwrap());
        let rights = Arc::new(Rights::new(&self.manifest.grants, &self.config.grants));
        let case: Case = serde_json::from_value(json!({"job": job(), "objects": self.objects, "expect": {}})).unwrap();
        let reader = Reader::new(Arc::new(Cluster::of(&case, &kind.kind()).unwrap()), "test", rights.clone());
        let view = View { reader, kind: kind.clone(), translation: Arc::default(), sees_sensitive_fields: true };
        let session = &mut Session::new(self.config.limits.clone(), "{}".into(), Timestamp::UNIX_EPOCH, Some(view));
        let job = &job().to_string();
        check(Checker { session, rights: &rights, host_namespace: self.host_namespace, kind: &kind, job })
    }

    fn decide(&self, effects: Value) -> Result<Decision, CallError> {
        self.check(|mut checker| checker.decision(&json!({"effects": effects}).to_string()))
    }

    /// Checks a valid plan with `changes` merged in.
    fn plan(&self, changes: Value) -> Result<Plan, CallError> {
        let mut plan = json!({"nodes": {"names": ["n"]}, "stages": [{"name": "one"}]});
        json_patch::merge(&mut plan, &changes);
        self.check(|checker| checker.plan(&plan.to_string()))
    }

    /// The steps of one node, or why it is rejected.
    fn task(&self, runs: &[Value]) -> Result<Vec<Step>, String> {
        let steps = runs.iter().enumerate().map(|(index, run)| json!({"name": format!("s{index}"), "run": run}));
        self.check(|checker| checker.steps(&steps.collect::<Value>().to_string(), true))
            .map_err(|error| error.to_string())
    }
}

fn job() -> Value {
    json!({"apiVersion": "test.example.com/v1", "kind": "Puppet", "metadata": {"name": "show", "uid": "uid-show"}})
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

fn cluster() -> Vec<Value> {
    let pod = |namespace, name, team| object("Pod", namespace, name, json!({"team": team}));
    vec![
        pod("a", "one", "ours"),
        pod("a", "two", "ours"),
        pod("a", "theirs", "theirs"),
        pod("b", "three", "ours"),
        pod("c", "far", "ours"),
        object("ConfigMap", "a", "plain", json!({})),
        object("ConfigMap", "x", "plugin", json!({"phasegate.dev/plugin": "true"})),
        object("ConfigMap", "x", "kept", json!({"phasegate.dev/revision-of": "plugin"})),
        object("Secret", "a", "ours-1", json!({})),
        object("Secret", "a", "other", json!({})),
    ]
}

fn target(name: &str) -> ObjectRef {
    ObjectRef::of(cluster().iter().chain([&job()]).find(|object| object["metadata"]["name"] == name).unwrap())
}

fn patch(name: &str, patch: Value) -> Value {
    json!({"op": "patch", "target": target(name), "patch": patch})
}

fn create(kind: &str, namespace: &str, name: &str, labels: Value) -> Value {
    json!({"op": "create", "object": object(kind, namespace, name, labels)})
}

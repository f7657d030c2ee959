#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod language;
mod loading;
mod verdicts;

use phasegate_sdk::testing::Scene;
use phasegate_sdk::{ObjectRef, Value, Verdict, json};

use crate::Rules;

fn scene(rules: Value) -> (Scene, ObjectRef) {
    let mut scene = Scene::default();
    scene.settings = json!({"rules": rules});
    let spec = json!({"version": "v1.22.0", "concurrency": 2, "share": 0.5, "nodeNames": ["a", "b"], "note": null});
    let job =
        scene.add(json!({"apiVersion": "example.com/v1", "kind": "Upgrade", "metadata": {"name": "up"}, "spec": spec}));
    (scene, job)
}

fn node(labels: Value) -> Value {
    let status = json!({"allocatable": {"memory": "3Gi"}, "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"metadata": {"name": "a", "labels": labels}, "status": status})
}

/// Why a node rule with this expression is refused at load.
fn refusal(expression: &str) -> Option<String> {
    scene(json!([{"name": "it", "node": expression}])).0.check_settings::<Rules>().err().map(String::from)
}

/// What a node rule that loads comes to, on a node of the team `shop`.
#[track_caller]
fn evaluate(expression: &str) -> Result<bool, String> {
    assert_eq!(refusal(expression), None);
    let (scene, job) = scene(json!([{"name": "it", "node": expression}]));
    match scene.verdict::<Rules>(&job, &node(json!({"team": "shop"}))).unwrap() {
        Verdict::Defer(hold) => Err(hold.reason),
        verdict => Ok(verdict == Verdict::Accept),
    }
}

#[track_caller]
fn assert_all_true(expressions: &[&str]) {
    for expression in expressions {
        assert_eq!(evaluate(expression), Ok(true), "{expression}");
    }
}

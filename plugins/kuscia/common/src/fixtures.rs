//! What the tests of both plugins start from. Native only.

use phasegate_sdk::testing::Scene;
use phasegate_sdk::{ObjectRef, Phases, Value, json};

use crate::API_VERSION;

/// The domains `east` and `west`, and the AppImage `app`: one container, one port and one config file.
pub fn scene() -> Scene {
    let mut scene = Scene::default();
    for name in ["east", "west"] {
        scene.add(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }
    scene.add(app_image("app", json!([{"name": "main", "spec": {"containers": [container()]}}])));
    scene
}

pub fn container() -> Value {
    json!({
        "name": "main",
        "command": ["run"],
        "workingDir": "/work",
        "ports": [{"name": "rpc", "scope": "Cluster"}],
        "configVolumeMounts": [{"mountPath": "./etc/task.conf", "subPath": "task.conf"}],
    })
}

pub fn app_image(name: &str, deploy_templates: Value) -> Value {
    let config = r#"{"cluster": {{{.TASK_CLUSTER_DEFINE}}}, "ports": {{{.ALLOCATED_PORTS.ports}}}}"#;
    json!({
        "apiVersion": API_VERSION,
        "kind": "AppImage",
        "metadata": {"name": name},
        "spec": {
            "image": {"name": "example.com/app", "tag": "1"},
            "configTemplates": {"task.conf": config},
            "deployTemplates": deploy_templates,
        },
    })
}

/// The objects of a kind, as `namespace/name`.
pub fn all(scene: &Scene, kind: &str) -> Vec<String> {
    let references = scene.all(kind).into_iter().map(ObjectRef::of);
    references.map(|object| format!("{}/{}", object.namespace.unwrap_or_default(), object.name)).collect()
}

/// Settles `job`, and checks that a crash after any effect on the way would have led to the same objects.
///
/// # Panics
/// If one would not, or if the settled job still asks for effects that nothing refuses.
pub fn settle_through_crashes<P: Phases>(scene: &mut Scene, job: &ObjectRef) {
    let mut expected = scene.clone();
    let last = expected.settle::<P>(job);
    assert!(last.effects.is_empty() || !scene.refuse.is_empty(), "a settled job asks for {:?}", last.effects);
    while outcome(scene) != outcome(&expected) {
        let decision = scene.decide::<P>(job).ok().flatten().unwrap_or_default();
        for done in 1..decision.effects.len() {
            let (mut crashed, mut cut) = (scene.clone(), decision.clone());
            cut.effects.truncate(done);
            crashed.apply(job, &cut);
            crashed.settle::<P>(job);
            assert_eq!(outcome(&crashed), outcome(&expected), "after a crash that follows {:?}", cut.effects);
        }
        scene.pass::<P>(job);
    }
    *scene = expected;
}

/// The objects, without what depends on the order of writes.
fn outcome(scene: &Scene) -> Vec<Value> {
    let kinds = ["KusciaJob", "KusciaTask", "Pod", "Service", "ConfigMap", "TaskResourceGroup"];
    let mut objects: Vec<Value> = kinds.iter().flat_map(|kind| scene.all(kind)).cloned().collect();
    for object in &mut objects {
        for field in ["/uid", "/resourceVersion", "/ownerReferences/0/uid"] {
            object["metadata"].pointer_mut(field).map(Value::take);
        }
    }
    objects
}

//! The test makes a CollaSet's writes itself, in orders that are hard on the job.

use serde_json::{Value, json};

use super::space::{Space, idle_container};
use super::stand_in::kuperator::{AVAILABLE, INSTANCE_ID, NEW_ID, ORIGIN_NAME, TO_REPLACE};
use crate::harness::Rig;

/// Gives the owner a real object, or the garbage collector would take its pods. Returns the reference to it.
pub async fn collaset(space: &Space<'_>, spec: Value) -> Value {
    let crd = "collasets.apps.kusionstack.io";
    if space.rig.get("CustomResourceDefinition", crd).await.is_null() {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({
            "group": "apps.kusionstack.io", "scope": "Namespaced", "names": {"kind": "CollaSet", "plural": "collasets"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        });
        let unscoped = json!({"metadata": {"namespace": null}});
        space.put("apiextensions.k8s.io/v1", "CustomResourceDefinition", crd, spec, unscoped).await;
    }
    let set = space.put("apps.kusionstack.io/v1alpha1", "CollaSet", "cart", spec, json!({})).await;
    json!({"apiVersion": set["apiVersion"], "kind": "CollaSet", "name": "cart", "uid": set["metadata"]["uid"], "controller": true})
}

pub async fn pod(space: &Space<'_>, owner: &Value, name: &str, labels: Value) {
    let metadata = json!({"metadata": {"labels": labels, "ownerReferences": [owner]}});
    space.put("v1", "Pod", name, json!({"containers": [idle_container()]}), metadata).await;
}

pub async fn is_replaced_by_label(rig: &Rig) {
    let space = Space::new(rig, "collaset").await;
    let owner = collaset(&space, json!({})).await;
    pod(&space, &owner, "a", json!({})).await;
    space.job("by-label", &["a"], json!({})).await;
    space.wait_for("Pod", "a", |pod| pod["metadata"]["labels"][TO_REPLACE] == "true").await;

    // The origin is deleted before its partner is known. Only the finalizer keeps the link.
    rig.delete("Pod", &space.path("a")).await;
    pod(&space, &owner, "n", json!({INSTANCE_ID: "7", ORIGIN_NAME: "a"})).await;
    space.label("a", json!({NEW_ID: "7"})).await;
    space.wait_gone("Pod", "a").await;
    space.wait_for_reason("by-label", "its replacement n is not available yet").await;

    space.label("n", json!({AVAILABLE: "1"})).await;
    assert_eq!(space.expect_end("by-label", "Succeeded").await["extraInfo"]["NewPod"], "n");
    rig.wait_for_event("by-label", "ReplaceNewPod: pod n replaces pod a").await;
    space.delete_job("by-label").await;
    space.assert_nothing_of_ours_is_left().await;
}

pub async fn is_released_by_the_last_job_to_go(rig: &Rig) {
    let space = Space::new(rig, "shared").await;
    pod(&space, &collaset(&space, json!({})).await, "a", json!({})).await;
    space.job("pending", &["a"], json!({"partition": 0})).await;
    space.wait_for_reason("pending", "spec.partition is 0").await;
    for job in ["first", "second"] {
        space.job(job, &["a"], json!({})).await;
    }
    let is_held_by_both = |pod: &Value| {
        let holders = pod["metadata"]["annotations"]["phasegate.dev/holders"].to_string();
        holders.contains("first") && holders.contains("second")
    };
    space.wait_for("Pod", "a", is_held_by_both).await;

    space.delete_job("pending").await;
    space.delete_job("first").await;
    assert_eq!(space.pod("a").await["metadata"]["labels"][TO_REPLACE], "true");
    space.delete_job("second").await;
    space.assert_nothing_of_ours_is_left().await;
}

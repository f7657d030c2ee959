//! Among pods that are equally ready, a ReplicaSet removes the cheapest first.

use phasegate_sdk::{Value, json};

use crate::objects::Pod;

const COST: &str = "controller.kubernetes.io/pod-deletion-cost";
/// Marks a cost as ours. Its value is the cost that the pod had before, or empty.
const FORMER_COST: &str = "phasegate.dev/former-deletion-cost";

pub fn is_lowered(pod: &Pod) -> bool {
    pod.annotation(FORMER_COST).is_some()
}

/// Adds to a patch what makes the pod the first to go.
pub fn lower(pod: &Pod, patch: &mut Value) {
    if !is_lowered(pod) {
        let annotations = &mut patch["metadata"]["annotations"];
        annotations[COST] = i32::MIN.to_string().into();
        annotations[FORMER_COST] = pod.annotation(COST).unwrap_or_default().into();
    }
}

/// Adds to a patch what undoes [`lower`].
pub fn restore(pod: &Pod, patch: &mut Value) {
    if let Some(former) = pod.annotation(FORMER_COST) {
        let annotations = &mut patch["metadata"]["annotations"];
        annotations[COST] = json!(Some(former).filter(|cost| !cost.is_empty()));
        annotations[FORMER_COST] = Value::Null;
    }
}

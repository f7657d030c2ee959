//! Starts and ends pods as a kubelet of Kubernetes 1.34 reports it.

use super::*;

/// On a pod's status: the truth, which no plugin reads.
pub const OUTCOME: &str = "outcome";
pub const DID_ITS_WORK: &str = "did its work";
pub const HANGS: &str = "hangs";

pub fn step(world: &mut World) -> bool {
    let has_work = |pod: &&Value| !has_ended(pod) && (is_deleting(pod) || pod["status"][OUTCOME].is_null());
    let Some(pod) = world.dice.pick(world.scene.all("Pod").into_iter().filter(has_work)).cloned() else { return false };
    let creating = json!([{"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}}]);
    let ended = json!([{"name": "main", "state": {"terminated": {"finishedAt": world.scene.now}}}]);
    let mut status = match (text(&pod["status"]["phase"]), world.dice.below(25)) {
        _ if is_deleting(&pod) => json!({"phase": "Succeeded", OUTCOME: "was told to stop"}),
        ("", 0) => json!({"phase": "Pending", "containerStatuses": creating, OUTCOME: "never starts"}),
        ("", _) => json!({"phase": "Running"}),
        (_, 0) => json!({"phase": "Failed", OUTCOME: "crashed"}),
        (_, 1) => json!({OUTCOME: HANGS}),
        _ => json!({"phase": "Succeeded", "containerStatuses": ended, OUTCOME: DID_ITS_WORK}),
    };
    // A scene does not raise the generation on deletion, so the pod has its last one from the start.
    status["observedGeneration"] = if is_deleting(&pod) { 2 } else { 1 }.into();
    let patch = json!({"metadata": {"generation": 2}, "spec": {"nodeName": "node"}, "status": status});
    world.scene.patch(&ObjectRef::of(&pod), patch);
    true
}

//! What a reboot leaves on the Node of a simulated node.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use phasegate_api::NodeTask;
use phasegate_api::names::label::SIMULATE_REBOOT_NEEDED;
use phasegate_cluster::describe;
use serde_json::json;

use crate::protocol::Outcome;

pub(super) fn needs_reboot(is_needed: bool) -> Outcome {
    let skip = format!("no reboot is needed: the node has no label {SIMULATE_REBOOT_NEEDED}=true");
    Outcome::succeeded().with_output((!is_needed).then(|| json!({"skip": skip})))
}

/// Reports as a kubelet that has just started. The task's UID serves as the boot ID, as it is a new UUID.
pub(super) async fn come_back(client: Client, task: &NodeTask) -> Outcome {
    let now = format!("{:.0}", Timestamp::now());
    let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": now, "lastTransitionTime": now});
    // A Node's status subresource takes changes to its labels too.
    let patch = Patch::Strategic(json!({
        "metadata": {"uid": task.spec.node_uid, "labels": {SIMULATE_REBOOT_NEEDED: null}},
        "status": {"nodeInfo": {"bootID": task.metadata.uid}, "conditions": [ready]},
    }));
    let patched = Api::<Node>::all(client).patch_status(&task.spec.node_name, &PatchParams::default(), &patch).await;
    patched.map(drop).map_err(|error| format!("cannot give the Node a new boot ID: {}", describe(&error))).into()
}

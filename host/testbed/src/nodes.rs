//! Node objects with no kubelet behind them.

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ContainerImage, Node};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use phasegate_toolchain::KUBERNETES_VERSION;
use serde_json::{Value, json};

/// A Ready Linux node with the usual labels and these.
pub fn ready(name: &str, labels: &[(&str, &str)]) -> Node {
    let resources = json!({"cpu": "4", "memory": "8Gi", "ephemeral-storage": "100Gi", "pods": "110"});
    let mut node: Node = serde_json::from_value(json!({
        "metadata": {"name": name},
        "status": {
            "conditions": [ready_condition(true)],
            "capacity": resources,
            "allocatable": resources,
            "nodeInfo": {
                "architecture": "amd64", "operatingSystem": "linux", "osImage": "Linux", "kernelVersion": "6.1.0",
                "kubeletVersion": format!("v{KUBERNETES_VERSION}"), "kubeProxyVersion": "",
                "containerRuntimeVersion": "containerd://1.7.0", "bootID": "", "machineID": "", "systemUUID": "",
            },
        },
    }))
    .expect("the literal is a Node");
    let hostname = name.get(..63).unwrap_or(name).trim_end_matches(['-', '.']);
    let usual = [("kubernetes.io/hostname", hostname), ("kubernetes.io/os", "linux"), ("kubernetes.io/arch", "amd64")];
    node.labels_mut().extend(usual.iter().chain(labels).map(|(key, value)| (key.to_string(), value.to_string())));
    node
}

/// Adds the list of 50 images that makes up most of a working node's size, about 10 kB.
pub fn with_images(mut node: Node) -> Node {
    let image = |index: u8| {
        let repository = format!("registry.example.com/team/service-{index}");
        let names = vec![format!("{repository}@{}", phasegate_api::digest(&[index])), format!("{repository}:v1.0.0")];
        ContainerImage { names: Some(names), size_bytes: Some(50_000_000) }
    };
    node.status.get_or_insert_default().images = Some((0..50).map(image).collect());
    node
}

/// Creates the nodes with their status, several at a time.
pub async fn create(client: &Client, nodes: impl IntoIterator<Item = Node>) -> Result<()> {
    let api = &Api::<Node>::all(client.clone());
    let create = |node: Node| async move {
        let created = api.create(&PostParams::default(), &node).await;
        created.map(drop).with_context(|| format!("cannot create node {}", node.name_any()))
    };
    stream::iter(nodes).map(create).buffer_unordered(16).try_collect().await
}

/// Sets the Ready condition, as a kubelet coming or going would.
pub async fn set_ready(client: &Client, name: &str, ready: bool) -> Result<()> {
    let patch = Patch::Strategic(json!({"status": {"conditions": [ready_condition(ready)]}}));
    let patched = Api::<Node>::all(client.clone()).patch_status(name, &PatchParams::default(), &patch).await;
    patched.map(drop).with_context(|| format!("cannot update node {name}"))
}

/// Renews the node's Lease, as its kubelet would. A node that then stops is found silent after `lasts_seconds`.
pub async fn heartbeat(client: &Client, name: &str, lasts_seconds: u32) -> Result<()> {
    let spec = json!({"leaseDurationSeconds": lasts_seconds, "renewTime": format!("{:.6}", Timestamp::now())});
    let lease = Patch::Apply(
        json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}, "spec": spec}),
    );
    let leases = Api::<Lease>::namespaced(client.clone(), phasegate_api::names::NODE_LEASE_NAMESPACE);
    let renewed = leases.patch(name, &PatchParams::apply("kubelet").force(), &lease).await;
    renewed.map(drop).with_context(|| format!("cannot renew the Lease of node {name}"))
}

fn ready_condition(ready: bool) -> Value {
    let (status, reason) = if ready { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
    let now = format!("{:.0}", Timestamp::now());
    json!({"type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now})
}

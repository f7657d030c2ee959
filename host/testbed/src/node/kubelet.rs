//! A real kubelet, joined to a cluster.

use std::fs;
use std::net::SocketAddr;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use phasegate_toolchain::Program;
use serde_json::{Value, json};

use super::Containerd;
use super::namespaces::NODE_ADDRESS;
use crate::credentials::SERVICE_ADDRESS;
use crate::{Cluster, Image, Process, Registry};

/// A Ready node that runs pods. Each pod has an address of its own, and can reach the node's
/// other pods and the API server. There is no DNS, and no other Service is routed.
pub struct RealNode {
    _kubelet: Process,
    pub containerd: Containerd,
    /// The registry from which this node's pods pull their images.
    pub registry: Registry,
    /// The reference of [`Image::busybox`] in that registry.
    pub busybox: String,
}

impl RealNode {
    /// Starts the node, and the cluster's scheduler too.
    pub async fn start(cluster: &Cluster, name: &str, labels: &[(&str, &str)]) -> Result<Self> {
        let registry = Registry::start().await?;
        let busybox = registry.push("busybox:latest", &Image::busybox()?).await?.reference;
        let containerd = Containerd::start_for_pods(&[&registry], &busybox, "").await?;
        containerd.expose(cluster.address())?;
        containerd.namespaces.relay(SocketAddr::new(SERVICE_ADDRESS.parse()?, 443), cluster.address())?;
        cluster.start_scheduler().await?;

        let dir = containerd.dir();
        fs::write(dir.join("kubelet.json"), config(&containerd).to_string())?;
        let mut command = containerd.command(tokio::task::spawn_blocking(|| Program::Kubelet.find()).await??);
        command.args(["--config=kubelet.json", "--hostname-override", name, "--node-ip", NODE_ADDRESS]);
        command.arg("--kubeconfig").arg(cluster.kubeconfig());
        let mut kubelet = Process::spawn("kubelet", &mut command, dir.join("kubelet.log"))?;

        let nodes = Api::<Node>::all(cluster.client());
        kubelet.wait_until(|| async { nodes.get(name).await.is_ok_and(is_ready) }).await?;
        // A kubelet may not give itself a role label.
        let labels: serde_json::Map<_, _> = labels.iter().map(|(key, value)| (key.to_string(), json!(value))).collect();
        let patch = kube::api::Patch::Merge(json!({"metadata": {"labels": labels}}));
        nodes.patch(name, &Default::default(), &patch).await?;
        Ok(Self { _kubelet: kubelet, containerd, registry, busybox })
    }

    /// What the containers of a pod have printed. The API server has no route to the kubelet, so
    /// `kubectl logs` cannot say.
    pub fn pod_log(&self, namespace: &str, pod: &str) -> String {
        let entries =
            |dir: std::path::PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let prefix = format!("{namespace}_{pod}_");
        let pods = entries(self.containerd.dir().join("pod-logs"));
        let pods = pods.filter(|dir| dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix)));
        let mut files: Vec<_> = pods.flat_map(entries).flat_map(entries).collect();
        files.sort();
        let text: String = files.iter().map(|file| crate::tail(file, usize::MAX) + "\n").collect();
        // A line starts with its time, its stream and a flag.
        text.lines().filter_map(|line| line.splitn(4, ' ').nth(3)).flat_map(|line| [line, "\n"]).collect()
    }
}

pub(super) fn is_ready(node: Node) -> bool {
    let conditions = node.status.and_then(|status| status.conditions).unwrap_or_default();
    conditions.iter().any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// A kubelet that manages pods and leaves the machine alone.
pub(super) fn config(containerd: &Containerd) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{}", containerd.socket().display()),
        "podLogsDir": containerd.dir().join("pod-logs"),
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "enableServer": false,
        "healthzPort": 0,
        "resolvConf": "",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "protectKernelDefaults": true,
        "makeIPTablesUtilChains": false,
        "hairpinMode": "none",
        "oomScoreAdj": 0,
        "failSwapOn": false,
        "failCgroupV1": false,
        "localStorageCapacityIsolation": false,
        "evictionHard": {"memory.available": "0%"},
        "imageGCHighThresholdPercent": 100,
        "registryPullQPS": 0,
        "nodeStatusUpdateFrequency": "2s",
        "nodeStatusReportFrequency": "5m",
    })
}

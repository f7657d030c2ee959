//! What the API server says about the agent's own node.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::{Api, Client};
use phasegate_api::names::NODE_LEASE_NAMESPACE;
use phasegate_cluster::describe;

/// Short, because the service that is being restarted may be the agent's way to the API server.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) struct OwnNode<'a> {
    pub client: &'a Client,
    pub name: &'a str,
}

impl OwnNode<'_> {
    pub async fn kubelet_version(self) -> Result<String> {
        let node = read(Api::<Node>::all(self.client.clone()).get(self.name)).await;
        let node = node.with_context(|| format!("cannot read Node {}", self.name))?;
        Ok(node.status.and_then(|status| status.node_info).map(|info| info.kubelet_version).unwrap_or_default())
    }

    /// When the node last renewed its Lease, by its own clock. Only a change in it means anything.
    pub async fn last_renewal(self) -> Result<Option<MicroTime>> {
        let lease = read(Api::<Lease>::namespaced(self.client.clone(), NODE_LEASE_NAMESPACE).get_opt(self.name)).await;
        let lease = lease.with_context(|| format!("cannot read Lease {NODE_LEASE_NAMESPACE}/{}", self.name))?;
        Ok(lease.and_then(|lease| lease.spec?.renew_time))
    }
}

async fn read<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let reply = tokio::time::timeout(READ_TIMEOUT, request).await;
    let reply = reply.map_err(|_| anyhow!("the API server did not answer within {} s", READ_TIMEOUT.as_secs()))?;
    reply.map_err(|error| anyhow!(describe(&error)))
}

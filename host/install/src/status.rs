//! What the host says of a plugin, in the plugin's PluginStatus.

use phasegate_api::PluginState;
use phasegate_contract::Kind;
use serde_json::Value;

use crate::cluster::{Cluster, Error, crd_kind, own_kind};
use crate::objects::{INSTALLED_FOR, text};
use crate::package::defined_kind;

/// The host's answer to one version of a plugin's ConfigMap.
pub enum LoadOutcome {
    /// The host has not finished with this version.
    Pending,
    Ready,
    Refused(String),
}

impl LoadOutcome {
    pub fn of(state: &PluginState, config_map: &Value) -> Self {
        let is_current = state.observed_resource_version == text(config_map, "/metadata/resourceVersion");
        match state.condition(PluginState::READY).filter(|_| is_current) {
            Some(ready) if ready.status == "True" => Self::Ready,
            Some(ready) if ready.status == "False" => Self::Refused(ready.message.clone()),
            _ => Self::Pending,
        }
    }
}

/// The status of a PluginStatus, which is empty if the host has written none.
pub fn state_of(plugin_status: &Value) -> PluginState {
    serde_json::from_value(plugin_status["status"].clone()).unwrap_or_default()
}

/// What the host last said of a plugin, which is empty if it has said nothing.
pub async fn read_state(cluster: &Cluster, name: &str) -> Result<PluginState, Error> {
    let status = cluster.get(&own_kind("PluginStatus"), Some(&cluster.namespace), name).await?;
    Ok(status.as_ref().map(state_of).unwrap_or_default())
}

/// The kind that a plugin owns today: that of its running version, or else those of the CRDs that came with it.
pub(crate) async fn owned_kinds(cluster: &Cluster, name: &str) -> Result<Vec<Kind>, Error> {
    if let Some(manifest) = read_state(cluster, name).await?.manifest {
        return Ok(manifest.job.iter().map(|job| job.kind()).collect());
    }
    let crds = cluster.list(&crd_kind(), None, &format!("{INSTALLED_FOR}={name}")).await?;
    Ok(crds.iter().map(defined_kind).collect())
}

/// The start of a digest, by which messages name a version.
pub fn short_digest(digest: &str) -> String {
    digest.trim_start_matches("sha256:").chars().take(12).collect()
}

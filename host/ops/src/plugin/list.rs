//! The plugins in the host's namespace, and their state.

use std::collections::BTreeMap;

use phasegate_api::{PluginConfig, PluginState, yaml};
use phasegate_install::cluster::{self, Cluster, own_kind};
use phasegate_install::host_state::HostState;
use phasegate_install::objects;
use phasegate_install::package::{self, Contents};
use phasegate_install::status::{LoadOutcome, state_of};
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no plugin {plugin} in namespace {namespace}")]
    NotFound { plugin: String, namespace: String },
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginView {
    pub name: String,
    pub state: State,
    pub serving: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub applies_to: Vec<String>,
    pub status: PluginState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    Ready,
    Refused,
    /// The host has not reported on the ConfigMap as it stands.
    Pending,
    /// The ConfigMap is gone, but jobs still hold the plugin's finalizer.
    Removed,
    /// The last host ran it, and now none holds the Lease.
    NoHost,
}

impl PluginView {
    fn new(name: String, config_map: Option<&Value>, status: PluginState, host: &HostState) -> Self {
        let has_no_host = matches!(host, HostState::Absent(_));
        let (state, message) = match config_map.map(|config_map| LoadOutcome::of(&status, config_map)) {
            None => {
                let said = status.removal();
                (State::Removed, said.map_or("it stays until no job holds its finalizer", |it| &it.message).into())
            }
            Some(LoadOutcome::Pending) => (State::Pending, "the host has not loaded this version yet".into()),
            Some(LoadOutcome::Ready) if has_no_host => (State::NoHost, String::new()),
            Some(LoadOutcome::Ready) => (State::Ready, String::new()),
            Some(LoadOutcome::Refused(refusal)) => (State::Refused, refusal),
        };
        let config = config_map.and_then(|config_map| yaml::one::<PluginConfig>(Contents::of(config_map).config).ok());
        let applies_to = config.unwrap_or_default().applies_to;
        Self { name, state, serving: status.is(PluginState::SERVING) && !has_no_host, message, applies_to, status }
    }
}

/// Every plugin in name order, or the `only` one.
pub async fn list(cluster: &Cluster, host: &HostState, only: Option<&str>) -> Result<Vec<PluginView>, Error> {
    let namespace = Some(cluster.namespace.as_str());
    let mut found = BTreeMap::<String, (Option<Value>, PluginState)>::new();
    for config_map in package::all_live(cluster).await? {
        let name = objects::name(&config_map).into();
        found.entry(name).or_default().0 = Some(config_map);
    }
    for status in cluster.list(&own_kind("PluginStatus"), namespace, "").await? {
        found.entry(objects::name(&status).into()).or_default().1 = state_of(&status);
    }
    if let Some(name) = only {
        found.retain(|found, _| found == name);
        if found.is_empty() {
            return Err(Error::NotFound { plugin: name.into(), namespace: cluster.namespace.clone() });
        }
    }
    Ok(found
        .into_iter()
        .map(|(name, (config_map, status))| PluginView::new(name, config_map.as_ref(), status, host))
        .collect())
}

/// The text of a plugin's config.yaml.
pub async fn config(cluster: &Cluster, name: &str) -> Result<String, Error> {
    let not_found = || Error::NotFound { plugin: name.into(), namespace: cluster.namespace.clone() };
    Ok(Contents::of(&package::live(cluster, name).await?.ok_or_else(not_found)?).config)
}

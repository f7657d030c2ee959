//! What the leader runs, for a standby or a command to load without writing anything.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use phasegate_api::{PluginConfig, PluginState, names};
use phasegate_cluster::{ApiError, Object, kind_of};
use phasegate_contract::JobKind;
use phasegate_sandbox::{Guard, Plugin};

use super::source::Source;
use super::{LoadFailure, candidate};
use crate::host::Host;

pub async fn load_live(host: &Host, name: &str, state: &PluginState) -> Result<Arc<Plugin>, LoadFailure> {
    let not_serving = || {
        LoadFailure::transient("NotServing", format!("no version of plugin {name:?} runs: {}", why_not_running(state)))
    };
    let revision = state.revisions.first().filter(|_| state.is(PluginState::SERVING)).ok_or_else(not_serving)?;
    let source = Source::read(config_map(host, &revision.config_map).await?.ok_or_else(not_serving)?);
    let keys = candidate::signing_keys(config_map(host, names::SIGNING_KEYS).await?.as_deref())?;
    let plugin = candidate::build(host, name, &source, keys).await?;
    Ok(state.grants.clone().map_or(plugin.clone(), |grants| Arc::new(plugin.with_grants(grants))))
}

/// A plugin that does not run, if it was meant to guard `kind` and so holds it.
pub async fn absent_guard(
    host: &Host,
    name: &str,
    state: &PluginState,
    kind: &JobKind,
) -> Result<Option<Guard>, ApiError> {
    Ok(intended_config(host, name)
        .await?
        .filter(|intended_config| intended_config.guards_job(kind))
        .map(|intended_config| Guard::absent(name, intended_config.mode, why_not_running(state))))
}

pub(super) async fn intended_config(host: &Host, name: &str) -> Result<Option<PluginConfig>, ApiError> {
    Ok(config_map(host, name).await?.map(|object| Source::read(object).intended_config()))
}

pub(super) async fn config_map(host: &Host, name: &str) -> Result<Option<Arc<Object>>, ApiError> {
    host.reader.get(&kind_of::<ConfigMap>(), Some(&host.namespace), name).await
}

/// Why no version of a plugin runs.
pub fn why_not_running(state: &PluginState) -> &str {
    state.condition(PluginState::READY).map_or("no host has loaded it", |ready| &ready.message)
}

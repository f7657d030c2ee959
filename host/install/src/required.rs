//! Which kinds require which guards, for the commands that could lift a requirement or stop a kind.

use std::collections::BTreeSet;

use phasegate_api::{PluginConfig, PluginState, yaml};
use serde_json::Value;

use crate::cluster::{Cluster, Error, own_kind};
use crate::objects;
use crate::package::{self, Contents};
use crate::status::state_of;

/// The guards that a plugin requires: in the version that runs, which outlasts a deleted or refused ConfigMap, or in
/// the ConfigMap, which a host may not have loaded yet.
pub(crate) fn guards_of(state: &PluginState, config_map: Option<&Value>) -> BTreeSet<String> {
    let written = config_map.and_then(|it| yaml::one::<PluginConfig>(Contents::of(it).config).ok());
    state.requires.iter().cloned().chain(written.unwrap_or_default().requires).collect()
}

/// The plugins whose jobs would wait without `guard`.
pub async fn dependents(cluster: &Cluster, guard: &str) -> Result<BTreeSet<String>, Error> {
    cluster.check_installed().await?;
    let statuses = cluster.list(&own_kind("PluginStatus"), Some(&cluster.namespace), "").await?;
    let config_maps = package::all_live(cluster).await?;
    let running = statuses.iter().filter(|it| guards_of(&state_of(it), None).contains(guard));
    let written = config_maps.iter().filter(|it| guards_of(&PluginState::default(), Some(it)).contains(guard));
    Ok(running.chain(written).map(objects::name).filter(|name| *name != guard).map(Into::into).collect())
}

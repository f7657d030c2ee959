//! Bounds the cache of pulled components. It grows only by a pull, so it is pruned after each.

use std::path::Path;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use phasegate_api::names::label;
use phasegate_cluster::{ApiError, kind_of};
use phasegate_oci::cache::{self, SPARE_BYTES};

use super::source::Source;
use crate::host::Host;

/// Removes nothing unless it knows all that is needed, since the registry may be down when that is next loaded.
pub async fn prune(host: &Host, folder: &Path) {
    if cache::size(folder) <= SPARE_BYTES {
        return;
    }
    let (folder, needed) = match needed(host).await {
        Ok(needed) => (folder.to_owned(), needed),
        Err(error) => return tracing::warn!(%error, "cannot tell which pulled components are needed; keeping all"),
    };
    if let Ok(Err(error)) = tokio::task::spawn_blocking(move || cache::prune(&folder, &needed, SPARE_BYTES)).await {
        tracing::warn!(%error, "cannot prune the pulled components");
    }
}

/// The references of every plugin's ConfigMap, running version and kept revisions. A version passes through them in
/// that order, and they are read in that order, so one that moves on meanwhile is not missed.
async fn needed(host: &Host) -> Result<Vec<String>, ApiError> {
    let mut sources = Vec::new();
    for selector in [label::PLUGIN, label::REVISION_OF] {
        let params = ListParams::default().labels(selector);
        for config_map in host.reader.list(&kind_of::<ConfigMap>(), Some(&host.namespace), params).await? {
            let running = host.registry.slot(&config_map.name).running;
            sources.extend(Source::read(config_map).config.ok().and_then(|config| config.oci));
            sources.extend(running.and_then(|plugin| plugin.config().oci.clone()));
        }
    }
    Ok(sources.into_iter().map(|oci| oci.reference).collect())
}

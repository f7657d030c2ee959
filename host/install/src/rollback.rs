//! Returns a plugin to one of the revisions that the host keeps.

use phasegate_api::{Revision, declared_manifest};
use phasegate_contract::Manifest;
use serde_json::Value;

use crate::cluster::{self, Cluster, core_kind};
use crate::package::{self, Contents, Package};
use crate::ship::Shipment;
use crate::status::{read_state, short_digest};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the host keeps no revision of a plugin {plugin}; see `phasegate plugin list`")]
    NoRevisions { plugin: String },
    #[error("{plugin} has no revision {number}; it has {}", describe_all(kept))]
    NoSuchRevision { plugin: String, number: u64, kept: Vec<Revision> },
    #[error("{plugin} has no revision but the one that it runs, {}", describe_all(kept))]
    NoOtherRevision { plugin: String, kept: Vec<Revision> },
    #[error("ConfigMap {config_map} of revision {number} is gone")]
    RevisionGone { config_map: String, number: u64 },
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// The revision that a plugin would return to.
pub struct Rollback {
    pub revision: Revision,
    plugin: String,
    contents: Contents,
    /// Of the version that runs.
    manifest: Option<Manifest>,
    live: Option<Value>,
}

impl Rollback {
    /// Picks the revision with this number, or else the newest that differs from the plugin's ConfigMap.
    pub async fn choose(cluster: &Cluster, plugin: String, number: Option<u64>) -> Result<Self, Error> {
        cluster.check_installed().await?;
        let live = package::live(cluster, &plugin).await?;
        let state = read_state(cluster, &plugin).await?;
        let current = live.as_ref().map(Contents::of);
        for revision in state.revisions.iter().filter(|revision| number.is_none_or(|it| it == revision.number)) {
            let kept = cluster.get(&core_kind("ConfigMap"), Some(&cluster.namespace), &revision.config_map).await?;
            let gone = || Error::RevisionGone { config_map: revision.config_map.clone(), number: revision.number };
            let contents = Contents::of(&kept.ok_or_else(gone)?);
            if number.is_some() || current.as_ref() != Some(&contents) {
                let manifest = state.manifest.map(declared_manifest);
                return Ok(Self { revision: revision.clone(), plugin, contents, manifest, live });
            }
        }
        Err(match number {
            _ if state.revisions.is_empty() => Error::NoRevisions { plugin },
            Some(number) => Error::NoSuchRevision { plugin, number, kept: state.revisions },
            None => Error::NoOtherRevision { plugin, kept: state.revisions },
        })
    }

    pub async fn prepare(self, cluster: &Cluster) -> Result<Shipment, Error> {
        // The CRDs stay as they are, because an older schema would prune fields from the jobs that exist.
        let mut package = Package::new(&self.plugin, self.contents, Vec::new())?;
        self.manifest.iter().try_for_each(|manifest| package.translate(manifest))?;
        Ok(Shipment::prepare(cluster, package, self.live).await?)
    }
}

/// How messages name a revision, such as `3 (version 1.2.0, 5f0c1e9a77b2)`.
pub fn describe(revision: &Revision) -> String {
    format!("{} (version {}, {})", revision.number, revision.version, short_digest(&revision.digest))
}

fn describe_all(revisions: &[Revision]) -> String {
    revisions.iter().map(describe).collect::<Vec<_>>().join(", ")
}

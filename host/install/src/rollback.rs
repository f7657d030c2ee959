//! Returns a plugin to one of the revisions that the host keeps.

use phasegate_api::Revision;
use phasegate_sandbox::Options;
use serde_json::Value;

use crate::cluster::{self, Cluster, core_kind};
use crate::event::Report;
use crate::package::{self, Contents};
use crate::push::{self, Source};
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
    Assemble(#[from] push::Error),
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
                return Ok(Self { revision: revision.clone(), plugin, contents, live });
            }
        }
        Err(match number {
            _ if state.revisions.is_empty() => Error::NoRevisions { plugin },
            Some(number) => Error::NoSuchRevision { plugin, number, kept: state.revisions },
            None => Error::NoOtherRevision { plugin, kept: state.revisions },
        })
    }

    /// The revision's CRDs come back if the objects fit them. If not, the newer ones stay where they lack nothing.
    pub async fn prepare(self, cluster: &Cluster, sandbox: Options, report: Report<'_>) -> Result<Shipment, Error> {
        let Contents { component, signature, config } = self.contents.clone();
        let origin = format!("revision {}", self.revision.number);
        let source =
            Source { name: self.plugin, origin, component, signature, config: Some(config), ..Source::default() };
        let mut package = push::assemble(source, None, Some(cluster), sandbox, report).await?;
        // A push would compress the component, and the host knows a revision by its very bytes.
        package.contents = self.contents;
        let mut shipment = Shipment::prepare(cluster, package, self.live).await?;
        shipment.crds.keep_newer_where_needed();
        Ok(shipment)
    }
}

/// How messages name a revision, such as `3 (version 1.2.0, 5f0c1e9a77b2)`.
pub fn describe(revision: &Revision) -> String {
    format!("{} (version {}, {})", revision.number, revision.version, short_digest(&revision.digest))
}

fn describe_all(revisions: &[Revision]) -> String {
    revisions.iter().map(describe).collect::<Vec<_>>().join(", ")
}

//! The last good versions of a plugin, kept in the cluster as immutable copies of its ConfigMap.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ListParams;
use phasegate_api::Revision;
use phasegate_api::names::{self, label};
use phasegate_cluster::{ApiError, Object, kind_of};
use phasegate_contract::ObjectRef;
use phasegate_sandbox::Plugin;
use serde_json::json;

use super::source::Source;
use crate::host::Host;

const KEPT_REVISIONS: usize = 5;
/// On a kept copy: its [`Revision`], as JSON.
const ANNOTATION: &str = "phasegate.dev/revision";

pub struct Revisions {
    plugin: String,
    /// Newest first.
    kept: Vec<(Revision, ObjectRef)>,
    /// The newest revision, the only one whose bytes stay in memory.
    pub newest: Option<Source>,
}

impl Revisions {
    pub async fn read(host: &Host, plugin: &str) -> Result<Self, ApiError> {
        let params = ListParams::default().labels(&format!("{}={plugin}", label::REVISION_OF));
        let copies = match host.reader.list(&kind_of::<ConfigMap>(), Some(&host.namespace), params).await {
            // The name is too long for a label, so it never had a revision.
            Err(error) if error.code() == Some(400) => Vec::new(),
            other => other?,
        };
        let mut copies: Vec<_> = copies.into_iter().filter_map(|copy| Some((revision_of(&copy)?, copy))).collect();
        copies.sort_by_key(|(revision, _)| std::cmp::Reverse(revision.number));
        let newest = copies.first().map(|(_, copy)| Source::read(copy.clone()));
        let kept = copies.into_iter().map(|(revision, copy)| (revision, copy.reference())).collect();
        Ok(Self { plugin: plugin.into(), kept, newest })
    }

    pub fn list(&self) -> Vec<Revision> {
        self.kept.iter().map(|(revision, _)| revision.clone()).collect()
    }

    /// Makes what now runs the newest revision, and drops the oldest. It may be cut short and repeated.
    pub async fn keep(&mut self, host: &Host, source: &Source, plugin: &Plugin) -> Result<(), ApiError> {
        if self.newest.as_ref().is_none_or(|newest| newest.fingerprint != source.fingerprint) {
            let number = self.kept.first().map_or(1, |(newest, _)| newest.number + 1);
            let name = names::derived(&[&self.plugin, &number.to_string()], &[&self.plugin, &source.fingerprint]);
            let revision = Revision {
                number,
                config_map: name.clone(),
                digest: plugin.digest().into(),
                version: plugin.manifest().version.clone(),
                loaded_at: Timestamp::now(),
            };
            let original = source.object.value();
            let copy = json!({
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {
                    "name": name,
                    "namespace": host.namespace,
                    "labels": {label::REVISION_OF: self.plugin},
                    "annotations": {ANNOTATION: json!(revision).to_string()},
                },
                "immutable": true,
                "data": original["data"],
                "binaryData": original["binaryData"],
            });
            let stored = match host.writer.create(&copy).await {
                Err(error) if error.is_already_exists() => {
                    host.writer.refresh(&ObjectRef::of(&copy)).await?.ok_or(error)?
                }
                other => other?,
            };
            self.kept.insert(0, (revision_of(&stored).unwrap_or(revision), stored.reference()));
            self.newest = Some(source.clone());
        }
        self.prune(host, KEPT_REVISIONS).await
    }

    pub async fn prune(&mut self, host: &Host, keep: usize) -> Result<(), ApiError> {
        while let Some((_, oldest)) = self.kept.last().filter(|_| self.kept.len() > keep) {
            match host.writer.delete(&ObjectRef { resource_version: String::new(), ..oldest.clone() }).await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => self.kept.pop(),
            };
        }
        self.newest.take_if(|_| self.kept.is_empty());
        Ok(())
    }
}

fn revision_of(copy: &Object) -> Option<Revision> {
    serde_json::from_str(copy.value()["metadata"]["annotations"][ANNOTATION].as_str()?).ok()
}

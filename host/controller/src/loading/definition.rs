//! The cluster's CRD for a plugin's kind, beside the one that its component carries. The host cannot write CRDs, so it
//! only says when the two have come apart.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use phasegate_api::ServeAs;
use phasegate_api::names::annotation::BRIDGE_TO;
use phasegate_cluster::{ApiError, Object, kind_of};
use phasegate_sandbox::Plugin;
use phasegate_sandbox::schema::{Preview, Schema, mismatches};
use serde_json::Value;
use tokio::time::sleep;

use crate::host::Host;

const MAX_MISMATCHES_SHOWN: usize = 10;
/// The least time between two readings of a CRD.
const MIN_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// Keeps the verdict on a CRD, and not the CRD, which can be large.
#[derive(Default)]
pub struct CrdCheck(Option<Verdict>);

struct Verdict {
    /// The digest and the `serveAs` of the plugin that it is about.
    plugin: (String, ServeAs),
    /// `None` if the component carries no CRD for its kind.
    crd: Option<String>,
    version: Option<u64>,
    is_current: bool,
    mismatch: Option<String>,
}

impl CrdCheck {
    /// How the cluster's CRD falls short of the running component's. While it cannot be read, the last answer stands.
    pub async fn mismatch(&mut self, host: &Host, running: Option<&Plugin>) -> Option<String> {
        let plugin = running.map(|plugin| (plugin.digest().to_owned(), plugin.config().serve_as.clone()));
        self.0.take_if(|verdict| Some(&verdict.plugin) != plugin.as_ref());
        let (running, plugin) = running.zip(plugin)?;
        let verdict =
            self.0.get_or_insert(Verdict { plugin, crd: None, version: None, is_current: false, mismatch: None });
        if verdict.is_current {
            return verdict.mismatch.clone();
        }
        let (Some(own), Some(kind)) = (running.own_crd(), &running.manifest().job) else {
            verdict.is_current = true;
            return None;
        };
        let name = verdict.crd.insert(name_of(&own).into());
        match read(host, name).await {
            Ok(crd) => {
                verdict.mismatch = match &crd {
                    Some(crd) => describe(name, &mismatches(&own, &crd.value(), kind)),
                    None => Some(format!("the cluster has no CRD {name}; apply the one that the component carries")),
                };
                (verdict.version, verdict.is_current) = (crd.map(|crd| crd.version), true);
            }
            Err(error) => tracing::warn!(%error, crd = name, "cannot read the plugin's CRD"),
        }
        verdict.mismatch.clone()
    }

    /// Resolves when [`Self::mismatch`] should be asked again.
    pub async fn changed(&mut self, host: &Host) {
        let Some(Verdict { crd: Some(name), version, is_current, .. }) = &mut self.0 else {
            return std::future::pending().await;
        };
        sleep(MIN_INTERVAL).await;
        if !*is_current || host.reader.definition_changed(name, *version).await.is_err() {
            sleep(RETRY_INTERVAL).await;
        }
        *is_current = false;
    }
}

fn describe(crd: &str, mismatches: &[String]) -> Option<String> {
    let mut shown = mismatches[..mismatches.len().min(MAX_MISMATCHES_SHOWN)].join("; ");
    if mismatches.len() > MAX_MISMATCHES_SHOWN {
        shown += &format!("; and {} more", mismatches.len() - MAX_MISMATCHES_SHOWN);
    }
    (!mismatches.is_empty()).then(|| {
        format!(
            "CRD {crd} does not match the running component. Under it, {shown}. Apply the CRD that the component \
             carries, which `phasegate plugin push --print` prints"
        )
    })
}

/// How a candidate will be served its jobs, which the cache shows only a moment after a CRD has changed. A push
/// marks a CRD that it will replace with the candidate's own.
pub async fn preview(host: &Host, candidate: &Plugin) -> Option<Preview> {
    let (own, kind) = (candidate.own_crd()?, candidate.manifest().job.as_ref()?.kind());
    let in_cluster = read(host, name_of(&own)).await.ok()??;
    let crd = if in_cluster.annotation(BRIDGE_TO) == candidate.digest() { own } else { in_cluster.value() };
    Some(Preview { schema: Schema::of(&crd, kind.version())?, listed_as: kind })
}

fn name_of(crd: &Value) -> &str {
    crd["metadata"]["name"].as_str().unwrap_or_default()
}

async fn read(host: &Host, name: &str) -> Result<Option<Arc<Object>>, ApiError> {
    host.reader.get(&kind_of::<CustomResourceDefinition>(), None, name).await
}

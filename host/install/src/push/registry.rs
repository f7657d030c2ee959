//! Fetches a component that a configuration names in an OCI registry, to learn which CRDs and roles it needs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use phasegate_api::{Limits, OciSource};

use crate::cluster::{self, Cluster, core_kind};
use crate::event::{Event, Report};
use crate::objects::{self, is_plain};

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0:?} cannot be the name of a Secret")]
    SecretName(String),
    #[error("there is no Secret {namespace}/{name}")]
    NoSecret { namespace: String, name: String },
    #[error(transparent)]
    Secret(#[from] base64::DecodeError),
    #[error(transparent)]
    Registry(#[from] phasegate_oci::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// Falls back on the `local` component. A failed pull is no error, since the host may reach a registry that we cannot.
pub async fn pull_or(
    local: Option<Vec<u8>>,
    oci: &OciSource,
    limits: &Limits,
    cluster: Option<&Cluster>,
    report: Report<'_>,
) -> Option<Vec<u8>> {
    match pull(oci, limits, cluster).await {
        Ok(pulled) => Some(pulled),
        Err(error) => {
            let reference = oci.reference.clone();
            report(Event::PullFailed { reference, has_local_copy: local.is_some(), cause: error.into() });
            local
        }
    }
}

async fn pull(oci: &OciSource, limits: &Limits, cluster: Option<&Cluster>) -> Result<Vec<u8>, Error> {
    let mut credentials = None;
    if let Some((name, cluster)) = oci.pull_secret.as_ref().zip(cluster) {
        if !is_plain(name) {
            return Err(Error::SecretName(name.clone()));
        }
        let secret = cluster.get(&core_kind("Secret"), Some(&cluster.namespace), name).await?;
        let secret =
            secret.ok_or_else(|| Error::NoSecret { namespace: cluster.namespace.clone(), name: name.clone() })?;
        credentials = Some(BASE64.decode(objects::text(&secret, "/data/.dockerconfigjson"))?);
    }
    let max_bytes = limits.compressed_bytes.0;
    Ok(phasegate_oci::pull_component(&oci.reference, credentials.as_deref(), oci.plain_http, &oci.ca, max_bytes, None)
        .await?)
}

//! Fetches a component that a configuration names in an OCI registry, to learn which CRDs and roles it needs.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use phasegate_api::{Limits, OciSource};
use phasegate_oci::{parse_reference, pull_component};
use phasegate_sandbox::Wasm;

use crate::cluster::{self, Cluster, core_kind};
use crate::event::{Event, Report};
use crate::objects::{self, is_plain};
use crate::upload::{docker_login, prune_cache};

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
    local: Option<&[u8]>,
    oci: &OciSource,
    limits: &Limits,
    cluster: Option<&Cluster>,
    cache: Option<&Path>,
    report: Report<'_>,
) -> Option<Vec<u8>> {
    match pull(oci, limits, cluster, cache).await {
        Ok(pulled) => {
            cache.inspect(|folder| prune_cache(folder, oci));
            let digest = |file: &[u8]| Some(Wasm::unpack(file, limits).ok()?.digest().to_owned());
            if local.is_some_and(|local| digest(local) != digest(&pulled)) {
                report(Event::LocalComponentIgnored(oci.reference.clone()));
            }
            Some(pulled)
        }
        Err(error) => {
            let reference = oci.reference.clone();
            report(Event::PullFailed { reference, has_local_copy: local.is_some(), cause: error.into() });
            local.map(Vec::from)
        }
    }
}

/// Logs in as the host will, and failing that as the user, who may have no cluster or no right to read its Secrets.
async fn pull(
    oci: &OciSource,
    limits: &Limits,
    cluster: Option<&Cluster>,
    cache: Option<&Path>,
) -> Result<Vec<u8>, Error> {
    let pull_with = async |credentials: Option<&[u8]>| {
        pull_component(&oci.reference, credentials, oci.plain_http, &oci.ca, limits.compressed_bytes.0, cache).await
    };
    let error = match pull_secret(oci, cluster).await {
        Ok(credentials) => match pull_with(credentials.as_deref()).await {
            Err(error @ phasegate_oci::Error::Denied { .. }) => error.into(),
            other => return Ok(other?),
        },
        Err(error) => error,
    };
    let Ok(login) = docker_login::find(parse_reference(&oci.reference)?.registry()).await else { return Err(error) };
    pull_with(Some(&login)).await.map_err(|_| error)
}

async fn pull_secret(oci: &OciSource, cluster: Option<&Cluster>) -> Result<Option<Vec<u8>>, Error> {
    let Some((name, cluster)) = oci.pull_secret.as_ref().zip(cluster) else { return Ok(None) };
    if !is_plain(name) {
        return Err(Error::SecretName(name.clone()));
    }
    let secret = cluster.get(&core_kind("Secret"), Some(&cluster.namespace), name).await?;
    let secret = secret.ok_or_else(|| Error::NoSecret { namespace: cluster.namespace.clone(), name: name.clone() })?;
    Ok(Some(BASE64.decode(objects::text(&secret, "/data/.dockerconfigjson"))?))
}

//! Where the bytes of one repository come from.

use std::path::PathBuf;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use oci_client::RegistryOperation;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::secrets::RegistryAuth;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::manifest::{self, Descriptor, read_small};
use crate::{Digest, Error, Keyring, Reference, after_prefix, full_name, layout, parse_reference, within};

/// How long a registry may say nothing, and how long a manifest may take in all.
const REGISTRY_TIMEOUT: Duration = Duration::from_secs(30);

/// Serves some repositories from another registry, or from a folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Mirror {
    /// A registry, or a repository or group with its registry: `docker.io/team`. The longest match wins.
    pub prefix: String,
    /// What replaces the prefix. Without this and `layout`, the image's own registry is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    /// An OCI layout folder. What follows the prefix names a folder in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<PathBuf>,
    #[serde(default)]
    pub plain_http: bool,
    /// Further certificate authorities, as PEM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<PathBuf>,
}

impl Mirror {
    /// What follows the prefix. A prefix without a registry is Docker Hub's.
    fn rest<'a>(&self, name: &'a str) -> Option<&'a str> {
        let on_hub = |group| after_prefix(name.strip_prefix(group)?, &self.prefix);
        after_prefix(name, &self.prefix).or_else(|| on_hub("docker.io/")).or_else(|| on_hub("docker.io/library/"))
    }
}

/// One image or artifact, and the registry or folder that serves it.
pub struct Source {
    reference: Reference,
    place: Place,
}

enum Place {
    Registry { client: oci_client::Client, auth: RegistryAuth },
    Layout(PathBuf),
}

impl Source {
    /// Credentials are matched with the registry that is really asked, so a mirror never gets another's.
    pub fn new(reference: &Reference, mirrors: &[Mirror], keyring: &Keyring) -> Result<Self, Error> {
        let name = full_name(reference);
        let matching = mirrors.iter().filter_map(|mirror| Some((mirror, mirror.rest(&name)?)));
        let direct = Mirror::default();
        let (mirror, rest) = matching.min_by_key(|(_, rest)| rest.len()).unwrap_or((&direct, ""));
        if let Some(folder) = &mirror.layout {
            return Ok(Self { reference: reference.clone(), place: Place::Layout(folder.join(rest)) });
        }
        let mut reference = reference.clone();
        if let Some(registry) = &mirror.registry {
            let name = format!("{}/{rest}", registry.trim_end_matches('/'));
            let tag = reference.tag().map(|tag| format!(":{tag}")).unwrap_or_default();
            let digest = reference.digest().map(|digest| format!("@{digest}")).unwrap_or_default();
            reference = parse_reference(&format!("{}{tag}{digest}", name.trim_end_matches('/')))?;
        }
        let auth = match keyring.login_for(&reference) {
            Some(login) if !login.registry_token.is_empty() => RegistryAuth::Bearer(login.registry_token.clone()),
            Some(login) => RegistryAuth::Basic(login.username.clone(), login.password.clone()),
            None => RegistryAuth::Anonymous,
        };
        let client = oci_client::Client::try_from(client_config(mirror)?);
        let client = client.map_err(|error| registry_error(&reference, &auth, error))?;
        Ok(Self { reference, place: Place::Registry { client, auth } })
    }

    pub(crate) fn name(&self) -> String {
        self.reference.whole()
    }

    /// The manifest or index that the reference names.
    pub(crate) async fn root(&self) -> Result<(Digest, Vec<u8>), Error> {
        let digest = match (self.reference.digest(), &self.place) {
            (Some(digest), _) => digest.parse()?,
            (None, Place::Layout(folder)) => layout::resolve(folder, &self.reference).await?,
            (None, Place::Registry { .. }) => {
                let bytes = self.read_manifest(None).await?;
                return Ok((Digest::of(&bytes), bytes));
            }
        };
        let bytes = self.manifest(&digest).await?;
        Ok((digest, bytes))
    }

    pub(crate) async fn manifest(&self, digest: &Digest) -> Result<Vec<u8>, Error> {
        let bytes = self.read_manifest(Some(digest)).await?;
        digest.verify(Digest::of(&bytes))?;
        Ok(bytes)
    }

    async fn read_manifest(&self, digest: Option<&Digest>) -> Result<Vec<u8>, Error> {
        let what = format!("the manifest of {}", self.name());
        let bytes = match (&self.place, digest) {
            (Place::Layout(folder), Some(digest)) => read_small(&layout::blob_path(folder, digest)).await?,
            (Place::Layout(folder), None) => read_small(&folder.join(layout::INDEX)).await?,
            (Place::Registry { client, auth }, _) => {
                let by_digest = digest.map(|digest| self.reference.clone_with_digest(digest.to_string()));
                let reference = by_digest.as_ref().unwrap_or(&self.reference);
                let pull = async {
                    // Log in as a step of its own, because a pull would hide why the login failed.
                    client.auth(reference, auth, RegistryOperation::Pull).await?;
                    client.pull_manifest_raw(reference, auth, manifest::ACCEPTED).await
                };
                let pull = async { pull.await.map_err(|error| registry_error(reference, auth, error)) };
                within(REGISTRY_TIMEOUT, &what, pull).await?.0.into()
            }
        };
        if bytes.len() as u64 > manifest::MAX_BYTES {
            return Err(Error::TooLarge { what, limit: manifest::MAX_BYTES });
        }
        Ok(bytes)
    }

    /// Copies a blob. What was written may be used only if this succeeds.
    pub(crate) async fn copy_blob(
        &self,
        blob: &Descriptor,
        limit: u64,
        out: &mut (impl AsyncWrite + Unpin),
    ) -> Result<(), Error> {
        let too_large = |limit| Error::TooLarge { what: format!("blob {} of {}", blob.digest, self.name()), limit };
        if blob.size > limit {
            return Err(too_large(limit));
        }
        let mut chunks = match &self.place {
            Place::Layout(folder) => {
                let path = layout::blob_path(folder, &blob.digest);
                let file = tokio::fs::File::open(&path).await.map_err(Error::at(&path))?;
                ReaderStream::with_capacity(file, 256 << 10).map_err(move |cause| Error::at(&path)(cause)).boxed()
            }
            Place::Registry { client, auth } => {
                let stream = client.pull_blob_stream(&self.reference, blob.digest.to_string().as_str()).await;
                let stream = stream.map_err(|error| registry_error(&self.reference, auth, error))?;
                stream.map_err(|error| registry_error(&self.reference, auth, error.into())).boxed()
            }
        };
        let cannot_store = |cause| Error::Malformed(format!("cannot store blob {}: {cause}", blob.digest));
        let (mut hasher, mut size) = (Sha256::new(), 0);
        while let Some(chunk) = chunks.try_next().await? {
            size += chunk.len() as u64;
            if size > blob.size {
                return Err(too_large(blob.size));
            }
            hasher.update(&chunk);
            out.write_all(&chunk).await.map_err(cannot_store)?;
        }
        out.flush().await.map_err(cannot_store)?;
        blob.digest.verify(Digest::finish(hasher))
    }
}

fn client_config(mirror: &Mirror) -> Result<ClientConfig, Error> {
    // reqwest needs a TLS provider. An error only says that this process has installed one already.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the one provider that we link")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut config = ClientConfig {
        protocol: if mirror.plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
        connect_timeout: Some(REGISTRY_TIMEOUT),
        read_timeout: Some(REGISTRY_TIMEOUT),
        user_agent: concat!("phasegate/", env!("CARGO_PKG_VERSION")),
        ..Default::default()
    };
    if let Some(path) = &mirror.ca_file {
        let data = std::fs::read(path).map_err(Error::at(path))?;
        config.extra_root_certificates.push(Certificate { encoding: CertificateEncoding::Pem, data });
    }
    Ok(config)
}

fn registry_error(reference: &Reference, auth: &RegistryAuth, error: OciDistributionError) -> Error {
    use OciDistributionError as Cause;
    use oci_client::errors::OciErrorCode as Code;

    let registry = reference.registry().to_owned();
    let not_found = |place| Error::NotFound { what: reference.whole(), place };
    match &error {
        Cause::UnauthorizedError { .. } | Cause::AuthenticationFailure(_) => {
            let who = if *auth == RegistryAuth::Anonymous { "a pull without credentials" } else { "the credentials" };
            Error::Denied { registry, who }
        }
        Cause::RegistryError { envelope, .. }
            if envelope.errors.iter().any(|error| matches!(error.code, Code::ManifestUnknown | Code::NameUnknown)) =>
        {
            not_found(format!("the registry {registry}"))
        }
        _ => {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            let why = causes.last().unwrap_or(&error).to_string().chars().take(500).collect();
            Error::Registry { registry, why }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_mirror_prefix_wins_and_keeps_the_rest_of_the_name() {
        let mirror = |prefix: &str, registry: &str| Mirror {
            prefix: prefix.into(),
            registry: Some(registry.into()),
            ..Default::default()
        };
        let mirrors = [mirror("docker.io", "hub.example.com/cache"), mirror("team/app", "own.example.com/app")];
        let name = |image: &str| Source::new(&image.parse().unwrap(), &mirrors, &Keyring::default()).unwrap().name();
        assert_eq!(name("nginx:1"), "hub.example.com/cache/library/nginx:1");
        assert_eq!(name("team/app:v2"), "own.example.com/app:v2");
        assert_eq!(name("team/apple:v2"), "hub.example.com/cache/team/apple:v2");
        assert_eq!(name("example.com/team/app:v2"), "example.com/team/app:v2");
    }
}

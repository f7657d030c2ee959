//! Puts a Wasm component into a registry, as an artifact in the CNCF's Wasm layout.
//!
//! The agent links this crate and never calls this module, so the linker leaves it out. Keep its errors to itself.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::component::with_advice;
use crate::registry::{Access, Failure, Registry, Retries, SILENCE_TIMEOUT};
use crate::{Digest, Error, Keyring, Reference, cache, manifest};

/// How long one try at sending a blob may take.
const BLOB_TIMEOUT: Duration = Duration::from_secs(600);
/// Someone waits for the answer, so there are few.
const RETRIES: usize = 2;
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
/// As many as `phasegate plugin list` shows of a component's digest.
const TAG_DIGITS: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error("the registry takes no upload without a login")]
    NeedsLogin,
    #[error("the registry refused the login, or does not let it write to this repository")]
    LoginRefused,
    #[error("the registry has no such repository; some want it created first")]
    NoRepository,
    #[error("{0}")]
    Failed(String),
}

/// A component with its manifest. The same component always gives the same digest, so that is known before any upload.
#[derive(Clone)]
pub struct Artifact {
    component: Arc<[u8]>,
    config: String,
    manifest: String,
    tag: String,
}

impl Artifact {
    /// `component` is stored as it is, even if compressed, since that may be what was signed.
    pub fn new(component: &[u8], imports: &[&str], exports: &[&str]) -> Self {
        let (media_type, title) = match component {
            [0, b'a', b's', b'm', ..] => ("application/wasm", "plugin.wasm"),
            [0x1f, 0x8b, ..] => ("application/gzip", "plugin.wasm.gz"),
            _ => ("application/zstd", "plugin.wasm.zst"),
        };
        let digest = Digest::of(component);
        let config = json!({
            "created": "1970-01-01T00:00:00Z",
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [digest],
            "component": {"imports": imports, "exports": exports},
        });
        let config = config.to_string();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": manifest::IMAGE,
            "config": {"mediaType": CONFIG_TYPE, "digest": Digest::of(config.as_bytes()), "size": config.len()},
            "layers": [{
                "mediaType": media_type,
                "digest": digest,
                "size": component.len(),
                "annotations": {"org.opencontainers.image.title": title},
            }],
        });
        Self {
            component: component.into(),
            config,
            manifest: manifest.to_string(),
            tag: digest.hex()[..TAG_DIGITS].into(),
        }
    }

    /// The digest of the manifest, by which a reference pins the component.
    pub fn digest(&self) -> Digest {
        Digest::of(self.manifest.as_bytes())
    }

    /// The component's size in bytes.
    pub fn size(&self) -> usize {
        self.component.len()
    }

    /// Puts it into a [`cache`], as a pull would.
    pub fn keep_in(&self, folder: &Path) -> std::io::Result<()> {
        [self.manifest.as_bytes(), &self.component].into_iter().try_for_each(|blob| cache::keep(folder, blob))
    }

    /// Uploads what the repository of `reference` lacks, and says whether that was anything. The artifact gets a tag of
    /// its own, because registries collect what has none, and a rollback needs the earlier versions.
    pub async fn upload(
        &self,
        reference: &Reference,
        keyring: &Keyring,
        plain_http: bool,
        ca: &str,
    ) -> Result<bool, UploadError> {
        let logins = keyring.logins_for(reference);
        let has_login = !logins.is_empty();
        let upload = async {
            let registry = Registry::new(reference.clone(), Access::Push, plain_http, ca.as_bytes(), logins)?;
            let mut retries = Retries::up_to(RETRIES);
            loop {
                match self.try_upload(&registry).await {
                    Ok(was_missing) => return Ok(was_missing),
                    Err(failure) => retries.after(failure).await?,
                }
            }
        };
        upload.await.map_err(|error| match with_advice(error, plain_http) {
            Error::Denied { .. } if has_login => UploadError::LoginRefused,
            Error::Denied { .. } => UploadError::NeedsLogin,
            Error::NotFound { .. } => UploadError::NoRepository,
            Error::Registry { why, .. } => UploadError::Failed(why),
            other => UploadError::Failed(other.to_string()),
        })
    }

    async fn try_upload(&self, registry: &Registry) -> Result<bool, Failure> {
        if has(registry, &format!("manifests/{}", self.digest())).await? {
            return Ok(false);
        }
        for blob in [self.config.as_bytes(), &self.component] {
            put_blob(registry, blob).await?;
        }
        let with_manifest = |request: RequestBuilder| {
            request.timeout(SILENCE_TIMEOUT).header(CONTENT_TYPE, manifest::IMAGE).body(self.manifest.clone())
        };
        registry.send(Method::PUT, &registry.url(&format!("manifests/{}", self.tag)), with_manifest).await?;
        Ok(true)
    }
}

async fn has(registry: &Registry, path: &str) -> Result<bool, Failure> {
    let complete = |request: RequestBuilder| request.timeout(SILENCE_TIMEOUT).header(ACCEPT, manifest::IMAGE);
    match registry.send(Method::HEAD, &registry.url(path), complete).await {
        Ok(_) => Ok(true),
        // Some registries deny every read of a repository that does not exist yet.
        Err(Failure::Permanent(Error::NotFound { .. } | Error::Denied { .. })) => Ok(false),
        Err(failure) => Err(failure),
    }
}

async fn put_blob(registry: &Registry, blob: &[u8]) -> Result<(), Failure> {
    let digest = Digest::of(blob).to_string();
    if has(registry, &format!("blobs/{digest}")).await? {
        return Ok(());
    }
    let empty = |request: RequestBuilder| request.timeout(SILENCE_TIMEOUT).header(CONTENT_LENGTH, 0);
    let session = registry.send(Method::POST, &registry.url("blobs/uploads/"), empty).await?;
    let location =
        session.headers().get(LOCATION).and_then(|location| session.url().join(location.to_str().ok()?).ok());
    let mut url = location.ok_or_else(|| Error::Malformed("the registry named no address for the upload".into()))?;
    // A registry behind a proxy that ends TLS may not know its own scheme.
    if url.host() == session.url().host() && url.port() == session.url().port() {
        let _ = url.set_scheme(session.url().scheme());
    }
    url.query_pairs_mut().append_pair("digest", &digest);
    let with_blob = |request: RequestBuilder| {
        request.timeout(BLOB_TIMEOUT).header(CONTENT_TYPE, "application/octet-stream").body(blob.to_vec())
    };
    registry.send(Method::PUT, url.as_str(), with_blob).await.map(drop)
}

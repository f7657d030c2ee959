//! Where the bytes of one repository come from.

use std::path::PathBuf;
use std::time::Duration;

use futures::TryStreamExt;
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::manifest::{self, Descriptor, read_small};
use crate::registry::{Access, Failure, Registry, Retries};
use crate::{Digest, Error, Keyring, Reference, after_prefix, full_name, layout, parse_reference, within};

/// How long one try at a manifest may take, however steadily its bytes come.
const MANIFEST_TIMEOUT: Duration = Duration::from_secs(90);
/// They take 15 to 30 s together. A download that has moved on since its last failure gets them all again.
const RETRIES: usize = 5;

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
    /// The same, for a caller that has the text and no file.
    #[serde(skip)]
    pub ca: String,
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
    pub(crate) retries: usize,
}

enum Place {
    Registry(Box<Registry>),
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
            return Ok(Self { reference: reference.clone(), place: Place::Layout(folder.join(rest)), retries: 0 });
        }
        let mut reference = reference.clone();
        if let Some(registry) = &mirror.registry {
            let name = format!("{}/{rest}", registry.trim_end_matches('/'));
            let tag = reference.tag().map(|tag| format!(":{tag}")).unwrap_or_default();
            let digest = reference.digest().map(|digest| format!("@{digest}")).unwrap_or_default();
            reference = parse_reference(&format!("{}{tag}{digest}", name.trim_end_matches('/')))?;
        }
        let from_file = mirror.ca_file.as_ref().map(|path| std::fs::read(path).map_err(Error::at(path))).transpose()?;
        let authorities = from_file.as_deref().unwrap_or(mirror.ca.as_bytes());
        let registry = Registry::new(
            reference.clone(),
            Access::Pull,
            mirror.plain_http,
            authorities,
            keyring.logins_for(&reference),
        )?;
        Ok(Self { reference, place: Place::Registry(registry.into()), retries: RETRIES })
    }

    pub(crate) fn name(&self) -> String {
        self.reference.whole()
    }

    /// The manifest or index that the reference names.
    pub(crate) async fn root(&self) -> Result<(Digest, Vec<u8>), Error> {
        let digest = match (self.reference.digest(), &self.place) {
            (Some(digest), _) => digest.parse()?,
            (None, Place::Layout(folder)) => layout::resolve(folder, &self.reference).await?,
            (None, Place::Registry(_)) => {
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
            (Place::Registry(registry), _) => {
                let name = digest.map_or_else(|| self.reference.tag().unwrap_or("latest").into(), Digest::to_string);
                let mut retries = Retries::up_to(self.retries);
                loop {
                    match within(MANIFEST_TIMEOUT, &what, async { Ok(registry.manifest(&name).await) }).await? {
                        Ok(bytes) => break bytes,
                        Err(failure) => retries.after(failure).await?,
                    }
                }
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
        let mut copy = BlobCopy { source: self, blob, out, hasher: Sha256::new(), size: 0 };
        if blob.size > limit {
            return Err(copy.too_large(limit));
        }
        match &self.place {
            Place::Layout(folder) => {
                let path = layout::blob_path(folder, &blob.digest);
                let file = tokio::fs::File::open(&path).await.map_err(Error::at(&path))?;
                let mut chunks = ReaderStream::with_capacity(file, 256 << 10);
                while let Some(chunk) = chunks.try_next().await.map_err(Error::at(&path))? {
                    copy.append(&chunk).await?;
                }
            }
            Place::Registry(registry) => {
                let (mut retries, mut size_at_failure) = (Retries::up_to(self.retries), 0);
                while let Err(failure) = copy.download_rest(registry).await {
                    if std::mem::replace(&mut size_at_failure, copy.size) < copy.size {
                        retries = Retries::up_to(self.retries);
                    }
                    retries.after(failure).await?;
                }
            }
        }
        copy.out.flush().await.map_err(|cause| cannot_store(blob, cause))?;
        blob.digest.verify(Digest::finish(copy.hasher))
    }
}

/// A blob on its way to `out`.
struct BlobCopy<'a, Out> {
    source: &'a Source,
    blob: &'a Descriptor,
    out: &'a mut Out,
    hasher: Sha256,
    size: u64,
}

impl<Out: AsyncWrite + Unpin> BlobCopy<'_, Out> {
    async fn download_rest(&mut self, registry: &Registry) -> Result<(), Failure> {
        let mut response = registry.blob(&self.blob.digest.to_string(), self.size).await?;
        // A registry that ignores the range sends again what we have.
        let mut repeated = if response.status() == StatusCode::PARTIAL_CONTENT { 0 } else { self.size };
        while self.size < self.blob.size
            && let Some(chunk) = response.chunk().await.map_err(|error| registry.broken(error))?
        {
            let skipped = repeated.min(chunk.len() as u64);
            repeated -= skipped;
            self.append(&chunk[skipped as usize..]).await?;
        }
        if self.size < self.blob.size {
            let why = format!("blob {} ends after {} of its {} bytes", self.blob.digest, self.size, self.blob.size);
            return Err(Failure::Transient(Error::Malformed(why), None));
        }
        Ok(())
    }

    async fn append(&mut self, chunk: &[u8]) -> Result<(), Error> {
        self.size += chunk.len() as u64;
        if self.size > self.blob.size {
            return Err(self.too_large(self.blob.size));
        }
        self.hasher.update(chunk);
        self.out.write_all(chunk).await.map_err(|cause| cannot_store(self.blob, cause))
    }

    fn too_large(&self, limit: u64) -> Error {
        Error::TooLarge { what: format!("blob {} of {}", self.blob.digest, self.source.name()), limit }
    }
}

fn cannot_store(blob: &Descriptor, cause: std::io::Error) -> Error {
    Error::Malformed(format!("cannot store blob {}: {cause}", blob.digest))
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

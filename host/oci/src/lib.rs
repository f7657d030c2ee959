//! Reads OCI images and artifacts from registries and layout folders, and uploads Wasm components.
//!
//! ```text
//! reference ─▶ mirrors ─▶ Source ─▶ Image ─▶ one file of its layers, or a Wasm component
//! ```
//!
//! Every manifest and blob is checked against its digest before it is used.

pub mod cache;
mod component;
mod digest;
pub mod http;
mod image;
mod keyring;
mod layer;
pub mod layout;
mod manifest;
mod platform;
mod reference;
mod registry;
mod source;
mod upload;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use component::{cached_component, pull_component};
pub use digest::Digest;
pub use image::Image;
pub use keyring::{Keyring, Login};
pub use oci_spec::distribution::Reference;
pub use platform::{architecture, platform};
pub use reference::parse_reference;
pub use source::{Mirror, Source};
pub use upload::{Artifact, UploadError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{reference:?} is not an image reference ({why}); write REGISTRY/REPOSITORY:TAG or …@sha256:DIGEST")]
    Reference { reference: String, why: String },
    #[error("{0} is not pinned; add its digest, as in REPOSITORY@sha256:…")]
    NotPinned(String),
    #[error("pull secret format is not correct: {0}")]
    Credentials(String),
    #[error(
        "{registry} refused {who}; check the pull secret and the repository's name. \
         The kubelet's credential providers are not asked"
    )]
    Denied { registry: String, who: &'static str },
    #[error("cannot pull from {registry}: {why}")]
    Registry { registry: String, why: String },
    #[error("{what} is not in {place}")]
    NotFound { what: String, place: String },
    #[error("the content of {expected} has the digest {actual}; its source is corrupt")]
    Corrupt { expected: Digest, actual: Digest },
    #[error("{what} is over the limit of {limit} bytes")]
    TooLarge { what: String, limit: u64 },
    #[error("{what} took more than {} s", limit.as_secs())]
    TooSlow { what: String, limit: Duration },
    #[error("{0}")]
    Malformed(String),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
}

impl Error {
    fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

/// `registry/repository`, by which mirrors and credentials are matched.
fn full_name(reference: &Reference) -> String {
    format!("{}/{}", reference.registry(), reference.repository())
}

/// What follows `prefix` in `name`, if the prefix ends where a path segment does.
fn after_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    let rest = name.strip_prefix(prefix.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// A registry's host, which keeps the brackets of an IPv6 address, and its port, which may be empty.
fn split_port(registry: &str) -> (&str, &str) {
    registry.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((registry, ""))
}

async fn within<T>(limit: Duration, what: &str, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(limit, work).await.map_err(|_| Error::TooSlow { what: what.into(), limit })?
}

//! The upload of a component that does not fit a ConfigMap. It is worked out early, and made only once the push is
//! confirmed.

pub mod docker_login;

use std::fmt;
use std::path::{Path, PathBuf};

use phasegate_api::OciSource;
use phasegate_oci::{Artifact, Keyring, UploadError, cache, parse_reference};

use crate::event::{Event, Report};

#[derive(Debug, thiserror::Error)]
#[error("cannot upload to {repository}: {why}")]
pub struct Error {
    repository: String,
    why: String,
}

#[derive(Clone)]
pub struct Upload {
    pub(crate) artifact: Artifact,
    /// Where the host will find it.
    pub(crate) oci: OciSource,
    /// The cache of pulled components. Later commands run this version beside the next, and find it there.
    pub(crate) cache: Option<PathBuf>,
}

impl Upload {
    /// Logs in as `docker login` left it. A registry that has the artifact already is sent nothing.
    pub async fn run(&self, report: Report<'_>) -> Result<(), Error> {
        let repository = repository_of(&self.oci);
        let failed = |why: String| Error { repository: repository.into(), why };
        let reference = parse_reference(&self.oci.reference).map_err(|error| failed(error.to_string()))?;
        let registry = reference.registry();
        let mut keyring = Keyring::default();
        // A registry that asks for no login is not held up by a Docker configuration that is broken.
        let lookup = match docker_login::find(registry).await {
            Ok(document) => keyring.add(&document).map_err(|_| format!("Docker's login for {registry} is damaged")),
            Err(error) => Err(error.to_string()),
        };
        match (self.artifact.upload(&reference, &keyring, self.oci.plain_http, &self.oci.ca).await, lookup) {
            (Ok(was_missing), _) => {
                if was_missing {
                    report(Event::Uploaded { reference: self.oci.reference.clone(), bytes: self.artifact.size() });
                }
                if let Some(folder) = self.cache.as_ref().filter(|folder| self.artifact.keep_in(folder).is_ok()) {
                    prune_cache(folder, &self.oci);
                }
                Ok(())
            }
            (Err(error @ UploadError::NeedsLogin), Err(why)) => Err(failed(format!("{error}, and {why}"))),
            (Err(error @ (UploadError::NeedsLogin | UploadError::LoginRefused)), _) => {
                Err(failed(format!("{error}; run `docker login {registry}`")))
            }
            (Err(error), _) => Err(failed(error.to_string())),
        }
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Upload({})", self.oci.reference)
    }
}

/// Bounds a command's cache after `added` has come into it. A cache that fails only costs a download.
pub(crate) fn prune_cache(folder: &Path, added: &OciSource) {
    let _ = cache::prune(folder, std::slice::from_ref(&added.reference), cache::SPARE_BYTES);
}

/// `REGISTRY/REPOSITORY`, with neither tag nor digest.
pub(crate) fn repository_of(oci: &OciSource) -> &str {
    let name = oci.reference.split('@').next().unwrap_or_default();
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository)
}

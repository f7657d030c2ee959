//! The jobs in a manifest that a user wrote.

use phasegate_contract::ObjectRef;
use phasegate_install::input::{self, Input};
use serde_json::Value;

use crate::kinds::{self, Kinds, Served};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{origin}: a document has no apiVersion or no kind")]
    NotAnObject { origin: String },
    #[error("{origin}: the {kind} has no metadata")]
    NoMetadata { origin: String, kind: String },
    #[error("{job} is not in the namespace {namespace} that -n names")]
    OtherNamespace { job: Box<ObjectRef>, namespace: String },
    #[error("{origin} holds no job")]
    NoJob { origin: String },
    #[error("{origin} holds {count} jobs; name one as KIND/NAME")]
    SeveralJobs { origin: String, count: usize },
    #[error(transparent)]
    Kind(#[from] kinds::Error),
    #[error(transparent)]
    Input(#[from] input::Error),
}

/// The documents that are jobs, each in the namespace that `kubectl -n namespace` would give it.
pub fn jobs_in<'a>(
    manifest: &Input,
    kinds: &'a Kinds,
    namespace: Option<&str>,
) -> Result<Vec<(&'a Served, Value)>, Error> {
    let origin = manifest.origin.clone();
    let unwrap_list = |document: Value| match &document["items"] {
        Value::Array(items) => items.clone(),
        _ => vec![document],
    };
    let (mut jobs, mut other_kind) = (Vec::new(), None);
    for mut document in manifest.all()?.into_iter().flat_map(unwrap_list) {
        let reference = ObjectRef::of(&document);
        if reference.kind.is_empty() || reference.api_version.is_empty() {
            return Err(Error::NotAnObject { origin });
        }
        let Some(served) = kinds.of_manifest(&reference.kind()) else {
            other_kind = Some(format!("{}.{}", reference.kind, reference.kind().group()));
            continue;
        };
        if !document["metadata"].is_object() {
            return Err(Error::NoMetadata { origin, kind: reference.kind });
        }
        match (&reference.namespace, namespace.filter(|_| served.is_namespaced())) {
            (Some(own), Some(given)) if own != given => {
                return Err(Error::OtherNamespace { job: reference.into(), namespace: given.into() });
            }
            (None, Some(given)) => document["metadata"]["namespace"] = given.into(),
            _ => {}
        }
        jobs.push((served, document));
    }
    match other_kind {
        _ if !jobs.is_empty() => Ok(jobs),
        Some(kind) => Err(kinds.unknown(kind.trim_end_matches('.')).into()),
        None => Err(Error::NoJob { origin }),
    }
}

/// The job in a manifest that must hold exactly one.
pub fn only_job_in<'a>(
    manifest: &Input,
    kinds: &'a Kinds,
    namespace: Option<&str>,
) -> Result<(&'a Served, ObjectRef), Error> {
    match jobs_in(manifest, kinds, namespace)?.as_slice() {
        [(served, job)] => Ok((served, ObjectRef::of(job))),
        jobs => Err(Error::SeveralJobs { origin: manifest.origin.clone(), count: jobs.len() }),
    }
}

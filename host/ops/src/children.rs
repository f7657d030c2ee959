//! Finds the jobs of a job whose kind has [`Children`](phasegate_contract::Children): the one that runs, and those to come.

use phasegate_api::{current_child, templates};
use phasegate_contract::ObjectRef;
use serde_json::{Value, json};

use crate::job::{Error, Job};
use crate::kinds::{self, Kinds, Served};

/// The job that `parent` runs now. A job without children has none.
pub async fn current(parent: &Job) -> Result<Option<Job>, Error> {
    let named = parent.served.as_ref().zip(parent.object.as_ref());
    let Some(child) = named.and_then(|(served, object)| current_child(&served.kind, object)) else { return Ok(None) };
    let kinds = Kinds::discover(&parent.client).await?;
    let Some(served) = kinds.of(&child.kind()) else { return Ok(None) };
    match Job::get(parent.client.clone(), served, child.namespace.as_deref(), &child.name).await {
        Err(Error::NotFound { .. }) => Ok(None),
        found => Ok(Some(found?).filter(|found| found.reference.uid == child.uid)),
    }
}

/// The job that a command about nodes means: `job` itself, or the child that it runs now.
pub async fn at_work(job: Job) -> Result<Job, Error> {
    if !job.has_children() {
        return Ok(job);
    }
    current(&job).await?.ok_or_else(|| Error::NoChild(job.reference.into()))
}

/// Each of the manifests, followed by the jobs that it would make. Those are named by their places.
pub fn with_templates<'a>(
    jobs: Vec<(&'a Served, Value)>,
    kinds: &'a Kinds,
) -> Result<Vec<(&'a Served, Value)>, kinds::Error> {
    let mut all = Vec::new();
    for (served, parent) in jobs {
        all.push((served, parent.clone()));
        for (index, (_, template)) in templates(&served.kind, &parent).into_iter().enumerate() {
            let (kind, mut child) = (ObjectRef::of(template).kind(), template.clone());
            let word = format!("{}.{}", kind.kind, kind.group());
            let name = format!("{}-step-{}", ObjectRef::of(&parent).name, index + 1);
            json_patch::merge(&mut child, &json!({"metadata": {"name": name}}));
            all.push((kinds.of(&kind).ok_or_else(|| kinds.unknown(word.trim_end_matches('.')))?, child));
        }
    }
    Ok(all)
}

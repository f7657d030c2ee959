//! Finds the jobs of a job whose kind has [`Children`](phasegate_contract::Children): the one that runs, and those to come.

use std::collections::BTreeSet;

use kube::ResourceExt;
use kube::api::{DynamicObject, PartialObjectMeta};
use phasegate_api::{current_child, templates};
use phasegate_contract::ObjectRef;
use serde_json::{Value, json};

use crate::job::{Error, Job};
use crate::kinds::{self, Kinds, Served};

const MAX_NAMED: usize = 5;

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
    match current(&job).await? {
        Some(child) => Ok(child),
        None => Err(Error::NoChild { latest: latest(&job).await.unwrap_or_default(), job: job.reference.into() }),
    }
}

/// The newest jobs that `parent` has made, as `kind/name`, oldest first. It is only a hint, so a list that fails adds none.
async fn latest(parent: &Job) -> Option<Vec<String>> {
    let kinds = Kinds::discover(&parent.client).await.ok()?;
    let templates = templates(&parent.served.as_ref()?.kind, parent.object.as_ref()?);
    let mut made = BTreeSet::new();
    for template in templates.into_iter().map(|(_, template)| ObjectRef::of(template)) {
        let Some(served) = kinds.of(&template.kind()) else { continue };
        let listed = served.api(&parent.client, template.namespace.as_deref()).list_metadata(&Default::default()).await;
        let is_own =
            |job: &PartialObjectMeta<_>| job.owner_references().iter().any(|it| it.uid == parent.reference.uid);
        let named = |job: PartialObjectMeta<DynamicObject>| {
            (job.creation_timestamp(), format!("{}/{}", template.kind.to_lowercase(), job.name_any()))
        };
        made.extend(listed.into_iter().flatten().filter(is_own).map(named));
    }
    Some(made.iter().skip(made.len().saturating_sub(MAX_NAMED)).map(|(_, name)| name.clone()).collect())
}

/// The job with children that has made `job`, as `kind/name`.
pub async fn parent(job: &Job) -> Result<Option<String>, Error> {
    let owners = job.object.as_ref().and_then(|object| object["metadata"]["ownerReferences"].as_array());
    let Some(owner) = owners.into_iter().flatten().find(|owner| owner["controller"] == true) else { return Ok(None) };
    let (kind, kinds) = (ObjectRef::of(owner).kind(), Kinds::discover(&job.client).await?);
    let has_children = kinds.of(&kind).is_some_and(|served| served.kind.children.is_some());
    Ok(owner["name"].as_str().filter(|_| has_children).map(|name| format!("{}/{name}", kind.kind.to_lowercase())))
}

/// Who makes a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maker {
    User,
    /// It makes no job that would have no node. With `ready_only`, it keeps the nodes that are not Ready for later.
    Parent {
        ready_only: bool,
    },
}

/// Each of the manifests, followed by the jobs that it would make. Those are named by their places.
pub fn with_templates<'a>(
    jobs: Vec<(&'a Served, Value)>,
    kinds: &'a Kinds,
) -> Result<Vec<(&'a Served, Value, Maker)>, kinds::Error> {
    let mut all = Vec::new();
    for (served, parent) in jobs {
        all.push((served, parent.clone(), Maker::User));
        let flag = served.kind.children.as_ref().and_then(|children| parent.pointer(&children.ready_only));
        let maker = Maker::Parent { ready_only: flag == Some(&Value::Bool(true)) };
        for (index, (_, template)) in templates(&served.kind, &parent).into_iter().enumerate() {
            let (kind, mut child) = (ObjectRef::of(template).kind(), template.clone());
            let word = format!("{}.{}", kind.kind, kind.group());
            let name = format!("{}-step-{}", ObjectRef::of(&parent).name, index + 1);
            json_patch::merge(&mut child, &json!({"metadata": {"name": name}}));
            all.push((kinds.of(&kind).ok_or_else(|| kinds.unknown(word.trim_end_matches('.')))?, child, maker));
        }
    }
    Ok(all)
}

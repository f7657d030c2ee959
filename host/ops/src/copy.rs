//! A new job that is made from a finished one, as `job retry` and `job revert` do.

use kube::api::{DynamicObject, PostParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::JobRef;
use phasegate_api::names::{self, annotation};
use phasegate_api::revert::set;
use phasegate_api::steering::Verb;
use phasegate_cluster::status_code;
use phasegate_contract::NodeFields;
use phasegate_install::request::{RequestError, failed};
use serde_json::{Value, json};

use crate::signature::{Signature, who_am_i};

const MAX_NAME_BYTES: usize = 253;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the job has no place for {0}")]
    NoPlace(String),
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// A name that ends in `suffix` and is within the limit.
pub(crate) fn with_suffix(name: &str, suffix: &str) -> String {
    let base = &name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())];
    format!("{}{suffix}", base.trim_end_matches('.'))
}

/// What the job's author wrote, for these nodes. The copy has no owner, even if the job has one.
pub(crate) fn for_nodes(job: &Value, name: &str, fields: &NodeFields, nodes: &[String]) -> Result<Value, Error> {
    let metadata = &job["metadata"];
    let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| {
        !annotation::HOST_WRITTEN.contains(&key.as_str())
            && key != annotation::LAST_APPLIED
            && key != annotation::RETRY_OF
    });
    let mut copy = job.clone();
    let kept = json!({"name": name, "namespace": metadata["namespace"], "labels": metadata["labels"], "annotations": annotations});
    for patch in [json!({"status": null, "metadata": null}), json!({"metadata": kept})] {
        json_patch::merge(&mut copy, &patch);
    }
    set(&mut copy, &fields.selector, None);
    place(&mut copy, &fields.names, Some(nodes.into()))?;
    Ok(copy)
}

/// Sets or removes a field.
pub(crate) fn place(job: &mut Value, pointer: &str, value: Option<Value>) -> Result<(), Error> {
    if set(job, pointer, value) { Ok(()) } else { Err(Error::NoPlace(pointer.into())) }
}

/// Makes the user the copy's author, if the original has one: whoever starts a job stands for it.
pub(crate) async fn take_authorship(client: &Client, copy: &mut Value) -> Result<(), Error> {
    if let Some(author) = copy["metadata"]["annotations"].get_mut(annotation::AUTHOR) {
        *author = who_am_i(client).await?.into();
    }
    Ok(())
}

/// A copy as it was stored.
pub struct Created {
    pub job: DynamicObject,
    /// Says that neither job could be given a record of who made the copy.
    pub warning: Option<String>,
}

/// Where a copy goes, and the job that it was made from.
pub(crate) struct Origin {
    pub api: Api<DynamicObject>,
    pub original: JobRef,
}

impl Origin {
    /// Returns `None` if a job of the copy's name exists. Both jobs get an entry, which takes the right to patch them.
    pub async fn create(&self, copy: &Value, verb: Verb, signature: &Signature) -> Result<Option<Created>, Error> {
        let parameters = PostParams { field_manager: Some(names::MANAGER.into()), dry_run: signature.is_dry_run };
        let job = match self.api.create(&parameters, &serde_json::from_value(copy.clone())?).await {
            Err(error) if status_code(&error) == Some(409) => return Ok(None),
            created => created.map_err(failed("create the job"))?,
        };
        let (name, uid, original) = (job.name_any(), job.uid().unwrap_or_default(), &self.original);
        let what = (verb, &*format!("{} as {name}", original.name));
        let on_copy = signature.annotate(&self.api, (&name, &uid), what, Value::Null).await;
        let on_original = signature.annotate(&self.api, (&original.name, &original.uid), what, Value::Null).await;
        let warning = on_original.or(on_copy).err().map(|error| failed("record who made the job")(error).to_string());
        Ok(Some(Created { job, warning }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_names_its_nodes_and_keeps_only_what_the_user_wrote() {
        let job = json!({
            "metadata": {
                "name": "a", "uid": "1", "finalizers": ["f"], "labels": {"team": "x"}, "ownerReferences": [{"uid": "2"}],
                "annotations": {annotation::ROLLOUT: "drain: {}", annotation::WAITING: "[]"},
            },
            "spec": {"inner": {"selector": {}, "work": 1}},
            "status": {"phase": "Over"},
        });
        let fields = NodeFields { names: "/spec/inner/names".into(), selector: "/spec/inner/selector".into() };
        let expected = json!({
            "metadata": {"name": "b", "labels": {"team": "x"}, "annotations": {annotation::ROLLOUT: "drain: {}"}},
            "spec": {"inner": {"names": ["n"], "work": 1}},
        });
        assert_eq!(for_nodes(&job, "b", &fields, &["n".into()]).unwrap(), expected);
    }
}

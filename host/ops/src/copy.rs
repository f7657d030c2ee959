//! A new job that is made from a finished one, as `job retry` and `job revert` do.

use kube::Api;
use kube::api::{DynamicObject, PostParams};
use phasegate_api::names::{self, annotation};
use phasegate_api::revert::set;
use phasegate_cluster::status_code;
use phasegate_contract::NodeFields;
use phasegate_install::request::{RequestError, failed};
use serde_json::{Value, json};

pub(crate) const RETRY_OF: &str = "phasegate.dev/retry-of";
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
        !annotation::HOST_WRITTEN.contains(&key.as_str()) && key != annotation::LAST_APPLIED && key != RETRY_OF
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

/// Returns the job as stored, or `None` if one of its name exists.
pub(crate) async fn create(api: &Api<DynamicObject>, job: &Value) -> Result<Option<DynamicObject>, Error> {
    let parameters = PostParams { field_manager: Some(names::MANAGER.into()), ..PostParams::default() };
    match api.create(&parameters, &serde_json::from_value(job.clone())?).await {
        Err(error) if status_code(&error) == Some(409) => Ok(None),
        created => Ok(Some(created.map_err(failed("create the job"))?)),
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

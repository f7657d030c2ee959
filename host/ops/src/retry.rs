//! Makes a copy of a finished job for the nodes that failed.

use kube::Api;
use kube::api::{DynamicObject, PostParams};
use phasegate_api::{JobRef, names};
use phasegate_cluster::status_code;
use phasegate_contract::{Cause, NodeFields, NodeProgress, NodeState};
use phasegate_install::request::{RequestError, failed};
use serde_json::{Value, json};

use crate::job::{self, Job, check_name};
use crate::words::count_nodes;

const RETRY_OF: &str = "phasegate.dev/retry-of";
const MAX_NAME_BYTES: usize = 253;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is gone or no longer served, so there is nothing to copy")]
    Gone(Box<JobRef>),
    #[error("{0} has not ended; wait for it, or cancel it first")]
    NotEnded(Box<JobRef>),
    #[error("plugin {0} does not say where a job names its nodes")]
    NoNodeFields(String),
    #[error("the job has no place for {0}")]
    NoPlaceForNodes(String),
    #[error("no node of {job} failed{}", unfinished_hint(*unfinished))]
    NothingFailed { job: Box<JobRef>, unfinished: usize },
    #[error(
        "a newer job has changed the only nodes that {0} failed on, and a retry might undo that; create a job for them"
    )]
    OnlySuperseded(Box<JobRef>),
    #[error("{kind} {name} exists already; retry that one, or give --name")]
    Exists { kind: String, name: String },
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Job(#[from] job::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// The end of a message that points out the unfinished nodes that a retry leaves out. It is empty if there are none.
pub fn unfinished_hint(unfinished: usize) -> String {
    match unfinished {
        0 => String::new(),
        _ => format!("; --unfinished also takes {} that it did not finish", count_nodes(unfinished)),
    }
}

/// A copy would be the newest job of all, and so would undo the work of the one that superseded the node.
pub(crate) fn is_worth_retrying(node: &NodeProgress) -> bool {
    node.state.is_failure() && node.cause != Some(Cause::Superseded)
}

#[derive(Default)]
pub struct Options {
    /// Also take the nodes that the job stopped before finishing.
    pub with_unfinished: bool,
    /// The copy's name. The default is the job's with `-retry-1`, and so on.
    pub name: Option<String>,
}

/// A copy that is ready to be created.
pub struct Retry {
    pub name: String,
    pub nodes: Vec<String>,
    /// How many unfinished nodes the copy leaves out.
    pub unfinished: usize,
    /// The failed nodes that it leaves out, because a newer job has changed them.
    pub superseded: Vec<String>,
    pub copy: Value,
    kind: String,
    api: Api<DynamicObject>,
}

impl Retry {
    /// Makes the copy. It changes nothing in the cluster.
    pub async fn prepare(job: &Job, Options { with_unfinished, name }: Options) -> Result<Self, Error> {
        let reference = &job.reference;
        let (Some(served), Some(object)) = (&job.served, &job.object) else {
            return Err(Error::Gone(reference.clone().into()));
        };
        let state = job.rollout_state().await?.ok_or_else(|| job.why_no_rollout())?;
        if state.rollout().conclusion().is_none() {
            return Err(Error::NotEnded(reference.clone().into()));
        }
        let fields = served.kind.node_fields.as_ref().ok_or_else(|| Error::NoNodeFields(served.plugin.clone()))?;

        let is_wanted =
            |node: &NodeProgress| is_worth_retrying(node) || (with_unfinished && node.state == NodeState::Cancelled);
        let nodes: Vec<String> = state.nodes().filter(is_wanted).map(|node| node.name).collect();
        let is_left_out = |node: &NodeProgress| node.state.is_failure() && !is_wanted(node);
        let superseded: Vec<String> = state.nodes().filter(is_left_out).map(|node| node.name).collect();
        let unfinished = if with_unfinished { 0 } else { state.summary().totals.cancelled as usize };
        if nodes.is_empty() && !superseded.is_empty() && unfinished == 0 {
            return Err(Error::OnlySuperseded(reference.clone().into()));
        } else if nodes.is_empty() {
            return Err(Error::NothingFailed { job: reference.clone().into(), unfinished });
        }
        let name = name.unwrap_or_else(|| next_name(&reference.name));
        check_name(&name)?;
        let copy = copy(object, &name, fields, &nodes)?;
        let api = served.api(&job.client, reference.namespace.as_deref());
        Ok(Self { name, nodes, unfinished, superseded, copy, kind: reference.kind.clone(), api })
    }

    /// Creates the copy, and returns it as stored.
    pub async fn commit(&self) -> Result<DynamicObject, Error> {
        let parameters = PostParams { field_manager: Some(names::MANAGER.into()), ..PostParams::default() };
        let created = self.api.create(&parameters, &serde_json::from_value(self.copy.clone())?).await;
        created.map_err(|error| match status_code(&error) {
            Some(409) => Error::Exists { kind: self.kind.clone(), name: self.name.clone() },
            _ => failed("create the copy")(error).into(),
        })
    }
}

/// The same job always gives the same name, so a repeated command cannot start the work twice.
fn next_name(name: &str) -> String {
    let numbered = name.rsplit_once("-retry-").and_then(|(base, number)| Some((base, number.parse::<u32>().ok()?)));
    let (base, number) = numbered.unwrap_or((name, 0));
    let suffix = format!("-retry-{}", u64::from(number) + 1);
    let base = &base[..base.floor_char_boundary(MAX_NAME_BYTES - suffix.len())];
    format!("{}{suffix}", base.trim_end_matches('.'))
}

fn copy(job: &Value, name: &str, fields: &NodeFields, nodes: &[String]) -> Result<Value, Error> {
    let mut annotations = job["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| {
        !names::annotation::HOST_WRITTEN.contains(&key.as_str()) && key != names::annotation::LAST_APPLIED
    });
    annotations.insert(RETRY_OF.into(), job["metadata"]["name"].clone());

    let mut copy = job.clone();
    let metadata = &job["metadata"];
    let kept = json!({"name": name, "namespace": metadata["namespace"], "labels": metadata["labels"], "annotations": annotations});
    for patch in [json!({"status": null, "metadata": null}), json!({"metadata": kept})] {
        json_patch::merge(&mut copy, &patch);
    }
    let mut place = |pointer: &str, value: Option<Value>| {
        let (parent, key) = pointer.rsplit_once('/')?;
        let (parent, key) = (copy.pointer_mut(parent)?.as_object_mut()?, key.replace("~1", "/").replace("~0", "~"));
        parent.remove(&key);
        parent.extend(value.map(|value| (key, value)));
        Some(())
    };
    place(&fields.selector, None);
    place(&fields.names, Some(nodes.into())).ok_or_else(|| Error::NoPlaceForNodes(fields.names.clone()))?;
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_count_up_and_stay_within_the_limit() {
        assert_eq!([next_name("a"), next_name("a-retry-9")], ["a-retry-1", "a-retry-10"]);
        assert_eq!(next_name(&"a".repeat(253)).len(), 253);
    }

    #[test]
    fn the_copy_names_its_nodes_and_keeps_only_what_the_user_wrote() {
        let job = json!({
            "metadata": {
                "name": "a", "uid": "1", "finalizers": ["f"], "labels": {"team": "x"},
                "annotations": {names::annotation::ROLLOUT: "drain: {}", names::annotation::WAITING: "[]"},
            },
            "spec": {"inner": {"selector": {}, "work": 1}},
            "status": {"phase": "Over"},
        });
        let fields = NodeFields { names: "/spec/inner/names".into(), selector: "/spec/inner/selector".into() };
        let annotations = json!({names::annotation::ROLLOUT: "drain: {}", RETRY_OF: "a"});
        let expected = json!({
            "metadata": {"name": "b", "labels": {"team": "x"}, "annotations": annotations},
            "spec": {"inner": {"names": ["n"], "work": 1}},
        });
        assert_eq!(copy(&job, "b", &fields, &["n".into()]).unwrap(), expected);
    }
}

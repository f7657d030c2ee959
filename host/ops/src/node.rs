//! What a user can do to a node, whichever jobs have worked on it.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::BrokenMark;
use phasegate_api::names::{self, annotation};
use phasegate_contract::Timestamp;
use phasegate_install::request::{RequestError, failed, list};
use phasegate_rollout::{Fleet, NodeFacts};
use serde_json::json;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no node {0:?}")]
    NoSuchNode(String),
    #[error(
        "node {0} is not marked broken; if a task that never reported holds it, `phasegate job skip` releases that"
    )]
    NotBroken(String),
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// One reading of all the cluster's nodes.
#[derive(Default)]
pub(crate) struct Nodes {
    pub fleet: Fleet,
    pub json: HashMap<String, Arc<str>>,
}

impl Nodes {
    pub async fn read(client: &Client) -> Result<Self, Error> {
        let all = list(&Api::<Node>::all(client.clone()), ListParams::default()).await;
        let (mut nodes, now) = (Self::default(), Timestamp::now());
        for mut node in all.map_err(failed("list the nodes"))? {
            node.metadata.managed_fields = None;
            let json = serde_json::to_string(&node)?;
            let facts = NodeFacts::parse(&json, now)?;
            nodes.json.insert(facts.name.clone(), json.into());
            nodes.fleet.insert(facts);
        }
        Ok(nodes)
    }
}

/// A node that is no longer marked broken.
pub struct Released {
    pub mark: BrokenMark,
    /// It has a cordon that is not Phasegate's to lift.
    pub stays_cordoned: bool,
}

/// Takes the mark off a broken node. The host then lifts its own cordon, and the node stops counting against its zones.
pub async fn release(client: Client, name: &str) -> Result<Released, Error> {
    let nodes = Api::<Node>::all(client);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    let node = if is_name { nodes.get_opt(name).await.map_err(failed("read the node"))? } else { None };
    let node = node.ok_or_else(|| Error::NoSuchNode(phasegate_contract::truncate(name, 253)))?;
    let mark = node.annotations().get(annotation::BROKEN).ok_or_else(|| Error::NotBroken(name.into()))?;

    let patch = Patch::Merge(json!({"metadata": {"uid": node.uid(), "annotations": {annotation::BROKEN: null}}}));
    let parameters = PatchParams { field_manager: Some(names::MANAGER.into()), ..PatchParams::default() };
    nodes.patch(name, &parameters, &patch).await.map_err(failed("change the node"))?;
    let is_cordoned = node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true));
    let stays_cordoned = is_cordoned && !node.annotations().contains_key(annotation::CORDONED_BY);
    Ok(Released { mark: BrokenMark::read(mark), stays_cordoned })
}

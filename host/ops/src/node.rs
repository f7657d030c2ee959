//! What a user can do to a node, whichever jobs have worked on it.

use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::BrokenMark;
use phasegate_api::names::{self, annotation};
use phasegate_install::request::{RequestError, failed};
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
    Request(#[from] RequestError),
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

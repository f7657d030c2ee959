//! What a user can do to a node, whichever jobs have worked on it.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use kube::api::{ApiResource, ListParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::BrokenMark;
use phasegate_api::names::annotation;
use phasegate_api::steering::Verb;
use phasegate_contract::Timestamp;
use phasegate_install::request::{RequestError, failed, list};
use phasegate_rollout::{Fleet, NodeFacts};
use serde_json::json;

use crate::signature::Signature;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no node {0:?}")]
    NoSuchNode(String),
    #[error(
        "node {0} is not marked broken; if a task that never reported holds it, `phasegate job set JOB --release {0}` releases that"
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

pub struct Broken {
    pub mark: BrokenMark,
    /// It has a cordon that is not Phasegate's to lift.
    pub stays_cordoned: bool,
    uid: String,
}

pub(crate) async fn find(client: &Client, name: &str) -> Result<Node, Error> {
    let is_name =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    if !is_name {
        return Err(Error::NoSuchNode(phasegate_contract::truncate(name, 253)));
    }
    let node = Api::<Node>::all(client.clone()).get_opt(name).await.map_err(failed("read the node"))?;
    node.ok_or_else(|| Error::NoSuchNode(name.into()))
}

/// A node that is marked broken, as it would stand after its release.
pub async fn broken(client: &Client, name: &str) -> Result<Broken, Error> {
    let node = find(client, name).await?;
    let mark = node.annotations().get(annotation::BROKEN).ok_or_else(|| Error::NotBroken(name.into()))?;
    let is_cordoned = node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true));
    let stays_cordoned = is_cordoned && !node.annotations().contains_key(annotation::CORDONED_BY);
    Ok(Broken { mark: BrokenMark::read(mark), stays_cordoned, uid: node.uid().unwrap_or_default() })
}

/// Takes the mark off a broken node. The host then lifts its own cordon, and the node stops counting against its zones.
pub async fn release(client: Client, name: &str, signature: &Signature) -> Result<Broken, Error> {
    let node = broken(&client, name).await?;
    let nodes = Api::all_with(client, &ApiResource::erase::<Node>(&()));
    let written =
        signature.annotate(&nodes, (name, &node.uid), (Verb::Release, name), json!({annotation::BROKEN: null})).await;
    written.map_err(failed("change the node"))?;
    Ok(node)
}

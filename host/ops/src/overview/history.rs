//! What has been done to one node.

use kube::{Api, Client};
use phasegate_api::steering::Entry;
use phasegate_api::{AgentReport, HistoryEntry, NodeRecord};
use phasegate_install::request::failed;
use serde::Serialize;

use crate::node::{self, Error};
use crate::signature::entries_of;

#[derive(Serialize)]
pub struct NodeHistory {
    pub node: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentReport>,
    /// Newest first, as are the `releases`.
    pub tasks: Vec<HistoryEntry>,
    pub releases: Vec<Entry>,
}

pub async fn node_history(client: &Client, name: &str) -> Result<NodeHistory, Error> {
    let node = node::find(client, name).await?;
    let record =
        Api::<NodeRecord>::all(client.clone()).get_opt(name).await.map_err(failed("read the node's NodeRecord"))?;
    let record = record.map(|record| record.spec).unwrap_or_default();
    let releases = entries_of(&node.metadata).into_iter().rev().collect();
    Ok(NodeHistory {
        node: name.into(),
        tasks: record.entries().into_iter().cloned().collect(),
        agent: record.agent,
        releases,
    })
}

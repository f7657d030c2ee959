//! What the machine knows of the cluster's nodes.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{BrokenMark, Target, heartbeat, names};
use phasegate_contract::{Labels, ObjectRef};
use serde::Deserialize;

/// The parts of a Node that scheduling depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeFacts {
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    /// Changes with every version but a heartbeat.
    pub fingerprint: u64,
    pub labels: Labels,
    /// Since when, by our own clock, the node has been seen Ready without a break.
    pub ready_since: Option<Timestamp>,
    /// The Ready condition's own transition time. A change reveals a break that we did not see.
    pub ready_transition: Option<String>,
    /// The Ready condition's heartbeat time, by the node's own clock. Only a change in it means anything.
    pub ready_heartbeat: Option<String>,
    pub unschedulable: bool,
    /// The task whose cordon this is.
    pub cordoned_by: Option<String>,
    pub broken: Option<Box<BrokenMark>>,
    /// The annotation that says who has released it.
    pub steering: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeChange {
    Heartbeat,
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    resource_version: String,
    labels: Labels,
    annotations: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    last_transition_time: Option<String>,
    last_heartbeat_time: Option<String>,
}

impl NodeFacts {
    /// Reads a Node's JSON, as seen at `now`.
    pub fn parse(json: &str, now: Timestamp) -> Result<Self, serde_json::Error> {
        let Node { mut metadata, spec, status } = serde_json::from_str(json)?;
        let ready = status.conditions.into_iter().find(|it| it.r#type == "Ready" && it.status == "True");
        Ok(Self {
            cordoned_by: metadata.annotations.remove(names::annotation::CORDONED_BY),
            steering: metadata.annotations.remove(names::annotation::STEERING).map(Into::into),
            broken: metadata.annotations.get(names::annotation::BROKEN).map(|mark| BrokenMark::read(mark).into()),
            name: metadata.name,
            uid: metadata.uid,
            resource_version: metadata.resource_version,
            fingerprint: heartbeat::fingerprint(json),
            labels: metadata.labels,
            ready_since: ready.as_ref().map(|_| now),
            ready_heartbeat: ready.as_ref().map(|ready| ready.last_heartbeat_time.clone().unwrap_or_default()),
            ready_transition: ready.and_then(|ready| ready.last_transition_time),
            unschedulable: spec.unschedulable,
        })
    }

    pub fn is_ready(&self) -> bool {
        self.ready_since.is_some()
    }

    /// What has happened to the node since it was `earlier`.
    pub(crate) fn change_since(&self, earlier: &Self) -> Option<NodeChange> {
        let change = if self.fingerprint == earlier.fingerprint { NodeChange::Heartbeat } else { NodeChange::Other };
        (self.resource_version != earlier.resource_version).then_some(change)
    }

    pub(crate) fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: "v1".into(),
            kind: "Node".into(),
            namespace: None,
            name: self.name.clone(),
            uid: self.uid.clone(),
            resource_version: self.resource_version.clone(),
        }
    }

    /// The node's value for a topology key. Nodes without the label share the empty value.
    pub(crate) fn zone(&self, key: &str) -> &str {
        self.labels.get(key).map_or("", String::as_str)
    }
}

/// Every node of the cluster, by name.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    nodes: HashMap<String, Arc<NodeFacts>>,
}

impl Fleet {
    /// Adds or replaces a node. One that has stayed Ready keeps its `ready_since`.
    pub fn insert(&mut self, mut node: NodeFacts) {
        if let Some(old) = self.nodes.get(&node.name)
            && (old.is_ready() && node.is_ready())
            && (&old.uid, &old.ready_transition) == (&node.uid, &node.ready_transition)
        {
            node.ready_since = old.ready_since;
        }
        self.nodes.insert(node.name.clone(), Arc::new(node));
    }

    pub fn remove(&mut self, name: &str) {
        self.nodes.remove(name);
    }

    pub fn get(&self, name: &str) -> Option<&Arc<NodeFacts>> {
        self.nodes.get(name)
    }

    /// The node that was targeted, and not another that has taken its name.
    pub fn target(&self, target: &Target) -> Option<&Arc<NodeFacts>> {
        self.get(&target.name).filter(|node| node.uid == target.uid)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<NodeFacts>> {
        self.nodes.values()
    }
}

impl FromIterator<NodeFacts> for Fleet {
    fn from_iter<I: IntoIterator<Item = NodeFacts>>(nodes: I) -> Self {
        let mut fleet = Self::default();
        nodes.into_iter().for_each(|node| fleet.insert(node));
        fleet
    }
}

//! Kubernetes objects, with only the fields that a plugin names.

use std::collections::BTreeMap;

use phasegate_contract::{Kind, Labels, ObjectRef, Timestamp};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Plugin, Value, json};

/// A spec or status that the plugin does not look at. It costs nothing to parse.
pub type Unread = IgnoredAny;

/// The job that plugin `P` handles.
pub type Job<P> = Object<<P as Plugin>::Spec, <P as Plugin>::Status>;

/// Any object with a spec and a status. One that is absent is its type's default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(bound = "Spec: Deserialize<'de> + Default, Status: Deserialize<'de> + Default")]
#[allow(clippy::exhaustive_structs, reason = "Kubernetes fixes it")]
pub struct Object<Spec = Unread, Status = Unread> {
    pub api_version: String,
    pub kind: String,
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,
}

impl<Spec, Status> Object<Spec, Status> {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.metadata.finalizers.iter().any(|held| held == name)
    }

    /// A patch that takes one finalizer off. For the manifest's own, the grants `create` and `delete` suffice.
    pub fn without_finalizer(&self, name: &str) -> Value {
        let others: Vec<_> = self.metadata.finalizers.iter().filter(|held| *held != name).collect();
        json!({"metadata": {"finalizers": others}})
    }

    /// The target for an effect on this object, as it was read.
    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            namespace: self.metadata.namespace.clone(),
            name: self.metadata.name.clone(),
            uid: self.metadata.uid.clone(),
            resource_version: self.metadata.resource_version.clone(),
        }
    }

    /// The owner that controls this object.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.metadata.owner_references.iter().find(|owner| owner.controller == Some(true))
    }

    /// An entry for the `ownerReferences` of an object that this one controls.
    pub fn as_controller(&self) -> OwnerReference {
        OwnerReference {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            name: self.metadata.name.clone(),
            uid: self.metadata.uid.clone(),
            controller: Some(true),
            block_owner_deletion: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Metadata {
    pub name: String,
    pub namespace: Option<String>,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub labels: Labels,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub deletion_grace_period_seconds: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(clippy::exhaustive_structs, reason = "Kubernetes fixes it")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

pub type Node = Object<NodeSpec, NodeStatus>;

impl Node {
    pub fn kind() -> Kind {
        Kind::new("v1", "Node")
    }

    /// Whether the Ready condition is True; `None` if the node has no such condition.
    pub fn ready(&self) -> Option<bool> {
        let ready = self.status.conditions.iter().find(|condition| condition.condition_type == "Ready")?;
        Some(ready.status == "True")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct NodeSpec {
    pub unschedulable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct NodeStatus {
    pub conditions: Vec<NodeCondition>,
    pub node_info: NodeInfo,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct NodeCondition {
    #[serde(rename = "type")]
    pub condition_type: String,
    pub status: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct NodeInfo {
    pub architecture: String,
    pub kubelet_version: String,
    pub operating_system: String,
}

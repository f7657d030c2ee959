//! The resource. Its CRD is derived from these types and their doc comments.

use phasegate_sdk::{Kind, LabelSelector, NodeSelection, Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub fn kind() -> Kind {
    Kind::new("example.com/v1alpha1", "NodeRepairJob")
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The nodes, in order.
    pub node_names: Vec<String>,
    /// The nodes by label, in place of nodeNames.
    pub label_selector: Option<LabelSelector>,
}

impl Spec {
    pub fn nodes(&self) -> Result<NodeSelection> {
        match (&self.node_names[..], &self.label_selector) {
            ([], Some(selector)) => Ok(NodeSelection::Selector(selector.clone())),
            ([_, ..], None) => Ok(NodeSelection::Names(self.node_names.clone())),
            _ => bail!("set either spec.nodeNames or spec.labelSelector"),
        }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Option<Phase>,
    /// Why the job failed.
    pub reason: String,
    pub succeeded_nodes: u32,
    pub failed_nodes: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Running,
    Succeeded,
    Failed,
}

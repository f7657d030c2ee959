//! The fields with which a job chooses its nodes.

use phasegate_sdk::{Error, LabelSelector, NodeSelection, Result, bail};
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Nodes {
    /// The nodes to work on, in this order. Give this or labelSelector.
    #[cfg_attr(not(target_family = "wasm"), schemars(length(max = 10_000)))]
    node_names: Vec<String>,
    /// Chooses the nodes by label, once, when the job starts. An empty one chooses every node. Give this or nodeNames.
    label_selector: Option<LabelSelector>,
}

impl Nodes {
    pub fn selection(&self) -> Result<NodeSelection> {
        match (self.node_names.as_slice(), &self.label_selector) {
            ([], None) => bail!("set nodeNames or labelSelector; `labelSelector: {{}}` chooses every node"),
            ([], Some(selector)) => {
                selector.validate().map_err(|why| Error::new(format!("labelSelector: {why}")))?;
                Ok(NodeSelection::Selector(selector.clone()))
            }
            (names, None) => Ok(NodeSelection::Names(names.to_vec())),
            (_, Some(_)) => bail!("set nodeNames or labelSelector, not both"),
        }
    }
}

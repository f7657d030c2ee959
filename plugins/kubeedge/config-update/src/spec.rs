//! A ConfigUpdateJob's spec.

use std::collections::BTreeMap;

use kubeedge::{Problems, Targeting};
use serde::Deserialize;

/// Every node's task carries a copy of the fields.
const MAX_FIELD_BYTES: usize = 128 << 10;

/// Every value of a revert. Guards see this, since the real ones never leave their node.
pub const PREVIOUS: &str = "[previous]";

/// Sets values in the configuration file of the service on each chosen node, and restarts it.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// Values by path, such as modules.edgeStream.enable or servers[0]; write `\.` for a dot in a key.
    /// "true", "false", "null" and numbers are typed, and "{a,b}" is a list. Required.
    pub update_fields: BTreeMap<String, String>,
    #[serde(flatten)]
    pub targeting: Targeting,
}

impl Spec {
    pub fn problems(&self, is_revert: bool) -> Problems {
        let mut problems = Problems::default();
        let bytes: usize = self.update_fields.iter().map(|(path, value)| path.len() + value.len()).sum();
        if self.update_fields.is_empty() {
            problems.add("set the field updateFields, with at least one path and its value");
        } else if bytes > MAX_FIELD_BYTES {
            problems.add(format!("updateFields holds {bytes} bytes; the limit is {MAX_FIELD_BYTES}"));
        }
        for path in self.update_fields.keys().filter(|path| path.replace("\\.", "_").split('.').any(str::is_empty)) {
            problems.add(format!("the updateFields path {path:?} has an empty key"));
        }
        // A guard must not be shown a value that the node will not get.
        if let Some((path, _)) = self.update_fields.iter().find(|(_, value)| (*value == PREVIOUS) != is_revert) {
            problems.add(format!(
                "updateFields {path:?}: a job with the annotation phasegate.dev/undoes has {PREVIOUS} for every value, \
                 and no other job has it for any"
            ));
        }
        problems
    }
}

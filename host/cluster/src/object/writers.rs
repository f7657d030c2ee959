//! Who else has written a custom resource's status, by the API server's own record.

use std::collections::BTreeMap;

use phasegate_api::names;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// A program other than the host and kubectl, and the keys of the status that hold what it wrote.
#[derive(Debug, PartialEq, Eq)]
pub struct StatusWriter {
    /// Its field manager, which is usually the name of its binary.
    pub manager: String,
    pub keys: Vec<String>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(default)]
    manager: String,
    #[serde(default)]
    subresource: String,
    #[serde(borrow, rename = "fieldsV1")]
    fields: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Fields {
    #[serde(rename = "f:status")]
    status: BTreeMap<String, IgnoredAny>,
}

/// What a person writes with kubectl is meant, so that is left out.
pub(super) fn status_writers(managed_fields: &RawValue) -> Vec<StatusWriter> {
    let entries: Vec<Entry> = serde_json::from_str(managed_fields.get()).unwrap_or_default();
    let is_other = |entry: &Entry| {
        entry.subresource == "status" && entry.manager != names::MANAGER && !entry.manager.starts_with("kubectl")
    };
    let writer = |Entry { manager, fields, .. }: Entry| {
        let Fields { status } = serde_json::from_str(fields?.get()).ok()?;
        let keys = status.keys().filter_map(|key| key.strip_prefix("f:")).map(Into::into).collect();
        Some(StatusWriter { manager, keys })
    };
    entries.into_iter().filter(is_other).filter_map(writer).collect()
}

//! The versions of a CRD.

use serde_json::Value;

use super::validate::list;

pub(super) fn named<'a>(crd: &'a Value, name: &str) -> Option<&'a Value> {
    list(&crd["spec"]["versions"]).iter().find(|version| version["name"] == name)
}

pub fn has_status_subresource(crd: &Value, version: &str) -> bool {
    named(crd, version).is_some_and(|version| version["subresources"]["status"].is_object())
}

/// The version in which objects are written.
pub fn storage_version(crd: &Value) -> &str {
    let storage = list(&crd["spec"]["versions"]).iter().find(|version| version["storage"] == true);
    storage.and_then(|version| version["name"].as_str()).unwrap_or_default()
}

/// The version in which to list the objects: that in which they are written, if it is served.
pub fn listed_version(crd: &Value) -> Option<&str> {
    let served = list(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
    served.max_by_key(|version| version["storage"] == true)?["name"].as_str()
}

/// Each version in which some object may still be stored.
pub(super) fn stored(crd: &Value) -> impl Iterator<Item = &str> {
    list(&crd["status"]["storedVersions"]).iter().filter_map(Value::as_str)
}

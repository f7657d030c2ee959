//! What the host reports about a plugin.

use std::fmt;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use phasegate_contract::{Grants, Manifest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema;

/// The state of the plugin in the ConfigMap of the same name.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "phasegate.dev", version = "v1alpha1", kind = "PluginStatus", plural = "pluginstatuses", namespaced)]
#[kube(status = "PluginState", category = "phasegate", derive = "PartialEq")]
#[kube(doc = "The state of the plugin in the ConfigMap of the same name.")]
#[kube(printcolumn = r#"{"name":"World","type":"string","jsonPath":".status.world"}"#)]
#[kube(printcolumn = r#"{"name":"Serves","type":"string","jsonPath":".status.manifest.job.kind"}"#)]
#[kube(printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.manifest.version"}"#)]
#[kube(
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#
)]
#[kube(
    printcolumn = r#"{"name":"Serving","type":"string","jsonPath":".status.conditions[?(@.type==\"Serving\")].status"}"#
)]
#[kube(
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#
)]
#[kube(printcolumn = r#"{"name":"Digest","type":"string","priority":1,"jsonPath":".status.digest"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
pub struct PluginStatusSpec {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginState {
    /// Of the running component, after decompression.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub world: Option<World>,
    /// Of the running component.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::object")]
    pub manifest: Option<Manifest>,
    /// The grants in force: those of the latest valid configuration, less what a later one leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::object")]
    pub grants: Option<Grants>,
    /// The guards that the running version requires.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<String>,
    /// The `rollout.bounds` of the running version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::object")]
    pub bounds: Option<phasegate_contract::Bounds>,
    /// The version of the ConfigMap that `Ready` speaks of.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub observed_resource_version: String,
    /// That version's annotation `phasegate.dev/version`, by which a health check knows that the answer is not an old one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub observed_version: String,
    /// The last good revisions, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<Revision>,
    /// The latest time that the host refused a version. It stays after a later one has loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_refusal: Option<Condition>,
    /// `Ready`: the ConfigMap as it stands is what runs. `Serving`: some version runs.
    /// `Guarded`, with `requires`: every required guard is in force.
    /// `Applies` is there, and false, while a guard's `appliesTo` names a kind that no plugin serves.
    /// `Settles` is there, and false, while a job is slowed for changing only through its own writes.
    /// `CrdMatches` is there, and false, while the kind's CRD would prune or refuse what the component's own has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

impl PluginState {
    pub const READY: &str = "Ready";
    pub const SERVING: &str = "Serving";
    pub const GUARDED: &str = "Guarded";
    pub const APPLIES: &str = "Applies";
    pub const SETTLES: &str = "Settles";
    pub const CRD_MATCHES: &str = "CrdMatches";
    /// The reason of `Ready` while the ConfigMap is gone and the plugin stays to clean up.
    pub const REMOVED: &str = "Removed";

    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == name)
    }

    /// The `Ready` condition, once the host has seen that the ConfigMap is gone.
    pub fn removal(&self) -> Option<&Condition> {
        self.condition(Self::READY).filter(|ready| ready.reason == Self::REMOVED)
    }

    /// Why the kind's jobs wait for a guard that it requires, if they do.
    pub fn unmet_requirements(&self) -> Option<&str> {
        self.condition(Self::GUARDED).filter(|guarded| guarded.status == "False").map(|guarded| &*guarded.message)
    }

    /// The entries of a guard's `appliesTo` that guard nothing.
    pub fn unserved_kinds(&self) -> Option<&str> {
        self.condition(Self::APPLIES).map(|applies| &*applies.message)
    }

    /// A job that is slowed, and what it keeps changing.
    pub fn slowed_jobs(&self) -> Option<&str> {
        self.condition(Self::SETTLES).map(|settles| &*settles.message)
    }

    /// How the cluster's CRD falls short of the running component's own.
    pub fn crd_mismatch(&self) -> Option<&str> {
        self.condition(Self::CRD_MATCHES).map(|matches| &*matches.message)
    }

    pub fn is(&self, name: &str) -> bool {
        self.condition(name).is_some_and(|condition| condition.status == "True")
    }
}

/// A version that once loaded, kept as a copy of the plugin's ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// Counts up from 1.
    pub number: u64,
    pub config_map: String,
    pub digest: String,
    pub version: String,
    pub loaded_at: Timestamp,
}

/// Which interfaces of the contract a component exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum World {
    Guard,
    Job,
    NodeJob,
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Guard => "guard",
            Self::Job => "job",
            Self::NodeJob => "node-job",
        })
    }
}

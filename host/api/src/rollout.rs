//! One job's work on its nodes.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use phasegate_contract::{Conclusion, Policy, Stage, Totals, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{JobRef, JobWait, names, schema};

/// One job's work on its nodes. The host makes it from the job's first plan.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "phasegate.dev", version = "v1alpha1", kind = "NodeRollout", status = "NodeRolloutStatus")]
#[kube(category = "phasegate", derive = "PartialEq", doc = "One job's work on its nodes.")]
#[serde(rename_all = "camelCase")]
pub struct NodeRolloutSpec {
    pub job: JobRef,
    /// The job as it was planned, without status or sensitive fields.
    #[schemars(schema_with = "schema::object")]
    pub frozen_job: Value,
    pub targets: Vec<Target>,
    #[schemars(schema_with = "schema::objects")]
    pub stages: Vec<Stage>,
    #[schemars(schema_with = "schema::object")]
    pub policy: Policy,
    /// No task starts while this is set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancelled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub canary_approved: bool,
    /// Nodes whose tasks may pass an approval step; `*` for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_nodes: Vec<String>,
    /// Nodes to leave out. A task that still holds one of them lets it go.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_nodes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub name: String,
    /// Empty if no such node existed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeRolloutStatus {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stage: String,
    #[serde(default)]
    pub totals: Totals,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::object")]
    pub conclusion: Option<Conclusion>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<JobWait>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

impl NodeRollout {
    pub fn name_for(job: &JobRef) -> String {
        names::derived(&[&job.name], &[&job.uid])
    }
}

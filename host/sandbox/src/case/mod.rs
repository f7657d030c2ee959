//! Test cases: a job, a cluster and a time, and what a plugin should answer.
//!
//! A [`Record`](crate::Record) becomes a case too, which is how a live call is replayed.

mod cluster;
mod compare;
mod recorded;
mod rehearsal;
mod run;
mod sources;

use std::collections::BTreeMap;

use phasegate_api::ServeAs;
use phasegate_contract::{Grants, Progress, Refusal, StepResult, Timestamp, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

pub(crate) use self::cluster::Cluster;
pub use self::rehearsal::Rehearsal;
pub use self::run::{Mismatch, Report};
pub use self::sources::CaseSource;
use crate::LoadError;

/// Why a case could not be run.
#[derive(Debug, thiserror::Error)]
pub enum CaseError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Load(#[from] LoadError),
}

/// One test of a plugin. A file may hold several, as YAML documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Case {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// The function to call. Without it, the keys of `expect` choose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Function>,
    /// Default 2030-01-01T00:00:00Z.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub now: Option<Timestamp>,
    /// In place of the configuration's settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Map<String, Value>>,
    /// In place of the configuration's grants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grants: Option<Grants>,
    /// The configuration's `serveAs` does not apply to cases. With this one, the case names kinds as they are served.
    #[serde(default, skip_serializing_if = "is_default")]
    pub serve_as: ServeAs,
    /// Where pod steps run. Default phasegate-system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_namespace: Option<String>,
    /// Its apiVersion, kind, name and uid may be left out.
    #[serde(default)]
    pub job: Map<String, Value>,
    /// What the plugin can read, besides the job and the nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<Map<String, Value>>,
    /// What the plugin gets from outside the cluster, by source. A case never uses the network.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, CaseSource>,
    /// The nodes to validate or to plan tasks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<Map<String, Value>>,
    /// The stage to plan tasks for. Default: the first of the plugin's own plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// Step results of earlier stages, by node.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub earlier: BTreeMap<String, Vec<StepResult>>,
    /// The object step to read, on the first of the nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object_step: Option<CaseStep>,
    /// The job's rollout, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// Effects of the previous decision that the API server refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
    /// Whether a key that `expect` leaves out of a map must also be absent from the answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
    /// With `false`, `plugin test` does not go on from this case to look for what a live host would refuse or slow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rehearse: Option<bool>,
    pub expect: Expect,
}

/// An object step in progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseStep {
    pub name: String,
    pub object: Map<String, Value>,
    /// Whether its task has been cancelled or has timed out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stopping: bool,
}

/// The functions of the contract that a case can call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Function {
    CheckSettings,
    CanDownstreamPhase,
    ValidateNodes,
    RejectJob,
    HandlePhase,
    Finalize,
    PlanRollout,
    PlanTasks,
    ReadStep,
}

/// What the plugin should answer. Only what is written is compared: a map may leave keys out, null
/// stands for an absent key, a list must have every item, and `...` in a text matches anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Expect {
    /// `open`, or `closed` with a `reason` and perhaps `until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passage: Option<Value>,
    /// By node: `accept`, `defer` with a `reason`, `skip` or `reject`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdicts: Option<Map<String, Value>>,
    /// Why a job without nodes is rejected, or null if it is not.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub rejection: Option<Value>,
    /// The job's phase after the decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// The job's status after the decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effects: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<Vec<Value>>,
    /// A time, or null for none.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub wake_at: Option<Value>,
    /// Whether `finalize` is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalized: Option<bool>,
    /// A plan, or null for none.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub plan: Option<Value>,
    /// By node: its steps, or `reject` with the reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Map<String, Value>>,
    /// The `state`, `message`, `output` and `aliveFor` that the plugin reads from `objectStep`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<Value>,
    /// Words of the error with which the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Words that some log line must hold, for each item.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<String>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

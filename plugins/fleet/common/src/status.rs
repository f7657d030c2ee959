//! The status of a job that works on nodes.

use phasegate_sdk::{NodeState, Recovery, Totals, is_default};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
pub enum Phase {
    Running,
    Succeeded,
    Failed,
}

/// How far the job has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// Succeeded and Failed are final.
    #[serde(skip_serializing_if = "is_default")]
    pub phase: Option<Phase>,
    /// Why the job failed, or how many nodes failed within its tolerance, and which it has left broken.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    pub summary: Summary,
    /// The nodes that have ended, in at most 20 groups of equal results. Failures come first, then the larger groups.
    #[serde(skip_serializing_if = "is_default")]
    pub results: Vec<Group>,
    /// How many nodes have ended and are not counted in results, for lack of room. `phasegate job logs` has them all.
    #[serde(skip_serializing_if = "is_default")]
    pub omitted: u32,
}

impl Status {
    pub fn is_final(&self) -> bool {
        matches!(self.phase, Some(Phase::Succeeded | Phase::Failed))
    }
}

/// Exact counts, whatever results leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Summary {
    /// All of the job's nodes.
    pub nodes: u32,
    /// Nodes that did all of their work.
    pub succeeded: u32,
    /// Nodes that failed, did not qualify, or whose result is unknown.
    pub failed: u32,
    /// Nodes that had no need of the job, or were left out.
    pub skipped: u32,
    /// Nodes that were not done when the job stopped.
    pub cancelled: u32,
}

impl From<&Totals> for Summary {
    fn from(totals: &Totals) -> Self {
        let &Totals { nodes, succeeded, skipped, cancelled, .. } = totals;
        Self { nodes, succeeded, failed: totals.failures(), skipped, cancelled }
    }
}

/// Nodes with equal results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Group {
    /// How many nodes. There may be more among the omitted.
    pub count: u32,
    /// The first 10 of them.
    pub nodes: Vec<String>,
    /// Succeeded, Failed, Unknown, Rejected, Skipped or Cancelled.
    #[cfg_attr(not(target_family = "wasm"), schemars(with = "String"))]
    pub state: NodeState,
    /// The step that exitCode and message come from.
    #[serde(skip_serializing_if = "is_default")]
    pub step: String,
    /// How that step's command or script ended.
    #[serde(skip_serializing_if = "is_default")]
    pub exit_code: Option<u8>,
    /// The last 1 KiB that the step printed, or else why the nodes ended so.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    /// How the nodes stand after a change that failed: RolledBack, Ready, Broken or Released.
    #[serde(skip_serializing_if = "is_default")]
    #[cfg_attr(not(target_family = "wasm"), schemars(with = "Option<String>"))]
    pub recovery: Option<Recovery>,
}

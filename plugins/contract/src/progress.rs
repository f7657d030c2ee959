//! What `cluster.progress` returns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{StepResult, is_default};

/// The state of a job's rollout. It appears once every node has been validated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Progress {
    /// Exact, however much detail was shed.
    pub totals: Totals,
    /// For a standing job: the goal of the run that this is about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub goal: String,
    /// The stage now running, or the last one that ran.
    pub stage: String,
    /// Whether any task has been sent.
    pub started: bool,
    /// Set once, when the rollout is over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conclusion: Option<Conclusion>,
    /// In the plan's order. A large job sheds detail, successes first, and then whole entries.
    pub nodes: Vec<NodeProgress>,
}

/// How many nodes are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Totals {
    pub nodes: u32,
    pub pending: u32,
    pub running: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub unknown: u32,
    pub rejected: u32,
    pub skipped: u32,
    pub cancelled: u32,
}

impl Totals {
    pub fn add(&mut self, state: NodeState) {
        self.nodes += 1;
        *match state {
            NodeState::Pending => &mut self.pending,
            NodeState::Running => &mut self.running,
            NodeState::Succeeded => &mut self.succeeded,
            NodeState::Failed => &mut self.failed,
            NodeState::Unknown => &mut self.unknown,
            NodeState::Rejected => &mut self.rejected,
            NodeState::Skipped => &mut self.skipped,
            NodeState::Cancelled => &mut self.cancelled,
        } += 1;
    }

    /// The nodes that the conclusion holds against the tolerance.
    pub fn failures(&self) -> u32 {
        self.failed + self.unknown + self.rejected
    }

    /// The nodes that the tolerance is a share of.
    pub fn counted(&self) -> u32 {
        self.nodes - self.skipped
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Conclusion {
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl Conclusion {
    pub fn new(ending: Ending, reason: &str) -> Self {
        Self { ending, reason: reason.into() }
    }
}

/// How a rollout ended. Every ending but the first is a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Ending {
    Succeeded,
    ToleranceExceeded,
    CanaryFailed,
    Cancelled,
    /// The plan matched no node.
    NoNodes,
    /// The plan or the policy was refused, so no rollout was made.
    Invalid,
    /// An ending that a later host has added.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct NodeProgress {
    pub name: String,
    pub state: NodeState,
    /// Set when the host, not the plugin or a step, decided the state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Why it failed, was left out, or waits.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The stage of its latest task.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stage: String,
    /// The step in progress.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub step: String,
    #[serde(skip_serializing_if = "is_default")]
    pub awaiting_approval: bool,
    /// Set once the host knows how the node stands after a disruptive task that did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    /// Finished steps of all stages, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<StepResult>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[allow(clippy::exhaustive_enums, reason = "a built plugin could not read a new one")]
pub enum NodeState {
    /// Waiting for its first task, or for its next stage.
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    /// It timed out, or a step was interrupted and could not be repeated.
    Unknown,
    /// It did not qualify. This counts in the conclusion but does not stop dispatch.
    Rejected,
    Skipped,
    /// The rollout stopped before this node was done.
    Cancelled,
}

impl NodeState {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unknown | Self::Rejected)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Cause {
    /// No such node exists, or another has taken its name.
    Missing,
    NotReady,
    TimedOut,
    /// An operator skipped it.
    Operator,
    /// A younger job of the kind has changed it.
    Superseded,
    /// A cause that a later host has added.
    #[serde(other)]
    Other,
}

/// How a node stands after a disruptive task has changed it and not succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Recovery {
    /// The cleanup steps succeeded, and the node is Ready and has sent a heartbeat since.
    RolledBack,
    /// No cleanup step ran, and the node is Ready and has sent a heartbeat since.
    Ready,
    /// A cleanup step failed, or the node did not come back. The host has marked the Node as broken.
    Broken,
    /// Nobody looked: an operator skipped the node, or it was deleted.
    Released,
    /// A state that a later host has added.
    #[serde(other)]
    Other,
}

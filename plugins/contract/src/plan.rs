//! What `plan-rollout` returns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{LabelSelector, Policy, is_default};

/// Which nodes a job works on, in which stages, and how fast.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Plan {
    pub nodes: NodeSelection,
    /// A stage starts when the one before it is complete on every node.
    pub stages: Vec<Stage>,
    /// What the job's own spec asks for. It overrides the operator's defaults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy: Policy,
    /// The kind's defaults. The operator's defaults override them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub defaults: Policy,
    /// Every plan of a standing job has one, and no other plan may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<JobRun>,
}

/// One run of a standing job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct JobRun {
    /// What the run is for, in the plugin's own words. It comes back in the progress, and in the frozen job's
    /// annotation `phasegate.dev/run`.
    pub goal: String,
    /// An earlier run has begun this work, so any node may be the canary if `canary.selector` matches none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub continues: bool,
}

impl JobRun {
    pub const ANNOTATION: &str = "phasegate.dev/run";

    pub fn new(goal: impl Into<String>, continues: bool) -> Self {
        Self { goal: goal.into(), continues }
    }
}

impl Plan {
    pub fn new(nodes: NodeSelection, stages: Vec<Stage>) -> Self {
        Self { nodes, stages, policy: Policy::default(), defaults: Policy::default(), run: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum NodeSelection {
    /// In this order; a repeated name counts once.
    Names(Vec<String>),
    /// In name order.
    Selector(LabelSelector),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Stage {
    /// A DNS label of at most 30 characters, because tasks are named from it.
    pub name: String,
    /// A disruptive task has its node to itself, counts toward topology limits, and is drained for.
    #[serde(default)]
    pub disruptive: bool,
    /// A disruptive task takes its node and its place in the zones only after its preparation steps, so that those can
    /// wait for another job.
    #[serde(default, skip_serializing_if = "is_default")]
    pub locks_late: bool,
}

impl Stage {
    pub fn disruptive(name: &str) -> Self {
        Self { name: name.into(), disruptive: true, locks_late: false }
    }

    pub fn harmless(name: &str) -> Self {
        Self { name: name.into(), disruptive: false, locks_late: false }
    }
}

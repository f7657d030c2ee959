//! What a Campaign remembers. None of it grows with the fleet.

use phasegate_sdk::{Decision, Kind, ObjectRef, Timestamp, is_default};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub(crate) phase: Phase,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) message: String,
    pub(crate) observed_generation: i64,
    /// The latest run. Its number is 0 before the first.
    pub(crate) run: Run,
    /// Of the latest run.
    pub(crate) steps: Vec<StepStatus>,
    /// The job that runs now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) job: Option<Child>,
    /// The jobs that have ended and are kept, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) ended_jobs: Vec<Child>,
    /// Earlier runs, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) history: Vec<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<ScheduleStatus>,
    /// The digest of steps that were left to the schedule and have not run. Taking the schedule away does not start them.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) scheduled_steps: String,
    /// The request in the annotation phasegate.dev/retry has been followed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retried: bool,
}

/// Of a Campaign, a run or a step. Only a run is Cancelled, Replaced or Reverted, and only a step Pending or Skipped.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
pub enum Phase {
    #[default]
    Pending,
    Waiting,
    Running,
    Paused,
    Stopping,
    Idle,
    Succeeded,
    Skipped,
    Failed,
    Cancelled,
    Replaced,
    Reverted,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Run {
    pub number: u32,
    pub phase: Phase,
    /// Why it did not succeed.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    /// Of the steps that it runs.
    #[serde(skip_serializing_if = "is_default")]
    pub digest: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// How often its failed nodes have been tried again.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// The index of the step whose turn it is.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: u32,
    /// No job starts before this, because the last one reached no node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct StepStatus {
    pub name: String,
    pub phase: Phase,
    pub message: String,
    /// How many jobs it has had.
    pub jobs: u32,
    /// Nodes that succeeded, or had no need of it.
    pub done: u32,
    pub failed: u32,
    /// Nodes that wait for it, or were left out, because they are not Ready.
    pub offline: u32,
    /// One of its jobs has gone through all of its nodes, so any further job is a late batch.
    pub passed: bool,
    /// Nodes that have failed in late batches since the last of those that succeeded.
    pub late_failures: u32,
}

/// A job that the Campaign has made, or is about to make.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Child {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    /// The job stays paused until this is stored.
    #[serde(skip_serializing_if = "is_default")]
    pub uid: String,
    pub run: u32,
    /// The index of its step.
    pub step: u32,
    /// It is not its step's first job in the run.
    #[serde(skip_serializing_if = "is_default")]
    pub late: bool,
    /// Why it must stop.
    #[serde(skip_serializing_if = "is_default")]
    pub stop: String,
    /// How many of its nodes have been labelled with their results.
    #[serde(skip_serializing_if = "is_default")]
    pub marked: u32,
}

impl Child {
    pub fn kind(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }

    /// Only the UID guards it, since a running job's status keeps changing.
    pub fn deletion(&self) -> Decision {
        let (Self { api_version, kind, namespace, name, uid, .. }, mut decision) = (self.clone(), Decision::default());
        decision.delete(ObjectRef { api_version, kind, namespace, name, uid, resource_version: String::new() });
        decision
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct ScheduleStatus {
    /// The cron expression and time zone that gave `next`.
    pub of: String,
    pub next: Timestamp,
    /// When the last run that did not start was due. Of several in a row, this is the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<Timestamp>,
}

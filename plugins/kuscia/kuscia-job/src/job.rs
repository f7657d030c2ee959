//! The spec and status of a KusciaJob.

use std::collections::BTreeMap;

use kuscia::app_image::Resources;
use kuscia::edits::Written;
use kuscia::status::Conditions;
use kuscia::task::{self, BandwidthLimit, ScheduleConfig};
use kuscia::{any_object, names};
use phasegate_sdk::{Timestamp, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Tasks that parties run together, in the order of their dependencies.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The domain that asks for the job. It need not be a party.
    pub initiator: String,
    /// Accepted and not used.
    #[serde(rename = "flowID")]
    pub flow_id: String,
    /// After a critical task fails, `Strict` (the default) stops the rest; `BestEffort` runs all that still can.
    pub schedule_mode: ScheduleMode,
    /// Tasks that may be active at once, from 1 to 128. Default 1.
    pub max_parallelism: Option<i64>,
    /// From 1 to 128 tasks.
    #[schemars(with = "Vec<Task>")]
    pub tasks: Vec<WrittenTask>,
}

impl Spec {
    /// The domains of all tasks' parties.
    pub fn domains(&self) -> Vec<&str> {
        names::distinct(self.tasks.iter().flat_map(|task| task.domains()))
    }

    pub fn position(&self, alias: &str) -> Option<usize> {
        self.tasks.iter().position(|task| task.alias == alias)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub enum ScheduleMode {
    #[default]
    Strict,
    BestEffort,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Task {
    /// The task's name within this job.
    pub alias: String,
    /// The name of its KusciaTask. One is written here if it is left out.
    #[serde(rename = "taskID")]
    pub task_id: String,
    /// The aliases of tasks that must succeed first.
    pub dependencies: Vec<String>,
    /// Whether the job can succeed though this task fails. Nothing may depend on such a task.
    pub tolerable: bool,
    /// Among tasks that are ready, the highest starts first.
    pub priority: i64,
    /// The name of an AppImage.
    pub app_image: String,
    /// Text for the application, which templates see as `TASK_INPUT_CONFIG`.
    pub task_input_config: String,
    pub schedule_config: ScheduleConfig,
    pub parties: Vec<Party>,
}

impl Task {
    pub fn domains(&self) -> impl Iterator<Item = &str> {
        self.parties.iter().map(|party| party.domain_id.as_str())
    }
}

/// A patch replaces the whole list of tasks, and must lose no field.
pub type WrittenTask = Written<Task>;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Party {
    /// The party's domain, which is the namespace of its pods.
    #[serde(rename = "domainID")]
    pub domain_id: String,
    /// Chooses among the AppImage's `deployTemplates`.
    pub role: String,
    /// `requests` and `limits` for the party as a whole, divided evenly among its containers.
    #[schemars(schema_with = "any_object")]
    pub resources: Resources,
    /// Recorded on the party's Services and not enforced.
    pub bandwidth_limits: Vec<BandwidthLimit>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[serde(rename = "initialized")]
    Initialized,
    AwaitingApproval,
    ApprovalReject,
    Pending,
    Running,
    Suspended,
    Succeeded,
    Failed,
    Cancelled,
}

impl Phase {
    /// Whether no command can change it.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cancelled | Self::ApprovalReject)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Option<Phase>,
    pub reason: String,
    pub message: String,
    pub conditions: Conditions,
    /// The phase of each task that has been created, by `taskID`.
    pub task_status: BTreeMap<String, task::Phase>,
    /// The last command carried out, by domain.
    pub stage_status: BTreeMap<String, String>,
    /// `JobAccepted` or `JobRejected`, by domain. A party answers by writing its entry.
    pub approve_status: BTreeMap<String, String>,
    /// Kept and not used.
    #[schemars(schema_with = "any_object")]
    pub party_task_create_status: Value,
    pub start_time: Option<Timestamp>,
    /// When the status last changed.
    pub last_reconcile_time: Option<Timestamp>,
    /// When the job had ended and its tasks were stopped.
    pub completion_time: Option<Timestamp>,
}

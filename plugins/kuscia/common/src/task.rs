//! KusciaTask, which one plugin makes and the other runs.

use std::collections::BTreeMap;

use phasegate_sdk::{Duration, Result, Timestamp, Value, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app_image::{PodSpec, Scope};
use crate::status::Conditions;

/// The condition whose message holds the digests of the spec and the AppImages that the pods are made from. A task
/// that has it may have pods, and stops by itself once its job sets the reason [`JOB_STOPPED`](crate::names::JOB_STOPPED).
pub const RESOLVED: &str = "Resolved";

/// One application, run by several parties at once.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// The domain that asks for the task.
    pub initiator: String,
    /// Text for the application, which templates see as `TASK_INPUT_CONFIG`.
    pub task_input_config: String,
    pub schedule_config: ScheduleConfig,
    pub parties: Vec<Party>,
}

impl Spec {
    /// How many of the party's `pods` must be scheduled, and must succeed.
    pub fn needed_pods(&self, party: &PartyStatus, pods: usize) -> usize {
        let asked = self.parties.iter().find(|asked| asked.domain_id == party.domain_id && asked.role == party.role);
        quorum(asked.map_or(0, |asked| asked.min_reserved_pods), pods).min(pods)
    }
}

/// How many parties must take part, and how soon. Zero or less means the default.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScheduleConfig {
    /// Parties that must be scheduled, and must succeed. Default: all.
    pub min_reserved_members: i64,
    /// Time to create the pods, and then again for each to start. Default 300.
    pub lifecycle_seconds: i64,
    /// Inside a Kuscia, how long a party keeps its places while it waits for the others. Default 30.
    pub resource_reserved_seconds: i64,
    /// Inside a Kuscia, the pause before the parties try again. Default 30.
    pub retry_interval_seconds: i64,
}

impl ScheduleConfig {
    pub fn lifecycle(&self) -> Duration {
        Duration::from_secs(self.with_default_times().lifecycle_seconds.unsigned_abs())
    }

    pub fn with_default_times(&self) -> Self {
        let or = |seconds: i64, default| if seconds > 0 { seconds } else { default };
        Self {
            min_reserved_members: self.min_reserved_members,
            lifecycle_seconds: or(self.lifecycle_seconds, 300),
            resource_reserved_seconds: or(self.resource_reserved_seconds, 30),
            retry_interval_seconds: or(self.retry_interval_seconds, 30),
        }
    }

    pub fn check(&self, parties: usize) -> Result<()> {
        if quorum(self.min_reserved_members, parties) > parties {
            bail!("minReservedMembers is {}, but there are only {parties} parties", self.min_reserved_members);
        }
        Ok(())
    }
}

/// How many of `total` must succeed, given a threshold from the spec.
pub fn quorum(threshold: i64, total: usize) -> usize {
    if threshold > 0 { usize::try_from(threshold).unwrap_or(usize::MAX) } else { total }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Party {
    /// The party's domain, which is the namespace of its pods.
    #[serde(rename = "domainID")]
    pub domain_id: String,
    /// The name of an AppImage.
    pub app_image_ref: String,
    /// Chooses among the AppImage's `deployTemplates`.
    pub role: String,
    /// Pods that must be scheduled, and must succeed. Default: all.
    pub min_reserved_pods: i64,
    pub template: PartyTemplate,
    /// Recorded on the party's Services, for Kuscia's gateway.
    pub bandwidth_limits: Vec<BandwidthLimit>,
}

/// Changes to the AppImage's template. Containers are matched by position.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PartyTemplate {
    pub replicas: Option<i32>,
    pub spec: PodSpec,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BandwidthLimit {
    #[serde(rename = "destinationID")]
    pub destination_id: String,
    #[serde(rename = "limitKBps")]
    pub limit_kbps: i64,
}

/// The phase of a task, a party or a pod. Only a pod is ever `Unknown`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[default]
    #[serde(alias = "")]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

impl Phase {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: Option<Phase>,
    pub reason: String,
    pub message: String,
    pub conditions: Conditions,
    pub party_task_status: Vec<PartyStatus>,
    /// By `namespace/name`.
    pub pod_statuses: BTreeMap<String, PodStatus>,
    /// By `namespace/name`.
    pub service_statuses: BTreeMap<String, ServiceStatus>,
    pub allocated_ports: Vec<PartyPorts>,
    /// Left as the application reports it.
    #[schemars(with = "Option<f64>")]
    pub progress: Value,
    pub start_time: Option<Timestamp>,
    /// When the status last changed.
    pub last_reconcile_time: Option<Timestamp>,
    /// When the task had ended and its clean-up was done.
    pub completion_time: Option<Timestamp>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PartyStatus {
    #[serde(rename = "domainID")]
    pub domain_id: String,
    pub role: String,
    pub phase: Phase,
    pub message: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    pub namespace: String,
    pub pod_name: String,
    pub pod_phase: Phase,
    pub node_name: String,
    pub reason: String,
    pub message: String,
    /// The first termination message of its containers.
    pub termination_log: String,
    /// Absent until the pod has been made.
    pub create_time: Option<Timestamp>,
    pub schedule_time: Option<Timestamp>,
    pub start_time: Option<Timestamp>,
    pub ready_time: Option<Timestamp>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceStatus {
    pub namespace: String,
    pub service_name: String,
    pub port_name: String,
    pub port_number: i32,
    pub scope: Scope,
    pub reason: String,
    pub message: String,
    pub create_time: Option<Timestamp>,
    /// When Kuscia's gateway took the Service up. Absent on plain Kubernetes.
    pub ready_time: Option<Timestamp>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PartyPorts {
    #[serde(rename = "domainID")]
    pub domain_id: String,
    pub role: String,
    /// Port numbers by `pod/port`.
    pub named_port: BTreeMap<String, i32>,
}

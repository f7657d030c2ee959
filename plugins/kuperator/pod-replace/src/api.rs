//! The OperationJob resource. The doc comments of its fields are the descriptions in its CRD.

use std::collections::BTreeMap;

use phasegate_sdk::{Kind, Object, Timestamp, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type OperationJob = Object<Spec, Status>;

pub fn kind() -> Kind {
    Kind::new("apps.kusionstack.io/v1alpha1", "OperationJob")
}

/// Which pods to replace, and how fast.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// What to do to each target. Only Replace is supported.
    pub action: String,
    /// Pods in the job's namespace, 1 to 1,000 of them.
    pub targets: Vec<Target>,
    /// How many targets may have started, finished ones included. Raise it to go on. Default: all.
    pub partition: Option<i32>,
    /// The time that each target has from its own start, after which it is rolled back. Default 10800.
    pub active_deadline_seconds: Option<i32>,
    /// How long a finished job is kept. Default 1800.
    #[serde(rename = "TTLSecondsAfterFinished")]
    pub ttl_seconds_after_finished: Option<i32>,
    /// For a Deployment's pod, how long its replacement must stay available before it is evicted. Default 0.
    pub operation_delay_seconds: Option<i32>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Target {
    /// The pod's name.
    pub name: String,
    /// Not used by Replace, which always replaces the whole pod.
    pub containers: Vec<String>,
}

/// How far the job has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The generation of the spec that this status answers.
    #[serde(skip_serializing_if = "is_default")]
    pub observed_generation: i64,
    /// Pending until a target starts. Once all have ended, Failed if any of them failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// When the job was first seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Timestamp>,
    /// When its last target ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Timestamp>,
    /// The number of targets.
    #[serde(skip_serializing_if = "is_default")]
    pub total_pod_count: i32,
    /// Targets that were replaced.
    #[serde(skip_serializing_if = "is_default")]
    pub succeeded_pod_count: i32,
    /// Targets that failed.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_pod_count: i32,
    /// One entry for each target, in the order of the spec.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub target_details: Vec<Detail>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Progress {
    #[default]
    Pending,
    Processing,
    Succeeded,
    Failed,
}

impl Progress {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Detail {
    /// The pod's name.
    pub name: String,
    /// Succeeded and Failed are final.
    pub progress: Progress,
    /// When the partition let it start. Its deadline runs from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Timestamp>,
    /// When it succeeded or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Timestamp>,
    /// What is known of the pod, its owner and its replacement, which is under NewPod.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "BTreeMap<String, String>")]
    pub extra_info: ExtraInfo,
    /// Why it failed, or what is in its way now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Problem>,
}

/// Stored as a map of strings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ExtraInfo {
    #[serde(rename = "OriginUID", skip_serializing_if = "String::is_empty")]
    pub origin_uid: String,
    /// `Kind/name`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub owner: String,
    #[serde(rename = "OwnerUID", skip_serializing_if = "String::is_empty")]
    pub owner_uid: String,
    /// Where a DaemonSet's pod ran.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub node: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub new_pod: String,
    #[serde(rename = "NewPodUID", skip_serializing_if = "String::is_empty")]
    pub new_pod_uid: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub not_allowed_to_replace_new_pod: String,
    /// Since when the origin has been spare, for `operationDelaySeconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spare_since: Option<Timestamp>,
    /// When this target claimed its owner's one turn: to be down, or to get the next new pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Timestamp>,
    /// Since when the owner has failed to make a pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stuck_since: Option<Timestamp>,
    /// `true` if there was no room for its replacement beside those of other targets.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub crowded: String,
    /// `true` if Kuperator's controller started this target, so that its finalizer is now this job's to remove.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub taken_over: String,
    /// `true` once nothing of ours is left on a failed target's pods.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub released: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Problem {
    /// One word for programs, such as DeadlineExceeded.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
}

/// The values of `error.reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    CannotDetach,
    DeadlineExceeded,
    EvictionBlocked,
    InvalidSpec,
    JobDeleted,
    NoRoom,
    OwnerGone,
    OwnerStalled,
    PodNotFound,
    ReplacementLost,
    TargetRemoved,
    UnsupportedAction,
    UnsupportedOwner,
    UpdateObjectFailed,
}

impl Reason {
    /// Keeps the status of the largest job under etcd's limit.
    const MAX_MESSAGE_BYTES: usize = 400;

    pub fn because(self, message: impl AsRef<str>) -> Problem {
        let message = phasegate_sdk::truncate(message.as_ref(), Self::MAX_MESSAGE_BYTES);
        Problem { reason: format!("{self:?}"), message }
    }
}

impl Problem {
    pub fn is(&self, reason: Reason) -> bool {
        self.reason == format!("{reason:?}")
    }
}

impl Detail {
    pub fn end(&mut self, result: Result<(), Problem>, now: Timestamp) {
        self.progress = if result.is_ok() { Progress::Succeeded } else { Progress::Failed };
        self.error = result.err();
        self.end_time.get_or_insert(now);
    }

    /// It was edited out of the spec, and is listed only until it is released.
    pub fn is_removed(&self) -> bool {
        self.error.as_ref().is_some_and(|problem| problem.is(Reason::TargetRemoved))
    }

    pub fn is_released(&self) -> bool {
        self.extra_info.released == "true"
    }
}

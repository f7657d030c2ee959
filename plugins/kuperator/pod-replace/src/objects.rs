//! The fields that this plugin reads from Kubernetes' own kinds.

use phasegate_sdk::{Duration, LabelSelector, Object, Timestamp, Value};
use serde::Deserialize;

pub mod kinds {
    use phasegate_sdk::Kind;

    macro_rules! kinds {
        ($($name:ident = $api_version:literal $kind:literal,)*) => {
            $(pub fn $name() -> Kind { Kind::new($api_version, $kind) })*
        };
    }

    kinds! {
        pod = "v1" "Pod",
        service = "v1" "Service",
        replication_controller = "v1" "ReplicationController",
        replica_set = "apps/v1" "ReplicaSet",
        deployment = "apps/v1" "Deployment",
        stateful_set = "apps/v1" "StatefulSet",
        daemon_set = "apps/v1" "DaemonSet",
        disruption_budget = "policy/v1" "PodDisruptionBudget",
        network_policy = "networking.k8s.io/v1" "NetworkPolicy",
    }
}

pub type Pod = Object<PodSpec, PodStatus>;
/// A Deployment, ReplicaSet, StatefulSet or DaemonSet. Each has some of these fields.
pub type Owner = Object<OwnerSpec, OwnerStatus>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    phase: String,
    conditions: Vec<Condition>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
    last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerSpec {
    pub replicas: usize,
    pub min_ready_seconds: u64,
    pub selector: LabelSelector,
    pub paused: bool,
    #[serde(alias = "updateStrategy")]
    pub strategy: Strategy,
    pub ordinals: Ordinals,
    pub pod_management_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    pub r#type: String,
    pub rolling_update: RollingUpdate,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingUpdate {
    /// Each is a number, or a percentage as text.
    pub max_surge: Value,
    pub max_unavailable: Value,
    pub partition: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ordinals {
    pub start: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerStatus {
    observed_generation: i64,
    conditions: Vec<Condition>,
    #[serde(alias = "updatedNumberScheduled")]
    pub updated_replicas: usize,
    pub desired_number_scheduled: usize,
    pub current_number_scheduled: usize,
    pub number_misscheduled: usize,
}

impl OwnerStatus {
    /// The message of the condition that has this reason.
    pub fn says(&self, reason: &str) -> Option<&str> {
        self.conditions.iter().find(|condition| condition.reason == reason).map(|condition| &*condition.message)
    }
}

/// Whether its controller has acted on its latest spec.
pub fn is_observed(owner: &Owner) -> bool {
    owner.status.observed_generation >= owner.metadata.generation
}

pub fn is_unschedulable(pod: &Pod) -> bool {
    pod.status.conditions.iter().any(|condition| condition.reason == "Unschedulable")
}

/// Whether its controller counts it: it is neither terminating nor over.
pub fn is_live(pod: &Pod) -> bool {
    !pod.is_deleting() && !has_ended(pod)
}

/// Whether its containers have stopped for good. The kubelet also says so of a deleted pod, before it removes that.
pub fn has_ended(pod: &Pod) -> bool {
    matches!(pod.status.phase.as_str(), "Succeeded" | "Failed")
}

pub fn is_ready(pod: &Pod) -> bool {
    available_at(pod, 0).is_some()
}

pub fn is_controlled_by(pod: &Pod, owner_uid: &str) -> bool {
    pod.controller().is_some_and(|owner| owner.uid == owner_uid)
}

/// When a Ready pod has been so for long enough. With no minimum, its node's clock does not matter.
pub fn available_at(pod: &Pod, min_ready_seconds: u64) -> Option<Timestamp> {
    let ready = pod.status.conditions.iter().find(|ready| ready.r#type == "Ready" && ready.status == "True")?;
    match min_ready_seconds {
        0 => Some(Timestamp::MIN),
        seconds => Some(Duration::from_secs(seconds).after(ready.last_transition_time?)),
    }
}

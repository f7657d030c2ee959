//! The fields that this plugin reads from Kubernetes' own kinds.

use phasegate_sdk::{Duration, LabelSelector, Object, Timestamp};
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
pub type Deployment = Object<DeploymentSpec>;
pub type ReplicaSet = Object<ReplicaSetSpec>;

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
    last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaSetSpec {
    pub replicas: usize,
    pub min_ready_seconds: u64,
    pub selector: LabelSelector,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DeploymentSpec {
    pub replicas: usize,
    pub strategy: Strategy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Strategy {
    pub r#type: String,
}

/// Whether its controller counts it: it is neither terminating nor over.
pub fn is_live(pod: &Pod) -> bool {
    !pod.is_deleting() && !matches!(pod.status.phase.as_str(), "Succeeded" | "Failed")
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

//! A Plan's spec. A field that a later definition adds is refused by name.

use phasegate_sdk::{LabelSelector, Labels, Value};
use serde::{Deserialize, Serialize};

use crate::PlanObject;

/// What to run on which nodes. The annotation phasegate.dev/rollout can add waves, zone limits and more.
#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Spec {
    /// How many nodes are at work at once. With 0, none starts.
    pub concurrency: i64,
    /// The time in which a step must succeed, retries included. 0 is no limit. The default is 900.
    pub job_active_deadline_secs: Option<i64>,
    /// Chooses the nodes. An empty one chooses all, and without one there are none.
    pub node_selector: Option<LabelSelector>,
    /// The account that the pods run as. The operator must have granted it.
    pub service_account_name: String,
    /// A URL whose redirect names the version. It must lie under one of the plugin's sources.
    pub channel: String,
    /// Takes the place of the channel.
    pub version: String,
    /// Mounted in each pod. A change to one runs all nodes again.
    pub secrets: Vec<SecretMount>,
    /// A node with a taint that none of these tolerates waits.
    pub tolerations: Vec<Toleration>,
    /// Only sets the pods' label of that name, as a node has one change at a time in any case.
    pub exclusive: bool,
    /// When nodes may start.
    pub window: Option<TimeWindow>,
    /// Runs first, before the node is locked, cordoned or drained.
    pub prepare: Option<Container>,
    /// Changes the node.
    pub upgrade: Container,
    /// Cordons the node for the upgrade. A drain does that too.
    pub cordon: bool,
    pub drain: Option<DrainOptions>,
    pub image_pull_secrets: Vec<Named>,
    /// How long a node keeps its slot after its upgrade, such as 5m.
    pub post_complete_delay: Option<String>,
    pub priority_class_name: String,
    /// Set on a node that has succeeded. A value may hold $(LATEST_VERSION) and $(LATEST_HASH).
    pub post_complete_labels: Labels,
}

impl Spec {
    pub fn of(plan: &PlanObject) -> Result<Self, String> {
        Self::deserialize(&plan.spec).map_err(|error| format!("spec: {error}"))
    }

    pub fn service_account(&self) -> &str {
        if self.service_account_name.is_empty() { "default" } else { &self.service_account_name }
    }

    /// Each with its field's name, in the order in which they run.
    pub fn containers(&self) -> impl Iterator<Item = (&'static str, &Container)> {
        self.prepare.iter().map(|prepare| ("prepare", prepare)).chain([("upgrade", &self.upgrade)])
    }
}

#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Container {
    /// Without a tag or a digest, it gets the version as its tag.
    pub image: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    /// As a container's env.
    pub envs: Vec<Value>,
    /// As a container's envFrom.
    pub env_from: Vec<Value>,
    /// Paths of the node to mount, besides its root at /host.
    pub volumes: Vec<HostVolume>,
    /// As a container's. Without one, the upgrade is privileged.
    pub security_context: Option<Value>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct HostVolume {
    pub name: String,
    /// On the node.
    pub source: String,
    /// In the container.
    pub destination: String,
}

#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SecretMount {
    pub name: String,
    /// An empty or relative one lies under /run/system-upgrade/secrets.
    pub path: String,
    /// The Secret is left out of the hash, and need not exist.
    pub ignore_updates: bool,
    pub default_mode: Option<i32>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Toleration {
    pub key: String,
    pub operator: String,
    pub value: String,
    pub effect: String,
    pub toleration_seconds: Option<i64>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct TimeWindow {
    /// Such as monday, mon, mo or "1".
    pub days: Vec<String>,
    /// Such as 21:30 or 9pm.
    pub start_time: String,
    pub end_time: String,
    /// An IANA name. The default is UTC.
    pub time_zone: String,
}

/// The flags of kubectl drain.
#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct DrainOptions {
    /// Such as 10m. A number counts nanoseconds. The default is jobActiveDeadlineSecs.
    pub timeout: Value,
    /// In seconds.
    pub grace_period: Option<i32>,
    /// The older name of deleteEmptydirData.
    pub delete_local_data: Option<bool>,
    /// The default is true.
    pub delete_emptydir_data: Option<bool>,
    /// Only true is supported, which is the default.
    pub ignore_daemon_sets: Option<bool>,
    pub force: bool,
    pub disable_eviction: bool,
    /// In seconds.
    pub skip_wait_for_delete_timeout: i64,
    pub pod_selector: Option<LabelSelector>,
}

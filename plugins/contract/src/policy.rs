//! Rollout policy, as a plan, the operator's defaults and a job's annotation all write it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Amount, Duration, Ratio, is_default};

/// How a rollout proceeds. Every key is optional, so that policies can be layered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Policy {
    /// Tasks in flight at once: a count, or a percentage of the job's nodes. Default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<Amount>,
    /// The share of nodes that may fail, as `0.1` or `10%`. Default 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_tolerance: Option<Ratio>,
    /// Time for one task, from dispatch. Approval, drain and the health gate do not count. Default 5m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// A label key. Nodes run in the order of its values; nodes without it run last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_by: Option<String>,
    /// Limits on the disruptive tasks of all jobs together.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub topology: Vec<TopologyLimit>,
    /// What to do with a node that is not Ready. Default `fail`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable: Option<Unavailable>,
    /// How long after the rollout's start `unavailable: wait` gives up on a node. Default 24h.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable_deadline: Option<Duration>,
    /// What to do with a node that a younger job of the same kind has changed. Default `fail`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded: Option<Superseded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<Canary>,
    /// Groups of nodes that run one after another, behind the canaries. The nodes left over are the last wave.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<Wave>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_gate: Option<HealthGate>,
    /// Tasks start only inside one of these. None means always.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drain: Option<Drain>,
    /// Who may approve. With this, the job's author never may, and nobody approves ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvers: Option<Approvers>,
    /// How long the job may go without progress before it counts as stalled. Default 1h.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall_after: Option<Duration>,
    /// How long a job that has ended is kept. Default: until it is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_after_finished: Option<Duration>,
    /// What no job of the kind may exceed. Only the operator's `rollout` may have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Bounds>,
}

impl Policy {
    /// This policy, with each key that it leaves out taken from `base`.
    pub fn over(self, base: Policy) -> Policy {
        Policy {
            concurrency: self.concurrency.or(base.concurrency),
            failure_tolerance: self.failure_tolerance.or(base.failure_tolerance),
            timeout: self.timeout.or(base.timeout),
            order_by: self.order_by.or(base.order_by),
            topology: if self.topology.is_empty() { base.topology } else { self.topology },
            unavailable: self.unavailable.or(base.unavailable),
            unavailable_deadline: self.unavailable_deadline.or(base.unavailable_deadline),
            superseded: self.superseded.or(base.superseded),
            canary: self.canary.or(base.canary),
            waves: if self.waves.is_empty() { base.waves } else { self.waves },
            health_gate: self.health_gate.or(base.health_gate),
            windows: if self.windows.is_empty() { base.windows } else { self.windows },
            drain: self.drain.or(base.drain),
            approvers: self.approvers.or(base.approvers),
            stall_after: self.stall_after.or(base.stall_after),
            ttl_after_finished: self.ttl_after_finished.or(base.ttl_after_finished),
            bounds: self.bounds.or(base.bounds),
        }
    }
}

/// How many nodes that share a value of a label may be disrupted at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct TopologyLimit {
    /// A node label, such as `topology.kubernetes.io/zone`.
    pub key: String,
    /// A count, or a percentage of the nodes with that value.
    pub max_disrupted: Amount,
}

impl TopologyLimit {
    pub fn new(key: &str, max_disrupted: Amount) -> Self {
        Self { key: key.into(), max_disrupted }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Unavailable {
    /// The node counts as failed.
    #[default]
    Fail,
    /// The node is left out.
    Skip,
    /// The node keeps its place, without a slot, until it is Ready or the deadline passes.
    Wait,
    /// The task is sent anyway.
    Try,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Superseded {
    /// The node counts as failed.
    #[default]
    Fail,
    /// The node is left out.
    Skip,
    /// The task is sent anyway, for jobs that do not undo each other.
    Run,
}

/// A few nodes go first. If one of them fails, the rollout stops.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Canary {
    /// How many go first. Default: all that `selector` matches, or 1 without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Amount>,
    /// A label selector that canaries must match.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub selector: String,
    /// How long the rest wait after the last canary has succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak: Option<Duration>,
    /// Whether the rest also wait for `phasegate job approve`.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: bool,
}

/// A group of nodes that starts when the wave before it has ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Wave {
    /// A count, or a percentage of the job's nodes. Default: all that `selector` matches, or all that are left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Amount>,
    /// A label selector that its nodes must match.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub selector: String,
    /// In place of the job's: a count, or a percentage of the wave's nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<Amount>,
    /// The share of the wave's nodes that may fail, in place of the job's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_tolerance: Option<Ratio>,
    /// How long the next wave waits after this one has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak: Option<Duration>,
    /// Whether the next wave also waits for `phasegate job approve`.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: bool,
}

/// By the names that the API server gives them. With neither list, anyone who has the right to approve.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Approvers {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}

/// What neither a job's own policy nor `phasegate job set` may exceed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Bounds {
    /// The most tasks in flight: a count, or a percentage of the job's nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<Amount>,
    /// The largest tolerance, of the job and of each wave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_tolerance: Option<Ratio>,
    /// Every job begins with the `canary` and `waves` of this same policy. A job's own waves follow them.
    #[serde(skip_serializing_if = "is_default")]
    pub require_waves: bool,
}

/// After a disruptive task, its node must be Ready and stay so before the slot is freed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct HealthGate {
    pub stable_for: Duration,
    /// The node fails if it has not passed by then.
    pub timeout: Duration,
}

impl HealthGate {
    pub fn stable_for(stable_for: Duration) -> Self {
        Self { stable_for, ..Self::default() }
    }
}

impl Default for HealthGate {
    fn default() -> Self {
        Self { stable_for: Duration::from_secs(30), timeout: Duration::from_secs(600) }
    }
}

/// A weekly span of local time. One that ends before it starts runs into the next day.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Window {
    /// The days on which it starts. None means every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<Day>,
    /// `HH:MM`.
    pub start: String,
    /// `HH:MM`; `24:00` is the end of the day.
    pub end: String,
    /// An IANA name, such as `Europe/Berlin`. Default UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// A node label that names each node's own time zone, as in `Europe.Berlin`. A node without it has `timeZone`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone_label: Option<String>,
}

impl Window {
    /// Every day, in UTC.
    pub fn new(start: &str, end: &str) -> Self {
        Self { days: Vec::new(), start: start.into(), end: end.into(), time_zone: None, time_zone_label: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(clippy::exhaustive_enums, reason = "the calendar fixes it")]
pub enum Day {
    #[serde(alias = "mon", alias = "Monday", alias = "monday")]
    Mon,
    #[serde(alias = "tue", alias = "Tuesday", alias = "tuesday")]
    Tue,
    #[serde(alias = "wed", alias = "Wednesday", alias = "wednesday")]
    Wed,
    #[serde(alias = "thu", alias = "Thursday", alias = "thursday")]
    Thu,
    #[serde(alias = "fri", alias = "Friday", alias = "friday")]
    Fri,
    #[serde(alias = "sat", alias = "Saturday", alias = "saturday")]
    Sat,
    #[serde(alias = "sun", alias = "Sunday", alias = "sunday")]
    Sun,
}

/// Cordon and drain a node before a disruptive task, and uncordon it afterwards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Drain {
    /// `false` turns off a drain that a lower layer asks for.
    pub enabled: bool,
    /// The node fails if pods remain after this long.
    pub timeout: Duration,
    /// Leave our cordon on a node whose task failed.
    pub keep_failed_cordoned: bool,
    /// Only pods with these labels are drained.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pod_selector: String,
    /// The time that each pod gets to stop, in place of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grace_period: Option<Duration>,
    /// A pod that should have been gone for this long is not waited for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_wait_for_delete_timeout: Option<Duration>,
    /// Delete pods instead of evicting them, which ignores their disruption budgets.
    #[serde(skip_serializing_if = "is_default")]
    pub disable_eviction: bool,
    /// `false` fails a node that has a pod without a controller, before any pod is removed.
    #[serde(skip_serializing_if = "Clone::clone")]
    #[schemars(extend("default" = true))]
    pub force: bool,
    /// `false` fails a node that has a pod with an `emptyDir` volume, before any pod is removed.
    #[serde(skip_serializing_if = "Clone::clone")]
    #[schemars(extend("default" = true))]
    pub delete_empty_dir_data: bool,
}

impl Default for Drain {
    fn default() -> Self {
        Self {
            enabled: true,
            timeout: Duration::from_secs(600),
            keep_failed_cordoned: false,
            pod_selector: String::new(),
            grace_period: None,
            skip_wait_for_delete_timeout: None,
            disable_eviction: false,
            force: true,
            delete_empty_dir_data: true,
        }
    }
}

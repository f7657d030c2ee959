//! One job's work on its nodes.

use std::fmt;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use phasegate_contract::{Canary, Cause, Conclusion, Duration, NodeState, Policy, Stage, Totals, Wave, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{JobRef, JobWait, names, schema};

/// The wait of a rollout that is paused.
pub const PAUSED: &str = "the rollout is paused; `phasegate job resume` continues it";
/// The wait of a rollout that [lacks an author](NodeRollout::lacks_author).
pub const NO_AUTHOR: &str = "the job needs an approver other than its author, and names no author; give it the \
                             annotation phasegate.dev/author with your name from `kubectl auth whoami`";
/// Every wait for an approval has these words.
pub const APPROVE_COMMAND: &str = "`phasegate job approve`";

/// One job's work on its nodes. The host makes it from the job's plan, which an edit changes only before any task.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "phasegate.dev", version = "v1alpha1", kind = "NodeRollout", status = "NodeRolloutStatus")]
#[kube(category = "phasegate", derive = "PartialEq", doc = "One job's work on its nodes.")]
#[kube(printcolumn = r#"{"name":"Kind","type":"string","jsonPath":".spec.job.kind"}"#)]
#[kube(printcolumn = r#"{"name":"Job","type":"string","jsonPath":".spec.job.name"}"#)]
#[kube(printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#)]
#[kube(printcolumn = r#"{"name":"Stage","type":"string","priority":1,"jsonPath":".status.stage"}"#)]
#[kube(printcolumn = r#"{"name":"Wave","type":"integer","priority":1,"jsonPath":".status.wave"}"#)]
#[kube(printcolumn = r#"{"name":"Nodes","type":"integer","jsonPath":".status.totals.nodes"}"#)]
#[kube(printcolumn = r#"{"name":"Running","type":"integer","jsonPath":".status.totals.running"}"#)]
#[kube(printcolumn = r#"{"name":"Succeeded","type":"integer","jsonPath":".status.totals.succeeded"}"#)]
#[kube(printcolumn = r#"{"name":"Failed","type":"integer","jsonPath":".status.failures"}"#)]
#[kube(printcolumn = r#"{"name":"Broken","type":"integer","jsonPath":".status.broken"}"#)]
#[kube(printcolumn = r#"{"name":"Approve","type":"integer","jsonPath":".status.awaitingApproval.waves[0]"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[kube(printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.message"}"#)]
#[serde(rename_all = "camelCase")]
pub struct NodeRolloutSpec {
    pub job: JobRef,
    /// The job as it was planned, without status or sensitive fields.
    #[schemars(schema_with = "schema::object")]
    pub frozen_job: Value,
    /// In the order in which they run, within each wave.
    pub targets: Vec<Target>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canaries: Option<Canaries>,
    /// The nodes that each of `policy.waves` may take.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<WavePool>,
    #[schemars(schema_with = "schema::objects")]
    pub stages: Vec<Stage>,
    /// All layers together, but for the operator's windows, topology limits and bounds, which are read live.
    #[schemars(schema_with = "schema::object")]
    pub policy: Policy,
    /// No task starts while this is set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    /// Stops the rollout and asks its tasks to stop.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancelled: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cancel_reason: String,
    /// Lets the other nodes follow the canaries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub canary_approved: bool,
    /// The waves that the next may follow, by number. They count from 1, and the canaries are a wave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_waves: Vec<u32>,
    /// Nodes whose tasks may pass an approval step; `*` for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_nodes: Vec<String>,
    /// Nodes to leave out. A task that still holds one of them lets it go.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_nodes: Vec<String>,
}

impl NodeRolloutSpec {
    /// How many waves come before those of `waves`. The canaries are one.
    pub fn canary_waves(&self) -> usize {
        usize::from(self.canaries.is_some())
    }

    /// The policy of each wave, in order: the canaries, `waves`, and last the nodes left over.
    ///
    /// If the job has approvers and no wave asks for them, the last does. As no node follows it, that is due first.
    pub fn wave_policies(&self) -> Vec<Wave> {
        let Canary { nodes, selector, soak, approval } = self.policy.canary.clone().unwrap_or_default();
        let canaries = self.canaries.as_ref().map(|_| Wave { nodes, selector, soak, approval, ..Wave::default() });
        let listed = (0..self.waves.len()).map(|index| self.policy.waves.get(index).cloned().unwrap_or_default());
        let mut waves: Vec<_> = canaries.into_iter().chain(listed).collect();
        let approval = self.policy.approvers.is_some() && !waves.iter().any(|wave| wave.approval);
        waves.push(Wave { approval, ..Wave::default() });
        waves
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub name: String,
    /// Empty if no such node existed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
}

/// The canaries are the first `count` nodes that qualify among the first `among` targets and the `reserves`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Canaries {
    pub count: u32,
    pub among: u32,
    /// Further positions in `spec.targets`, such as `4-6,9`. These nodes keep their own turn unless a canary drops out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reserves: String,
    /// The operator's bounds asked for them, so their soak cannot be set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
}

/// A wave has the first `count` nodes of its pool that take part and that no earlier wave has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WavePool {
    /// Positions in `spec.targets`, the preferred ones first, such as `4-6,0`. Labels chose them, and no longer matter.
    pub targets: String,
    /// Absent for all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
    /// The operator's bounds asked for this wave, so `phasegate job set` leaves it as it is.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    /// These nodes had started in the last wave when more waves were set. Only the job's tolerance judges them.
    #[serde(skip_serializing_if = "is_default")]
    pub cut_short: bool,
}

/// A wave that has ended, other than the canaries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndedWave {
    pub wave: u32,
    /// When its soak time began.
    pub ended_at: Timestamp,
    /// How much of the soak has counted, if guards that judge health have watched it.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "String")]
    pub soaked: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeRolloutStatus {
    #[serde(default)]
    pub phase: RolloutPhase,
    /// The conclusion's reason, or the first wait.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// Whether every node has been checked once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub validated: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stage: String,
    /// The number of the wave that runs, or is next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wave: Option<u32>,
    #[serde(default)]
    pub totals: Totals,
    /// Failed, unknown and rejected nodes together.
    #[serde(default)]
    pub failures: u32,
    /// The nodes that the rollout has left broken, whether or not they still are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub broken: u32,
    /// Nodes whose result no task records. An entry is final.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<Exclusion>,
    /// When the canaries' soak time began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canaries_passed_at: Option<Timestamp>,
    /// How much of the soak has counted, if guards that judge health have watched it.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "String")]
    pub soaked: Duration,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ended_waves: Vec<EndedWave>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::object")]
    pub conclusion: Option<Conclusion>,
    /// Every node by its result, written with the conclusion. It lets another job read the results without the tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<NodesWithResult>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<JobWait>,
    /// What a person could approve now.
    #[serde(default, skip_serializing_if = "is_default")]
    pub awaiting_approval: Approvals,
    /// When the rollout counts as stalled, unless it makes progress first. Absent while it waits for a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stalls_at: Option<Timestamp>,
    /// `Complete` once the rollout is over, and with it either `Succeeded` or `Failed`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Approvals {
    /// The waves that have ended, and that the next may not follow yet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<u32>,
    /// The nodes whose tasks stand at an approval step. A status lists the first hundred.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
}

impl Approvals {
    pub const MAX_STORED_NODES: usize = 100;

    pub fn is_empty(&self) -> bool {
        self.waves.is_empty() && self.nodes.is_empty()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RolloutPhase {
    #[default]
    Validating,
    Running,
    Waiting,
    Paused,
    Stopping,
    Succeeded,
    Failed,
    Cancelled,
}

impl fmt::Display for RolloutPhase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Nodes that left the rollout for the same reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Exclusion {
    #[schemars(with = "String")]
    pub state: NodeState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub cause: Option<Cause>,
    pub reason: String,
    /// Positions in `spec.targets`, from 0, such as `0-4,7`. Names would not fit for a large fleet.
    pub targets: String,
}

/// Nodes that ended alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NodesWithResult {
    #[schemars(with = "String")]
    pub state: NodeState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub cause: Option<Cause>,
    /// Positions in `spec.targets`, such as `0-4,7`.
    pub targets: String,
}

impl NodeRollout {
    pub fn name_for(job: &JobRef) -> String {
        names::derived(&[&job.name], &[&job.uid])
    }

    /// Each run of a standing job has names of its own, since a Node's cordon and its mark go by the name of their task.
    pub fn task_name(&self, node: &str, stage: &str) -> String {
        let run = self.metadata.uid.as_ref().filter(|_| self.goal().is_some()).unwrap_or(&self.spec.job.uid);
        names::derived(&[&self.spec.job.name, node, stage], &[run, node, stage])
    }

    /// What the run is for, if its job is a standing one.
    pub fn goal(&self) -> Option<&str> {
        self.spec.frozen_job["metadata"]["annotations"][names::annotation::RUN].as_str()
    }

    /// Why the rollout starts no further node, if its standing job has moved on.
    pub fn outdated(&self) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(names::annotation::OUTDATED).map(String::as_str)
    }

    pub fn conclusion(&self) -> Option<&Conclusion> {
        self.status.as_ref()?.conclusion.as_ref()
    }

    /// Such a rollout is not planned anew, since its status may be the only record of the younger job.
    pub fn has_superseded_nodes(&self) -> bool {
        self.status.iter().flat_map(|status| &status.excluded).any(|entry| entry.cause == Some(Cause::Superseded))
    }

    /// Why the rollout's tasks must stop, if they must.
    pub fn cancel_reason(&self) -> Option<&str> {
        match (self.spec.cancelled, self.spec.cancel_reason.as_str()) {
            (true, "") => Some("the rollout was cancelled"),
            (true, reason) => Some(reason),
            (false, _) => self.metadata.deletion_timestamp.as_ref().map(|_| "the rollout was deleted"),
        }
    }

    /// The user who stood for the job when it was planned.
    pub fn author(&self) -> Option<&str> {
        self.spec.frozen_job["metadata"]["annotations"][names::annotation::AUTHOR].as_str().filter(|it| !it.is_empty())
    }

    /// Whether nobody can approve it, since an approver must be someone other than its author.
    pub fn lacks_author(&self) -> bool {
        self.spec.policy.approvers.is_some() && self.author().is_none()
    }

    pub fn ended_at(&self) -> Option<Timestamp> {
        let conditions = &self.status.as_ref()?.conditions;
        conditions.iter().find(|it| it.type_ == "Complete" && it.status == "True").map(|it| it.last_transition_time.0)
    }

    /// Whether its tasks are to go, or have gone, while it stays.
    pub fn sheds_tasks(&self) -> bool {
        let is_marked = self.metadata.annotations.iter().any(|all| all.contains_key(names::annotation::TASKS_REMOVED));
        is_marked && self.conclusion().is_some()
    }

    /// What the status asks approval for, less what has been approved since it was written.
    pub fn awaited_approvals(&self) -> Approvals {
        let status = self.status.as_ref().filter(|_| self.cancel_reason().is_none());
        let mut awaited = status.map(|status| status.awaiting_approval.clone()).unwrap_or_default();
        awaited.waves.retain(|&wave| !self.approves_wave(wave));
        awaited.nodes.retain(|node| !self.approves(node));
        awaited
    }

    /// The stored waits, less those that a resume or an approval has ended since. A large rollout's status is seconds old.
    pub fn standing_waits(&self) -> Vec<&JobWait> {
        let stands = |wait: &&JobWait| match wait.subject.as_str() {
            _ if wait.reason == PAUSED => self.spec.paused && self.cancel_reason().is_none(),
            _ if !wait.plugin.is_empty() || !wait.reason.contains(APPROVE_COMMAND) => true,
            "" => {
                let awaited = self.status.iter().flat_map(|status| &status.awaiting_approval.waves);
                awaited.clone().next().is_none() || awaited.clone().any(|&wave| !self.approves_wave(wave))
            }
            node => !self.approves(node),
        };
        self.status.iter().flat_map(|status| &status.waits).filter(stands).collect()
    }

    /// What an approval of this wave lets go on, in words. With approvers, one may be due before any node has started.
    pub fn subject_of_approval(&self, wave: u32) -> String {
        let totals = self.status.as_ref().map(|status| status.totals).unwrap_or_default();
        let has_begun = totals.running + totals.succeeded + totals.failed + totals.unknown > 0;
        if has_begun || self.spec.policy.approvers.is_none() { format!("wave {wave}") } else { "its start".into() }
    }

    pub fn stalls_at(&self) -> Option<Timestamp> {
        self.status.as_ref()?.stalls_at.filter(|_| !self.spec.paused)
    }

    pub fn approves_wave(&self, number: u32) -> bool {
        let spec = &self.spec;
        spec.approved_waves.contains(&number) || (number == 1 && spec.canaries.is_some() && spec.canary_approved)
    }

    pub fn approves(&self, node: &str) -> bool {
        self.spec.approved_nodes.iter().any(|approved| approved == node || approved == "*")
    }
}

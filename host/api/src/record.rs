//! What is known of a node beyond any one job: its agent, and what has been done to it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::CustomResource;
use phasegate_contract::actions::Versions;
use phasegate_contract::{Cause, Recovery, is_default, truncate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{JobRef, NodeTask, TaskPhase, schema};

const MAX_REASON_BYTES: usize = 256;
const MAX_VERSION_BYTES: usize = 64;

/// The agent and the latest tasks of the Node of the same name. It goes with that Node.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "phasegate.dev", version = "v1alpha1", kind = "NodeRecord", category = "phasegate")]
#[kube(doc = "The agent and the latest tasks of the Node of the same name.")]
#[kube(printcolumn = r#"{"name":"Agent","type":"string","jsonPath":".spec.agent.version"}"#)]
#[kube(printcolumn = r#"{"name":"Profile","type":"string","priority":1,"jsonPath":".spec.agent.profile"}"#)]
#[kube(printcolumn = r#"{"name":"Last job","type":"string","jsonPath":".spec.last.job"}"#)]
#[kube(printcolumn = r#"{"name":"Result","type":"string","jsonPath":".spec.last.result"}"#)]
#[kube(printcolumn = r#"{"name":"Ended","type":"date","jsonPath":".spec.last.endedAt"}"#)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeRecordSpec {
    /// Written by the node's agent when it starts. An agent of 0.1.0 writes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentReport>,
    /// Written by the host once there is an `agent`. While it is false, the agent does not watch NodeTasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_tasks: Option<bool>,
    /// Written by the host. The keys sort by age, and with them one merge patch adds an entry and drops the oldest.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "schema::atomic_map")]
    pub history: BTreeMap<String, HistoryEntry>,
    /// The newest entry of `history`, for the columns of `kubectl get`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<LastResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentReport {
    #[schemars(length(max = 64))]
    pub version: String,
    /// The service that it manages.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 256))]
    pub profile: String,
    pub started_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastResult {
    pub job: String,
    pub result: String,
    pub ended_at: Timestamp,
}

/// One task that has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HistoryEntry {
    pub job: JobRef,
    pub stage: String,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub phase: TaskPhase,
    /// The node had no need of the task, or an operator left it out.
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The version that the first step to name one found.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub from: String,
    /// The version that the last such step left.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub to: String,
    /// True if an agent saw its steps through, false if it fell silent, and absent if it had no part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_answered: Option<bool>,
}

impl NodeRecordSpec {
    /// The history, newest first.
    pub fn entries(&self) -> Vec<&HistoryEntry> {
        let mut entries = Vec::from_iter(self.history.values());
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.order()));
        entries
    }
}

impl NodeRecord {
    /// How many tasks a node's history keeps.
    pub const MAX_ENTRIES: usize = 32;

    /// A record that the garbage collector deletes with its Node.
    pub fn of_node(name: &str, uid: &str, spec: NodeRecordSpec) -> Self {
        let (api_version, kind) = ("v1".into(), "Node".into());
        let owner = OwnerReference { api_version, kind, name: name.into(), uid: uid.into(), ..Default::default() };
        let mut record = Self::new(name, spec);
        record.metadata.owner_references = Some(vec![owner]);
        record
    }
}

impl HistoryEntry {
    /// The task's key and entry. `None` until the task has ended and the host has seen how its node stands.
    pub fn of(task: &NodeTask) -> Option<(String, Self)> {
        let status = task.status.as_ref().filter(|status| status.phase.is_final() && !task.awaits_recovery())?;
        let (started_at, uid) = (task.metadata.creation_timestamp.as_ref()?.0, task.metadata.uid.as_deref()?);
        let timed_out_at = task.spec.deadline.filter(|_| status.phase == TaskPhase::TimedOut);
        let ends = status.results.iter().map(|result| result.finished_at).chain(timed_out_at);
        let named = status.results.iter().filter_map(|result| Versions::deserialize(&result.output).ok());
        let named: Vec<_> = named.flat_map(|it| [it.previous, it.current]).filter(|it| !it.is_empty()).collect();
        let version = |found: Option<&String>| found.map(|it| truncate(it, MAX_VERSION_BYTES)).unwrap_or_default();
        let entry = Self {
            job: task.spec.job.clone(),
            stage: task.spec.stage.clone(),
            started_at,
            ended_at: ends.fold(started_at, Timestamp::max),
            phase: status.phase,
            skipped: task.skip_reason().is_some() || status.cause == Some(Cause::Operator),
            recovery: task.spec.recovery,
            reason: truncate(&status.reason, MAX_REASON_BYTES),
            from: version(named.first()),
            to: version(named.last()),
            agent_answered: task.silent_from().map(|_| false).or(task.has_agent_result().then_some(true)),
        };
        Some((format!("{}-{}", started_at.as_second(), uid.get(..8)?), entry))
    }

    /// Of tasks that began in the same second, the end tells which is the newer.
    pub fn order(&self) -> (Timestamp, Timestamp) {
        (self.started_at, self.ended_at)
    }

    /// How it ended, such as `Failed, rolled back`.
    pub fn result(&self) -> String {
        match self.recovery {
            _ if self.skipped => "Skipped".into(),
            Some(Recovery::RolledBack) => format!("{}, rolled back", self.phase),
            Some(Recovery::Broken) => format!("{}, left broken", self.phase),
            _ => self.phase.to_string(),
        }
    }

    pub fn summary(&self) -> LastResult {
        LastResult { job: self.job.to_string(), result: self.result(), ended_at: self.ended_at }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn entry(phase: &str, outputs: &[Value]) -> Option<HistoryEntry> {
        let result = |output| json!({"name": "a", "outcome": "Succeeded", "output": output, "finishedAt": "2030-01-01T00:00:09Z"});
        let task = json!({
            "metadata": {"uid": "0123456789", "creationTimestamp": "2030-01-01T00:00:00Z"},
            "spec": crate::NodeTaskSpec::default(),
            "status": {"phase": phase, "reason": "x".repeat(5000), "results": Vec::from_iter(outputs.iter().map(result))},
        });
        HistoryEntry::of(&serde_json::from_value(task).unwrap()).map(|(_, entry)| entry)
    }

    #[test]
    fn an_entry_has_the_version_that_the_task_found_and_the_one_that_it_left() {
        let versions = |outputs: &[Value]| entry("Failed", outputs).map(|it| [it.from, it.to]).unwrap();
        let (backup, upgrade) = (json!({"current": "v1"}), json!({"previous": "v1", "current": "v2"}));
        assert_eq!(versions(&[Value::Null, backup.clone(), upgrade.clone()]), ["v1", "v2"]);
        assert_eq!(versions(&[backup, upgrade, json!({"previous": "v2", "current": "v1"})]), ["v1", "v1"]);
        assert_eq!(versions(&[json!({"previous": {"a": 1}}), json!("text")]), ["", ""]);
    }

    #[test]
    fn only_a_task_that_has_ended_gets_an_entry_and_that_is_small() {
        assert_eq!(entry("Running", &[]), None);
        assert!(json!(entry("Failed", &[]).unwrap()).to_string().len() < 600);
    }
}

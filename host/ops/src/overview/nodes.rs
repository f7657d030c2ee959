//! Every node in a line, with its agent, its cordon and its work.

use std::collections::{BTreeMap, HashMap};

use kube::ResourceExt;
use phasegate_api::names::label;
use phasegate_api::{BrokenMark, HistoryEntry, JobRef, NodeTask, TaskPhase};
use phasegate_contract::{Labels, Timestamp, Version};
use phasegate_install::host_state::HostState;
use serde::Serialize;

use super::needs::{Cause, NEWS_FOR, Need};
use crate::inventory::{Inventory, NodeRow, RecordRow};
use crate::words::{count_nodes, job_argument, some_names};

pub(super) const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeSummary {
    pub name: String,
    pub ready: bool,
    /// The Node's `kubeletVersion`.
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    pub agent: Agent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cordon: Option<Cordon>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<BrokenMark>,
    /// The tasks that have the node now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<CurrentTask>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<HistoryEntry>,
    #[serde(skip)]
    pub labels: Labels,
}

#[derive(Clone, Debug, Serialize)]
pub struct Agent {
    pub state: AgentState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum AgentState {
    /// It has not taken or finished a task in time. An idle agent sends nothing, so only a task can show this.
    Silent,
    /// It is older than the host, or has run steps and reports no version, as one of 0.1.0 does.
    Outdated,
    Current,
    Simulated,
    /// None has been heard of.
    None,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cordon {
    /// A job or task of ours, or else the field manager that set it.
    pub owner: String,
    pub ours: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct CurrentTask {
    pub job: JobRef,
    pub phase: TaskPhase,
    pub step: String,
    /// It has ended, and its runner has not said that it has stopped.
    pub unreported: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeCounts {
    pub total: usize,
    pub not_ready: usize,
    pub cordoned: usize,
    pub broken: usize,
    pub versions: BTreeMap<String, usize>,
    pub agents: BTreeMap<AgentState, usize>,
}

/// In the order of their names.
pub fn nodes(inventory: &Inventory, now: Timestamp) -> Vec<NodeSummary> {
    let mut by_node: HashMap<&str, Vec<&NodeTask>> = HashMap::new();
    inventory.tasks.rows().for_each(|task| by_node.entry(&task.spec.node_uid).or_default().push(task));
    let host_version = if let HostState::Leading(leader) = &inventory.host { leader.version.as_str() } else { "" };
    let no_record = RecordRow::default();
    let summary = |node: &NodeRow| {
        let record = inventory.records.get(&node.name).map_or(&no_record, AsRef::as_ref);
        NodeSummary::of(node, record, by_node.get(node.uid.as_str()).map_or(&[], Vec::as_slice), host_version, now)
    };
    inventory.nodes.rows().map(|node| summary(node)).collect()
}

impl NodeSummary {
    fn of(node: &NodeRow, record: &RecordRow, tasks: &[&NodeTask], host_version: &str, now: Timestamp) -> Self {
        let cordon = |manager: &String| match &node.cordoned_by {
            Some(name) => {
                let job = tasks.iter().find(|task| task.name_any() == *name).map(|task| task.spec.job.to_string());
                let of_mark = node.broken.as_ref().filter(|mark| mark.task == *name).map(|mark| mark.job.clone());
                Cordon { owner: job.or(of_mark).unwrap_or_else(|| format!("NodeTask {name}")), ours: true }
            }
            None => {
                Cordon { owner: if manager.is_empty() { "someone else".into() } else { manager.clone() }, ours: false }
            }
        };
        let current = |task: &&NodeTask| CurrentTask {
            job: task.spec.job.clone(),
            phase: task.phase(),
            step: task.status.as_ref().map(|status| status.step.clone()).unwrap_or_default(),
            unreported: task.phase().is_final() && task.claim().is_some() && !task.is_unlocked(),
        };
        Self {
            name: node.name.clone(),
            ready: node.is_ready,
            version: node.version.clone(),
            zone: node.labels.get(ZONE_LABEL).cloned(),
            agent: Agent {
                state: agent_state(node, record, tasks, host_version, now),
                version: record.agent.as_ref().map(|agent| agent.version.clone()),
            },
            cordon: node.cordon_manager.as_ref().map(cordon),
            broken: node.broken.clone(),
            tasks: tasks.iter().filter(|task| task.locks_node()).map(current).collect(),
            last: record.last.clone(),
            labels: node.labels.clone(),
        }
    }

    /// Whether anything sets it apart from a node that is well and idle.
    pub fn is_notable(&self) -> bool {
        !self.ready
            || self.cordon.is_some()
            || self.broken.is_some()
            || !self.tasks.is_empty()
            || self.agent.state == AgentState::Silent
    }
}

fn agent_state(
    node: &NodeRow,
    record: &RecordRow,
    tasks: &[&NodeTask],
    host_version: &str,
    now: Timestamp,
) -> AgentState {
    let live = || tasks.iter().filter(|task| task.holds_node());
    let is_at_work =
        live().any(|task| !task.phase().is_final() && task.claim().is_some_and(|it| it.starts_with("agent/")));
    let started_at = record.agent.as_ref().map(|agent| agent.started_at);
    let missed_last =
        |(at, answered): (Timestamp, bool)| !answered && started_at < Some(at) && now < NEWS_FOR.after(at);
    let is_silent = live().any(|task| task.silent_from().is_some_and(|from| from <= now))
        || (record.last_asked.is_some_and(missed_last) && !is_at_work);
    match &record.agent {
        _ if is_silent => AgentState::Silent,
        Some(agent) if Version::parse(&format!("v{}", agent.version)) < Version::parse(&format!("v{host_version}")) => {
            AgentState::Outdated
        }
        Some(_) => AgentState::Current,
        None if node.labels.get(label::SIMULATED).is_some_and(|value| value == "true") => AgentState::Simulated,
        None if record.has_ever_answered || is_at_work => AgentState::Outdated,
        None => AgentState::None,
    }
}

impl NodeCounts {
    pub fn of(nodes: &[NodeSummary]) -> Self {
        let mut counts = Self { total: nodes.len(), ..Self::default() };
        for node in nodes {
            counts.not_ready += usize::from(!node.ready);
            counts.cordoned += usize::from(node.cordon.is_some());
            counts.broken += usize::from(node.broken.is_some());
            *counts.versions.entry(node.version.clone()).or_default() += 1;
            *counts.agents.entry(node.agent.state).or_default() += 1;
        }
        counts
    }
}

pub(super) fn needs(nodes: &[NodeSummary]) -> Vec<Need> {
    let (mut needs, mut silent) = (Vec::new(), Vec::new());
    for node in nodes {
        match need(node) {
            Some(need) => needs.push(need),
            None => silent.extend((node.agent.state == AgentState::Silent).then_some(&node.name)),
        }
    }
    needs.extend((!silent.is_empty()).then(|| {
        let (subject, reason) =
            (count_nodes(silent.len()), format!("the agent does not answer on {}", some_names(&silent)));
        Need::new(Cause::SilentAgent, subject, reason, "phasegate node list --agent silent".into())
    }));
    needs
}

/// A node that went down in mid-change is broken, held and silent at once, and one command is for all of that.
fn need(NodeSummary { name, broken, tasks, .. }: &NodeSummary) -> Option<Need> {
    let holder = tasks.iter().find(|task| task.unreported).map(|task| task.job.clone());
    let (cause, reason) = match (broken, &holder) {
        (Some(mark), _) => (Cause::BrokenNode, format!("it is broken: {}. Repair it first", mark.reason)),
        (None, Some(job)) => (
            Cause::HeldNode,
            format!("{job} holds it, as its task never reported. Check that nothing runs there first"),
        ),
        (None, None) => return None,
    };
    let command = match &holder {
        Some(job) => format!("phasegate job set {} --release {name}", job_argument(job)),
        None => format!("phasegate node release {name}"),
    };
    Some(Need { job: holder, node: Some(name.clone()), ..Need::new(cause, format!("node {name}"), reason, command) })
}

#[cfg(test)]
mod tests {
    use phasegate_api::AgentReport;

    use super::*;

    #[test]
    fn an_agent_is_silent_until_it_starts_again_and_outdated_if_it_works_without_a_version() {
        let at = |seconds| Timestamp::from_second(seconds).unwrap();
        let state = |report: Option<(&str, i64)>, last_asked: Option<(i64, bool)>, now| {
            let record = RecordRow {
                agent: report.map(|(version, since)| AgentReport {
                    version: version.into(),
                    profile: String::new(),
                    started_at: at(since),
                }),
                last: None,
                last_asked: last_asked.map(|(time, answered)| (at(time), answered)),
                has_ever_answered: last_asked.is_some_and(|(_, answered)| answered),
            };
            agent_state(&NodeRow::default(), &record, &[], "0.10.0", at(now))
        };
        assert_eq!(state(None, None, 9), AgentState::None);
        assert_eq!(state(None, Some((5, true)), 9), AgentState::Outdated);
        assert_eq!(state(Some(("0.9.0", 1)), None, 9), AgentState::Outdated);
        assert_eq!(state(Some(("0.10.0", 1)), Some((5, false)), 9), AgentState::Silent);
        assert_eq!(state(Some(("0.10.0", 6)), Some((5, false)), 9), AgentState::Current);
        assert_eq!(state(Some(("0.10.0", 1)), Some((5, false)), 90_000), AgentState::Current);
    }
}

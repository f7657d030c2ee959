//! What runs compete for, and why one cannot have it now.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout};
use phasegate_contract::Duration;

use crate::plan::DEFAULT_UNAVAILABLE_DEADLINE;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Resource {
    Node(String),
    /// The nodes that share one value of a topology key.
    Zone {
        key: String,
        value: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// Another task has the node. It is overdue if it has ended and its runner has not let go.
    Held { job: Arc<JobRef>, overdue: bool, deadline: Option<Timestamp> },
    /// The zone is at its limit. If stuck nodes alone fill it, `stuck` is the latest of them.
    Full { disrupted: usize, limit: usize, stuck: Option<Stuck> },
    /// An older run is waiting for the same node or zone.
    Behind(Arc<JobRef>),
}

/// A node that counts in its zones and may never stop doing so: it is broken, or its task is overdue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stuck {
    pub node: String,
    pub since: Option<Timestamp>,
    /// The job whose task is overdue. `None` for a broken node.
    pub overdue: Option<Arc<JobRef>>,
}

impl Refusal {
    /// Whether the run that was refused keeps younger ones from the resource.
    ///
    /// Stuck nodes may never come free, and a queue behind them would stop even the jobs that have no such limit.
    pub fn blocks_younger(&self) -> bool {
        matches!(self, Self::Held { overdue: false, .. } | Self::Full { stuck: None, .. })
    }

    /// When a rollout stops waiting for a node or a zone that is stuck, and rejects the nodes that wait for it.
    pub fn deadline(&self, rollout: &NodeRollout) -> Option<Timestamp> {
        let (Self::Full { stuck: Some(Stuck { since, .. }), .. } | Self::Held { overdue: true, deadline: since, .. }) =
            self
        else {
            return None;
        };
        let began = (*since).max(rollout.metadata.creation_timestamp.as_ref().map(|time| time.0))?;
        Some(allowed_wait(rollout).after(began))
    }

    /// Takes in that the resource has come free, so that no node is rejected for it while it waits for a slot.
    pub fn lift_deadline(&mut self) {
        match self {
            Self::Held { overdue, .. } => *overdue = false,
            Self::Full { stuck, .. } => *stuck = None,
            Self::Behind(_) => {}
        }
    }

    /// What a node of this rollout waits for.
    pub fn reason(&self, resource: &Resource, rollout: &NodeRollout) -> String {
        let until = self.deadline(rollout).map(|time| format!("; this node waits until {time:.0}"));
        format!("{}{}", self.cause(resource), until.unwrap_or_default())
    }

    /// Why a node of this rollout is rejected at the [`deadline`](Self::deadline).
    pub fn rejection(&self, resource: &Resource, rollout: &NodeRollout) -> String {
        let what = if let Resource::Node(_) = resource { "the node did not come free" } else { "the zone had no room" };
        format!("{what} within {}: {}", allowed_wait(rollout), self.cause(resource))
    }

    fn cause(&self, resource: &Resource) -> String {
        match self {
            Self::Held { job, overdue: false, .. } => format!("{job} is working on the node"),
            Self::Held { job, overdue: true, .. } => format!(
                "a task of {job} has ended, but its runner has not let go of the node; `phasegate job set --release` on that job frees it"
            ),
            Self::Behind(job) => format!("{job} is older and goes first"),
            Self::Full { disrupted, limit, stuck } => {
                let nodes = match resource {
                    Resource::Zone { key, value } if value.is_empty() => format!("without the label {key}"),
                    Resource::Zone { key, value } => format!("with {key}={value}"),
                    Resource::Node(name) => format!("named {name}"),
                };
                let stuck = match stuck {
                    None => String::new(),
                    Some(Stuck { node, overdue: None, .. }) => {
                        format!("; {node} is broken, and counts until it is well or `phasegate node release {node}`")
                    }
                    Some(Stuck { node, overdue: Some(job), .. }) => {
                        let release = format!("`phasegate job set --release {node}` on that job");
                        format!("; {node} has not reported to {job}, and counts until it does or {release}")
                    }
                };
                format!("{disrupted} of the nodes {nodes} are disrupted, and the limit is {limit}{stuck}")
            }
        }
    }
}

fn allowed_wait(rollout: &NodeRollout) -> Duration {
    rollout.spec.policy.unavailable_deadline.unwrap_or(DEFAULT_UNAVAILABLE_DEADLINE)
}

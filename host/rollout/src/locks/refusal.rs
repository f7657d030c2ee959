//! What runs compete for, and why one cannot have it now.

use std::sync::Arc;

use phasegate_api::JobRef;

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
    Held { job: Arc<JobRef>, overdue: bool },
    /// The zone is at its limit. It is stuck if overdue tasks alone fill it.
    Full { disrupted: usize, limit: usize, stuck: bool },
    /// An older run is waiting for the same node or zone.
    Behind(Arc<JobRef>),
}

impl Refusal {
    /// Whether the run that was refused keeps younger ones from the resource.
    ///
    /// Overdue tasks may never let go, and a queue behind them would stop even the jobs that have no such limit.
    pub fn blocks_younger(&self) -> bool {
        matches!(self, Self::Held { overdue: false, .. } | Self::Full { stuck: false, .. })
    }

    pub fn reason(&self, resource: &Resource) -> String {
        match self {
            Self::Held { job, overdue: false } => format!("{job} is working on the node"),
            Self::Held { job, overdue: true } => format!(
                "a task of {job} has ended, but its runner has not let go of the node; skip the node in that job to release it"
            ),
            Self::Behind(job) => format!("{job} is older and goes first"),
            Self::Full { disrupted, limit, .. } => {
                let nodes = match resource {
                    Resource::Zone { key, value } if value.is_empty() => format!("without the label {key}"),
                    Resource::Zone { key, value } => format!("with {key}={value}"),
                    Resource::Node(name) => format!("named {name}"),
                };
                format!("{disrupted} of the nodes {nodes} are disrupted, and the limit is {limit}")
            }
        }
    }
}

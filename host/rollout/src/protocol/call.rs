//! Questions about a job and to its plugins, and their answers.
//!
//! Every call is also a subscription: the driver reports when the answer may have changed, until it is told to forget.

use std::sync::Arc;

use phasegate_api::{Edition, Ruling, Target};
use phasegate_contract::{ObjectRef, Passage, Plan, Policy, Reading, Step, StepResult};
use serde_json::Value;

use crate::run_id::RunId;

/// Ties an answer to its call. No two calls of one machine share an ID.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId {
    pub(crate) number: u64,
    pub(crate) run: RunId,
}

/// Every answer goes stale when the job's plugin or its guards are loaded, replaced or removed.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// Gives [`Answer::Job`], which calls no plugin and cannot fail. It also goes stale when the job changes.
    Job,
    /// Gives [`Answer::Plan`] from the job's plugin, for the job as it is now. It also goes stale when the job changes.
    Plan,
    /// Gives [`Answer::Gate`] from one plugin, about the job as it is now. It also goes stale when the job changes.
    Gate { plugin: String },
    /// Gives [`Answer::Verdicts`] from the job's plugin and its guards together.
    Verdicts {
        frozen_job: Arc<str>,
        nodes: Vec<Target>,
        /// Set for the first validation, after which every guard is asked again before any task.
        pass_over_failing_guards: bool,
    },
    /// Gives [`Answer::Steps`] from the job's plugin. Each node comes with the results of its earlier stages.
    Steps { frozen_job: Arc<str>, stage: String, nodes: Vec<(Target, Vec<StepResult>)> },
    /// Gives [`Answer::Verdicts`] for tasks that have waited, each a node with its remaining steps, from the grants for
    /// those steps, every gate and every verdict. It also goes stale when the job changes.
    Recheck { frozen_job: Arc<str>, tasks: Vec<(Target, Vec<Step>)> },
    /// Gives [`Answer::Verdicts`] with one ruling, from the guards that judge health, on the job and a wave's nodes
    /// together. It also goes stale when the job or one of those nodes changes.
    Health { frozen_job: Arc<str>, nodes: Vec<Target> },
    /// Gives [`Answer::Sighting`] for the object of an object step. It also goes stale when that object changes.
    StepObject(Box<StepObjectQuery>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepObjectQuery {
    pub frozen_job: Arc<str>,
    pub node: Target,
    pub step: String,
    /// With a UID if it has been seen before.
    pub object: ObjectRef,
    /// The step has a status for the object.
    pub needs_status: bool,
    pub stopping: bool,
}

/// How the object of an object step stands.
#[derive(Clone, Debug, PartialEq)]
pub enum Sighting {
    Absent,
    /// It needs a status and has none, so its work has not started.
    Blank {
        object: ObjectRef,
        deleting: bool,
    },
    /// With what the job's plugin reads from it.
    Read {
        object: ObjectRef,
        reading: Reading,
    },
}

impl Sighting {
    /// `None` if the plugin has to read the object.
    pub fn if_blank(query: &StepObjectQuery, object: &Value) -> Option<Self> {
        let is_blank = query.needs_status && object["status"].as_object().is_none_or(|fields| fields.is_empty());
        let deleting = !object["metadata"]["deletionTimestamp"].is_null();
        is_blank.then(|| Self::Blank { object: ObjectRef::of(object), deleting })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Job(JobView),
    Plan {
        frozen_job: Value,
        plan: Box<Plan>,
    },
    Gate {
        passage: Passage,
        /// The plugin read the time, so an open gate is known to be open only at that moment.
        used_time: bool,
    },
    /// One for each node, in order.
    Verdicts(Vec<Ruling>),
    /// For each node, in order: its steps, or why it is rejected.
    Steps(Vec<Result<Vec<Step>, String>>),
    Sighting(Box<Sighting>),
    Failed(CallFailure),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallFailure {
    pub plugin: String,
    pub reason: String,
    /// The call lacked something that the host has yet to read, so neither the plugin nor a node is at fault.
    pub transient: bool,
}

/// A job and the plugins that have a say in it.
#[derive(Clone, Debug, PartialEq)]
pub struct JobView {
    pub state: JobState,
    /// `None` unless the job is at hand.
    pub edition: Option<Edition>,
    /// Its owner or a GitOps tool would make the job again if it were deleted, and so have it run again.
    pub would_return: bool,
    /// `None` if no plugin serves the job's kind.
    pub plugins: Option<Box<Plugins>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobState {
    /// Its kind cannot be listed, or another controller has a hand in it. The text says which.
    Unknown(String),
    Active,
    /// It is in a final phase.
    Final,
    Deleting,
    /// The cache has no job with this UID.
    Gone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plugins {
    /// Those whose gate must be open: the kind's own plugin, then its guards.
    pub gates: Vec<String>,
    /// `rollout` from the kind's configuration. Its windows and topology limits bind at each dispatch.
    pub operator: Policy,
    /// Some guard judges health, so a soak counts only while [`Query::Health`] is accepted.
    pub judge_health: bool,
}

impl Answer {
    /// For an answer other than the one that its query gives. Only a faulty driver gives any but `Failed`.
    pub fn into_failure(self) -> CallFailure {
        match self {
            Self::Failed(failure) => failure,
            _ => {
                let reason = "the host got an answer that does not fit its question".into();
                CallFailure { plugin: String::new(), reason, transient: true }
            }
        }
    }
}

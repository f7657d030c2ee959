//! Works out what `job set` does to a job as it stands.

use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};
use phasegate_api::names::annotation;
use phasegate_api::{BrokenMark, JobRef, NodeRolloutSpec};
use phasegate_contract::is_default;
use phasegate_install::request::{RequestError, failed};
pub use phasegate_rollout::Amendment;
use phasegate_rollout::{RolloutState, WaveView};
use serde_json::{Value, json};

use crate::job::{self, Job, position};
use crate::node::{self, Nodes};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot change {job}: {why}")]
    Refused { job: Box<JobRef>, why: String },
    #[error("node {0} is still at work; --skip ends its task and releases it")]
    AtWork(String),
    #[error("the job neither holds node {0} nor has left it broken")]
    NotHeld(String),
    #[error(transparent)]
    Job(#[from] job::Error),
    #[error(transparent)]
    Node(#[from] node::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// What the user asks for. It is done whole or not at all.
#[derive(Default)]
pub struct Changes {
    pub policy: Amendment,
    pub skip: Vec<String>,
    pub release: Vec<String>,
}

/// A policy that was checked against the job and the operator's bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct NewPolicy {
    pub asked: Amendment,
    /// The waves as they will be.
    pub waves: Vec<WaveView>,
    /// Why the job stops at once under it, if it does.
    pub stops: Option<String>,
    /// The rollout's generation that it was made from. It may not be written over another.
    pub(crate) generation: Option<i64>,
    pub(crate) patch: Value,
}

impl NewPolicy {
    /// `None` if nothing of the policy is to change.
    pub(crate) async fn prepare(job: &Job, state: &RolloutState, asked: Amendment) -> Result<Option<Self>, Error> {
        if is_default(&asked) {
            return Ok(None);
        }
        let nodes = if asked.waves.is_some() { Nodes::read(&job.client).await? } else { Nodes::default() };
        let bounds = job.served.as_ref().and_then(|served| served.state.bounds.as_ref());
        let refused = |why| Error::Refused { job: job.reference.clone().into(), why };
        let spec = asked.apply(state, bounds, &nodes.fleet).map_err(refused)?;
        let (patch, generation) = (patch(&spec), state.rollout().metadata.generation);
        let after = state.with_spec(spec);
        Ok(Some(Self {
            asked,
            waves: after.waves(),
            stops: after.summary().halt.map(|it| it.reason),
            generation,
            patch,
        }))
    }
}

/// A key that is now absent is written as null, which removes it.
fn patch(spec: &NodeRolloutSpec) -> Value {
    let policy = json!(spec.policy);
    let keys = ["concurrency", "failureTolerance", "windows", "canary", "waves"];
    let policy: Value = keys.into_iter().map(|key| (key, policy[key].clone())).collect();
    json!({"policy": policy, "waves": spec.waves, "approvedWaves": spec.approved_waves})
}

/// What it takes to put a node back into service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub node: String,
    /// A task of the job has ended and still has the node, as its runner never reported.
    pub is_held: bool,
    pub is_broken: bool,
}

impl Release {
    /// It releases only what this job has done, and never stops work that is going on.
    pub(crate) async fn prepare(job: &Job, state: &RolloutState, node: String) -> Result<Self, Error> {
        let tasks: Vec<_> = state.tasks_of(position(state, &node)?).collect();
        if tasks.iter().any(|task| !task.phase().is_final()) {
            return Err(Error::AtWork(node));
        }
        let mut is_broken = false;
        if !tasks.is_empty() {
            let stored = Api::<Node>::all(job.client.clone()).get_metadata_opt(&node).await;
            let stored = stored.map_err(failed("read the node"))?;
            let mark = stored.and_then(|stored| Some(BrokenMark::read(stored.annotations().get(annotation::BROKEN)?)));
            is_broken = mark.is_some_and(|mark| tasks.iter().any(|task| task.name_any() == mark.task));
        }
        let is_held = tasks.iter().any(|task| task.locks_node());
        if is_held || is_broken { Ok(Self { node, is_held, is_broken }) } else { Err(Error::NotHeld(node)) }
    }
}

//! The rollout machine as a whole, without a cluster.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod broken;
mod checkpoints;
mod edits;
mod expiry;
mod forecast;
mod gates;
mod host;
mod host_steps;
mod late_locks;
mod lifecycle;
mod local_windows;
mod object_steps;
mod outlook;
mod outputs;
mod planning;
mod pod_steps;
mod queues;
mod screening;
mod skips;
mod soak;
mod steering;
mod waves;
mod window_times;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout, yaml};
use phasegate_contract::{NodeSelection, Plan, Policy, Stage};
use phasegate_rollout::{Fleet, NodeFacts, PlanError, new_rollout};
use phasegate_simulation::api::Resource;
use serde_json::json;

const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// A Ready node whose labels are written as a YAML map.
fn node(name: &str, labels: &str) -> NodeFacts {
    let (uid, labels) = (format!("uid-{name}"), yaml::one(labels).unwrap());
    NodeFacts { name: name.into(), uid, labels, ready_since: Some(START), ..NodeFacts::default() }
}

fn rollout(
    job: &str,
    nodes: NodeSelection,
    stages: Vec<Stage>,
    policy: &str,
    fleet: &Fleet,
) -> Result<NodeRollout, PlanError> {
    rollout_under(&Policy::default(), job, Plan::new(nodes, stages), policy, fleet)
}

fn rollout_under(
    operator: &Policy,
    job: &str,
    plan: Plan,
    policy: &str,
    fleet: &Fleet,
) -> Result<NodeRollout, PlanError> {
    let (api_version, kind) = (Resource::Job.api_version().into(), Resource::Job.kind().into());
    let job = JobRef { api_version, kind, namespace: None, name: job.into(), uid: job.into() };
    let frozen_job = json!({"metadata": {"annotations": {"phasegate.dev/rollout": policy}}});
    new_rollout(job, frozen_job, &plan, operator, fleet)
}

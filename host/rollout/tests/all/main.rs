//! The scheduler as a whole, without a cluster.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod invariants;
mod planning;
mod progress;
mod world;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout, yaml};
use phasegate_contract::{NodeSelection, Plan, Policy, Stage};
use phasegate_rollout::{Fleet, NodeFacts, PlanError, freeze};
use serde_json::Value;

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
    let job = JobRef { kind: "Job".into(), name: job.into(), uid: job.into(), ..JobRef::default() };
    let (name, plan) = (NodeRollout::name_for(&job), Plan::new(nodes, stages));
    Ok(NodeRollout::new(&name, freeze(job, Value::Null, &plan, &Policy::default(), Some(policy), fleet)?))
}

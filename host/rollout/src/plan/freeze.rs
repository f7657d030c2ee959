//! Turns a plan into the fixed list of nodes that a rollout works through.

use std::collections::{HashMap, HashSet};

use phasegate_api::{Canaries, Edition, JobRef, NodeRollout, NodeRolloutSpec, Target, WavePool, names, with_run};
use phasegate_contract::{Canary, LabelSelector, NodeSelection, Plan, Policy, Stage, truncate};
use serde_json::Value;

use super::bounds::required_waves;
use super::policy::layer;
use super::pools::pools;
use crate::fleet::Fleet;
use crate::positions;
use crate::size::stored_size;

pub const MAX_TARGETS: usize = 10_000;
const MAX_STAGES: usize = 16;
/// Leaves room for the status under etcd's limit of 1.5 MiB.
const MAX_SPEC_BYTES: usize = 1100 << 10;
const MAX_NODE_NAME_BYTES: usize = 253;

/// Why a plan gives no rollout.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    #[error("{0}")]
    Policy(String),
    #[error("there is no annotation {0}; did you mean {right}?", right = names::annotation::ROLLOUT)]
    Misspelt(String),
    #[error("the node selector is invalid: {0}")]
    Selector(String),
    #[error("{0:?} is not a node name")]
    NodeName(String),
    #[error("the plan has {0} stages; it needs 1 to {MAX_STAGES}")]
    StageCount(usize),
    #[error("stage name {0:?} must be unique and a DNS label of at most 30 characters")]
    StageName(String),
    #[error("the job has {0} nodes, and the limit is {MAX_TARGETS}; split it into several jobs")]
    TooManyNodes(usize),
    #[error("the job and its node list take {0} bytes, and the limit is {MAX_SPEC_BYTES}; split it into several jobs")]
    TooLarge(usize),
    #[error("canary.selector {0:?} matches none of the job's nodes")]
    NoCanary(String),
}

/// A job's rollout, ready to be created. `frozen_job` is the job without status or sensitive fields.
/// A plan that matches no node gives a rollout without targets.
pub fn new_rollout(
    job: JobRef,
    frozen_job: Value,
    plan: &Plan,
    operator: &Policy,
    fleet: &Fleet,
) -> Result<NodeRollout, PlanError> {
    check_stages(&plan.stages)?;
    if let Some(key) = Edition::of(&frozen_job).misspelt_key() {
        return Err(PlanError::Misspelt(key.clone()));
    }
    let annotation = frozen_job["metadata"]["annotations"][names::annotation::ROLLOUT].as_str();
    let mut policy = layer(plan, operator, annotation).map_err(PlanError::Policy)?;
    let mut targets = select(&plan.nodes, fleet)?;
    let continues = plan.run.as_ref().is_some_and(|run| run.continues);
    if continues || frozen_job["metadata"]["annotations"][names::annotation::ANY_CANARY] == "true" {
        policy.canary.iter_mut().for_each(|canary| drop_unmatched_selector(canary, &targets, fleet));
    }
    if let Some(key) = &policy.order_by {
        targets.sort_by_cached_key(|target| {
            let value = fleet.get(&target.name).and_then(|node| node.labels.get(key));
            // Numbers go by value, so that wave 10 follows wave 9.
            (value.is_none(), value.and_then(|value| value.parse().ok()).unwrap_or(u64::MAX), value)
        });
    }
    let canary = policy.canary.as_ref().filter(|_| !targets.is_empty());
    let canaries = canary.map(|canary| lead_with_canaries(canary, &mut targets, fleet)).transpose()?;
    let required = operator.bounds.as_ref().is_some_and(|bounds| bounds.require_waves);
    let (canaries, stages) = (canaries.map(|canaries| Canaries { required, ..canaries }), plan.stages.clone());
    let frozen_job = with_run(frozen_job, plan);
    let mut spec = NodeRolloutSpec { job, frozen_job, targets, canaries, stages, policy, ..Default::default() };
    spec.waves = pools_of_all(&spec, required_waves(operator), fleet).map_err(PlanError::Policy)?;
    check_size(&spec)?;
    let mut rollout = NodeRollout::new(&NodeRollout::name_for(&spec.job), spec);
    rollout.metadata.labels = Some([(names::label::JOB_UID.into(), rollout.spec.job.uid.clone())].into());
    rollout.metadata.finalizers = Some(vec![names::FINALIZER.into()]);
    Ok(rollout)
}

pub(crate) fn check_size(spec: &NodeRolloutSpec) -> Result<(), PlanError> {
    let size = stored_size(spec);
    if size > MAX_SPEC_BYTES { Err(PlanError::TooLarge(size)) } else { Ok(()) }
}

/// The `required` waves choose by themselves, or a job's own selectors could leave them no node.
fn pools_of_all(spec: &NodeRolloutSpec, required: usize, fleet: &Fleet) -> Result<Vec<WavePool>, String> {
    let (all, (operators, own)) = (Vec::from_iter(0..spec.targets.len()), spec.policy.waves.split_at(required));
    let mut free = (spec.canaries.as_ref().map_or(0, |canaries| canaries.count as usize)..all.len()).collect();
    let operators = pools(operators, &all, &mut free, spec, fleet)?;
    let operators = operators.into_iter().map(|pool| WavePool { required: true, ..pool });
    Ok(operators.chain(pools(own, &all, &mut free, spec, fleet)?).collect())
}

fn check_stages(stages: &[Stage]) -> Result<(), PlanError> {
    if !(1..=MAX_STAGES).contains(&stages.len()) {
        return Err(PlanError::StageCount(stages.len()));
    }
    let mut seen = HashSet::new();
    for Stage { name, .. } in stages {
        let is_label = (1..=30).contains(&name.len()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        if !is_label || !seen.insert(name) {
            return Err(PlanError::StageName(truncate(name, 64)));
        }
    }
    Ok(())
}

/// The nodes that a plan names or selects, before its policy orders them.
pub fn select(selection: &NodeSelection, fleet: &Fleet) -> Result<Vec<Target>, PlanError> {
    let names: Vec<&String> = match selection {
        NodeSelection::Names(names) => {
            if let Some(name) = names.iter().find(|name| !(1..=MAX_NODE_NAME_BYTES).contains(&name.len())) {
                return Err(PlanError::NodeName(truncate(name, 64)));
            }
            let mut seen = HashSet::new();
            names.iter().filter(|name| seen.insert(*name)).collect()
        }
        NodeSelection::Selector(selector) => {
            selector.validate().map_err(PlanError::Selector)?;
            let matching = fleet.iter().filter(|node| selector.matches(&node.labels));
            let mut names: Vec<_> = matching.map(|node| &node.name).collect();
            names.sort();
            names
        }
    };
    if names.len() > MAX_TARGETS {
        return Err(PlanError::TooManyNodes(names.len()));
    }
    let uid = |name: &str| fleet.get(name).map(|node| node.uid.clone()).unwrap_or_default();
    Ok(names.into_iter().map(|name| Target { name: name.clone(), uid: uid(name) }).collect())
}

/// The canaries keep their number, soak and approval.
fn drop_unmatched_selector(canary: &mut Canary, targets: &[Target], fleet: &Fleet) {
    let Ok(selector) = canary.selector.parse::<LabelSelector>() else { return };
    if !targets.iter().filter_map(|target| fleet.target(target)).any(|node| selector.matches(&node.labels)) {
        canary.selector.clear();
    }
}

/// Moves the canaries to the front. Ready nodes are chosen first, so that an offline one holds up no other.
fn lead_with_canaries(canary: &Canary, targets: &mut [Target], fleet: &Fleet) -> Result<Canaries, PlanError> {
    let selector: LabelSelector = canary.selector.parse().map_err(PlanError::Policy)?;
    let any = canary.selector.trim().is_empty();
    let eligible = |target: &Target| any || fleet.target(target).is_some_and(|node| selector.matches(&node.labels));
    let mut candidates: Vec<_> = targets.iter().filter(|target| eligible(target)).collect();
    if candidates.is_empty() {
        return Err(PlanError::NoCanary(canary.selector.clone()));
    }
    let count = canary.nodes.map_or(if any { 1 } else { candidates.len() }, |nodes| nodes.of(targets.len()));
    let count = count.min(candidates.len());
    candidates.sort_by_key(|target| !fleet.target(target).is_some_and(|node| node.is_ready()));
    let chosen: HashMap<_, _> = candidates.iter().zip(0..count).map(|(it, place)| (it.name.clone(), place)).collect();
    targets.sort_by_cached_key(|target| chosen.get(&target.name).copied().unwrap_or(count));

    let among = targets.iter().take_while(|target| eligible(target)).count();
    let reserves = positions::write((among..targets.len()).filter(|&position| eligible(&targets[position])).collect());
    Ok(Canaries { count: count as u32, among: among as u32, reserves, required: false })
}

//! Puts a job to its live plugins, and has the rollout machine forecast the rollout that they plan.

use std::collections::HashMap;
use std::sync::Arc;

use phasegate_api::{GuardMode, JobRef, JobWait, NodeRollout, Target};
use phasegate_contract::{ObjectRef, Policy, Timestamp};
use phasegate_controller::rollouts::{ask_plugins, plugins};
use phasegate_controller::{LoadFailure, Observer};
use phasegate_rollout::forecast::{self, PlannedNode};
use phasegate_rollout::{Fleet, PlanError, Query, new_rollout};
use phasegate_sandbox::{CallError, Owner, frozen_job};
use serde::Serialize;
use serde_json::Value;

use crate::kinds::Served;

pub(super) struct Nodes {
    pub fleet: Fleet,
    pub json: HashMap<String, Arc<str>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub job: JobRef,
    pub plugin: String,
    pub guards: Vec<String>,
    pub policy: Policy,
    /// The operator's windows and topology limits, which bind as well.
    pub operator_limits: Policy,
    /// What would hold the whole job if it started now.
    pub waits: Vec<JobWait>,
    /// In the order in which they would run.
    pub nodes: Vec<PlannedNode>,
    /// Why the job would fail even if all of its work went well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_fail: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ForecastError {
    #[error("cannot load the live plugins")]
    Load(#[from] LoadFailure),
    #[error("plugin {0} is not running")]
    NotRunning(String),
    #[error("plugin {plugin} has no plan for a new {kind} yet")]
    NoPlan { plugin: String, kind: String },
    /// `why` is in the plugin's own words.
    #[error("{job} is invalid: {why}")]
    Refused { job: Box<JobRef>, why: String },
    #[error("{job} is invalid")]
    Invalid { job: Box<JobRef>, source: PlanError },
    #[error("plugin {plugin} cannot plan {job}")]
    PlanFailed { plugin: String, job: Box<JobRef>, source: CallError },
    #[error(transparent)]
    Rollout(#[from] forecast::ForecastError),
}

/// `job` is the job as the host would first see it.
pub(super) async fn forecast(
    observer: &Observer,
    served: &Served,
    job: Value,
    nodes: &Nodes,
) -> Result<Forecast, ForecastError> {
    let mut stack = observer.stack(&served.kind).await?;
    stack.guards.retain(|guard| guard.mode == GuardMode::Enforce);
    let owner = stack.owner.as_ref().ok_or_else(|| ForecastError::NotRunning(served.plugin.clone()))?;
    let json: Arc<str> = job.to_string().into();
    let rollout = plan(observer, owner, job, &nodes.fleet).await?;

    let (stack, reference, json) = (&stack, &rollout.spec.job, &json);
    let ask = |query: Query| {
        observer.dry_run(reference, &owner.kind, move |calls| {
            let (query, node) = (query.clone(), |target: &Target| nodes.json.get(&target.name).cloned());
            async move { ask_plugins(stack, &*calls, query, || Some(json.clone().into()), node).await }
        })
    };
    let plugins = plugins(stack, owner);
    let forecast = forecast::forecast(&rollout, &nodes.json, &plugins, Timestamp::now(), ask).await?;
    let Policy { windows, topology, .. } = plugins.operator;
    Ok(Forecast {
        job: reference.clone(),
        plugin: owner.plugin.name().into(),
        guards: stack.guards.iter().map(|guard| guard.name.clone()).collect(),
        policy: rollout.spec.policy.clone(),
        operator_limits: Policy { windows, topology, ..Policy::default() },
        waits: forecast.waits,
        nodes: forecast.nodes,
        would_fail: forecast.would_fail,
    })
}

async fn plan(observer: &Observer, owner: &Owner, job: Value, fleet: &Fleet) -> Result<NodeRollout, ForecastError> {
    let (reference, json): (JobRef, Arc<str>) = (ObjectRef::of(&job).into(), job.to_string().into());
    let call = observer.dry_run(&reference, &owner.kind, |calls| {
        let json = json.clone();
        async move { owner.plugin.plan_rollout(&calls.env, json).await.result }
    });
    let (plugin, named) = (owner.plugin.name().to_owned(), Box::new(reference.clone()));
    let plan = match call.await {
        Ok(Some(plan)) => plan,
        Ok(None) => return Err(ForecastError::NoPlan { plugin, kind: reference.kind }),
        Err(CallError::Plugin(why)) => return Err(ForecastError::Refused { job: named, why }),
        Err(source) => return Err(ForecastError::PlanFailed { plugin, job: named, source }),
    };
    new_rollout(reference, frozen_job(job, &owner.kind), &plan, &owner.plugin.config().rollout, fleet)
        .map_err(|source| ForecastError::Invalid { job: named, source })
}

//! Puts a job to its live plugins, and has the rollout machine forecast the rollout that they plan.

use std::sync::Arc;

use phasegate_api::{GuardMode, JobRef, JobWait, NodeRollout, NodeRolloutSpec, Target};
use phasegate_contract::{ObjectRef, Policy, Timestamp};
use phasegate_controller::rollouts::{ask_plugins, plugins};
use phasegate_controller::{LoadFailure, Observer};
use phasegate_rollout::forecast::{self, PlannedNode};
use phasegate_rollout::{Fleet, PlanError, Query, WaveView, new_rollout};
use phasegate_sandbox::{CallError, Guard, Owner, Plugin, Stack, frozen_job};
use serde::Serialize;
use serde_json::Value;

use super::audit::{Audit, audit};
use crate::kinds::Served;
use crate::node::Nodes;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub job: JobRef,
    pub plugin: String,
    /// Those that enforce.
    pub guards: Vec<String>,
    /// Without one, the job has no nodes and no policy, and its guards can only hold its start.
    pub has_rollout: bool,
    pub policy: Policy,
    /// The operator's windows, topology limits and bounds, which bind as well.
    pub operator_limits: Policy,
    /// What would hold the whole job if it started now.
    pub waits: Vec<JobWait>,
    /// In the order in which they would run.
    pub nodes: Vec<PlannedNode>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<WaveView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audits: Vec<Audit>,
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

/// `job` is the job as the host would first see it, and `candidate` a guard that has not been pushed.
pub(super) async fn forecast(
    observer: &Observer,
    served: &Served,
    job: Value,
    nodes: &Nodes,
    candidate: Option<&Arc<Plugin>>,
) -> Result<Forecast, ForecastError> {
    let Stack { owner, guards } = observer.stack_with(&served.kind, candidate).await?;
    let owner = owner.ok_or_else(|| ForecastError::NotRunning(served.plugin.clone()))?;
    let (guards, auditors): (Vec<_>, Vec<_>) = guards.into_iter().partition(|guard| guard.mode == GuardMode::Enforce);
    let stack = Stack { owner: Some(owner.clone()), guards };
    let (reference, json): (JobRef, Arc<str>) = (ObjectRef::of(&job).into(), job.to_string().into());
    let ask = |stack: &Stack, query: Query| {
        let (stack, json) = (stack.clone(), &json);
        observer.dry_run(&reference, &owner.kind, move |calls| {
            let (stack, query) = (stack.clone(), query.clone());
            let node = |target: &Target| nodes.json.get(&target.name).cloned();
            async move { ask_plugins(&stack, &*calls, query, || Some(json.clone().into()), node).await }
        })
    };

    let operator = &owner.plugin.config().rollout;
    let mut result = Forecast {
        job: reference.clone(),
        plugin: owner.plugin.name().into(),
        guards: stack.guards.iter().map(|guard| guard.name.clone()).collect(),
        has_rollout: served.has_rollouts(),
        operator_limits: Policy {
            windows: operator.windows.clone(),
            topology: operator.topology.clone(),
            bounds: operator.bounds.clone(),
            ..Policy::default()
        },
        ..Forecast::default()
    };
    let (mut frozen_job, mut taking_part) = (String::new(), Vec::new());
    if result.has_rollout {
        let rollout = plan(observer, &owner, job, &nodes.fleet).await?;
        let plugins = plugins(&stack, &owner);
        let planned = forecast::forecast(&rollout, &nodes.json, &plugins, Timestamp::now(), |query| ask(&stack, query));
        let forecast::Forecast { waits, mut nodes, waves, would_fail } = planned.await?;
        let NodeRolloutSpec { policy, targets, frozen_job: frozen, .. } = rollout.spec;
        taking_part
            .extend(targets.into_iter().zip(&nodes).filter(|(_, node)| node.outcome.takes_part()).map(|it| it.0));
        frozen_job = frozen.to_string();
        if !policy.waves.is_empty() {
            nodes.sort_by_key(|node| node.wave.unwrap_or(u32::MAX));
        }
        result = Forecast { policy, waits, nodes, waves, would_fail, ..result };
    } else {
        for plugin in result.guards.clone() {
            let hold = forecast::hold_of(ask(&stack, Query::Gate { plugin: plugin.clone() }).await);
            result.waits.extend(hold.map(|reason| JobWait { plugin, reason, ..JobWait::default() }));
        }
    }
    for guard in auditors {
        let alone = Stack { owner: None, guards: vec![Guard { mode: GuardMode::Enforce, ..guard.clone() }] };
        result.audits.push(audit(&guard.name, &frozen_job, &taking_part, |query| ask(&alone, query)).await);
    }
    Ok(result)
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

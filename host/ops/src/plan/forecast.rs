//! Puts a job to its live plugins, and has the rollout machine forecast the rollout that they plan.

use std::sync::Arc;

use phasegate_api::{GuardMode, JobRef, JobWait, NodeRollout, NodeRolloutSpec, Target};
use phasegate_contract::{NodeSelection, ObjectRef, Policy, Timestamp};
use phasegate_controller::rollouts::{ask_plugins, plugins};
use phasegate_controller::{LoadFailure, Observer};
use phasegate_rollout::forecast::{self, PlannedNode};
use phasegate_rollout::{Fleet, PlanError, Query, WaveView, new_rollout, select};
use phasegate_sandbox::{CallError, Guard, Owner, Plugin, Stack, Start, frozen_job};
use serde::Serialize;
use serde_json::Value;

use super::audit::{Audit, audit};
use crate::children::Maker;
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
    /// The nodes that are not Ready, and that the job's parent would keep for a later job.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<String>,
    /// What the status of a job without nodes would say at first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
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
    maker: Maker,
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
        let (rollout, later) = plan(observer, &owner, job, maker, &nodes.fleet).await?;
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
        let would_fail = would_fail.filter(|_| maker == Maker::User || !nodes.is_empty());
        result = Forecast { policy, waits, nodes, later, waves, would_fail, ..result };
    } else {
        match start(observer, &owner, job).await {
            Ok(Start::GoesOn(stated)) => result.start = stated,
            Ok(Start::Fails(why)) => result.would_fail = Some(why),
            Ok(Start::Invalid(why)) => return Err(ForecastError::Refused { job: reference.clone().into(), why }),
            // The host would hold the job and ask again.
            Err(error) => {
                result.waits.push(JobWait {
                    plugin: result.plugin.clone(),
                    reason: error.to_string(),
                    ..JobWait::default()
                });
            }
        }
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

async fn start(observer: &Observer, owner: &Owner, job: Value) -> Result<Start, CallError> {
    let reference: JobRef = ObjectRef::of(&job).into();
    let decide = |job: Arc<str>| {
        observer.dry_run(&reference, &owner.kind, move |calls| {
            let job = job.clone();
            async move { owner.plugin.handle_phase(&calls.env, job, &[]).await }
        })
    };
    Start::of(job, &owner.kind, decide).await
}

/// The job's rollout, and the nodes that its maker would keep for later.
async fn plan(
    observer: &Observer,
    owner: &Owner,
    job: Value,
    maker: Maker,
    fleet: &Fleet,
) -> Result<(NodeRollout, Vec<String>), ForecastError> {
    let (reference, json): (JobRef, Arc<str>) = (ObjectRef::of(&job).into(), job.to_string().into());
    let call = observer.dry_run(&reference, &owner.kind, |calls| {
        let json = json.clone();
        async move { owner.plugin.plan_rollout(&calls.env, json).await.result }
    });
    let (plugin, named) = (owner.plugin.name().to_owned(), Box::new(reference.clone()));
    let mut plan = match call.await {
        Ok(Some(plan)) => plan,
        Ok(None) => return Err(ForecastError::NoPlan { plugin, kind: reference.kind }),
        Err(CallError::Plugin(why)) => return Err(ForecastError::Refused { job: named, why }),
        Err(source) => return Err(ForecastError::PlanFailed { plugin, job: named, source }),
    };
    let invalid = |source| ForecastError::Invalid { job: named.clone(), source };
    let mut later = Vec::new();
    if maker == (Maker::Parent { ready_only: true }) {
        let is_ready = |name: &String| fleet.get(name).is_some_and(|node| node.is_ready());
        let ready;
        (ready, later) = select(&plan.nodes, fleet).map_err(invalid)?.into_iter().map(|it| it.name).partition(is_ready);
        plan.nodes = NodeSelection::Names(ready);
    }
    let rollout = new_rollout(reference, frozen_job(job, &owner.kind), &plan, &owner.plugin.config().rollout, fleet);
    Ok((rollout.map_err(invalid)?, later))
}

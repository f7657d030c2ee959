//! Answers the machine's queries, from the cache and from plugins.

use std::sync::Arc;

use phasegate_api::{Edition, JobRef, NodeRollout, Target};
use phasegate_cluster::{Interest, Object, scope};
use phasegate_rollout::{Answer, CallFailure, JobState, JobView, Plugins, Query, without_our_cordon};
use phasegate_sandbox::{Caller, Failure, GateAnswer, GatedJob, OnGuardFailure, Owner, Stack, frozen_job};

use super::stores::Stores;
use crate::calls::Calls;
use crate::host::Host;
use crate::rivals::rival;
use crate::{authors, gitops};

/// The job and its plugins. A change to either makes `interest` stale.
pub(super) fn job_view(host: &Host, stores: &Stores, job: &JobRef, interest: &Arc<Interest>) -> JobView {
    let stack = host.registry.stack(&job.kind(), interest);
    let kind = stack.owner.as_ref().map(|owner| &owner.kind);
    let read = stores.check_current(interest).and_then(|()| read_job(host, job, &stack, interest));
    let edition = read.iter().flatten().next().map(|job| edition(job));
    let would_return = read.iter().flatten().any(|job| gitops::would_return(job));
    let state = match read {
        Err(cause) => JobState::Unknown(cause),
        Ok(None) => JobState::Gone,
        Ok(Some(job)) if job.deleting => JobState::Deleting,
        Ok(Some(job)) if kind.is_some_and(|kind| kind.is_final(&job.string_at(&kind.phase_field))) => JobState::Final,
        Ok(Some(job)) => kind.and_then(|kind| rival(&job, kind)).map_or(JobState::Active, JobState::Unknown),
    };
    let owner = stack.owner.as_ref().filter(|owner| !owner.removed);
    JobView { state, edition, would_return, plugins: owner.map(|owner| plugins(&stack, owner).into()) }
}

/// A stack as the machine knows it.
pub fn plugins(stack: &Stack, owner: &Owner) -> Plugins {
    let operator = owner.plugin.config().rollout.clone();
    Plugins { gates: stack.gate_names(), operator, judge_health: stack.judges_health() }
}

/// Puts a query to the plugins that run now, with the job and the nodes as the cache has them.
pub(super) async fn ask_live_plugins(
    host: &Arc<Host>,
    stores: &Stores,
    job: &JobRef,
    query: Query,
    interest: &Arc<Interest>,
) -> Answer {
    let stack = host.registry.stack(&job.kind(), interest);
    let Some(owner) = stack.owner.as_ref().filter(|owner| !owner.removed) else {
        return Answer::Failed(vanished(format!("no plugin serves {}", job.kind)));
    };
    let calls = Calls::new(host, job, &owner.kind, interest);
    let live_job = || read_job(host, job, &stack, interest).ok()?;
    if query == Query::Plan {
        return plan(host, owner, &calls, live_job(), interest).await.unwrap_or_else(Answer::Failed);
    }
    let gated_job = || {
        let (live, rollout) = (live_job()?, stores.rollouts.peek(None, &NodeRollout::name_for(job))?);
        let rollout = rollout.view::<NodeRollout>().ok()?;
        let is_edited = edition(&live) != Edition::of(&rollout.spec.frozen_job);
        Some(if is_edited { GatedJob::edited(live.json(), &rollout.spec) } else { live.json().into() })
    };
    // For other queries, the machine itself follows the nodes.
    let follows_nodes = matches!(query, Query::Health { .. });
    let node = |Target { name, uid, .. }: &Target| {
        let found =
            if follows_nodes { stores.nodes.get(None, name, interest).ok()? } else { stores.nodes.peek(None, name) };
        Some(found.filter(|node| node.uid == *uid)?.json())
    };
    ask_plugins(&stack, &calls, query, gated_job, node).await
}

async fn plan(
    host: &Host,
    owner: &Owner,
    calls: &Calls,
    job: Option<Arc<Object>>,
    interest: &Arc<Interest>,
) -> Result<Answer, CallFailure> {
    let (job, plugin) = (job.ok_or_else(|| vanished("the job is gone".into()))?, &owner.plugin);
    let plan = calls.finish(plugin, plugin.plan_rollout(&calls.env, job.json()).await);
    let plan = plan.map_err(|error| failed(Failure { plugin: plugin.name().into(), error }))?;
    let plan = plan.ok_or_else(|| vanished(format!("plugin {:?} gives no plan for it", plugin.name())))?;
    let objection = authors::objection(host, owner, &job, &plan, interest).unwrap_or_else(|cause| Some(cause.0));
    objection.map_or(Ok(()), |why| Err(vanished(why)))?;
    Ok(Answer::Plan { frozen_job: frozen_job(job.value(), &owner.kind), plan: plan.into() })
}

pub(crate) fn edition(job: &Object) -> Edition {
    Edition::new(job.generation, job.annotations().iter().map(|(key, value)| (key, value.as_str())))
}

/// Puts a query to a job's plugins, for the host and for a forecast alike. `live_job` and `node` give the JSON of what
/// the query is about, if it still exists.
pub async fn ask_plugins(
    stack: &Stack,
    caller: &impl Caller,
    query: Query,
    live_job: impl Fn() -> Option<GatedJob>,
    node: impl Fn(&Target) -> Option<Arc<str>>,
) -> Answer {
    let node = |target: &Target| node(target).ok_or_else(|| vanished(format!("node {} is gone", target.name)));
    let answer = async {
        match (query, &stack.owner) {
            (Query::Gate { plugin }, _) => {
                let job = live_job().ok_or_else(|| vanished("the job is gone".into()))?;
                let GateAnswer { passage, used_time } = stack.gate(caller, &plugin, job).await;
                Ok(Answer::Gate { passage: passage.map_err(failed)?, used_time })
            }
            (Query::Verdicts { frozen_job, nodes, pass_over_failing_guards }, _) => {
                let nodes = nodes.iter().map(node).collect::<Result<Vec<_>, _>>()?;
                let on_failure =
                    if pass_over_failing_guards { OnGuardFailure::PassOver } else { OnGuardFailure::FailBatch };
                stack
                    .verdicts(caller, &frozen_job.into(), &nodes, on_failure)
                    .await
                    .map(Answer::Verdicts)
                    .map_err(failed)
            }
            (Query::Steps { frozen_job, stage, nodes }, Some(owner)) => {
                let with_json = |(target, results)| Ok((node(&target)?, results));
                let targets = nodes.into_iter().map(with_json).collect::<Result<_, _>>()?;
                owner.steps(caller, &frozen_job.into(), &stage, targets).await.map(Answer::Steps).map_err(failed)
            }
            (Query::Recheck { frozen_job, tasks }, _) => {
                let job = live_job().ok_or_else(|| vanished("the job is gone".into()))?;
                let with_json = |(target, steps)| Ok((without_our_cordon(node(&target)?), steps));
                let tasks = tasks.into_iter().map(with_json).collect::<Result<_, _>>()?;
                stack.recheck(caller, job, &frozen_job.into(), tasks).await.map(Answer::Verdicts).map_err(failed)
            }
            (Query::Health { frozen_job, nodes }, _) => {
                let job = live_job().ok_or_else(|| vanished("the job is gone".into()))?;
                // A node that has left the cluster cannot be judged, and must not hold the soak for ever.
                let nodes: Vec<_> = nodes.iter().filter_map(|target| node(target).ok()).collect();
                let ruling = stack.health(caller, job, &frozen_job.into(), &nodes).await.map_err(failed)?;
                Ok(Answer::Verdicts(vec![ruling]))
            }
            (Query::Job | Query::Plan | Query::Steps { .. } | Query::StepObject(_), _) => {
                Err(vanished("no plugin can answer".into()))
            }
        }
    };
    answer.await.unwrap_or_else(Answer::Failed)
}

fn read_job(host: &Host, job: &JobRef, stack: &Stack, interest: &Arc<Interest>) -> Result<Option<Arc<Object>>, String> {
    // The plugin's own version of the kind is the one that the job loop watches.
    let kind = stack.owner.as_ref().map_or_else(|| job.kind(), |owner| owner.kind.kind());
    let found = host.cache.store(&scope(kind)).get(job.namespace.as_deref(), &job.name, interest);
    Ok(found.map_err(|cause| cause.0)?.filter(|found| found.uid == job.uid))
}

pub(super) fn failed(Failure { plugin, error }: Failure) -> CallFailure {
    CallFailure { plugin, reason: error.to_string(), transient: error.is_transient() }
}

/// What the query was about went away after the machine asked. The machine is about to hear of that.
pub(super) fn vanished(reason: String) -> CallFailure {
    CallFailure { plugin: String::new(), reason, transient: true }
}

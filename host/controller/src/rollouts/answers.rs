//! Answers the machine's queries, from the cache and from plugins.

use std::sync::Arc;

use phasegate_api::{JobRef, Target};
use phasegate_cluster::{Interest, Object, Store, scope};
use phasegate_rollout::{Answer, CallFailure, JobState, JobView, Plugins, Query};
use phasegate_sandbox::{Caller, Failure, GateAnswer, OnGuardFailure, Stack};

use crate::calls::Calls;
use crate::host::Host;

/// The job and its plugins. A change to either makes `interest` stale.
pub(super) fn job_view(host: &Host, job: &JobRef, interest: &Arc<Interest>) -> JobView {
    let stack = host.registry.stack(&job.kind(), interest);
    let kind = stack.owner.as_ref().map(|owner| &owner.kind);
    let state = match read_job(host, job, &stack, interest) {
        Err(cause) => JobState::Unknown(cause),
        Ok(None) => JobState::Gone,
        Ok(Some(job)) if job.deleting => JobState::Deleting,
        Ok(Some(job)) if kind.is_some_and(|kind| kind.is_final(&job.string_at(&kind.phase_field))) => JobState::Final,
        Ok(Some(_)) => JobState::Active,
    };
    let owner = stack.owner.as_ref().filter(|owner| !owner.removed);
    let plugins = owner.map(|it| Plugins { gates: stack.gate_names(), operator: it.plugin.config().rollout.clone() });
    JobView { state, plugins: plugins.map(Box::new) }
}

/// Puts a query to the plugins that run now, with the job and the nodes as the cache has them.
pub(super) async fn ask_live_plugins(
    host: &Arc<Host>,
    nodes: &Store,
    job: &JobRef,
    query: Query,
    interest: &Arc<Interest>,
) -> Answer {
    let stack = host.registry.stack(&job.kind(), interest);
    let Some(owner) = stack.owner.as_ref().filter(|owner| !owner.removed) else {
        return Answer::Failed(vanished(format!("no plugin serves {}", job.kind)));
    };
    let live_job = || Some(read_job(host, job, &stack, interest).ok()??.json());
    let node = |target: &Target| Some(nodes.peek(None, &target.name).filter(|node| node.uid == target.uid)?.json());
    ask_plugins(&stack, &Calls::new(host, job, &owner.kind, interest), query, live_job, node).await
}

/// Puts a query to a job's plugins, for the host and for a forecast alike. `live_job` and `node` give the JSON of what
/// the query is about, if it still exists.
pub async fn ask_plugins(
    stack: &Stack,
    caller: &impl Caller,
    query: Query,
    live_job: impl Fn() -> Option<Arc<str>>,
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
            (Query::Job | Query::Steps { .. }, _) => Err(vanished("no plugin can answer".into())),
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

fn failed(Failure { plugin, error }: Failure) -> CallFailure {
    CallFailure { plugin, reason: error.to_string(), transient: error.is_transient() }
}

/// What the query was about went away after the machine asked. The machine is about to hear of that.
fn vanished(reason: String) -> CallFailure {
    CallFailure { plugin: String::new(), reason, transient: true }
}

//! Tries a new version on the live jobs and their stages before it replaces the running one.
//!
//! Its answers are discarded. It is refused only for a failure that the running version does not
//! share, so that one bad job cannot block the reload that might mend it.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Node;
use phasegate_api::{JobRef, NodeRollout, World};
use phasegate_cluster::{Interest, Object, scope};
use phasegate_sandbox::{CallError, Env, Plugin};
use tokio::time::{Instant, timeout, timeout_at};

use super::{LoadFailure, Owner};
use crate::calls::Calls;
use crate::host::Host;

/// Most jobs tried, unfinished ones first.
const MAX_JOBS: usize = 1000;
/// Nodes tried for each job.
const MAX_NODES: usize = 5;
/// How long a trial waits for watches that the new version is the first to need.
const SYNC_DEADLINE: Duration = Duration::from_secs(10);

pub async fn run(host: &Arc<Host>, candidate: &Arc<Plugin>, running: Option<&Arc<Plugin>>) -> Result<(), LoadFailure> {
    let claim = Owner::new(candidate.clone());
    if let Some(claim) = &claim {
        let jobs = host.cache.store(&scope(claim.kind.kind()));
        if timeout(SYNC_DEADLINE, jobs.synced()).await.is_err() {
            let cause = jobs.unavailable().map(|cause| cause.0).unwrap_or_default();
            let message = format!("{cause}; `phasegate plugin push` applies the role that a plugin needs");
            return Err(LoadFailure::passing("JobsUnreadable", message));
        }
    }
    let Some(running) = running else { return Ok(()) };
    check_succession(host, claim.as_ref(), running)?;
    if candidate.digest() == running.digest() && candidate.config().settings == running.config().settings {
        return Ok(());
    }
    let owners = claim.map(|claim| vec![claim]).unwrap_or_else(|| {
        let served = host.registry.owners(&Interest::new()).into_iter();
        served.filter(|owner| candidate.config().guards(&owner.kind.kind())).collect()
    });
    let mut trials = Vec::new();
    for owner in owners {
        for job in host.cache.store(&scope(owner.kind.kind())).all() {
            let finished = owner.kind.is_final(&job.string_at(&owner.kind.phase_field));
            trials.push(Trial { host: host.clone(), owner: owner.clone(), job, finished });
        }
    }
    trials.sort_by_key(|trial| trial.finished);
    trials.truncate(MAX_JOBS);
    let deadline = Instant::now() + SYNC_DEADLINE;
    let concurrency = candidate.config().limits.concurrent_calls.get() as usize;
    let trials = futures::stream::iter(trials).map(Ok);
    trials.try_for_each_concurrent(concurrency, |trial| trial.compare(candidate, running, deadline)).await
}

/// Jobs must not be left with a finalizer that nothing will lift.
fn check_succession(host: &Host, claim: Option<&Owner>, running: &Arc<Plugin>) -> Result<(), LoadFailure> {
    let Some(owner) = Owner::new(running.clone()) else { return Ok(()) };
    let (kind, Some(finalizer)) = (owner.kind.kind(), owner.finalizer()) else { return Ok(()) };
    if claim.is_some_and(|claim| claim.kind.kind().same_resource(&kind) && claim.finalizer() == Some(finalizer)) {
        return Ok(());
    }
    match host.cache.store(&scope(kind)).all().iter().find(|job| job.has_finalizer(finalizer)) {
        Some(job) => Err(LoadFailure::passing(
            "FinalizerOrphaned",
            format!("the new version would never lift finalizer {finalizer:?}, which {} still has", job.reference()),
        )),
        None => Ok(()),
    }
}

struct Trial {
    host: Arc<Host>,
    owner: Owner,
    job: Arc<Object>,
    finished: bool,
}

impl Trial {
    async fn compare(self, candidate: &Plugin, running: &Plugin, deadline: Instant) -> Result<(), LoadFailure> {
        let failures = self.failures(candidate, deadline).await;
        if failures.is_empty() {
            return Ok(());
        }
        let shared = self.failures(running, deadline).await;
        match failures.into_iter().find(|(call, _)| shared.iter().all(|(other, _)| other != call)) {
            Some((call, error)) => {
                let message = format!("the new version fails in {call} on {}: {error}", self.job.reference());
                let may_pass = matches!(error, CallError::Unavailable(_));
                Err(LoadFailure { reason: "TrialFailed", message, may_pass })
            }
            None => Ok(()),
        }
    }

    /// Each call that fails, by name.
    async fn failures(&self, plugin: &Plugin, deadline: Instant) -> Vec<(String, CallError)> {
        loop {
            let interest = Interest::new();
            let calls = Calls::new(&self.host, &JobRef::from(self.job.reference()), &self.owner.kind, &interest);
            let results = self.call_all(plugin, &calls.env).await.into_iter();
            let failures: Vec<_> = results.filter_map(|(call, error)| Some((call, error?))).collect();
            let incomplete = failures.iter().any(|(_, error)| matches!(error, CallError::Unavailable(_)));
            if !incomplete || timeout_at(deadline, interest.changed()).await.is_err() {
                return failures;
            }
        }
    }

    async fn call_all(&self, plugin: &Plugin, env: &Env) -> Vec<(String, Option<CallError>)> {
        let (job, world) = (|| self.job.json(), plugin.world());
        let mut results = Vec::new();
        if world != World::Guard {
            results.push(match self.job.deleting {
                true => ("finalize".into(), plugin.finalize(env, job(), &[]).await.result.err()),
                false => ("handle-phase".into(), plugin.handle_phase(env, job(), &[]).await.result.err()),
            });
        }
        if world == World::Job || self.finished || self.job.deleting {
            return results;
        }
        results.push(("can-downstream-phase".into(), plugin.can_downstream_phase(env, job()).await.result.err()));
        let rollout =
            self.host.cache.store_of::<NodeRollout>().peek(None, &NodeRollout::name_for(&self.job.reference().into()));
        let Some(rollout) = rollout.and_then(|rollout| rollout.view::<NodeRollout>().ok()) else {
            if world == World::NodeJob {
                results.push(("plan-rollout".into(), plugin.plan_rollout(env, job()).await.result.err()));
            }
            return results;
        };
        let frozen: Arc<str> = rollout.spec.frozen_job.to_string().into();
        let all_nodes = self.host.cache.store_of::<Node>();
        // The last targets are the ones most likely still to come.
        let targets = rollout.spec.targets.iter().rev().filter_map(|target| all_nodes.peek(None, &target.name));
        let nodes: Vec<_> = targets.take(MAX_NODES).map(|node| node.json()).collect();
        results.push((
            "validate-nodes".into(),
            plugin.validate_nodes(env, frozen.clone(), nodes.clone()).await.result.err(),
        ));
        for stage in rollout.spec.stages.iter().filter(|_| world == World::NodeJob) {
            let targets = nodes.iter().map(|node| (node.clone(), Vec::new())).collect();
            let planned = plugin.plan_tasks(env, frozen.clone(), &stage.name, targets).await.result;
            let error =
                planned.map_or_else(Some, |tasks| tasks.into_iter().find_map(Result::err).map(CallError::Plugin));
            results.push((format!("plan-tasks for stage {:?}", stage.name), error));
        }
        results
    }
}

//! Removes a plugin: its ConfigMap at once, and the rest when no job needs its clean-up.

use phasegate_api::names::label;
use phasegate_contract::ObjectRef;
use serde_json::{Value, json};

use crate::cluster::{self, Cluster, MAX_ATTEMPTS, core_kind, own_kind};
use crate::event::{Event, Report};
use crate::objects::INSTALLED_FOR;
use crate::status::state_of;
use crate::{finalizers, package};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no plugin {plugin} in namespace {namespace}; see `phasegate plugin list`")]
    NotFound { plugin: String, namespace: String },
    #[error("the plugin's rollouts keep changing; run the command again")]
    RolloutsKeepChanging,
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

pub enum Removal {
    Complete,
    /// The plugin starts no more work, but stays to clean up after these jobs.
    Deferred(Vec<ObjectRef>),
}

/// With `force`, the plugin's jobs lose its finalizer without their clean-up, and their rollouts are cancelled.
pub async fn remove(cluster: &mut Cluster, name: &str, force: bool, report: Report<'_>) -> Result<Removal, Error> {
    cluster.check_installed().await?;
    let namespace = cluster.namespace.clone();
    let config_map = package::live(cluster, name).await?;
    let status = cluster.get(&own_kind("PluginStatus"), Some(&namespace), name).await?;
    let roles = cluster.roles(&format!("{INSTALLED_FOR}={name}")).await?;
    if config_map.is_none() && status.is_none() && roles.is_empty() {
        return Err(Error::NotFound { plugin: name.into(), namespace });
    }
    if let Some(config_map) = &config_map {
        cluster.delete(config_map).await?;
    }

    let state = status.as_ref().map(state_of);
    if let Some((kind, finalizer)) = state.as_ref().and_then(finalizers::held_by) {
        let jobs = finalizers::holders(cluster, &kind, &finalizer).await?;
        if !jobs.is_empty() && !force {
            return Ok(Removal::Deferred(jobs.iter().map(ObjectRef::of).collect()));
        }
        cancel_rollouts(cluster, &jobs, report).await?;
        for job in &jobs {
            finalizers::release(cluster, job, &finalizer).await?;
        }
        if !jobs.is_empty() {
            report(Event::CleanUpSkipped(jobs.iter().map(ObjectRef::of).collect()));
        }
    }
    for (kind, finalizer) in state.iter().filter(|_| force).flat_map(finalizers::held_on_children) {
        for child in finalizers::holders(cluster, &kind, &finalizer).await? {
            finalizers::release(cluster, &child, &finalizer).await?;
        }
    }

    let revisions = format!("{}={name}", label::REVISION_OF);
    let revisions = cluster.list(&core_kind("ConfigMap"), Some(&namespace), &revisions).await?;
    for object in revisions.iter().chain(&status).chain(&roles) {
        cluster.delete(object).await?;
    }
    Ok(Removal::Complete)
}

/// The rollouts are not deleted, so that the host still lifts their cordons and finished work stays on record.
async fn cancel_rollouts(cluster: &Cluster, jobs: &[Value], report: Report<'_>) -> Result<(), Error> {
    let is_running = |rollout: &Value| {
        rollout["status"]["conclusion"].is_null()
            && rollout["spec"]["cancelled"] != true
            && jobs.iter().any(|job| job["metadata"]["uid"] == rollout["spec"]["job"]["uid"])
    };
    for _ in 0..MAX_ATTEMPTS {
        let mut rollouts = cluster.list(&own_kind("NodeRollout"), None, "").await?;
        rollouts.retain(is_running);
        if rollouts.is_empty() {
            return Ok(());
        }
        for rollout in &rollouts {
            if cluster.patch(rollout, json!({"spec": {"cancelled": true}})).await?.is_some() {
                report(Event::RolloutCancelled(ObjectRef::of(rollout)));
            }
        }
    }
    Err(Error::RolloutsKeepChanging)
}

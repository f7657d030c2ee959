//! Removes a plugin: its ConfigMap at once, and the rest when no job needs its clean-up.

use std::time::{Duration, Instant};

use phasegate_api::names::label;
use phasegate_api::{JobRef, NodeRollout, NodeTask};
use phasegate_contract::{Kind, ObjectRef};
use serde_json::{Value, json};

use crate::cluster::{self, Cluster, MAX_ATTEMPTS, core_kind, own_kind};
use crate::event::{Event, Report};
use crate::objects::INSTALLED_FOR;
use crate::status::state_of;
use crate::{finalizers, package, webhook};

const REMOVAL_WAIT: Duration = Duration::from_secs(5);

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

    if force && config_map.is_some() {
        await_removal(cluster, name).await?;
    }

    let state = status.as_ref().map(state_of);
    if let Some((kind, finalizer)) = state.as_ref().and_then(finalizers::held_by) {
        let jobs = finalizers::holders(cluster, &kind, &finalizer).await?;
        let tasks = tasks_with_object_steps(cluster, &kind).await?;
        let mut waiting: Vec<_> = jobs.iter().map(ObjectRef::of).collect();
        for task in &tasks {
            let is_new = waiting.iter().all(|job| job.uid != task.spec.job.uid);
            waiting.extend(is_new.then(|| task.spec.job.clone().into()));
        }
        if !waiting.is_empty() && !force {
            return Ok(Removal::Deferred(waiting));
        }
        cancel_rollouts(cluster, &jobs, report).await?;
        abandon_object_steps(cluster, tasks, report).await?;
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

    webhook::cover(cluster, name, &[]).await?;
    let revisions = format!("{}={name}", label::REVISION_OF);
    let revisions = cluster.list(&core_kind("ConfigMap"), Some(&namespace), &revisions).await?;
    for object in revisions.iter().chain(&status).chain(&roles) {
        cluster.delete(object).await?;
    }
    Ok(Removal::Complete)
}

/// A host that has not seen the removal yet would put back each finalizer that is taken off. One that is down puts back
/// none, so the wait is short.
async fn await_removal(cluster: &Cluster, name: &str) -> Result<(), Error> {
    let deadline = Instant::now() + REMOVAL_WAIT;
    while let Some(status) = cluster.get(&own_kind("PluginStatus"), Some(&cluster.namespace), name).await? {
        if state_of(&status).removal().is_some() || Instant::now() >= deadline {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

async fn tasks_with_object_steps(cluster: &Cluster, kind: &Kind) -> Result<Vec<NodeTask>, Error> {
    let tasks = cluster.list(&own_kind("NodeTask"), None, "").await?.into_iter();
    let tasks = tasks.filter_map(|task| serde_json::from_value::<NodeTask>(task).ok());
    Ok(tasks.filter(|task| task.has_object_steps_left() && task.spec.job.kind().same_resource(kind)).collect())
}

/// Without its plugin, no object step could ever end. So its node is skipped, and its object is deleted here, since the
/// host is about to lose the right to.
async fn abandon_object_steps(cluster: &mut Cluster, tasks: Vec<NodeTask>, report: Report<'_>) -> Result<(), Error> {
    for task in tasks {
        let (node, job) = (task.spec.node_name, task.spec.job);
        skip_node(cluster, &job, &node).await?;
        let Some(noted) = task.status.and_then(|status| status.step_object) else { continue };
        cluster.discover(&noted.kind()).await;
        let found = cluster.get(&noted.kind(), noted.namespace.as_deref(), &noted.name).await?;
        if let Some(object) = found.filter(|found| is_noted_object(found, &noted, task.metadata.uid.as_deref())) {
            cluster.delete(&object).await?;
        }
        report(Event::NodeInterrupted { node, job });
    }
    Ok(())
}

/// A task notes its object's UID only once the host has seen the object. Until then, the object is known by its owner.
fn is_noted_object(found: &Value, noted: &ObjectRef, task_uid: Option<&str>) -> bool {
    let mut owners = found["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    match noted.uid.as_str() {
        "" => task_uid.is_some_and(|uid| owners.any(|owner| owner["uid"] == uid)),
        uid => found["metadata"]["uid"] == uid,
    }
}

async fn skip_node(cluster: &Cluster, job: &JobRef, node: &str) -> Result<(), Error> {
    for _ in 0..MAX_ATTEMPTS {
        let Some(rollout) = cluster.get(&own_kind("NodeRollout"), None, &NodeRollout::name_for(job)).await? else {
            return Ok(());
        };
        let others = rollout["spec"]["skippedNodes"].as_array().into_iter().flatten().filter(|other| *other != node);
        let skipped: Vec<_> = others.cloned().chain([node.into()]).collect();
        if cluster.patch(&rollout, json!({"spec": {"skippedNodes": skipped}})).await?.is_some() {
            return Ok(());
        }
    }
    Err(Error::RolloutsKeepChanging)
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

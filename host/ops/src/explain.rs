//! Says what a job waits for, and what the user can do about it.

use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};
use phasegate_api::names::annotation;
use phasegate_api::{JobWait, PluginState};
use phasegate_contract::Recovery;
use phasegate_install::host_state::{HostState, storage_failure};
use phasegate_rollout::RolloutState;

use crate::children;
use crate::job::{Error, Job};
use crate::status::JobView;
use crate::words::count_nodes;

const MAX_NODES_TO_RELEASE: usize = 8;

pub struct Explanation {
    /// The job's status, whose waits include one for a plugin that does not run.
    pub view: JobView,
    /// The job's situation in one sentence.
    pub summary: String,
    pub next: Vec<Suggestion>,
}

/// An action that would move the job on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Suggestion {
    Resume,
    Approve,
    Retry,
    /// The job that has made this one, as `kind/name`, is retried in its place.
    RetryParent(String),
    /// The job still holds this node, which may be broken too. Its task has ended, but its runner never reported.
    ReleaseHeld(String),
    /// The job has left this node broken, and no longer holds it.
    ReleaseBroken(String),
    /// This plugin can no longer clean up, and its jobs go only without that.
    RemoveByForce(String),
}

/// A job with children also waits for all that its running child waits for, and is steered in that one's place.
pub async fn explain(job: &Job) -> Result<Explanation, Error> {
    let mut own = explain_alone(job).await?;
    if let Some(child) = children::current(job).await? {
        let Explanation { view, mut next, .. } = explain_alone(&child).await?;
        own.view.waits.extend(view.waits.iter().cloned());
        own.view.child = Some(view.into());
        next.retain(|suggestion| *suggestion != Suggestion::Retry && !own.next.contains(suggestion));
        own.next.extend(next);
        own.summary = summary(job, &own.view);
    } else if let Some(retry) = own.next.iter_mut().find(|suggestion| **suggestion == Suggestion::Retry)
        && let Some(parent) = children::parent(job).await?
    {
        *retry = Suggestion::RetryParent(parent);
    }
    Ok(own)
}

async fn explain_alone(job: &Job) -> Result<Explanation, Error> {
    let state = job.rollout_state().await?;
    let mut view = JobView::of(job, state.as_ref());
    view.waits.splice(..0, plugin_wait(job));
    if let HostState::Absent(Some(_)) = job.host {
        view.warnings.extend(storage_failure(&job.client, job.host_namespace()).await);
    }
    let mut next = Vec::new();
    if let Some(state) = &state {
        next = suggestions(job, state);
        let mut broken = still_marked(job, state).await;
        broken.retain(|node| !unreported_nodes(state).any(|held| held == node));
        next.extend(broken.into_iter().map(Suggestion::ReleaseBroken));
    }
    if let Some(object) = job.object.as_ref().filter(|_| job.is_standing()) {
        next.retain(|suggestion| !matches!(suggestion, Suggestion::Resume | Suggestion::Retry));
        let paused = object["metadata"]["annotations"][annotation::PAUSED].as_str();
        next.extend(paused.is_some_and(annotation::pauses).then_some(Suggestion::Resume));
        next.extend(
            (job.succeeded() == Some(false) && (job.is_node_job() || !view.parts.is_empty()))
                .then_some(Suggestion::Retry),
        );
    }
    if let Some((plugin, reason)) = stranded(job) {
        view.waits.insert(0, JobWait { reason: format!("plugin {plugin}: {reason}"), ..JobWait::default() });
        next.push(Suggestion::RemoveByForce(plugin.into()));
    }
    Ok(Explanation { summary: summary(job, &view), view, next })
}

/// The plugin of a job that is being deleted, with what the host says of it, if it was removed and cannot clean up.
fn stranded(job: &Job) -> Option<(&str, &str)> {
    let served = job.served.as_ref().filter(|_| job.is_deleting())?;
    let ready = served.state.removal()?;
    let HostState::Leading(leader) = &job.host else { return None };
    leader.troubles.iter().any(|trouble| trouble.kind == job.reference.kind).then_some((&served.plugin, &ready.message))
}

/// A plugin that does not run cannot say so itself.
fn plugin_wait(job: &Job) -> Option<JobWait> {
    let served = job.served.as_ref().filter(|served| !served.state.is(PluginState::SERVING))?;
    let why = served.state.condition(PluginState::SERVING).map_or("it has not loaded", |serving| &serving.message);
    let reason = format!("no version of plugin {} runs: {why}", served.plugin);
    job.succeeded().is_none().then(|| JobWait { reason, ..JobWait::default() })
}

fn summary(job: &Job, view: &JobView) -> String {
    let running =
        view.child.as_deref().unwrap_or(view).rollout.as_ref().map_or(0, |rollout| rollout.totals.running as usize);
    let summary = match view.succeeded {
        _ if job.object.is_none() => "The job is gone, or no plugin serves it; this is its rollout".into(),
        _ if job.is_deleting() => "It is being deleted".into(),
        Some(true) if job.has_children() => "It runs no job now".into(),
        Some(true) if job.is_standing() => "No node is due".into(),
        Some(true) => "It has ended".into(),
        Some(false) if job.is_standing() && job.is_node_job() => "It has stopped".into(),
        Some(false) => "It has failed".into(),
        None if matches!(job.host, HostState::Absent(_)) => "It waits for a host".into(),
        None if running > 0 => format!("It has work out on {}", count_nodes(running)),
        None if !view.waits.is_empty() => "It is waiting".into(),
        None if view.phase.is_empty() => "The host has not acted on it yet".into(),
        None if view.child.is_some() => "It waits for its job".into(),
        None if job.has_children() => "It runs no job now".into(),
        None => format!("Neither the host nor plugin {} reports a wait", view.plugin),
    };
    if view.reason.is_empty() { format!("{summary}.") } else { format!("{summary}: {}", view.reason) }
}

fn suggestions(job: &Job, state: &RolloutState) -> Vec<Suggestion> {
    let has_ended = state.rollout().conclusion().is_some();
    let can_retry = job.object.is_some() && state.nodes().any(|node| crate::retry::is_worth_retrying(&node));
    let for_the_job = [
        (!has_ended && state.rollout().spec.paused).then_some(Suggestion::Resume),
        (!state.awaited_approvals(&state.summary()).is_empty()).then_some(Suggestion::Approve),
        (has_ended && can_retry).then_some(Suggestion::Retry),
    ];
    let held = unreported_nodes(state).take(MAX_NODES_TO_RELEASE).cloned().map(Suggestion::ReleaseHeld);
    for_the_job.into_iter().flatten().chain(held).collect()
}

/// The nodes that a task still holds although it has ended.
fn unreported_nodes(state: &RolloutState) -> impl Iterator<Item = &String> {
    state.live_tasks().filter(|task| task.phase().is_final()).map(|task| &task.spec.node_name)
}

/// The nodes that the job left broken and that have not been released since. One that cannot be read may still be marked.
async fn still_marked(job: &Job, state: &RolloutState) -> Vec<String> {
    let (nodes, mut marked) = (Api::<Node>::all(job.client.clone()), Vec::new());
    for node in state.nodes().filter(|node| node.recovery == Some(Recovery::Broken)) {
        let is_marked = match nodes.get_metadata_opt(&node.name).await {
            Ok(found) => found.is_some_and(|found| found.annotations().contains_key(annotation::BROKEN)),
            Err(_) => true,
        };
        marked.extend(is_marked.then_some(node.name));
        if marked.len() == MAX_NODES_TO_RELEASE {
            break;
        }
    }
    marked
}

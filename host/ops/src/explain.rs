//! Says what a job waits for, and what the user can do about it.

use phasegate_api::{JobWait, PluginState};
use phasegate_install::request::RequestError;
use phasegate_rollout::RolloutState;

use crate::job::Job;
use crate::status::JobView;
use crate::steer::pending_approval;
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
    /// Skipping this node releases it. Its task has ended, but its runner never reported.
    Skip(String),
}

pub async fn explain(job: &Job) -> Result<Explanation, RequestError> {
    let state = job.rollout_state().await?;
    let mut view = JobView::of(job, state.as_ref());
    view.waits.splice(..0, plugin_wait(job));
    let next = state.map(|state| suggestions(job, &state)).unwrap_or_default();
    Ok(Explanation { summary: summary(job, &view), view, next })
}

/// A plugin that does not run cannot say so itself.
fn plugin_wait(job: &Job) -> Option<JobWait> {
    let served = job.served.as_ref().filter(|served| !served.state.is(PluginState::SERVING))?;
    let why = served.state.condition(PluginState::SERVING).map_or("it has not loaded", |serving| &serving.message);
    let reason = format!("no version of plugin {} runs: {why}", served.plugin);
    job.succeeded().is_none().then(|| JobWait { reason, ..JobWait::default() })
}

fn summary(job: &Job, view: &JobView) -> String {
    let is_deleting = job.object.as_ref().is_some_and(|object| object["metadata"]["deletionTimestamp"].is_string());
    let running = view.rollout.as_ref().map_or(0, |rollout| rollout.totals.running as usize);
    let summary = match view.succeeded {
        _ if job.object.is_none() => "The job is gone, or no plugin serves it; this is its rollout".into(),
        _ if is_deleting => "It is being deleted".into(),
        Some(true) => "It has ended".into(),
        Some(false) => "It has failed".into(),
        None if running > 0 => format!("It has work out on {}", count_nodes(running)),
        None if !view.waits.is_empty() => "It is waiting".into(),
        None if view.phase.is_empty() => "No host has acted on it yet; if that lasts, see whether one runs".into(),
        None => format!("Neither the host nor plugin {} reports a wait", view.plugin),
    };
    if view.reason.is_empty() { format!("{summary}.") } else { format!("{summary}: {}", view.reason) }
}

fn suggestions(job: &Job, state: &RolloutState) -> Vec<Suggestion> {
    let has_ended = state.rollout().conclusion().is_some();
    let can_retry = job.object.is_some() && state.summary().totals.failures() > 0;
    let for_the_job = [
        (!has_ended && state.rollout().spec.paused).then_some(Suggestion::Resume),
        (!has_ended && pending_approval(state).is_some()).then_some(Suggestion::Approve),
        (has_ended && can_retry).then_some(Suggestion::Retry),
    ];
    let unreported = state.live_tasks().filter(|task| task.phase().is_final()).take(MAX_NODES_TO_RELEASE);
    for_the_job
        .into_iter()
        .flatten()
        .chain(unreported.map(|task| Suggestion::Skip(task.spec.node_name.clone())))
        .collect()
}

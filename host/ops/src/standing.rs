//! Pauses, resumes, cancels and retries a standing job. Each sets an annotation, which outlasts its runs.

use phasegate_api::names::annotation;
use phasegate_api::steering::Verb;
use phasegate_api::{JobRef, NodeRollout};
use phasegate_install::request::{RequestError, failed};
use serde_json::{Value, json};

use crate::children;
use crate::job::Job;
use crate::retry;
use crate::signature::Signature;
use crate::status::served_elsewhere_wait;
use crate::steer::{Action, Error, Steering};

/// What a standing job was running when it was steered.
pub struct Running {
    /// `None` for a run of its own.
    pub job: Option<JobRef>,
    /// `None` for a job without nodes.
    pub nodes: Option<u32>,
}

/// Whether the action is for a standing job as a whole. Any other is for its run or its child alone.
pub fn takes(job: &Job, action: &Action) -> bool {
    job.is_standing() && matches!(action, Action::Pause | Action::Resume | Action::Cancel)
}

/// `action` is one that the job [`takes`].
pub async fn steer(job: &mut Job, action: Action, signature: &Signature) -> Result<Option<Running>, Error> {
    if let Some(wait) = job.object.as_ref().and_then(served_elsewhere_wait) {
        return Err(Error::ServedElsewhere(job.reference.clone().into(), wait.reason));
    }
    let (verb, change) = match &action {
        Action::Cancel if job.succeeded() == Some(false) => {
            return Err(Error::Ended(job.reference.clone().into()));
        }
        Action::Cancel => (Verb::Cancel, json!({annotation::CANCELLED: signature.cancel_reason()})),
        Action::Pause => (Verb::Pause, json!({annotation::PAUSED: "true"})),
        _ => (Verb::Resume, json!({annotation::PAUSED: null})),
    };
    annotate(job, signature, (verb, ""), change).await?;
    if job.is_node_job() {
        return own_run(job, verb, signature).await;
    }
    // The plugin passes the request on in any case. This only spares the wait for it, and for a host that is down.
    let Ok(Some(child)) = children::current(job).await else { return Ok(None) };
    let status = child.rollout.as_ref().and_then(|rollout| rollout.status.as_ref());
    let nodes = child.is_node_job().then(|| status.map_or(0, |status| status.totals.running));
    let running = Running { job: Some(child.reference.clone()), nodes };
    if let Ok(mut steering) = Steering::prepare(child, action).await {
        let _ = steering.commit(signature).await;
    }
    Ok(Some(running))
}

/// Returns once the host has passed the request on to the job's rollout, if that has not ended.
async fn own_run(job: &mut Job, verb: Verb, signature: &Signature) -> Result<Option<Running>, Error> {
    fn open(job: &Job) -> Option<&NodeRollout> {
        job.rollout.as_ref().filter(|rollout| rollout.conclusion().is_none())
    }
    let has_it = |NodeRollout { spec, .. }: &NodeRollout| {
        if verb == Verb::Cancel { spec.cancelled } else { spec.paused == (verb == Verb::Pause) }
    };
    job.wait_for_host(|job| signature.is_dry_run || open(job).is_none_or(has_it)).await?;
    let running = |rollout: &NodeRollout| rollout.status.as_ref().map_or(0, |status| status.totals.running);
    Ok(open(job).map(|rollout| Running { job: None, nodes: Some(running(rollout)) }))
}

/// Asks for the work that is not done, or with `all` for a new run.
pub async fn retry(job: &mut Job, all: bool, signature: &Signature) -> Result<(), retry::Error> {
    if all && job.is_node_job() {
        return Err(retry::Error::OnlyWhatIsDue(job.reference.clone().into()));
    }
    job.wait_for_host(Job::is_answered).await?;
    if job.succeeded().is_none() {
        return Err(retry::Error::NotEnded(job.reference.clone().into()));
    }
    let (request, detail) = if all { ("all", "all nodes, in a new run") } else { ("failed", "what was not done") };
    Ok(annotate(job, signature, (Verb::Retry, detail), json!({annotation::RETRY: request})).await?)
}

/// Leaves `job` as the write did, so that its child is one that was recorded before the request, or none.
async fn annotate(
    job: &mut Job,
    signature: &Signature,
    what: (Verb, &str),
    annotations: Value,
) -> Result<(), RequestError> {
    let (Some(served), JobRef { namespace, name, uid, .. }) = (&job.served, &job.reference) else { return Ok(()) };
    let patched =
        signature.annotate(&served.api(&job.client, namespace.as_deref()), (name, uid), what, annotations).await;
    let patched = patched.map_err(failed(format!("annotate {}", job.reference)))?;
    if !signature.is_dry_run {
        job.object = Some(json!(patched));
    }
    Ok(())
}

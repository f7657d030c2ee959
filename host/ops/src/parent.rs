//! Pauses, resumes, cancels and retries a job that has children. Each sets an annotation, which its plugin follows.

use phasegate_api::JobRef;
use phasegate_api::names::annotation;
use phasegate_api::steering::Verb;
use phasegate_install::request::{RequestError, failed};
use serde_json::{Value, json};

use crate::children;
use crate::job::Job;
use crate::retry;
use crate::signature::Signature;
use crate::steer::{Action, Error, Steering};

/// The child that was running when its parent was steered.
pub struct Running {
    pub job: JobRef,
    /// `None` for a job without nodes.
    pub nodes: Option<u32>,
}

/// Whether the action is for the parent as a whole. Any other is about nodes, and so for its child alone.
pub fn takes(job: &Job, action: &Action) -> bool {
    job.has_children() && matches!(action, Action::Pause | Action::Resume | Action::Cancel)
}

/// `action` is one that the parent [`takes`].
pub async fn steer(job: &mut Job, action: Action, signature: &Signature) -> Result<Option<Running>, Error> {
    let (verb, change) = match &action {
        Action::Cancel if job.succeeded() == Some(false) => {
            return Err(Error::Ended(job.reference.clone().into()));
        }
        Action::Cancel => (Verb::Cancel, json!({annotation::CANCELLED: signature.cancel_reason()})),
        Action::Pause => (Verb::Pause, json!({annotation::PAUSED: "true"})),
        _ => (Verb::Resume, json!({annotation::PAUSED: null})),
    };
    annotate(job, signature, (verb, ""), change).await?;
    // The plugin passes the request on in any case. This only spares the wait for it, and for a host that is down.
    let Ok(Some(child)) = children::current(job).await else { return Ok(None) };
    let status = child.rollout.as_ref().and_then(|rollout| rollout.status.as_ref());
    let nodes = child.is_node_job().then(|| status.map_or(0, |status| status.totals.running));
    let running = Running { job: child.reference.clone(), nodes };
    if let Ok(mut steering) = Steering::prepare(child, action).await {
        let _ = steering.commit(signature).await;
    }
    Ok(Some(running))
}

/// Asks for the work that is not done, or with `all` for a new run.
pub async fn retry(job: &mut Job, all: bool, signature: &Signature) -> Result<(), retry::Error> {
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

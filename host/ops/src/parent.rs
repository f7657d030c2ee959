//! Pauses, resumes, cancels and retries a job that has children. Each sets an annotation, which its plugin follows.

use kube::api::{Patch, PatchParams};
use phasegate_api::JobRef;
use phasegate_api::names::{self, annotation};
use phasegate_install::request::{RequestError, failed};
use serde_json::{Value, json};

use crate::children;
use crate::job::Job;
use crate::retry;
use crate::steer::{Action, Error, Steering};

/// The child that was running when its parent was steered.
pub struct Running {
    pub job: JobRef,
    /// `None` for a job without nodes.
    pub nodes: Option<u32>,
}

/// Whether the action is for the parent as a whole. Any other is about nodes, and so for its child alone.
pub fn takes(job: &Job, action: &Action) -> bool {
    job.has_children() && matches!(action, Action::Pause | Action::Resume | Action::Cancel(_))
}

/// `action` is one that the parent [`takes`].
pub async fn steer(job: &mut Job, action: Action) -> Result<Option<Running>, Error> {
    let change = match &action {
        Action::Cancel(_) if job.succeeded() == Some(false) => {
            return Err(Error::Ended(job.reference.clone().into()));
        }
        Action::Cancel(reason) => json!({annotation::CANCELLED: reason.0}),
        other => json!({annotation::PAUSED: matches!(other, Action::Pause).then_some("true")}),
    };
    annotate(job, change).await?;
    // The plugin passes the request on in any case. This only spares the wait for it, and for a host that is down.
    let Ok(Some(child)) = children::current(job).await else { return Ok(None) };
    let status = child.rollout.as_ref().and_then(|rollout| rollout.status.as_ref());
    let nodes = child.is_node_job().then(|| status.map_or(0, |status| status.totals.running));
    let running = Running { job: child.reference.clone(), nodes };
    if let Ok(mut steering) = Steering::prepare(child, action).await {
        let _ = steering.commit().await;
    }
    Ok(Some(running))
}

/// Asks for the work that is not done, or with `all` for a new run.
pub async fn retry(job: &mut Job, all: bool) -> Result<(), retry::Error> {
    job.wait_for_host(Job::is_answered).await?;
    if job.succeeded().is_none() {
        return Err(retry::Error::NotEnded(job.reference.clone().into()));
    }
    Ok(annotate(job, json!({annotation::RETRY: if all { "all" } else { "failed" }})).await?)
}

/// Leaves `job` as the write did, so that its child is one that was recorded before the request, or none.
async fn annotate(job: &mut Job, annotations: Value) -> Result<(), RequestError> {
    let (Some(served), JobRef { namespace, name, uid, .. }) = (&job.served, &job.reference) else { return Ok(()) };
    let parameters = PatchParams { field_manager: Some(names::MANAGER.into()), ..PatchParams::default() };
    let patch = Patch::Merge(json!({"metadata": {"uid": uid, "annotations": annotations}}));
    let patched = served.api(&job.client, namespace.as_deref()).patch(name, &parameters, &patch).await;
    job.object = Some(json!(patched.map_err(failed(format!("annotate {}", job.reference)))?));
    Ok(())
}

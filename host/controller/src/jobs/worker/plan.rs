//! The job loop's part in a rollout: it makes the job's NodeRollout, and deletes it when the job is deleted.

use phasegate_api::JobRef;
use phasegate_cluster::ApiError;
use phasegate_contract::{Conclusion, Ending, NodeSelection, ObjectRef, Plan, Progress, truncate};
use phasegate_rollout::new_rollout;
use phasegate_sandbox::{CallError, Caller, frozen_job};

use super::{JobContext, KindContext, Place, Stop, steering};
use crate::authors;
use crate::host::Host;

const MAX_REASON_BYTES: usize = 2048;

/// Plans the job's rollout, unless it has one or has ended. A plan that is refused
/// makes no rollout, and the job reads the reason as the conclusion of its progress.
pub async fn ensure_rollout(kind: &KindContext, cx: &JobContext, place: &mut Option<Place>) -> Result<(), Stop> {
    let KindContext { host, rollouts, writer, .. } = kind;
    let has_ended = cx.owner.kind.is_final(&cx.phase);
    if !has_ended {
        rollouts.listed().await.map_err(Stop::Delay)?;
    }
    if has_ended {
        *place = None;
        return Ok(());
    }
    if let Some(rollout) = rollouts.of(&cx.reference) {
        *place = None;
        return Ok(steering::follow(kind, &cx.job, &rollout).await?);
    }
    if place.as_ref().is_some_and(|place| place.is_behind(&cx.interest)) {
        // It names no job, or every job in the line would be written again each time the line moves.
        return Err(Stop::Delay("older jobs of this kind are planned first".into()));
    }
    let plugin = cx.owner.plugin.clone();
    let plan = match cx.calls.finish(&plugin, plugin.plan_rollout(&cx.calls.env, cx.job.json()).await) {
        Err(CallError::Plugin(reason)) => return refuse(host, cx, &reason),
        other => other?,
    };
    let Some(plan) = plan.filter(has_work) else {
        host.progress.withdraw(&cx.reference.uid);
        return Ok(());
    };
    let objection = authors::objection(host, &cx.owner, &cx.job, &plan, &cx.interest);
    objection.map_err(|cause| Stop::Delay(cause.0))?.map_or(Ok(()), |why| Err(Stop::Held(why)))?;
    let (job, frozen) = (cx.reference.clone(), frozen_job(cx.job.value(), &cx.owner.kind));
    let planned = rollouts.with_fleet(move |fleet| new_rollout(job, frozen, &plan, &plugin.config().rollout, fleet));
    let rollout = match planned.await.ok_or_else(|| Stop::Delay("the rollout loop has stopped".into()))? {
        Ok(rollout) => rollout,
        Err(error) => return refuse(host, cx, &error.to_string()),
    };
    host.progress.withdraw(&cx.reference.uid);
    match writer.create(&steering::steered(&rollout, &cx.job)).await {
        Err(error) if matches!(error.code(), Some(400 | 413 | 422)) => {
            refuse(host, cx, &format!("the API server refuses the job's rollout: {error}"))
        }
        Err(error) if !error.is_already_exists() => Err(error.into()),
        _ => {
            *place = None;
            Ok(())
        }
    }
}

/// A standing job that has no node to work on needs no run.
pub fn has_work(plan: &Plan) -> bool {
    plan.run.is_none() || plan.nodes != NodeSelection::Names(Vec::new())
}

/// Stops a job's work. The rollout goes once its nodes are released.
pub async fn delete_rollout(kind: &KindContext, job: &JobRef) -> Result<(), ApiError> {
    // If the rollouts have not been listed yet, the rollout loop finds out by itself that the job is going.
    let Some(rollout) = kind.rollouts.of(job).filter(|rollout| !rollout.deleting) else { return Ok(()) };
    match kind.writer.delete(&ObjectRef { resource_version: String::new(), ..rollout.reference() }).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}

fn refuse(host: &Host, cx: &JobContext, reason: &str) -> Result<(), Stop> {
    let conclusion = Conclusion { ending: Ending::Invalid, reason: truncate(reason, MAX_REASON_BYTES) };
    host.progress.publish(&cx.reference.uid, &Progress { conclusion: Some(conclusion), ..Progress::default() });
    Ok(())
}

//! The runs of a standing node job. It has one NodeRollout at a time, which makes way when the plugin plans the next.

use phasegate_api::names::annotation::OUTDATED;
use phasegate_api::{NodeRollout, World};
use phasegate_contract::{Duration, EndRun, Hold, ObjectRef, Timestamp};
use phasegate_sandbox::{CallError, Caller};
use serde_json::json;

use super::plan::{delete_rollout, has_work};
use super::{JobContext, KindContext, Stop};

/// Without it, nodes that keep dropping out before their task would cause one run after another.
const REST_AFTER_IDLE_RUN: Duration = Duration::from_secs(5);

/// Such a job is adopted only after its plugin has said that it is not another controller's.
pub fn has_runs(cx: &JobContext) -> bool {
    cx.owner.kind.standing && cx.owner.plugin.world() == World::NodeJob
}

/// Deletes a run that has ended if another is due, and says what that one waits for.
pub async fn make_way(kind: &KindContext, cx: &JobContext) -> Result<Option<Hold>, Stop> {
    // The end of a run is news in its progress, which changes far less often than the rollout does.
    kind.host.progress.read(&cx.reference.uid, &cx.interest);
    let stored = kind.rollouts.of(&cx.reference);
    let Some(last) = stored.as_ref().and_then(|rollout| rollout.view::<NodeRollout>().ok()) else { return Ok(None) };
    if last.metadata.deletion_timestamp.is_some() {
        let reason = "the next run waits until the last has let go of its nodes, and its tasks are removed".into();
        let is_there = kind.rollouts.subscribe(&cx.reference, &cx.interest).is_some();
        return if is_there { Ok(Some(Hold { reason, until: None })) } else { Err(Stop::Conflict) };
    }
    let Some(ended_at) = last.ended_at() else { return Ok(None) };
    let plugin = &cx.owner.plugin;
    let next = match cx.calls.finish(plugin, plugin.plan_rollout(&cx.calls.env, cx.job.json()).await) {
        Err(CallError::Plugin(_)) => None,
        planned => planned?.filter(has_work).and_then(|plan| plan.run),
    };
    let Some(next) = next else { return Ok(None) };
    let (until, was_idle) =
        (REST_AFTER_IDLE_RUN.after(ended_at), last.status.as_ref().is_some_and(|it| it.totals.succeeded == 0));
    if was_idle && last.goal() == Some(&next.goal) && Timestamp::now() < until {
        let reason = format!("the last run succeeded on no node, so the next waits until {until}");
        return Ok(Some(Hold { reason, until: Some(until) }));
    }
    delete_rollout(kind, &cx.reference).await?;
    Err(Stop::Conflict)
}

pub async fn end(kind: &KindContext, cx: &JobContext, EndRun { goal, reason, interrupt }: &EndRun) -> Result<(), Stop> {
    let Some(stored) = kind.rollouts.of(&cx.reference) else { return Ok(()) };
    let is_open = |it: &NodeRollout| it.goal() == Some(goal) && it.conclusion().is_none() && !it.spec.cancelled;
    let Some(rollout) = stored.view::<NodeRollout>().ok().filter(|rollout| is_open(rollout)) else { return Ok(()) };
    let patch = match interrupt {
        true => json!({"spec": {"cancelled": true, "cancelReason": reason}}),
        false if rollout.outdated().is_some() => return Ok(()),
        false => json!({"metadata": {"annotations": {OUTDATED: reason}}}),
    };
    kind.writer.patch(&ObjectRef { resource_version: String::new(), ..stored.reference() }, patch).await?;
    Ok(())
}

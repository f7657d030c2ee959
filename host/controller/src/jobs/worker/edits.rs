//! Says on a node job that an edit came too late. An earlier one needs no word: the rollout is planned anew.

use phasegate_api::names::annotation;
use phasegate_api::{Edition, World};
use phasegate_sandbox::frozen_job;
use serde_json::{Value, json};

use super::JobContext;
use crate::rollouts::{Rollouts, edition};

const UNAPPLIED: &str = "the job was edited after its work began, and the edit was not applied; \
                         undo it, or create another job with it";

/// The annotations that say how far the host has followed the job's edits. There are none while it cannot tell.
pub fn observe(rollouts: &Rollouts, cx: &JobContext) -> Vec<(&'static str, String)> {
    if cx.owner.plugin.world() != World::NodeJob || cx.job.deleting || !rollouts.are_current(&cx.interest) {
        return Vec::new();
    }
    let message = if !cx.owner.kind.standing && is_unapplied(rollouts, cx) { UNAPPLIED } else { "" };
    vec![(annotation::OBSERVED_GENERATION, cx.job.generation.to_string()), (annotation::UNAPPLIED_EDIT, message.into())]
}

fn is_unapplied(rollouts: &Rollouts, cx: &JobContext) -> bool {
    let has_ended = cx.owner.kind.is_final(&cx.phase);
    let Some(rollout) = rollouts.read(&cx.reference, has_ended) else {
        // Nothing records what such a job asked for, so even an edit that is undone stays on show.
        let observed = cx.job.annotation(annotation::OBSERVED_GENERATION);
        let is_edited = observed.parse().is_ok_and(|observed: i64| observed < cx.job.generation);
        return has_ended && (is_edited || !cx.job.annotation(annotation::UNAPPLIED_EDIT).is_empty());
    };
    let (planned, now) = (Edition::of(&rollout.spec.frozen_job), edition(&cx.job));
    let has_other_spec = || spec(&frozen_job(cx.job.value(), &cx.owner.kind)) != spec(&rollout.spec.frozen_job);
    let is_edited = planned.policy != now.policy || (planned.generation != now.generation && has_other_spec());
    let is_fixed = has_ended || rollout.conclusion().is_some() || rollout.has_superseded_nodes();
    is_edited && (is_fixed || rollouts.has_tasks(&cx.reference, &cx.interest))
}

/// Without fields that are null, which a rollout that was planned anew does not keep.
fn spec(job: &Value) -> Value {
    let mut spec = json!({});
    json_patch::merge(&mut spec, &job["spec"]);
    spec
}

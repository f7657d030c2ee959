//! Follows the annotations that pause or cancel a job. With them a plugin steers the jobs that it has made, since no
//! plugin may write a rollout.

use phasegate_api::NodeRollout;
use phasegate_api::names::annotation::{CANCELLED, PAUSED, pauses};
use phasegate_cluster::{ApiError, Object};
use phasegate_contract::{ObjectRef, truncate};
use serde_json::{Value, json};

use super::{JobContext, KindContext};
use crate::annotations::annotate_command;

const MAX_REASON_BYTES: usize = 512;

/// Why a job without nodes may not start, if it is paused. A standing job is left to its plugin.
pub fn start_hold(cx: &JobContext) -> Option<String> {
    (is_paused(&cx.job) && !cx.owner.kind.standing)
        .then(|| format!("the job is paused; `{}` starts it", annotate_command(&cx.job, &format!("{PAUSED}-"))))
}

/// A rollout that is about to be created, as the annotations have it. So a paused job never starts a node.
pub fn steered(rollout: &NodeRollout, job: &Object) -> Value {
    let mut steered = json!(rollout);
    patch(job, false, false).iter().for_each(|patch| json_patch::merge(&mut steered, patch));
    steered
}

/// Brings a change of the annotations to a rollout that has not ended.
pub async fn follow(kind: &KindContext, job: &Object, rollout: &Object) -> Result<(), ApiError> {
    let was_paused = is_paused(rollout);
    if was_paused == is_paused(job) && job.annotation(CANCELLED).is_empty() {
        return Ok(());
    }
    let open = rollout.view::<NodeRollout>().ok().filter(|stored| stored.conclusion().is_none());
    let Some(patch) = open.and_then(|stored| patch(job, was_paused, stored.spec.cancelled)) else { return Ok(()) };
    let target = ObjectRef { resource_version: String::new(), ..rollout.reference() };
    kind.writer.patch(&target, patch).await.map(drop)
}

/// The rollout keeps a copy of the annotation, and only a change is followed. So `job pause` and `job resume` on the
/// job itself are not undone.
fn patch(job: &Object, was_paused: bool, is_cancelled: bool) -> Option<Value> {
    let (mut patch, paused, reason) = (Value::Null, is_paused(job), job.annotation(CANCELLED));
    if paused != was_paused {
        patch = json!({"metadata": {"annotations": {PAUSED: paused.then_some("true")}}, "spec": {"paused": paused}});
    }
    if !reason.is_empty() && !is_cancelled {
        patch["spec"]["cancelled"] = true.into();
        patch["spec"]["cancelReason"] = truncate(reason, MAX_REASON_BYTES).into();
    }
    (!patch.is_null()).then_some(patch)
}

fn is_paused(object: &Object) -> bool {
    pauses(object.annotation(PAUSED))
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;

    use super::*;

    fn spec_patch(annotations: Value, was_paused: bool, is_cancelled: bool) -> Option<Value> {
        let metadata = json!({"name": "a", "uid": "1", "resourceVersion": "1", "annotations": annotations});
        let job =
            Object::parse(&Kind::new("example.com/v1", "Backup").into(), &json!({"metadata": metadata}).to_string());
        patch(&job.unwrap(), was_paused, is_cancelled).map(|mut patch| patch["spec"].take())
    }

    #[test]
    fn only_a_change_of_the_annotations_reaches_the_rollout() {
        assert_eq!(spec_patch(json!({PAUSED: "false"}), false, false), None);
        assert_eq!(spec_patch(json!({PAUSED: "true", CANCELLED: "why"}), true, true), None);
        assert_eq!(spec_patch(json!({PAUSED: "true"}), false, false), Some(json!({"paused": true})));
        assert_eq!(spec_patch(json!({}), true, false), Some(json!({"paused": false})));
        let cancelled = json!({"cancelled": true, "cancelReason": "why"});
        assert_eq!(spec_patch(json!({PAUSED: "true", CANCELLED: "why"}), true, false), Some(cancelled));
    }
}

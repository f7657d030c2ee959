//! The host's first write to a job: its stamp and its finalizer.

use phasegate_api::names::annotation;
use serde_json::{Value, json};

use super::{JobContext, KindContext, Stop, edits};
use crate::annotations;

pub fn is_adopted(cx: &JobContext) -> bool {
    patch(cx).is_none()
}

/// Ends the pass if it has written.
pub async fn adopt(kind: &KindContext, cx: &JobContext) -> Result<(), Stop> {
    let Some(mut patch) = patch(cx) else { return Ok(()) };
    for (key, value) in edits::observe(&kind.rollouts, cx).into_iter().filter(|(_, value)| !value.is_empty()) {
        patch["metadata"]["annotations"][key] = value.into();
    }
    kind.writer.patch(&cx.job.reference(), patch).await?;
    Err(Stop::Conflict)
}

/// A restored copy keeps the stamp that marks it as one.
fn patch(cx: &JobContext) -> Option<Value> {
    let is_copy = annotations::restored_copy(&cx.job).is_some();
    let mut patch =
        annotations::patch(&cx.job, (!is_copy).then(|| (annotation::ADOPTED, annotations::adoption(&cx.job))));
    if let Some(finalizer) = cx.owner.finalizer().filter(|finalizer| !cx.job.has_finalizer(finalizer)) {
        let finalizers: Vec<_> = cx.job.finalizers.iter().map(String::as_str).chain([finalizer]).collect();
        patch.get_or_insert_default()["metadata"]["finalizers"] = json!(finalizers);
    }
    patch
}

//! Shows users what a job waits for, in an annotation, because a kind's own status may have no room for it.

use phasegate_api::JobWait;
use phasegate_api::names::annotation;
use phasegate_cluster::Object;
use phasegate_contract::truncate;
use serde_json::{Value, json};

/// With these, the annotation stays far below the 256 KiB that all of an object's may take.
const MAX_WAITS: usize = 128;
const MAX_SUBJECT_BYTES: usize = 253;
const MAX_REASON_BYTES: usize = 768;

pub fn wait(plugin: &str, reason: impl ToString) -> JobWait {
    JobWait { subject: String::new(), reason: reason.to_string(), plugin: plugin.into() }
}

pub fn shown(job: &Object) -> String {
    job.string_at(&format!("/metadata/annotations/{}", annotation::WAITING.replace('/', "~1")))
}

/// The patch that makes a job show `waits`, unless that is what it `shows`.
pub fn patch(shows: &str, waits: &[JobWait]) -> Option<Value> {
    let shorten = |JobWait { subject, reason, plugin }: &JobWait| JobWait {
        subject: truncate(subject, MAX_SUBJECT_BYTES),
        reason: truncate(reason, MAX_REASON_BYTES),
        plugin: plugin.clone(),
    };
    let mut shown: Vec<_> = waits.iter().take(MAX_WAITS).map(shorten).collect();
    if waits.len() > MAX_WAITS {
        shown.push(wait("", format!("and {} more", waits.len() - MAX_WAITS)));
    }
    let text = if shown.is_empty() { Value::Null } else { json!(shown).to_string().into() };
    (text.as_str().unwrap_or_default() != shows)
        .then(|| json!({"metadata": {"annotations": {annotation::WAITING: text}}}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_is_written_and_it_is_bounded() {
        let waits = vec![wait("guard", "x".repeat(5000)); 1000];
        assert_eq!(patch("", &[]), None);

        let job = patch("", &waits).unwrap();
        assert!(job.to_string().len() < 150_000 && job.to_string().contains("and 872 more"));
        let shows = job["metadata"]["annotations"][annotation::WAITING].as_str().unwrap();
        assert_eq!(patch(shows, &waits), None);
        assert_eq!(patch(shows, &[]), Some(json!({"metadata": {"annotations": {annotation::WAITING: null}}})));
    }
}

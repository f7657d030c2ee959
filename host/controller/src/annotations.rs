//! What the host itself says on a job. It uses annotations, because a kind's own status may have no room for it.

use phasegate_api::JobWait;
use phasegate_api::names::annotation;
use phasegate_cluster::Object;
use phasegate_contract::{Needs, truncate};
use serde_json::{Map, Value, json};

/// With these, the annotation stays far below the 256 KiB that all of an object's may take.
const MAX_WAITS: usize = 128;
const MAX_SUBJECT_BYTES: usize = 253;
const MAX_REASON_BYTES: usize = 768;

pub fn wait(plugin: &str, reason: impl ToString) -> JobWait {
    JobWait { subject: String::new(), reason: reason.to_string(), plugin: plugin.into(), needs: None }
}

/// A wait that lasts until a person has put something right.
pub fn fault(plugin: &str, reason: impl ToString) -> JobWait {
    JobWait { needs: Some(Needs::Repair), ..wait(plugin, reason) }
}

/// The value of [`annotation::ADOPTED`] for this very object.
pub fn adoption(job: &Object) -> String {
    format!("{}/{}/{}", job.kind.kind, job.name, job.uid)
}

/// Why a job must not run, if it is a copy of one of its name that the host has seen. A copy under another name was
/// made to be run.
pub fn restored_copy(job: &Object) -> Option<String> {
    let (stamp, own) = (job.annotation(annotation::ADOPTED), adoption(job));
    let is_copy = stamp != own && stamp.rsplit_once('/').map(|it| it.0) == own.rsplit_once('/').map(|it| it.0);
    is_copy.then(|| {
        format!(
            "the job is a restored copy of one that may have run already; delete it, or run it again with `{}`",
            annotate_command(job, &format!("{}-", annotation::ADOPTED))
        )
    })
}

/// The command by which a user makes this change to the job's annotations.
pub fn annotate_command(job: &Object, change: &str) -> String {
    let namespace = job.namespace.as_ref().map(|namespace| format!(" -n {namespace}")).unwrap_or_default();
    format!("kubectl annotate{namespace} {}.{} {} {change}", job.kind.kind.to_lowercase(), job.kind.group(), job.name)
}

/// The patch that gives a job these annotations, unless it has them. An empty value removes one.
pub fn patch(job: &Object, wanted: impl IntoIterator<Item = (&'static str, String)>) -> Option<Value> {
    let changed = wanted.into_iter().filter(|(key, value)| job.annotation(key) != value);
    let changes: Map<_, _> =
        changed.map(|(key, value)| (key.into(), json!(Some(value).filter(|it| !it.is_empty())))).collect();
    (!changes.is_empty()).then(|| json!({"metadata": {"annotations": changes}}))
}

/// The value of [`annotation::WAITING`].
pub fn waiting(waits: &[JobWait]) -> String {
    let shorten = |JobWait { subject, reason, plugin, needs }: &JobWait| JobWait {
        subject: truncate(subject, MAX_SUBJECT_BYTES),
        reason: truncate(reason, MAX_REASON_BYTES),
        plugin: plugin.clone(),
        needs: *needs,
    };
    let (for_people, others): (Vec<_>, Vec<_>) = waits.iter().partition(|wait| wait.needs.is_some());
    let mut shown: Vec<_> = for_people.into_iter().chain(others).take(MAX_WAITS).map(shorten).collect();
    if waits.len() > MAX_WAITS {
        shown.push(wait("", format!("and {} more", waits.len() - MAX_WAITS)));
    }
    if shown.is_empty() { String::new() } else { json!(shown).to_string() }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;

    use super::*;

    fn job(name: &str, uid: &str, annotations: Value) -> std::sync::Arc<Object> {
        let metadata = json!({"name": name, "uid": uid, "resourceVersion": "1", "annotations": annotations});
        Object::parse(&Kind::new("example.com/v1", "Backup").into(), &json!({"metadata": metadata}).to_string())
            .unwrap()
    }

    #[test]
    fn only_a_change_is_written_and_it_is_bounded() {
        let many = waiting(&vec![wait("guard", "x".repeat(5000)); 1000]);
        assert!(many.len() < 150_000 && many.contains("and 872 more"));
        assert_eq!(patch(&job("a", "1", json!({})), [(annotation::WAITING, waiting(&[]))]), None);

        let shown = job("a", "1", json!({annotation::WAITING: many}));
        assert_eq!(patch(&shown, [(annotation::WAITING, many)]), None);
        let cleared = json!({"metadata": {"annotations": {annotation::WAITING: null}}});
        assert_eq!(patch(&shown, [(annotation::WAITING, waiting(&[]))]), Some(cleared));
    }

    #[test]
    fn only_a_copy_under_the_same_name_counts_as_restored() {
        let stamp = json!({annotation::ADOPTED: adoption(&job("a", "1", json!({})))});
        let is_restored =
            |name, uid, annotations: &Value| restored_copy(&job(name, uid, annotations.clone())).is_some();
        assert!(is_restored("a", "2", &stamp));
        assert!(!is_restored("a", "1", &stamp) && !is_restored("b", "2", &stamp) && !is_restored("a", "2", &json!({})));
    }
}

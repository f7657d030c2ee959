use phasegate_api::World;

use super::*;
use crate::check::manifest;

fn check(changes: Value, world: World) -> Result<(), String> {
    let job = json!({"apiVersion": "example.com/v1", "kind": "Backup", "transitions": {"": ["Done"]}});
    let mut whole = json!({"name": "backup", "version": "1.0.0", "job": job});
    json_patch::merge(&mut whole, &changes);
    manifest(&serde_json::from_value(whole).unwrap(), world)
}

#[test]
fn a_manifest_must_fit_its_world() {
    assert_eq!((check(json!({}), World::Job), check(json!({"job": null}), World::Guard)), (Ok(()), Ok(())));
    assert!(check(json!({}), World::Guard).unwrap_err().contains("a guard owns no kind"));
    assert!(check(json!({"job": null}), World::NodeJob).unwrap_err().contains("must name its kind"));
}

#[test]
fn a_manifest_that_overreaches_or_cannot_work_is_refused() {
    let asks = |api_version, kind, verb| json!({"grants": {"resources": [{"apiVersion": api_version, "kind": kind, "verbs": [verb]}]}});
    assert_eq!(check(asks("phasegate.dev/v1alpha1", "NodeTask", "list"), World::Job), Ok(()));
    for (changes, words) in [
        (asks("phasegate.dev/v1alpha1", "NodeTask", "patch"), "only the host may"),
        (asks("v1", "Secret", "list"), "only by name"),
        (asks("v1/../../apis", "Pod", "get"), "not an apiVersion"),
        (asks("v1", "pods", "get"), "not a kind"),
        (json!({"job": {"apiVersion": "v1", "kind": "ConfigMap"}}), "cannot be a job kind"),
        (json!({"job": {"apiVersion": "rbac.authorization.k8s.io/v1"}}), "cannot be a job kind"),
        (json!({"job": {"phaseField": "status.phase"}}), "JSON pointer into /status"),
        (json!({"job": {"transitions": {"": null}}}), "must lead on"),
        (json!({"job": {"succeeded": ["Finished"]}}), "no transition leads to"),
        (json!({"job": {"sensitiveFields": ["spec.token"]}}), "must be a JSON pointer"),
        (json!({"name": "two words"}), "must be letters"),
    ] {
        assert!(check(changes, World::Job).unwrap_err().contains(words), "{words}");
    }
}

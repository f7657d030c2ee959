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
        (json!({"job": {"standing": true}, "grants": {"actions": ["backup"]}}), "cannot use the action backup"),
        (json!({"job": {"children": {"templates": "/spec/*", "current": "/status/job"}}}), "must be standing"),
    ] {
        assert!(check(changes, World::Job).unwrap_err().contains(words), "{words}");
    }
}

#[test]
fn a_manifests_names_and_grants_must_be_well_formed() {
    let ask = |grant: Value| {
        let mut whole = json!({"apiVersion": "v1", "kind": "Pod", "verbs": ["list"]});
        json_patch::merge(&mut whole, &grant);
        json!({"grants": {"resources": [whole]}})
    };
    let phase = |name: &str| json!({"job": {"transitions": {"": [name]}}});
    for valid in [
        ask(json!({"namespaces": ["a"]})),
        ask(json!({"kind": "Secret", "verbs": ["create"]})),
        json!({"grants": {"actions": phasegate_contract::actions::BUILT_IN}}),
        phase(&"p".repeat(63)),
        json!({"job": {"succeeded": ["Done"], "finalizer": "example.com/cleanup"}}),
    ] {
        assert_eq!(check(valid.clone(), World::Job), Ok(()), "{valid}");
    }
    for (changes, words) in [
        (ask(json!({"apiVersion": "Apps/v1"})), "not an apiVersion"),
        (ask(json!({"apiVersion": "V1"})), "not an apiVersion"),
        (ask(json!({"kind": "Pod/exec"})), "not a kind"),
        // The Kelvin sign's lower case is an ASCII k.
        (ask(json!({"kind": "Tas\u{212a}"})), "not a kind"),
        (ask(json!({"namespaces": ["*"]})), "no namespace"),
        (json!({"grants": {"actions": ["*"]}}), "name each action in full"),
        (json!({"grants": {"actions": ["phasegate/unknown"]}}), "name each action in full"),
        (json!({"grants": {"secrets": ["pull"]}}), "namespace/name"),
        (json!({"grants": {"podServiceAccounts": ["builder"]}}), "namespace/name"),
        (json!({"grants": {"podImages": ["*/tool"]}}), "a * before its end"),
        (phase(&"p".repeat(64)), "cannot be the name of a phase"),
        (phase("two\nlines"), "cannot be the name of a phase"),
        (json!({"job": {"finalizer": "a/b/c"}}), "must be a name such as"),
        (json!({"version": ""}), "1 to 128 bytes"),
        (json!({"version": "1\n"}), "control character"),
    ] {
        assert!(check(changes, World::Job).unwrap_err().contains(words), "{words}");
    }
}

#[test]
fn a_configuration_must_fit_its_plugins_world() {
    let check = |text, world| crate::check::config(&yaml::one(text).unwrap(), world);
    assert_eq!(check("{appliesTo: ['*', Backup.example.com], mode: audit}", World::Guard), Ok(()));
    assert_eq!(check("rollout: {concurrency: 2}", World::NodeJob), Ok(()));
    assert_eq!(check("{}", World::Job), Ok(()));
    let requires =
        |count| format!("requires: {:?}", Vec::from_iter((0..count).map(|number| format!("guard-{number}"))));
    let (most, too_many) = (requires(16), requires(17));
    assert_eq!(check(&most, World::Job), Ok(()));
    for (text, world, words) in [
        ("{}", World::Guard, "a guard needs appliesTo"),
        ("appliesTo: [example.com/Backup]", World::Guard, "write Kind, Kind.group"),
        ("appliesTo: ['*']", World::Job, "appliesTo is for guards"),
        ("{appliesTo: ['*'], requires: [other]}", World::Guard, "requires is for job kinds"),
        (&too_many, World::Job, "over the limit of 16"),
        ("requires: ['a, b']", World::Job, "give each guard's name"),
        ("requires: [a, b, a]", World::Job, "twice"),
        ("mode: audit", World::NodeJob, "mode is for guards"),
        ("rollout: {concurrency: 2}", World::Job, "rollout is for node-job plugins"),
        ("grants: {secrets: [pull]}", World::Job, "namespace/name"),
    ] {
        assert!(check(text, world).unwrap_err().contains(words), "{words}");
    }
}

use phasegate_api::{World, yaml};
use phasegate_contract::{Grants, Kind};
use serde_json::{Value, json};

use super::{Fixture, assert_fails};
use crate::added_grants;

fn order() -> Kind {
    Kind::new("other.example/v1", "Order")
}

fn fixture() -> Fixture {
    let grants = "{secrets: [a/ours-1], stepObjects: [{apiVersion: other.example/v1, kind: Order, namespaces: [a]}]}";
    let fixture = Fixture::new("", &[]).with_grants(grants);
    Fixture { manifest: fixture.manifest.clone().needs_step_objects(order()), ..fixture }
}

/// A valid object step with `changes` merged in.
fn run(changes: Value) -> Value {
    let object = json!({"apiVersion": order().api_version, "kind": order().kind, "metadata": {"namespace": "a"}});
    let mut run = json!({"object": object, "status": {"phase": "Pending"}});
    json_patch::merge(&mut run, &changes);
    json!({"object": run})
}

#[test]
fn an_object_step_stays_within_its_grants_and_leaves_the_name_to_the_host() {
    let secret = |name| json!({"secrets": [{"namespace": "a", "name": name}]});
    for changes in [json!({}), json!({"status": null}), secret("ours-1")] {
        fixture().task(&[run(changes)]).unwrap();
    }
    for (changes, cause) in [
        (json!({"object": {"kind": "Invoice"}}), "(stepObjects)"),
        (json!({"object": {"metadata": {"namespace": "b"}}}), "in b in an object step"),
        (json!({"object": {"metadata": {"namespace": "../a"}}}), "no namespace"),
        (json!({"object": {"metadata": {"name": "mine"}}}), "not \"name\""),
        (json!({"object": {"metadata": {"ownerReferences": []}}}), "not \"ownerReferences\""),
        (json!({"object": {"metadata": "text"}}), "metadata must be an object"),
        (json!({"object": {"apiVersion": null}}), "needs an apiVersion"),
        (json!({"object": {"apiVersion": "test.example.com/v1", "kind": "Puppet"}}), "own kind"),
        (json!({"object": {"status": {"phase": "Pending"}}}), "beside its object"),
        (json!({"status": "Pending"}), "must be an object"),
        (secret("other"), "Secret a/other"),
    ] {
        let error = fixture().task(&[run(changes)]).unwrap_err();
        assert!(error.contains(cause), "wanted {cause:?}, got {error:?}");
    }
}

#[test]
fn a_component_that_cannot_read_its_objects_gets_no_object_step() {
    let steps = json!([{"name": "order", "run": run(json!({}))}]).to_string();
    assert_fails(fixture().check(|checker| checker.steps(&steps, false)), "malformed", "version 0.2.0");
}

#[test]
fn only_custom_resources_can_be_granted() {
    for kind in ["{apiVersion: batch/v1, kind: Job}", "{apiVersion: phasegate.dev/v1alpha1, kind: NodeTask}"] {
        let config = yaml::one(format!("grants: {{stepObjects: [{kind}]}}")).unwrap();
        assert!(crate::check::config(&config, World::NodeJob).unwrap_err().contains("only custom resources"));
    }
}

#[test]
fn a_wider_grant_shows_as_added() {
    let grants = |namespaces: &str| -> Grants {
        yaml::one(format!("stepObjects: [{{apiVersion: other.example/v1, kind: Order, namespaces: {namespaces}}}]"))
            .unwrap()
    };
    let line = "create Order (other.example/v1) in object steps";
    assert_eq!(added_grants(&grants("[a]"), &grants("[a, b]")), [format!("{line} in b")]);
    assert_eq!(added_grants(&grants("[a]"), &grants("[]")), [line]);
    assert!(added_grants(&grants("[]"), &grants("[a]")).is_empty());
}

#[test]
fn a_reading_has_limits() {
    let read = |reading: Value| fixture().check(|checker| checker.reading(&reading.to_string()));
    assert_eq!(read(json!({"state": "Running", "message": "x".repeat(9000)})).unwrap().message.len(), 4096);
    assert_fails(read(json!({"state": "Done"})), "malformed", "Done");
    assert_fails(read(json!({"state": "Failed", "aliveFor": "61m"})), "malformed", "the limit is 1h");
    assert_fails(read(json!({"state": "Failed", "output": "x".repeat(256 << 10)})), "malformed", "the limit is 262144");
}

#[test]
fn a_grant_for_a_kind_that_no_step_creates_names_the_right_one() {
    let Fixture { manifest, config, .. } = fixture();
    crate::check::step_object_grants(&manifest.grants, &config.grants).unwrap();
    let served = yaml::one("stepObjects: [{apiVersion: served.example/v1, kind: Order}]").unwrap();
    let error = crate::check::step_object_grants(&manifest.grants, &served).unwrap_err();
    assert!(error.ends_with("steps create Order (other.example/v1)"), "{error}");
}

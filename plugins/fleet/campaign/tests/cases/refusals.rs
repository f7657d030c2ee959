//! What is refused, and what the user is told.

use campaign::Campaign;
use phasegate_sdk::{Value, Verb, json};

use crate::fleet::Fleet;
use crate::host::{self, API, RETRY, patch_step};

fn after_a_good_step(step: Value) -> Fleet {
    Fleet::new(&["a"], json!({"steps": [patch_step("first", "0"), step]}))
}

fn with(pointer: &str, value: Value) -> Value {
    let mut step = patch_step("second", "0");
    *pointer.split('/').fold(&mut step, |place, key| &mut place[key]) = value;
    step
}

#[test]
fn every_step_is_checked_before_the_first_starts() {
    let nested = json!({"apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": "Campaign", "spec": {}});
    for (step, phase, words) in [
        (with("name", json!("first")), "Failed", "two steps are named first"),
        (with("name", json!("Not,OK")), "Failed", "lower-case letters"),
        (with("job/spec", Value::Null), "Failed", "step second: its job needs an apiVersion, a kind and a spec"),
        (with("job/status", json!({})), "Failed", "job may not have status"),
        (with("job/metadata/name", json!("own")), "Failed", "job.metadata may not have name"),
        (with("job/metadata/finalizers", json!([])), "Failed", "may not have finalizers"),
        (with("job/metadata", json!("text")), "Failed", "job.metadata must be a map"),
        (with("job/metadata/labels", json!({"size": 3})), "Failed", "put it in quotes"),
        (with("job/metadata/annotations", json!({"phasegate.dev/adopted": "x"})), "Failed", "sets itself"),
        (with("job/spec/nodeNames", json!(["a"])), "Failed", "either job.spec.nodeNames or job.spec.labelSelector"),
        (with("job/spec", json!({"nodeNames": ["a,spec.x=y"]})), "Failed", "must be a list of node names"),
        (with("job/spec/labelSelector", json!({"matchLabel": {}})), "Failed", "unknown field `matchLabel`"),
        (with("job/kind", json!("Fixed")), "Failed", "has no nodeFields"),
        (with("job/kind", json!("Secret")), "Waiting", "no plugin serves Secret"),
        (with("job/apiVersion", json!("example.com/v2")), "Waiting", "write apiVersion example.com/v1"),
        (with("job", nested), "Waiting", "have not been granted Campaign"),
    ] {
        let mut fleet = after_a_good_step(step);
        assert_eq!(fleet.run(), "");
        fleet.assert_state(phase, words);
    }
}

#[test]
fn a_bad_schedule_is_refused_by_its_key() {
    for (schedule, words) in [
        (json!({"cron": "0 0 2 * * *"}), "schedule.cron \"0 0 2 * * *\" is not like"),
        (json!({"cron": "0 2 30 2 *"}), "is never due"),
        (json!({"cron": "1,".repeat(200)}), "longer than 256 bytes"),
        (json!({"cron": "@daily", "timeZone": "Mars/Olympus"}), "schedule.timeZone \"Mars/Olympus\""),
        (json!({"cron": "@daily", "startingDeadlineSeconds": 0}), "at least 10"),
    ] {
        let mut fleet = Fleet::new(&["a"], json!({"steps": [patch_step("boot", "0")], "schedule": schedule}));
        assert_eq!(fleet.run(), "");
        fleet.assert_state("Failed", words);
    }
}

#[test]
fn a_kind_that_is_not_granted_holds_the_campaign_until_it_is() {
    let mut fleet = after_a_good_step(with("job/metadata/namespace", json!("shop")));
    let plugin = fleet.reference("PluginStatus", "campaign");
    let mut grants = host::grants(&["Patch", "Patch"]);
    grants["resources"][0]["namespaces"] = json!(["bank"]);
    grants["resources"][1]["verbs"] = json!(["get", "list"]);
    fleet.scene.patch(&plugin, json!({"status": {"grants": grants}}));
    assert_eq!(fleet.run(), "");
    fleet.assert_state(
        "Waiting",
        "`- {apiVersion: example.com/v1, kind: Patch, verbs: [get, list, create, patch, delete]}`",
    );
    fleet.scene.patch(&plugin, json!({"status": {"grants": host::grants(&["Patch"])}}));
    assert_eq!(fleet.run(), "first:a second:a");
}

#[test]
fn a_job_that_the_api_server_refuses_fails_its_step_but_a_servers_error_does_not() {
    for (code, phase, words) in [(422, "Failed", "the API server refuses Patch edge-second-1"), (500, "Running", "")] {
        let mut fleet = after_a_good_step(patch_step("second", "0"));
        fleet.scene.refuse.push((Verb::Create, "edge-second-1".into(), code));
        assert_eq!(fleet.run(), "first:a");
        fleet.assert_state(phase, words);
    }
}

#[test]
fn a_strangers_job_of_the_same_name_is_never_adopted() {
    let mut fleet = after_a_good_step(patch_step("second", "0"));
    fleet.scene.add(
        json!({"apiVersion": API, "kind": "Patch", "metadata": {"name": "edge-second-1"}, "status": {"phase": "Done"}}),
    );
    assert_eq!(fleet.run(), "first:a");
    fleet.assert_state("Failed", "Patch edge-second-1 exists, and is not this Campaign's");
    fleet.annotate(RETRY, Some("failed"));
    assert_eq!(fleet.run(), "second:a");
}

#[test]
fn a_job_from_which_the_api_server_has_dropped_a_field_never_starts() {
    let mut fleet = Fleet::new(&["a"], json!({"steps": [with("job/spec/checks", json!([{"dryRnu": true}]))]}));
    fleet.scene.pass::<Campaign>(&fleet.campaign);
    fleet.scene.patch(&fleet.reference("Patch", "edge-second-1"), json!({"spec": {"checks": [{}]}}));
    assert_eq!(fleet.run(), "");
    fleet.assert_state("Failed", "Patch has no field spec.checks[0].dryRnu");
}

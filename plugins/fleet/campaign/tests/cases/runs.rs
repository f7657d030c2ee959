//! Edits, cancels and retries.

use campaign::Campaign;
use phasegate_sdk::json;

use crate::fleet::Fleet;
use crate::host::{CANCELLED, PAUSED, RETRY, backup_step, has, patch_step};

fn two_steps() -> Fleet {
    Fleet::new(&["a", "b"], json!({"steps": [patch_step("pull", "0"), patch_step("boot", "0")]}))
}

#[test]
fn an_edit_starts_a_new_run_only_when_the_old_job_has_stopped() {
    let mut fleet = two_steps();
    fleet.run_for(1);
    fleet.edit(json!({"steps": [patch_step("other", "0")]}));
    fleet.settle();
    assert_eq!(
        (fleet.state(), fleet.jobs()),
        ("Stopping: waits for Patch edge-pull-1 to stop: the Campaign's steps were edited".into(), vec!["edge-pull-1"])
    );
    assert_eq!(fleet.run(), "pull:a other:a other:b");
    assert_eq!(
        (&fleet.status()["run"]["number"], &fleet.status()["history"][0]["phase"]),
        (&json!(2), &json!("Replaced"))
    );
}

#[test]
fn an_edit_of_anything_but_the_steps_redoes_nothing() {
    let mut fleet = two_steps();
    fleet.run_for(1);
    fleet.edit(json!({"historyLimit": 1, "newNodes": true, "schedule": {"cron": "0 2 * * *"}}));
    assert_eq!(fleet.run(), "pull:a pull:b boot:a boot:b");
    fleet.edit(json!({"newNodes": null, "schedule": null}));
    assert_eq!((fleet.run(), fleet.state()), (String::new(), "Succeeded: run 1 has succeeded".into()));
}

#[test]
fn an_invalid_edit_stops_the_run_and_its_correction_starts_the_next() {
    let mut fleet = two_steps();
    fleet.run_for(1);
    fleet.edit(json!({"steps": []}));
    assert_eq!(fleet.run(), "pull:a");
    fleet.assert_state("Failed", "has 0 steps");
    fleet.edit(json!({"steps": [patch_step("pull", "0"), patch_step("boot", "0")]}));
    assert_eq!(fleet.run(), "pull:a pull:b boot:a boot:b");
}

#[test]
fn a_pause_reaches_the_job_and_holds_the_next() {
    let mut fleet = two_steps();
    fleet.run_for(1);
    fleet.annotate(PAUSED, Some("true"));
    assert_eq!(fleet.run(), "pull:a");
    fleet.annotate(PAUSED, None);
    fleet.run_for(1);
    fleet.annotate(PAUSED, Some("true"));
    assert_eq!((fleet.run(), fleet.jobs()), ("pull:b".into(), vec!["edge-pull-1"]));
}

#[test]
fn a_cancel_ends_the_run_and_a_retry_takes_up_what_is_left() {
    let mut fleet = two_steps();
    fleet.run_for(3);
    fleet.annotate(CANCELLED, Some("not today"));
    assert_eq!(fleet.run(), "pull:a pull:b boot:a");
    assert_eq!(fleet.state(), "Failed: run 1: not today");
    assert!(!has(fleet.scene.object(&fleet.campaign), CANCELLED));
    fleet.annotate(RETRY, Some("failed"));
    assert_eq!(fleet.run(), "boot:b");
    fleet.assert_state("Succeeded", "run 1");
}

#[test]
fn a_cancel_also_ends_the_run_that_an_edit_is_waiting_to_start() {
    let mut fleet = two_steps();
    fleet.run_for(1);
    fleet.edit(json!({"steps": [patch_step("other", "0")]}));
    fleet.annotate(CANCELLED, Some("no"));
    assert_eq!(fleet.run(), "pull:a");
    assert_eq!(fleet.state(), "Failed: run 2: no");
}

#[test]
fn a_job_without_nodes_is_cancelled_by_its_deletion() {
    let mut fleet = Fleet::new(&[], json!({"steps": [backup_step("save")]}));
    fleet.settle();
    fleet.annotate(CANCELLED, Some("no"));
    assert_eq!(fleet.run(), "");
    assert!(fleet.scene.all("Backup").is_empty());
    assert_eq!(fleet.state(), "Failed: run 1: no");
}

#[test]
fn a_retry_of_all_starts_one_run_even_if_the_host_crashes_before_it_takes_the_request_off() {
    let mut fleet = two_steps();
    fleet.run();
    fleet.annotate(RETRY, Some("all"));
    let mut decision = fleet.scene.decide::<Campaign>(&fleet.campaign).unwrap().unwrap();
    decision.effects.truncate(1);
    fleet.scene.apply(&fleet.campaign, &decision);
    assert_eq!(fleet.run(), "pull:a pull:b boot:a boot:b");
    fleet.assert_state("Succeeded", "run 2");
}

#[test]
fn a_job_whose_plugin_is_gone_is_waited_for_until_an_edit_replaces_it() {
    let mut fleet = two_steps();
    fleet.settle();
    fleet.scene.delete(&fleet.reference("PluginStatus", "patch"));
    assert!(fleet.settle().waits[0].reason.starts_with("Patch edge-pull-1 cannot be followed: no plugin serves"));
    fleet.edit(json!({"steps": [backup_step("save")]}));
    assert_eq!((fleet.run(), fleet.jobs().len()), ("save:".into(), 0));
}

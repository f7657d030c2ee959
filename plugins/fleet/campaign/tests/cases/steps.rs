//! One run through its steps.

use campaign::Campaign;
use phasegate_sdk::{Operation, Value, json};

use crate::fleet::Fleet;
use crate::host::{self, PAUSED, backup_step, has, patch_step};

#[test]
fn steps_run_in_order_and_only_a_node_that_had_no_trouble_gets_the_next() {
    let steps = [patch_step("pull", "0.7"), backup_step("save"), patch_step("boot", "0")];
    let mut fleet = Fleet::new(&["a", "failing", "needless", "offline", "skipped"], json!({"steps": steps}));
    for (node, fate) in [("failing", "fail"), ("needless", "skip"), ("skipped", "operator")] {
        fleet.label(node, json!({"pull": fate}));
    }
    fleet.set_ready("offline", false);
    assert_eq!(fleet.run(), "pull:a pull:failing pull:needless save: boot:a boot:needless");
    assert_eq!(fleet.state(), "Succeeded: run 1 has succeeded with 2 of its nodes failed");
    assert_eq!(fleet.status()["steps"][0]["message"], "2 done, 2 failed");

    fleet.set_ready("offline", true);
    fleet.join("late", json!({}));
    assert_eq!(fleet.run(), "");
}

#[test]
fn a_failed_step_stops_the_campaign() {
    let mut fleet = Fleet::new(&["a", "b", "c"], json!({"steps": [patch_step("pull", "0"), patch_step("boot", "0")]}));
    fleet.label("b", json!({"pull": "fail"}));
    assert_eq!(fleet.run(), "pull:a pull:b");
    assert_eq!(fleet.state(), "Failed: run 1: step pull failed: Patch edge-pull-1: ToleranceExceeded");
    assert_eq!([0, 1].map(|step| fleet.status()["steps"][step]["phase"].clone()), ["Failed", "Pending"]);
}

#[test]
fn steps_have_their_own_nodes_and_one_that_has_none_is_skipped() {
    let selecting = |name, selection: Value| {
        let mut step = patch_step(name, "0.5");
        step["job"]["spec"]["labelSelector"] = Value::Null;
        selection.as_object().unwrap().iter().for_each(|(key, value)| step["job"]["spec"][key] = value.clone());
        step
    };
    let steps = [
        selecting("named", json!({"nodeNames": ["c", "typo", "a", "c"]})),
        selecting("none", json!({"labelSelector": {"matchLabels": {"gpu": "yes"}}})),
        selecting("again", json!({"nodeNames": ["typo", "b", "a"]})),
    ];
    let mut fleet = Fleet::new(&["a", "b", "c"], json!({"steps": steps}));
    assert_eq!(fleet.run(), "named:c named:a again:b again:a");
    let messages = [0, 1, 2].map(|step| fleet.status()["steps"][step]["message"].clone());
    assert_eq!(messages, ["2 done, 1 failed", "no node is left for it", "2 done"]);
}

#[test]
fn a_node_that_joins_in_mid_run_does_not_start_at_a_later_step() {
    let mut fleet = Fleet::new(&["a", "b"], json!({"steps": [patch_step("pull", "0"), patch_step("boot", "0")]}));
    fleet.run_for(1);
    fleet.join("late", json!({}));
    assert_eq!(fleet.run(), "pull:a pull:b boot:a boot:b");
}

#[test]
fn a_job_is_made_paused_and_one_that_is_made_during_a_pause_stays_so() {
    let mut fleet = Fleet::new(&["a"], json!({"steps": [patch_step("pull", "0")]}));
    fleet.scene.pass::<Campaign>(&fleet.campaign);
    assert!(has(fleet.scene.find("Patch", "edge-pull-1"), PAUSED));
    fleet.annotate(PAUSED, Some("true"));
    assert_eq!(fleet.run(), "");
    fleet.assert_state("Paused", "job resume");
    fleet.annotate(PAUSED, None);
    assert_eq!(fleet.run(), "pull:a");
}

#[test]
fn a_job_that_someone_deletes_fails_its_step_and_is_not_made_again() {
    let mut fleet = Fleet::new(&["a", "b"], json!({"steps": [patch_step("pull", "0")], "newNodes": true}));
    fleet.run_for(1);
    fleet.scene.delete(&fleet.reference("Patch", "edge-pull-1"));
    assert_eq!(fleet.settle().waits[0].reason, "waits for Patch edge-pull-1 to let go of its nodes");
    assert_eq!(fleet.run(), "pull:a");
    fleet.assert_state("Failed", "Patch edge-pull-1 was deleted");
    assert!(fleet.jobs().is_empty());
}

#[test]
fn a_large_job_is_marked_in_parts_and_a_crash_among_them_loses_nothing() {
    let names: Vec<_> = (0..1200).map(|index| format!("n{index:04}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let mut fleet = Fleet::new(&names, json!({"steps": [patch_step("pull", "0")], "newNodes": true}));
    fleet.settle();
    host::step(&mut fleet.scene, &mut Vec::new());
    let results = json!([{"state": "Succeeded", "targets": "0-699,700,701-1199"}]);
    let rollout = fleet.reference("NodeRollout", &fleet.reference("Patch", "edge-pull-1").uid);
    fleet.scene.patch(&rollout, json!({"status": {"conclusion": {"ending": "Succeeded"}, "results": results}}));
    host::step(&mut fleet.scene, &mut Vec::new());

    let mut cut_short = fleet.scene.decide::<Campaign>(&fleet.campaign).unwrap().unwrap();
    assert!(matches!(cut_short.effects[500].operation, Operation::SetStatus { .. }));
    cut_short.effects.truncate(123);
    fleet.scene.apply(&fleet.campaign, &cut_short);
    assert_eq!(fleet.run(), "");
    assert_eq!((fleet.jobs().len(), &fleet.status()["steps"][0]["done"]), (1, &json!(1200)));
    assert!(fleet.status().to_string().len() < 1000);
}

#[test]
fn a_deleted_campaign_stops_its_job_and_takes_its_marks_away() {
    let mut fleet = Fleet::new(&["a", "b"], json!({"steps": [patch_step("pull", "0"), patch_step("boot", "0")]}));
    fleet.label("a", json!({"own": "label"}));
    fleet.run_for(3);
    fleet.scene.delete(&fleet.campaign);
    assert_eq!(fleet.settle().waits[0].reason, "waits for Patch edge-boot-1 to stop");
    assert_eq!(fleet.run(), "pull:a pull:b boot:a");
    assert!(fleet.scene.object(&fleet.campaign).is_null() && fleet.jobs().is_empty());
    assert_eq!(fleet.scene.find("Node", "a")["metadata"]["labels"], json!({"own": "label"}));
}

//! `newNodes`.

use phasegate_sdk::{Decision, json};

use crate::fleet::Fleet;
use crate::host::{RETRY, backup_step, has, patch_step};

const ANY_CANARY: &str = "phasegate.dev/any-canary";

/// A Campaign that has finished this many nodes.
fn standing(nodes: usize, tolerance: &str) -> Fleet {
    let names: Vec<_> = (0..nodes).map(|index| format!("n{index}")).collect();
    let steps = [patch_step("pull", tolerance), backup_step("save"), patch_step("boot", tolerance)];
    let mut fleet =
        Fleet::new(&Vec::from_iter(names.iter().map(String::as_str)), json!({"steps": steps, "newNodes": true}));
    fleet.run();
    fleet.assert_state("Idle", "waits for new nodes");
    fleet
}

#[test]
fn a_newcomer_gets_the_steps_that_have_nodes_and_the_others_are_left_alone() {
    let mut fleet = standing(2, "0");
    assert_eq!(fleet.settle(), Decision::default());
    fleet.join("late", json!({}));
    assert_eq!(fleet.run(), "pull:late boot:late");
    assert!(has(fleet.scene.find("Patch", "edge-pull-1-2"), ANY_CANARY));
    assert!(!has(fleet.scene.find("Patch", "edge-pull-1"), ANY_CANARY));

    fleet.scene.delete(&fleet.reference("Node", "n0"));
    fleet.join("n0", json!({}));
    assert_eq!(fleet.run(), "pull:n0 boot:n0");
}

#[test]
fn a_node_that_is_replaced_before_it_is_marked_does_not_inherit_the_result() {
    let mut fleet = standing(1, "0");
    fleet.join("late", json!({}));
    fleet.run_for(1);
    fleet.scene.delete(&fleet.reference("Node", "late"));
    fleet.join("late", json!({}));
    assert_eq!(fleet.run(), "pull:late pull:late boot:late");
}

#[test]
fn a_node_that_comes_to_match_an_earlier_step_gets_only_that() {
    let mut driver = patch_step("driver", "0");
    driver["job"]["spec"]["labelSelector"] = json!({"matchLabels": {"gpu": "yes"}});
    let mut fleet = Fleet::new(&["a"], json!({"steps": [driver, patch_step("boot", "0")], "newNodes": true}));
    assert_eq!(fleet.run(), "boot:a");
    fleet.label("a", json!({"gpu": "yes"}));
    assert_eq!(fleet.run(), "driver:a");
}

#[test]
fn an_offline_node_fails_nothing_and_gets_the_steps_when_it_returns() {
    let steps = [patch_step("pull", "0"), patch_step("boot", "0")];
    let mut fleet = Fleet::new(&["a", "b", "c"], json!({"steps": steps, "newNodes": true}));
    fleet.set_ready("b", false);
    fleet.run_for(1);
    fleet.set_ready("c", false);
    assert_eq!(fleet.run(), "pull:a boot:a");
    fleet.assert_state("Idle", "run 1 has succeeded,");
    assert_eq!(fleet.status()["steps"][0]["message"], "1 done, 2 offline");
    assert_eq!(fleet.settle().waits[0].reason, "waits for b, c to be Ready");
    fleet.set_ready("c", true);
    assert_eq!(fleet.run(), "pull:c boot:c");
}

#[test]
fn a_job_that_reaches_no_node_is_not_followed_by_another_at_once() {
    let mut fleet = standing(1, "0");
    fleet.join("flapping", json!({}));
    fleet.settle();
    fleet.set_ready("flapping", false);
    fleet.run();
    fleet.set_ready("flapping", true);
    assert_eq!(fleet.run(), "");
    fleet.scene.now = fleet.settle().wake_at.unwrap();
    assert_eq!(fleet.run(), "pull:flapping boot:flapping");
}

#[test]
fn late_nodes_may_fail_within_the_tolerance_but_not_three_in_a_row() {
    let mut fleet = standing(20, "0.5");
    for (node, fate, work) in [
        ("x1", "fail", "pull:x1"),
        ("x2", "fail", "pull:x2"),
        ("x3", "", "pull:x3 boot:x3"),
        ("x4", "fail", "pull:x4"),
        ("x5", "fail", "pull:x5"),
    ] {
        fleet.join(node, json!({"pull": fate}));
        assert_eq!(fleet.run(), work);
        fleet.assert_state("Idle", "");
    }
    fleet.join("x6", json!({"pull": "fail"}));
    fleet.run();
    fleet.assert_state("Failed", "3 late nodes have failed");
    fleet.join("x7", json!({}));
    assert_eq!(fleet.run(), "");
}

#[test]
fn the_tolerance_is_that_of_the_whole_run() {
    let mut fleet = standing(3, "0.25");
    fleet.join("x1", json!({"pull": "fail"}));
    fleet.run();
    fleet.assert_state("Idle", "with 1 of its nodes failed");
    fleet.join("x2", json!({"pull": "fail"}));
    fleet.run();
    fleet.assert_state("Failed", "2 of 5 nodes have failed, which exceeds the failure tolerance of 0.25");
}

#[test]
fn a_first_job_that_fails_is_given_no_second_chance() {
    let mut fleet = Fleet::new(&["a", "b", "c"], json!({"steps": [patch_step("pull", "0")], "newNodes": true}));
    fleet.label("b", json!({"pull": "fail"}));
    assert_eq!(fleet.run(), "pull:a pull:b");
    fleet.assert_state("Failed", "ToleranceExceeded");
}

#[test]
fn a_failed_node_is_tried_again_by_a_retry_or_when_its_mark_is_removed() {
    let mut fleet = standing(9, "0.5");
    fleet.join("bad", json!({"boot": "fail"}));
    assert_eq!(fleet.run(), "pull:bad boot:bad");
    fleet.label("bad", json!({"campaign.phasegate.dev/edge.3": null}));
    assert_eq!(fleet.run(), "boot:bad");
    fleet.label("bad", json!({"boot": null}));
    assert_eq!(fleet.run(), "");
    fleet.annotate(RETRY, Some("failed"));
    assert_eq!(fleet.run(), "boot:bad");
    assert_eq!(fleet.state(), "Idle: run 1 has succeeded, and waits for new nodes");
}

#[test]
fn each_steps_first_job_is_kept_and_only_the_last_ten_late_ones() {
    let mut fleet = standing(1, "0");
    for index in 0..12 {
        fleet.join(&format!("late{index}"), json!({}));
        fleet.run();
    }
    let jobs = fleet.jobs();
    assert!(jobs.len() == 12 && jobs.contains(&"edge-pull-1") && jobs.contains(&"edge-boot-1-13"), "{jobs:?}");
    assert_eq!(fleet.status()["endedJobs"].as_array().unwrap().len(), 13);
}

#[test]
fn a_revert_stops_the_campaign_for_newcomers_and_for_its_schedule() {
    let mut fleet = standing(1, "0");
    fleet.edit(json!({"schedule": {"cron": "0 * * * *"}}));
    let mut labels = fleet.scene.find("Patch", "edge-pull-1")["metadata"]["labels"].clone();
    labels["phasegate.dev/revert-of"] = "any".into();
    let metadata = json!({"name": "undo", "labels": labels});
    fleet.scene.add(
        json!({"apiVersion": crate::host::API, "kind": "Patch", "metadata": metadata, "status": {"phase": "Done"}}),
    );
    fleet.join("late", json!({}));
    fleet.annotate(RETRY, Some("failed"));
    assert_eq!(fleet.run(), "");
    fleet.scene.advance_seconds(7200);
    assert_eq!(fleet.run(), "");
    fleet.assert_state("Failed", "Patch undo reverts its work");

    fleet.annotate(RETRY, Some("all"));
    assert_eq!(fleet.run(), "pull:late pull:n0 save: boot:late boot:n0");
}

#[test]
fn a_batch_that_its_kind_fails_within_the_tolerance_is_judged_like_any_other() {
    let mut fleet = standing(3, "1");
    fleet.join("bad", json!({"pull": "fail"}));
    fleet.run();
    fleet.join("good", json!({}));
    assert_eq!(fleet.run(), "pull:good boot:good");
}

#[test]
fn a_node_that_was_offline_catches_up_once_new_nodes_is_turned_on() {
    let mut step = patch_step("boot", "0");
    step["job"]["spec"]["unavailable"] = "skip".into();
    let mut fleet = Fleet::new(&["a", "b"], json!({"steps": [step]}));
    fleet.set_ready("b", false);
    assert_eq!(fleet.run(), "boot:a");
    fleet.edit(json!({"newNodes": true}));
    fleet.set_ready("b", true);
    assert_eq!(fleet.run(), "boot:b");
}

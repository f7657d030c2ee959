//! `schedule`.

use phasegate_sdk::{Value, json};

use crate::fleet::Fleet;
use crate::host::{PAUSED, patch_step};

fn scheduled(now: &str, schedule: Value) -> Fleet {
    let mut fleet = Fleet::new(&["a"], json!({"steps": [patch_step("boot", "0")], "schedule": schedule}));
    fleet.scene.now = now.parse().unwrap();
    assert_eq!(fleet.run(), "");
    fleet
}

/// Sleeps as the plugin asks, and returns when it woke and what it then did.
fn wake(fleet: &mut Fleet) -> String {
    fleet.scene.now = fleet.settle().wake_at.unwrap();
    let work = fleet.run();
    format!("{} {work}", fleet.scene.now).trim().into()
}

#[test]
fn a_time_of_day_comes_once_on_the_days_when_the_clocks_change() {
    let nightly = json!({"cron": "30 2 * * *", "timeZone": "Europe/Berlin"});
    for (now, times) in [
        ("2027-03-26T12:00:00Z", ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]),
        ("2027-10-29T12:00:00Z", ["2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]),
    ] {
        let mut fleet = scheduled(now, nightly.clone());
        fleet.assert_state("Idle", &format!("have not run yet; the next run is due at {}", times[0]));
        for time in times {
            assert_eq!(wake(&mut fleet), format!("{time} boot:a"));
        }
    }
}

#[test]
fn a_failed_run_does_not_end_the_schedule_and_history_is_bounded() {
    let mut fleet = scheduled("2027-01-01T00:00:00Z", json!({"cron": "0 2 * * SUN"}));
    fleet.edit(json!({"historyLimit": 2}));
    fleet.label("a", json!({"boot": "fail"}));
    assert_eq!(wake(&mut fleet), "2027-01-03T02:00:00Z boot:a");
    fleet.assert_state("Failed", "the next run is due at 2027-01-10T02:00:00Z");
    fleet.label("a", json!({"boot": null}));
    (0..4).for_each(|_| drop(wake(&mut fleet)));
    fleet.assert_state("Idle", "run 5 has succeeded");
    assert_eq!(fleet.jobs(), ["edge-boot-3", "edge-boot-4", "edge-boot-5"]);
    assert_eq!(fleet.status()["history"].as_array().unwrap().len(), 2);
}

#[test]
fn a_run_that_is_too_late_is_missed_and_several_that_are_not_become_one() {
    for (deadline, work, missed) in [(3600, "", json!("2027-01-01T02:00:00Z")), (30 * 86_400, "boot:a", Value::Null)] {
        let mut fleet =
            scheduled("2027-01-01T00:00:00Z", json!({"cron": "0 2 * * *", "startingDeadlineSeconds": deadline}));
        fleet.scene.now = "2027-01-04T12:00:00Z".parse().unwrap();
        assert_eq!(fleet.run(), work);
        assert_eq!(fleet.status()["schedule"]["missed"], missed);
        assert_eq!(fleet.status()["schedule"]["next"], "2027-01-05T02:00:00Z");
    }
}

#[test]
fn a_run_waits_for_the_one_before_it() {
    let mut fleet = scheduled("2027-01-01T00:00:00Z", json!({"cron": "0 * * * *"}));
    for _ in 0..2 {
        fleet.scene.now = fleet.settle().wake_at.unwrap();
    }
    assert!(fleet.settle().waits.iter().any(|wait| wait.reason.contains("has been due since 2027-01-01T02:00:00Z")));
    assert_eq!(fleet.jobs(), ["edge-boot-1"]);
    assert_eq!(fleet.run(), "boot:a boot:a");
}

#[test]
fn a_pause_holds_the_schedule() {
    let mut fleet = scheduled("2027-01-01T00:00:00Z", json!({"cron": "0 2 * * *"}));
    fleet.annotate(PAUSED, Some("true"));
    assert_eq!([wake(&mut fleet), wake(&mut fleet)], ["2027-01-01T02:00:00Z", "2027-01-01T03:00:00Z"]);
    assert!(fleet.scene.events.iter().any(|(reason, _)| reason == "RunMissed"));
    fleet.annotate(PAUSED, None);
    assert_eq!(wake(&mut fleet), "2027-01-02T02:00:00Z boot:a");
}

#[test]
fn between_runs_new_nodes_get_the_last_run_and_an_edit_waits_for_the_next() {
    let mut fleet = scheduled("2027-01-01T00:00:00Z", json!({"cron": "0 2 * * *"}));
    fleet.edit(json!({"newNodes": true}));
    assert_eq!(wake(&mut fleet), "2027-01-01T02:00:00Z boot:a");
    fleet.join("b", json!({}));
    assert_eq!(fleet.run(), "boot:b");
    fleet.edit(json!({"steps": [patch_step("other", "0")], "schedule": {"cron": "0 5 * * *"}}));
    assert_eq!(fleet.run(), "");
    fleet.assert_state("Idle", "so late nodes wait too");
    assert_eq!(wake(&mut fleet), "2027-01-01T05:00:00Z other:a other:b");
}

#[test]
fn taking_the_schedule_away_starts_nothing_and_a_later_edit_does() {
    let mut fleet = scheduled("2027-01-01T00:00:00Z", json!({"cron": "0 3 * * SUN"}));
    fleet.edit(json!({"schedule": null}));
    assert_eq!(fleet.run(), "");
    fleet.assert_state("Idle", "`phasegate job retry --all` runs them");
    fleet.edit(json!({"steps": [patch_step("other", "0")]}));
    assert_eq!(fleet.run(), "other:a");
}

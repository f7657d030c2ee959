use phasegate_sdk::{Duration, Value, json};

use crate::world::*;

#[test]
fn a_missing_pod_fails_at_once_but_the_job_only_when_the_rest_have_ended() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["ghost", "a"], json!({}));
    world.run(&job);
    assert_eq!(world.state(&job, "ghost"), "Failed PodNotFound");
    assert_eq!(world.detail(&job, "ghost")["extraInfo"], json!({"Released": "true"}));
    assert_eq!(world.status(&job)["progress"], "Processing");
    world.complete("a", "n", &[&job]);
    let status = world.status(&job);
    assert_eq!(
        (&status["progress"], &status["succeededPodCount"], &status["failedPodCount"]),
        (&json!("Failed"), &json!(1), &json!(1))
    );
}

#[test]
fn the_partition_starts_targets_in_order_and_counts_finished_ones() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["c", "a", "b"], json!({"partition": 0}));
    let states = |world: &World| ["c", "a", "b"].map(|pod| world.state(&job, pod));
    world.run(&job);
    world.advance_seconds(100_000);
    let decision = world.run(&job);
    assert_eq!((decision.wake_at, decision.waits.len()), (None, 3));
    assert_eq!((&world.status(&job)["progress"], &world.status(&job)["totalPodCount"]), (&json!("Pending"), &json!(3)));
    assert!(world.status(&job)["startTime"].is_string() && world.is_clean());

    world.patch(&job, json!({"spec": {"partition": 1}}));
    world.run(&job);
    world.complete("c", "n", &[&job]);
    assert_eq!(states(&world), ["Succeeded", "Pending", "Pending"]);
    assert_eq!(world.status(&job)["progress"], "Processing");

    for (partition, last) in [(json!(2), "Pending"), (json!(0), "Pending"), (Value::Null, "Processing")] {
        world.patch(&job, json!({"spec": {"partition": partition}}));
        world.run(&job);
        assert_eq!(states(&world), ["Succeeded", "Processing", last]);
    }
    let order: Vec<_> = world.status(&job)["targetDetails"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(order, ["c", "a", "b"]);
}

#[test]
fn a_partition_above_the_count_starts_all_and_lowering_it_strands_none() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a", "b", "c"], json!({"partition": 9}));
    world.run(&job);
    assert_eq!(["a", "b", "c"].map(|pod| world.state(&job, pod)), ["Processing"; 3]);
    world.patch(&job, json!({"spec": {"partition": 1}}));
    world.complete("c", "n", &[&job]);
    assert_eq!(world.state(&job, "c"), "Succeeded");
}

#[test]
fn each_target_has_its_own_deadline() {
    let mut world = World::with_collaset();
    let start = world.now;
    let job = world.job("j", &["a", "b"], json!({"partition": 1, "activeDeadlineSeconds": 40}));
    world.run(&job);
    world.advance_seconds(25);
    world.patch(&job, json!({"spec": {"partition": 2}}));
    assert_eq!(world.run(&job).wake_at, Some(Duration::from_secs(40).after(start)));

    world.advance_seconds(15);
    assert_eq!(world.run(&job).wake_at, Some(Duration::from_secs(65).after(start)));
    assert_eq!(["a", "b"].map(|pod| world.state(&job, pod)), ["Failed DeadlineExceeded", "Processing"]);
    assert_eq!(world.detail(&job, "a")["extraInfo"]["Released"], "true");

    world.advance_seconds(25);
    world.run(&job);
    assert_eq!(world.detail(&job, "b")["extraInfo"]["Released"], "true");
    assert_eq!(world.status(&job)["progress"], "Failed");
    assert!(world.is_clean() && world.count_events("Timeout") == 2);
}

#[test]
fn success_wins_over_a_deadline_that_passed_meanwhile() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({"activeDeadlineSeconds": 40}));
    world.run(&job);
    world.pair("a", "n");
    world.remove("Pod", "a");
    world.run(&job);
    world.advance_seconds(99);
    world.label("n", json!({AVAILABLE: "1"}));
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Succeeded");
}

#[test]
fn a_finished_job_is_deleted_when_its_time_to_live_is_over() {
    let mut world = World::with_collaset();
    let start = world.now;
    let job = world.job("j", &["a"], json!({"TTLSecondsAfterFinished": 20}));
    world.run(&job);
    world.advance_seconds(5);
    world.complete("a", "n", &[&job]);
    world.advance_seconds(19);
    assert_eq!(world.run(&job).wake_at, Some(Duration::from_secs(25).after(start)));
    world.advance_seconds(1);
    world.run(&job);
    assert!(world.object(&job).is_null());
    assert_eq!((world.count_events("TTL"), world.count_events("Timeout")), (1, 0));
}

#[test]
fn a_finished_job_without_an_end_time_lives_from_now_and_ignores_new_targets() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    world.patch(&job, json!({"status": {"progress": "Succeeded"}}));
    assert_eq!(world.run(&job).wake_at, Some(Duration::from_secs(1800).after(world.now)));
    assert_eq!(world.status(&job)["endTime"], json!(world.now));
    assert!(world.is_clean());
}

#[test]
fn an_unknown_action_fails_and_can_be_deleted() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({"action": "Reboot"}));
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Failed UnsupportedAction");
    assert_eq!(world.status(&job)["progress"], "Failed");
    world.delete(&job);
    world.run(&job);
    assert!(world.object(&job).is_null() && world.is_clean());
}

#[test]
fn an_invalid_spec_fails_with_its_reason_and_touches_no_pod() {
    let many: Vec<_> = (0..1001).map(|index| json!({"name": format!("p{index}")})).collect();
    for (spec, expected) in [
        (json!({"targets": []}), "names 0 pods"),
        (json!({"targets": many}), "names 1001 pods"),
        (json!({"targets": [{"name": "a"}, {"name": "a"}]}), "pod a twice"),
        (json!({"targets": [{"name": "a", "containers": ["x", "x"]}]}), "\"x\" twice"),
        (json!({"targets": [{"name": "pod/a"}]}), "targets[0].name"),
        (json!({"action": null}), "spec.action is missing"),
        (json!({"partition": -2}), "spec.partition is -2"),
        (json!({"TTLSecondsAfterFinished": 0}), "TTLSecondsAfterFinished is 0"),
        (json!({"activeDeadlineSeconds": 0}), "activeDeadlineSeconds is 0"),
    ] {
        let mut world = World::with_collaset();
        let before = world.pod("a").clone();
        let job = world.job("j", &["a"], spec);
        world.run(&job);
        assert_eq!(world.status(&job)["progress"], "Failed");
        let [(reason, message)] = &world.events[..] else { panic!("{:?}", world.events) };
        assert!(reason == "InvalidSpec" && message.contains(expected), "{reason}: {message}");
        assert_eq!(*world.pod("a"), before);
    }
}

#[test]
fn a_spec_that_turns_invalid_releases_its_targets() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    world.patch(&job, json!({"spec": {"partition": -1}}));
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Failed InvalidSpec");
    assert!(world.is_clean());
}

#[test]
fn a_target_edited_out_is_released_and_forgotten() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a", "b"], json!({}));
    world.run(&job);
    world.patch(&job, json!({"spec": {"targets": [{"name": "b"}]}}));
    world.complete("b", "n", &[&job]);
    assert!(world.detail(&job, "a").is_null() && world.is_clean());
    assert_eq!(
        (&world.status(&job)["progress"], &world.status(&job)["totalPodCount"]),
        (&json!("Succeeded"), &json!(1))
    );
}

#[test]
fn the_largest_job_fits_its_limits() {
    let mut world = World::with_collaset();
    (3..1000).for_each(|index| world.collaset_pod(&format!("pod-{index}"), json!({})));
    let names: Vec<String> = world.pod_names().into_iter().map(Into::into).collect();
    let job = world.job("j", &names.iter().map(String::as_str).collect::<Vec<_>>(), json!({}));
    let decision = world.decide::<pod_replace::PodReplace>(&job).unwrap().unwrap();
    assert_eq!(decision.effects.len(), 2001);
    let bytes = json!(decision).to_string().len();
    assert!(bytes < 8 << 20, "{bytes} bytes");
}

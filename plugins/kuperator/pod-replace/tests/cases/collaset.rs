use phasegate_sdk::{ObjectRef, Value, Verb, json};

use crate::world::*;

#[test]
fn a_pod_is_labelled_paired_let_go_and_succeeds_only_when_its_replacement_is_available() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    let decision = world.run(&job);
    assert_eq!(world.object(&job)["metadata"]["finalizers"], json!(["finalizer.operating.kusionstack.io/protected"]));
    assert_eq!(world.pod("a")["metadata"]["finalizers"], json!([POD_FINALIZER]));
    assert_eq!(world.pod("a")["metadata"]["labels"][TO_REPLACE], "true");
    assert_eq!(world.status(&job)["progress"], "Processing");
    assert_eq!(decision.effects, []);
    assert_eq!(
        (&*decision.waits[0].subject, &*decision.waits[0].reason),
        ("a", "CollaSet/cart has not made its replacement yet")
    );

    world.pair("a", "n");
    world.run(&job);
    world.run(&job);
    assert_eq!(world.detail(&job, "a")["extraInfo"]["NewPod"], "n");
    assert_eq!((world.count_events("ReplaceOriginPod"), world.count_events("ReplaceNewPod")), (1, 1));

    world.remove("Pod", "a");
    assert!(!world.pod("a").is_null());
    world.run(&job);
    assert!(world.pod("a").is_null());
    assert_eq!(world.state(&job, "a"), "Processing");

    world.label("n", json!({AVAILABLE: "1"}));
    let decision = world.run(&job);
    assert_eq!(world.status(&job)["progress"], "Succeeded");
    assert_eq!(world.status(&job)["succeededPodCount"], 1);
    assert!(world.status(&job).get("failedPodCount").is_none());
    assert!(decision.effects.is_empty() && decision.waits.is_empty() && world.is_clean());
}

#[test]
fn a_pod_with_the_wrong_id_or_marked_for_deletion_is_no_partner() {
    for change in [json!({INSTANCE_ID: "9"}), json!({ORIGIN_NAME: "b"}), json!({TO_DELETE: "1"})] {
        let mut world = World::with_collaset();
        let job = world.job("j", &["a"], json!({}));
        world.run(&job);
        world.pair("a", "n");
        world.label("n", change);
        world.run(&job);
        assert!(world.detail(&job, "a")["extraInfo"]["NewPod"].is_null());
    }
}

#[test]
fn a_pod_that_is_itself_a_replacement_waits_until_it_is_unpaired() {
    let mut world = World::with_collaset();
    world.pair("a", "n");
    let job = world.job("j", &["n"], json!({}));
    world.run(&job);
    assert_eq!(world.state(&job, "n"), "Processing");
    assert_eq!(world.detail(&job, "n")["extraInfo"]["NotAllowedToReplaceNewPod"], "it is itself still replacing pod a");
    assert!(world.is_clean());

    world.label("n", json!({ORIGIN_NAME: null}));
    world.run(&job);
    assert!(world.detail(&job, "n")["extraInfo"]["NotAllowedToReplaceNewPod"].is_null());
    assert_eq!(world.pod("n")["metadata"]["labels"][TO_REPLACE], "true");
}

#[test]
fn two_jobs_share_one_replacement_even_if_one_sees_it_late() {
    let mut world = World::with_collaset();
    let (first, second) = (world.job("first", &["a"], json!({})), world.job("second", &["a"], json!({})));
    world.run(&first);
    world.run(&second);
    world.complete("a", "n", &[&first, &second]);
    for job in [&first, &second] {
        assert_eq!(world.state(job, "a"), "Succeeded");
        assert_eq!(world.detail(job, "a")["extraInfo"]["NewPod"], "n");
    }
    assert_eq!(world.count_events("ReplaceOriginPod"), 1);
}

#[test]
fn only_the_last_job_to_be_deleted_withdraws_the_request() {
    let mut world = World::with_collaset();
    let (first, second) = (world.job("first", &["a"], json!({})), world.job("second", &["a"], json!({})));
    world.run(&first);
    world.run(&second);
    world.delete(&first);
    world.run(&first);
    assert!(world.object(&first).is_null());
    assert_eq!(world.pod("a")["metadata"]["labels"][TO_REPLACE], "true");
    assert_eq!(world.pod("a")["metadata"]["finalizers"], json!([POD_FINALIZER]));

    world.delete(&second);
    world.run(&second);
    assert!(world.object(&second).is_null() && world.is_clean());
}

#[test]
fn a_job_that_was_removed_by_force_holds_nothing() {
    let mut world = World::with_collaset();
    let (first, second) = (world.job("first", &["a"], json!({})), world.job("second", &["a"], json!({})));
    world.run(&first);
    world.run(&second);
    world.patch(&first, json!({"metadata": {"finalizers": null}}));
    world.delete(&first);
    world.delete(&second);
    world.run(&second);
    assert!(world.is_clean());
}

#[test]
fn another_s_label_and_finalizer_outlive_the_job() {
    let mut world = World::with_collaset();
    world.edit("Pod", "a", json!({"metadata": {"labels": {TO_REPLACE: "mine"}, "finalizers": ["example.com/keep"]}}));
    world.label("b", json!({TO_REPLACE: "mine"}));
    let job = world.job("j", &["a", "b"], json!({"partition": 1}));
    world.run(&job);
    assert_eq!(world.pod("a")["metadata"]["finalizers"], json!(["example.com/keep", POD_FINALIZER]));
    world.delete(&job);
    world.run(&job);
    assert_eq!(world.pod("a")["metadata"]["finalizers"], json!(["example.com/keep"]));
    for pod in ["a", "b"] {
        assert_eq!(world.pod(pod)["metadata"]["labels"][TO_REPLACE], "mine");
    }
}

#[test]
fn a_rolling_update_that_took_the_replacement_over_keeps_the_label() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    world.label("a", json!({"collaset.kusionstack.io/replaced-by-replace-update": "v2"}));
    world.delete(&job);
    world.run(&job);
    assert_eq!(world.pod("a")["metadata"]["labels"][TO_REPLACE], "true");
    assert_eq!(world.pod("a")["metadata"]["finalizers"], json!([]));
}

#[test]
fn a_terminating_origin_that_gets_no_partner_is_soon_let_go() {
    for (deleted, deadline, reason) in
        [(&["a"][..], 5, "DeadlineExceeded"), (&["a"], 99, "ReplacementLost"), (&["a", "b", "c"], 99, "OwnerGone")]
    {
        let mut world = World::with_collaset();
        let job = world.job("j", &["a"], json!({"activeDeadlineSeconds": deadline}));
        world.run(&job);
        deleted.iter().for_each(|pod| world.remove("Pod", pod));
        let wake_at = world.run(&job).wake_at.unwrap();
        assert!(!world.pod("a").is_null() && wake_at.duration_since(world.now).as_secs() <= 10);
        world.now = wake_at;
        world.run(&job);
        assert!(world.pod("a").is_null());
        assert_eq!(world.state(&job, "a"), format!("Failed {reason}"));
    }
}

#[test]
fn a_pod_that_its_collaset_has_orphaned_is_released() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    world.edit("Pod", "a", json!({"metadata": {"ownerReferences": null}}));
    world.run(&job);
    assert!(world.state(&job, "a") == "Failed OwnerGone" && world.is_clean());
}

#[test]
fn a_namesake_of_the_origin_is_left_alone() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    world.pair("a", "n");
    world.run(&job);
    world.collaset_pod("a", json!({}));
    world.label("n", json!({AVAILABLE: "1"}));
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Succeeded");
    assert!(world.is_clean());
}

#[test]
fn a_replacement_that_goes_after_the_origin_is_lost_whatever_takes_its_name() {
    for has_namesake in [false, true] {
        let mut world = World::with_collaset();
        let job = world.job("j", &["a"], json!({}));
        world.run(&job);
        world.pair("a", "n");
        world.remove("Pod", "a");
        world.run(&job);
        world.remove("Pod", "n");
        if has_namesake {
            world.collaset_pod("n", json!({AVAILABLE: "1"}));
        }
        world.run(&job);
        assert_eq!(world.state(&job, "a"), "Failed ReplacementLost");
    }
}

#[test]
fn a_refused_write_is_shown_once_and_cleared_on_recovery() {
    let mut world = World::with_collaset();
    world.refuse.push((Verb::Patch, "a".into(), 403));
    let job = world.job("j", &["a", "b"], json!({}));
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Processing UpdateObjectFailed");
    assert_eq!(world.pod("b")["metadata"]["labels"][TO_REPLACE], "true");
    assert_eq!(world.count_events("OpsAction"), 1);
    world.refuse.clear();
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Processing");
}

#[test]
fn a_refused_release_keeps_the_job_until_it_goes_through() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    world.refuse.push((Verb::Patch, "a".into(), 403));
    world.delete(&job);
    assert!(world.run(&job).waits[0].reason.starts_with("cannot release pod a"));
    assert!(world.detail(&job, "a")["extraInfo"]["Released"].is_null());
    assert_ne!(world.count_events("ReleaseTargetFailed"), 0);
    world.refuse.clear();
    world.run(&job);
    assert!(world.object(&job).is_null() && world.is_clean());
}

/// A job on `a`, and the available partner `n`, which the job has not seen.
fn paired_unseen(spec: Value) -> (World, ObjectRef) {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], spec);
    world.run(&job);
    world.pair("a", "n");
    world.label("n", json!({AVAILABLE: "1"}));
    (world, job)
}

#[test]
fn a_pod_without_the_origin_s_name_is_no_partner_while_the_origin_runs() {
    let (mut world, job) = paired_unseen(json!({}));
    world.label("n", json!({ORIGIN_NAME: null}));
    world.run(&job);
    assert!(world.detail(&job, "a")["extraInfo"]["NewPod"].is_null());
}

#[test]
fn another_s_finalizer_on_an_ended_origin_delays_success_only_until_the_deadline() {
    for (has_ended, expected) in [(true, "Succeeded"), (false, "Failed DeadlineExceeded")] {
        let (mut world, job) = paired_unseen(json!({"activeDeadlineSeconds": 40}));
        world.edit("Pod", "a", json!({"metadata": {"finalizers": [POD_FINALIZER, "example.com/keep"]}}));
        world.remove("Pod", "a");
        if has_ended {
            world.end("a");
        }
        world.now = world.run(&job).wake_at.unwrap();
        assert_eq!(world.state(&job, "a"), "Processing");
        world.run(&job);
        assert_eq!(world.state(&job, "a"), expected);
        assert_eq!(world.pod("a")["metadata"]["finalizers"], json!(["example.com/keep"]));
    }
}

#[test]
fn an_origin_that_ends_by_itself_is_replaced_once_the_collaset_has_unpaired_it() {
    let (mut world, job) = paired_unseen(json!({}));
    world.end("a");
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Processing");
    world.label("n", json!({ORIGIN_NAME: null}));
    world.run(&job);
    assert!(world.state(&job, "a") == "Succeeded" && !world.pod("a").is_null() && world.is_clean());
}

#[test]
fn a_job_on_a_pod_that_had_ended_and_was_replaced_passes_through_processing() {
    let mut world = World::with_collaset();
    world.pair("a", "n");
    world.end("a");
    world.label("n", json!({AVAILABLE: "1", ORIGIN_NAME: null}));
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    assert_eq!(world.object(&job)["status"]["progress"], "Succeeded");
    assert_eq!(world.detail(&job, "a")["extraInfo"]["NewPod"], "n");
}

#[test]
fn a_pod_that_had_ended_and_that_its_collaset_ignores_soon_fails() {
    let mut world = World::with_collaset();
    world.end("a");
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    world.advance_seconds(10);
    world.run(&job);
    assert!(world.state(&job, "a") == "Failed ReplacementLost" && world.is_clean());
}

#[test]
fn a_replacement_that_has_ended_and_is_still_paired_is_named_in_the_wait() {
    let (mut world, job) = paired_unseen(json!({}));
    world.end("n");
    let reason = world.run(&job).waits.remove(0).reason;
    assert!(reason.starts_with("its replacement n has ended; delete that"), "{reason}");
}

#[test]
fn a_replacement_that_ends_after_the_origin_has_gone_is_lost() {
    let (mut world, job) = paired_unseen(json!({}));
    world.label("n", json!({AVAILABLE: null}));
    world.remove("Pod", "a");
    world.run(&job);
    world.end("n");
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Failed ReplacementLost");
}

#[test]
fn a_terminating_origin_whose_partner_has_gone_is_held_for_the_next() {
    let (mut world, job) = paired_unseen(json!({}));
    world.run(&job);
    world.remove("Pod", "n");
    world.remove("Pod", "a");
    world.run(&job);
    world.complete("a", "m", &[&job]);
    assert_eq!(world.state(&job, "a"), "Succeeded");
    assert_eq!(world.detail(&job, "a")["extraInfo"]["NewPod"], "m");
}

#[test]
fn a_cancelled_pair_whose_new_pod_is_being_deleted_is_not_resumed() {
    let mut world = World::with_collaset();
    world.pair("a", "n");
    world.label("n", json!({TO_DELETE: "1"}));
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    assert!(world.pod("a")["metadata"]["labels"][TO_REPLACE].is_null());
    world.remove("Pod", "n");
    world.label("a", json!({NEW_ID: null}));
    world.run(&job);
    assert_eq!(world.pod("a")["metadata"]["labels"][TO_REPLACE], "true");
}

#[test]
fn an_origin_that_is_marked_for_deletion_keeps_the_label_when_the_job_goes() {
    let (mut world, job) = paired_unseen(json!({}));
    world.label("a", json!({TO_DELETE: "1"}));
    assert_eq!(world.run(&job).waits[0].reason, "Kuperator's PodOpsLifecycle has yet to delete it");
    world.delete(&job);
    world.run(&job);
    assert_eq!(world.pod("a")["metadata"]["labels"][TO_REPLACE], "true");
    assert_eq!(world.pod("a")["metadata"]["finalizers"], json!([]));
}

#[test]
fn the_label_and_finalizer_of_kuperator_s_own_job_outlive_ours() {
    let mut world = World::with_collaset();
    world.edit("Pod", "a", json!({"metadata": {"labels": {TO_REPLACE: "true"}, "finalizers": [JOB_FINALIZER]}}));
    let before = world.pod("a")["metadata"].clone();
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    assert_eq!(world.pod("a")["metadata"]["finalizers"], json!([JOB_FINALIZER, POD_FINALIZER]));
    world.delete(&job);
    world.run(&job);
    for field in ["labels", "finalizers"] {
        assert_eq!(world.pod("a")["metadata"][field], before[field]);
    }
}

#[test]
fn kuperator_s_finalizer_is_removed_where_the_first_release_set_it() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    world.run(&job);
    world.edit("Pod", "a", json!({"metadata": {"finalizers": [JOB_FINALIZER]}}));
    assert_eq!(world.run(&job).effects, []);
    world.complete("a", "n", &[&job]);
    assert!(world.state(&job, "a") == "Succeeded" && world.is_clean());
}

/// A job on `a`, as Kuperator's controller leaves it after its first pass.
fn begun_by_kuperator() -> (World, ObjectRef) {
    let mut world = World::with_collaset();
    world.edit("Pod", "a", json!({"metadata": {"labels": {TO_REPLACE: "true"}, "finalizers": [JOB_FINALIZER]}}));
    let job = world.job("j", &["a"], json!({}));
    let details = json!([{"name": "a", "progress": "Processing", "startTime": world.now}]);
    let metadata = json!({"finalizers": ["finalizer.operating.kusionstack.io/protected"]});
    world.patch(&job, json!({"metadata": metadata, "status": {"progress": "Processing", "targetDetails": details}}));
    (world, job)
}

#[test]
fn deleting_a_job_that_kuperator_s_controller_began_cancels_its_replacement() {
    for is_seen_early in [true, false] {
        let (mut world, job) = begun_by_kuperator();
        if is_seen_early {
            world.run(&job);
        }
        world.delete(&job);
        world.run(&job);
        assert!(world.object(&job).is_null() && world.is_clean());
    }
}

#[test]
fn a_job_that_kuperator_s_controller_began_is_taken_over_with_its_finalizer() {
    for is_seen_early in [true, false] {
        let (mut world, job) = begun_by_kuperator();
        if is_seen_early {
            world.run(&job);
        }
        world.complete("a", "n", &[&job]);
        assert!(world.state(&job, "a") == "Succeeded" && world.is_clean());
    }
}

#[test]
fn a_replacement_that_an_ended_origin_names_and_that_is_not_there_is_lost_after_a_minute() {
    let (mut world, job) = paired_unseen(json!({}));
    world.remove("Pod", "a");
    world.end("a");
    world.remove("Pod", "n");
    world.run(&job);
    world.advance_seconds(59);
    world.run(&job);
    assert_eq!(world.state(&job, "a"), "Processing");
    world.advance_seconds(1);
    world.run(&job);
    assert!(world.state(&job, "a") == "Failed ReplacementLost" && world.pod("a").is_null());
}

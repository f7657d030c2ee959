use phasegate_sdk::{Verb, json};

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
    for change in
        [json!({INSTANCE_ID: "9"}), json!({ORIGIN_NAME: "b"}), json!({"collaset.kusionstack.io/to-delete": "1"})]
    {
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

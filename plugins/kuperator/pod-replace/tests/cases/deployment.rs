use phasegate_sdk::{Duration, Verb, json};

use crate::world::*;

#[test]
fn a_pod_is_detached_and_evicted_only_when_its_replica_set_is_whole_without_it() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({}));
    let decision = world.run_with_replica_set(&job);
    let metadata = &world.pod("w")["metadata"];
    assert_eq!(metadata["labels"], json!({"app": "web"}));
    assert_eq!(metadata["ownerReferences"][0]["controller"], false);
    assert!(metadata["finalizers"].is_null());
    assert_eq!(world.detail(&job, "w")["extraInfo"]["NewPod"], "n1");
    assert_eq!(decision.waits[0].reason, "ReplicaSet/web-1 has 2 of 3 pods available; pod n1 is not");

    world.set_ready("x", false);
    world.set_ready("n1", true);
    assert!(world.run(&job).waits[0].reason.ends_with("pod x is not"));
    world.set_ready("x", true);
    world.run(&job);
    assert_eq!(world.pod_names(), ["n1", "x", "y"]);
    assert_eq!(world.status(&job)["progress"], "Succeeded");
    assert!(world.is_clean());
}

#[test]
fn min_ready_seconds_and_then_the_delay_pass_before_the_eviction() {
    let mut world = World::with_deployment();
    world.edit("ReplicaSet", "web-1", json!({"spec": {"minReadySeconds": 10}}));
    let job = world.job("j", &["w"], json!({"operationDelaySeconds": 30}));
    world.run_with_replica_set(&job);
    let serve = |world: &mut World, seconds| {
        assert_eq!(world.run(&job).wake_at, Some(Duration::from_secs(seconds).after(world.now)));
        assert!(!world.pod("w").is_null());
        world.advance_seconds(seconds);
    };
    for stays_ready in [false, true] {
        world.set_ready("n1", true);
        serve(&mut world, 10);
        serve(&mut world, 30);
        if !stays_ready {
            world.set_ready("n1", false);
        }
        world.run(&job);
        assert_eq!(world.pod("w").is_null(), stays_ready);
    }
}

#[test]
fn a_blocked_eviction_is_reported_and_tried_again() {
    let mut world = World::with_deployment();
    world.refuse.push((Verb::Evict, "w".into(), 429));
    let job = world.job("j", &["w"], json!({}));
    world.run_with_replica_set(&job);
    world.set_ready("n1", true);
    world.run(&job);
    assert_eq!(world.state(&job, "w"), "Processing EvictionBlocked");
    assert!(is_ready(world.pod("w")));
    world.refuse.clear();
    world.run(&job);
    assert_eq!(world.state(&job, "w"), "Succeeded");
}

#[test]
fn a_replacement_that_never_turns_ready_is_rolled_back() {
    let mut world = World::with_deployment();
    let before = world.pod("w")["metadata"].clone();
    let job = world.job("j", &["w"], json!({"activeDeadlineSeconds": 60}));
    world.run_with_replica_set(&job);
    world.advance_seconds(60);
    world.run_with_replica_set(&job);
    assert_eq!(world.state(&job, "w"), "Failed DeadlineExceeded");
    assert_eq!(world.detail(&job, "w")["extraInfo"]["Released"], "true");
    assert_eq!(world.pod_names(), ["w", "x", "y"]);
    for field in ["labels", "ownerReferences"] {
        assert_eq!(world.pod("w")["metadata"][field], before[field]);
    }
    assert!(world.is_clean());
}

#[test]
fn a_rollback_makes_a_ready_replacement_the_one_to_go() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({"operationDelaySeconds": 600}));
    world.run_with_replica_set(&job);
    world.set_ready("n1", true);
    world.delete(&job);
    world.run_with_replica_set(&job);
    assert_eq!(world.pod_names(), ["w", "x", "y"]);
    assert!(world.object(&job).is_null() && world.is_clean());
}

#[test]
fn a_replacement_that_outlives_the_rollback_gets_its_own_cost_back() {
    for controller_acts in [true, false] {
        let mut world = World::with_deployment();
        let job = world.job("j", &["w"], json!({}));
        world.run_with_replica_set(&job);
        world.edit("Pod", "n1", json!({"metadata": {"annotations": {COST: "7"}}}));
        world.set_ready("x", false);
        world.set_ready("n1", true);
        world.delete(&job);
        assert!(world.run(&job).waits[0].reason.contains("surplus"));
        if controller_acts {
            world.sync_replica_set();
        } else {
            world.advance_seconds(60);
        }
        world.run(&job);
        assert_eq!(world.pod("n1")["metadata"]["annotations"], json!({COST: "7"}));
        assert!(world.object(&job).is_null() && world.is_clean());
    }
}

#[test]
fn a_refused_cost_does_not_keep_the_origin_detached() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({}));
    world.run_with_replica_set(&job);
    world.refuse.push((Verb::Patch, "n1".into(), 403));
    world.delete(&job);
    world.run(&job);
    assert!(world.object(&job).is_null() && world.is_clean());
}

#[test]
fn a_shrunk_replica_set_frees_the_origin_only_if_its_deployment_shrank_too() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({}));
    world.run_with_replica_set(&job);
    world.edit("ReplicaSet", "web-1", json!({"spec": {"replicas": 2}}));
    world.sync_replica_set();
    assert_eq!(world.run(&job).waits[0].reason, "Deployment/web has 2 of 3 pods available");
    world.edit("Deployment", "web", json!({"spec": {"replicas": 2}}));
    world.run(&job);
    assert_eq!(world.pod_names(), ["x", "y"]);
    assert_eq!(world.state(&job, "w"), "Succeeded");
    assert!(world.detail(&job, "w")["extraInfo"]["NewPod"].is_null());
}

#[test]
fn an_unready_origin_needs_only_its_own_replacement() {
    let mut world = World::with_deployment();
    world.set_ready("w", false);
    world.set_ready("x", false);
    let job = world.job("j", &["w"], json!({}));
    world.run_with_replica_set(&job);
    assert!(!world.pod("w").is_null());
    world.set_ready("n1", true);
    world.run(&job);
    assert_eq!(world.state(&job, "w"), "Succeeded");
}

#[test]
fn targets_of_one_owner_get_different_replacements_and_pick_again_when_one_dies() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w", "x"], json!({}));
    let pairs = |world: &World| ["w", "x"].map(|pod| world.detail(&job, pod)["extraInfo"]["NewPod"].clone());
    world.run_with_replica_set(&job);
    assert_eq!(pairs(&world), ["n1", "n2"]);
    world.remove("Pod", "n1");
    world.run_with_replica_set(&job);
    assert_eq!(pairs(&world), ["n3", "n2"]);
}

#[test]
fn a_second_job_joins_a_detached_pod_and_carries_on_when_the_first_is_deleted() {
    let mut world = World::with_deployment();
    let (first, second) = (world.job("first", &["w"], json!({})), world.job("second", &["w"], json!({})));
    world.run_with_replica_set(&first);
    world.run_with_replica_set(&second);
    world.delete(&first);
    world.run_with_replica_set(&first);
    assert!(world.object(&first).is_null() && world.pod("w")["metadata"]["labels"][HASH].is_null());
    world.set_ready("n1", true);
    world.run(&second);
    assert_eq!((world.state(&second, "w"), world.made), ("Succeeded".into(), 1));
}

#[test]
fn a_pod_that_its_replica_set_took_back_is_never_evicted() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({}));
    world.run(&job);
    let owners = owner("apps/v1", "ReplicaSet", "web-1");
    world.edit("Pod", "w", json!({"metadata": {"labels": {HASH: "1"}, "ownerReferences": owners}}));
    world.run(&job);
    assert_eq!(world.state(&job, "w"), "Failed CannotDetach");
    assert!(is_ready(world.pod("w")) && world.is_clean());
}

#[test]
fn a_deleted_owner_fails_the_target() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({}));
    world.run(&job);
    world.remove("ReplicaSet", "web-1");
    world.run(&job);
    assert_eq!(world.state(&job, "w"), "Failed OwnerGone");
    assert!(world.is_clean());
}

#[test]
fn a_pod_is_left_untouched_if_detaching_it_would_change_who_selects_it() {
    let (by_hash, by_app) = (json!({"matchLabels": {HASH: "1"}}), json!({"matchLabels": {"app": "web"}}));
    let policy = "networking.k8s.io/v1";
    for (api_version, kind, spec) in [
        ("v1", "Service", json!({"selector": {HASH: "1"}})),
        ("policy/v1", "PodDisruptionBudget", json!({"selector": by_hash})),
        (policy, "NetworkPolicy", json!({"podSelector": by_hash})),
        (policy, "NetworkPolicy", json!({"podSelector": {}, "egress": [{"to": [{"podSelector": by_hash}]}]})),
        ("apps/v1", "ReplicaSet", json!({"selector": by_app})),
        ("apps/v1", "DaemonSet", json!({"selector": by_app})),
        ("v1", "ReplicationController", json!({"selector": {"app": "web"}})),
    ] {
        let mut world = World::with_deployment();
        world.put(api_version, kind, "other", spec);
        assert_cannot_detach(world, &format!("{kind}/other"));
    }
}

#[test]
fn a_pod_is_left_untouched_if_its_owner_cannot_surge() {
    let mut world = World::with_deployment();
    world.edit("Deployment", "web", json!({"spec": {"strategy": {"type": "Recreate"}}}));
    assert_cannot_detach(world, "Recreate");
    let mut world = World::with_deployment();
    world.edit("ReplicaSet", "web-1", json!({"spec": {"selector": {"matchLabels": {HASH: null}}}}));
    assert_cannot_detach(world, "does not select by");
}

fn assert_cannot_detach(mut world: World, cause: &str) {
    let before = world.pod("w").clone();
    let job = world.job("j", &["w"], json!({}));
    world.run(&job);
    assert_eq!(world.state(&job, "w"), "Failed CannotDetach");
    let message = world.detail(&job, "w")["error"]["message"].as_str().unwrap();
    assert!(message.contains(cause), "{message}");
    assert_eq!(*world.pod("w"), before);
}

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
    assert_eq!(metadata["finalizers"], json!(["phasegate.dev/detached"]));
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
fn a_scale_down_gets_the_origin_back_and_removes_that_first() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({}));
    world.run_with_replica_set(&job);
    world.scale(2);
    world.sync_replica_set();
    world.run(&job);
    assert_eq!(world.pod("w")["metadata"]["labels"][HASH], "1");
    world.run_with_replica_set(&job);
    assert_eq!(world.pod_names(), ["x", "y"]);
    assert_eq!(world.state(&job, "w"), "Succeeded");
    assert!(world.detail(&job, "w")["extraInfo"]["NewPod"].is_null());
}

#[test]
fn no_pod_is_detached_while_its_replica_set_has_pods_to_delete() {
    let mut world = World::with_deployment();
    world.scale(1);
    let job = world.job("j", &["y"], json!({}));
    assert_eq!(world.run(&job).waits[0].reason, "Deployment/web has 3 pods, and wants 1");
    assert!(world.is_clean());
}

#[test]
fn a_replica_set_that_cannot_make_a_pod_fails_every_target_soon() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w", "x"], json!({}));
    world.run(&job);
    let failure = json!([{"type": "ReplicaFailure", "reason": "FailedCreate", "message": "exceeded quota"}]);
    world.edit("ReplicaSet", "web-1", json!({"status": {"conditions": failure}}));
    assert_eq!(world.run(&job).wake_at, Some(Duration::from_secs(30).after(world.now)));
    world.advance_seconds(30);
    world.run(&job);
    assert_eq!(["w", "x"].map(|pod| world.state(&job, pod)), ["Failed NoRoom"; 2]);
    assert!(world.detail(&job, "w")["error"]["message"].to_string().contains("exceeded quota") && world.is_clean());
}

#[test]
fn replacements_that_find_no_node_together_are_made_one_at_a_time() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w", "x"], json!({}));
    world.run_with_replica_set(&job);
    world.run_with_replica_set(&job);
    world.set_ready("n1", true);
    world.edit("Pod", "n2", json!({"status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable"}]}}));
    world.run_with_replica_set(&job);
    assert_eq!((world.state(&job, "w"), world.pod_names()), ("Succeeded".into(), vec!["n1", "x", "y"]));
}

#[test]
fn a_rollout_that_is_paused_or_past_its_deadline_fails_the_target_by_name() {
    let expired = json!({"status": {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]}});
    for change in [json!({"spec": {"paused": true}}), expired] {
        let mut world = World::with_deployment();
        let job = world.job("j", &["w"], json!({}));
        world.run_with_replica_set(&job);
        let set = world.put(
            "apps/v1",
            "ReplicaSet",
            "web-2",
            json!({"replicas": 1, "selector": {"matchLabels": {HASH: "2"}}}),
        );
        world.patch(&set, json!({"metadata": {"ownerReferences": owner("apps/v1", "Deployment", "web")}}));
        assert_eq!(world.run(&job).waits[0].reason, "Deployment/web is rolling out a change");
        assert!(world.is_clean());
        world.edit("Deployment", "web", change);
        world.run(&job);
        assert_eq!(world.state(&job, "w"), "Failed OwnerStalled");
    }
}

#[test]
fn a_rollout_that_gave_up_the_origins_place_gets_it_back_only_if_it_can_spare_a_pod() {
    for may_lack in [0, 1] {
        let mut world = World::with_deployment();
        let job = world.job("j", &["w"], json!({}));
        world.run_with_replica_set(&job);
        world.edit("Deployment", "web", json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": may_lack}}}}));
        let set = world.put("apps/v1", "ReplicaSet", "web-2", json!({"replicas": 1}));
        world.patch(&set, json!({"metadata": {"ownerReferences": owner("apps/v1", "Deployment", "web")}}));
        world.edit("ReplicaSet", "web-1", json!({"spec": {"replicas": 2}}));
        world.sync_replica_set();
        world.run_with_replica_set(&job);
        assert_eq!(world.pod_names().len(), 3 - may_lack);
    }
}

#[test]
fn a_pod_that_is_over_is_only_removed() {
    let mut world = World::with_deployment();
    world.edit("Pod", "w", json!({"status": {"phase": "Failed"}}));
    let job = world.job("j", &["w"], json!({}));
    world.run(&job);
    assert_eq!((world.pod_names(), world.count_events("ReplaceOriginPod")), (vec!["x", "y"], 0));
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
fn a_sick_target_is_not_kept_waiting_by_one_that_waits_for_it() {
    for falls_sick_later in [false, true] {
        let mut world = World::with_deployment();
        world.edit("Deployment", "web", json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 1}}}}));
        let job = world.job("j", &["w", "x", "y"], json!({}));
        if falls_sick_later {
            world.run_with_replica_set(&job);
        }
        world.set_ready("y", false);
        for _ in 0..10 {
            let new: Vec<String> =
                world.pod_names().into_iter().filter(|pod| pod.starts_with('n')).map(Into::into).collect();
            new.iter().for_each(|pod| world.set_ready(pod, true));
            world.run_with_replica_set(&job);
        }
        assert_eq!(world.status(&job)["progress"], "Succeeded");
    }
}

#[test]
fn targets_of_one_owner_get_different_replacements_and_pick_again_when_one_dies() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w", "x"], json!({}));
    let pairs = |world: &World| ["w", "x"].map(|pod| world.detail(&job, pod)["extraInfo"]["NewPod"].clone());
    world.run_with_replica_set(&job);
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
    world.remove("Deployment", "web");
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
    for none in [json!(0), json!("0%")] {
        let mut world = World::with_deployment();
        world.edit("Deployment", "web", json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": none}}}}));
        assert_cannot_detach(world, "maxSurge: 0");
    }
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

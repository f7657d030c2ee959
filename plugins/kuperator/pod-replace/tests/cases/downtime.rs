use phasegate_sdk::{ObjectRef, Value, json};
use pod_replace::PodReplace;

use crate::world::*;

/// Ready pods `db-0` and `db-1` of an owner `db`.
pub fn world_of(kind: &str) -> World {
    let mut world = World::default();
    world.put("apps/v1", kind, "db", json!({"replicas": 2}));
    world.edit(kind, "db", json!({"status": {"desiredNumberScheduled": 2}}));
    for name in ["db-0", "db-1"] {
        world.add_pod(name, json!({}), owner("apps/v1", kind, "db"));
        world.set_ready(name, true);
    }
    world.edit("Pod", "db-1", json!({"spec": {"nodeName": "node-2"}}));
    world
}

pub fn opted_in(world: &mut World, name: &str, targets: &[&str], spec: Value) -> ObjectRef {
    let job = world.job(name, targets, spec);
    world.patch(&job, json!({"metadata": {"annotations": {"phasegate.dev/allow-downtime": "true"}}}));
    job
}

#[test]
fn other_owners_are_refused_and_their_pods_untouched() {
    for (owners, opts_in) in [
        (owner("apps/v1", "StatefulSet", "db"), false),
        (owner("apps/v1", "DaemonSet", "db"), false),
        (json!([]), true),
        (owner("v1", "Node", "node-1"), true),
        (owner("batch/v1", "Job", "db"), true),
        (owner("apps.kruise.io/v1beta1", "StatefulSet", "db"), true),
    ] {
        let mut world = world_of("StatefulSet");
        world.add_pod("p", json!({}), owners);
        let before = world.pod("p").clone();
        let job =
            if opts_in { opted_in(&mut world, "j", &["p"], json!({})) } else { world.job("j", &["p"], json!({})) };
        world.run(&job);
        assert_eq!(world.state(&job, "p"), "Failed UnsupportedOwner");
        assert_eq!(*world.pod("p"), before);
    }
}

#[test]
fn an_owner_s_pods_go_one_at_a_time_each_once_the_last_is_back() {
    for (kind, successor) in [("StatefulSet", "db-0"), ("DaemonSet", "db-x")] {
        let mut world = world_of(kind);
        let job = opted_in(&mut world, "j", &["db-0", "db-1"], json!({}));
        world.run(&job);
        assert_eq!(world.pod_names(), ["db-1"]);
        world.add_pod(successor, json!({}), owner("apps/v1", kind, "db"));
        let waits = world.run(&job).waits;
        assert_eq!(waits[1].reason, format!("pod db-0 of {kind}/db must be replaced first"));
        world.set_ready(successor, true);
        world.run(&job);
        assert_eq!(world.state(&job, "db-0"), "Succeeded");
        assert_eq!(world.detail(&job, "db-0")["extraInfo"]["NewPod"], successor);
        assert_eq!(world.pod_names(), [successor]);
    }
}

#[test]
fn two_jobs_that_claim_at_once_still_take_turns() {
    let mut world = world_of("StatefulSet");
    let jobs = [opted_in(&mut world, "j0", &["db-0"], json!({})), opted_in(&mut world, "j1", &["db-1"], json!({}))];
    let decisions = jobs.each_ref().map(|job| world.decide::<PodReplace>(job).unwrap().unwrap());
    for (job, decision) in jobs.iter().zip(&decisions) {
        world.apply(job, decision);
    }
    for job in jobs.iter().chain(&jobs) {
        world.run(job);
    }
    assert_eq!(world.pod_names(), ["db-1"]);
}

#[test]
fn a_pod_that_never_comes_back_takes_no_other_down() {
    let mut world = world_of("StatefulSet");
    let job = opted_in(&mut world, "j", &["db-0", "db-1"], json!({"partition": 1, "activeDeadlineSeconds": 9}));
    world.run(&job);
    world.advance_seconds(9);
    world.patch(&job, json!({"spec": {"partition": 2}}));
    world.run(&job);
    assert_eq!(world.state(&job, "db-0"), "Failed DeadlineExceeded");
    assert_eq!(world.pod_names(), ["db-1"]);
}

#[test]
fn a_deleted_stateful_set_fails_the_target() {
    let mut world = world_of("StatefulSet");
    let job = opted_in(&mut world, "j", &["db-0"], json!({}));
    world.run(&job);
    world.remove("StatefulSet", "db");
    world.run(&job);
    assert_eq!(world.state(&job, "db-0"), "Failed OwnerGone");
}

#[test]
fn no_ready_pod_is_evicted_while_its_owner_has_one_down_or_is_about_to() {
    let rolling = json!({"spec": {"updateStrategy": {"type": "RollingUpdate"}}});
    for (kind, change, reason) in [
        ("StatefulSet", json!({"spec": {"replicas": 3}}), "has 2 pods, of which 2 are Ready, and wants 3"),
        ("StatefulSet", json!({"metadata": {"generation": 2}}), "has not acted on its latest change yet"),
        ("StatefulSet", rolling.clone(), "is rolling out a change"),
        ("DaemonSet", rolling, "is rolling out a change"),
    ] {
        let mut world = world_of(kind);
        world.edit(kind, "db", change);
        let job = opted_in(&mut world, "j", &["db-0"], json!({}));
        assert_eq!(world.run(&job).waits[0].reason, format!("{kind}/db {reason}"));
        assert_eq!(world.pod_names(), ["db-0", "db-1"]);
    }
}

#[test]
fn a_sick_pod_goes_before_the_healthy_one_that_waits_for_it() {
    let mut world = world_of("StatefulSet");
    world.set_ready("db-1", false);
    let job = opted_in(&mut world, "j", &["db-0", "db-1"], json!({}));
    world.run(&job);
    assert_eq!(world.pod_names(), ["db-0"]);
}

#[test]
fn a_pod_that_its_owner_no_longer_wants_needs_no_successor() {
    let one_node = json!({"status": {"desiredNumberScheduled": 1, "currentNumberScheduled": 1}});
    for (kind, shrunk) in [("StatefulSet", json!({"spec": {"replicas": 1}})), ("DaemonSet", one_node)] {
        let mut world = world_of(kind);
        world.edit(kind, "db", json!({"status": {"currentNumberScheduled": 2}}));
        let job = opted_in(&mut world, "j", &["db-1"], json!({}));
        world.run(&job);
        assert_eq!(world.state(&job, "db-1"), "Processing");
        world.edit(kind, "db", shrunk);
        world.run(&job);
        assert_eq!(world.state(&job, "db-1"), "Succeeded");
    }
}

#[test]
fn a_stateful_set_that_makes_its_pods_in_order_has_its_first_sick_one_replaced_first() {
    let mut world = world_of("StatefulSet");
    world.edit("StatefulSet", "db", json!({"spec": {"podManagementPolicy": "OrderedReady"}}));
    ["db-0", "db-1"].iter().for_each(|pod| world.set_ready(pod, false));
    let job = opted_in(&mut world, "j", &["db-1", "db-0"], json!({}));
    world.run(&job);
    assert_eq!(world.pod_names(), ["db-1"]);
}

//! Each story is run once for every effect in it, with the host crashing just after that effect.

use phasegate_sdk::{ObjectRef, json};
use pod_replace::PodReplace;

use crate::downtime::{opted_in, world_of};
use crate::world::*;

/// More rounds than any story needs.
const ROUNDS: usize = 20;

/// Plays `others` between the job's decisions. After the crash, `interrupt` has its say once.
fn with_each_crash(
    start: &World,
    job: &ObjectRef,
    others: impl Fn(&mut World),
    interrupt: impl Fn(&mut World),
    check: impl Fn(&World),
) {
    for crash_after in 1.. {
        let (mut world, mut effects) = (start.clone(), 0);
        for _ in 0..ROUNDS {
            let before = world.clone();
            let mut decision = world.pass::<PodReplace>(job);
            let left = crash_after - effects.min(crash_after);
            effects += decision.effects.len();
            if (1..=decision.effects.len()).contains(&left) {
                let finalizers = world.object(job)["metadata"]["finalizers"].clone();
                world = before;
                world.patch(job, json!({"metadata": {"finalizers": finalizers}}));
                decision.effects.truncate(left);
                world.apply(job, &decision);
                interrupt(&mut world);
            }
            others(&mut world);
        }
        if effects < crash_after {
            assert!(crash_after > 4, "the story had only {effects} effects");
            return;
        }
        check(&world);
    }
}

/// As quick as CollaSet could be: the whole replacement between two passes.
fn collaset(world: &mut World) {
    if world.pod("a")["metadata"]["labels"][TO_REPLACE] == "true"
        && world.pod("a")["metadata"]["labels"][NEW_ID].is_null()
    {
        world.made += 1;
        world.complete("a", "n", &[]);
    }
}

/// New pods take one round to turn Ready.
fn replica_set(world: &mut World) {
    assert!(world.all("Pod").into_iter().filter(|pod| is_ready(pod)).count() >= 3, "capacity was lost");
    for name in world.pod_names().into_iter().map(String::from).collect::<Vec<_>>() {
        world.set_ready(&name, true);
    }
    world.sync_replica_set();
}

#[test]
fn a_collaset_pod_is_replaced_once() {
    let mut world = World::with_collaset();
    let job = world.job("j", &["a"], json!({}));
    with_each_crash(
        &world,
        &job,
        collaset,
        |_| {},
        |world| {
            assert_eq!((world.state(&job, "a"), world.made), ("Succeeded".into(), 1));
            assert!(world.is_clean());
        },
    );
}

#[test]
fn a_deployment_s_pods_are_replaced_once_with_no_loss_of_capacity() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w", "x"], json!({}));
    with_each_crash(
        &world,
        &job,
        replica_set,
        |_| {},
        |world| {
            assert_eq!(world.status(&job)["progress"], "Succeeded");
            assert_eq!(world.pod_names(), ["n1", "n2", "y"]);
        },
    );
}

#[test]
fn a_rollback_is_completed() {
    let mut world = World::with_deployment();
    let job = world.job("j", &["w"], json!({"activeDeadlineSeconds": 3, "operationDelaySeconds": 99}));
    let others = |world: &mut World| {
        replica_set(world);
        world.advance_seconds(1);
    };
    with_each_crash(
        &world,
        &job,
        others,
        |_| {},
        |world| {
            assert_eq!(world.state(&job, "w"), "Failed DeadlineExceeded");
            assert_eq!(world.pod_names(), ["w", "x", "y"]);
            assert!(world.is_clean());
        },
    );
}

#[test]
fn a_stateful_set_s_pod_is_evicted_once() {
    let mut world = world_of("StatefulSet");
    let job = opted_in(&mut world, "j", &["db-0"], json!({}));
    let stateful_set = |world: &mut World| {
        if world.pod("db-0").is_null() {
            world.made += 1;
            world.add_pod("db-0", json!({}), owner("apps/v1", "StatefulSet", "db"));
            world.set_ready("db-0", true);
        }
    };
    with_each_crash(
        &world,
        &job,
        stateful_set,
        |_| {},
        |world| {
            assert_eq!((world.state(&job, "db-0"), world.made), ("Succeeded".into(), 1));
        },
    );
}

#[test]
fn deleting_the_job_after_any_effect_leaves_nothing_of_ours() {
    let mut world = World::with_deployment();
    world.collaset_pod("a", json!({}));
    let job = world.job("j", &["a", "w"], json!({}));
    let others = |world: &mut World| {
        collaset(world);
        replica_set(world);
    };
    with_each_crash(
        &world,
        &job,
        others,
        |world| world.delete(&job),
        |world| {
            assert!(world.object(&job).is_null() && world.is_clean());
            assert_eq!(world.pod_names().len(), 4);
        },
    );
}

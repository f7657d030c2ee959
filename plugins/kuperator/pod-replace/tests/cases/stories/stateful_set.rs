use std::collections::BTreeSet;

use phasegate_sdk::testing::{Change, Scene, Story, World, explore};
use phasegate_sdk::{Duration, ObjectRef, json};
use pod_replace::PodReplace;

use super::*;

#[test]
fn jobs_have_one_pod_of_a_stateful_set_down_at_a_time() {
    explore::<Database>(0..100);
}

const MAX_REPLICAS: usize = 4;

#[derive(Default)]
struct Database {
    /// The pods that were Ready when a job evicted them, and are wanted and not back yet.
    down: BTreeSet<String>,
}

fn is_wanted(scene: &Scene, pod: &str) -> bool {
    pod["db-".len()..].parse::<usize>().unwrap() < number(&scene.find("StatefulSet", "db")["spec"]["replicas"])
}

impl Story for Database {
    const CALM: Duration = Duration::from_secs(2 * LONG_DEADLINE);

    fn begin(world: &mut World) -> Self {
        world.serve::<PodReplace>(json!({}));
        world.scene.add(object("apps/v1", "StatefulSet", "db", json!({"replicas": 3})));
        let mut story = Self::default();
        while story.react(world) {}
        submit_job(world);
        story
    }

    fn disturb(&mut self, world: &mut World) {
        let replicas = 1 + world.dice.below(MAX_REPLICAS);
        match world.dice.below(8) {
            0..4 => submit_job(world),
            4 => drop(delete_any(world, "OperationJob")),
            5 => drop(delete_any(world, "Pod")),
            _ => edit_spec(&mut world.scene, "StatefulSet", "db", json!({"replicas": replicas})),
        }
    }

    fn react(&mut self, world: &mut World) -> bool {
        if world.dice.chance(50) && kubelet(world, true) {
            return true;
        }
        let set = world.scene.find("StatefulSet", "db").clone();
        for name in (0..MAX_REPLICAS).map(|ordinal| format!("db-{ordinal}")) {
            let (pod, is_wanted) = (world.scene.find("Pod", &name).clone(), is_wanted(&world.scene, &name));
            if is_wanted && pod.is_null() {
                let mut pod = object("v1", "Pod", &name, json!({}));
                let uid = &set["metadata"]["uid"];
                pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": uid, "controller": true}]);
                pod["metadata"]["finalizers"] = json!([KUBELET]);
                world.scene.add(pod);
                return true;
            } else if !is_wanted && is_live(&pod) {
                world.scene.delete(&ObjectRef::of(&pod));
                return true;
            }
        }
        let status = json!({"status": {"observedGeneration": set["metadata"]["generation"]}});
        patch(&mut world.scene, &set, status) || kubelet(world, true)
    }

    fn check(&mut self, scene: &Scene, change: &Change) {
        if change.by_plugin && change.is_deletion() && change.before["kind"] == "Pod" && serves(&change.before) {
            self.down.insert(name(&change.before).into());
        }
        self.down.retain(|pod| is_wanted(scene, pod) && !serves(scene.find("Pod", pod)));
        assert!(self.down.len() <= 1, "jobs have taken down {:?}", self.down);
    }

    fn check_end(&mut self, scene: &Scene) {
        assert_jobs_have_ended(scene, false);
    }
}

use std::collections::BTreeMap;

use phasegate_sdk::testing::{Change, Scene, Story, World, explore};
use phasegate_sdk::{Duration, Operation, Value, json};
use pod_replace::PodReplace;

use super::controllers::{Controllers, members};
use super::*;

#[test]
fn a_deployment_is_never_worse_off_for_a_job() {
    explore::<Web>(0..150);
}

#[derive(Default)]
struct Web {
    controllers: Controllers,
    max_surge: usize,
    /// How many pods would be Ready, at the least, if there were no jobs.
    floor: usize,
    pods_cannot_start: bool,
    budget_forbids: bool,
    /// A rollout has begun before the last one had ended.
    has_rolled_over: bool,
}

impl Story for Web {
    const CALM: Duration = Duration::from_secs(2 * LONG_DEADLINE);

    fn begin(world: &mut World) -> Self {
        world.serve::<PodReplace>(json!({}));
        let mut story = Self { max_surge: world.dice.one_of([1, 2, 3]), ..Self::default() };
        let spec = json!({
            "replicas": 1 + world.dice.below(5),
            "template": 1,
            "selector": {"matchLabels": {"app": "web"}},
            "strategy": {"rollingUpdate": {"maxSurge": story.max_surge, "maxUnavailable": 0}},
        });
        world.scene.add(object("apps/v1", "Deployment", "web", spec));
        while story.react(world) {}
        submit_job(world);
        story
    }

    fn disturb(&mut self, world: &mut World) {
        let spec = world.scene.find("Deployment", "web")["spec"].clone();
        let edit = |world: &mut World, spec| edit_spec(&mut world.scene, "Deployment", "web", spec);
        match world.dice.below(40) {
            0..12 => submit_job(world),
            12..15 => drop(delete_any(world, "OperationJob")),
            15..23 => {
                let replicas = world.dice.below(6);
                self.floor = self.floor.min(replicas);
                edit(world, json!({"replicas": replicas}));
                // A job that arrives just as the ReplicaSet has decided.
                if world.dice.chance(50) {
                    Controllers::deployment(&mut world.scene, false);
                    self.controllers.replica_set(world);
                    submit_job(world);
                }
            }
            23..26 => edit(world, json!({"template": number(&spec["template"]) + 1})),
            26 => edit(world, json!({"paused": spec["paused"] != true})),
            27..30 => {
                self.floor = self.floor.saturating_sub(delete_any(world, "Pod").iter().filter(|it| serves(it)).count())
            }
            30..32 => {
                if let Some(pod) = pick(world, "Pod", serves) {
                    self.floor = self.floor.saturating_sub(1);
                    set_ready(&mut world.scene, &pod, false);
                }
            }
            32..36 => {
                self.controllers.quota =
                    world.dice.one_of([Some(0), Some(1), Some(1), None]).map(|room| number(&spec["replicas"]) + room)
            }
            36 => self.pods_cannot_start ^= true,
            37..39 => self.budget_forbids ^= true,
            _ if world.dice.chance(30) => {
                self.floor = 0;
                delete_any(world, "Deployment");
            }
            _ => {}
        }
    }

    fn react(&mut self, world: &mut World) -> bool {
        let is_failing = |set: &&Value| set["status"]["conditions"][0].is_object();
        let is_stalled = self.pods_cannot_start || world.scene.all("ReplicaSet").iter().any(is_failing);
        let first = world.dice.below(4);
        (first..first + 4).any(|turn| match turn % 4 {
            0 => self.controllers.replica_set(world),
            1 => Controllers::deployment(&mut world.scene, is_stalled),
            2 => Controllers::garbage_collector(&mut world.scene),
            _ => kubelet(world, !self.pods_cannot_start),
        })
    }

    fn refuse(&self, _: &Scene, operation: &Operation) -> Option<u16> {
        (self.budget_forbids && matches!(operation, Operation::Evict { .. })).then_some(429)
    }

    fn check(&mut self, scene: &Scene, change: &Change) {
        self.controllers.watch(change);
        let (pods, replicas) = (scene.all("Pod"), &scene.find("Deployment", "web")["spec"]["replicas"]);
        // The stated limit: a target that fails must give its pod back, even to a rollout that has no place for it.
        let has_failed =
            |(_, it): (_, &Value)| it["progress"] == "Failed" && it["name"] == change.after["metadata"]["name"];
        let is_attached = |pod: &Value| pod["metadata"]["ownerReferences"][0]["controller"] == true;
        let is_given_back = change.by_plugin && !is_attached(&change.before) && is_attached(&change.after);
        if is_given_back && targets(scene).any(has_failed) && self.has_rolled_over {
            self.floor = self.floor.saturating_sub(1);
        }
        self.has_rolled_over |= scene.all("ReplicaSet").len() > 2;
        let ready = pods.iter().filter(|pod| serves(pod)).count();
        assert!(ready >= self.floor, "{ready} pods are Ready, and {} would be without the job", self.floor);
        let is_detached = |pod: &&&Value| is_live(pod) && pod["metadata"]["ownerReferences"][0]["controller"] == false;
        assert!(pods.iter().filter(is_detached).count() <= self.max_surge, "the surge is over its limit");
        if let [set] = scene.all("ReplicaSet")[..] {
            let members = members(scene, set);
            let is_whole = *replicas == members.len() && members.iter().all(|pod| is_ready(pod));
            if is_whole && set["spec"]["replicas"] == *replicas && self.controllers.is_idle() {
                self.floor = members.len();
            }
        }

        let mut origins = BTreeMap::new();
        for (_, target) in targets(scene).filter(|(_, target)| target["progress"] != "Failed") {
            let info = &target["extraInfo"];
            let other = info["NewPodUID"].as_str().and_then(|uid| origins.insert(uid, &info["OriginUID"]));
            assert!(other.is_none_or(|other| *other == info["OriginUID"]), "{} replaces two pods", info["NewPod"]);
            let is_gone = scene.find("Pod", target["name"].as_str().unwrap()).is_null();
            assert!(
                target["progress"] != "Succeeded" || is_gone,
                "{} has succeeded, and is still there",
                target["name"]
            );
        }
    }

    fn check_end(&mut self, scene: &Scene) {
        let is_awaited =
            |(uid, _): &&(String, String)| scene.all("ReplicaSet").iter().any(|it| it["metadata"]["uid"] == *uid);
        assert_eq!(self.controllers.expected.iter().find(is_awaited), None, "a ReplicaSet has stopped");
        let keeps_a_pod = self.has_rolled_over && scene.all("ReplicaSet").len() > 1;
        assert_jobs_have_ended(scene, self.pods_cannot_start || self.budget_forbids || keeps_a_pod);
    }
}

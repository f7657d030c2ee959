use std::collections::{BTreeMap, BTreeSet, VecDeque};

use phasegate_sdk::testing::{Change, Scene, Story, World, explore};
use phasegate_sdk::{Duration, Value, json};
use pod_replace::PodReplace;

use super::*;
use crate::kuperator::{self, CollaSets, Request, has_ended, label};
use crate::world::{AVAILABLE, INSTANCE_ID, JOB_FINALIZER, NEW_ID, ORIGIN_NAME, TO_DELETE, TO_REPLACE, send};

#[test]
fn a_replacement_that_a_collaset_carried_through_succeeds_whenever_the_host_was_down() {
    explore::<Shop>(0..200);
}

#[derive(Default)]
struct Shop {
    collasets: CollaSets,
    /// What the CollaSet controller has decided and not sent yet.
    requests: VecDeque<Request>,
    /// By the UIDs of a job and of an origin that it held: the UID of the pod for whose sake the origin was deleted.
    replaced: BTreeMap<(String, String), String>,
    /// The UIDs of the pods that have been available.
    have_served: BTreeSet<String>,
    /// Each pod's instance ID, by its UID.
    instance_ids: BTreeMap<String, String>,
}

fn uid(object: &Value) -> String {
    object["metadata"]["uid"].as_str().unwrap_or_default().into()
}

fn by_uid<'a>(scene: &'a Scene, wanted: &Value) -> Option<&'a Value> {
    scene.all("Pod").into_iter().find(|pod| pod["metadata"]["uid"] == *wanted)
}

fn is_running(pod: &Value) -> bool {
    is_live(pod) && !has_ended(pod)
}

fn has_finalizer(pod: &Value, finalizer: &str) -> bool {
    pod["metadata"]["finalizers"].as_array().is_some_and(|all| all.contains(&json!(finalizer)))
}

fn set_finalizer(scene: &mut Scene, pod: &Value, finalizer: &str, is_set: bool) {
    let others = pod["metadata"]["finalizers"].as_array().into_iter().flatten().filter(|it| *it != finalizer).cloned();
    let all = Vec::from_iter(others.chain(is_set.then(|| json!(finalizer))));
    patch(scene, pod, json!({"metadata": {"finalizers": all}}));
}

fn end(scene: &mut Scene, pod: &Value) {
    patch(scene, pod, json!({"status": {"phase": "Failed", "conditions": null}}));
}

/// Starts one pod, stops a terminating one, or removes one that it has stopped.
fn kubelet(world: &mut World) -> bool {
    let has_work =
        |pod: &Value| if is_live(pod) { !has_ended(pod) && !is_ready(pod) } else { has_finalizer(pod, KUBELET) };
    let Some(pod) = pick(world, "Pod", has_work) else { return false };
    match (is_live(&pod), has_ended(&pod)) {
        (true, _) => set_ready(&mut world.scene, &pod, true),
        (false, false) => end(&mut world.scene, &pod),
        (false, true) => set_finalizer(&mut world.scene, &pod, KUBELET, false),
    }
    true
}

/// One of Kuperator's own jobs starts on a pod, or is released from it. A release strips the label whoever set it.
fn kuperator_s_job(world: &mut World) {
    let Some(pod) = pick(world, "Pod", is_running) else { return };
    let is_starting = [TO_REPLACE, NEW_ID, ORIGIN_NAME].iter().all(|key| label(&pod, key).is_none());
    patch(&mut world.scene, &pod, json!({"metadata": {"labels": {TO_REPLACE: is_starting.then_some("true")}}}));
    set_finalizer(&mut world.scene, &pod, JOB_FINALIZER, is_starting);
}

impl Shop {
    fn collaset(&mut self, world: &mut World) -> bool {
        if self.requests.is_empty() {
            let pods = world.scene.all("Pod");
            self.requests.extend(world.scene.all("CollaSet").iter().flat_map(|set| self.collasets.sync(set, &pods)));
        }
        let Some(request) = self.requests.pop_front() else { return false };
        if let Request::Label(name, labels) = &request
            && labels[TO_DELETE].is_string()
        {
            self.note_replacement(&world.scene, world.scene.find("Pod", name));
        }
        send(&mut world.scene, request);
        true
    }

    fn note_replacement(&mut self, scene: &Scene, origin: &Value) {
        let is_partner = |pod: &&Value| {
            label(pod, ORIGIN_NAME).is_some_and(|it| origin["metadata"]["name"] == it)
                && label(pod, INSTANCE_ID) == label(origin, NEW_ID)
        };
        let partner = scene.all("Pod").into_iter().find(is_partner).filter(|pod| label(pod, AVAILABLE).is_some());
        let holders = origin["metadata"]["annotations"]["phasegate.dev/holders"].as_str().unwrap_or("{}");
        let holders: Value = serde_json::from_str(holders).unwrap();
        if let Some(partner) = partner.filter(|_| is_running(origin)) {
            for job in holders["jobs"].as_object().into_iter().flat_map(|jobs| jobs.keys()) {
                self.replaced.insert((job.clone(), uid(origin)), uid(partner));
            }
        }
    }
}

impl Story for Shop {
    const CALM: Duration = Duration::from_secs(2 * LONG_DEADLINE);

    fn begin(world: &mut World) -> Self {
        world.serve::<PodReplace>(json!({}));
        for name in ["bag", "cart"] {
            let spec = json!({
                "replicas": 1 + world.dice.below(3),
                "namingStrategy": {"podNamingSuffixPolicy": world.dice.one_of(["Random", "Random", "PersistentSequence"])},
                "template": {"metadata": {"finalizers": [KUBELET]}, "spec": {}},
            });
            let mut set = object("apps.kusionstack.io/v1alpha1", "CollaSet", name, spec);
            set["metadata"]["finalizers"] = json!(["apps.kusionstack.io/pre-reclaim"]);
            world.scene.add(set);
        }
        let mut story = Self::default();
        while story.react(world) {}
        submit_job(world);
        story
    }

    fn disturb(&mut self, world: &mut World) {
        let (set, replicas) = (world.dice.one_of(["bag", "cart"]), world.dice.below(4));
        match world.dice.below(30) {
            0..12 => submit_job(world),
            12..15 => drop(delete_any(world, "OperationJob")),
            15..17 => drop(delete_any(world, "Pod")),
            17..19 => pick(world, "Pod", is_running).iter().for_each(|pod| end(&mut world.scene, pod)),
            19 => pick(world, "Pod", serves).iter().for_each(|pod| set_ready(&mut world.scene, pod, false)),
            20..22 => edit_spec(&mut world.scene, "CollaSet", set, json!({"replicas": replicas})),
            22..25 => kuperator_s_job(world),
            25 if world.dice.chance(30) => drop(delete_any(world, "CollaSet")),
            // The others go on for a while without the host, on top of the spells in which the storm stops it.
            _ => (0..world.dice.below(40)).for_each(|_| _ = self.react(world)),
        }
    }

    fn react(&mut self, world: &mut World) -> bool {
        let first = world.dice.below(4);
        (first..first + 4).any(|turn| match turn % 4 {
            0 => self.collaset(world),
            1 => {
                let request = world.dice.pick(world.scene.all("Pod").into_iter().filter_map(kuperator::tend));
                request.map(|request| send(&mut world.scene, request)).is_some()
            }
            2 => pick(world, "Pod", |pod| !is_live(pod) && has_finalizer(pod, JOB_FINALIZER))
                .inspect(|pod| set_finalizer(&mut world.scene, pod, JOB_FINALIZER, false))
                .is_some(),
            _ => kubelet(world),
        })
    }

    fn check(&mut self, scene: &Scene, change: &Change) {
        let (before, after) = (&change.before, &change.after);
        self.have_served.extend(label(after, AVAILABLE).map(|_| uid(after)));
        self.instance_ids.extend(label(after, INSTANCE_ID).map(|id| (uid(after), id.into())));
        if change.by_plugin && before["kind"] == "Pod" {
            for finalizer in [KUBELET, JOB_FINALIZER] {
                assert_eq!(
                    has_finalizer(before, finalizer),
                    has_finalizer(after, finalizer),
                    "{finalizer} is not ours"
                );
            }
            assert!(is_live(after) == is_live(before), "only its CollaSet deletes a pod");
        }
        for (_, target) in targets(scene).filter(|(_, target)| target["progress"] == "Succeeded") {
            let info = &target["extraInfo"];
            assert!(by_uid(scene, &info["OriginUID"]).is_none_or(has_ended), "{target} has succeeded, and still runs");
            assert!(self.have_served.contains(info["NewPodUID"].as_str().unwrap()), "{target} was never available");
            let owner = by_uid(scene, &info["NewPodUID"]).map(|pod| &pod["metadata"]["ownerReferences"][0]["uid"]);
            assert!(owner.is_none_or(|owner| *owner == info["OwnerUID"]), "{target} names another CollaSet's pod");
        }
    }

    fn check_end(&mut self, scene: &Scene) {
        for job in scene.all("OperationJob") {
            assert!(is_live(job) && job["status"]["endTime"].is_string(), "{} has not ended", name(job));
        }
        for (job, target) in targets(scene).filter(|(job, _)| job["spec"]["activeDeadlineSeconds"] == LONG_DEADLINE) {
            let info = &target["extraInfo"];
            // The new pod of a cancelled replacement stays paired until someone replaces its origin.
            // So does one that has ended, if its CollaSet numbers its pods.
            let may_time_out = info["NotAllowedToReplaceNewPod"].is_string()
                || target["error"]["message"].to_string().contains("has ended; delete that");
            assert!(may_time_out || target["error"]["reason"] != "DeadlineExceeded", "{target} was stuck");
            let partner = self.replaced.get(&(uid(job), info["OriginUID"].as_str().unwrap_or_default().into()));
            if let Some(partner) = partner.and_then(|it| by_uid(scene, &json!(it))).filter(|pod| is_running(pod)) {
                // A cache that lags by a whole replacement can show a pod that had the partner's ID before, and has gone.
                let is_earlier = |named: &str| {
                    named != uid(partner) && self.instance_ids.get(named) == self.instance_ids.get(&uid(partner))
                };
                let has_named_earlier = info["NewPodUID"].as_str().is_some_and(is_earlier);
                assert!(target["progress"] == "Succeeded" || has_named_earlier, "{} replaced {target}", name(partner));
            }
        }
        for pod in scene.all("Pod") {
            assert!(is_live(pod) && !pod.to_string().contains("phasegate.dev/"), "something is left on {pod}");
        }
    }
}

//! The Deployment and ReplicaSet controllers and the garbage collector, one request at a time.

use std::collections::{BTreeSet, VecDeque};

use phasegate_sdk::testing::{Change, Scene, World};
use phasegate_sdk::{ObjectRef, Value, json};

use super::*;
use crate::world::{COST, HASH};

#[derive(Default)]
pub struct Controllers {
    /// The most pods that the namespace may have.
    pub quota: Option<usize>,
    /// What a ReplicaSet has decided and not sent yet.
    requests: VecDeque<(Value, Request)>,
    /// Each pod that a ReplicaSet has deleted, with that one's UID. It does nothing more until it sees the pod go.
    pub expected: BTreeSet<(String, String)>,
    made: usize,
}

enum Request {
    Create,
    Delete(Value),
    Status(Value),
}

fn controller_of(object: &Value) -> &str {
    let owner = &object["metadata"]["ownerReferences"][0];
    owner["uid"].as_str().filter(|_| owner["controller"] == true).unwrap_or_default()
}

fn owned_by(owner: &Value) -> Value {
    let uid = &owner["metadata"]["uid"];
    json!([{"apiVersion": "apps/v1", "kind": owner["kind"], "name": name(owner), "uid": uid, "controller": true}])
}

pub fn members<'a>(scene: &'a Scene, set: &Value) -> Vec<&'a Value> {
    scene.all("Pod").into_iter().filter(|pod| is_live(pod) && set["metadata"]["uid"] == controller_of(pod)).collect()
}

fn wanted(owner: &Value) -> usize {
    number(&owner["spec"]["replicas"])
}

impl Controllers {
    pub fn is_idle(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn watch(&mut self, change: &Change) {
        if change.object()["kind"] == "Pod" && !is_live(&change.after) {
            self.expected.remove(&(controller_of(change.object()).into(), name(change.object()).into()));
        }
    }

    pub fn replica_set(&mut self, world: &mut World) -> bool {
        // A deletion is slow, as under a rate limit or a webhook.
        if matches!(self.requests.front(), Some((_, Request::Delete(_)))) && world.dice.chance(90) {
            return true;
        }
        let Some((set, request)) = self.requests.pop_front() else {
            let sets: Vec<_> = world.scene.all("ReplicaSet").into_iter().cloned().collect();
            return sets.iter().any(|set| self.sync(world, set));
        };
        match request {
            Request::Create => {
                self.made += 1;
                let mut pod = object("v1", "Pod", &format!("pod-{}", self.made), json!({}));
                pod["metadata"]["labels"] = set["metadata"]["labels"].clone();
                pod["metadata"]["ownerReferences"] = owned_by(&set);
                pod["metadata"]["finalizers"] = json!(Vec::from_iter(world.dice.chance(50).then_some(KUBELET)));
                world.scene.add(pod);
            }
            Request::Delete(pod) if world.scene.object(&ObjectRef::of(&pod)).is_null() => {
                self.expected.remove(&(controller_of(&pod).into(), name(&pod).into()));
            }
            Request::Delete(pod) => world.scene.delete(&ObjectRef::of(&pod)),
            Request::Status(status) => drop(patch(&mut world.scene, &set, json!({"status": status}))),
        }
        true
    }

    fn sync(&mut self, world: &mut World, set: &Value) -> bool {
        let (mut pods, uid) = (members(&world.scene, set), ObjectRef::of(set).uid);
        if self.expected.iter().any(|(owner, _)| *owner == uid) {
            return false;
        }
        let cost = |pod: &Value| pod["metadata"]["annotations"][COST].as_str().map_or(0, |cost| cost.parse().unwrap());
        pods.sort_by_cached_key(|pod| -> (bool, i32, usize) { (is_ready(pod), cost(pod), world.dice.below(100)) });
        let room = self.quota.map_or(usize::MAX, |quota| quota.saturating_sub(world.scene.all("Pod").len()));
        let (missing, surplus) = (wanted(set).saturating_sub(pods.len()), pods.len().saturating_sub(wanted(set)));
        self.requests.extend((0..missing.min(room)).map(|_| (set.clone(), Request::Create)));
        for pod in &pods[..surplus] {
            self.expected.insert((uid.clone(), name(pod).into()));
            self.requests.push_back((set.clone(), Request::Delete((*pod).clone())));
        }
        let failure = (missing > room).then(|| json!({"reason": "FailedCreate", "message": "exceeded quota"}));
        let status = json!({"observedGeneration": set["metadata"]["generation"], "replicas": pods.len(), "conditions": Vec::from_iter(failure)});
        self.requests.extend((status != set["status"]).then(|| (set.clone(), Request::Status(status))));
        !self.requests.is_empty()
    }

    /// Rolls out with `maxUnavailable: 0` and `revisionHistoryLimit: 0`.
    pub fn deployment(scene: &mut Scene, is_stalled: bool) -> bool {
        let deployment = scene.find("Deployment", "web").clone();
        if deployment.is_null() {
            return false;
        }
        let (spec, replicas) = (&deployment["spec"], wanted(&deployment));
        let sets: Vec<_> = scene.all("ReplicaSet").into_iter().cloned().collect();
        let (new_name, is_paused) = (format!("web-{}", spec["template"]), spec["paused"] == true);
        let active: Vec<_> = sets.iter().filter(|set| wanted(set) > 0).collect();
        let old = active.iter().copied().find(|set| name(set) != new_name);
        let total: usize = sets.iter().map(wanted).sum();
        let resize = match (sets.iter().find(|set| name(set) == new_name), old) {
            _ if active.len() == 1 && total != replicas && (is_paused || old.is_none()) => Some((active[0], replicas)),
            _ if is_paused => None,
            (None, _) => {
                let labels = json!({"app": "web", HASH: spec["template"].to_string()});
                let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}});
                let mut set = object("apps/v1", "ReplicaSet", &new_name, spec);
                (set["metadata"]["labels"], set["metadata"]["ownerReferences"]) = (labels, owned_by(&deployment));
                scene.add(set);
                return true;
            }
            (Some(new), None) => (wanted(new) != replicas).then_some((new, replicas)),
            (Some(new), Some(old)) => {
                let ready =
                    |set: &Value| members(scene, set).into_iter().filter(|pod| is_ready(pod)).count().min(wanted(set));
                let most = replicas + number(&spec["strategy"]["rollingUpdate"]["maxSurge"]);
                let is_safe = ready(old) < wanted(old) || sets.iter().map(ready).sum::<usize>() > replicas;
                if wanted(new) < replicas && total < most {
                    Some((new, wanted(new) + 1))
                } else {
                    (is_safe && total - (wanted(new) - ready(new)) > replicas).then_some((old, wanted(old) - 1))
                }
            }
        };
        if let Some((set, replicas)) = resize {
            edit_spec(scene, "ReplicaSet", name(set), json!({"replicas": replicas}));
            return true;
        }
        let is_spent = |set: &&Value| name(set) != new_name && wanted(set) == 0 && members(scene, set).is_empty();
        if let Some(set) = sets.iter().find(is_spent).filter(|_| old.is_none()) {
            scene.delete(&ObjectRef::of(set));
            return true;
        }
        let stall = (is_stalled && active.len() > 1).then(|| json!({"reason": "ProgressDeadlineExceeded"}));
        let status =
            json!({"observedGeneration": deployment["metadata"]["generation"], "conditions": Vec::from_iter(stall)});
        patch(scene, &deployment, json!({"status": status}))
    }

    pub fn garbage_collector(scene: &mut Scene) -> bool {
        let is_garbage = |object: &&Value| {
            let owner = &object["metadata"]["ownerReferences"][0];
            let found = scene.find(owner["kind"].as_str().unwrap(), owner["name"].as_str().unwrap());
            is_live(object) && found["metadata"]["uid"] != owner["uid"]
        };
        let garbage =
            [scene.all("ReplicaSet"), scene.all("Pod")].concat().into_iter().find(is_garbage).map(ObjectRef::of);
        garbage.inspect(|garbage| scene.delete(garbage)).is_some()
    }
}

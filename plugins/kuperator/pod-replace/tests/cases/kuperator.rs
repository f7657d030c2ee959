//! A stand-in for what Kuperator does to a CollaSet's pods. The integration tests use this file too.
//!
//! It follows Kuperator's source, and has not been compared with the running program. [`tend`] is from v0.7.4.
//! [`CollaSets`] is from v0.6.5, after which that logic moved to the module kube-xset. It leaves out revisions, volume
//! claims, the ResourceContext that hands out instance IDs, and the stages of PodOpsLifecycle.

use std::collections::BTreeSet;

use serde_json::{Value, json};

pub const TO_REPLACE: &str = "collaset.kusionstack.io/to-replace";
pub const TO_DELETE: &str = "collaset.kusionstack.io/to-delete";
pub const NEW_ID: &str = "collaset.kusionstack.io/replace-pair-new-id";
pub const ORIGIN_NAME: &str = "collaset.kusionstack.io/replace-pair-origin-name";
pub const INSTANCE_ID: &str = "collaset.kusionstack.io/instance-id";
pub const AVAILABLE: &str = "podopslifecycle.kusionstack.io/service-available";
/// What Kuperator's own OperationJobs put on a pod.
pub const JOB_FINALIZER: &str = "finalizer.operationjob.kusionstack.io/replace-protected";
const SCALING_IN: &str = "operating.podopslifecycle.kusionstack.io/collaset";

/// One write. Like Kuperator's, it names its pod and has no precondition.
#[derive(Clone, Debug)]
pub enum Request {
    Create(Value),
    Label(String, Value),
    Delete(String),
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn label<'a>(pod: &'a Value, key: &str) -> Option<&'a str> {
    pod["metadata"]["labels"][key].as_str()
}

fn has(pod: &Value, key: &str) -> bool {
    label(pod, key).is_some()
}

fn relabel(pod: &Value, key: &str, value: Option<&str>) -> Request {
    Request::Label(name(pod).into(), json!({key: value}))
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

fn is_ready(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// The controllers that look at one pod: one keeps `service-available` true, and one deletes what has `to-delete`.
pub fn tend(pod: &Value) -> Option<Request> {
    let should_serve = is_ready(pod) && !has(pod, TO_DELETE) && !has(pod, SCALING_IN);
    if is_terminating(pod) {
        None
    } else if has(pod, AVAILABLE) != should_serve {
        Some(relabel(pod, AVAILABLE, should_serve.then_some("1")))
    } else {
        has(pod, TO_DELETE).then(|| Request::Delete(name(pod).into()))
    }
}

/// The CollaSet controller.
#[derive(Clone, Default)]
pub struct CollaSets {
    /// How many pods it has made, which keeps their names apart.
    pub made: usize,
}

/// One CollaSet, with the pods that it takes into account.
struct View<'a> {
    set: &'a Value,
    /// Those that can be one of a pair.
    pods: Vec<&'a Value>,
    /// Those of them that count towards its replicas.
    counted: Vec<&'a Value>,
    used_ids: BTreeSet<String>,
}

impl<'a> View<'a> {
    fn numbers_its_pods(set: &Value) -> bool {
        set["spec"]["namingStrategy"]["podNamingSuffixPolicy"] == "PersistentSequence"
    }

    /// With random names, a CollaSet forgets a pod that has ended, and counts a terminating one only if it is to be
    /// replaced.
    fn new(set: &'a Value, pods: &[&'a Value]) -> Self {
        let keeps_all = Self::numbers_its_pods(set);
        let owned =
            pods.iter().copied().filter(|it| it["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"]);
        let pods: Vec<_> = owned.filter(|pod| keeps_all || !has_ended(pod)).collect();
        let counted =
            pods.iter().copied().filter(|it| keeps_all || !is_terminating(it) || has(it, TO_REPLACE)).collect();
        let used_ids = pods.iter().filter_map(|pod| label(pod, INSTANCE_ID)).map(Into::into).collect();
        Self { set, pods, counted, used_ids }
    }

    fn origin_of(&self, pod: &Value) -> Option<&'a Value> {
        self.pods.iter().copied().find(|origin| Some(name(origin)) == label(pod, ORIGIN_NAME))
    }

    fn partner_of(&self, origin: &Value) -> Option<&'a Value> {
        let id = label(origin, NEW_ID)?;
        self.pods.iter().copied().find(|pod| label(pod, INSTANCE_ID) == Some(id))
    }
}

impl CollaSets {
    /// The writes of one reconcile, in their order.
    pub fn sync(&mut self, set: &Value, pods: &[&Value]) -> Vec<Request> {
        let mut view = View::new(set, pods);
        if is_terminating(set) {
            let unmarked = view.pods.iter().filter(|pod| !has_ended(pod) && !has(pod, TO_DELETE));
            return unmarked.map(|pod| relabel(pod, TO_DELETE, Some("1"))).collect();
        }
        let requests = self.replace(&mut view);
        if requests.is_empty() { self.scale(&mut view) } else { requests }
    }

    fn replace(&mut self, view: &mut View) -> Vec<Request> {
        let (mut deletions, mut unpairings, mut pairings) = (Vec::new(), Vec::new(), Vec::new());
        for pod in view.pods.clone() {
            let (origin, has_partner) = (view.origin_of(pod), view.partner_of(pod).is_some());
            // A cancelled replacement whose new pod is available stays as it is, with both pods.
            let spare = origin.and_then(|origin| match (has(origin, TO_REPLACE), has(pod, AVAILABLE)) {
                (true, true) => Some(origin),
                (false, false) => Some(pod),
                _ => None,
            });
            deletions.extend(spare.filter(|it| !has(it, TO_DELETE)).map(|it| relabel(it, TO_DELETE, Some("1"))));
            for (key, has_other) in [(ORIGIN_NAME, origin.is_some()), (NEW_ID, has_partner)] {
                unpairings.extend((has(pod, key) && !has_other).then(|| relabel(pod, key, None)));
            }
            if has(pod, TO_REPLACE) && !has(pod, SCALING_IN) && origin.is_none() && !has_partner {
                let mut partner = self.make(view);
                partner["metadata"]["labels"][ORIGIN_NAME] = name(pod).into();
                let link = relabel(pod, NEW_ID, label(&partner, INSTANCE_ID));
                pairings.extend([Request::Create(partner), link]);
            }
        }
        deletions.into_iter().chain(unpairings).chain(pairings).collect()
    }

    /// A pair counts as one replica.
    fn scale(&mut self, view: &mut View) -> Vec<Request> {
        let is_partner = |pod: &Value| {
            view.origin_of(pod).is_some_and(|it| view.counted.contains(&it) && view.partner_of(it) == Some(pod))
        };
        let mut replicas: Vec<_> = view.counted.iter().copied().filter(|pod| !is_partner(pod)).collect();
        let wanted = view.set["spec"]["replicas"].as_u64().unwrap_or_default() as usize;
        if replicas.len() < wanted {
            return (replicas.len()..wanted).map(|_| Request::Create(self.make(view))).collect();
        }
        replicas.sort_by_key(|pod| (!has(pod, SCALING_IN), is_ready(pod)));
        let chosen = replicas.iter().filter(|pod| has(pod, SCALING_IN)).count().max(replicas.len() - wanted);
        let with_partner = |pod| view.partner_of(pod).filter(|it| !has(it, AVAILABLE)).into_iter().chain([pod]);
        let surplus = replicas[..chosen].iter().copied().flat_map(with_partner);
        let remove = |pod: &Value| match has(pod, SCALING_IN) {
            false => Some(relabel(pod, SCALING_IN, Some("1"))),
            true => (!is_terminating(pod) && !has(pod, AVAILABLE)).then(|| Request::Delete(name(pod).into())),
        };
        surplus.filter_map(remove).collect()
    }

    /// A pod with the lowest free instance ID, so IDs are used again.
    fn make(&mut self, view: &mut View) -> Value {
        let id = (0..).map(|id: usize| id.to_string()).find(|id| view.used_ids.insert(id.clone())).unwrap();
        let (set, template) = (view.set, &view.set["spec"]["template"]);
        self.made += 1;
        let suffix = if View::numbers_its_pods(set) { id.clone() } else { format!("r{}", self.made) };
        let owner = json!({
            "apiVersion": set["apiVersion"], "kind": "CollaSet", "name": name(set), "uid": set["metadata"]["uid"],
            "controller": true,
        });
        let mut metadata = template["metadata"].clone();
        metadata["name"] = format!("{}-{suffix}", name(set)).into();
        metadata["namespace"] = set["metadata"]["namespace"].clone();
        metadata["ownerReferences"] = json!([owner]);
        metadata["labels"][INSTANCE_ID] = id.into();
        metadata["labels"]["kusionstack.io/control"] = "true".into();
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
    }
}

//! A model of the API server, as the host's writer shows it. A test compares the two on random requests.

mod object;

use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::Timestamp;
use phasegate_contract::{Duration, ObjectRef};
use phasegate_rollout::{ErrorKind, Reply, Request, RequestError};
use serde_json::{Value, json};

pub use self::object::{Key, OTHER_JOB_KIND, Object, Objects, Resource};

/// Pods with this label share the model's one disruption budget.
pub const BUDGET_LABEL: &str = "budget";
const DEFAULT_GRACE_SECONDS: u64 = 30;

/// One stored write.
#[derive(Clone, Debug)]
pub struct Change {
    pub key: Key,
    pub version: u64,
    pub old: Option<Rc<Object>>,
    pub new: Option<Rc<Object>>,
}

#[derive(Clone, Debug, Default)]
pub struct ApiServer {
    objects: Objects,
    version: u64,
    changes: Vec<Change>,
    /// How many more pods the disruption budget lets go.
    pub disruptions_allowed: u32,
    /// How often nodes renew their Leases. These renewals are not stored, as only a read can show them.
    pub heartbeat_millis: i64,
    /// When each node that has stopped renewing did so, by name.
    pub silent_since: BTreeMap<String, Timestamp>,
}

type Outcome = Result<(), RequestError>;

impl ApiServer {
    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// The resourceVersion of the latest write.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The writes since the last call, in order. A request that changes nothing is no write.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    pub fn send(&mut self, request: &Request, now: Timestamp) -> Reply {
        match request {
            Request::Create(object) => self.create(object.clone(), now)?,
            Request::SetStatus(target, status) => self.set_status(target, status.clone())?,
            Request::Patch(target, patch) => self.patch(target, patch)?,
            Request::Delete(target) => self.delete(target, None, now)?,
            Request::Evict(pod, _) => self.evict(pod, now)?,
            Request::Refresh(_) => {}
            Request::Get(target) => return Ok(self.objects.get(&Key::of(target)).iter().map(|it| it.json()).collect()),
            Request::GetHeartbeat { node } => {
                let time = self.silent_since.get(node).map_or(now, |since| now.min(*since)).as_millisecond();
                let renewed = (time / self.heartbeat_millis.max(1)).to_string();
                return Ok(vec![
                    json!({"spec": {"renewTime": renewed, "leaseDurationSeconds": 40}}).to_string().into(),
                ]);
            }
            Request::ListPods { node } => {
                let pods = self.objects.all(Resource::Pod).filter(|pod| pod.node_name() == node);
                return Ok(pods.map(|pod| pod.json()).collect());
            }
        }
        Ok(Vec::new())
    }

    fn create(&mut self, mut value: Value, now: Timestamp) -> Outcome {
        let key = Key::of(&ObjectRef::of(&value));
        if self.objects.get(&key).is_some() {
            return Err(refusal(ErrorKind::Other, format!("{key} already exists")));
        }
        // UIDs are scrambled, so that nothing can rely on their order.
        value["metadata"]["uid"] = format!("{:08x}", (self.version as u32 + 1).wrapping_mul(0x9e37_79b1)).into();
        value["metadata"]["creationTimestamp"] = format!("{now:.0}").into();
        if key.resource != Resource::Node {
            value["metadata"]["generation"] = 1.into();
            let status = if key.resource == Resource::Pod { json!({"phase": "Pending"}) } else { Value::Null };
            set(&mut value, "status", status);
        }
        self.store(key, Some(value));
        Ok(())
    }

    fn set_status(&mut self, target: &ObjectRef, status: Value) -> Outcome {
        let old = self.find(target)?;
        if target.resource_version.is_empty() && old.key.resource.is_custom() {
            return Err(refusal(ErrorKind::Invalid, format!("an update of {target} needs a resourceVersion")));
        }
        if old.value["status"] != status {
            let mut value = old.value.clone();
            set(&mut value, "status", status);
            self.store(old.key.clone(), Some(value));
        }
        Ok(())
    }

    fn patch(&mut self, target: &ObjectRef, patch: &Value) -> Outcome {
        let old = self.find(target)?;
        let mut value = old.value.clone();
        json_patch::merge(&mut value, patch);
        if patch.get("status").is_some() {
            set(&mut value, "status", old.value["status"].clone());
        }
        if let Some(metadata) = value["metadata"].as_object_mut() {
            metadata.retain(|_, field| *field != json!([]) && *field != json!({}));
        }
        let finalizers = value["metadata"]["finalizers"].as_array().map_or(&[][..], Vec::as_slice);
        if old.is_deleting() && finalizers.iter().any(|new| old.finalizers().all(|held| new != held)) {
            return Err(refusal(ErrorKind::Invalid, format!("{target} is being deleted, and takes no new finalizer")));
        }
        if value["spec"] != old.value["spec"] {
            next_generation(&mut value);
        }
        self.update(&old, value);
        Ok(())
    }

    /// A kubelet gives a grace period of 0 when the pod's containers have stopped.
    pub fn delete(&mut self, target: &ObjectRef, grace_seconds: Option<u64>, now: Timestamp) -> Outcome {
        let old = self.find(target)?;
        let is_graceful = old.key.resource == Resource::Pod && !old.node_name().is_empty() && !old.has_ended();
        let grace = if is_graceful { grace_seconds.unwrap_or(DEFAULT_GRACE_SECONDS) } else { 0 };
        let mut value = old.value.clone();
        if !old.is_deleting() {
            next_generation(&mut value);
        } else if grace_seconds != Some(0) || value["metadata"]["deletionGracePeriodSeconds"] == 0 {
            return Ok(());
        }
        value["metadata"]["deletionTimestamp"] = format!("{:.0}", Duration::from_secs(grace).after(now)).into();
        value["metadata"]["deletionGracePeriodSeconds"] = grace.into();
        self.update(&old, value);
        Ok(())
    }

    fn evict(&mut self, target: &ObjectRef, now: Timestamp) -> Outcome {
        let target = ObjectRef { resource_version: String::new(), ..target.clone() };
        let pod = self.objects.get(&Key::of(&target)).ok_or_else(|| not_found(&target))?;
        let is_serving = pod.value["status"]["phase"] == "Running" && !pod.is_deleting();
        if !is_serving && pod.uid != target.uid {
            // The real server takes the wrong UID for a conflict, and tries again until the request times out.
            return Err(refusal(ErrorKind::InDoubt, format!("the eviction of {target} timed out")));
        }
        // The budget is charged before the UID is compared.
        if is_serving && pod.label(BUDGET_LABEL).is_some() {
            let spent = || refusal(ErrorKind::Other, "the eviction would violate the pod's disruption budget".into());
            self.disruptions_allowed = self.disruptions_allowed.checked_sub(1).ok_or_else(spent)?;
        }
        self.delete(&target, None, now)
    }

    /// The target, if its preconditions hold. Another object under its name means that it is gone.
    fn find(&self, target: &ObjectRef) -> Result<Rc<Object>, RequestError> {
        let found = self.objects.get(&Key::of(target)).filter(|object| object.uid == target.uid);
        let object = found.ok_or_else(|| not_found(target))?;
        if !target.resource_version.is_empty() && target.resource_version.parse() != Ok(object.version) {
            return Err(refusal(ErrorKind::Conflict, format!("{target} has been modified")));
        }
        Ok(object.clone())
    }

    /// Stores a new version, or removes an object that nothing holds any more.
    fn update(&mut self, old: &Object, value: Value) {
        let metadata = &value["metadata"];
        if metadata["deletionGracePeriodSeconds"] == 0 && metadata["finalizers"].is_null() {
            self.store(old.key.clone(), None);
        } else if value != old.value {
            self.store(old.key.clone(), Some(value));
        }
    }

    fn store(&mut self, key: Key, value: Option<Value>) {
        self.version += 1;
        let new = value.map(|value| Rc::new(Object::new(key.clone(), self.version, value)));
        let old = self.objects.set(&key, new.clone());
        self.changes.push(Change { key, version: self.version, old, new });
    }
}

/// The object that a request is about. A list and a heartbeat are about none.
pub fn target_of(request: &Request) -> Option<Key> {
    match request {
        Request::Create(object) => Some(Key::of(&ObjectRef::of(object))),
        Request::SetStatus(target, _)
        | Request::Patch(target, _)
        | Request::Delete(target)
        | Request::Evict(target, _)
        | Request::Get(target)
        | Request::Refresh(target) => Some(Key::of(target)),
        Request::ListPods { .. } | Request::GetHeartbeat { .. } => None,
    }
}

pub fn is_write(request: &Request) -> bool {
    !matches!(request, Request::Get(_) | Request::Refresh(_) | Request::ListPods { .. } | Request::GetHeartbeat { .. })
}

pub(crate) fn refusal(kind: ErrorKind, message: String) -> RequestError {
    RequestError { kind, message }
}

fn not_found(target: &ObjectRef) -> RequestError {
    refusal(ErrorKind::NotFound, format!("{target} is not found"))
}

/// Sets a field, or removes it for null.
fn set(object: &mut Value, field: &str, value: Value) {
    if !value.is_null() {
        object[field] = value;
    } else if let Some(fields) = object.as_object_mut() {
        fields.remove(field);
    }
}

/// Nodes have no generation.
fn next_generation(object: &mut Value) {
    if let Some(generation) = object["metadata"]["generation"].as_u64() {
        object["metadata"]["generation"] = (generation + 1).into();
    }
}

//! Stored objects, and sets of them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use phasegate_api::{BrokenMark, NodeRollout, NodeTask, names};
use phasegate_contract::ObjectRef;
use phasegate_rollout::{Event, Watched};
use serde::Deserialize;
use serde_json::Value;

/// A second name for [`Resource::Job`], since jobs of one kind take turns where those of two kinds race.
pub const OTHER_JOB_KIND: &str = "OtherJob";

/// The kinds that the model serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Node,
    Job,
    Rollout,
    Task,
    Pod,
    /// The object of an object step.
    Order,
}

impl Resource {
    pub const ALL: [Self; 6] = [Self::Node, Self::Job, Self::Rollout, Self::Task, Self::Pod, Self::Order];

    pub fn kind(self) -> &'static str {
        match self {
            Self::Node => "Node",
            Self::Job => "Job",
            Self::Rollout => "NodeRollout",
            Self::Task => "NodeTask",
            Self::Pod => "Pod",
            Self::Order => "Order",
        }
    }

    pub fn api_version(self) -> &'static str {
        match self {
            Self::Node | Self::Pod => "v1",
            Self::Job | Self::Order => "simulation.phasegate.dev/v1",
            Self::Rollout | Self::Task => names::API_VERSION,
        }
    }

    pub fn is_custom(self) -> bool {
        !matches!(self, Self::Node | Self::Pod)
    }
}

/// Where an object is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub resource: Resource,
    pub namespace: Option<String>,
    pub name: String,
}

impl Key {
    pub fn new(resource: Resource, name: &str) -> Self {
        Self { resource, namespace: None, name: name.into() }
    }

    /// # Panics
    /// If the model does not serve the kind. The machine has no business with any other.
    pub fn of(target: &ObjectRef) -> Self {
        let kind = if target.kind == OTHER_JOB_KIND { Resource::Job.kind() } else { &target.kind };
        let is_kind = |it: &Resource| it.kind() == kind && it.api_version() == target.api_version;
        let resource = Resource::ALL.into_iter().find(is_kind).unwrap_or_else(|| panic!("{target} is not served"));
        Self { resource, namespace: target.namespace.clone(), name: target.name.clone() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource.kind(), self.name)
    }
}

/// One version of an object. Its text and its typed form are made when they are first needed.
#[derive(Debug)]
pub struct Object {
    pub key: Key,
    pub uid: String,
    pub version: u64,
    pub value: Value,
    json: OnceCell<Arc<str>>,
    task: OnceCell<Box<NodeTask>>,
    rollout: OnceCell<Box<NodeRollout>>,
}

impl Object {
    pub(super) fn new(key: Key, version: u64, mut value: Value) -> Self {
        value["metadata"]["resourceVersion"] = version.to_string().into();
        let uid = value["metadata"]["uid"].as_str().unwrap_or_default().to_owned();
        Self { key, uid, version, value, json: OnceCell::new(), task: OnceCell::new(), rollout: OnceCell::new() }
    }

    pub fn json(&self) -> Arc<str> {
        self.json.get_or_init(|| serde_json::to_string(&self.value).expect("a value is JSON").into()).clone()
    }

    pub fn task(&self) -> &NodeTask {
        self.task.get_or_init(|| Deserialize::deserialize(&self.value).expect("the object is a NodeTask"))
    }

    pub fn rollout(&self) -> &NodeRollout {
        self.rollout.get_or_init(|| Deserialize::deserialize(&self.value).expect("the object is a NodeRollout"))
    }

    /// The event that tells the machine of this version, or that it is gone. `None` if the machine does not watch it.
    pub fn event(&self, exists: bool) -> Option<Event> {
        let kind = match self.key.resource {
            Resource::Node => Watched::Node,
            Resource::Rollout => Watched::Rollout,
            Resource::Task => Watched::Task,
            Resource::Pod if self.label(names::label::JOB_UID).is_some() => Watched::StepPod,
            Resource::Pod | Resource::Job | Resource::Order => return None,
        };
        Some(Event::Changed { kind, name: self.key.name.clone(), json: exists.then(|| self.json()) })
    }

    /// Names this object by UID, in any version.
    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: self.key.resource.api_version().into(),
            kind: self.key.resource.kind().into(),
            namespace: self.key.namespace.clone(),
            name: self.key.name.clone(),
            uid: self.uid.clone(),
            resource_version: String::new(),
        }
    }

    /// Names this version of this object.
    pub fn versioned_reference(&self) -> ObjectRef {
        ObjectRef { resource_version: self.version.to_string(), ..self.reference() }
    }

    pub fn is_deleting(&self) -> bool {
        !self.value["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn finalizers(&self) -> impl Iterator<Item = &str> {
        self.value["metadata"]["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.value["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.value["metadata"]["annotations"][key].as_str()
    }

    /// Empty if it has none.
    pub fn phase(&self) -> &str {
        self.value["status"]["phase"].as_str().unwrap_or_default()
    }

    /// Whether a pod, an order or a job is in a final phase.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }

    /// The node that a pod is bound to.
    pub fn node_name(&self) -> &str {
        self.value["spec"]["nodeName"].as_str().unwrap_or_default()
    }

    /// The name and UID of the task that a step's pod or object belongs to.
    pub fn owner_task(&self) -> Option<(&str, &str)> {
        let owner = &self.value["metadata"]["ownerReferences"][0];
        owner["name"].as_str().zip(owner["uid"].as_str()).filter(|_| owner["kind"] == Resource::Task.kind())
    }

    /// Whether a node is Ready.
    pub fn is_ready(&self) -> bool {
        self.value["status"]["conditions"][0]["status"] == "True"
    }

    /// Whether a node is cordoned, by anyone.
    pub fn is_cordoned(&self) -> bool {
        self.value["spec"]["unschedulable"] == true
    }

    pub fn broken(&self) -> Option<BrokenMark> {
        self.annotation(names::annotation::BROKEN).map(BrokenMark::read)
    }

    /// The task that a node's annotation names as the owner of its cordon.
    pub fn cordoned_by(&self) -> Option<&str> {
        self.annotation(names::annotation::CORDONED_BY)
    }
}

/// The objects in the API server or in a cache. A clone shares them.
#[derive(Clone, Debug, Default)]
pub struct Objects([BTreeMap<Key, Rc<Object>>; Resource::ALL.len()]);

impl Objects {
    pub fn get(&self, key: &Key) -> Option<&Rc<Object>> {
        self.0[key.resource as usize].get(key)
    }

    /// The object of this name, in any namespace.
    pub fn named(&self, resource: Resource, name: &str) -> Option<&Rc<Object>> {
        self.all(resource).find(|object| object.key.name == name)
    }

    pub fn with_uid(&self, resource: Resource, uid: &str) -> Option<&Rc<Object>> {
        self.all(resource).find(|object| object.uid == uid)
    }

    /// In the order of namespace and name.
    pub fn all(&self, resource: Resource) -> impl Iterator<Item = &Rc<Object>> {
        self.0[resource as usize].values()
    }

    pub fn tasks(&self) -> impl Iterator<Item = &NodeTask> {
        self.all(Resource::Task).map(|object| object.task())
    }

    pub fn rollouts(&self) -> impl Iterator<Item = &NodeRollout> {
        self.all(Resource::Rollout).map(|object| object.rollout())
    }

    pub fn rollout_of(&self, job_uid: &str) -> Option<&NodeRollout> {
        self.rollouts().find(|rollout| rollout.spec.job.uid == job_uid)
    }

    /// Stores or removes an object, and gives the one that was there.
    pub fn set(&mut self, key: &Key, object: Option<Rc<Object>>) -> Option<Rc<Object>> {
        let objects = &mut self.0[key.resource as usize];
        match object {
            Some(object) => objects.insert(key.clone(), object),
            None => objects.remove(key),
        }
    }
}

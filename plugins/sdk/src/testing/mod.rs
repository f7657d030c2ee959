//! Runs a plugin's handlers natively, over objects held in memory.
//!
//! A [`Scene`] plays one case that you write. A [`Story`] plays many that are drawn at random.
//!
//! This is for a plugin's logic. Grants, limits and schemas are not checked here; `phasegate plugin
//! test` runs the built component in the real sandbox.

mod change;
mod dice;
mod effects;
mod host;
mod story;

use std::collections::BTreeMap;

use phasegate_contract::{
    Decision, FieldSelector, Kind, LabelSelector, ObjectRef, Passage, Plan, Progress, Query, Reading, Refusal,
    SourceInfo, SourceReply, SourceRequest, Step, Timestamp, Verb, Verdict,
};

pub use self::change::Change;
pub use self::dice::Dice;
pub use self::story::{Story, World, explore};
use crate::context::Imports;
use crate::export::calls;
use crate::{Gate, Level, NodeTasks, Phases, Plugin, Result, Value, json};

/// Kind, namespace and name.
type Key = (String, Option<String>, String);

/// The objects, time and settings that a handler sees.
#[derive(Clone, Debug)]
pub struct Scene {
    pub now: Timestamp,
    pub settings: Value,
    /// Whether the configuration has `serveAs`. Objects keep their declared group all the same.
    pub is_served_as: bool,
    pub progress: Option<Progress>,
    pub sources: Vec<SourceInfo>,
    /// A request that is not here is pending.
    pub replies: BTreeMap<SourceRequest, SourceReply>,
    /// The reason and message of each Event so far.
    pub events: Vec<(String, String)>,
    /// Effects to refuse: the verb, the target's name and the HTTP status code.
    pub refuse: Vec<(Verb, String, u16)>,
    objects: BTreeMap<Key, Value>,
    refused: BTreeMap<String, Vec<Refusal>>,
    version: u64,
    /// Kept only within a [`World`].
    journal: Option<Vec<Change>>,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            now: Timestamp::constant(1_800_000_000, 0),
            settings: json!({}),
            is_served_as: false,
            progress: None,
            sources: Vec::new(),
            replies: BTreeMap::new(),
            events: Vec::new(),
            refuse: Vec::new(),
            objects: BTreeMap::new(),
            refused: BTreeMap::new(),
            version: 0,
            journal: None,
        }
    }
}

impl Scene {
    /// Stores an object, giving it a UID and a creation time if it has none.
    pub fn add(&mut self, mut object: Value) -> ObjectRef {
        self.version += 1;
        let metadata = &mut object["metadata"];
        metadata["resourceVersion"] = self.version.to_string().into();
        for (field, value) in [("uid", format!("uid-{}", self.version)), ("creationTimestamp", self.now.to_string())] {
            if metadata[field].is_null() {
                metadata[field] = value.into();
            }
        }
        let reference = ObjectRef::of(&object);
        self.store(&reference, object);
        reference
    }

    /// The object of that kind, namespace and name as it is now; null if there is none.
    pub fn object(&self, reference: &ObjectRef) -> &Value {
        self.objects.get(&key(reference)).unwrap_or(&Value::Null)
    }

    /// The first object of that kind and name in any namespace; null if there is none.
    pub fn find(&self, kind: &str, name: &str) -> &Value {
        self.all(kind).into_iter().find(|object| object["metadata"]["name"] == name).unwrap_or(&Value::Null)
    }

    /// Sorted by namespace and name.
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.objects.values().filter(|object| object["kind"] == kind).collect()
    }

    /// Applies a JSON merge patch, as another controller or a user would.
    pub fn patch(&mut self, reference: &ObjectRef, patch: Value) {
        self.change(reference, |object| json_patch::merge(object, &patch));
    }

    /// Deletes an object. One with finalizers stays, terminating, until they are gone.
    pub fn delete(&mut self, reference: &ObjectRef) {
        if self.object(reference)["metadata"]["deletionTimestamp"].is_null() {
            self.patch(reference, json!({"metadata": {"deletionTimestamp": self.now}}));
        }
    }

    pub fn advance_seconds(&mut self, seconds: u64) {
        self.now = phasegate_contract::Duration::from_secs(seconds).after(self.now);
    }

    pub fn check_settings<P: Plugin>(&self) -> Result<()> {
        calls::check_settings::<P>(self)
    }

    pub fn passage<P: Gate>(&self, job: &ObjectRef) -> Result<Passage> {
        calls::can_downstream_phase::<P>(self, &self.object(job).to_string())
    }

    pub fn rejection<P: Gate>(&self, job: &ObjectRef) -> Result<Option<String>> {
        calls::reject_job::<P>(self, &self.object(job).to_string())
    }

    pub fn verdict<P: Gate>(&self, job: &ObjectRef, node: &Value) -> Result<Verdict> {
        Ok(calls::validate_nodes::<P>(self, &self.object(job).to_string(), &[node.to_string()])?.remove(0))
    }

    pub fn plan<P: NodeTasks>(&self, job: &ObjectRef) -> Result<Option<Plan>> {
        calls::plan_rollout::<P>(self, &self.object(job).to_string())
    }

    pub fn steps<P: NodeTasks>(&self, job: &ObjectRef, stage: &str, node: &Value) -> Result<Vec<Step>> {
        calls::plan_tasks::<P>(self, &self.object(job).to_string(), stage, &[(node.to_string(), "[]".into())]).remove(0)
    }

    /// What the plugin reads from the `object` of the named step.
    pub fn reading<P: NodeTasks>(
        &self,
        job: &ObjectRef,
        step: &str,
        object: &Value,
        node: &Value,
        stopping: bool,
    ) -> Result<Reading> {
        let [job, object, node] = [self.object(job), object, node].map(Value::to_string);
        calls::read_step::<P>(self, &job, step, &object, &node, stopping)
    }

    /// One call of `handle_phase`, or of `finalize` if the job is being deleted. Nothing is applied.
    pub fn decide<P: Phases>(&self, job: &ObjectRef) -> Result<Option<Decision>> {
        let (object, refused) = (self.object(job), self.refused.get(&job.uid).cloned().unwrap_or_default());
        if object["metadata"]["deletionTimestamp"].is_null() {
            calls::handle_phase::<P>(self, &object.to_string(), refused).map(Some)
        } else {
            calls::finalize::<P>(self, &object.to_string(), refused)
        }
    }

    fn change(&mut self, reference: &ObjectRef, change: impl FnOnce(&mut Value)) {
        let before = self.objects.get(&key(reference)).unwrap_or_else(|| panic!("there is no {reference}"));
        let mut object = before.clone();
        change(&mut object);
        let metadata = &object["metadata"];
        if !metadata["deletionTimestamp"].is_null() && metadata["finalizers"].as_array().is_none_or(Vec::is_empty) {
            self.version += 1;
            self.store(reference, Value::Null);
        } else if object != *before {
            self.add(object);
        }
    }

    /// Null removes the object.
    fn store(&mut self, reference: &ObjectRef, object: Value) {
        let after = self.journal.is_some().then(|| object.clone());
        let before = match object {
            Value::Null => self.objects.remove(&key(reference)),
            object => self.objects.insert(key(reference), object),
        };
        if let (Some(journal), Some(after)) = (&mut self.journal, after) {
            journal.push(Change { before: before.unwrap_or_default(), after, by_plugin: false, version: self.version });
        }
    }
}

fn key(reference: &ObjectRef) -> Key {
    (reference.kind.clone(), reference.namespace.clone(), reference.name.clone())
}

impl Imports for Scene {
    fn get(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Option<String> {
        self.objects.get(&(kind.kind.clone(), namespace.map(Into::into), name.into())).map(Value::to_string)
    }

    fn list(&self, query: &Query) -> Vec<String> {
        let labels: LabelSelector = query.labels.parse().unwrap_or_else(|error| panic!("{error}"));
        let fields: FieldSelector = query.fields.parse().unwrap_or_else(|error| panic!("{error}"));
        let matches = |object: &&Value| {
            let metadata = &object["metadata"];
            query.namespace.as_ref().is_none_or(|namespace| metadata["namespace"] == *namespace)
                && labels.matches(&serde_json::from_value(metadata["labels"].clone()).unwrap_or_default())
                && fields.matches(object)
        };
        self.all(&query.kind.kind).into_iter().filter(matches).map(Value::to_string).collect()
    }

    fn progress(&self) -> Option<String> {
        self.progress.as_ref().map(|progress| json!(progress).to_string())
    }

    fn now(&self) -> Timestamp {
        self.now
    }

    fn settings(&self) -> String {
        self.settings.to_string()
    }

    fn is_served_as(&self) -> bool {
        self.is_served_as
    }

    fn sources(&self) -> Vec<SourceInfo> {
        self.sources.clone()
    }

    fn fetch(&self, request: &SourceRequest) -> SourceReply {
        self.replies.get(request).cloned().unwrap_or(SourceReply::Pending)
    }

    fn log(&self, level: Level, message: &str) {
        eprintln!("{level:?}: {message}");
    }
}

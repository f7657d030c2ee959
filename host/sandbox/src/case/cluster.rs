//! The cluster and the sources of a case.

use std::collections::BTreeMap;
use std::sync::Arc;

use phasegate_api::Source;
use phasegate_contract::{
    FieldSelector, Kind, LabelSelector, Labels, ObjectRef, SourceReply, SourceRequest, Timestamp,
};
use serde_json::{Map, Value, json};

use super::{Case, CaseError, CaseSource, name_of};
use crate::{Found, Listed, Reads, Scope, Unavailable};

#[derive(Clone)]
pub struct Cluster {
    pub job: Value,
    pub nodes: Vec<Value>,
    objects: Vec<Arc<Object>>,
    /// How many writes a rehearsal has made.
    writes: u64,
    progress: Option<Arc<str>>,
    sources: BTreeMap<String, CaseSource>,
}

struct Object {
    identity: ObjectRef,
    labels: Labels,
    value: Value,
}

impl Cluster {
    /// `kind` is the job's, unless the case names another.
    pub fn of(case: &Case, kind: &Kind) -> Result<Self, CaseError> {
        let job = complete(&case.job, Some(kind), Some("example"), "job")?;
        let node = Kind::new("v1", "Node");
        let each = |objects: &[Map<String, Value>], kind, key: &str| -> Result<Vec<_>, _> {
            let complete = |(index, object)| complete(object, kind, None, &format!("{key}[{index}]"));
            objects.iter().enumerate().map(complete).collect()
        };
        let (nodes, listed) = (each(&case.nodes, Some(&node), "nodes")?, each(&case.objects, None, "objects")?);
        if let Some(name) = case.earlier.keys().find(|name| nodes.iter().all(|node| name_of(node) != *name)) {
            return Err(CaseError::Invalid(format!("earlier names {name:?}, which is not among nodes")));
        }
        // Reads are sorted without losing this order, so `objects` wins where a name repeats.
        let objects = listed.iter().chain([&job]).chain(&nodes).map(|it| Object::new(it).map(Arc::new));
        let objects = objects.collect::<Result<_, _>>()?;
        let progress = case.progress.as_ref().map(|progress| json!(progress).to_string().into());
        Ok(Self { job, nodes, objects, writes: 0, progress, sources: case.sources.clone() })
    }

    /// The object of the target's kind and name, or null.
    pub fn find(&self, target: &ObjectRef) -> Value {
        self.objects.iter().find(|object| object.is(target)).map_or(Value::Null, |object| object.value.clone())
    }

    /// Gives an object a new version and stores it. Null removes it.
    pub fn store(&mut self, target: &ObjectRef, is_job: bool, value: &mut Value) {
        self.writes += 1;
        if let Some(Value::Object(metadata)) = value.get_mut("metadata") {
            metadata.insert("resourceVersion".into(), self.writes.to_string().into());
        }
        self.objects.retain(|object| !object.is(target));
        self.objects.extend(Object::new(value).ok().filter(|_| !value.is_null()).map(Arc::new));
        if is_job {
            self.job = value.clone();
        }
    }

    pub fn next_uid(&self) -> String {
        format!("uid-{}-created", self.writes)
    }

    pub fn begin_deletion(&mut self, now: Timestamp) {
        let mut job = self.job.clone();
        Self::mark_deleted(&mut job, now);
        self.store(&ObjectRef::of(&job), true, &mut job);
    }

    pub fn mark_deleted(object: &mut Value, now: Timestamp) {
        if object["metadata"]["deletionTimestamp"].is_null() {
            json_patch::merge(object, &json!({"metadata": {"deletionTimestamp": format!("{now:.0}")}}));
        }
    }

    fn within(&self, scope: &Scope) -> impl Iterator<Item = &Object> {
        let selector = scope.label_selector.parse::<LabelSelector>();
        self.objects.iter().map(Arc::as_ref).filter(move |Object { identity, labels, .. }| {
            (&identity.api_version, &identity.kind) == (&scope.kind.api_version, &scope.kind.kind)
                && (scope.namespace.is_none() || scope.namespace == identity.namespace)
                && selector.as_ref().is_ok_and(|selector| selector.matches(labels))
        })
    }
}

impl Object {
    fn is(&self, target: &ObjectRef) -> bool {
        let own = &self.identity;
        (&own.name, &own.namespace) == (&target.name, &target.namespace) && own.kind() == target.kind()
    }

    fn new(value: &Value) -> Result<Self, CaseError> {
        let identity = ObjectRef::of(value);
        let labels: Option<Labels> = serde_json::from_value(value["metadata"]["labels"].clone())
            .map_err(|error| CaseError::Invalid(format!("the labels of {identity}: {error}; put it in quotes")))?;
        Ok(Self { identity, labels: labels.unwrap_or_default(), value: value.clone() })
    }
}

impl Reads for Cluster {
    fn get(&self, scope: &Scope, namespace: Option<&str>, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        let is_it =
            |object: &&Object| object.identity.name == name && object.identity.namespace.as_deref() == namespace;
        Ok(self.within(scope).find(is_it).map(|object| object.value.to_string().into()))
    }

    fn list(
        &self,
        scope: &Scope,
        namespace: Option<&str>,
        labels: &LabelSelector,
        fields: &FieldSelector,
    ) -> Result<Listed, Unavailable> {
        let matching = self.within(scope).filter(|object| {
            (namespace.is_none() || namespace == object.identity.namespace.as_deref())
                && labels.matches(&object.labels)
                && fields.matches(&object.value)
        });
        let found = matching.map(|Object { identity, value, .. }| Found {
            namespace: identity.namespace.clone(),
            name: identity.name.clone(),
            json: value.to_string().into(),
        });
        Ok(Box::new(Vec::from_iter(found).into_iter()))
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(self.progress.clone())
    }

    fn fetch(&self, _plugin: &str, _source: &Source, request: &SourceRequest) -> SourceReply {
        self.sources.get(&request.source).map_or(SourceReply::Pending, |source| source.reply_to(request))
    }
}

/// Fills in what every stored object has and a test would rather not write.
fn complete(
    written: &Map<String, Value>,
    kind: Option<&Kind>,
    name: Option<&str>,
    place: &str,
) -> Result<Value, CaseError> {
    let mut object = written.clone();
    if let Some(kind) = kind {
        object.entry("apiVersion").or_insert(kind.api_version.as_str().into());
        object.entry("kind").or_insert(kind.kind.as_str().into());
    }
    if let Value::Object(metadata) = object.entry("metadata").or_insert(json!({})) {
        let name = metadata.entry("name").or_insert(name.into()).as_str().unwrap_or_default().to_owned();
        metadata.entry("uid").or_insert(format!("uid-{name}").into());
    }
    let object = Value::Object(object);
    let required = [("apiVersion", "/apiVersion"), ("kind", "/kind"), ("metadata.name", "/metadata/name")];
    match required.iter().find(|(_, pointer)| !object.pointer(pointer).is_some_and(Value::is_string)) {
        Some((key, _)) => Err(CaseError::Invalid(format!("{place} needs {key}, as text"))),
        None => Ok(object),
    }
}

//! A cached object: its identity, and the rest as compact JSON text that plugins take as it is.

mod text;
mod writers;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use phasegate_api::heartbeat;
use phasegate_contract::{Kind, Labels, ObjectRef};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use self::text::Text;
pub use self::writers::StatusWriter;

/// Namespace (empty for a cluster-scoped kind) and name.
pub type Key = (String, String);

/// The kind of a typed resource.
pub fn kind_of<K: kube::Resource<DynamicType = ()>>() -> Kind {
    Kind::new(K::api_version(&()), K::kind(&()))
}

pub fn key(namespace: Option<&str>, name: &str) -> Key {
    (namespace.unwrap_or_default().into(), name.into())
}

/// Whether the kind is a custom resource, and not one of our own.
pub(crate) fn may_be_job(kind: &Kind) -> bool {
    let group = kind.group();
    group.contains('.') && !group.ends_with(".k8s.io") && group != phasegate_api::names::GROUP
}

#[derive(Debug)]
pub struct Object {
    pub kind: Arc<Kind>,
    pub namespace: Option<String>,
    pub name: String,
    pub uid: String,
    /// The resourceVersion, which for one kind only ever grows.
    pub version: u64,
    pub generation: i64,
    pub labels: Labels,
    pub finalizers: Vec<String>,
    pub deleting: bool,
    /// Kept only for the kinds that can be a job's.
    pub status_writers: Vec<StatusWriter>,
    /// `spec.nodeName`, or empty. Lists select by it so often that it is read once, here.
    pub(crate) node_name: String,
    /// Of a Node: what its heartbeats leave as it is.
    fingerprint: Option<u64>,
    text: Text,
    annotations: OnceLock<Labels>,
    in_grace_period: bool,
    views: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: Option<String>,
    name: String,
    uid: String,
    resource_version: String,
    generation: i64,
    labels: Option<Labels>,
    finalizers: Option<Vec<String>>,
    deletion_timestamp: Option<String>,
    deletion_grace_period_seconds: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: String,
}

#[derive(Default, Deserialize)]
struct Annotated {
    metadata: Annotations,
}

#[derive(Default, Deserialize)]
struct Annotations {
    annotations: Option<Labels>,
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Serialize)]
struct Compact<'a> {
    // Items of a list come without their kind.
    #[serde(flatten)]
    kind: &'a Kind,
    metadata: Fields<'a>,
    #[serde(flatten)]
    rest: Fields<'a>,
}

impl Object {
    pub fn parse(kind: &Arc<Kind>, text: &str) -> serde_json::Result<Arc<Self>> {
        let mut rest: Fields = serde_json::from_str(text)?;
        let raw_metadata = rest.remove("metadata").map_or("{}", RawValue::get);
        let metadata: Metadata = serde_json::from_str(raw_metadata)?;
        rest.retain(|field, _| field != "apiVersion" && field != "kind");
        let spec = rest.get("spec").and_then(|spec| serde_json::from_str::<Spec>(spec.get()).ok());
        let mut compact = Compact { kind, metadata: serde_json::from_str(raw_metadata)?, rest };
        let managed_fields = compact.metadata.remove("managedFields").filter(|_| may_be_job(kind));
        let json = serde_json::to_string(&compact)?;
        let is_node = kind.kind == "Node" && kind.group().is_empty();
        // Every Node and NodeRecord is cached, and most of each is its list of images or its history.
        let is_bulky = is_node || (kind.kind == "NodeRecord" && kind.group() == phasegate_api::names::GROUP);
        Ok(Arc::new(Self {
            kind: kind.clone(),
            namespace: metadata.namespace.filter(|namespace| !namespace.is_empty()),
            name: metadata.name,
            uid: metadata.uid,
            version: parse_version(&metadata.resource_version)?,
            generation: metadata.generation,
            labels: metadata.labels.unwrap_or_default(),
            finalizers: metadata.finalizers.unwrap_or_default(),
            deleting: metadata.deletion_timestamp.is_some(),
            status_writers: managed_fields.map(writers::status_writers).unwrap_or_default(),
            node_name: spec.unwrap_or_default().node_name,
            fingerprint: is_node.then(|| heartbeat::fingerprint(&json)),
            text: if is_bulky { Text::compressed(json) } else { Text::Plain(json.into()) },
            annotations: OnceLock::new(),
            in_grace_period: metadata.deletion_grace_period_seconds.is_some_and(|seconds| seconds > 0),
            views: Mutex::default(),
        }))
    }

    pub fn key(&self) -> Key {
        key(self.namespace.as_deref(), &self.name)
    }

    /// The target for a write guarded by this version.
    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: self.kind.api_version.clone(),
            kind: self.kind.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            resource_version: self.version.to_string(),
        }
    }

    /// The object as JSON, without `managedFields`.
    pub fn json(&self) -> Arc<str> {
        self.text.get()
    }

    /// The string at a JSON pointer, or an empty one. A large status beside it is passed over, not built.
    pub fn string_at(&self, pointer: &str) -> String {
        let json = self.json();
        let part = pointer.split('/').skip(1).try_fold(&*json, |part, key| {
            let found = match serde_json::from_str::<Fields>(part) {
                Ok(fields) => *fields.get(&key.replace("~1", "/").replace("~0", "~"))?,
                Err(_) => *serde_json::from_str::<Vec<&RawValue>>(part).ok()?.get(key.parse::<usize>().ok()?)?,
            };
            Some(found.get())
        });
        part.and_then(|part| serde_json::from_str(part).ok()).unwrap_or_default()
    }

    /// Parsed when they are first asked for, since most objects' never are.
    pub fn annotations(&self) -> &Labels {
        self.annotations.get_or_init(|| {
            serde_json::from_str::<Annotated>(&self.json()).unwrap_or_default().metadata.annotations.unwrap_or_default()
        })
    }

    /// An annotation, or an empty string.
    pub fn annotation(&self, key: &str) -> &str {
        self.annotations().get(key).map_or("", String::as_str)
    }

    /// The whole object, parsed anew.
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json()).unwrap_or_default()
    }

    /// The object as a `T`, parsed once for each version and kept with it.
    pub fn view<T: DeserializeOwned + Send + Sync + 'static>(&self) -> serde_json::Result<Arc<T>> {
        let mut views = self.views.lock();
        if let Some(view) = views.iter().find_map(|view| view.clone().downcast().ok()) {
            return Ok(view);
        }
        let view: Arc<T> = Arc::new(serde_json::from_str(&self.json())?);
        views.push(view.clone());
        Ok(view)
    }

    /// Whether this is the same Node as `earlier`, and has only reported again.
    pub(crate) fn is_heartbeat_after(&self, earlier: &Self) -> bool {
        // The fingerprint passes over a label that is named like one of the heartbeat's fields.
        self.fingerprint.is_some() && self.fingerprint == earlier.fingerprint && self.labels == earlier.labels
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }

    /// Whether a write that answered with this object also removed it: nothing held it any more.
    pub fn is_gone(&self) -> bool {
        // A Namespace keeps its finalizers in its spec.
        self.deleting && self.finalizers.is_empty() && !self.in_grace_period && self.kind.kind != "Namespace"
    }
}

pub fn parse_version(text: &str) -> serde_json::Result<u64> {
    text.parse().map_err(|_| serde_json::Error::custom(format!("resourceVersion {text:?} is not a number")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_item_gains_its_kind_and_loses_its_managed_fields() {
        let item = json!({"metadata": {"name": "a", "resourceVersion": "7", "managedFields": [{}]}, "spec": {"x": 1}});
        let object = Object::parse(&Arc::new(Kind::new("v1", "Pod")), &item.to_string()).unwrap();
        let metadata = json!({"name": "a", "resourceVersion": "7"});
        assert_eq!(object.value(), json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"x": 1}}));
        assert!(Arc::ptr_eq(&object.view::<Value>().unwrap(), &object.view::<Value>().unwrap()));
    }

    #[test]
    fn a_node_is_compressed_and_reads_as_it_was() {
        let metadata = json!({"name": "a", "resourceVersion": "7", "annotations": {"a.dev/b": "ü"}});
        let status = json!({"images": vec![json!({"name": "registry.example.com/shop"}); 50]});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status});
        let object = Object::parse(&Arc::new(Kind::new("v1", "Node")), &node.to_string()).unwrap();
        assert!(matches!(&object.text, Text::Compressed { bytes, length } if bytes.len() < length / 4));
        assert_eq!(object.value(), node);
        for pointer in ["/metadata/annotations/a.dev~1b", "/status/images/49/name", "/status/images", "/kind/x", "/no"]
        {
            assert_eq!(object.string_at(pointer), node.pointer(pointer).and_then(Value::as_str).unwrap_or_default());
        }
    }

    #[test]
    fn a_string_in_a_fuzzed_object_is_the_one_that_a_full_parse_finds() {
        let kind = Arc::new(Kind::new("v1", "Node"));
        let example = r#"{"metadata":{"name":"a","resourceVersion":"7"},"spec":{"a/b":"größe","list":[1,"x"]}}"#;
        phasegate_fuzz::text(&[example], |text| {
            let Ok(object) = Object::parse(&kind, text) else { return false };
            // A full parse refuses more: a number out of range, or very deep nesting.
            let Ok(whole) = serde_json::from_str::<Value>(text) else { return false };
            for pointer in ["/metadata/name", "/spec/a~1b", "/spec/list/0", "/spec/list/1"] {
                assert_eq!(
                    object.string_at(pointer),
                    whole.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
                );
            }
            true
        });
    }
}

//! Reads and writes objects of any kind as JSON.
//!
//! A kind is `NodeTask`, `nodetasks` or `Kind.group`. A name is `name` or `namespace/name`; a
//! namespaced object without a namespace is in `default`.

use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use kube::discovery::Scope;
use kube::{Api, Discovery};
use phasegate_api::yaml;
use phasegate_cluster::describe;
use serde_json::{Value, json};

use super::{Rig, eventually};

#[derive(Clone)]
pub struct Kind {
    resource: ApiResource,
    namespaced: bool,
}

fn value(object: DynamicObject) -> Value {
    serde_json::to_value(object).unwrap()
}

impl Rig {
    /// Server-side applies each document of YAML or JSON text, and returns the last as stored.
    pub async fn apply(&self, text: &str) -> Value {
        self.try_apply(text).await.unwrap_or_else(|error| panic!("cannot apply: {error}\n{text}"))
    }

    /// The error is the API server's message.
    pub async fn try_apply(&self, text: &str) -> Result<Value, String> {
        let mut stored = Value::Null;
        for object in yaml::all::<Value>(text).map_err(|error| error.to_string())? {
            stored = self.try_apply_value(&object).await?;
        }
        Ok(stored)
    }

    pub async fn apply_value(&self, object: &Value) -> Value {
        self.try_apply_value(object).await.unwrap_or_else(|error| panic!("cannot apply: {error}\n{object:#}"))
    }

    pub async fn try_apply_value(&self, object: &Value) -> Result<Value, String> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let api_version = text("/apiVersion").expect("an apiVersion");
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let mut kind = self.kind(&format!("{}.{group}", text("/kind").expect("a kind"))).await;
        (kind.resource.version, kind.resource.api_version) = (version.into(), api_version.into());
        let api = self.api_in(&kind, text("/metadata/namespace").or(Some("default")));
        let (name, parameters) = (text("/metadata/name").expect("a name"), PatchParams::apply("test").force());
        api.patch(name, &parameters, &Patch::Apply(object)).await.map(value).map_err(|error| describe(&error))
    }

    pub async fn namespace(&self, name: &str) {
        self.apply_value(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await;
    }

    /// `Value::Null` if there is no such object.
    pub async fn get(&self, kind: &str, name: &str) -> Value {
        let (api, name) = self.locate(kind, name).await;
        api.get_opt(name).await.unwrap().map(value).unwrap_or_default()
    }

    /// In all namespaces.
    pub async fn list(&self, kind: &str) -> Vec<Value> {
        self.list_labelled(kind, "").await
    }

    pub async fn list_labelled(&self, kind: &str, selector: &str) -> Vec<Value> {
        let list = self.api(kind).await.list(&ListParams::default().labels(selector)).await.unwrap();
        list.into_iter().map(value).collect()
    }

    /// A JSON merge patch.
    pub async fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        let (api, name) = self.locate(kind, name).await;
        value(api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await.unwrap())
    }

    /// Merges `status` into the object's status.
    pub async fn patch_status(&self, kind: &str, name: &str, status: Value) -> Value {
        let (api, name) = self.locate(kind, name).await;
        let patch = Patch::Merge(json!({"status": status}));
        value(api.patch_status(name, &PatchParams::default(), &patch).await.unwrap())
    }

    /// Does not wait for finalizers; see [`Self::wait_gone`].
    pub async fn delete(&self, kind: &str, name: &str) {
        let (api, name) = self.locate(kind, name).await;
        api.delete(name, &DeleteParams::background()).await.unwrap();
    }

    /// The Events about objects of this name, each as `Reason: message`.
    pub async fn events(&self, name: &str) -> Vec<String> {
        let about = ListParams::default().fields(&format!("involvedObject.name={name}"));
        let events = self.api("Event.").await.list(&about).await.unwrap();
        let text = |event: &DynamicObject, key| event.data[key].as_str().unwrap_or_default().to_owned();
        events.iter().map(|event| format!("{}: {}", text(event, "reason"), text(event, "message"))).collect()
    }

    /// Over all namespaces.
    pub async fn api(&self, kind: &str) -> Api<DynamicObject> {
        self.api_in(&self.kind(kind).await, None)
    }

    async fn locate<'a>(&self, kind: &str, name: &'a str) -> (Api<DynamicObject>, &'a str) {
        let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
        (self.api_in(&self.kind(kind).await, Some(namespace)), name)
    }

    fn api_in(&self, kind: &Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        match namespace.filter(|_| kind.namespaced) {
            Some(namespace) => Api::namespaced_with(self.client(), namespace, &kind.resource),
            None => Api::all_with(self.client(), &kind.resource),
        }
    }

    /// Waits for the kind, as its CRD may be new.
    async fn kind(&self, name: &str) -> Kind {
        let known = || self.kinds.lock().get(&name.to_lowercase()).cloned();
        let find = async || {
            if known().is_none() {
                self.discover().await;
            }
            known()
        };
        eventually(&format!("the API server to serve {name}"), find).await
    }

    async fn discover(&self) {
        let Ok(discovery) = Discovery::new(self.client()).run_aggregated().await else { return };
        let mut kinds = self.kinds.lock();
        // The core group comes first, so that `Event` is its own.
        for (resource, about) in discovery.groups_alphabetical().iter().flat_map(|group| group.resources_by_stability())
        {
            let kind = Kind { resource, namespaced: about.scope == Scope::Namespaced };
            for word in [kind.resource.kind.to_lowercase(), kind.resource.plural.clone()] {
                kinds.insert(format!("{word}.{}", kind.resource.group), kind.clone());
                kinds.entry(word).or_insert_with(|| kind.clone());
            }
        }
    }
}

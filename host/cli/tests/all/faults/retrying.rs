//! Requests of the test's own that outlast a restart of the API server.

use kube::Api;
use kube::api::{DeleteParams, DynamicObject, ListParams};
use serde_json::{Value, json};

use crate::harness::{Rig, eventually};

pub async fn list(rig: &Rig, kind: &str) -> kube::Result<Vec<Value>> {
    Ok(rig.api(kind).await.list(&ListParams::default()).await?.iter().map(|object| json!(object)).collect())
}

pub async fn until(rig: &Rig, kind: &str, check: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    let poll = async || {
        let mut objects = list(rig, kind).await.map_err(|error| error.to_string())?;
        objects.iter_mut().for_each(|object| drop(object["metadata"]["managedFields"].take()));
        if check(&objects) { Ok(objects) } else { Err(json!(objects).to_string()) }
    };
    eventually(&format!("the list of {kind}"), poll).await
}

pub async fn until_one(rig: &Rig, kind: &str, name: &str, check: impl Fn(&Value) -> bool) -> Value {
    let is_it = |object: &Value| object["metadata"]["name"] == name && check(object);
    until(rig, kind, |objects| objects.iter().any(is_it)).await.into_iter().find(is_it).unwrap()
}

/// An empty namespace is for a cluster-scoped kind.
pub async fn delete(rig: &Rig, kind: &str, namespace: &str, name: &str) {
    let mut api = rig.api(kind).await;
    if !namespace.is_empty() {
        let (group_path, plural) = api.resource_url().rsplit_once('/').unwrap();
        let (group, version) = group_path.trim_start_matches("/apis/").split_once('/').unwrap();
        let resource = kube::api::ApiResource::from_gvk_with_plural(
            &kube::api::GroupVersionKind::gvk(group, version, kind),
            plural,
        );
        api = Api::<DynamicObject>::namespaced_with(rig.client(), namespace, &resource);
    }
    let delete = async || match api.delete(name, &DeleteParams::background()).await {
        Err(error) if phasegate_cluster::status_code(&error) != Some(404) => Err(error),
        _ => Ok(()),
    };
    eventually(&format!("the deletion of {kind} {name}"), delete).await;
}

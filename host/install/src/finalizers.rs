//! Takes our finalizers off objects, for when no host will.

use phasegate_api::{PluginState, World, names};
use phasegate_contract::{Kind, ResourceGrant, Verb};
use phasegate_sandbox::requests;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Error, MAX_ATTEMPTS};
use crate::objects::title;

/// The kind that a plugin owns, and the finalizer that it holds on those jobs.
pub fn held_by(state: &PluginState) -> Option<(Kind, String)> {
    let job = state.manifest.as_ref()?.job.as_ref()?;
    let default = (state.world == Some(World::NodeJob)).then(|| names::FINALIZER.to_owned());
    Some((job.kind(), job.finalizer.clone().or(default)?))
}

/// The kinds that a plugin makes, each with the finalizer that it may hold on them.
pub fn held_on_children(state: &PluginState) -> Vec<(Kind, String)> {
    let Some((_, finalizer)) = held_by(state) else { return Vec::new() };
    let asked = requested_resources(state).into_iter();
    let made = asked.filter(|grant| [Verb::Create, Verb::Delete].iter().all(|verb| grant.verbs.contains(verb)));
    made.map(|grant| (grant.kind(), finalizer.clone())).collect()
}

/// The verbs that a plugin asks for, by kind.
pub fn requested_resources(state: &PluginState) -> Vec<ResourceGrant> {
    let granted = state.grants.clone().unwrap_or_default();
    state.manifest.iter().flat_map(|manifest| requests(manifest, &granted).resources).collect()
}

fn finalizers(object: &Value) -> impl Iterator<Item = &str> {
    object["metadata"]["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The objects of a kind that have this finalizer.
pub async fn holders(cluster: &mut Cluster, kind: &Kind, finalizer: &str) -> Result<Vec<Value>, Error> {
    cluster.discover(kind).await;
    let mut objects = cluster.list(kind, None, "").await?;
    objects.retain(|object| finalizers(object).any(|name| name == finalizer));
    Ok(objects)
}

/// The finalizers that the host put on an object, whichever plugin asked. The API server records
/// who added each.
pub fn added_by_host(object: &Value) -> impl Iterator<Item = &str> {
    finalizers(object).filter(|name| {
        let writers = object["metadata"]["managedFields"].as_array().into_iter().flatten();
        let mut ours = writers.filter(|writer| writer["manager"] == names::MANAGER);
        ours.any(|writer| writer["fieldsV1"]["f:metadata"]["f:finalizers"].get(format!("v:{}", json!(name))).is_some())
    })
}

/// Removes one finalizer and keeps the others.
pub async fn release(cluster: &Cluster, object: &Value, finalizer: &str) -> Result<(), Error> {
    let mut current = object.clone();
    for _ in 0..MAX_ATTEMPTS {
        let others: Vec<_> = finalizers(&current).filter(|name| *name != finalizer).collect();
        if cluster.patch(&current, json!({"metadata": {"finalizers": others}})).await?.is_some() {
            return Ok(());
        }
        match cluster.live(object).await? {
            Some(live) if live["metadata"]["uid"] == object["metadata"]["uid"] => current = live,
            _ => return Ok(()),
        }
    }
    Err(Error::FinalizerStuck { object: title(object), finalizer: finalizer.into() })
}

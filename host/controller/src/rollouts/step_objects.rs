//! Finds the object of an object step, and has the job's plugin read it.

use std::sync::Arc;

use phasegate_api::{JobRef, names};
use phasegate_cluster::{Interest, Object, scope};
use phasegate_contract::ObjectRef;
use phasegate_rollout::{CallFailure, Sighting, StepObjectQuery};
use phasegate_sandbox::{ObjectStep, Scope};

use super::answers::{failed, vanished};
use super::stores::Stores;
use crate::calls::Calls;
use crate::host::Host;

/// A plugin that has been removed still answers, so that its work can be followed to the end.
pub(super) async fn sighting(
    host: &Arc<Host>,
    stores: &Stores,
    job: &JobRef,
    query: StepObjectQuery,
    interest: &Arc<Interest>,
) -> Result<Sighting, CallFailure> {
    let Some(object) = find(host, &query.object, interest).await? else { return Ok(Sighting::Absent) };
    if let Some(blank) = Sighting::if_blank(&query, &object.value()) {
        return Ok(blank);
    }
    let owner = host.registry.stack(&job.kind(), interest).owner.clone();
    let owner = owner.ok_or_else(|| vanished(format!("no plugin serves {}", job.kind)))?;
    let node = stores.nodes.get(None, &query.node.name, interest).map_err(|cause| vanished(cause.0))?;
    let node = node.ok_or_else(|| vanished(format!("node {} is gone", query.node.name)))?;
    let step = ObjectStep { name: query.step, object: object.json(), node: node.json(), stopping: query.stopping };
    let calls = Calls::new(host, job, &owner.kind, interest);
    let reading = owner.reading(&calls, &query.frozen_job.into(), step).await.map_err(failed)?;
    Ok(Sighting::Read { object: object.reference(), reading })
}

async fn find(host: &Host, target: &ObjectRef, interest: &Arc<Interest>) -> Result<Option<Arc<Object>>, CallFailure> {
    let (namespace, name) = (target.namespace.as_deref(), &target.name);
    // The other controller's own objects stay out of the cache.
    let ours = Scope {
        namespace: target.namespace.clone(),
        label_selector: names::label::JOB_UID.into(),
        ..scope(target.kind())
    };
    let cached = host.cache.store(&ours).get(namespace, name, interest).map_err(|cause| vanished(cause.0))?;
    if cached.is_some() || target.uid.is_empty() {
        return Ok(cached);
    }
    // The cache also has none while the kind is briefly not served, and giving up on the work cannot be undone.
    match host.reader.get(&target.kind(), namespace, name).await.map_err(|error| vanished(error.to_string()))? {
        Some(_) => Err(vanished(format!(
            "the watch does not show {target}, which must keep its label {}",
            ours.label_selector
        ))),
        None => Ok(None),
    }
}

//! Sends the machine's requests to the API server.

use std::sync::Arc;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use phasegate_api::names::NODE_LEASE_NAMESPACE;
use phasegate_cluster::{ApiError, Object, Reader, Writer, kind_of};
use phasegate_rollout::{ErrorKind, Eviction, Reply, Request, RequestError};

/// The writer puts what it learns into the cache before it returns, as the machine requires.
pub async fn send(writer: &Writer, reader: &Reader, request: Request) -> Reply {
    let is_eviction = matches!(request, Request::Evict(..));
    let found = match request {
        Request::Create(object) => writer.create(&object).await.map(nothing),
        Request::SetStatus(target, status) => writer.set_status(&target, status).await.map(nothing),
        Request::Patch(target, patch) => writer.patch(&target, patch).await.map(nothing),
        Request::Delete(target) => writer.delete(&target).await.map(nothing),
        Request::Evict(pod, Eviction { grace_seconds, ignores_budgets: true }) => {
            writer.delete_within(&pod, grace_seconds).await.map(nothing)
        }
        Request::Evict(pod, Eviction { grace_seconds, .. }) => writer.evict(&pod, grace_seconds).await.map(nothing),
        // The machine has waited already, but by the wall clock, which can jump ahead.
        Request::Refresh(target) => writer.refresh_beyond_doubt(&target).await.map(nothing),
        Request::Get(it) => reader.get(&it.kind(), it.namespace.as_deref(), &it.name).await.map(Vec::from_iter),
        Request::GetHeartbeat { node } => {
            reader.get(&kind_of::<Lease>(), Some(NODE_LEASE_NAMESPACE), &node).await.map(Vec::from_iter)
        }
        Request::ListPods { node } => {
            reader.list(&kind_of::<Pod>(), None, ListParams::default().fields(&format!("spec.nodeName={node}"))).await
        }
    };
    let found =
        found.map_err(|error| RequestError { kind: error_kind(&error, is_eviction), message: error.to_string() })?;
    Ok(found.iter().map(|object| object.json()).collect())
}

fn nothing<T>(_: T) -> Vec<Arc<Object>> {
    Vec::new()
}

fn error_kind(error: &ApiError, is_eviction: bool) -> ErrorKind {
    match error.code() {
        _ if error.is_conflict() => ErrorKind::Conflict,
        _ if error.has_several_budgets() => ErrorKind::Invalid,
        // Its pods are about to go in any case.
        _ if is_eviction && error.is_namespace_terminating() => ErrorKind::Other,
        _ if error.is_in_doubt() => ErrorKind::InDoubt,
        Some(404) => ErrorKind::NotFound,
        Some(403) => ErrorKind::Forbidden,
        Some(400 | 413 | 422) => ErrorKind::Invalid,
        _ => ErrorKind::Other,
    }
}

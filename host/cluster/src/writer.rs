//! Every write of the host. Each passes the fence, carries the UID and version of its target, and
//! puts its answer in the cache before it returns.
//!
//! When the API server says that the target has changed, exists or is gone, the cache is refreshed
//! first, so the caller can decide again at once. After an error that [is in
//! doubt](ApiError::is_in_doubt), the caller must [`refresh`](Writer::refresh) before it trusts the cache.

use std::collections::HashMap;
use std::sync::Arc;

use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use parking_lot::Mutex;
use phasegate_api::Trouble;
use phasegate_contract::{Kind, ObjectRef};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::cache::Cache;
use crate::error::ApiError;
use crate::failing_writes::FailingWrites;
use crate::fence::Fence;
use crate::object::Object;
use crate::reader::{HttpRequest, Reader, is_path_segment};

/// Most writes in flight to one kind, which bounds the connections to the API server. A webhook that hangs fills the
/// slots of its own kind and of no other.
const MAX_IN_FLIGHT: usize = 128;

type Written = Result<Arc<Object>, ApiError>;

#[derive(Clone)]
pub struct Writer {
    reader: Reader,
    cache: Arc<Cache>,
    fence: Arc<Fence>,
    slots: Arc<Mutex<HashMap<Kind, Arc<Semaphore>>>>,
    failing: Arc<Mutex<FailingWrites>>,
}

impl Writer {
    pub fn new(reader: Reader, cache: Arc<Cache>, fence: Arc<Fence>) -> Self {
        Self { reader, cache, fence, slots: Arc::default(), failing: Arc::default() }
    }

    /// A writer whose writes never wait for this one's, even those to the same kind.
    pub fn with_own_slots(&self) -> Self {
        Self { slots: Arc::default(), ..self.clone() }
    }

    /// The writes that keep failing, of this writer and of those that were made from it.
    pub fn troubles(&self) -> Vec<Trouble> {
        self.failing.lock().troubles()
    }

    pub async fn create(&self, object: &Value) -> Written {
        let body = object.to_string().into_bytes();
        self.write("create", &ObjectRef::of(object), |at| at.create(&post(), body)).await
    }

    /// Creates the object, or sets its fields whoever has set them before. No version guards it.
    pub async fn apply(&self, object: &Value) -> Written {
        let (target, params) = (ObjectRef::of(object), merge().force());
        self.write("patch", &target, |at| at.patch(&target.name, &params, &Patch::Apply(object))).await
    }

    /// Replaces the whole status. The target needs a version.
    pub async fn set_status(&self, target: &ObjectRef, status: Value) -> Written {
        let metadata = json!({"name": target.name, "namespace": target.namespace});
        let mut body = json!({"apiVersion": target.api_version, "kind": target.kind, "metadata": metadata});
        body["status"] = status;
        let body = guarded(body, target).to_string().into_bytes();
        self.write("update", target, |at| at.replace_subresource("status", &target.name, &post(), body)).await
    }

    /// A JSON merge patch. With an empty version in `target`, only the UID guards it.
    pub async fn patch(&self, target: &ObjectRef, patch: Value) -> Written {
        let patch = Patch::Merge(guarded(patch, target));
        self.write("patch", target, |at| at.patch(&target.name, &merge(), &patch)).await
    }

    /// A JSON merge patch of the status.
    pub async fn patch_status(&self, target: &ObjectRef, patch: Value) -> Written {
        let patch = Patch::Merge(guarded(json!({"status": patch}), target));
        self.write("patch", target, |at| at.patch_subresource("status", &target.name, &merge(), &patch)).await
    }

    /// Removes one finalizer and leaves the others.
    pub async fn remove_finalizer(&self, object: &Object, finalizer: &str) -> Written {
        let finalizers: Vec<_> = object.finalizers.iter().filter(|other| *other != finalizer).collect();
        self.patch(&object.reference(), json!({"metadata": {"finalizers": finalizers}})).await
    }

    /// Deletes the target, and returns it if finalizers or a grace period still hold it.
    pub async fn delete(&self, target: &ObjectRef) -> Result<Option<Arc<Object>>, ApiError> {
        self.delete_within(target, None).await
    }

    /// As [`delete`](Self::delete), with a grace period in place of the target's own.
    pub async fn delete_within(
        &self,
        target: &ObjectRef,
        grace_seconds: Option<u32>,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        let preconditions = Preconditions {
            uid: Some(target.uid.clone()),
            resource_version: Some(target.resource_version.clone()).filter(|version| !version.is_empty()),
        };
        let params = DeleteParams {
            grace_period_seconds: grace_seconds,
            ..DeleteParams::background().preconditions(preconditions)
        };
        let answer = self.send("delete", target, |at| at.delete(&target.name, &params)).await?;
        // An object that went at once is answered by a Status, or by its last state.
        let object = Object::parse(&target.kind().into(), &answer).ok();
        let remaining = object.filter(|object| object.deleting && !object.is_gone());
        match &remaining {
            Some(object) => self.cache.written(object),
            None => self.cache.deleted(target),
        }
        Ok(remaining)
    }

    /// Evicts a pod. A disruption budget that forbids the eviction gives 429.
    pub async fn evict(&self, pod: &ObjectRef, grace_seconds: Option<u32>) -> Result<(), ApiError> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            "deleteOptions": {"preconditions": {"uid": pod.uid}, "gracePeriodSeconds": grace_seconds},
        });
        let body = eviction.to_string().into_bytes();
        self.send("evict", pod, |at| at.create_subresource("eviction", &pod.name, &post(), body)).await?;
        // The answer to an eviction does not hold the pod, so the cache needs a read.
        self.refresh(pod).await.map(drop).map_err(|error| ApiError::NoAnswer(error.to_string()))
    }

    /// Reads the object of the target's name from the API server into the cache.
    pub async fn refresh(&self, target: &ObjectRef) -> Result<Option<Arc<Object>>, ApiError> {
        let object = self.reader.get(&target.kind(), target.namespace.as_deref(), &target.name).await?;
        match &object {
            Some(object) => self.cache.written(object),
            None => self.cache.deleted(target),
        }
        Ok(object)
    }

    /// As [`refresh`](Self::refresh), once no write that has ended in doubt so far can still change the answer.
    pub async fn refresh_beyond_doubt(&self, target: &ObjectRef) -> Result<Option<Arc<Object>>, ApiError> {
        self.fence.wait_out_doubt().await;
        self.refresh(target).await
    }

    async fn write(&self, verb: &'static str, target: &ObjectRef, build: impl Build) -> Written {
        let object = Object::parse(&target.kind().into(), &self.send(verb, target, build).await?)?;
        if object.is_gone() {
            self.cache.deleted(&object.reference())
        } else {
            self.cache.written(&object)
        }
        Ok(object)
    }

    async fn send(&self, verb: &'static str, target: &ObjectRef, build: impl Build) -> Result<String, ApiError> {
        let resource = self.reader.resource(&target.kind()).await?;
        if resource.namespaced != target.namespace.is_some() {
            let need = if resource.namespaced { "needs a namespace" } else { "takes no namespace" };
            return Err(ApiError::answered(422, "Invalid", format!("{target} {need}")));
        }
        if !target.namespace.iter().chain([&target.name]).all(|segment| is_path_segment(segment)) {
            return Err(ApiError::answered(422, "Invalid", format!("{target} is not a valid name")));
        }
        let request = build(resource.at(target.namespace.as_deref()))?;
        let began = Instant::now();
        let result = self.send_fenced(verb, resource.kind.clone(), request).await;
        self.failing.lock().record(verb, target, began, result.as_ref().err());
        let error = match result {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        if !matches!(error.code(), Some(404 | 409 | 422)) {
            return Err(error);
        }
        match self.refresh(target).await {
            Ok(Some(other)) if !target.uid.is_empty() && other.uid != target.uid => {
                Err(ApiError::answered(404, "NotFound", format!("{target} is gone; another object has its name")))
            }
            Ok(_) => Err(error),
            Err(error) => Err(ApiError::NoAnswer(error.to_string())),
        }
    }

    async fn send_fenced(&self, verb: &'static str, kind: Arc<Kind>, request: HttpRequest) -> Result<String, ApiError> {
        let new_slots = || Arc::new(Semaphore::new(MAX_IN_FLIGHT));
        let slots = self.slots.lock().entry(Kind::clone(&kind)).or_insert_with(new_slots).clone();
        let _slot = slots.acquire().await;
        let (permit, request) = self.fence.admit(request).ok_or(ApiError::Fenced)?;
        let reader = self.reader.clone();
        // A task of its own sees the answer even if the caller is dropped, so that a handover need not wait it out.
        let request = tokio::spawn(async move { permit.run(reader.send(verb, &kind, request)).await });
        request.await.map_err(|error| ApiError::NoAnswer(error.to_string()))?
    }
}

trait Build: FnOnce(Request) -> Result<HttpRequest, kube::core::request::Error> {}
impl<F: FnOnce(Request) -> Result<HttpRequest, kube::core::request::Error>> Build for F {}

fn guarded(mut body: Value, target: &ObjectRef) -> Value {
    json_patch::merge(&mut body, &json!({"metadata": {"uid": target.uid}}));
    if !target.resource_version.is_empty() {
        body["metadata"]["resourceVersion"] = target.resource_version.as_str().into();
    }
    body
}

fn post() -> PostParams {
    PostParams { field_manager: Some(phasegate_api::names::MANAGER.into()), ..Default::default() }
}

fn merge() -> PatchParams {
    PatchParams { field_manager: Some(phasegate_api::names::MANAGER.into()), ..Default::default() }
}

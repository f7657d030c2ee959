//! Who steers, and why. Each command adds that to the [steering log](phasegate_api::steering) of what it changes.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, Client};
use phasegate_api::names::{self, annotation};
use phasegate_api::steering::{self, Entry, MAX_REASON_BYTES, Verb, log_of};
use phasegate_cluster::status_code;
use phasegate_install::request::{RequestError, failed};
use serde_json::{Value, json};
use tokio::time::Instant;

/// How long to retry a write that conflicts with the host's.
pub(crate) const CONFLICT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a reason takes at most {MAX_REASON_BYTES} bytes")]
    ReasonTooLong,
    #[error(transparent)]
    Request(#[from] RequestError),
}

#[derive(Clone)]
pub struct Signature {
    pub(crate) by: String,
    pub(crate) reason: String,
    /// The API server judges each write, and stores none.
    pub(crate) is_dry_run: bool,
}

/// The user's name, as the API server authenticates them.
pub async fn who_am_i(client: &Client) -> Result<String, RequestError> {
    let review = Api::<SelfSubjectReview>::all(client.clone()).create(&PostParams::default(), &<_>::default()).await;
    let status = review.map_err(failed("ask the API server who you are"))?.status;
    Ok(status.and_then(|status| status.user_info?.username).unwrap_or_default())
}

impl Signature {
    /// `reason` may be empty.
    pub async fn new(client: &Client, reason: &str) -> Result<Self, Error> {
        if reason.len() > MAX_REASON_BYTES {
            return Err(Error::ReasonTooLong);
        }
        Ok(Self { by: who_am_i(client).await?, reason: reason.into(), is_dry_run: false })
    }

    /// With it a command changes nothing, and fails if the user may not give it.
    pub async fn for_dry_run(client: &Client) -> Result<Self, Error> {
        Ok(Self { is_dry_run: true, ..Self::new(client, "").await? })
    }

    pub(crate) fn patch_parameters(&self) -> PatchParams {
        PatchParams { field_manager: Some(names::MANAGER.into()), dry_run: self.is_dry_run, ..PatchParams::default() }
    }

    /// The reason, as a job that is cancelled gives it.
    pub(crate) fn cancel_reason(&self) -> &str {
        if self.reason.trim().is_empty() { "an operator cancelled the job" } else { &self.reason }
    }

    /// The `metadata` of a merge patch that adds an entry to this version of an object, and to no other.
    pub(crate) fn entry_for(&self, object: &ObjectMeta, action: Verb, detail: &str) -> Value {
        let entry = Entry {
            by: self.by.clone(),
            action,
            at: Timestamp::now(),
            detail: detail.into(),
            reason: self.reason.clone(),
        };
        let log = steering::append(log_of(object), object.uid.as_deref().unwrap_or_default(), &entry);
        json!({"uid": object.uid, "resourceVersion": object.resource_version, "annotations": {annotation::STEERING: log}})
    }

    /// Adds an entry to the object of this name and UID, and changes its `annotations` in the same write.
    pub(crate) async fn annotate(
        &self,
        api: &Api<DynamicObject>,
        (name, uid): (&str, &str),
        (action, detail): (Verb, &str),
        annotations: Value,
    ) -> kube::Result<DynamicObject> {
        let deadline = Instant::now() + CONFLICT_TIMEOUT;
        loop {
            let stored = api.get_metadata(name).await?.metadata;
            let mut metadata = self.entry_for(&stored, action, detail);
            metadata["uid"] = uid.into();
            for (key, value) in annotations.as_object().into_iter().flatten() {
                metadata["annotations"][key] = value.clone();
            }
            match api.patch(name, &self.patch_parameters(), &Patch::Merge(json!({"metadata": metadata}))).await {
                Err(error) if status_code(&error) == Some(409) && Instant::now() < deadline => {}
                result => return result,
            }
        }
    }
}

/// An object's entries, oldest first.
pub(crate) fn entries_of(object: &ObjectMeta) -> Vec<Entry> {
    steering::read(log_of(object), object.uid.as_deref().unwrap_or_default())
}

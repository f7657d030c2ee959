//! What a call about nodes is given.

use std::sync::Arc;

use phasegate_api::NodeRolloutSpec;
use phasegate_api::names::annotation;
use phasegate_contract::{JobKind, StepResult};
use serde_json::{Value, json};

use crate::redact;

/// Most nodes in one call: about 2 MiB of Nodes that list many images, and a small part of the time limit.
pub const MAX_BATCH: usize = 256;

/// A Node as JSON, and the results of its steps in earlier stages.
pub type StageTarget = (Arc<str>, Vec<StepResult>);

/// The job as it was when its rollout began. Calls about nodes get this one, so that an edit cannot change a rollout
/// half way. Clones are cheap.
#[derive(Clone)]
pub struct FrozenJob(Arc<str>);

impl FrozenJob {
    pub fn of(rollout: &NodeRolloutSpec) -> Self {
        Self(rollout.frozen_job.to_string().into())
    }

    pub(crate) fn json(&self) -> Arc<str> {
        self.0.clone()
    }
}

/// The job as a rollout stores it: redacted, and without status or metadata that changes by itself.
pub fn frozen_job(mut job: Value, kind: &JobKind) -> Value {
    redact(&mut job, kind);
    let annotations = json!({annotation::WAITING: null});
    let metadata =
        json!({"resourceVersion": null, "finalizers": null, "managedFields": null, "annotations": annotations});
    json_patch::merge(&mut job, &json!({"status": null, "metadata": metadata}));
    job
}

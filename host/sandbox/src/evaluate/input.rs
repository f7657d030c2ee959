//! What a call is given: the live job or the frozen one, and nodes.

use std::sync::Arc;

use phasegate_api::names::{self, annotation};
use phasegate_api::{NodeRolloutSpec, World};
use phasegate_contract::{JobKind, StepResult};
use serde_json::{Value, json};

use crate::redact;
use crate::schema::Preview;

/// A Node as JSON, and the results of its steps in earlier stages.
pub type StageTarget = (Arc<str>, Vec<StepResult>);

/// A job as it is now. Its state decides which calls it gets.
#[derive(Clone)]
pub struct LiveJob {
    pub json: Arc<str>,
    pub kind: Arc<JobKind>,
    /// The world of the plugin that owns `kind`.
    pub owner_world: World,
    pub phase: String,
    pub deleting: bool,
    pub finalizers: Vec<String>,
}

impl LiveJob {
    /// The job as a CRD that is not in force yet would serve it.
    pub fn served_under(&self, preview: &Preview) -> Self {
        let mut object: Value = serde_json::from_str(&self.json).unwrap_or_default();
        object["apiVersion"] = self.kind.api_version.as_str().into();
        preview.schema.prune_and_default(&mut object);
        Self { json: object.to_string().into(), ..self.clone() }
    }

    /// Whether the job waits for its guards before its first phase. Guards hold a node job's tasks instead.
    pub fn awaits_start(&self) -> bool {
        self.owner_world == World::Job && self.phase.is_empty() && !self.deleting
    }

    /// Whether this is a node job that can still get a rollout or more tasks.
    pub fn may_dispatch(&self) -> bool {
        self.owner_world == World::NodeJob && !self.kind.is_final(&self.phase) && !self.deleting
    }

    /// The owner's finalizer, if the job is being deleted and still has it. Only then is `finalize` called.
    pub fn pending_finalizer(&self) -> Option<&str> {
        let is_pending = |own: &&str| self.deleting && self.finalizers.iter().any(|finalizer| finalizer == own);
        finalizer_of(&self.kind, self.owner_world).filter(is_pending)
    }
}

/// A job as the gates see it. Clones are cheap.
#[derive(Clone)]
pub struct GatedJob {
    pub(super) live: Arc<str>,
    /// Guards get this one, since they must judge what will run.
    pub(super) as_planned: Arc<str>,
}

/// For a job that has no rollout, or that has not been edited since its plan.
impl From<Arc<str>> for GatedJob {
    fn from(live: Arc<str>) -> Self {
        Self { as_planned: live.clone(), live }
    }
}

impl GatedJob {
    /// For a job that has been edited since its plan. All but its spec, its policy and a revert's groups stays live, so that an
    /// annotation can still open a gate.
    pub fn edited(live: Arc<str>, rollout: &NodeRolloutSpec) -> Self {
        let (mut job, planned): (Value, _) = (serde_json::from_str(&live).unwrap_or_default(), &rollout.frozen_job);
        let frozen =
            Value::from_iter(annotation::PLANNED.map(|key| (key, planned["metadata"]["annotations"][key].clone())));
        json_patch::merge(&mut job, &json!({"metadata": {"annotations": frozen}}));
        job["spec"] = planned["spec"].clone();
        Self { live, as_planned: job.to_string().into() }
    }
}

/// A node job needs a finalizer even if its plugin names none, so that its rollout can be torn down.
pub fn finalizer_of(kind: &JobKind, owner_world: World) -> Option<&str> {
    kind.finalizer.as_deref().or((owner_world == World::NodeJob).then_some(names::FINALIZER))
}

/// The job as it was when its rollout began. Calls about nodes get this one, so that an edit cannot change a rollout
/// half way. Clones are cheap.
#[derive(Clone)]
pub struct FrozenJob(Arc<str>);

/// From the JSON of a rollout's `frozenJob`.
impl From<Arc<str>> for FrozenJob {
    fn from(json: Arc<str>) -> Self {
        Self(json)
    }
}

impl FrozenJob {
    pub fn of(rollout: &NodeRolloutSpec) -> Self {
        Self(rollout.frozen_job.to_string().into())
    }

    /// A case's job as a rollout would keep it. The goal of its run stays, since a case has no plan that would give one.
    pub fn freeze(job: Value, kind: &JobKind) -> Self {
        let goal = job["metadata"]["annotations"].get(annotation::RUN).cloned();
        let mut frozen = frozen_job(job, kind);
        if let Some(goal) = goal {
            frozen["metadata"]["annotations"][annotation::RUN] = goal;
        }
        Self(frozen.to_string().into())
    }

    pub(super) fn json(&self) -> Arc<str> {
        self.0.clone()
    }
}

/// The job as a rollout stores it: redacted, and without status or metadata that changes by itself.
pub fn frozen_job(mut job: Value, kind: &JobKind) -> Value {
    redact(&mut job, kind);
    let annotations = Value::from_iter(annotation::HOST_WRITTEN.map(|key| (key, Value::Null)));
    let metadata =
        json!({"resourceVersion": null, "finalizers": null, "managedFields": null, "annotations": annotations});
    json_patch::merge(&mut job, &json!({"status": null, "metadata": metadata}));
    job
}

//! Takes a pod out of its ReplicaSet's count, and puts it back.
//!
//! A detached pod keeps a plain reference to its ReplicaSet, so it is still collected with it. It
//! has no controller: a disruption budget that met the job there could not work out its scale.

use phasegate_sdk::{Decision, OwnerReference, Timestamp, Value, json};
use serde::{Deserialize, Serialize};

use super::workload::Replicas;
use super::{HASH, cost};
use crate::holders::{self, Holders};
use crate::objects::Pod;
use crate::pass::Pass;

const ANNOTATION: &str = "phasegate.dev/detached";
/// Keeps a detached pod until its ReplicaSet has been shown that it is terminating.
const FINALIZER: &str = "phasegate.dev/detached";
/// More pods than a ReplicaSet makes in one second.
const MAX_SIBLINGS: usize = 500;

/// What it takes to put the pod back, and to tell new pods from its siblings.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Detached {
    hash: String,
    owner_uid: String,
    /// The ReplicaSet's `resourceVersion` as it was read. Release 0.1.0 did not record it.
    #[serde(default)]
    owner_version: String,
    /// The second in which the origin's youngest siblings were created.
    youngest: Option<Timestamp>,
    /// Their UIDs. If they are too many to list, every pod of that second counts as one of them.
    siblings: Option<Vec<String>>,
}

impl Detached {
    pub fn of(pod: &Pod) -> Option<Self> {
        serde_json::from_str(pod.annotation(ANNOTATION)?).ok()
    }

    /// Whether `pod` was made after the origin was detached.
    pub fn precedes(&self, pod: &Pod) -> bool {
        let is_unlisted = || self.siblings.as_ref().is_some_and(|siblings| !siblings.contains(&pod.metadata.uid));
        let made = pod.metadata.creation_timestamp;
        made > self.youngest || (made == self.youngest && is_unlisted())
    }

    /// Whether the ReplicaSet has been heard from since. Its status always counts the missing pod, so until then its
    /// watch lags, and may be hiding that it wants more pods.
    pub fn is_noticed_by(&self, replicas: &Replicas) -> bool {
        replicas.set.metadata.resource_version != self.owner_version
    }

    /// The patch that undoes [`patch`].
    pub fn undo(&self, origin: &Pod) -> Value {
        self.attach(origin, unmark(origin))
    }

    /// Lets a terminating pod go, as its ReplicaSet's again.
    ///
    /// The ReplicaSet may have deleted it just as it was detached. It then makes and deletes no pod, for five minutes or
    /// more, until it sees a pod of its own by that name terminate. A write that removes the last finalizer is never
    /// shown to watchers, so this takes two.
    pub fn let_go(&self, origin: &Pod, writes: &mut Decision) {
        writes.patch(origin.reference(), self.attach(origin, json!({}))).patch(origin.reference(), unmark(origin));
    }

    fn attach(&self, origin: &Pod, mut patch: Value) -> Value {
        patch["metadata"]["labels"] = json!({HASH: self.hash});
        if origin.controller().is_none() {
            patch["metadata"]["ownerReferences"] = references(origin, &self.owner_uid, true);
        }
        patch
    }
}

/// The ReplicaSet that some job has detached this pod from.
pub fn detached_from(pod: &Pod) -> Option<&OwnerReference> {
    let detached = Detached::of(pod)?;
    pod.metadata.owner_references.iter().find(|owner| owner.uid == detached.owner_uid)
}

pub fn patch(pass: &Pass, replicas: &Replicas, origin: &Pod) -> Value {
    let youngest = replicas.pods.last().and_then(|pod| pod.metadata.creation_timestamp);
    let siblings = replicas.pods.iter().rev().take_while(|pod| pod.metadata.creation_timestamp == youngest);
    let siblings: Vec<_> = siblings.take(MAX_SIBLINGS + 1).map(|pod| pod.metadata.uid.clone()).collect();
    let detached = Detached {
        hash: origin.label(HASH).unwrap_or_default().into(),
        owner_uid: replicas.set.metadata.uid.clone(),
        owner_version: replicas.set.metadata.resource_version.clone(),
        youngest,
        siblings: (siblings.len() <= MAX_SIBLINGS).then_some(siblings),
    };
    let mut patch = Holders::default().with(pass).mark(origin, FINALIZER);
    patch["metadata"]["labels"] = json!({HASH: null});
    patch["metadata"]["ownerReferences"] = references(origin, &detached.owner_uid, false);
    patch["metadata"]["annotations"][ANNOTATION] = json!(detached).to_string().into();
    cost::restore(origin, &mut patch);
    patch
}

/// Joins the holders of a pod that another job, or an earlier release, has detached.
pub fn hold(pass: &Pass, origin: &Pod, writes: &mut Decision) {
    if let Some(patch) = Holders::of(origin).join(pass, origin, FINALIZER) {
        writes.patch(origin.reference(), patch);
    }
}

fn unmark(origin: &Pod) -> Value {
    let mut patch = holders::unmark(origin, FINALIZER);
    patch["metadata"]["annotations"][ANNOTATION] = Value::Null;
    patch
}

fn references(pod: &Pod, owner_uid: &str, controller: bool) -> Value {
    let mut references = pod.metadata.owner_references.clone();
    for reference in references.iter_mut().filter(|reference| reference.uid == owner_uid) {
        reference.controller = Some(controller);
    }
    json!(references)
}

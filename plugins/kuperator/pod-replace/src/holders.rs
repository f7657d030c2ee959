//! Which jobs rely on our writes to a pod. Only the last of them undoes those writes.

use std::collections::BTreeMap;

use phasegate_sdk::{Result, Unread, Value, is_default, json};
use serde::{Deserialize, Serialize};

use crate::api;
use crate::objects::Pod;
use crate::pass::Pass;

pub const ANNOTATION: &str = "phasegate.dev/holders";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holders {
    /// Each job's name, by its UID.
    jobs: BTreeMap<String, String>,
    /// Whether a job, and not someone else, asked the CollaSet for the replacement.
    #[serde(skip_serializing_if = "is_default")]
    pub labelled: bool,
}

impl Holders {
    pub fn of(pod: &Pod) -> Self {
        pod.annotation(ANNOTATION).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn includes(&self, pass: &Pass) -> bool {
        self.jobs.contains_key(&pass.job.metadata.uid)
    }

    pub fn with(mut self, pass: &Pass) -> Self {
        self.jobs.insert(pass.job.metadata.uid.clone(), pass.job.metadata.name.clone());
        self
    }

    /// The other holders, if there are any. A job that was removed by force holds nothing.
    pub fn without(&self, pass: &Pass) -> Result<Option<Self>> {
        let mut jobs = BTreeMap::new();
        for (uid, name) in self.jobs.iter().filter(|(uid, _)| **uid != pass.job.metadata.uid) {
            if pass.get::<Unread, Unread>(&api::kind(), name, uid)?.is_some() {
                jobs.insert(uid.clone(), name.clone());
            }
        }
        Ok((!jobs.is_empty()).then_some(Self { jobs, labelled: self.labelled }))
    }

    /// A patch that stores these holders and changes nothing else.
    pub fn patch(&self) -> Value {
        json!({"metadata": {"annotations": {ANNOTATION: json!(self).to_string()}}})
    }

    /// A patch that stores these holders, and gives the pod their finalizer unless it has it.
    pub fn mark(&self, pod: &Pod, finalizer: &str) -> Value {
        let mut patch = self.patch();
        if !pod.has_finalizer(finalizer) {
            patch["metadata"]["finalizers"] = json!([pod.metadata.finalizers.as_slice(), &[finalizer.into()]].concat());
        }
        patch
    }

    /// The patch by which the job joins a pod's holders, unless it already holds the pod by that finalizer.
    pub fn join(self, pass: &Pass, pod: &Pod, finalizer: &str) -> Option<Value> {
        let joined = self.with(pass);
        (joined != Self::of(pod) || !pod.has_finalizer(finalizer)).then(|| joined.mark(pod, finalizer))
    }
}

/// The patch that undoes [`Holders::mark`].
pub fn unmark(pod: &Pod, finalizer: &str) -> Value {
    let mut patch = pod.without_finalizer(finalizer);
    patch["metadata"]["annotations"] = json!({ANNOTATION: null});
    patch
}

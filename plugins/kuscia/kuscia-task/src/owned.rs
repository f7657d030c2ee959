//! The objects that a task makes in its parties' namespaces. An owner reference cannot cross
//! namespaces, so they carry the task's UID in a label.

use kuscia::{key, names};
use phasegate_sdk::{Decision, Job, Kind, Object, ObjectRef, Query, Result, Value, Verb, json};
use serde::de::DeserializeOwned;

use crate::KusciaTask;
use crate::pass::Pass;

pub const CONTROLLER: &str = "kusciatask";
pub const TASK_UID: &str = key!("task-uid");
pub const TASK_ID: &str = key!("task-id");
/// The most objects that one decision deletes. Each deletion brings another pass, which goes on from there.
const MAX_DELETIONS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owned {
    ConfigMap,
    Pod,
    Service,
}

impl Owned {
    pub fn kind(self) -> Kind {
        Kind::new("v1", format!("{self:?}"))
    }

    /// A new object of this kind, with what marks it as the task's.
    pub fn object(
        self,
        task: &Job<KusciaTask>,
        namespace: &str,
        name: &str,
        mut labels: Value,
        mut annotations: Value,
    ) -> Value {
        labels[names::CONTROLLER] = CONTROLLER.into();
        labels[TASK_UID] = task.metadata.uid.as_str().into();
        annotations[names::INITIATOR] = task.spec.initiator.as_str().into();
        annotations[TASK_ID] = task.name().into();
        let metadata = json!({"name": name, "namespace": namespace, "labels": labels, "annotations": annotations});
        json!({"apiVersion": "v1", "kind": self.kind().kind, "metadata": metadata})
    }

    /// The task's objects of this kind. Ports are recorded before anything is made, so they name
    /// every namespace to look in, whatever has become of the spec.
    pub fn list<T: DeserializeOwned>(self, pass: &Pass) -> Result<Vec<T>> {
        let mut found = Vec::new();
        for domain in names::distinct(pass.task.status.allocated_ports.iter().map(|party| &*party.domain_id)) {
            let labels = format!("{TASK_UID}={}", pass.task.metadata.uid);
            found.append(&mut pass.cx.list(&Query::all(self.kind()).namespace(domain).labels(labels))?);
        }
        Ok(found)
    }
}

/// How the status and the waits name an object.
pub fn key(namespace: &str, name: &str) -> String {
    format!("{namespace}/{name}")
}

pub fn key_of<Spec, Status>(object: &Object<Spec, Status>) -> String {
    key(object.metadata.namespace.as_deref().unwrap_or_default(), object.name())
}

pub fn find<'a, Spec, Status>(
    objects: &'a [Object<Spec, Status>],
    namespace: &str,
    name: &str,
) -> Option<&'a Object<Spec, Status>> {
    objects.iter().find(|object| object.name() == name && object.metadata.namespace.as_deref() == Some(namespace))
}

/// Each deletion is a group of its own, so that one refusal keeps nothing else alive.
pub fn delete(pass: &Pass, doomed: Vec<ObjectRef>) -> Decision {
    let mut decision = Decision::default();
    for target in doomed.into_iter().take(MAX_DELETIONS) {
        let (group, mut deletion) = (target.to_string(), Decision::default());
        let mut refusals = pass.cx.refused().iter();
        if let Some(refusal) = refusals.find(|refusal| refusal.verb == Verb::Delete && refusal.target.uid == target.uid)
        {
            let subject = key(target.namespace.as_deref().unwrap_or_default(), &target.name);
            deletion.wait(subject, format!("{group} cannot be deleted yet: {}", refusal.message));
        }
        deletion.delete(target);
        decision.append_group(&group, deletion);
    }
    decision
}

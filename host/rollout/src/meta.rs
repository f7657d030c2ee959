//! The identity of a stored object, and the requests that need nothing more of it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use phasegate_api::{NodeTask, names};
use phasegate_contract::ObjectRef;
use serde_json::json;

use crate::protocol::Request;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Meta {
    pub reference: ObjectRef,
    pub deleting: bool,
    finalizers: Vec<String>,
}

impl Meta {
    pub fn new(api_version: &str, kind: &str, metadata: &ObjectMeta) -> Self {
        let reference = ObjectRef {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: metadata.namespace.clone(),
            name: metadata.name.clone().unwrap_or_default(),
            uid: metadata.uid.clone().unwrap_or_default(),
            resource_version: metadata.resource_version.clone().unwrap_or_default(),
        };
        let finalizers = metadata.finalizers.clone().unwrap_or_default();
        Self { reference, deleting: metadata.deletion_timestamp.is_some(), finalizers }
    }

    pub fn of_task(task: &NodeTask) -> Self {
        Self::new(names::API_VERSION, "NodeTask", &task.metadata)
    }

    pub fn has_our_finalizer(&self) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == names::FINALIZER)
    }

    /// The patch that takes our finalizer off and leaves the others, if the object has it.
    pub fn remove_finalizer(&self) -> Option<Request> {
        let others: Vec<_> = self.finalizers.iter().filter(|finalizer| *finalizer != names::FINALIZER).collect();
        let patch = || Request::Patch(self.reference.clone(), json!({"metadata": {"finalizers": others}}));
        self.has_our_finalizer().then(patch)
    }

    /// The deletion of the object with this UID, whatever its version, unless it is being deleted already.
    pub fn delete(&self) -> Option<Request> {
        let any_version = ObjectRef { resource_version: String::new(), ..self.reference.clone() };
        (!self.deleting).then_some(Request::Delete(any_version))
    }
}

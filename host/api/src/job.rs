//! How our own objects speak of a job of any kind.

use std::fmt;

use phasegate_contract::{Kind, ObjectRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::names::annotation;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobRef {
    pub api_version: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    pub uid: String,
}

impl JobRef {
    pub fn kind(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }
}

impl From<ObjectRef> for JobRef {
    fn from(ObjectRef { api_version, kind, namespace, name, uid, .. }: ObjectRef) -> Self {
        Self { api_version, kind, namespace, name, uid }
    }
}

impl From<JobRef> for ObjectRef {
    fn from(JobRef { api_version, kind, namespace, name, uid }: JobRef) -> Self {
        Self { api_version, kind, namespace, name, uid, resource_version: String::new() }
    }
}

impl fmt::Display for JobRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ObjectRef::from(self.clone()).fmt(f)
    }
}

/// Tells one version of what a job asks for from another, without a look at its spec.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edition {
    pub generation: i64,
    /// The rollout annotation, a change to which does not raise the generation.
    pub policy: String,
}

impl Edition {
    pub fn of(job: &Value) -> Self {
        let metadata = &job["metadata"];
        Self {
            generation: metadata["generation"].as_i64().unwrap_or_default(),
            policy: metadata["annotations"][annotation::ROLLOUT].as_str().unwrap_or_default().into(),
        }
    }
}

/// One thing that a job waits for, and who said so.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobWait {
    /// A node, task, target or party. Empty for the job as a whole.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subject: String,
    pub reason: String,
    /// Empty when the wait is the host's own.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plugin: String,
}

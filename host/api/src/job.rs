//! How our own objects speak of a job of any kind.

use std::fmt;

use phasegate_contract::{Kind, Labels, Needs, ObjectRef, Plan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::names::{self, annotation};
use crate::yaml;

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
    /// The annotations that are planned, and misspellings of the policy's, a change to which does not raise the generation.
    pub policy: Labels,
}

impl Edition {
    pub fn new<'a>(generation: i64, annotations: impl Iterator<Item = (&'a String, &'a str)>) -> Self {
        let policy =
            annotations.filter(|(key, _)| is_meant_as_policy(key) || annotation::PLANNED.contains(&key.as_str()));
        Self { generation, policy: policy.map(|(key, value)| (key.clone(), value.into())).collect() }
    }

    pub fn of(job: &Value) -> Self {
        let metadata = &job["metadata"];
        let annotations = metadata["annotations"].as_object().into_iter().flatten();
        let annotations = annotations.filter_map(|(key, value)| Some((key, value.as_str()?)));
        Self::new(metadata["generation"].as_i64().unwrap_or_default(), annotations)
    }

    /// A misspelt policy would run the job with no window and no drain.
    pub fn misspelt_key(&self) -> Option<&String> {
        self.policy.keys().find(|key| !annotation::PLANNED.contains(&key.as_str()))
    }
}

/// Keys that are far from ours may be a plugin's own.
fn is_meant_as_policy(key: &str) -> bool {
    let (domain, name) = key.split_once('/').unwrap_or_default();
    (yaml::is_typo(&name.to_lowercase(), "rollout", 2) || ["policy", "rollout-policy"].contains(&name))
        && yaml::is_typo(&domain.to_lowercase(), names::GROUP, 4)
}

/// The frozen job as the calls of a plan's run get it.
pub fn with_run(mut frozen_job: Value, plan: &Plan) -> Value {
    if let Some(run) = &plan.run {
        frozen_job["metadata"]["annotations"][annotation::RUN] = run.goal.as_str().into();
    }
    frozen_job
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
    /// Set if only a person can end it. A NodeRollout says that in fields of its own.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Needs>,
}

impl fmt::Display for JobWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.subject.is_empty() { f.write_str(&self.reason) } else { write!(f, "{}: {}", self.subject, self.reason) }
    }
}

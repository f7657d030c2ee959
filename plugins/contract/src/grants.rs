//! What a plugin may do. The manifest asks and the operator grants in the same terms; both must allow a thing.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Kind, is_default};

/// Without any grant, a plugin may set the status of the job it is handling, patch or delete that
/// job, and record Events on it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Grants {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceGrant>,
    /// Agent actions by name, and `drain` for steps or policy that cordon or drain a node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// Secrets that the plugin may read or name in a step, as `namespace/name`. A trailing `*` matches any rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// Images that its pods may run. A trailing `*` matches any rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pod_images: Vec<String>,
    /// Whether its pods may reach into their node: privileged containers, host namespaces, host paths.
    #[serde(skip_serializing_if = "is_default")]
    pub privileged_pods: bool,
    /// Service accounts, as `namespace/name`, as which its pod steps may run in their job's namespace. A trailing `*`
    /// matches any rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pod_service_accounts: Vec<String>,
    /// Keys of the labels that its steps may set on their node. A trailing `*` matches any rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub node_labels: Vec<String>,
    /// Custom resources that its object steps may create. `serveAs` does not translate these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub step_objects: Vec<StepObjectGrant>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct StepObjectGrant {
    pub api_version: String,
    pub kind: String,
    /// Empty means every namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
}

impl StepObjectGrant {
    pub fn kind(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }

    /// `namespace` is `None` for an object that has none.
    pub fn covers(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        let reaches = self.namespaces.is_empty() || self.namespaces.iter().any(|own| Some(own.as_str()) == namespace);
        self.kind().same_resource(kind) && reaches
    }
}

/// Verbs on one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct ResourceGrant {
    pub api_version: String,
    pub kind: String,
    pub verbs: Vec<Verb>,
    /// Empty means every namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// Objects that do not match are invisible to reads and cannot be written.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub label_selector: String,
    /// In a manifest: the plugin loads without this grant, and only a call that uses it fails.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

impl ResourceGrant {
    pub fn new(kind: Kind, verbs: &[Verb]) -> Self {
        Self { api_version: kind.api_version, kind: kind.kind, verbs: verbs.to_vec(), ..Self::default() }
    }

    pub fn selecting(self, label_selector: impl Into<String>) -> Self {
        Self { label_selector: label_selector.into(), ..self }
    }

    /// For what only some installations need, so that the others' configurations keep loading.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn kind(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Verb {
    Get,
    List,
    Create,
    Patch,
    PatchStatus,
    Delete,
    Evict,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Create => "create",
            Self::Patch => "patch",
            Self::PatchStatus => "patch-status",
            Self::Delete => "delete",
            Self::Evict => "evict",
        })
    }
}

//! A plugin's `config.yaml`.

use phasegate_contract::{Grants, JobKind, Kind, Policy, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::yaml::or_default;
use crate::{Limits, ServeAs, Sources, yaml};

/// The most entries in `requires`.
pub const MAX_REQUIRED_GUARDS: usize = 16;

/// What the operator says about one plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PluginConfig {
    /// The kinds that a guard applies to, as `Kind`, `Kind.group` or `*`.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_default")]
    pub applies_to: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub mode: GuardMode,
    /// The guards, by name, without which this kind's jobs wait.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_default")]
    #[schemars(length(max = MAX_REQUIRED_GUARDS))]
    pub requires: Vec<String>,
    /// Serves the plugin's kinds under another API group, as `declared.group: served.group`.
    #[serde(skip_serializing_if = "ServeAs::is_empty", deserialize_with = "or_default")]
    pub serve_as: ServeAs,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub grants: Grants,
    /// All that the plugin can read outside the cluster, by name.
    #[serde(skip_serializing_if = "Sources::is_empty", deserialize_with = "or_default")]
    pub sources: Sources,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub limits: Limits,
    /// Passed to the plugin, which checks them when it loads.
    #[serde(skip_serializing_if = "Map::is_empty", deserialize_with = "or_default")]
    pub settings: Map<String, Value>,
    /// Default policy for this kind's jobs. Its windows and topology limits bind every job.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
    pub rollout: Policy,
    /// Where the component is, if the ConfigMap does not hold it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<OciSource>,
}

impl PluginConfig {
    /// A guard may name a kind by the group that its plugin declares, or by the one that it is served under.
    pub fn guards_job(&self, job: &JobKind) -> bool {
        self.guards(&job.kind()) || job.declared_kind().is_some_and(|declared| self.guards(&declared))
    }

    pub fn guards(&self, kind: &Kind) -> bool {
        self.applies_to.iter().any(|entry| names_kind(entry, kind))
    }

    /// What is wrong with the entries of `appliesTo` that name none of the `served` kinds. A misspelt one guards nothing.
    pub fn unserved_kinds(&self, served: &[JobKind]) -> Option<String> {
        let kinds: Vec<_> = served.iter().flat_map(|job| [job.kind()].into_iter().chain(job.declared_kind())).collect();
        let is_unserved = |entry: &&String| *entry != "*" && !kinds.iter().any(|kind| names_kind(entry, kind));
        let describe = |entry: &String| {
            let name = entry.split('.').next().unwrap_or_default();
            let nearest = kinds.iter().find(|kind| yaml::is_typo(&name.to_lowercase(), &kind.kind.to_lowercase(), 2));
            let hint = nearest.map(|kind| format!(" (did you mean {}.{}?)", kind.kind, kind.group()));
            format!("appliesTo has {entry}, which no plugin serves{}", hint.unwrap_or_default())
        };
        self.applies_to.iter().filter(is_unserved).map(describe).reduce(|all, next| format!("{all}; {next}"))
    }
}

fn names_kind(entry: &str, kind: &Kind) -> bool {
    let (name, group) = entry.split_once('.').map_or((entry, None), |(name, group)| (name, Some(group)));
    entry == "*" || (name.eq_ignore_ascii_case(&kind.kind) && group.is_none_or(|group| group == kind.group()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum GuardMode {
    #[default]
    Enforce,
    /// The guard's answers become Events and hold nothing.
    Audit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OciSource {
    /// `registry/repository@sha256:…`. The digest is required.
    pub reference: String,
    /// A `kubernetes.io/dockerconfigjson` Secret in the host's namespace, read at each pull.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_secret: Option<String>,
    /// Use HTTP instead of HTTPS. The digest still protects the content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plain_http: bool,
    /// Further certificate authorities for the registry, as PEM.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub ca: String,
}

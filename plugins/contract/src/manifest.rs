//! What `describe` returns.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Grants, Kind, ResourceGrant, StepObjectGrant, Verb, is_default};

/// Who a plugin is and what it needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The kind that this plugin owns. A guard has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<JobKind>,
    #[serde(default)]
    pub grants: Grants,
    /// The guard says whether things are well, so a wave's soak counts only while it has no objection.
    #[serde(default, skip_serializing_if = "is_default")]
    pub judges_health: bool,
    /// Verbs that it asks for on whichever kinds its operator grants, for a plugin whose settings say what it works on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_granted_kinds: Vec<Verb>,
}

impl Manifest {
    pub fn new(name: &str, version: &str, description: &str) -> Self {
        Self { name: name.into(), version: version.into(), description: description.into(), ..Self::default() }
    }

    pub fn serves(self, job: JobKind) -> Self {
        Self { job: Some(job), ..self }
    }

    pub fn judges_health(self) -> Self {
        Self { judges_health: true, ..self }
    }

    pub fn needs(mut self, grant: ResourceGrant) -> Self {
        self.grants.resources.push(grant);
        self
    }

    pub fn needs_on_granted_kinds(mut self, verbs: &[Verb]) -> Self {
        self.on_granted_kinds.extend(verbs);
        self
    }

    pub fn needs_actions(mut self, actions: &[&str]) -> Self {
        self.grants.actions.extend(owned(actions));
        self
    }

    pub fn needs_secrets(mut self, patterns: &[&str]) -> Self {
        self.grants.secrets.extend(owned(patterns));
        self
    }

    pub fn needs_pod_images(mut self, patterns: &[&str]) -> Self {
        self.grants.pod_images.extend(owned(patterns));
        self
    }

    pub fn needs_pod_service_accounts(mut self, patterns: &[&str]) -> Self {
        self.grants.pod_service_accounts.extend(owned(patterns));
        self
    }

    pub fn needs_node_labels(mut self, patterns: &[&str]) -> Self {
        self.grants.node_labels.extend(owned(patterns));
        self
    }

    pub fn needs_step_objects(mut self, Kind { api_version, kind }: Kind) -> Self {
        self.grants.step_objects.push(StepObjectGrant { api_version, kind, namespaces: Vec::new() });
        self
    }

    pub fn needs_privileged_pods(mut self) -> Self {
        self.grants.privileged_pods = true;
        self
    }
}

/// A job kind and its state diagram. Fields of a job are named by JSON pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct JobKind {
    pub api_version: String,
    pub kind: String,
    #[serde(default = "default_phase_field")]
    pub phase_field: String,
    /// The phases that may follow each phase. A new job's phase is `""`. A phase that leads nowhere is final.
    pub transitions: BTreeMap<String, Vec<String>>,
    /// The job never ends, and runs again whenever there is work. None of its phases is final.
    #[serde(default, skip_serializing_if = "is_default")]
    pub standing: bool,
    /// Phases that tools show as a success.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub succeeded: Vec<String>,
    /// Phases that tools show as a failure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
    /// Held on each job until `finalize` is done. A node job without one gets the host's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finalizer: Option<String>,
    /// The plugin also gets, as refusals, effects that were not granted, met a server error or got no answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hears_every_failure: bool,
    /// Fields that must reach no guard, task, log or record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensitive_fields: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts: Option<Parts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graph: Option<Graph>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_fields: Option<NodeFields>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub children: Option<Children>,
    /// How `phasegate job revert` changes a copy of a finished job. Without any, the kind cannot be reverted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revert: Vec<RevertField>,
    /// Keys of the status that only this plugin writes. If another controller has written one, the job is held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclusive_status: Vec<String>,
    /// Kinds of the job's own group that the plugin creates for another controller. `serveAs` does not move them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_kinds: Vec<Kind>,
    /// The group that the component names, if `serveAs` has moved the kind. Only the host sets it.
    #[cfg(feature = "host")]
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(skip)]
    pub declared_group: String,
}

/// Where a job's status lists its tasks or targets, for `phasegate job status`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Parts {
    /// What one part is called, such as `task`.
    pub noun: String,
    /// A map from name to part, or a list of parts.
    pub field: String,
    /// Within a part of a list, its name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name_field: String,
    /// Within a part, its phase. Empty if the part is the phase itself.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub phase_field: String,
    /// Within a part, the text that explains its phase.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason_field: String,
}

impl Parts {
    pub fn new(noun: &str, field: &str) -> Self {
        Self { noun: noun.into(), field: field.into(), ..Self::default() }
    }

    pub fn name_field(self, pointer: &str) -> Self {
        Self { name_field: pointer.into(), ..self }
    }

    pub fn phase_field(self, pointer: &str) -> Self {
        Self { phase_field: pointer.into(), ..self }
    }

    pub fn reason_field(self, pointer: &str) -> Self {
        Self { reason_field: pointer.into(), ..self }
    }
}

/// Where a job's spec lists its parts and their order, for the graph in `phasegate ui`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Graph {
    /// A list.
    pub field: String,
    /// Within an item, the name that is shown.
    pub name_field: String,
    /// Within an item, its name among the status's parts, if that is another.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub part_field: String,
    /// Within an item, the names of those that it follows. Without this, each follows the one before it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub after_field: String,
}

impl Graph {
    pub fn new(field: &str, name_field: &str) -> Self {
        Self { field: field.into(), name_field: name_field.into(), ..Self::default() }
    }

    pub fn part_field(self, pointer: &str) -> Self {
        Self { part_field: pointer.into(), ..self }
    }

    pub fn after_field(self, pointer: &str) -> Self {
        Self { after_field: pointer.into(), ..self }
    }
}

/// Where a node job's spec chooses its nodes, for `phasegate job retry` and `revert`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct NodeFields {
    pub names: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub selector: String,
}

/// Where a job that runs other jobs has them. The host hides their sensitive fields, and `phasegate job` reaches through.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Children {
    /// Whole jobs without their names. One `*` stands for every item of a list.
    pub templates: String,
    /// The `apiVersion`, `kind`, `namespace`, `name` and `uid` of the job that runs now.
    pub current: String,
    /// A boolean. Where it is true, the jobs get only their Ready nodes, and the others are kept for later.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub ready_only: String,
}

/// A field in which a revert differs from the job that it takes back. With only `field`, the revert leaves it out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct RevertField {
    /// A key under `/spec`, or an annotation. With `value`, a last key of `*` stands for every key that the map has.
    pub field: String,
    /// The same for every node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The job's own text, up to the first occurrence of this.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cut_at: String,
    /// The step whose output has each node's own value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub step: String,
    /// A JSON pointer into that output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// Why a node whose step gave no such value is left out. Without this, the node's revert leaves the field out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub if_missing: String,
}

impl RevertField {
    pub fn removed(field: &str) -> Self {
        Self { field: field.into(), ..Self::default() }
    }

    pub fn fixed(field: &str, value: impl Into<Value>) -> Self {
        Self { value: Some(value.into()), ..Self::removed(field) }
    }

    pub fn cut_at(field: &str, separator: &str) -> Self {
        Self { cut_at: separator.into(), ..Self::removed(field) }
    }

    pub fn from_output(field: &str, step: &str, output: &str) -> Self {
        Self { step: step.into(), output: output.into(), ..Self::removed(field) }
    }

    pub fn or_leave_node_out(self, reason: &str) -> Self {
        Self { if_missing: reason.into(), ..self }
    }

    /// Whether each node has a value of its own.
    pub fn is_from_output(&self) -> bool {
        !self.step.is_empty()
    }
}

impl JobKind {
    pub fn new(kind: Kind) -> Self {
        Self { api_version: kind.api_version, kind: kind.kind, phase_field: default_phase_field(), ..Self::default() }
    }

    pub fn phase_field(self, pointer: &str) -> Self {
        Self { phase_field: pointer.into(), ..self }
    }

    pub fn transition(mut self, from: &str, to: &[&str]) -> Self {
        self.transitions.entry(from.into()).or_default().extend(owned(to));
        self
    }

    /// A job that never ends, and can go from any of these phases to any other.
    pub fn standing(self, phases: &[&str]) -> Self {
        let kind = Self { standing: true, ..self }.transition("", phases);
        phases.iter().fold(kind, |kind, phase| kind.transition(phase, phases))
    }

    pub fn outcomes(self, succeeded: &[&str], failed: &[&str]) -> Self {
        Self { succeeded: owned(succeeded).collect(), failed: owned(failed).collect(), ..self }
    }

    pub fn finalizer(self, name: &str) -> Self {
        Self { finalizer: Some(name.into()), ..self }
    }

    pub fn hears_every_failure(self) -> Self {
        Self { hears_every_failure: true, ..self }
    }

    pub fn sensitive(mut self, pointer: &str) -> Self {
        self.sensitive_fields.push(pointer.into());
        self
    }

    pub fn parts(self, parts: Parts) -> Self {
        Self { parts: Some(parts), ..self }
    }

    pub fn graph(self, graph: Graph) -> Self {
        Self { graph: Some(graph), ..self }
    }

    pub fn node_fields(self, names: &str, selector: &str) -> Self {
        Self { node_fields: Some(NodeFields { names: names.into(), selector: selector.into() }), ..self }
    }

    /// `ready_only` may be empty.
    pub fn children(self, templates: &str, current: &str, ready_only: &str) -> Self {
        let children = Children { templates: templates.into(), current: current.into(), ready_only: ready_only.into() };
        Self { children: Some(children), ..self }
    }

    pub fn revert(mut self, field: RevertField) -> Self {
        self.revert.push(field);
        self
    }

    pub fn exclusive_status(self, keys: &[&str]) -> Self {
        Self { exclusive_status: owned(keys).collect(), ..self }
    }

    pub fn foreign_kind(mut self, kind: Kind) -> Self {
        self.foreign_kinds.push(kind);
        self
    }

    pub fn kind(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }

    /// The kind as its component names it, if `serveAs` has moved it.
    #[cfg(feature = "host")]
    pub fn declared_kind(&self) -> Option<Kind> {
        (!self.declared_group.is_empty()).then(|| self.kind().in_group(&self.declared_group))
    }

    /// The phase of a whole job object; empty if it has none yet.
    pub fn phase_of<'a>(&self, job: &'a Value) -> &'a str {
        job.pointer(&self.phase_field).and_then(Value::as_str).unwrap_or_default()
    }

    /// A standing job that another controller has left in a phase of its own goes on as a new one does.
    pub fn allows(&self, from: &str, to: &str) -> bool {
        let next = self.transitions.get(from).or_else(|| self.transitions.get("").filter(|_| self.standing));
        from == to || next.is_some_and(|next| next.iter().any(|phase| phase == to))
    }

    pub fn is_final(&self, phase: &str) -> bool {
        !self.standing && self.transitions.get(phase).is_none_or(Vec::is_empty)
    }
}

fn default_phase_field() -> String {
    "/status/phase".into()
}

fn owned(texts: &[&str]) -> impl Iterator<Item = String> {
    texts.iter().map(|&text| text.to_owned())
}

//! What `handle-phase` and `finalize` return.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ObjectRef, Verb};

/// What to do about a job now. An empty decision means that the job is settled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Decision {
    /// Checked as a whole, then run in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// What the job waits for, shown to users.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
    /// When to call again even if nothing that was read has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wake_at: Option<Timestamp>,
    /// For a standing node job. It is carried out before the effects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_run: Option<EndRun>,
    /// For a standing node job: another controller may be serving it, so the host writes nothing into its metadata. The
    /// condition `ServedByPhasegate` stands in for its waits.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub served_elsewhere: bool,
    /// What the host took out of `effects`, for a kind that [hears every failure](crate::JobKind::hears_every_failure()).
    #[cfg(feature = "host")]
    #[serde(skip)]
    pub not_granted: Vec<Refusal>,
}

/// Ends a standing job's run before its time. The run starts no further node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct EndRun {
    /// A run with another goal is left alone.
    pub goal: String,
    pub reason: String,
    /// Also stops the changes that have begun, as `phasegate job cancel` does.
    #[serde(default)]
    pub interrupt: bool,
}

/// One write. If it fails, the rest of its group is dropped; without a group, all later effects are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Effect {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(flatten)]
    pub operation: Operation,
}

/// Patches are JSON merge patches (RFC 7386).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "kebab-case", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Operation {
    /// Replaces the status of the job being handled.
    SetStatus {
        status: Value,
    },
    Create {
        object: Value,
    },
    Patch {
        target: ObjectRef,
        patch: Value,
    },
    /// `patch` is the change to the target's `status`.
    PatchStatus {
        target: ObjectRef,
        patch: Value,
    },
    /// Dependents are collected in the background.
    Delete {
        target: ObjectRef,
    },
    /// Deletes a pod unless a disruption budget forbids it.
    Evict {
        target: ObjectRef,
    },
    /// An Event on the job being handled.
    Event {
        #[serde(rename = "type")]
        event_type: EventType,
        reason: String,
        message: String,
    },
}

impl Operation {
    /// What it writes, where `job` is the job being handled. An Event writes nothing that can be refused.
    pub fn write(&self, job: &ObjectRef) -> Option<(Verb, ObjectRef)> {
        Some(match self {
            Self::SetStatus { .. } => (Verb::PatchStatus, job.clone()),
            Self::Create { object } => (Verb::Create, ObjectRef::of(object)),
            Self::Patch { target, .. } => (Verb::Patch, target.clone()),
            Self::PatchStatus { target, .. } => (Verb::PatchStatus, target.clone()),
            Self::Delete { target } => (Verb::Delete, target.clone()),
            Self::Evict { target } => (Verb::Evict, target.clone()),
            Self::Event { .. } => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[allow(clippy::exhaustive_enums, reason = "Kubernetes fixes it")]
pub enum EventType {
    Normal,
    Warning,
}

/// One thing that a job waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Wait {
    /// What waits: a task, a target or a party. Empty for the job as a whole.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    pub reason: String,
    /// Set if the wait will not end by itself. Hosts of 0.1.0 refuse the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<Needs>,
}

/// What a person must give before a wait can end. `phasegate status` then lists the job, and an alert counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Needs {
    Approval,
    /// Something is wrong with the job or with what it relies on.
    Repair,
}

/// An effect of the previous decision that the API server refused: AlreadyExists, 403, 404, 422, or
/// an eviction's 429. A plugin that still wants the effect returns it again; the host paces the retries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Refusal {
    pub verb: Verb,
    pub target: ObjectRef,
    /// The HTTP status code.
    pub code: u16,
    /// The API server's reason, such as `AlreadyExists`.
    pub reason: String,
    pub message: String,
}

impl Refusal {
    pub fn new(verb: Verb, target: ObjectRef, code: u16, reason: &str, message: &str) -> Self {
        Self { verb, target, code, reason: reason.into(), message: message.into() }
    }
}

impl Decision {
    /// Of a job that is [`served_elsewhere`](Self::served_elsewhere). Its message says why, and any reason but `Waiting`
    /// asks for a person.
    pub const SERVED_CONDITION: &str = "ServedByPhasegate";

    pub fn push(&mut self, operation: Operation) -> &mut Self {
        self.effects.push(Effect { group: None, operation });
        self
    }

    /// # Panics
    /// If `status` cannot be JSON, as a map with keys that are not strings cannot.
    pub fn set_status(&mut self, status: &impl Serialize) -> &mut Self {
        self.push(Operation::SetStatus { status: serde_json::to_value(status).expect("a status is JSON") })
    }

    pub fn create(&mut self, object: Value) -> &mut Self {
        self.push(Operation::Create { object })
    }

    pub fn patch(&mut self, target: ObjectRef, patch: Value) -> &mut Self {
        self.push(Operation::Patch { target, patch })
    }

    pub fn patch_status(&mut self, target: ObjectRef, patch: Value) -> &mut Self {
        self.push(Operation::PatchStatus { target, patch })
    }

    pub fn delete(&mut self, target: ObjectRef) -> &mut Self {
        self.push(Operation::Delete { target })
    }

    pub fn evict(&mut self, target: ObjectRef) -> &mut Self {
        self.push(Operation::Evict { target })
    }

    pub fn event(&mut self, event_type: EventType, reason: impl Into<String>, message: impl Into<String>) -> &mut Self {
        self.push(Operation::Event { event_type, reason: reason.into(), message: message.into() })
    }

    pub fn wait(&mut self, subject: impl Into<String>, reason: impl Into<String>) -> &mut Self {
        self.waits.push(Wait { subject: subject.into(), reason: reason.into(), needs: None });
        self
    }

    /// A wait that only a person can end. The reason says how.
    pub fn wait_for(&mut self, needs: Needs, subject: impl Into<String>, reason: impl Into<String>) -> &mut Self {
        self.waits.push(Wait { subject: subject.into(), reason: reason.into(), needs: Some(needs) });
        self
    }

    pub fn end_run(&mut self, goal: &str, reason: &str, interrupt: bool) -> &mut Self {
        self.end_run = Some(EndRun { goal: goal.into(), reason: reason.into(), interrupt });
        self
    }

    /// Keeps the earliest of all times given.
    pub fn wake_at(&mut self, time: Timestamp) -> &mut Self {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
        self
    }

    /// Adds all that `other` holds.
    pub fn append(&mut self, other: Decision) -> &mut Self {
        self.effects.extend(other.effects);
        self.waits.extend(other.waits);
        self.end_run = other.end_run.or(self.end_run.take());
        self.served_elsewhere |= other.served_elsewhere;
        match other.wake_at {
            Some(time) => self.wake_at(time),
            None => self,
        }
    }

    /// Adds all that `other` holds, with its effects in a group of their own.
    pub fn append_group(&mut self, group: &str, mut other: Decision) -> &mut Self {
        for effect in &mut other.effects {
            effect.group = Some(group.to_owned());
        }
        self.append(other)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_grouped_effect_survives_json_and_a_misspelt_key_does_not() {
        let text = json!({"effects": [{"group": "a", "op": "set-status", "status": {"phase": "Done"}}]});
        let decision: Decision = serde_json::from_value(text.clone()).unwrap();
        assert_eq!(serde_json::to_value(decision).unwrap(), text);

        let typo = json!({"effects": [{"gruop": "a", "op": "set-status", "status": {}}]});
        assert!(serde_json::from_value::<Decision>(typo).unwrap_err().to_string().contains("gruop"));
    }
}

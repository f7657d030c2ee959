//! Where the first decisions about a job without nodes lead. Such a kind has no call for validation, so the webhook and
//! `job plan` read these instead.

use std::sync::Arc;

use phasegate_contract::{Decision, EventType, JobKind, Operation};
use serde_json::Value;

use crate::{Call, CallError};

/// A kind may pass through a phase or two before it looks at the spec.
const MAX_DECISIONS: usize = 4;

pub enum Start {
    /// With what its status says by then, if it has a `message`.
    GoesOn(Option<String>),
    /// It fails for what it says itself.
    Invalid(String),
    /// It fails, and other objects may be the cause.
    Fails(String),
}

impl Start {
    /// Follows the plugin for as long as it changes nothing but the job. `decide` is a dry run of `handle-phase`.
    pub async fn of<F: Future<Output = Call<Decision>>>(
        mut job: Value,
        kind: &JobKind,
        decide: impl Fn(Arc<str>) -> F,
    ) -> Result<Self, CallError> {
        let (mut depends_on_others, mut stated) = (false, None);
        for _ in 0..MAX_DECISIONS {
            let Call { result, record } = decide(job.to_string().into()).await;
            let (decision, before) = (result?, job.clone());
            depends_on_others |= record.depends_on_other_objects();
            let writes_others = apply_to_job(&decision, &mut job);
            if kind.failed.iter().any(|failed| failed == phase(&job, kind)) {
                let why = record.scrub(&cause(&decision, &job, kind));
                return Ok(if depends_on_others { Self::Fails(why) } else { Self::Invalid(why) });
            }
            stated = status_text(&job, "message").map(|text| record.scrub(&format!("{}: {text}", phase(&job, kind))));
            if writes_others || job == before {
                break;
            }
        }
        Ok(Self::GoesOn(stated))
    }
}

/// Makes a decision's changes to the job itself, and says whether it has any other write.
fn apply_to_job(decision: &Decision, job: &mut Value) -> bool {
    let (uid, mut writes_others) = (job["metadata"]["uid"].clone(), false);
    for effect in &decision.effects {
        match &effect.operation {
            Operation::SetStatus { status } => job["status"] = status.clone(),
            Operation::Patch { target, patch } if uid == target.uid => json_patch::merge(job, patch),
            Operation::PatchStatus { target, patch } if uid == target.uid => {
                json_patch::merge(&mut job["status"], patch);
            }
            Operation::Event { .. } => {}
            _ => writes_others = true,
        }
    }
    writes_others
}

fn phase<'a>(job: &'a Value, kind: &JobKind) -> &'a str {
    job.pointer(&kind.phase_field).and_then(Value::as_str).unwrap_or_default()
}

fn status_text<'a>(job: &'a Value, field: &str) -> Option<&'a str> {
    job["status"][field].as_str().filter(|text| !text.is_empty())
}

/// Why a decision fails the job: by its status's conventional fields, or else by its first warning.
fn cause(decision: &Decision, job: &Value, kind: &JobKind) -> String {
    let warned = decision.effects.iter().find_map(|effect| match &effect.operation {
        Operation::Event { event_type: EventType::Warning, message, .. } => Some(message.as_str()),
        _ => None,
    });
    let given = status_text(job, "message").or(warned).or(status_text(job, "reason"));
    given.map_or_else(|| format!("it goes to phase {} at once", phase(job, kind)), str::to_owned)
}

#[cfg(test)]
mod tests {
    use phasegate_contract::{Kind, ObjectRef};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_writes_to_the_job_itself_are_followed() {
        let mut job = json!({"metadata": {"name": "a", "uid": "1"}});
        let (own, other) = (ObjectRef::of(&job), ObjectRef::of(&json!({"metadata": {"name": "a", "uid": "2"}})));
        let mut decision = Decision::default();
        decision.set_status(&json!({"phase": "A"})).patch_status(own.clone(), json!({"count": 1}));
        decision.patch(own, json!({"metadata": {"name": "b"}})).event(EventType::Normal, "Begun", "");
        assert!(!apply_to_job(&decision, &mut job));
        assert!(apply_to_job(Decision::default().patch_status(other, json!({"phase": "B"})), &mut job));
        assert_eq!(job, json!({"metadata": {"name": "b", "uid": "1"}, "status": {"phase": "A", "count": 1}}));
    }

    #[test]
    fn a_cause_is_the_most_telling_thing_that_the_plugin_said() {
        let kind = JobKind::new(Kind::new("example.com/v1", "Backup"));
        let (silent, mut warning) = (Decision::default(), Decision::default());
        warning.event(EventType::Normal, "Begun", "hello").event(EventType::Warning, "Bad", "no target");
        let of = |decision, status| cause(decision, &json!({"status": status}), &kind);
        assert_eq!(of(&warning, json!({"reason": "Bad", "message": "size is 0"})), "size is 0");
        assert_eq!(of(&warning, json!({"reason": "Bad", "message": ""})), "no target");
        assert_eq!(of(&silent, json!({"reason": "Bad"})), "Bad");
        assert_eq!(of(&silent, json!({"phase": "Failed"})), "it goes to phase Failed at once");
    }
}

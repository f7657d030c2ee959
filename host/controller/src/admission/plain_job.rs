//! Checks a job without nodes. Such a kind has no call for validation, so its first decisions are read instead.

use phasegate_contract::{Decision, EventType, JobKind, Operation, Passage};
use phasegate_sandbox::{Caller, Rejection};
use serde_json::Value;

use super::examination::Examination;
use super::outcome::{Outcome, failure_warning};

/// A kind may pass through a phase or two before it looks at the spec.
const MAX_DECISIONS: usize = 4;

/// Where a job's first decisions lead.
enum Start {
    GoesOn,
    /// It fails for what it says itself.
    Invalid(String),
    /// It fails, and other objects may be the cause.
    Fails(String),
}

pub async fn check(examination: &Examination) -> Outcome {
    let Examination { stack, owner, job, .. } = examination;
    let (title, phase) = (examination.title(owner.plugin.name()), job.string_at(&owner.kind.phase_field));
    if owner.kind.is_final(&phase) || owner.kind.failed.contains(&phase) {
        return Outcome::Exempt;
    }
    let start = first_decisions(examination).await;
    // Guards have no say once a job has started, and an edit that ends it may be how its kind is cancelled.
    let has_started = !phase.is_empty();
    let mut warnings = match &start {
        Ok(Start::Invalid(why)) if !has_started => {
            return Outcome::Refused(format!("{title} finds the job invalid: {why}"));
        }
        Ok(Start::Invalid(why) | Start::Fails(why)) => vec![failure_warning(why)],
        Ok(Start::GoesOn) | Err(_) => Vec::new(),
    };
    if !has_started {
        // A guard that fails here fails at its gate too, which gives the warning.
        if let Ok(Some(Rejection { guard, reason })) =
            examination.ask(async |calls| stack.rejection(calls, job.json()).await).await
        {
            return Outcome::Refused(format!("{} rejects the job: {reason}", examination.title(&guard)));
        }
        warnings.extend(waits(examination).await);
        warnings.extend(examination.audits());
    }
    match start {
        Ok(_) => Outcome::Admitted(warnings),
        Err(why) => Outcome::Unchecked(format!("{title} cannot decide: {why}")),
    }
}

async fn waits(examination: &Examination) -> Vec<String> {
    let Examination { stack, job, .. } = examination;
    let mut waits = Vec::new();
    for guard in &stack.guards {
        let reason = match examination.ask(async |calls| stack.gate(calls, &guard.name, job.json()).await).await.passage
        {
            Ok(Passage::Open) => continue,
            Ok(Passage::Closed(hold)) => hold.reason,
            Err(failure) => failure.to_string(),
        };
        waits.push(examination.wait_warning(&guard.name, &reason));
    }
    waits
}

/// Follows the plugin for as long as it changes nothing but the job. The error is that of a call.
async fn first_decisions(examination: &Examination) -> Result<Start, String> {
    let (plugin, kind) = (&examination.owner.plugin, &examination.owner.kind);
    let (mut job, mut depends_on_others) = (examination.job.value(), false);
    for _ in 0..MAX_DECISIONS {
        let call = examination.ask(async |calls| plugin.handle_phase(calls.env(), job.to_string().into(), &[]).await);
        let call = call.await;
        let decision = call.result.map_err(|error| error.to_string())?;
        depends_on_others |= call.record.depends_on_other_objects();
        let before = job.clone();
        let writes_others = apply_to_job(&decision, &mut job);
        if kind.failed.iter().any(|failed| failed == phase(&job, kind)) {
            let why = call.record.scrub(&cause(&decision, &job, kind));
            return Ok(if depends_on_others { Start::Fails(why) } else { Start::Invalid(why) });
        }
        if writes_others || job == before {
            break;
        }
    }
    Ok(Start::GoesOn)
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

/// Why a decision fails the job: by its status's conventional fields, or else by its first warning.
fn cause(decision: &Decision, job: &Value, kind: &JobKind) -> String {
    let stated = |field: &str| job["status"][field].as_str().filter(|text| !text.is_empty());
    let warned = decision.effects.iter().find_map(|effect| match &effect.operation {
        Operation::Event { event_type: EventType::Warning, message, .. } => Some(message.as_str()),
        _ => None,
    });
    let given = stated("message").or(warned).or(stated("reason"));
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

//! Checks a job without nodes: its first decisions, and what its guards say.

use std::sync::Arc;

use phasegate_contract::Passage;
use phasegate_sandbox::{Caller, Rejection, Start};

use super::examination::Examination;
use super::outcome::{Outcome, failure_warning};

pub async fn check(examination: &Examination) -> Outcome {
    let Examination { stack, owner, job, .. } = examination;
    let (title, phase) = (examination.title(owner.plugin.name()), job.string_at(&owner.kind.phase_field));
    if owner.kind.is_final(&phase) || owner.kind.failed.contains(&phase) {
        return Outcome::Exempt;
    }
    let decide = |job: Arc<str>| {
        examination.ask(async move |calls| owner.plugin.handle_phase(calls.env(), job.clone(), &[]).await)
    };
    let start = Start::of(job.value(), &owner.kind, decide).await;
    // Guards have no say once a job has started, and an edit that ends it may be how its kind is cancelled.
    let has_started = !phase.is_empty();
    let mut warnings = match &start {
        Ok(Start::Invalid(why)) if !has_started => {
            return Outcome::Refused(format!("{title} finds the job invalid: {why}"));
        }
        Ok(Start::Invalid(why) | Start::Fails(why)) => vec![failure_warning(why)],
        Ok(Start::GoesOn(_)) | Err(_) => Vec::new(),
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

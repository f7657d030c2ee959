//! A task that has not ended: make what is missing, and conclude from the pods.

use kuscia::task::Phase;
use kuscia::{key, status};
use phasegate_sdk::{Decision, EventType, Object, Result};

use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::roll_up::{self, Verdict};
use crate::{creation, reservation};

const SUCCESS: &str = "Success";

pub fn handle(mut pass: Pass) -> Result<Decision> {
    pass.status.start_time.get_or_insert(pass.now);
    pass.status.phase.get_or_insert(Phase::Pending);
    record_services(&mut pass)?;
    let work = match creation::advance(&mut pass) {
        Ok(work) => work,
        Err(error) => return Ok(creation::give_up(pass, &error.to_string())),
    };
    let verdict = match (reservation::observe(&mut pass)?, roll_up::judge(&mut pass)) {
        (Some(message), Verdict::Open(_)) => Verdict::Failed { reason: reservation::FAILED, message },
        (_, verdict) => verdict,
    };
    Ok(match verdict {
        Verdict::Succeeded => succeed(pass),
        Verdict::Failed { reason: creation::CREATE_FAILED, message } => creation::give_up(pass, &message),
        Verdict::Failed { reason, message } => {
            pass.status.conditions.deny(SUCCESS, reason, &message, pass.now);
            pass.fail(reason, &message)
        }
        Verdict::Open(waits) => {
            let mut made = pass.status.pod_statuses.values().filter(|entry| entry.create_time.is_some());
            if made.any(|entry| entry.pod_phase != Phase::Pending) {
                enter_running(&mut pass);
            }
            // The status goes first, so that it names every pod before that can exist.
            let mut decision = pass.write();
            decision.append(work).append(waits);
            decision
        }
    })
}

/// Its job has asked it to stop. A pod is deleted only as it was read, so one that has just succeeded still counts.
pub fn stop(mut pass: Pass) -> Decision {
    let verdict = roll_up::judge(&mut pass);
    let is_unfinished = |key: &String| pass.status.pod_statuses.get(key).is_some_and(|it| !it.pod_phase.is_finished());
    let doomed: Vec<_> =
        pass.pods.iter().filter(|pod| is_unfinished(&owned::key_of(pod))).map(Object::reference).collect();
    match verdict {
        Verdict::Succeeded => succeed(pass),
        Verdict::Open(_) if !doomed.is_empty() => {
            let mut decision = pass.write();
            decision.append(owned::delete(&pass, doomed));
            decision
        }
        Verdict::Open(_) | Verdict::Failed { .. } => {
            pass.status.phase = Some(Phase::Failed);
            pass.write()
        }
    }
}

/// A task succeeds from Running, so one that is still Pending takes two passes.
pub fn succeed(mut pass: Pass) -> Decision {
    creation::conclude(&mut pass);
    if pass.task.status.phase == Some(Phase::Running) {
        pass.status.phase = Some(Phase::Succeeded);
        pass.status.conditions.affirm(SUCCESS, pass.now);
        pass.explain("", "");
    } else {
        enter_running(&mut pass);
    }
    pass.write()
}

/// Only records what its pods do, so that they are not kept from going.
pub fn hold(pass: &Pass, reason: String) -> Decision {
    let mut decision = pass.write();
    decision.wait("", reason);
    decision
}

/// The task is not failed, so that it runs if its namespace comes to be served.
pub fn not_served(mut pass: Pass) -> Decision {
    let message = status::not_served(crate::NAME, &pass.cx.settings().namespace);
    let is_news = pass.status.phase.is_none() && pass.status.message != message;
    if is_news {
        pass.explain(status::NAMESPACE_NOT_SERVED, &message);
    }
    let mut decision = hold(&pass, message.clone());
    if is_news {
        decision.event(EventType::Warning, status::NAMESPACE_NOT_SERVED, message);
    }
    decision
}

fn enter_running(pass: &mut Pass) {
    pass.status.phase = Some(Phase::Running);
    pass.status.conditions.affirm("Running", pass.now);
}

fn record_services(pass: &mut Pass) -> Result<()> {
    let services: Vec<Object> = Owned::Service.list(pass)?;
    for entry in pass.status.service_statuses.values_mut() {
        match owned::find(&services, &entry.namespace, &entry.service_name) {
            Some(service) => {
                entry.create_time = service.metadata.creation_timestamp;
                entry.ready_time = service.annotation(key!("ready-time")).and_then(|time| time.parse().ok());
            }
            None if entry.create_time.is_some() => entry.reason = "ServiceNotExist".into(),
            None => {}
        }
    }
    Ok(())
}

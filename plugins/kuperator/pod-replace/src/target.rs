//! One target: the choice of method, its deadline, and its release.

use phasegate_sdk::{Decision, EventType, Kind, Result, Verb};

use crate::api::{Detail, ExtraInfo, Problem, Reason};
use crate::objects::Pod;
use crate::outcome::Outcome;
use crate::pass::Pass;
use crate::{collaset, downtime, surge};

#[derive(Clone, Copy)]
enum Method {
    CollaSet,
    Surge,
    Downtime,
}

impl Method {
    fn of(info: &ExtraInfo) -> Self {
        match info.owner_parts().0 {
            "ReplicaSet" => Self::Surge,
            "StatefulSet" | "DaemonSet" => Self::Downtime,
            // A status that Kuperator's own controller began names no owner.
            _ => Self::CollaSet,
        }
    }
}

/// Moves a Processing target on. Success is checked before the deadline.
pub fn advance(pass: &mut Pass, detail: &mut Detail) -> Result<Decision> {
    let (mut decision, mut writes) = (Decision::default(), Decision::default());
    let known_replacement = detail.extra_info.new_pod_uid.clone();
    let step = operate(pass, detail, &mut writes)?;
    let ExtraInfo { new_pod, new_pod_uid, .. } = &detail.extra_info;
    if !new_pod_uid.is_empty() && *new_pod_uid != known_replacement {
        decision.event(EventType::Normal, "ReplaceNewPod", format!("pod {new_pod} replaces pod {}", detail.name));
    }

    let (now, limit) = (pass.whole_second(), pass.job.spec.deadline());
    let deadline = limit.after(*detail.start_time.get_or_insert(now));
    let is_replaced = matches!(step, Outcome::Replaced(_));
    match step {
        Outcome::Succeeded => detail.end(Ok(()), now),
        Outcome::Replaced(_) if now >= deadline && writes.effects.is_empty() => detail.end(Ok(()), now),
        Outcome::Failed(problem) => {
            decision.event(EventType::Warning, "OpsAction", format!("pod {}: {}", detail.name, problem.message));
            detail.end(Err(problem), now);
        }
        Outcome::Wait(reason) | Outcome::Replaced(reason) => {
            let obstacle = obstacle(pass, &detail.name).filter(|_| !writes.effects.is_empty());
            let reason = obstacle.as_ref().map_or(reason, |problem| problem.message.clone());
            if now < deadline || is_replaced {
                if obstacle.is_some() && obstacle != detail.error {
                    decision.event(EventType::Warning, "OpsAction", format!("pod {}: {reason}", detail.name));
                }
                detail.error = obstacle;
                decision.append(writes).wait(&detail.name, reason);
                if now < deadline {
                    decision.wake_at(deadline);
                }
            } else {
                let problem = Reason::DeadlineExceeded.because(format!("not replaced within {limit}: {reason}"));
                decision.event(EventType::Normal, "Timeout", format!("pod {}: {}", detail.name, problem.message));
                detail.end(Err(problem), now);
            }
        }
    }
    Ok(decision)
}

/// Undoes our writes for a failed target. The target counts as released once a later pass finds nothing to undo.
pub fn release(pass: &mut Pass, detail: &mut Detail) -> Result<Decision> {
    let mut undo = Decision::default();
    if !detail.extra_info.origin_uid.is_empty() || !detail.extra_info.taken_over.is_empty() {
        let origin = pass.origin(detail)?;
        match (Method::of(&detail.extra_info), &origin) {
            (Method::CollaSet, Some(origin)) => collaset::let_go(pass, &detail.extra_info, origin, &mut undo)?,
            (Method::Surge, origin) => surge::release(pass, detail, origin.as_ref(), &mut undo)?,
            (Method::CollaSet, None) | (Method::Downtime, _) => {}
        }
    }
    let mut decision = Decision::default();
    if undo == Decision::default() {
        detail.extra_info.released = "true".into();
    } else if let Some(refusal) = pass.refusal(&detail.name).or(pass.refusal(&detail.extra_info.new_pod)) {
        let message = format!("cannot release pod {}: {}", detail.name, refusal.message);
        decision.event(EventType::Warning, "ReleaseTargetFailed", &message).wait(&detail.name, message);
    }
    decision.append(undo);
    Ok(decision)
}

fn operate(pass: &mut Pass, detail: &mut Detail, writes: &mut Decision) -> Result<Outcome> {
    let origin = pass.origin(detail)?;
    let info = &mut detail.extra_info;
    if let Some(origin) = origin.as_ref().filter(|_| info.origin_uid.is_empty())
        && let Err(problem) = identify(origin, info)
    {
        return Ok(Outcome::Failed(problem));
    }
    match Method::of(info) {
        Method::CollaSet => collaset::operate(pass, info, origin.as_ref(), writes),
        Method::Surge => surge::operate(pass, detail, origin.as_ref(), writes),
        Method::Downtime => downtime::operate(pass, detail, origin.as_ref(), writes),
    }
}

/// Records the UID and the owner of the pod that the target names.
fn identify(origin: &Pod, info: &mut ExtraInfo) -> Result<(), Problem> {
    let Some(owner) = origin.controller().or_else(|| surge::detached_from(origin)) else {
        return Err(Reason::UnsupportedOwner.because("it has no controller, so nothing would make another"));
    };
    let kind = Kind::new(&owner.api_version, &owner.kind);
    match (kind.group(), owner.kind.as_str()) {
        ("apps.kusionstack.io", "CollaSet") | ("apps", "ReplicaSet" | "StatefulSet") => {}
        ("apps", "DaemonSet") if origin.spec.node_name.is_empty() => {
            return Err(Reason::UnsupportedOwner.because("it is a DaemonSet's pod that is on no node yet"));
        }
        ("apps", "DaemonSet") => info.node.clone_from(&origin.spec.node_name),
        _ => return Err(Reason::UnsupportedOwner.because(format!("the pods of a {kind} cannot be replaced"))),
    }
    info.origin_uid.clone_from(&origin.metadata.uid);
    info.owner = format!("{}/{}", owner.kind, owner.name);
    info.owner_uid.clone_from(&owner.uid);
    Ok(())
}

fn obstacle(pass: &Pass, pod: &str) -> Option<Problem> {
    let refusal = pass.refusal(pod)?;
    let reason = match (refusal.verb, refusal.code) {
        (Verb::Evict, 429) => Reason::EvictionBlocked,
        _ => Reason::UpdateObjectFailed,
    };
    Some(reason.because(&refusal.message))
}

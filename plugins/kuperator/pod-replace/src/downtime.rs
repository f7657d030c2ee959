//! A StatefulSet's or DaemonSet's pod. Its successor cannot start until it is gone, so the job must
//! opt in, and an owner's pods take turns.

use phasegate_sdk::{Decision, EventType, Result, Timestamp, Unread};

use crate::api::{self, Detail, OperationJob, Progress, Reason};
use crate::objects::{Pod, is_controlled_by, is_live, is_ready, kinds};
use crate::outcome::Outcome;
use crate::pass::Pass;

const ALLOW_DOWNTIME: &str = "phasegate.dev/allow-downtime";

/// A target's claim to be the one pod of its owner that is down. The earlier of two claims wins.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    since: Timestamp,
    job_uid: String,
    pod: String,
    owner_uid: String,
}

pub fn operate(pass: &mut Pass, detail: &mut Detail, origin: Option<&Pod>, writes: &mut Decision) -> Result<Outcome> {
    let info = &mut detail.extra_info;
    let origin_is_live = origin.is_some_and(|origin| !origin.is_deleting());
    if origin_is_live && pass.job.annotation(ALLOW_DOWNTIME) != Some("true") {
        return Ok(Outcome::Failed(Reason::UnsupportedOwner.because(format!(
            "{} cannot start a replacement first; to evict the pod anyway, use a job with the annotation {ALLOW_DOWNTIME}: \"true\"",
            info.owner
        ))));
    }
    let kind = if info.node.is_empty() { kinds::stateful_set() } else { kinds::daemon_set() };
    if pass.get::<Unread, Unread>(&kind, info.owner_parts().1, &info.owner_uid)?.is_none_or(|owner| owner.is_deleting())
    {
        return Ok(Outcome::Failed(Reason::OwnerGone.because(format!("{} was deleted", info.owner))));
    }
    if let Some(origin) = origin.filter(|_| origin_is_live) {
        return take_turn(pass, detail, origin, writes);
    }
    // Whoever deleted the pod, it is down now.
    info.turn.get_or_insert(pass.cx.now());
    if origin.is_some() {
        return Ok(Outcome::Wait("it is terminating".into()));
    }
    let candidates: Vec<Pod> = match info.node.as_str() {
        "" => pass.get(&kinds::pod(), &detail.name, "")?.into_iter().collect(),
        node => pass.cx.list(&pass.query(kinds::pod()).fields(format!("spec.nodeName={node}")))?,
    };
    let successor = candidates.iter().find(|pod| is_live(pod) && is_controlled_by(pod, &info.owner_uid));
    info.set_new_pod(successor);
    Ok(match successor {
        None => Outcome::Wait(format!("{} has not made its replacement yet", info.owner)),
        Some(pod) if is_ready(pod) => Outcome::Succeeded,
        Some(pod) => Outcome::Wait(format!("its replacement {} is not Ready yet", pod.name())),
    })
}

/// Claims the turn in one decision and evicts in a later one, once the stored jobs show that claim
/// and no other. Of two jobs that claim at once, at least one therefore sees the other.
fn take_turn(pass: &mut Pass, detail: &mut Detail, origin: &Pod, writes: &mut Decision) -> Result<Outcome> {
    let info = &mut detail.extra_info;
    let mine = Turn {
        since: info.turn.unwrap_or(pass.cx.now()),
        job_uid: pass.job.metadata.uid.clone(),
        pod: detail.name.clone(),
        owner_uid: info.owner_uid.clone(),
    };
    let turns = match pass.turns.take() {
        Some(turns) => turns,
        None => stored_turns(pass)?,
    };
    let turns = pass.turns.insert(turns);
    if let Some(other) = turns.iter().filter(|turn| turn.owner_uid == mine.owner_uid && **turn != mine).min() {
        info.turn = info.turn.filter(|_| mine < *other);
        return Ok(Outcome::Wait(format!("pod {} of {} must be replaced first", other.pod, info.owner)));
    }
    if info.turn.is_none() {
        info.turn = Some(mine.since);
        turns.push(mine);
    } else if turns.contains(&mine) {
        writes.evict(origin.reference());
        writes.event(EventType::Normal, "ReplaceOriginPod", format!("evicted pod {}", origin.name()));
    }
    Ok(Outcome::Wait("it is being evicted".into()))
}

/// A failed target keeps its turn within its own job, so a replacement that never starts takes no more pods down.
fn stored_turns(pass: &Pass) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for job in pass.cx.list::<OperationJob>(&pass.query(api::kind()))? {
        let is_own = job.metadata.uid == pass.job.metadata.uid;
        for Detail { name, progress, extra_info, .. } in job.status.target_details {
            if let Some(since) = extra_info.turn
                && (progress == Progress::Processing || (is_own && progress == Progress::Failed))
            {
                turns.push(Turn {
                    since,
                    job_uid: job.metadata.uid.clone(),
                    pod: name,
                    owner_uid: extra_info.owner_uid,
                });
            }
        }
    }
    Ok(turns)
}

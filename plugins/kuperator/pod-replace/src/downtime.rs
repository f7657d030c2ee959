//! A StatefulSet's or DaemonSet's pod. Its successor cannot start until it is gone, so the job must
//! opt in, and an owner's pods take turns.

use std::collections::BTreeSet;
use std::ops::Range;

use phasegate_sdk::{Decision, EventType, Result};

use crate::api::{Detail, ExtraInfo, Reason};
use crate::claims;
use crate::objects::{Owner, Pod, available_at, is_controlled_by, is_live, is_observed, is_ready, kinds};
use crate::outcome::Outcome;
use crate::pass::Pass;

const ALLOW_DOWNTIME: &str = "phasegate.dev/allow-downtime";

/// Whether an owner can spare a pod now.
pub struct Standing {
    /// Why it cannot spare a Ready one.
    unrest: Option<String>,
    /// The first ordinal that is not Ready, of a StatefulSet that makes its pods in order.
    first_down: Option<usize>,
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
    let owner: Option<Owner> = pass.get(&kind, info.owner_parts().1, &info.owner_uid)?;
    let Some(owner) = owner.filter(|owner| !owner.is_deleting()) else {
        return Ok(Outcome::Failed(Reason::OwnerGone.because(format!("{} was deleted", info.owner))));
    };
    if let Some(origin) = origin.filter(|_| origin_is_live) {
        return evict_in_turn(pass, detail, &owner, origin, writes);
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
    Ok(match successor.map(|pod| (pod.name(), available_at(pod, owner.spec.min_ready_seconds))) {
        None if is_unwanted(pass, &owner, &detail.name, info)? => Outcome::Succeeded,
        None => Outcome::Wait(format!("{} has not made its replacement yet", info.owner)),
        Some((name, None)) => Outcome::Wait(format!("its replacement {name} is not Ready yet")),
        Some((_, Some(time))) if time <= pass.cx.now() => Outcome::Succeeded,
        Some((name, Some(time))) => {
            writes.wake_at(time);
            Outcome::Wait(format!("its replacement {name} has not been Ready for minReadySeconds yet"))
        }
    })
}

fn evict_in_turn(
    pass: &mut Pass,
    detail: &mut Detail,
    owner: &Owner,
    origin: &Pod,
    writes: &mut Decision,
) -> Result<Outcome> {
    let claimed = detail.extra_info.turn.take();
    let uid = &owner.metadata.uid;
    if !pass.standings.contains_key(uid) {
        pass.standings.insert(uid.clone(), standing(pass, owner, &detail.extra_info)?);
    }
    let unrest = match &pass.standings[uid] {
        Standing { unrest: Some(unrest), .. } if is_ready(origin) => Some(unrest.clone()),
        Standing { first_down: Some(first), .. } if Some(*first) < ordinal(origin.name()) => Some(format!(
            "{} would not make it again until pod {}-{first} is Ready",
            detail.extra_info.owner,
            owner.name()
        )),
        // A pod that is not Ready is no loss, and may be the very one that the others wait for.
        _ => None,
    };
    if unrest.is_none() && claims::take_turn(pass, detail, claimed)? {
        writes.evict(origin.reference());
        writes.event(EventType::Normal, "ReplaceOriginPod", format!("evicted pod {}", origin.name()));
    }
    Ok(Outcome::Wait(claims::rival(pass, detail)?.or(unrest).unwrap_or("it is being evicted".into())))
}

/// A DaemonSet's pods each serve their own node, so one that is down elsewhere does not count.
fn standing(pass: &Pass, owner: &Owner, info: &ExtraInfo) -> Result<Standing> {
    let (name, spec, status) = (&info.owner, &owner.spec, &owner.status);
    let is_stateful = info.node.is_empty();
    let wanted = if is_stateful { spec.replicas } else { status.desired_number_scheduled };
    let mut pods = if is_stateful { pass.pods_of(owner)? } else { Vec::new() };
    pods.retain(|pod| is_controlled_by(pod, &info.owner_uid));
    let ready: BTreeSet<_> =
        pods.iter().filter(|pod| is_live(pod) && is_ready(pod)).map(|pod| ordinal(pod.name())).collect();
    let is_rolling = spec.strategy.r#type == "RollingUpdate"
        && status.updated_replicas < wanted.saturating_sub(spec.strategy.rolling_update.partition);
    let unrest = if !is_observed(owner) {
        Some(format!("{name} has not acted on its latest change yet"))
    } else if is_stateful && (ready.len() != wanted || pods.len() != wanted) {
        Some(format!("{name} has {} pods, of which {} are Ready, and wants {wanted}", pods.len(), ready.len()))
    } else {
        is_rolling.then(|| format!("{name} is rolling out a change"))
    };
    let first_down = ordinals(owner).find(|ordinal| !ready.contains(&Some(*ordinal)));
    Ok(Standing { unrest, first_down: first_down.filter(|_| spec.pod_management_policy == "OrderedReady") })
}

fn ordinals(set: &Owner) -> Range<usize> {
    set.spec.ordinals.start..set.spec.ordinals.start + set.spec.replicas
}

fn ordinal(pod: &str) -> Option<usize> {
    pod.rsplit('-').next()?.parse().ok()
}

/// Whether the owner no longer wants a pod of that name, or on that node.
fn is_unwanted(pass: &Pass, owner: &Owner, pod: &str, info: &ExtraInfo) -> Result<bool> {
    if info.node.is_empty() {
        return Ok(ordinal(pod).is_some_and(|ordinal| !ordinals(owner).contains(&ordinal)));
    }
    let status = &owner.status;
    if !is_observed(owner) || status.current_number_scheduled < status.desired_number_scheduled {
        return Ok(false);
    }
    // The status may still count the pod that has gone.
    let pods = pass.pods_of(owner)?;
    let placed = pods.iter().filter(|pod| is_live(pod) && is_controlled_by(pod, &info.owner_uid));
    let nodes: BTreeSet<_> = placed.map(|pod| &*pod.spec.node_name).collect();
    Ok(!nodes.contains("") && nodes.len() >= status.desired_number_scheduled + status.number_misscheduled)
}

//! A Deployment's pod, replaced with no loss of capacity.
//!
//! ```text
//! detach ──▶ the ReplicaSet makes another ──▶ it is whole without the origin ──▶ evict
//!    └──────────── on failure: attach again, and the ReplicaSet removes its surplus
//! ```

mod detach;
mod hazards;
mod replicas;
mod rollback;

use phasegate_sdk::{Decision, EventType, Result};

use self::detach::Detached;
pub use self::detach::detached_from;
pub use self::hazards::Selector;
pub use self::replicas::Replicas;
pub use self::rollback::release;
use crate::api::{ExtraInfo, Reason};
use crate::holders::Holders;
use crate::objects::{Pod, is_ready};
use crate::outcome::Outcome;
use crate::pass::Pass;

/// The label that ties a Deployment's pod to one of its ReplicaSets.
const HASH: &str = "pod-template-hash";

pub fn operate(pass: &mut Pass, info: &mut ExtraInfo, origin: Option<&Pod>, writes: &mut Decision) -> Result<Outcome> {
    let Some(replicas) = Replicas::of(pass, info)? else {
        return Ok(Outcome::Failed(Reason::OwnerGone.because(format!("{} was deleted", info.owner))));
    };
    let Some(origin) = origin else {
        let replacement = replicas.pod(&info.new_pod_uid);
        info.set_new_pod(replacement);
        let is_done = replicas.is_whole() || replacement.is_some_and(|pod| replicas.is_available(pod));
        return Ok(if is_done { Outcome::Succeeded } else { Outcome::Wait(replicas.shortfall(replacement)) });
    };
    let detached = Detached::of(origin);
    let replacement = detached.as_ref().and_then(|detached| replicas.pair(pass, info, detached));
    if origin.is_deleting() {
        return Ok(Outcome::Wait("it is terminating".into()));
    }
    if detached.is_none() {
        if let Some(problem) = hazards::find(pass, &replicas, origin)? {
            return Ok(Outcome::Failed(problem));
        }
        writes.patch(origin.reference(), detach::patch(pass, &replicas, origin));
        writes.event(
            EventType::Normal,
            "ReplaceOriginPod",
            format!("detached pod {} from {}", origin.name(), info.owner),
        );
        return Ok(Outcome::Wait(format!("it is being detached from {}", info.owner)));
    }
    if let Some(owner) = origin.controller() {
        return Ok(Outcome::Failed(
            Reason::CannotDetach.because(format!("{}/{} has adopted it", owner.kind, owner.name)),
        ));
    }
    let holders = Holders::of(origin);
    if !holders.includes(pass) {
        writes.patch(origin.reference(), holders.with(pass).patch());
    }

    if let Some(reason) = still_needed(pass, &replicas, origin, replacement)? {
        info.spare_since = None;
        return Ok(Outcome::Wait(reason));
    }
    let due = pass.job.spec.delay().after(*info.spare_since.get_or_insert(pass.cx.now()));
    if pass.cx.now() < due {
        writes.wake_at(due);
        return Ok(Outcome::Wait(format!("operationDelaySeconds keeps it until {due:.0}")));
    }
    writes.evict(origin.reference());
    Ok(Outcome::Wait("it is being evicted".into()))
}

/// Why the origin cannot go yet. Which new pod stands for which origin is a guess, so a pod that
/// serves goes only when the count is full.
fn still_needed(
    pass: &mut Pass,
    replicas: &Replicas,
    origin: &Pod,
    replacement: Option<&Pod>,
) -> Result<Option<String>> {
    let is_replaced = replacement.is_some_and(|pod| replicas.is_available(pod));
    Ok(match (replicas.is_whole(), is_replaced) {
        (true, true) => None,
        // The ReplicaSet has shrunk. In a rolling update, that does not mean that fewer pods are wanted.
        (true, false) => replicas.deployment_shortfall(pass)?,
        (false, true) if !is_ready(origin) => None,
        (false, _) => Some(replicas.shortfall(replacement)),
    })
}

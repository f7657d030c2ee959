//! A Deployment's pod, replaced with no loss of capacity.
//!
//! ```text
//! the Deployment rests ──▶ detach ──▶ the ReplicaSet makes another ──▶ it is whole without the origin ──▶ evict
//!          ▲                  │ it shrinks, rolls out or has no room; or the target fails
//!          └──── hand back ◀──┘
//! ```
//!
//! When in doubt the pod is handed back, because the ReplicaSet then chooses what to remove from all the pods that there
//! are.

mod cost;
mod detach;
mod hazards;
mod rollback;
mod steps;
mod workload;

use phasegate_sdk::{Decision, Result};

use self::detach::Detached;
pub use self::detach::detached_from;
pub use self::hazards::Selector;
pub use self::rollback::release;
use self::steps::Step;
pub use self::workload::Workload;
use crate::api::{Detail, Reason};
use crate::objects::{Pod, is_live};
use crate::outcome::Outcome;
use crate::pass::Pass;

/// The label that ties a Deployment's pod to one of its ReplicaSets.
const HASH: &str = "pod-template-hash";

pub fn operate(pass: &mut Pass, detail: &mut Detail, origin: Option<&Pod>, writes: &mut Decision) -> Result<Outcome> {
    let detached = origin.and_then(Detached::of);
    let workload = match Workload::of(pass, &detail.extra_info)? {
        Ok(workload) => workload,
        // It had a Deployment when it was detached.
        Err(problem) if detached.is_some() => return Ok(Outcome::Failed(Reason::OwnerGone.because(problem.message))),
        Err(problem) => return Ok(Outcome::Failed(problem)),
    };
    let (owner, owner_uid) = (detail.extra_info.owner.clone(), detail.extra_info.owner_uid.clone());
    let (replicas, step) = (workload.set(&owner_uid), Step::new(pass, detail, &workload, writes));
    let Some(origin) = origin else { return Ok(step.origin_is_gone(replicas)) };
    Ok(match (replicas, detached) {
        (_, detached) if origin.is_deleting() => {
            detached.inspect(|detached| detached.let_go(origin, writes));
            Outcome::Wait("it is terminating".into())
        }
        // Its ReplicaSet does not count a pod that is over, and has replaced it already.
        _ if !is_live(origin) => step.evict(origin),
        (Some(replicas), None) => step.attached(replicas, origin)?,
        (Some(replicas), Some(detached)) => step.detached(replicas, origin, &detached)?,
        (None, _) if origin.metadata.owner_references.iter().any(|reference| reference.uid == owner_uid) => {
            Outcome::Wait(format!("{owner} was deleted, and its pods go with it"))
        }
        (None, _) => Outcome::Failed(Reason::OwnerGone.because(format!("{owner} was deleted"))),
    })
}

//! Gives a detached pod back. The ReplicaSet then has one too many, and chooses which to remove.

use phasegate_sdk::{Decision, Duration, Result, json};

use super::Replicas;
use super::detach::Detached;
use crate::api::Detail;
use crate::holders::Holders;
use crate::objects::Pod;
use crate::pass::Pass;

/// Among pods that are equally ready, a ReplicaSet removes the cheapest first.
const COST: &str = "controller.kubernetes.io/pod-deletion-cost";
/// Marks a cost as ours. Its value is the cost that the pod had before, or empty.
const FORMER_COST: &str = "phasegate.dev/former-deletion-cost";
/// How long after a target's end its ReplicaSet has to act. A controller that is down must not block a job's deletion.
const SCALE_DOWN_TIMEOUT: Duration = Duration::from_secs(60);

pub fn release(pass: &mut Pass, detail: &mut Detail, origin: Option<&Pod>, undo: &mut Decision) -> Result<()> {
    match origin.filter(|origin| Holders::of(origin).includes(pass)) {
        Some(origin) => give_back(pass, detail, origin, undo),
        None => restore_cost(pass, detail, undo),
    }
}

fn give_back(pass: &mut Pass, detail: &mut Detail, origin: &Pod, undo: &mut Decision) -> Result<()> {
    if let Some(others) = Holders::of(origin).without(pass)? {
        undo.patch(origin.reference(), others.patch());
        return Ok(());
    }
    let Some(detached) = Detached::of(origin) else {
        undo.patch(origin.reference(), json!({"metadata": {"annotations": {crate::holders::ANNOTATION: null}}}));
        return Ok(());
    };
    if !origin.is_deleting()
        && let Some(replicas) = Replicas::of(pass, &detail.extra_info)?
        && let Some(replacement) = replicas.pair(pass, &mut detail.extra_info, &detached)
        && replacement.annotation(FORMER_COST).is_none()
        // The cost is only a preference, so a refusal of it must not keep the origin out.
        && pass.refusal(replacement.name()).is_none()
    {
        let annotations =
            json!({COST: i32::MIN.to_string(), FORMER_COST: replacement.annotation(COST).unwrap_or_default()});
        undo.patch(replacement.reference(), json!({"metadata": {"annotations": annotations}}));
    }
    undo.patch(origin.reference(), detached.undo(origin));
    Ok(())
}

/// The ReplicaSet may remove a sick sibling instead. The replacement then stays, and must not stay cheap.
fn restore_cost(pass: &mut Pass, detail: &Detail, undo: &mut Decision) -> Result<()> {
    let info = &detail.extra_info;
    let Some(replacement) = pass.new_pod(info)?.filter(|pod| !pod.is_deleting()) else { return Ok(()) };
    let Some(former) = replacement.annotation(FORMER_COST) else { return Ok(()) };
    let give_up = SCALE_DOWN_TIMEOUT.after(detail.end_time.unwrap_or_default());
    if pass.cx.now() < give_up && Replicas::of(pass, info)?.is_some_and(|replicas| replicas.has_surplus()) {
        undo.wait(&detail.name, format!("{} has not removed its surplus pod yet", info.owner)).wake_at(give_up);
    } else {
        let annotations = json!({COST: Some(former).filter(|cost| !cost.is_empty()), FORMER_COST: null});
        undo.patch(replacement.reference(), json!({"metadata": {"annotations": annotations}}));
    }
    Ok(())
}

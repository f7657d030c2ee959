//! Gives a failed target's pod back. The ReplicaSet then has one too many, and chooses which to remove.

use phasegate_sdk::{Decision, Duration, Result, Value, json};

use super::detach::Detached;
use super::{Workload, cost};
use crate::api::Detail;
use crate::holders::{self, Holders};
use crate::objects::Pod;
use crate::pass::Pass;

/// How long after a target's end its ReplicaSet has to act. A controller that is down must not block a job's deletion.
const SCALE_DOWN_TIMEOUT: Duration = Duration::from_secs(60);

pub fn release(pass: &mut Pass, detail: &mut Detail, origin: Option<&Pod>, undo: &mut Decision) -> Result<()> {
    detail.extra_info.turn = None;
    match origin.map(|origin| (origin, Detached::of(origin))) {
        Some((origin, Some(detached))) if origin.is_deleting() => detached.let_go(origin, undo),
        Some((origin, detached)) if Holders::of(origin).includes(pass) => {
            give_back(pass, detail, origin, detached, undo)?
        }
        Some((origin, _)) if cost::is_lowered(origin) && !origin.is_deleting() => patch(origin, cost::restore, undo),
        _ => restore_cost(pass, detail, undo)?,
    }
    Ok(())
}

fn give_back(
    pass: &Pass,
    detail: &Detail,
    origin: &Pod,
    detached: Option<Detached>,
    undo: &mut Decision,
) -> Result<()> {
    if let Some(others) = Holders::of(origin).without(pass)? {
        undo.patch(origin.reference(), others.patch());
        return Ok(());
    }
    let Some(detached) = detached else {
        undo.patch(origin.reference(), json!({"metadata": {"annotations": {holders::ANNOTATION: null}}}));
        return Ok(());
    };
    if let Some(replacement) = pass.new_pod(&detail.extra_info)?
        && !replacement.is_deleting()
        && !cost::is_lowered(&replacement)
        // The cost is only a preference, so a refusal of it must not keep the origin out.
        && pass.refusal(replacement.name()).is_none()
    {
        patch(&replacement, cost::lower, undo);
    }
    undo.patch(origin.reference(), detached.undo(origin));
    Ok(())
}

/// The ReplicaSet may remove a sick sibling instead. The replacement then stays, and must not stay cheap.
fn restore_cost(pass: &mut Pass, detail: &Detail, undo: &mut Decision) -> Result<()> {
    let info = &detail.extra_info;
    let replacement = pass.new_pod(info)?.filter(|pod| !pod.is_deleting() && cost::is_lowered(pod));
    let Some(replacement) = replacement else { return Ok(()) };
    let give_up = SCALE_DOWN_TIMEOUT.after(detail.end_time.unwrap_or_default());
    let has_surplus = |workload: &Workload| workload.set(&info.owner_uid).is_some_and(|it| it.has_surplus());
    if pass.cx.now() < give_up && Workload::of(pass, info)?.is_ok_and(|workload| has_surplus(&workload)) {
        undo.wait(&detail.name, format!("{} has not removed its surplus pod yet", info.owner)).wake_at(give_up);
    } else {
        patch(&replacement, cost::restore, undo);
    }
    Ok(())
}

fn patch(pod: &Pod, change: fn(&Pod, &mut Value), undo: &mut Decision) {
    let mut patch = json!({});
    change(pod, &mut patch);
    undo.patch(pod.reference(), patch);
}

//! A CollaSet's pod. The job asks by label; the CollaSet makes the replacement and deletes the origin.

use phasegate_sdk::{Decision, Duration, EventType, Result, Value, json};

use crate::api::{ExtraInfo, Reason};
use crate::holders::{self, Holders};
use crate::objects::{Pod, has_ended, is_controlled_by, is_live, kinds};
use crate::outcome::Outcome;
use crate::pass::Pass;

const TO_REPLACE: &str = "collaset.kusionstack.io/to-replace";
const BY_UPDATE: &str = "collaset.kusionstack.io/replaced-by-replace-update";
const PAIR_NEW_ID: &str = "collaset.kusionstack.io/replace-pair-new-id";
const PAIR_ORIGIN_NAME: &str = "collaset.kusionstack.io/replace-pair-origin-name";
const INSTANCE_ID: &str = "collaset.kusionstack.io/instance-id";
const TO_DELETE: &str = "collaset.kusionstack.io/to-delete";
const SERVICE_AVAILABLE: &str = "podopslifecycle.kusionstack.io/service-available";
/// Keeps the origin, which is the only link to its replacement, until every job has recorded that.
const FINALIZER: &str = "phasegate.dev/replace-protected";
/// Kuperator's jobs take this one off any pod that they name, whoever set it. Release 0.1.0 used it too.
const KUPERATOR_FINALIZER: &str = "finalizer.operationjob.kusionstack.io/replace-protected";
/// How long an origin that is terminating or has ended is held for a replacement that may be on its way.
const PARTNER_TIMEOUT: Duration = Duration::from_secs(10);
/// The same, if the origin names a replacement. The host reads the origin afresh after a conflict, so its cache can have
/// that name before it has the pod, until it replaces a watch that has gone mute.
const NAMED_PARTNER_TIMEOUT: Duration = Duration::from_secs(60);

pub fn operate(pass: &Pass, info: &mut ExtraInfo, origin: Option<&Pod>, writes: &mut Decision) -> Result<Outcome> {
    info.not_allowed_to_replace_new_pod.clear();
    let stuck_since = info.stuck_since.take();
    let Some(origin) = origin else { return await_replacement(pass, info) };
    if !origin.is_deleting() && !is_controlled_by(origin, &info.owner_uid) {
        return Ok(Outcome::Failed(Reason::OwnerGone.because(format!("{} no longer owns it", info.owner))));
    }
    if let Some(earlier) = origin.label(PAIR_ORIGIN_NAME).filter(|_| is_live(origin)) {
        info.not_allowed_to_replace_new_pod = format!("it is itself still replacing pod {earlier}");
        return Ok(Outcome::Wait(info.not_allowed_to_replace_new_pod.clone()));
    }
    let paired = paired_with(pass, info, origin)?;
    let partner = paired.iter().find(|pod| is_live(pod) && pod.label(TO_DELETE).is_none());
    if let Some(partner) = partner {
        info.set_new_pod(Some(partner));
        if origin.is_deleting() || partner.label(PAIR_ORIGIN_NAME).is_none() {
            return finish(pass, info, origin, partner, writes);
        }
    } else if !is_live(origin) {
        let timeout = if origin.label(PAIR_NEW_ID).is_some() { NAMED_PARTNER_TIMEOUT } else { PARTNER_TIMEOUT };
        let due = timeout.after(*info.stuck_since.insert(stuck_since.unwrap_or(pass.cx.now())));
        if pass.cx.now() >= due {
            return never_replaced(pass, info, origin);
        }
        writes.wake_at(due);
    }
    if !origin.is_deleting() {
        hold(pass, info, origin, partner.is_some(), writes);
    }
    Ok(Outcome::Wait(match partner {
        None => match paired.iter().find(|pod| has_ended(pod) && !pod.is_deleting()) {
            // A CollaSet that numbers its pods goes on counting one that has ended.
            Some(pod) => {
                format!("its replacement {} has ended; delete that, so that {} makes another", pod.name(), info.owner)
            }
            None => format!("{} has not made its replacement yet", info.owner),
        },
        Some(_) if origin.label(TO_DELETE).is_some() => "Kuperator's PodOpsLifecycle has yet to delete it".into(),
        Some(partner) => format!("{} deletes it once pod {} is available", info.owner, partner.name()),
    }))
}

/// The CollaSet has no more to do for the origin, and the status names the partner.
fn finish(pass: &Pass, info: &ExtraInfo, origin: &Pod, partner: &Pod, writes: &mut Decision) -> Result<Outcome> {
    let_go(pass, info, origin, writes)?;
    Ok(if !has_ended(origin) {
        Outcome::Wait("it is terminating".into())
    } else if partner.label(SERVICE_AVAILABLE).is_none() {
        Outcome::Wait(format!("its replacement {} is not available yet", partner.name()))
    } else if origin.is_deleting() || !writes.effects.is_empty() {
        Outcome::Replaced("it has ended, and a finalizer still holds it".into())
    } else {
        // A CollaSet does not delete a pod that ended by itself, so there is nothing more to wait for.
        Outcome::Succeeded
    })
}

/// Leaves the holders. The last one takes the finalizer off, and the label if a job set it.
pub fn let_go(pass: &Pass, info: &ExtraInfo, origin: &Pod, writes: &mut Decision) -> Result<()> {
    let (holders, finalizer) = holders_of(pass, info, origin);
    if !holders.includes(pass) {
        return Ok(());
    }
    let patch = holders.without(pass)?.map(|others| others.patch()).unwrap_or_else(|| {
        let mut patch = holders::unmark(origin, finalizer);
        // Withdrawing the label cancels the replacement, which a rolling update still needs. So does an origin on its
        // way out: without the label, Kuperator would delete it all the same, and leave its volume claims behind.
        let is_needed = origin.is_deleting() || [BY_UPDATE, TO_DELETE].iter().any(|it| origin.label(it).is_some());
        if holders.labelled && !is_needed {
            patch["metadata"]["labels"] = json!({TO_REPLACE: Value::Null});
        }
        patch
    });
    writes.patch(origin.reference(), patch);
    Ok(())
}

/// The jobs that hold the origin, and by which finalizer. Kuperator's is ours in only two cases.
fn holders_of(pass: &Pass, info: &ExtraInfo, origin: &Pod) -> (Holders, &'static str) {
    let mut holders = Holders::of(origin);
    let has_only_theirs = origin.has_finalizer(KUPERATOR_FINALIZER) && !origin.has_finalizer(FINALIZER);
    if has_only_theirs && !holders.is_empty() {
        // Release 0.1.0 set it, or a job has inherited it as below.
        (holders, KUPERATOR_FINALIZER)
    } else if has_only_theirs && !info.taken_over.is_empty() {
        // Kuperator's controller set it for this job, in one write with the label.
        holders.labelled = true;
        (holders.with(pass), KUPERATOR_FINALIZER)
    } else {
        (holders, FINALIZER)
    }
}

/// Joins the holders, and asks for a replacement unless one is under way.
fn hold(pass: &Pass, info: &ExtraInfo, origin: &Pod, has_partner: bool, writes: &mut Decision) {
    let (mut holders, finalizer) = holders_of(pass, info, origin);
    // A cancelled replacement keeps its pair labels. Asking again resumes it, unless its new pod is being deleted: the
    // CollaSet would still delete the origin for that pod's sake, so the job waits until the pair is dissolved.
    if origin.label(TO_REPLACE).is_none() && (has_partner || origin.label(PAIR_NEW_ID).is_none()) {
        holders.labelled = true;
        let mut patch = holders.with(pass).mark(origin, finalizer);
        patch["metadata"]["labels"] = json!({TO_REPLACE: "true"});
        let message = format!("asked for a replacement of pod {}", origin.name());
        writes.patch(origin.reference(), patch).event(EventType::Normal, "ReplaceOriginPod", message);
    } else if let Some(patch) = holders.join(pass, origin, finalizer) {
        writes.patch(origin.reference(), patch);
    }
}

/// The pods with the instance ID that the origin names. Each CollaSet counts its own IDs, so the owner must match too.
fn paired_with(pass: &Pass, info: &ExtraInfo, origin: &Pod) -> Result<Vec<Pod>> {
    let Some(id) = origin.label(PAIR_NEW_ID) else { return Ok(Vec::new()) };
    let mut pods: Vec<Pod> = pass.cx.list(&pass.query(kinds::pod()).labels(format!("{INSTANCE_ID}={id}")))?;
    // A CollaSet takes the origin's name off the new pod once it no longer counts the origin.
    let is_paired = |pod: &Pod| pod.label(PAIR_ORIGIN_NAME).map_or(!is_live(origin), |name| name == origin.name());
    pods.retain(|pod| is_paired(pod) && is_controlled_by(pod, &info.owner_uid));
    Ok(pods)
}

/// The plugin has no grant to read a CollaSet, so it judges by the pods.
fn never_replaced(pass: &Pass, info: &ExtraInfo, origin: &Pod) -> Result<Outcome> {
    let (owner, fate) = (&info.owner, if origin.is_deleting() { "was deleted" } else { "has ended" });
    let pods: Vec<Pod> = pass.cx.list(&pass.query(kinds::pod()).labels(INSTANCE_ID))?;
    Ok(Outcome::Failed(match pods.iter().any(|pod| is_live(pod) && is_controlled_by(pod, &info.owner_uid)) {
        true => Reason::ReplacementLost.because(format!("it {fate}, and {owner} has no replacement for it")),
        false => Reason::OwnerGone.because(format!("{owner} has no pods left: it was deleted, or scaled to 0")),
    }))
}

fn await_replacement(pass: &Pass, info: &ExtraInfo) -> Result<Outcome> {
    let name = &info.new_pod;
    Ok(match pass.new_pod(info)?.filter(|pod| !has_ended(pod)) {
        None if name.is_empty() => {
            Outcome::Failed(Reason::PodNotFound.because("there is no such pod in the job's namespace"))
        }
        None => {
            Outcome::Failed(Reason::ReplacementLost.because(format!("it is gone, and so is its replacement {name}")))
        }
        Some(pod) if pod.label(SERVICE_AVAILABLE).is_some() && !pod.is_deleting() => Outcome::Succeeded,
        Some(_) => Outcome::Wait(format!("its replacement {name} is not available yet")),
    })
}

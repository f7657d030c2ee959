//! A CollaSet's pod. The job asks by label; the CollaSet makes the replacement and deletes the origin.

use phasegate_sdk::{Decision, Duration, EventType, Result, Value, json};

use crate::api::{ExtraInfo, Reason};
use crate::holders::{self, Holders};
use crate::objects::{Pod, is_controlled_by, is_live, kinds};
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
const FINALIZER: &str = "finalizer.operationjob.kusionstack.io/replace-protected";
/// How long a terminating origin is held for a replacement that may be on its way.
const PARTNER_TIMEOUT: Duration = Duration::from_secs(10);

pub fn operate(pass: &Pass, info: &mut ExtraInfo, origin: Option<&Pod>, writes: &mut Decision) -> Result<Outcome> {
    info.not_allowed_to_replace_new_pod.clear();
    let Some(origin) = origin else { return await_replacement(pass, info) };
    if !origin.is_deleting() && !is_controlled_by(origin, &info.owner_uid) {
        return Ok(Outcome::Failed(Reason::OwnerGone.because(format!("{} no longer owns it", info.owner))));
    }
    if let Some(earlier) = origin.label(PAIR_ORIGIN_NAME).filter(|_| !origin.is_deleting()) {
        info.not_allowed_to_replace_new_pod = format!("it is itself still replacing pod {earlier}");
        return Ok(Outcome::Wait(info.not_allowed_to_replace_new_pod.clone()));
    }
    if let Some(partner) = partner(pass, origin)? {
        info.set_new_pod(Some(&partner));
    }
    if !origin.is_deleting() {
        hold(pass, origin, writes);
    } else if !info.new_pod.is_empty() {
        let_go(pass, origin, writes)?;
        return Ok(Outcome::Wait("it is terminating".into()));
    } else {
        let due = PARTNER_TIMEOUT.after(*info.stuck_since.get_or_insert(pass.cx.now()));
        if pass.cx.now() >= due {
            return never_replaced(pass, info);
        }
        writes.wake_at(due);
    }
    Ok(Outcome::Wait(match info.new_pod.as_str() {
        "" => format!("{} has not made its replacement yet", info.owner),
        new_pod => format!("{} deletes it once pod {new_pod} is available", info.owner),
    }))
}

/// Leaves the holders. The last one takes the finalizer off, and the label if a job set it.
pub fn let_go(pass: &Pass, origin: &Pod, writes: &mut Decision) -> Result<()> {
    let holders = Holders::of(origin);
    if !holders.includes(pass) {
        return Ok(());
    }
    let patch = holders.without(pass)?.map(|others| others.patch()).unwrap_or_else(|| {
        let mut patch = origin.without_finalizer(FINALIZER);
        patch["metadata"]["annotations"] = json!({holders::ANNOTATION: null});
        // Withdrawing the label cancels the replacement, which a terminating origin or a rolling update still needs.
        if holders.labelled && !origin.is_deleting() && origin.label(BY_UPDATE).is_none() {
            patch["metadata"]["labels"] = json!({TO_REPLACE: Value::Null});
        }
        patch
    });
    writes.patch(origin.reference(), patch);
    Ok(())
}

/// Joins the holders, and asks for a replacement unless one is under way.
fn hold(pass: &Pass, origin: &Pod, writes: &mut Decision) {
    let must_ask = [TO_REPLACE, BY_UPDATE, PAIR_NEW_ID].iter().all(|label| origin.label(label).is_none());
    let is_protected = origin.has_finalizer(FINALIZER);
    let holders = Holders::of(origin);
    if holders.includes(pass) && is_protected && !must_ask {
        return;
    }
    let mut holders = holders.with(pass);
    holders.labelled |= must_ask;
    let mut patch = holders.patch();
    if !is_protected {
        patch["metadata"]["finalizers"] = json!([origin.metadata.finalizers.as_slice(), &[FINALIZER.into()]].concat());
    }
    if must_ask {
        patch["metadata"]["labels"] = json!({TO_REPLACE: "true"});
    }
    writes.patch(origin.reference(), patch);
    if must_ask {
        writes.event(
            EventType::Normal,
            "ReplaceOriginPod",
            format!("asked for a replacement of pod {}", origin.name()),
        );
    }
}

fn partner(pass: &Pass, origin: &Pod) -> Result<Option<Pod>> {
    let Some(id) = origin.label(PAIR_NEW_ID) else { return Ok(None) };
    let candidates: Vec<Pod> = pass.cx.list(&pass.query(kinds::pod()).labels(format!("{INSTANCE_ID}={id}")))?;
    Ok(candidates.into_iter().find(|pod| {
        pod.label(PAIR_ORIGIN_NAME) == Some(origin.name()) && pod.label(TO_DELETE).is_none() && !pod.is_deleting()
    }))
}

/// The plugin has no grant to read a CollaSet, so it judges by the pods.
fn never_replaced(pass: &Pass, info: &ExtraInfo) -> Result<Outcome> {
    let pods: Vec<Pod> = pass.cx.list(&pass.query(kinds::pod()).labels(INSTANCE_ID))?;
    Ok(Outcome::Failed(match pods.iter().any(|pod| is_live(pod) && is_controlled_by(pod, &info.owner_uid)) {
        true => Reason::ReplacementLost.because(format!("it was deleted, and {} made no replacement", info.owner)),
        false => Reason::OwnerGone.because(format!("{} has no pods left: it was deleted, or scaled to 0", info.owner)),
    }))
}

fn await_replacement(pass: &Pass, info: &ExtraInfo) -> Result<Outcome> {
    let name = &info.new_pod;
    Ok(match pass.new_pod(info)? {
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

//! The mark on a node that a task has left broken. While it is there, the node stays cordoned and counts in its zones.

use jiff::Timestamp;
use phasegate_api::names::annotation::{BROKEN, CORDONED_BY};
use phasegate_api::{BrokenMark, NodeTask, TaskPhase};
use phasegate_contract::{Duration, truncate};
use serde_json::json;

use crate::fleet::NodeFacts;
use crate::protocol::Request;

const MAX_REASON_BYTES: usize = 512;
/// A broken node is well once it has been Ready this long, so that one which crashes in a loop does not pass.
const WELL_AFTER: Duration = Duration::from_secs(30);

/// Why a node is broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Breakage {
    pub reason: String,
    pub ends_when_ready: bool,
}

/// Marks and cordons the node in one patch.
pub(crate) fn mark(node: &NodeFacts, task: &NodeTask, breakage: &Breakage, now: Timestamp) -> Request {
    let name = task.metadata.name.clone().unwrap_or_default();
    let cordon_owner = match node.unschedulable {
        _ if task.spec.keep_failed_cordoned => None,
        true => node.cordoned_by.clone(),
        false => Some(name.clone()),
    };
    let mark = BrokenMark {
        reason: truncate(&breakage.reason, MAX_REASON_BYTES),
        job: task.spec.job.to_string(),
        task: name,
        since: Some(now),
        // A repair that fails does not make an earlier, worse breakage any milder.
        ends_when_ready: breakage.ends_when_ready && node.broken.as_ref().is_none_or(|mark| mark.ends_when_ready),
        stale_heartbeat: node.ready_heartbeat.clone(),
    };
    let annotations = json!({BROKEN: json!(mark).to_string(), CORDONED_BY: cordon_owner});
    Request::Patch(node.reference(), json!({"metadata": {"annotations": annotations}, "spec": {"unschedulable": true}}))
}

pub(crate) fn unmark(node: &NodeFacts) -> Request {
    Request::Patch(node.reference(), json!({"metadata": {"annotations": {BROKEN: null}}}))
}

/// From when a broken node counts as well, if it stays as it is.
pub(crate) fn well_at<'a>(node: &NodeFacts, mut tasks: impl Iterator<Item = &'a NodeTask>) -> Option<Timestamp> {
    let (mark, ready_since) = (node.broken.as_ref()?, node.ready_since?);
    let is_back = mark.ends_when_ready && node.ready_heartbeat != mark.stale_heartbeat;
    let is_repair = |task: &NodeTask| {
        task.spec.repairs.as_ref() == Some(&mark.task)
            && task.spec.node_uid == node.uid
            && task.phase() == TaskPhase::Succeeded
    };
    (is_back || tasks.any(is_repair)).then(|| WELL_AFTER.after(ready_since.max(mark.since.unwrap_or(ready_since))))
}

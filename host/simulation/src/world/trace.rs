//! One short line for each thing that a failing history shows.

use phasegate_api::{JobRef, NodeRollout, NodeTask};
use phasegate_contract::Totals;
use phasegate_rollout::{Answer, Query, Request};

use crate::api::{Change, Object, Resource, target_of};
use crate::scenario::{START, ZONE};

pub fn change(Change { key, old, new, .. }: &Change) -> String {
    let Some(object) = new else { return format!("{key} is gone") };
    let mut words = match key.resource {
        Resource::Node => node(object),
        Resource::Task => task(object.task()),
        Resource::Rollout => rollout(object.rollout()),
        Resource::Job | Resource::Pod | Resource::Order => {
            object.value["status"]["phase"].as_str().into_iter().map(Into::into).collect()
        }
    };
    words.extend(object.is_deleting().then(|| format!("deleting {:?}", object.finalizers().collect::<Vec<_>>())));
    format!("{}{key}: {}", if old.is_none() { "new " } else { "" }, words.join(", "))
}

fn node(node: &Object) -> Vec<String> {
    let words = [
        Some(if node.is_ready() { "Ready" } else { "NotReady" }.into()),
        node.label(ZONE).map(|zone| format!("zone {zone}")),
        node.is_cordoned().then(|| "cordoned".into()),
        node.broken().map(|mark| format!("broken: {}", mark.reason)),
        node.cordoned_by().map(|task| format!("annotated for {task}")),
    ];
    words.into_iter().flatten().collect()
}

fn task(task: &NodeTask) -> Vec<String> {
    let status = task.status.clone().unwrap_or_default();
    let words = [
        Some(status.phase.to_string()),
        status.results.last().map(|result| format!("{} {:?}", result.name, result.outcome)),
        (!status.step.is_empty()).then(|| format!("in {}", status.step)),
        status.claim.map(|claim| format!("claimed by {claim}")),
        status.step_object.map(|object| format!("notes {} {}", object.name, object.uid)),
        status.awaiting_approval.then(|| "awaits approval".into()),
        task.spec.approved.then(|| "approved".into()),
        task.spec.cancel.as_ref().map(|_| "told to stop".into()),
        task.open_recheck().map(|_| "asks".into()),
        task.spec.hold.as_ref().map(|reason| format!("held: {reason:?}")),
        task.spec.recovery.map(|recovery| format!("{recovery:?}")),
        task.spec.deadline.map(|time| format!("due {:.1}s", time.duration_since(START).as_secs_f64())),
        (!status.reason.is_empty()).then(|| format!("{:?}", status.reason)),
    ];
    words.into_iter().flatten().collect()
}

fn rollout(rollout: &NodeRollout) -> Vec<String> {
    let Some(status) = &rollout.status else {
        let targets: Vec<_> = rollout.spec.targets.iter().map(|target| target.name.as_str()).collect();
        return vec![format!("targets {}", targets.join(" "))];
    };
    let Totals { pending, running, succeeded, failed, unknown, rejected, skipped, cancelled, .. } = status.totals;
    let counts = [
        (pending, "pending"),
        (running, "running"),
        (succeeded, "succeeded"),
        (failed, "failed"),
        (unknown, "unknown"),
        (rejected, "rejected"),
        (skipped, "skipped"),
        (cancelled, "cancelled"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}"));
    let waits = status.waits.iter().map(|wait| format!("wait({} {:?})", wait.subject, wait.reason));
    [status.phase.to_string()].into_iter().chain(counts).chain(waits).collect()
}

pub fn request(request: &Request) -> String {
    let verb = match request {
        Request::Create(_) => "create",
        Request::SetStatus(..) => "status write",
        Request::Patch(..) => "patch",
        Request::Delete(_) => "delete",
        Request::Evict(..) => "eviction",
        Request::Get(_) | Request::Refresh(_) => "read",
        Request::GetHeartbeat { node } => return format!("read of the Lease of {node}"),
        Request::ListPods { node } => return format!("list of the pods on {node}"),
    };
    target_of(request).map(|key| format!("{verb} of {key}")).unwrap_or_default()
}

/// `None` for the answers that only let a job go on.
pub fn answer(job: &JobRef, query: &Query, answer: &Answer) -> Option<String> {
    let said = match (query, answer) {
        (_, Answer::Failed(failure)) => format!("{} fails", failure.plugin),
        (Query::Gate { plugin }, Answer::Gate { passage, .. }) if plugin != crate::plugins::OWNER => {
            format!("{passage:?}")
        }
        (Query::Verdicts { nodes, .. }, Answer::Verdicts(rulings)) => {
            let verdicts =
                nodes.iter().zip(rulings).map(|(node, ruling)| format!("{} {:?}", node.name, ruling.verdict));
            verdicts.collect::<Vec<_>>().join(", ")
        }
        (Query::Recheck { tasks, .. }, Answer::Verdicts(rulings)) => {
            let verdicts = tasks
                .iter()
                .zip(rulings)
                .map(|((node, _), ruling)| format!("{} again {:?}", node.name, ruling.verdict));
            verdicts.collect::<Vec<_>>().join(", ")
        }
        _ => return None,
    };
    Some(format!("Plugin: on {}: {said}", job.name))
}

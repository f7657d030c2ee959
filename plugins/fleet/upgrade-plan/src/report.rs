//! Writes where a Plan stands into its record and its status.

use phasegate_sdk::{
    Context, Decision, Duration, Ending, EventType, Hold, Needs, Node, NodeState, Progress, Result, Timestamp,
};

use crate::assessment::{Assessment, Obstacle};
use crate::goal::Goal;
use crate::outlook::Outlook;
use crate::record::{OUTDATED, Record, Stop};
use crate::settings::Settings;
use crate::status::{COMPLETE, RESOLVED, SERVED, Status, VALIDATED, reason};
use crate::{PlanObject, names, nodes};

/// How many nodes a message names.
const MAX_NAMED: usize = 8;
/// After this long, a `prepare` that keeps timing out is more likely stuck than waiting.
const PREPARES_FOR: Duration = Duration::from_secs(3600);

/// The condition Complete, and the nodes for `applying`.
struct Standing {
    reason: &'static str,
    message: String,
    nodes: Vec<String>,
}

pub fn obstacle(cx: &Context<Settings>, plan: &PlanObject, obstacle: Obstacle) -> Result<Decision> {
    let (mut decision, mut status, now) = (Decision::default(), plan.status.clone(), cx.now());
    decision.served_elsewhere = obstacle.leaves_plan_alone();
    status.conditions.retain(|it| decision.served_elsewhere || it.r#type != SERVED);
    match obstacle {
        // A Plan with a hash is most likely another controller's, so it asks for nobody.
        Obstacle::NotServed(why) if !status.latest_hash.is_empty() => {
            step_aside(&mut status, reason::WAITING, &why, now)
        }
        Obstacle::NotServed(why) => {
            step_aside(&mut status, "NotGranted", &why, now);
            decision.wait_for(Needs::Repair, "", why);
        }
        Obstacle::OtherController(Hold { reason, until }) => {
            step_aside(&mut status, "OtherController", &reason, now);
            decision.wait_for(Needs::Repair, "", reason).wake_at = until;
        }
        Obstacle::Handover(Hold { reason, until }, effects) if effects.effects.is_empty() => {
            step_aside(&mut status, reason::WAITING, &reason, now);
            decision.wake_at = until;
        }
        Obstacle::Handover(_, effects) => decision.effects = effects.effects,
        Obstacle::Invalid(why) => refuse(&mut status, VALIDATED, &why, now, &mut decision),
        Obstacle::Unresolved(why) => {
            status.set(VALIDATED, true, "PlanIsValid", "", now);
            refuse(&mut status, RESOLVED, &why, now, &mut decision);
        }
        Obstacle::Starting | Obstacle::Resolving => drop(decision.wait("", obstacle.into_hold().reason)),
    }
    if status != plan.status {
        decision.set_status(&status);
    }
    Ok(decision)
}

/// Says why, and leaves the rest of the status to the other controller.
fn step_aside(status: &mut Status, cause: &str, message: &str, now: Timestamp) {
    if status.conditions.is_empty() {
        status.set(COMPLETE, false, reason::WAITING, "", now);
    }
    status.set(SERVED, false, cause, message, now);
}

fn refuse(status: &mut Status, condition: &str, why: &str, now: Timestamp, decision: &mut Decision) {
    status.set(condition, false, "Error", why, now);
    status.set(COMPLETE, false, reason::NOT_READY, why, now);
    decision.wait_for(Needs::Repair, "", why);
}

pub fn work(cx: &Context<Settings>, plan: &PlanObject, now: &Assessment) -> Result<Decision> {
    let (outlook, mut decision, time) = (Outlook::of(cx, plan, now)?, Decision::default(), cx.now());
    if let Some(run) = outlook.open_run().filter(|_| !outlook.is_current) {
        // A pod of an older version is stopped, as it could never do what is wanted now. Any other may finish.
        // An approval that is owed for another hash is not waited for.
        let is_void =
            |goal: Goal| goal.version != now.goal.version || (goal.hash != now.goal.hash && run.totals.running == 0);
        decision.end_run(&run.goal, OUTDATED, Goal::parse(&run.goal).is_none_or(is_void));
    }
    let (record, answered) = follow_requests(plan, &outlook);
    if record != now.record || !answered.is_empty() {
        record.store(plan, &answered, &mut decision);
        return Ok(decision);
    }

    let mut status =
        Status { latest_version: now.goal.version.clone(), latest_hash: now.goal.hash.clone(), ..plan.status.clone() };
    status.conditions.retain(|it| it.r#type != SERVED);
    status.set(VALIDATED, true, "PlanIsValid", "", time);
    status.set(RESOLVED, true, if now.spec.version.is_empty() { "Channel" } else { "Version" }, "", time);
    let refusal = cx.progress()?.and_then(|progress| progress.conclusion).filter(|it| it.ending == Ending::Invalid);
    if let Some(refusal) = refusal {
        status.conditions.clone_from(&plan.status.conditions);
        refuse(&mut status, VALIDATED, &refusal.reason, time, &mut decision);
    } else {
        let Standing { reason, message, nodes } = match outlook.open_run() {
            Some(run) => running(run, &outlook, plan),
            None => between_runs(&outlook, plan, now, &mut decision),
        };
        status.set(COMPLETE, reason == reason::COMPLETE, reason, &message, time);
        status.applying = nodes.iter().map(|name| hostname(cx, name)).collect::<Result<_>>()?;
        status.applying.sort();
    }
    report_long_preparation(&record, time, &mut decision);
    now.leftovers.report_cordons(cx, &now.spec, &mut decision)?;
    if status != plan.status {
        decision.set_status(&status);
        announce(&plan.status, &status, &mut decision);
    }
    Ok(decision)
}

/// The record after a user's requests, and the annotations that it answers. The host itself cancels a run.
fn follow_requests(plan: &PlanObject, outlook: &Outlook) -> (Record, Vec<&'static str>) {
    let (mut record, mut answered) = (outlook.record.clone(), Vec::new());
    if plan.annotation(names::RETRY).is_some() {
        record = record.retried();
        answered.push(names::RETRY);
    }
    if let Some(reason) = plan.annotation(names::CANCELLED).filter(|_| outlook.open_run().is_none()) {
        record = record.cancelled(reason);
        answered.push(names::CANCELLED);
    }
    (record, answered)
}

/// Another Plan's `prepare` takes an empty `applying` for the end of this one. So once that is filled, it has the next
/// node while none is at work.
fn running(run: &Progress, outlook: &Outlook, plan: &PlanObject) -> Standing {
    let with = |state| run.nodes.iter().filter(move |node| node.state == state).map(|node| node.name.clone());
    let (totals, mut nodes) = (run.totals, Vec::from_iter(with(NodeState::Running)));
    if nodes.is_empty() && (run.started || !plan.status.applying.is_empty()) {
        nodes.extend(with(NodeState::Pending).chain(run.nodes.iter().rev().map(|node| node.name.clone())).take(1));
    }
    let (reason, message) = if !outlook.is_current {
        (
            reason::RUNNING,
            format!("{OUTDATED}; the next run waits for the nodes at work, and for an approval if one is due"),
        )
    } else if !run.started {
        (reason::WAITING, "no node has started yet; `phasegate job explain` says why".into())
    } else {
        let failure = run.nodes.iter().find(|node| node.state.is_failure());
        let failure = failure.map(|node| format!("; node {} failed: {}", node.name, node.reason));
        let failure =
            failure.or(outlook.record.preparing_since.map(|time| format!("; prepare first timed out at {time:.0}")));
        (
            reason::RUNNING,
            format!("{} of {} nodes are done{}", totals.succeeded, totals.counted(), failure.unwrap_or_default()),
        )
    };
    Standing { reason, message, nodes }
}

/// A node that has failed stays in `applying`, so that the Plans behind this one go on waiting.
fn between_runs(outlook: &Outlook, plan: &PlanObject, now: &Assessment, decision: &mut Decision) -> Standing {
    let (record, skipped, next) = (&outlook.record, outlook.skipped_by_guards(), outlook.next_nodes(now));
    let failed: Vec<_> = record.failed.union(&record.failed_earlier).take(MAX_NAMED).cloned().collect();
    let standing = |reason, message, nodes| Standing { reason, message, nodes };
    let retry = format!("{}; `phasegate job retry` tries again", record.reason);
    match record.stop {
        Some(Stop::Cancelled) => return standing(reason::CANCELLED, retry, plan.status.applying.clone()),
        Some(_) => return standing(reason::FAILED, retry, failed),
        None if !next.is_empty() => {
            let nodes = next.into_iter().take(usize::from(!plan.status.applying.is_empty())).collect();
            return standing(reason::WAITING, "the next run is about to start".into(), nodes);
        }
        None => {}
    }
    let wanted: Vec<_> = outlook.wanted().filter(|node| !skipped.contains(node.name())).collect();
    if now.spec.concurrency <= 0 && !wanted.is_empty() {
        let message = "spec.concurrency is 0 or missing, so no node starts";
        decision.wait("", message);
        return standing(reason::WAITING, message.into(), Vec::new());
    }
    for node in wanted.iter().take(MAX_NAMED) {
        decision.wait(node.name(), nodes::why_later(node, &now.spec).unwrap_or_default());
    }
    let left_out = Vec::from_iter(outlook.due.iter().map(|node| node.name()));
    match (wanted.first(), left_out.as_slice()) {
        _ if !failed.is_empty() => standing(reason::FAILED, retry, failed),
        (Some(node), _) => {
            let (name, why) = (node.name(), nodes::why_later(node, &now.spec).unwrap_or_default());
            let more = if wanted.len() > 1 { format!(", and so do {} more", wanted.len() - 1) } else { String::new() };
            standing(reason::WAITING, format!("node {name} waits, as {why}{more}"), vec![name.into()])
        }
        (None, []) => standing(reason::COMPLETE, String::new(), Vec::new()),
        (None, names) => {
            let more = if names.len() > MAX_NAMED { " and more" } else { "" };
            let named = names[..names.len().min(MAX_NAMED)].join(", ");
            standing(reason::COMPLETE, format!("skipped by a person or a guard: {named}{more}"), Vec::new())
        }
    }
}

fn report_long_preparation(record: &Record, now: Timestamp, decision: &mut Decision) {
    let Some(since) = record.preparing_since else { return };
    if now < PREPARES_FOR.after(since) {
        decision.wake_at(PREPARES_FOR.after(since));
    } else {
        let reason =
            format!("prepare has timed out again and again since {since:.0}; its pod's log says what it waits for");
        decision.wait_for(Needs::Repair, "", reason);
    }
}

fn announce(before: &Status, after: &Status, decision: &mut Decision) {
    let Status { latest_version: version, latest_hash: hash, .. } = after;
    if before.latest_hash != *hash {
        decision.event(EventType::Normal, "Resolved", format!("the version is {version}, and the hash {hash}"));
    }
    let is_complete = |status: &Status| status.condition(COMPLETE).is_some_and(|it| it.status == "True");
    if is_complete(after) && !is_complete(before) {
        decision.event(EventType::Normal, "Complete", format!("no node is due for version {version}"));
    }
}

fn hostname(cx: &Context<Settings>, name: &str) -> Result<String> {
    let node: Option<Node> = cx.get(&Node::kind(), None, name)?;
    Ok(node.as_ref().map_or(name, nodes::hostname).into())
}

//! What begins and ends a run: an edit, a user's request, the schedule, or a revert.

use phasegate_sdk::{EventType, Query, Result, Value, json};

use crate::catalog::text;
use crate::names;
use crate::pass::Pass;
use crate::schedule::Timetable;
use crate::status::{Phase, Run, ScheduleStatus, StepStatus};
use crate::steps::Checked;

/// A cancel comes last, so that it also ends a run that was asked for at the same time.
pub fn follow_requests(pass: &mut Pass) {
    follow_edit(pass);
    let (retry, cancel) = (pass.campaign.annotation(names::RETRY), pass.campaign.annotation(names::CANCELLED));
    let has_retried = std::mem::replace(&mut pass.status.retried, retry.is_some());
    match retry.filter(|_| !has_retried && pass.hindrance.is_none()) {
        Some("failed") if pass.is_run_current() => reopen(pass),
        Some("failed" | "all") => begin(pass, "a retry"),
        Some(_) => {
            pass.after_status.event(EventType::Warning, "Ignored", format!("{} takes failed or all", names::RETRY));
        }
        None => {}
    }
    let has_work = pass.is_run_open() || pass.status.job.as_ref().is_some_and(|child| child.stop.is_empty());
    if let Some(why) = cancel.filter(|_| has_work) {
        pass.stop_run(Phase::Cancelled, if why.is_empty() { "it was cancelled" } else { why });
    }
    if retry.is_some() || cancel.is_some() {
        let taken = json!({"metadata": {"annotations": {names::RETRY: null, names::CANCELLED: null}}});
        pass.after_status.patch(pass.campaign.reference(), taken);
    }
}

/// Between scheduled runs, an edit waits for the next one. Nobody expects a reboot at noon from correcting a label.
fn follow_edit(pass: &mut Pass) {
    let (is_edited, why) = (!pass.is_run_current(), "the Campaign's steps were edited");
    let is_interrupted = is_edited && pass.status.run.phase == Phase::Running;
    if is_interrupted {
        pass.stop_run(Phase::Replaced, why);
    } else if is_edited {
        pass.stop_job(why);
    }
    let is_due = match pass.campaign.spec.schedule {
        Some(_) => is_interrupted,
        None => (is_edited && pass.status.scheduled_steps != pass.digest) || pass.status.run.phase == Phase::Replaced,
    };
    if is_due && pass.hindrance.is_none() {
        begin(pass, "new steps");
    } else if !is_edited {
        pass.status.scheduled_steps.clear();
    } else if pass.campaign.spec.schedule.is_some() {
        pass.status.scheduled_steps.clone_from(&pass.digest);
    }
}

/// A job of the run before stays in the status until it has stopped, and no other starts until then.
fn begin(pass: &mut Pass, cause: &str) {
    let why = "another run was started";
    if pass.status.run.phase == Phase::Running {
        pass.stop_run(Phase::Replaced, why);
    }
    pass.stop_job(why);
    pass.status.scheduled_steps.clear();
    let (number, digest) = (pass.status.run.number + 1, pass.digest.clone());
    let run = Run { number, digest, phase: Phase::Running, started_at: Some(pass.now), ..Run::default() };
    let last = std::mem::replace(&mut pass.status.run, run);
    if last.number > 0 {
        pass.status.history.insert(0, Run { turn: 0, not_before: None, ..last });
    }
    let steps = pass.campaign.spec.steps.iter();
    pass.status.steps = steps.map(|step| StepStatus { name: step.name.clone(), ..StepStatus::default() }).collect();
    pass.after_status.event(EventType::Normal, "RunStarted", format!("run {number} has started, for {cause}"));
}

/// Goes through the run's steps again, for the nodes that are not done.
fn reopen(pass: &mut Pass) {
    let Run { number, digest, started_at, retries, .. } = std::mem::take(&mut pass.status.run);
    pass.status.run = Run { number, digest, started_at, retries: retries + 1, phase: Phase::Running, ..Run::default() };
    for step in &mut pass.status.steps {
        (step.phase, step.failed, step.late_failures) = (Phase::Pending, 0, 0);
    }
}

pub fn follow_schedule(pass: &mut Pass, timetable: &Timetable) {
    let (now, stored) = (pass.now, pass.status.schedule.take());
    if !pass.is_active() {
        return;
    }
    let mut schedule = stored.filter(|stored| stored.of == timetable.name).unwrap_or_else(|| ScheduleStatus {
        of: timetable.name.clone(),
        next: timetable.after(now),
        missed: None,
    });
    if timetable.too_late_for(schedule.next) <= now {
        let message = format!("the run that was due at {} could not start in time", schedule.next);
        pass.after_status.event(EventType::Warning, "RunMissed", message);
        (schedule.missed, schedule.next) = (Some(schedule.next), timetable.first_in_time(now));
    }
    if schedule.next <= now && pass.may_start_job() && pass.status.run.phase != Phase::Running {
        begin(pass, "its schedule");
        schedule.next = timetable.after(now);
    }
    if schedule.next <= now {
        let (due, too_late) = (schedule.next, timetable.too_late_for(schedule.next));
        pass.after_status
            .wait("", format!("a run has been due since {due}, and is missed at {too_late}"))
            .wake_at(too_late);
    } else {
        pass.after_status.wake_at(schedule.next);
    }
    pass.status.schedule = Some(schedule);
}

/// What a person has taken back must reach no further node, and no later run may bring it back unasked.
pub fn stop_if_reverted(pass: &mut Pass, steps: &[Checked]) -> Result<()> {
    if !pass.is_run_current() {
        return Ok(());
    }
    // A job that reverts another has that one's labels.
    let labels = format!("{}={},{}", names::RUN_LABEL, pass.marks().run_id, names::REVERT_OF);
    for step in steps.iter().filter(|step| step.served.is_node_job) {
        let query = Query { namespace: step.namespace.clone(), ..Query::all(step.kind.clone()).labels(&labels) };
        if let Some(revert) = pass.cx.list::<Value>(&query)?.first() {
            let why = format!(
                "{} {} reverts its work; edit the steps, or run them again with `phasegate job retry --all`",
                step.kind.kind,
                text(&revert["metadata"]["name"])
            );
            pass.stop_run(Phase::Reverted, &why);
            break;
        }
    }
    Ok(())
}

//! Follows the job that runs now: records it, steers it, and takes in its end.

use phasegate_sdk::{Needs, ObjectRef, Result, Value, Verb, json};

use crate::catalog::{Catalog, Served, items, text};
use crate::pass::Pass;
use crate::results::{self, Rollout};
use crate::status::{Child, Phase};
use crate::{names, template};

pub fn follow(pass: &mut Pass, catalog: &Catalog) -> Result<()> {
    let Some(child) = pass.status.job.clone() else { return Ok(()) };
    let served = match catalog.reach(&child.kind(), child.namespace.as_deref()) {
        Ok(served) => served,
        Err(why) => return lose_sight(pass, &child, catalog, &why),
    };
    let found: Option<Value> = pass.cx.get(&child.kind(), child.namespace.as_deref(), &child.name)?;
    if child.uid.is_empty() {
        record(pass, &child, served, found.as_ref());
    }
    let Some(child) = pass.status.job.clone() else { return Ok(()) };
    let job = found.filter(|job| job["metadata"]["uid"] == *child.uid);
    match &job {
        Some(job) if served.succeeded(job).is_none() => steer(pass, &child, served, job),
        _ => take_end(pass, &child, served, job.as_ref())?,
    }
    Ok(())
}

/// A job whose plugin is gone starts nothing, so it need not hold up the next run. It is deleted, or it would go on when
/// its plugin came back.
fn lose_sight(pass: &mut Pass, child: &Child, catalog: &Catalog, why: &str) -> Result<()> {
    let is_abandoned = child.uid.is_empty() || (!child.stop.is_empty() && !catalog.is_served(&child.kind()));
    if is_abandoned && Rollout::of(pass.cx, child)?.is_none_or(|rollout| rollout.is_quiet()) {
        put_away(pass, child.clone());
        if !child.uid.is_empty() {
            pass.after_status.append_group(&child.uid, child.deletion());
        }
    } else {
        pass.after_status.wait_for(Needs::Repair, "", format!("{} cannot be followed: {why}", child.title()));
    }
    Ok(())
}

/// Stores the UID of a job that was to be made, or forgets the job so that it is asked for again.
fn record(pass: &mut Pass, child: &Child, served: Served, found: Option<&Value>) {
    let is_ours = |job: &&Value| {
        items(&job["metadata"]["ownerReferences"]).any(|owner| owner["uid"] == *pass.campaign.metadata.uid)
    };
    let ours = found.filter(is_ours);
    pass.status.job = ours.map(|job| Child { uid: ObjectRef::of(job).uid, ..child.clone() });
    let Some(step) = pass.status.steps.get_mut(child.step as usize).filter(|_| child.run == pass.status.run.number)
    else {
        return;
    };
    step.jobs += u32::from(found.is_some());
    if ours.is_none() && step.phase == Phase::Running {
        step.phase = Phase::Pending;
    }
    let problem = match found {
        _ if !child.stop.is_empty() => None,
        None => refusal(pass, child),
        Some(_) if ours.is_none() => Some(format!("{} exists, and is not this Campaign's", child.title())),
        Some(job) => misspelling(pass, child, served, job),
    };
    problem.into_iter().for_each(|why| pass.fail_step(child.step, &why));
}

/// A missing grant, a server's error or a cache that has yet to show the job will pass, so none of them counts.
fn refusal(pass: &Pass, child: &Child) -> Option<String> {
    let refusal = pass.cx.refused().iter().find(|it| it.verb == Verb::Create && it.target.name == child.name)?;
    let is_lasting = matches!(refusal.code, 400 | 403 | 404 | 405 | 413 | 422) && refusal.reason != "NotGranted";
    is_lasting.then(|| format!("the API server refuses {}: {}", child.title(), refusal.message))
}

fn misspelling(pass: &Pass, child: &Child, served: Served, job: &Value) -> Option<String> {
    let mut written = pass.campaign.spec.steps.get(child.step as usize)?.job.clone();
    served.node_fields().into_iter().for_each(|(_, selector)| template::place(&mut written, selector, None));
    let path = template::dropped_field(&written["spec"], &job["spec"])?;
    Some(format!("{} has no field spec{path}; `phasegate job plan -f FILE` checks every step", child.kind))
}

/// A job without nodes has no way to be cancelled that all kinds share, so it is deleted.
fn steer(pass: &mut Pass, child: &Child, served: Served, job: &Value) {
    let (target, annotations) = (ObjectRef::of(job), &job["metadata"]["annotations"]);
    let (key, wanted) = match child.stop.as_str() {
        _ if !job["metadata"]["deletionTimestamp"].is_null() => return,
        "" => (names::PAUSED, pass.is_paused().then_some("true")),
        why if served.is_node_job => (names::CANCELLED, Some(why)),
        _ => {
            pass.after_status.delete(target);
            return;
        }
    };
    if annotations[key].as_str() != wanted {
        pass.after_status.patch(target, json!({"metadata": {"annotations": {key: wanted}}}));
    }
}

/// `job` has ended, or is gone.
fn take_end(pass: &mut Pass, child: &Child, served: Served, job: Option<&Value>) -> Result<()> {
    let (title, has_succeeded) = (child.title(), job.and_then(|job| served.succeeded(job)) == Some(true));
    let rollout = if served.is_node_job { Rollout::of(pass.cx, child)? } else { None };
    if rollout.as_ref().is_some_and(|rollout| !rollout.has_ended()) {
        pass.after_status.wait("", format!("waits for {title} to let go of its nodes"));
        return Ok(());
    }
    if served.is_node_job && has_succeeded && rollout.is_none() && child.stop.is_empty() {
        let why = "has no NodeRollout, so its nodes' results are not known; `phasegate job cancel` ends the run";
        pass.after_status.wait("", format!("{title} {why}"));
        return Ok(());
    }
    let is_of_this_run = child.run == pass.status.run.number && (child.step as usize) < pass.status.steps.len();
    let rollout = rollout.filter(|_| is_of_this_run);
    if let Some(rollout) = &rollout
        && !results::mark_nodes(pass, child, rollout)?
    {
        return Ok(());
    }
    put_away(pass, Child { stop: String::new(), marked: 0, ..child.clone() });
    if is_of_this_run {
        let failure = match job {
            None => Some(format!("{title} was deleted")),
            Some(job) => (!has_succeeded).then(|| format!("{title}: {}", cause(served, job))),
        };
        results::judge(pass, child, rollout.as_ref(), failure, job.is_some());
    }
    Ok(())
}

fn put_away(pass: &mut Pass, child: Child) {
    let status = &mut pass.status;
    let step = status.steps.get_mut(child.step as usize).filter(|_| child.run == status.run.number);
    step.filter(|step| step.phase == Phase::Running).into_iter().for_each(|step| step.phase = Phase::Pending);
    status.job = None;
    if !child.uid.is_empty() {
        status.ended_jobs.push(child);
        pass.is_between_jobs = true;
    }
}

/// By Kubernetes' convention, a status explains itself in `reason` and `message`.
fn cause(served: Served, job: &Value) -> String {
    let stated = ["message", "reason"].map(|field| text(&job["status"][field])).into_iter().find(|it| !it.is_empty());
    stated.map_or_else(|| format!("it ended as {}", served.phase_of(job)), Into::into)
}

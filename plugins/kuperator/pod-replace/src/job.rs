//! The job as a whole: its list of targets, the partition, the roll-up and its end.

use std::collections::{BTreeMap, BTreeSet};

use phasegate_sdk::{Decision, EventType, Result, Timestamp, truncate};

use crate::api::{Detail, Problem, Progress, Reason, Spec, Status};
use crate::pass::Pass;
use crate::target;
use crate::validate::{MAX_NAME_BYTES, MAX_TARGETS};

/// Pending and Processing: starts what the partition allows, and moves each started target on.
pub fn run(mut pass: Pass) -> Result<Decision> {
    let (spec, now) = (&pass.job.spec, pass.whole_second());
    let mut details = follow_spec(spec, stored_details(&pass.job.status), now);
    let mut work = Decision::default();
    if let Err(problem) = spec.check() {
        work.event(EventType::Warning, &problem.reason, &problem.message);
        fail_unfinished(&mut details, &problem, now);
        return conclude(&mut pass, details, Progress::Failed, work);
    }
    start_targets(spec, &mut details, now, &mut work);
    for detail in details.iter_mut().filter(|detail| detail.progress == Progress::Processing) {
        let step = target::advance(&mut pass, detail)?;
        work.append_group(&detail.name, step);
    }
    for time in pass.workloads.values().flatten().filter_map(|workload| workload.next_change) {
        work.wake_at(time);
    }
    let progress = roll_up(pass.job.status.progress, &details);
    conclude(&mut pass, details, progress, work)
}

/// Succeeded and Failed: finishes releasing, and deletes the job when its time is up.
pub fn expire(mut pass: Pass) -> Result<Decision> {
    let job = pass.job;
    let progress = job.status.progress.unwrap_or(Progress::Failed);
    let mut decision = conclude(&mut pass, job.status.target_details.clone(), progress, Decision::default())?;
    let time_to_live = job.spec.time_to_live();
    let expiry = time_to_live.after(job.status.end_time.unwrap_or(pass.whole_second()));
    if pass.cx.now() < expiry {
        decision.wake_at(expiry);
    } else {
        let message = format!("deleting the job, {time_to_live} after it ended");
        decision.event(EventType::Normal, "TTL", message).delete(job.reference());
    }
    Ok(decision)
}

/// The job is being deleted: fails and releases what is unfinished. Empty once that is done.
pub fn abandon(mut pass: Pass) -> Result<Decision> {
    let Some(progress) = pass.job.status.progress else { return Ok(Decision::default()) };
    let mut details = stored_details(&pass.job.status);
    fail_unfinished(&mut details, &Reason::JobDeleted.because("the job was deleted"), pass.whole_second());
    let progress = if progress.is_final() { progress } else { Progress::Failed };
    conclude(&mut pass, details, progress, Decision::default())
}

/// The stored details, with a mark on those that Kuperator's controller started. It never stores the origin's UID, which
/// this plugin does in the write that starts a target.
fn stored_details(status: &Status) -> Vec<Detail> {
    let mut details = status.target_details.clone();
    for detail in &mut details {
        if detail.progress == Progress::Processing && detail.extra_info.origin_uid.is_empty() {
            detail.extra_info.taken_over = "true".into();
        }
    }
    details
}

/// One detail for each target in the spec's order, then those that were edited out of it.
fn follow_spec(spec: &Spec, stored: Vec<Detail>, now: Timestamp) -> Vec<Detail> {
    let (mut removed, kept): (Vec<_>, Vec<_>) = stored.into_iter().partition(Detail::is_removed);
    let mut kept: BTreeMap<_, _> = kept.into_iter().map(|detail| (detail.name.clone(), detail)).collect();
    let mut seen = BTreeSet::new();
    let names = spec.targets.iter().take(MAX_TARGETS).map(|target| truncate(&target.name, MAX_NAME_BYTES));
    let mut details: Vec<_> = names
        .filter(|name| seen.insert(name.clone()))
        .map(|name| kept.remove(&name).unwrap_or(Detail { name, ..Detail::default() }))
        .collect();
    for mut detail in kept.into_values().filter(|detail| detail.progress != Progress::Succeeded) {
        detail.end(Err(Reason::TargetRemoved.because("it is no longer in spec.targets")), now);
        removed.push(detail);
    }
    details.append(&mut removed);
    details
}

fn start_targets(spec: &Spec, details: &mut [Detail], now: Timestamp, work: &mut Decision) {
    let releasing: BTreeSet<_> =
        details.iter().filter(|detail| detail.is_removed()).map(|detail| detail.name.clone()).collect();
    let started = details.iter().filter(|detail| detail.progress != Progress::Pending && !detail.is_removed());
    let mut room = spec.allowed().saturating_sub(started.count());
    for detail in details.iter_mut().filter(|detail| detail.progress == Progress::Pending) {
        if room == 0 {
            work.wait(&detail.name, format!("spec.partition is {}; raise it to go on", spec.allowed()));
        } else if !releasing.contains(&detail.name) {
            (detail.progress, detail.start_time) = (Progress::Processing, Some(now));
            room -= 1;
        }
    }
}

fn fail_unfinished(details: &mut [Detail], problem: &Problem, now: Timestamp) {
    for detail in details.iter_mut().filter(|detail| !detail.progress.is_final()) {
        detail.end(Err(problem.clone()), now);
    }
}

fn roll_up(before: Option<Progress>, details: &[Detail]) -> Progress {
    let targets = || details.iter().filter(|detail| !detail.is_removed()).map(|detail| detail.progress);
    if targets().all(|progress| progress == Progress::Succeeded) {
        // A pod that was replaced before the job began succeeds at once, but the job must pass through Processing.
        if before == Some(Progress::Processing) { Progress::Succeeded } else { Progress::Processing }
    } else if targets().all(Progress::is_final) {
        Progress::Failed
    } else if targets().all(|progress| progress == Progress::Pending) {
        before.unwrap_or(Progress::Pending)
    } else {
        Progress::Processing
    }
}

/// Releases failed targets, and puts the status ahead of all other work.
fn conclude(pass: &mut Pass, mut details: Vec<Detail>, progress: Progress, mut work: Decision) -> Result<Decision> {
    for detail in details.iter_mut().filter(|detail| detail.progress == Progress::Failed && !detail.is_released()) {
        let step = target::release(pass, detail)?;
        work.append_group(&detail.name, step);
    }
    details.retain(|detail| !(detail.is_removed() && detail.is_released()));

    let (stored, now) = (&pass.job.status, pass.whole_second());
    let count = |counts: fn(Progress) -> bool| {
        let count = details.iter().filter(|detail| !detail.is_removed() && counts(detail.progress)).count();
        i32::try_from(count).unwrap_or(i32::MAX)
    };
    let status = Status {
        observed_generation: pass.job.metadata.generation,
        progress: Some(progress),
        start_time: stored.start_time.or(Some(now)),
        end_time: stored.end_time.or(progress.is_final().then_some(now)),
        total_pod_count: count(|_| true),
        succeeded_pod_count: count(|progress| progress == Progress::Succeeded),
        failed_pod_count: count(|progress| progress == Progress::Failed),
        target_details: details,
    };
    let mut decision = Decision::default();
    if status != *stored {
        decision.set_status(&status);
    }
    decision.append(work);
    Ok(decision)
}

//! Creates the tasks that are ready, as far as approvals and `maxParallelism` allow.

use std::cmp::Reverse;

use kuscia::app_image::AppImage;
use kuscia::task::ScheduleConfig;
use phasegate_sdk::{Decision, Duration, Needs, Object, Result, Verb};

use crate::job::WrittenTask;
use crate::pass::Pass;
use crate::{approval, tasks};

/// The condition that is False while a task cannot be created. Its reason is that task's ID.
pub const HELD: &str = "TasksCreated";
/// Task input that one decision may carry. The other ready tasks follow in the next.
const MAX_BATCH_BYTES: usize = 2 << 20;

/// What stands between a ready task and its creation.
enum Obstacle {
    /// With how long it may last.
    Transient(String, Duration),
    Permanent(String),
}

/// The creations and waits, or why the job must fail.
pub fn start(pass: &mut Pass, mut ready: Vec<&WrittenTask>, mut active: usize) -> Result<Result<Decision, String>> {
    // An edit can add a party, whose tasks then wait for its answer.
    approval::is_complete(pass);
    let slots = pass.job.spec.max_parallelism.unwrap_or(1) as usize;
    let (mut decision, mut attempts, mut batch_bytes) = (Decision::default(), Vec::new(), 0);
    ready.sort_by_key(|task| Reverse(task.priority));
    for task in ready {
        if let Some(reason) = task.domains().find_map(|domain| approval::awaited(pass, domain)) {
            decision.wait_for(Needs::Approval, &task.task_id, format!("{} waits: {reason}", task.alias));
            continue;
        }
        let doing = if active >= slots || batch_bytes > MAX_BATCH_BYTES {
            format!("waits for a free slot; maxParallelism is {slots}")
        } else {
            // A task that is held up keeps its slot, so that priority still decides the order.
            (active, batch_bytes) = (active + 1, batch_bytes + task.task_input_config.len());
            let obstacle = match create(pass, task, &mut decision)? {
                Some(Obstacle::Permanent(cause)) => {
                    return Ok(Err(format!("task {} cannot be created: {cause}", task.alias)));
                }
                Some(Obstacle::Transient(reason, limit)) => Some((reason, limit)),
                None => None,
            };
            attempts.push((task, obstacle.clone()));
            obstacle.map_or(tasks::UNDER_WAY.into(), |(reason, _)| reason)
        };
        decision.wait(&task.task_id, format!("{} {doing}", task.alias));
    }

    // One task is timed at a time. Its time runs on through a pass that shows no obstacle, as after a restart.
    let conditions = &mut pass.status.conditions;
    let timed = conditions.find(HELD, false).map(|held| held.reason.clone()).unwrap_or_default();
    let held = attempts.iter().find(|(task, _)| task.task_id == timed).or_else(|| {
        conditions.remove(HELD);
        attempts.iter().find(|(_, obstacle)| obstacle.is_some())
    });
    if let Some((task, Some((reason, limit)))) = held {
        conditions.deny(HELD, &task.task_id, reason, pass.now);
        let since = conditions.find(HELD, false).and_then(|held| held.last_transition_time);
        let deadline = limit.after(since.unwrap_or(pass.now));
        if pass.now >= deadline {
            return Ok(Err(format!("task {} was not created within {limit}: it {reason}", task.alias)));
        }
        decision.wake_at(deadline);
    }
    Ok(Ok(decision))
}

fn create(pass: &Pass, task: &WrittenTask, decision: &mut Decision) -> Result<Option<Obstacle>> {
    let (cx, id, lifecycle) = (pass.cx, &task.task_id, task.schedule_config.lifecycle());
    if let Some(holder) = cx.get::<Object>(&kuscia::task_kind(), pass.job.metadata.namespace.as_deref(), id)? {
        return Ok(Some(if holder.is_deleting() {
            // Its pods' grace period may be longer than a short lifecycle.
            let limit = lifecycle.max(ScheduleConfig::default().lifecycle());
            Obstacle::Transient("waits for its earlier run to be cleaned up".into(), limit)
        } else {
            let owner = holder.controller().map_or("no job".into(), |owner| format!("job {}", owner.name));
            Obstacle::Permanent(format!("KusciaTask {id} exists and belongs to {owner}; choose another taskID"))
        }));
    }
    let mut app_image = None;
    if tasks::needs_app_image(task) {
        app_image = AppImage::get(cx, &task.app_image)?;
        if app_image.is_none() {
            let reason = format!("waits for AppImage {} to be created", task.app_image);
            return Ok(Some(Obstacle::Transient(reason, lifecycle)));
        }
    }
    let mut creation = Decision::default();
    creation.create(tasks::build(pass.job, task, app_image.as_deref())?);
    decision.append_group(id, creation);
    // AlreadyExists proves nothing, as it may answer a repeat of our own request. The read above will tell.
    let refusal = cx.refused().iter().find(|refusal| refusal.verb == Verb::Create && refusal.target.name == *id);
    Ok(refusal.map(|refusal| match refusal.code {
        422 => Obstacle::Permanent(refusal.message.clone()),
        _ => Obstacle::Transient(format!("cannot be created yet: {}", refusal.message), lifecycle),
    }))
}

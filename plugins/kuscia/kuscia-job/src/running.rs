//! Running: start tasks as their dependencies succeed, and conclude from their results.

use std::cmp::Reverse;

use kuscia::app_image::AppImage;
use kuscia::task::Phase as TaskPhase;
use phasegate_sdk::{Decision, Object, Result, Verb, json};

use crate::job::{Phase, ScheduleMode, Task, WrittenTask};
use crate::pass::Pass;
use crate::tasks::{self, LiveTask};
use crate::{approval, validation};

/// Task input that one decision may carry. The other ready tasks follow in the next.
const MAX_BATCH_BYTES: usize = 2 << 20;

pub fn handle(mut pass: Pass) -> Result<Decision> {
    let (job, spec) = (pass.job, &pass.job.spec);
    // The spec may have been edited since it was admitted.
    if let Err(error) = validation::check(spec) {
        return Ok(validation::reject(pass, &error));
    }
    if spec.tasks.iter().any(|task| task.task_id.is_empty()) {
        let tasks: Vec<_> = spec.tasks.iter().map(|task| tasks::with_id(job, task)).collect();
        let mut decision = Decision::default();
        decision.patch(job.reference(), json!({"spec": {"tasks": tasks}}));
        return Ok(decision);
    }
    let live = tasks::observe(&mut pass)?;
    let active = pass.status.task_status.values().filter(|phase| !phase.is_finished()).count();
    let unstarted: Vec<_> = spec.tasks.iter().filter(|task| phase_of(&pass, task).is_none()).collect();
    let ready: Vec<_> = unstarted.iter().copied().filter(|task| unmet(&pass, task).is_empty()).collect();
    let failed = spec.tasks.iter().find(|task| !task.tolerable && phase_of(&pass, task) == Some(TaskPhase::Failed));
    match failed {
        None if active == 0 && unstarted.is_empty() => {
            pass.status.completion_time = Some(pass.now);
            Ok(pass.enter(Phase::Succeeded))
        }
        Some(task) if spec.schedule_mode == ScheduleMode::Strict || (active == 0 && ready.is_empty()) => {
            let cause = find(&live, task).map(|live| &*live.object.status.message).filter(|cause| !cause.is_empty());
            let message = format!("task {} failed: {}", task.alias, cause.unwrap_or("it gave no reason"));
            Ok(pass.enter_because(Phase::Failed, "TaskFailed", &message))
        }
        _ => schedule(pass, &live, ready, active),
    }
}

/// What stands between a ready task and its creation.
enum Obstacle {
    Passing(String),
    Lasting(String),
}

fn schedule(mut pass: Pass, live: &[LiveTask], mut ready: Vec<&WrittenTask>, mut active: usize) -> Result<Decision> {
    let spec = &pass.job.spec;
    // An edit can add a party, whose tasks then wait for its answer.
    approval::is_complete(&mut pass);
    let mut decision = pass.write();
    let slots = spec.max_parallelism.unwrap_or(1) as usize;
    let mut batch_bytes = 0;
    ready.sort_by_key(|task| Reverse(task.priority));
    for task in ready {
        let doing = if let Some(reason) = task.domains().find_map(|domain| approval::awaited(&pass, domain)) {
            format!("waits: {reason}")
        } else if active >= slots || batch_bytes > MAX_BATCH_BYTES {
            format!("waits for a free slot; maxParallelism is {slots}")
        } else {
            match start(&pass, task, &mut decision)? {
                Some(Obstacle::Lasting(cause)) => {
                    let message = format!("task {} cannot be created: {cause}", task.alias);
                    return Ok(pass.enter_because(Phase::Failed, "CreateTaskFailed", &message));
                }
                obstacle => {
                    // A task that is held up keeps its slot, so that priority still decides the order.
                    (active, batch_bytes) = (active + 1, batch_bytes + task.task_input_config.len());
                    if let Some(Obstacle::Passing(reason)) = obstacle { reason } else { "is starting".into() }
                }
            }
        };
        decision.wait(&task.task_id, format!("{} {doing}", task.alias));
    }
    for task in &spec.tasks {
        let doing = match (phase_of(&pass, task), find(live, task), unmet(&pass, task)) {
            (Some(phase), Some(live), _) if !phase.is_finished() => live.activity(),
            (None, _, unmet) if !unmet.is_empty() => format!("waits for {}", unmet.join(", ")),
            _ => continue,
        };
        decision.wait(&task.task_id, format!("{} {doing}", task.alias));
    }
    Ok(decision)
}

fn start(pass: &Pass, task: &WrittenTask, decision: &mut Decision) -> Result<Option<Obstacle>> {
    let (cx, id) = (pass.cx, &task.task_id);
    if let Some(holder) = cx.get::<Object>(&kuscia::task_kind(), pass.job.metadata.namespace.as_deref(), id)? {
        return Ok(Some(if holder.is_deleting() {
            Obstacle::Passing("waits for its earlier run to be cleaned up".into())
        } else {
            let owner = holder.controller().map_or("no job".into(), |owner| format!("job {}", owner.name));
            Obstacle::Lasting(format!("KusciaTask {id} exists and belongs to {owner}; choose another taskID"))
        }));
    }
    let mut app_image = None;
    if tasks::needs_app_image(task) {
        app_image = AppImage::get(cx, &task.app_image)?;
        if app_image.is_none() {
            return Ok(Some(Obstacle::Passing(format!("waits for AppImage {} to be created", task.app_image))));
        }
    }
    let mut creation = Decision::default();
    creation.create(tasks::build(pass.job, task, app_image.as_ref())?);
    decision.append_group(id, creation);
    // AlreadyExists proves nothing, as it may answer a repeat of our own request. The read above will tell.
    let refusal = cx.refused().iter().find(|refusal| refusal.verb == Verb::Create && refusal.target.name == *id);
    Ok(refusal.map(|refusal| match refusal.code {
        422 => Obstacle::Lasting(refusal.message.clone()),
        _ => Obstacle::Passing(format!("cannot be created yet: {}", refusal.message)),
    }))
}

fn phase_of(pass: &Pass, task: &Task) -> Option<TaskPhase> {
    pass.status.task_status.get(&task.task_id).copied()
}

fn find<'a>(live: &'a [LiveTask], task: &Task) -> Option<&'a LiveTask> {
    live.iter().find(|live| live.object.name() == task.task_id)
}

/// The dependencies that have not succeeded, as a wait names them.
fn unmet(pass: &Pass, task: &Task) -> Vec<String> {
    let spec = &pass.job.spec;
    let dependencies =
        task.dependencies.iter().filter_map(|alias| spec.position(alias)).map(|index| &spec.tasks[index]);
    let unmet = dependencies.filter_map(|dependency| match phase_of(pass, dependency) {
        Some(TaskPhase::Succeeded) => None,
        Some(TaskPhase::Failed) => Some(format!("{} (failed)", dependency.alias)),
        _ => Some(dependency.alias.clone()),
    });
    unmet.collect()
}

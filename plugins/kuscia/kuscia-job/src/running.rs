//! Running: start tasks as their dependencies succeed, and conclude from their results.

use kuscia::task::Phase as TaskPhase;
use phasegate_sdk::{Decision, Result, json};

use crate::job::{Phase, ScheduleMode, Task};
use crate::pass::Pass;
use crate::scheduling;
use crate::tasks::{self, LiveTask};

pub fn handle(mut pass: Pass) -> Result<Decision> {
    let (job, spec) = (pass.job, &pass.job.spec);
    if spec.tasks.iter().any(|task| task.task_id.is_empty()) {
        let tasks: Vec<_> = spec.tasks.iter().map(|task| tasks::with_id(job, task)).collect();
        let mut decision = Decision::default();
        decision.patch(job.reference(), json!({"spec": {"tasks": tasks}}));
        return Ok(decision);
    }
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
            let cause = find(&pass, task).map(|live| &*live.object.status.message).filter(|cause| !cause.is_empty());
            let message = format!("task {} failed: {}", task.alias, cause.unwrap_or("it gave no reason"));
            Ok(pass.enter_because(Phase::Failed, "TaskFailed", &message))
        }
        _ => Ok(match scheduling::start(&mut pass, ready, active)? {
            Ok(starts) => {
                let mut decision = pass.write();
                decision.append(starts).append(watch(&pass));
                decision
            }
            Err(message) => pass.enter_because(Phase::Failed, "CreateTaskFailed", &message),
        }),
    }
}

/// Says what the other tasks do, and stops those that were edited out of the spec.
fn watch(pass: &Pass) -> Decision {
    let (spec, mut decision) = (&pass.job.spec, Decision::default());
    for task in &spec.tasks {
        let doing = match (phase_of(pass, task), find(pass, task), unmet(pass, task)) {
            (Some(phase), Some(live), _) if !phase.is_finished() => live.activity(),
            (None, _, unmet) if !unmet.is_empty() => format!("waits for {}", unmet.join(", ")),
            _ => continue,
        };
        decision.wait(&task.task_id, format!("{} {doing}", task.alias));
    }
    for live in pass.tasks.iter().filter(|live| spec.tasks.iter().all(|task| task.task_id != live.object.name())) {
        decision.append(live.stop(pass, "it was edited out of the spec"));
    }
    decision
}

fn phase_of(pass: &Pass, task: &Task) -> Option<TaskPhase> {
    pass.status.task_status.get(&task.task_id).copied()
}

fn find<'a>(pass: &Pass<'a>, task: &Task) -> Option<&'a LiveTask> {
    pass.tasks.iter().find(|live| live.object.name() == task.task_id)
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

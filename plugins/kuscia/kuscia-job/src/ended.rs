//! Jobs that start no more tasks: suspended, completed or deleted.

use kuscia::names;
use kuscia::task::Phase as TaskPhase;
use phasegate_sdk::{Decision, Duration, Result, json};

use crate::pass::Pass;
use crate::{commands, tasks};

pub fn suspend(mut pass: Pass) -> Result<Decision> {
    let mut decision = stop_tasks(&mut pass)?;
    decision.append(pass.write()).wait("", format!("suspended; label it {}=Restart to go on", commands::STAGE));
    Ok(decision)
}

/// Stops the tasks and records the time. When the job has been kept long enough, deletes it.
pub fn complete(mut pass: Pass) -> Result<Decision> {
    let Some(completed) = pass.status.completion_time else {
        let mut decision = stop_tasks(&mut pass)?;
        pass.status.completion_time = Some(pass.now);
        decision.append(pass.write());
        return Ok(decision);
    };
    let mut decision = Decision::default();
    let hours = u64::from(pass.cx.settings().retention_hours);
    if hours > 0 {
        let expiry = Duration::from_secs(hours * 3600).after(completed);
        if pass.now < expiry {
            decision.wake_at(expiry)
        } else {
            decision.delete(pass.job.reference())
        };
    }
    Ok(decision)
}

/// Deletes the tasks and waits for them, so that the job's name and task IDs are free once it is gone.
pub fn finalize(pass: &Pass) -> Result<Option<Decision>> {
    // `kubectl delete --cascade=orphan` sets this finalizer until the tasks have lost their owner.
    if pass.job.metadata.finalizers.iter().any(|finalizer| finalizer == "orphan") {
        return Ok(None);
    }
    let mut decision = Decision::default();
    for task in tasks::list(pass)?.iter().map(|task| &task.object) {
        if task.controller().is_some_and(|owner| owner.uid == pass.job.metadata.uid) {
            if !task.is_deleting() {
                decision.delete(task.reference());
            }
            decision.wait(task.name(), "its pods, Services and ConfigMaps are being deleted");
        }
    }
    Ok(Some(decision).filter(|decision| !decision.waits.is_empty()))
}

/// Fails each unfinished task. Its own plugin then fails its parties and deletes its pods.
fn stop_tasks(pass: &mut Pass) -> Result<Decision> {
    let mut decision = Decision::default();
    let message = format!("its job ended it: {}", pass.status.message);
    for task in tasks::observe(pass)? {
        if !task.phase().is_finished() && !task.object.is_deleting() {
            let stopped = json!({
                "phase": TaskPhase::Failed,
                "reason": names::JOB_STOPPED,
                "message": message,
                "lastReconcileTime": pass.now,
            });
            decision.patch_status(task.object.reference(), stopped);
            pass.status.task_status.insert(task.object.name().into(), TaskPhase::Failed);
        }
    }
    for refusal in pass.cx.refused() {
        decision.wait(&refusal.target.name, format!("cannot be stopped yet: {}", refusal.message));
    }
    Ok(decision)
}

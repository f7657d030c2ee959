//! Jobs that start no more tasks: suspended, completed or deleted.

use phasegate_sdk::{Decision, Duration, Job};

use crate::pass::Pass;
use crate::tasks::LiveTask;
use crate::{KusciaJob, commands};

pub fn suspend(pass: &Pass) -> Decision {
    let mut decision = stop_tasks(pass);
    decision.wait("", format!("suspended; label it {}=Restart to go on", commands::STAGE));
    decision
}

/// Stops the tasks and records the time. When the job has been kept long enough, deletes it.
pub fn complete(mut pass: Pass) -> Decision {
    if !pass.tasks.iter().any(LiveTask::is_active) {
        pass.status.completion_time.get_or_insert(pass.now);
    }
    let mut decision = stop_tasks(&pass);
    let hours = u64::from(pass.cx.settings().retention_hours);
    if let Some(completed) = pass.status.completion_time.filter(|_| hours > 0) {
        let expiry = Duration::from_secs(hours * 3600).after(completed);
        if pass.now < expiry {
            decision.wake_at(expiry)
        } else {
            decision.delete(pass.job.reference())
        };
    }
    decision
}

/// Deletes the tasks and waits for them, so that the job's name and task IDs are free once it is gone.
pub fn finalize(job: &Job<KusciaJob>, tasks: &[LiveTask]) -> Option<Decision> {
    // `kubectl delete --cascade=orphan` sets this finalizer until the tasks have lost their owner.
    let is_orphaning = job.has_finalizer("orphan");
    let mut decision = Decision::default();
    for task in tasks {
        let (object, mut ending) = (&task.object, task.release());
        if !is_orphaning && object.controller().is_some_and(|owner| owner.uid == job.metadata.uid) {
            if !object.is_deleting() {
                ending.delete(object.reference());
            }
            ending.wait(object.name(), "its pods, Services and ConfigMaps are being deleted");
        }
        decision.append_group(object.name(), ending);
    }
    Some(decision).filter(|decision| *decision != Decision::default())
}

fn stop_tasks(pass: &Pass) -> Decision {
    let mut decision = pass.write();
    for task in pass.tasks {
        decision.append(task.stop(pass, &pass.status.message));
    }
    decision
}

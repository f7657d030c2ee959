//! Keeps what each task was made from, and says when the spec has come to differ from that.
//!
//! A task is held by the job's finalizer until the job has stored both that and its result.

use kuscia::task::Phase as TaskPhase;
use kuscia::{TASK_FINALIZER, edits};
use phasegate_sdk::{Decision, Job, Labels, json};

use crate::job::{Phase, WrittenTask};
use crate::tasks::LiveTask;
use crate::{KusciaJob, tasks};

/// On a task, the digest of its entry in the job. On a job, those of its finished tasks, by ID.
pub const MADE_FROM: &str = "phasegate.dev/made-from";

/// Covers what reaches the KusciaTask. An edit to the other fields always applies.
pub fn digest(job: &Job<KusciaJob>, task: &WrittenTask) -> String {
    let (initiator, written) = (&job.spec.initiator, &task.json);
    edits::digest(&json!([
        initiator,
        task.app_image,
        task.task_input_config,
        written["scheduleConfig"],
        written["parties"]
    ]))
}

/// It goes by the stored status, so it can follow any decision.
pub fn follow(job: &Job<KusciaJob>, tasks: &[LiveTask]) -> Decision {
    let result = |id: &str| job.status.task_status.get(id).copied().filter(|phase| phase.is_finished());
    let stored: Labels = job.annotation(MADE_FROM).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let (mut finished, mut decision) = (stored.clone(), Decision::default());
    finished.retain(|id, _| result(id).is_some());
    for task in tasks {
        let (object, id) = (&task.object, task.object.name());
        let (digest, has_result) = (object.annotation(MADE_FROM), result(id) == Some(task.phase()));
        finished.extend(digest.filter(|_| has_result).map(|digest| (id.into(), digest.into())));
        let is_recorded = has_result && stored.get(id).map(String::as_str) == digest;
        // Until its own plugin has let go, a deleted task may yet turn out to have succeeded.
        let is_dropped = object.is_deleting()
            && !object.has_finalizer(TASK_FINALIZER)
            && task.phase() != TaskPhase::Succeeded
            && !job.status.task_status.contains_key(id);
        if is_recorded || is_dropped {
            decision.append_group(id, task.release());
        }
    }
    if finished != stored {
        let text = (!finished.is_empty()).then(|| json!(finished).to_string());
        decision.patch(job.reference(), json!({"metadata": {"annotations": {MADE_FROM: text}}}));
    }
    decision.append(edits::report(job, unapplied(job, tasks, &finished).as_deref()));
    decision
}

fn unapplied(job: &Job<KusciaJob>, tasks: &[LiveTask], finished: &Labels) -> Option<String> {
    job.spec.tasks.iter().find_map(|task| {
        let (id, alias) = (tasks::id(job, task), &task.alias);
        let live = tasks.iter().find(|live| live.object.name() == id && !live.object.is_deleting());
        let made_from =
            live.and_then(|live| live.object.annotation(MADE_FROM)).or(finished.get(&id).map(String::as_str));
        let how = if made_from.is_some_and(|made_from| made_from != digest(job, task)) {
            "edited after its KusciaTask was created"
        } else if job.status.phase == Some(Phase::Succeeded) && !job.status.task_status.contains_key(&id) {
            "added after the job had ended"
        } else {
            return None;
        };
        let has_succeeded = job.status.task_status.get(&id) == Some(&TaskPhase::Succeeded);
        let is_over = has_succeeded || job.status.phase.is_some_and(Phase::is_final);
        let remedy = if is_over { "create another job with it" } else { "send the job Suspend and then Restart" };
        Some(format!("task {alias} was {how}, and the edit was not applied; undo it, or {remedy}"))
    })
}

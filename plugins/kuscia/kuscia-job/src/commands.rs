//! Commands, which users give in a label. The label stays, so each must be harmless when seen again.

use kuscia::{key, status, task};
use phasegate_sdk::{Decision, Job, Verb, json};

use crate::job::Phase;
use crate::pass::Pass;
use crate::tasks::LiveTask;
use crate::{KusciaJob, approval, validation};

pub const STAGE: &str = key!("job-stage");
const TRIGGER: &str = key!("job-stage-trigger");
const VERSION: &str = key!("job-stage-version");

#[derive(Clone, Copy, Debug, PartialEq)]
enum Command {
    Create,
    Start,
    Stop,
    Cancel,
    Suspend,
    Restart,
}

impl Command {
    fn parse(label: &str) -> Option<Self> {
        let all = [Self::Create, Self::Start, Self::Stop, Self::Cancel, Self::Suspend, Self::Restart];
        all.into_iter().find(|command| format!("{command:?}") == label)
    }
}

/// The decision for the job's command, or `None` if that leaves nothing to do.
pub fn obey(mut pass: Pass) -> Option<Decision> {
    let job = pass.job;
    let phase = job.status.phase.filter(|phase| *phase != Phase::Initialized && !phase.is_final());
    let (Some(phase), Some(command)) = (phase, job.label(STAGE).and_then(Command::parse)) else { return None };
    pass.set_stage(&format!("Job{command:?}StageSucceeded"));
    match (command, phase) {
        (Command::Start, _) if pass.status != job.status => Some(pass.write()),
        (Command::Stop, _) if phase != Phase::Failed => Some(enter(pass, command, Phase::Failed)),
        (Command::Cancel, _) => Some(enter(pass, command, Phase::Cancelled)),
        (Command::Suspend, Phase::Running) => Some(enter(pass, command, Phase::Suspended)),
        (Command::Restart, _) if is_invalid(job) => None,
        // A task that is being stopped may yet turn out to have succeeded.
        (Command::Restart, Phase::Failed | Phase::Suspended) if pass.tasks.iter().any(LiveTask::is_active) => None,
        (Command::Restart, Phase::Failed | Phase::Suspended) => Some(restart(pass)),
        // Left as it is, the label would restart the job each time it failed.
        (Command::Restart, _) => Some(reset_label(job)),
        _ => None,
    }
}

/// Tells the user of a command that will never be carried out.
pub fn explain_ignored(job: &Job<KusciaJob>, decision: &mut Decision) {
    let is_open = job.status.phase.is_none_or(|phase| !phase.is_final());
    let Some(label) = job.label(STAGE).filter(|label| is_open && !label.is_empty()) else { return };
    let reason = match Command::parse(label) {
        None => "is no command; use Start, Stop, Suspend, Restart or Cancel",
        Some(Command::Restart) if is_invalid(job) => "is ignored because the spec was invalid; create a new job",
        Some(_) => return,
    };
    decision.wait("", format!("{STAGE}={label} {reason}"));
}

fn is_invalid(job: &Job<KusciaJob>) -> bool {
    job.status.conditions.find(validation::CONDITION, false).is_some()
}

fn enter(pass: Pass, command: Command, phase: Phase) -> Decision {
    let sender = pass.job.label(TRIGGER).filter(|sender| !sender.is_empty()).unwrap_or(&pass.job.spec.initiator);
    pass.enter_because(phase, &format!("{command:?}By:{sender}"), &format!("{sender} sent the command {command:?}"))
}

fn restart(mut pass: Pass) -> Decision {
    let mut decision = Decision::default();
    if let Some(refusal) = pass.cx.refused().iter().find(|refusal| refusal.verb == Verb::Delete && refusal.code != 404)
    {
        let mut stuck = pass.clone();
        stuck.set_stage("JobRestartStageFailed");
        stuck.status.message = status::brief(&format!("cannot restart: {}", refusal.message));
        decision.append(stuck.write()).wait(&refusal.target.name, stuck.status.message);
    }
    for task in pass.tasks {
        if task.phase() != task::Phase::Succeeded && !task.object.is_deleting() {
            decision.delete(task.object.reference());
        }
    }
    pass.status.task_status.retain(|_, phase| *phase == task::Phase::Succeeded);
    pass.status.completion_time = None;
    let phase = if approval::is_complete(&mut pass) { Phase::Running } else { Phase::AwaitingApproval };
    decision.append(enter(pass, Command::Restart, phase));
    decision
}

fn reset_label(job: &Job<KusciaJob>) -> Decision {
    let version = job.label(VERSION).and_then(|version| version.parse::<u64>().ok()).unwrap_or(0).saturating_add(1);
    let labels = json!({STAGE: "Start", TRIGGER: job.spec.initiator, VERSION: version.to_string()});
    let mut decision = Decision::default();
    decision.patch(job.reference(), json!({"metadata": {"labels": labels}}));
    decision
}

//! Puts a Campaign's state into its phase and into words.

use phasegate_sdk::Needs;

use crate::pass::{Hindrance, Pass};
use crate::status::{Phase, StepStatus};

pub fn describe(pass: &mut Pass) {
    (pass.status.phase, pass.status.message) = phase(pass);
    if let Some(Hindrance::Invalid(why) | Hindrance::Unavailable(why)) = &pass.hindrance
        && (pass.status.job.is_some() || pass.status.phase == Phase::Waiting)
    {
        pass.after_status.wait_for(Needs::Repair, "", why);
    }
    if let Some(schedule) = &pass.status.schedule
        && matches!(pass.status.phase, Phase::Idle | Phase::Failed)
        && pass.hindrance.is_none()
    {
        pass.status.message += &format!("; the next run is due at {}", schedule.next);
    }
    pass.status.steps.iter_mut().for_each(|step| step.message = counts(step));
}

fn phase(pass: &Pass) -> (Phase, String) {
    let (run, number) = (&pass.status.run, pass.status.run.number);
    match (&pass.status.job, &pass.hindrance) {
        (Some(child), _) if !child.stop.is_empty() => {
            (Phase::Stopping, format!("waits for {} to stop: {}", child.title(), child.stop))
        }
        (None, Some(Hindrance::Invalid(why))) => (Phase::Failed, why.clone()),
        _ if pass.is_paused() && pass.is_active() => (Phase::Paused, "`phasegate job resume` continues it".into()),
        (None, Some(Hindrance::Unavailable(why))) => (Phase::Waiting, why.clone()),
        (Some(child), _) => (Phase::Running, format!("run {number} is at {}", child.title())),
        _ if pass.is_run_open()
            && (run.phase == Phase::Running || pass.is_between_jobs || run.not_before.is_some()) =>
        {
            (Phase::Running, format!("run {number} is between two jobs"))
        }
        _ if !pass.is_run_current() => {
            let spec = &pass.campaign.spec;
            let more = match spec.schedule {
                None => "; `phasegate job retry --all` runs them",
                Some(_) if spec.new_nodes => ", so late nodes wait too",
                Some(_) => "",
            };
            (Phase::Idle, format!("these steps have not run yet{more}"))
        }
        _ if run.phase != Phase::Succeeded => (Phase::Failed, format!("run {number}: {}", run.message)),
        _ => {
            let failed: u32 = pass.status.steps.iter().map(|step| step.failed).sum();
            let failed = if failed == 0 { String::new() } else { format!(" with {failed} of its nodes failed") };
            let standing = if pass.campaign.spec.new_nodes { ", and waits for new nodes" } else { "" };
            let phase = if pass.is_active() { Phase::Idle } else { Phase::Succeeded };
            (phase, format!("run {number} has succeeded{failed}{standing}"))
        }
    }
}

fn counts(step: &StepStatus) -> String {
    let counts = [(step.done, "done"), (step.failed, "failed"), (step.offline, "offline")];
    let words: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    if words.is_empty() && step.phase == Phase::Skipped { "no node is left for it".into() } else { words.join(", ") }
}

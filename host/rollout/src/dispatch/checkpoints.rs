//! Which of a task's steps disturb its node, and so before which of them it is checked again.

use phasegate_contract::actions::Backup;
use phasegate_contract::{HostAction, Next, Run, Step, StepOutcome, StepResult, Timestamp};

/// The first step that disturbs the node, and the first after each wait for an approval, a drain or a backup.
///
/// No later step is one: a node that is half changed is better finished than held.
pub(crate) fn checkpoints(steps: &[Step]) -> Vec<String> {
    let (mut names, mut is_due) = (Vec::new(), true);
    for step in success_path(steps).filter(|step| !step.cleanup) {
        match step.run {
            _ if step.is_approval() => is_due = true,
            _ if step.is_preparation() => {}
            Run::Host(HostAction::WaitReady { .. } | HostAction::Uncordon) => {}
            Run::Host(HostAction::Label { .. } | HostAction::Lock) => {}
            _ => {
                names.extend(is_due.then(|| step.name.clone()));
                is_due = step.is::<Backup>() || matches!(step.run, Run::Host(_));
            }
        }
    }
    names
}

/// The steps that run if none fails.
fn success_path(steps: &[Step]) -> impl Iterator<Item = &Step> {
    std::iter::successors(steps.first(), |step| {
        match Next::after(steps, &[StepResult::new(&step.name, StepOutcome::Succeeded, Timestamp::UNIX_EPOCH)]) {
            Next::Run(index) => Some(&steps[index]),
            Next::End(_) => None,
        }
    })
}

//! Steps whose output can say that the node has no need of the task.

use phasegate_contract::{Edge, Run, Step, StepOutcome, StepResult};

use super::stored::has_skip_mark;

/// Checks that a step which may skip its node comes before anything that would then be left half done.
pub fn check_skips(steps: &[Step]) -> Result<(), String> {
    for (index, step) in steps.iter().enumerate() {
        let name = &step.name;
        // The host would take the mark off, and so run something that the grants were never asked about.
        if has_skip_mark(step) {
            return Err(format!("step {name:?} has the mark that the host stores for maySkip; set maySkip instead"));
        }
        if step.may_skip {
            check_skip(step, &steps[..index]).map_err(|why| format!("step {name:?} cannot have maySkip: {why}"))?;
        }
    }
    Ok(())
}

fn check_skip(step: &Step, earlier: &[Step]) -> Result<(), String> {
    let leads_on = matches!(step.on_success, None | Some(Edge::Next));
    match earlier.iter().find(|step| !step.is_preparation()) {
        _ if !matches!(step.run, Run::Agent { .. } | Run::Pod { .. }) => Err("only an agent or a pod can skip".into()),
        _ if !leads_on || !matches!(step.on_failure, None | Some(Edge::Next | Edge::Fail)) => {
            Err("it must lead to the next step, or after a failure may fail the task".into())
        }
        _ if step.cleanup || !step.is_preparation() => Err("it must be a preparation step, and no cleanup".into()),
        Some(change) => Err(format!("it follows {:?}, which is not a preparation step or has a goto", change.name)),
        None => Ok(()),
    }
}

/// The text with which one of these stored steps has skipped the node.
pub(crate) fn skip_reason<'a>(steps: &[Step], results: &'a [StepResult]) -> Option<&'a str> {
    results.iter().filter(|result| result.outcome == StepOutcome::Succeeded).find_map(|result| {
        let reason = result.output.get("skip")?.as_str().map(str::trim).filter(|text| !text.is_empty())?;
        steps.iter().any(|step| step.name == result.name && has_skip_mark(step)).then_some(reason)
    })
}

//! The steps of one node.

use phasegate_sdk::actions::Command;
use phasegate_sdk::{Edge, Step};

use crate::script;
use crate::spec::{Program, Spec};

const CHECK: &str = "Check";
pub const RUN: &str = "Run";
const VERIFY: &str = "Verify";
const UNDO: &str = "Undo";

pub fn plan(spec: &Spec, job: &str, node: &str) -> Vec<Step> {
    let step = |name: &str, program: &Program, repeatable: bool, skip_exit_codes: &[u8]| {
        if program.command.is_empty() {
            let env = [("PHASEGATE_NODE", node), ("PHASEGATE_JOB", job), ("PHASEGATE_STEP", name)];
            return Step::pod(name, script::pod(program, skip_exit_codes, &env));
        }
        let mut command = Command::new(&program.command, program.args.clone());
        (command.repeatable, command.skip_exit_codes) = (repeatable, skip_exit_codes.to_vec());
        Step::agent(name, command)
    };
    // The check and the verification only look, so a crash may repeat them in any job.
    let check = spec.check.as_ref().map(|check| {
        let step = step(CHECK, &check.program, true, &check.skip_exit_codes);
        if check.skip_exit_codes.is_empty() { step.preparation() } else { step.may_skip() }
    });
    let mut change = vec![step(RUN, &spec.run, spec.repeatable, &[])];
    change.extend(spec.verify.as_ref().map(|verify| step(VERIFY, verify, true, &[])));
    if let Some(undo) = &spec.undo {
        change.iter_mut().for_each(|step| step.on_failure = Some(Edge::Goto(UNDO.into())));
        if let Some(last) = change.last_mut() {
            last.on_success = Some(Edge::Succeed);
        }
        change.push(step(UNDO, undo, spec.repeatable, &[]).on_success(Edge::Fail).cleanup());
    }
    check.into_iter().chain(change).collect()
}

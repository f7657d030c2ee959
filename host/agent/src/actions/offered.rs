//! `phasegate/command`: runs one of the commands that the agent's configuration offers.

use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, ensure};
use phasegate_api::NodeTask;
use phasegate_contract::actions::{Command, Exited};
use phasegate_contract::{Step, truncate};

use super::program::{End, Program};
use crate::offer::{MAX_NAME_BYTES, Offer};
use crate::protocol::{Attempt, Outcome};
use crate::{Agent, exited};

/// The node's offer, if it covers this use of the command.
pub(super) fn find<'a>(agent: &'a Agent, command: &Command, task: &NodeTask, step: &Step) -> Result<&'a Offer> {
    let (name, offers) = (truncate(&command.name, MAX_NAME_BYTES), &agent.config.commands);
    let offer = offers.get(&command.name).with_context(|| {
        let names = offers.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let names = if names.is_empty() { "none" } else { &names };
        format!("the node does not offer the command {name:?}; `commands` in its agent's configuration has {names}")
    })?;
    offer.allow(&command.args).with_context(|| format!("the node refuses the arguments of {name}"))?;
    if offer.disruptive {
        let is_disruptive = format!("the node's configuration counts {name} as disruptive");
        ensure!(task.spec.disruptive, "{is_disruptive}, and the task is not");
        ensure!(task.may_disrupt_in(step), "{is_disruptive}, so it cannot run before the task's drain and checkpoint");
    }
    Ok(offer)
}

pub(super) async fn run(agent: &Agent, offer: &Offer, command: &Command, attempt: &Attempt<'_>) -> Outcome {
    let name = &command.name;
    let mut program = Program {
        name,
        command: offer.run.command(&agent.host),
        input: String::new(),
        timeout: offer.timeout.unwrap_or(agent.config.action_timeout),
        is_repeatable: offer.repeatable && command.repeatable,
        // Two streams would be read in an order that differs between nodes.
        has_one_stream: true,
    };
    program.command.args(&command.args);
    let without_code = match program.run(agent, attempt).await {
        Ok(End::Exited(output)) => match output.status.code().and_then(|code| code.try_into().ok()) {
            Some(code) => return exited::outcome(command, code, output.tail),
            None => {
                let signal = output.status.signal().unwrap_or_default();
                Outcome::failed(format!("{name} was ended by signal {signal}{}", output.said()))
            }
        },
        Ok(End::NotRun(outcome) | End::Terminated(outcome, _)) => outcome,
        Err(error) => Outcome::failed(error),
    };
    without_code.with_output(Exited::default())
}

//! A program of the node's administrator that runs as a step: how it is stopped, timed and settled after a crash.

use anyhow::{Context, Result};
use futures::FutureExt;
use kube::ResourceExt;
use phasegate_contract::Duration;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::secrets::Secrets;
use crate::Agent;
use crate::command::{Group, Output, Running, STDOUT_BYTES};
use crate::protocol::{Attempt, Outcome};

/// A program that itself takes the agent or the node down must not do so for ever.
const MAX_REPEATS: u8 = 2;

pub(super) struct Program<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub command: Command,
    pub input: String,
    pub timeout: Duration,
    pub is_repeatable: bool,
    /// Its standard error goes to its standard output.
    pub has_one_stream: bool,
}

/// No output shows a Secret, and one whose standard output was too long has none.
pub(super) enum End {
    /// The task had stopped, or an earlier run was interrupted and is not repeated.
    NotRun(Outcome),
    Exited(Output),
    /// The task stopped, or the time ran out.
    Terminated(Outcome, Output),
}

#[derive(Serialize, Deserialize)]
struct Note {
    group: Option<Group>,
    #[serde(default)]
    repeats: u8,
}

impl Program<'_> {
    pub async fn run(mut self, agent: &Agent, attempt: &Attempt<'_>) -> Result<End> {
        let (name, earlier) = (self.name, attempt.earlier_note::<Note>());
        if let Some(Note { group, repeats }) = &earlier {
            // Nothing of the earlier run may go on beside the next, or on a node that is released.
            group.iter().for_each(Group::kill);
            if !self.is_repeatable || *repeats >= MAX_REPEATS || !attempt.is_still_wanted().await {
                let why = format!("the agent was interrupted while {name} ran, and does not repeat it");
                return Ok(End::NotRun(Outcome::unknown(why)));
            }
        }
        let repeats = earlier.map_or(0, |note| note.repeats + 1);
        let secrets = Secrets::read(agent, attempt).await?;
        if let Some(stopped) = attempt.stopped().now_or_never() {
            return Ok(End::NotRun(stopped));
        }
        self.command.current_dir("/").envs([
            ("PHASEGATE_NODE", &agent.config.node),
            ("PHASEGATE_JOB", &attempt.task.spec.job.name),
            ("PHASEGATE_JOB_UID", &attempt.task.spec.job.uid),
            ("PHASEGATE_TASK", &attempt.task.name_any()),
            ("PHASEGATE_STEP", &attempt.step.name),
            ("PHASEGATE_SECRETS", &secrets.to_json()?),
        ]);
        attempt.note(&Note { group: None, repeats }).context("cannot write the journal")?;
        let start = if self.has_one_stream { Running::start_with_one_stream } else { Running::start };
        let started = start(&mut self.command);
        let mut running =
            started.with_context(|| format!("cannot run {}", self.command.as_std().get_program().display()))?;
        // The note only lets a restarted agent kill the program. Without it, a crash is still known for one.
        let _ = attempt.note(&Note { group: running.group(), repeats });

        let ended = tokio::select! {
            biased;
            status = running.wait(self.input.as_bytes()) => Ok(status?),
            stopped = attempt.stopped() => Err(stopped.message),
            () = tokio::time::sleep(self.timeout.to_std()) => Err(format!("{name} did not end within {}", self.timeout)),
        };
        let status = match &ended {
            Ok(status) => *status,
            Err(_) => running.terminate().await?,
        };
        let mut output = running.output(status);
        output.tail = secrets.hide(&output.tail);
        let is_whole = output.stdout.len() <= STDOUT_BYTES;
        output.stdout =
            if is_whole { secrets.hide(&String::from_utf8_lossy(&output.stdout)).into() } else { Vec::new() };
        Ok(match ended {
            Ok(_) => End::Exited(output),
            Err(why) => End::Terminated(Outcome::failed(format!("{why}{}", output.said())), output),
        })
    }
}

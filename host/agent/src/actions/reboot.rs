//! Reboots the node. Only a new boot ID counts as success.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::protocol::{Attempt, Outcome};
use crate::{Agent, files};

/// A shutdown can make the very command fail that began it. So a failure counts only if the node stays up this long.
const FAILURE_GRACE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    boot_id: String,
}

pub(super) async fn run(agent: &Agent, attempt: &Attempt<'_>) -> Result<Outcome> {
    let (reboot, limit) = (&agent.config.reboot, agent.config.reboot.timeout.to_std());
    let deadline = Instant::now() + limit;
    let unchanged = format!("the node's boot ID is unchanged after {}", reboot.timeout);
    let (note, deadline, failure) = match attempt.earlier_note::<Note>() {
        // The reboot command may already have run, so it is never run again.
        Some(note) => {
            let why = format!("the agent was interrupted while it asked for a reboot, and {unchanged}");
            (note, deadline, Outcome::unknown(why))
        }
        None => {
            if let Some(stopped) = attempt.stopped().now_or_never() {
                return Ok(stopped);
            }
            let note = Note { boot_id: boot_id(agent)? };
            attempt.note(&note).context("cannot write the journal")?;
            attempt.waits_for("rebooting");
            let output = reboot.command.run_beyond_exit(&agent.host, limit).await?;
            // The shutdown itself may kill the command, which then has no exit code.
            if output.status.code().is_none_or(|code| code == 0) {
                (note, deadline, Outcome::failed(unchanged))
            } else {
                let why = format!("{} {}", reboot.command, output.failure());
                (note, deadline.min(Instant::now() + FAILURE_GRACE), Outcome::failed(why))
            }
        }
    };
    while !boot_id(agent).is_ok_and(|id| id != note.boot_id) {
        if Instant::now() >= deadline {
            return Ok(failure);
        }
        sleep(Duration::from_millis(250)).await;
    }
    Ok(Outcome::succeeded())
}

pub(super) fn boot_id(agent: &Agent) -> Result<String> {
    let file = &agent.config.reboot.boot_id_file;
    let id = String::from_utf8_lossy(&files::read(&agent.host.path(file), 4096)?).trim().to_owned();
    ensure!(!id.is_empty(), "{} holds no boot ID", file.display());
    Ok(id)
}

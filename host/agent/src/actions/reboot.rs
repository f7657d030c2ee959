//! Reboots the node. Only a new boot ID counts as success.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::protocol::{Attempt, Outcome};
use crate::{Agent, files};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    boot_id: String,
}

pub(super) async fn run(agent: &Agent, attempt: &Attempt<'_>) -> Result<Outcome> {
    let reboot = &agent.config.reboot;
    let boot_id = || -> Result<String> {
        let id = String::from_utf8_lossy(&files::read(&agent.host.path(&reboot.boot_id_file), 4096)?).trim().to_owned();
        ensure!(!id.is_empty(), "{} holds no boot ID", reboot.boot_id_file.display());
        Ok(id)
    };
    let deadline = Instant::now() + reboot.timeout.to_std();
    let earlier = attempt.earlier_note::<Note>();
    let before = match &earlier {
        // The reboot command may already have run, so it is never run again.
        Some(note) => note.boot_id.clone(),
        None => {
            let note = Note { boot_id: boot_id()? };
            attempt.note(&note).context("cannot write the journal")?;
            attempt.waits_for("rebooting");
            let output = reboot.command.run(&agent.host, reboot.timeout.to_std()).await?;
            // The shutdown itself may kill the command, which then has no exit code.
            ensure!(output.status.code().is_none_or(|code| code == 0), "{} {}", reboot.command, output.failure());
            note.boot_id
        }
    };
    while !boot_id().is_ok_and(|id| id != before) {
        if Instant::now() >= deadline {
            let why = format!("the node's boot ID is unchanged after {}", reboot.timeout);
            return Ok(match earlier {
                Some(_) => {
                    Outcome::unknown(format!("the agent was interrupted while it asked for a reboot, and {why}"))
                }
                None => Outcome::failed(why),
            });
        }
        sleep(Duration::from_millis(250)).await;
    }
    Ok(Outcome::succeeded())
}

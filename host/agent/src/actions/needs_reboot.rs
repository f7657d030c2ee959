//! `phasegate/needs-reboot`: asks the sentinel in the agent's configuration. One that cannot be asked fails the step.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reboot::boot_id;
use crate::command::Argv;
use crate::protocol::Outcome;
use crate::{Agent, files};

const DEFAULT_SENTINEL_FILE: &str = "/var/run/reboot-required";
/// In the state folder.
const SIGHTING_FILE: &str = "sentinel.json";

/// The boot in which one version of the sentinel file was first seen.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sighting {
    modified: (i64, i64),
    boot_id: String,
}

pub(super) async fn run(agent: &Agent) -> Result<Outcome> {
    let reboot = &agent.config.reboot;
    let why_not = match &reboot.sentinel_command {
        Some(command) => ask(agent, command).await,
        None => look(agent, reboot.sentinel_file.as_deref().unwrap_or(Path::new(DEFAULT_SENTINEL_FILE))),
    };
    let why_not = why_not.context("cannot tell whether the node needs a reboot")?;
    Ok(Outcome::succeeded().with_output(why_not.map(|why| json!({"skip": format!("no reboot is needed: {why}")}))))
}

/// Gives why no reboot is needed, if none is.
async fn ask(agent: &Agent, command: &Argv) -> Result<Option<String>> {
    let output = command.run(&agent.host, agent.config.action_timeout.to_std()).await?;
    match output.status.code() {
        Some(0) => Ok(None),
        Some(1) => Ok(Some(format!("{command} exited with code 1"))),
        _ => bail!("{command} {}", output.failure()),
    }
}

/// Gives why no reboot is needed, if none is.
fn look(agent: &Agent, sentinel: &Path) -> Result<Option<String>> {
    let (file, name) = (agent.host.path(sentinel), sentinel.display());
    let metadata = match fs::symlink_metadata(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            // A mistyped path, or a root that is not the node's, would otherwise pass for a node that is up to date.
            ensure!(file.parent().is_some_and(Path::is_dir), "the folder of {name} does not exist");
            return Ok(Some(format!("there is no {name}")));
        }
        found => found.with_context(|| format!("cannot look for {name}"))?,
    };
    ensure!(!metadata.is_symlink(), "{name} leads through too many links");

    // A file on a disk outlasts the reboot that it asked for. No times are compared, as a node may boot without a clock.
    let now = Sighting { modified: (metadata.mtime(), metadata.mtime_nsec()), boot_id: boot_id(agent)? };
    let record = agent.state_dir.join(SIGHTING_FILE);
    match fs::read(&record).ok().and_then(|bytes| serde_json::from_slice::<Sighting>(&bytes).ok()) {
        Some(first) if first.modified == now.modified => {
            Ok((first.boot_id != now.boot_id).then(|| format!("the node has rebooted since {name} was written")))
        }
        _ => {
            let written = files::write(&record, &serde_json::to_vec(&now)?);
            written.map(|()| None).with_context(|| format!("cannot write {}", record.display()))
        }
    }
}

//! What a later job needs to take back an upgrade or a config update, from what the node itself has kept.
//!
//! A config's earlier text never leaves the node, because every agent can read a task.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use anyhow::{Context, Result, bail, ensure};
use phasegate_api::JobRef;
use phasegate_contract::StepOutcome;
use phasegate_contract::actions::{Check, Fetch};
use phasegate_oci::Digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::backup::Backup;
use crate::jobs::JobFiles;
use crate::protocol::{Attempt, Outcome};
use crate::service::{Service, is_same_version};
use crate::{Agent, config_file, files};

const CONFIG_CHANGED: &str = "the node has changed since: its config is not as the job to undo left it";

/// A job's update of the config.
#[derive(Serialize, Deserialize)]
pub(super) struct ConfigChange {
    /// `None` if there was no file.
    pub before: Option<String>,
    paths: BTreeSet<String>,
    /// The digest of the file once the service had started with it. Empty until then.
    after: String,
}

impl ConfigChange {
    /// Keeps the config as it is now, unless the job has done so already: by now it may hold what the job has changed.
    pub fn begin(agent: &Agent, service: Service<'_>, job: &JobRef, fields: &BTreeMap<String, String>) -> Result<()> {
        let own = agent.make_room_for(job)?;
        let mut change = match Self::read(&own)? {
            Some(change) => change,
            None => Self { before: read_config(service)?, paths: BTreeSet::new(), after: String::new() },
        };
        change.paths.extend(fields.keys().cloned());
        change.write(&own)
    }

    /// Notes how the update has left the config. A service may rewrite its config when it starts.
    pub fn end(agent: &Agent, service: Service<'_>, job: &JobRef) -> Result<()> {
        let own = agent.job_files(job);
        let change = Self::read(&own)?.context("the config was not kept before the update")?;
        Self { after: digest(&read_config(service)?), ..change }.write(&own)
    }

    pub fn of(agent: &Agent, job_uid: &str) -> Result<Self> {
        Self::read(&agent.files_of(job_uid))?.with_context(|| {
            let kept = agent.config.keep_jobs;
            format!("the node does not have its config from before that job; its agent keeps {kept} jobs (keepJobs)")
        })
    }

    /// Guards have judged the paths in `fields`, so no other may change. The config may be the earlier one already, if a
    /// crash has interrupted this step.
    pub fn ensure_undoable(&self, service: Service<'_>, fields: &BTreeMap<String, String>) -> Result<()> {
        if let Some(path) = self.paths.iter().find(|path| !fields.contains_key(*path)) {
            bail!("the job to undo also set {path:?}, which this job does not name");
        }
        let now = read_config(service)?;
        ensure!(digest(&now) == self.after || now == self.before, CONFIG_CHANGED);
        Ok(())
    }

    pub fn read(job: &JobFiles) -> Result<Option<Self>> {
        match std::fs::read(job.config_change()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => serde_json::from_slice(&bytes?).context("the copy of the earlier config is damaged"),
        }
    }

    fn write(&self, job: &JobFiles) -> Result<()> {
        files::write(&job.config_change(), &serde_json::to_vec(self)?).context("cannot keep a copy of the config")
    }
}

fn read_config(service: Service<'_>) -> Result<Option<String>> {
    let name = service.config_name()?;
    let path = service.host.path(name);
    let bytes = path.try_exists()?.then(|| files::read(&path, config_file::MAX_BYTES)).transpose()?;
    bytes.map(String::from_utf8).transpose().with_context(|| format!("{} is not UTF-8", name.display()))
}

fn digest(config: &Option<String>) -> String {
    config.as_ref().map_or_else(|| "absent".into(), |text| Digest::of(text.as_bytes()).to_string())
}

/// Adds the job's UID to the output of a success. A revert knows by it that this agent can undo that job.
pub(crate) fn naming_the_job(mut outcome: Outcome, attempt: &Attempt<'_>) -> Outcome {
    if outcome.outcome == StepOutcome::Succeeded {
        outcome.output["job"] = attempt.task.spec.job.uid.as_str().into();
    }
    outcome
}

pub(crate) fn skip_unless_running(expected: &str, running: &str) -> Option<Outcome> {
    let reason = format!("the node has changed since: it runs {running}, not {expected}");
    (!is_same_version(running, expected)).then(|| skip(&reason))
}

fn skip(reason: &str) -> Outcome {
    Outcome::succeeded().with_output(json!({"skip": reason}))
}

/// An outcome that skips the node, if it does not have what the check expects.
pub(super) async fn skip_if_changed(agent: &Agent, check: &Check) -> Result<Option<Outcome>> {
    if !check.version.is_empty() {
        let running = agent.service()?.version().await.context("the running version is unknown")?;
        if let Some(skipped) = skip_unless_running(&check.version, &running) {
            return Ok(Some(skipped));
        }
    }
    if !check.undoes.is_empty()
        && ConfigChange::of(agent, &check.undoes)?.after != digest(&read_config(agent.service()?)?)
    {
        return Ok(Some(skip(CONFIG_CHANGED)));
    }
    Ok(None)
}

/// Takes the binary from the backup of the job to undo, if the node still has that and it holds the version asked for.
pub(super) async fn fetch_from_backup(
    agent: &Agent,
    service: Service<'_>,
    fetch: &Fetch,
    own: &JobFiles,
) -> Result<Option<Outcome>> {
    if fetch.undoes.is_empty() || !fetch.digests.is_empty() || fetch.image.contains('@') {
        return Ok(None);
    }
    let backup = Backup::in_files(&agent.files_of(&fetch.undoes), &agent.host).ok();
    let backup = backup.filter(|backup| is_same_version(&backup.version, &fetch.version));
    let Some(copy) = backup.and_then(|backup| backup.copy_of(&service.profile.binary)) else { return Ok(None) };
    let target = own.binary();
    files::in_background(move || files::copy(&copy, &target, &copy)).await?;
    Ok(Some(Outcome { message: format!("took {} from the node's own backup", fetch.version), ..Outcome::succeeded() }))
}

//! The actions that change the service's files, restart it, and check the result.
//!
//! Each journals how far it has come, so that after a crash it goes on and does not start again.

use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use phasegate_cluster::Backoff;
use phasegate_contract::actions::{UpdateConfig, Upgrade, Versions};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::backup::{Backup, StagedRestore};
use super::undo::{ConfigChange, naming_the_job};
use crate::Agent;
use crate::config_file::{self, Patch};
use crate::files::{self, Candidate};
use crate::protocol::{Attempt, MAX_RETRY_DELAY, Outcome};
use crate::service::{Expected, QUERY_TIMEOUT, Service, is_downgrade, is_same_version};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    /// The service's version before the change. Empty if the service could not tell.
    version_before: String,
    reached: Stage,
    /// The process that ran when the files were in place, and which the restart must replace.
    old_pid: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Stage {
    Writing,
    Restarting,
    Checking,
}

struct Change<'a> {
    service: Service<'a>,
    attempt: &'a Attempt<'a>,
    note: Note,
}

impl<'a> Change<'a> {
    async fn begin(service: Service<'a>, attempt: &'a Attempt<'a>) -> Self {
        let note = match attempt.earlier_note() {
            Some(note) => note,
            None => Note {
                version_before: service.version().await.unwrap_or_default(),
                reached: Stage::Writing,
                old_pid: None,
            },
        };
        Self { service, attempt, note }
    }

    /// `write` must be safe to repeat. It is not awaited at all if an earlier run got past it.
    async fn make(&mut self, write: impl Future<Output = Result<()>>, expected: Expected<'_>) -> Result<()> {
        let mut has_restarted = self.note.reached == Stage::Checking;
        if self.note.reached == Stage::Writing {
            match self.attempt.note(&self.note) {
                Err(error) if !self.attempt.step.cleanup => return Err(error).context("cannot write the journal"),
                _ => {}
            }
            if expected.renewal {
                self.service.node.last_renewal().await.context("the agent could not tell whether the change works")?;
            }
            write.await?;
            self.note.old_pid = self.service.pid().await;
            self.reach(Stage::Restarting);
        } else if !has_restarted {
            has_restarted = self.service.pid().await.is_some_and(|pid| Some(pid) != self.note.old_pid);
        }
        if !has_restarted {
            self.service.restart().await?;
            self.reach(Stage::Checking);
        }
        self.service.settle(expected, self.note.old_pid).await
    }

    /// The files have changed by now, so the service must be restarted and checked even if the disk has just filled.
    /// Without the note, a crash costs one restart more.
    fn reach(&mut self, stage: Stage) {
        self.note.reached = stage;
        if let Err(error) = self.attempt.note(&self.note) {
            warn!(%error, "cannot write the step's progress to the journal");
        }
    }

    /// Adds what the service itself reports now, whether or not the change worked.
    async fn outcome(self, result: Result<()>) -> Outcome {
        let current = self.service.version().await.unwrap_or_default();
        let is_replaced =
            self.note.reached != Stage::Writing && (result.is_ok() || current != self.note.version_before);
        let previous = if is_replaced { self.note.version_before } else { String::new() };
        Outcome::from(result).with_output(Versions { previous, current })
    }
}

pub(super) async fn upgrade(
    agent: &Agent,
    service: Service<'_>,
    upgrade: &Upgrade,
    attempt: &Attempt<'_>,
) -> Result<Outcome> {
    let fetched = agent.job_files(&attempt.task.spec.job).binary();
    let (source, binary) = (fetched.clone(), agent.host.path(&service.profile.binary));
    let swap = move || {
        ensure!(source.exists(), "this job has fetched no binary to the node, or newer jobs have displaced it");
        std::fs::set_permissions(&source, PermissionsExt::from_mode(0o755))?;
        files::copy(&source, &binary, if binary.exists() { &binary } else { &source })
    };
    let mut change = Change::begin(service, attempt).await;
    let (before, version) = (change.note.version_before.clone(), upgrade.version.as_str());
    let write = async {
        ensure!(
            upgrade.allow_downgrade || !service.profile.refuses_downgrade || !is_downgrade(&before, version),
            "{version} is lower than the running {before}, and the job does not ask for a downgrade"
        );
        ensure!(
            upgrade.replaces.is_empty() || is_same_version(&before, &upgrade.replaces),
            "the node has changed since: it runs {before:?}, not {}",
            upgrade.replaces
        );
        files::in_background(swap).await?;
        forget_recorded_version(service).await
    };
    let result = change.make(write, Expected { version: Some(version), renewal: service.profile.renews_lease }).await;
    if result.is_ok() {
        // The fetched binary is no longer needed, and only takes up room.
        let _ = files::remove(&fetched);
    }
    Ok(naming_the_job(change.outcome(result).await, attempt))
}

/// A release that does not record its version would otherwise be taken for the one that it replaced.
async fn forget_recorded_version(service: Service<'_>) -> Result<()> {
    let (Some(key), Some(_)) = (&service.profile.version_key, service.recorded_version()?) else { return Ok(()) };
    edit_config(service, &Patch::new(&[(key.replace('.', "\\."), String::new())].into())?).await
}

pub(super) async fn roll_back(agent: &Agent, service: Service<'_>, attempt: &Attempt<'_>) -> Result<Outcome> {
    let backup = Backup::of(agent, &attempt.task.spec.job)?;
    // A change that failed before it touched anything is no reason to disturb the service.
    if attempt.earlier_note::<Note>().is_none()
        && backup.is_current(service).await?
        && service.probe(Some(&backup.version), None).await.is_ok()
    {
        let unchanged = Outcome { message: "nothing had changed".into(), ..Outcome::succeeded() };
        return Ok(unchanged.with_output(Versions { previous: String::new(), current: backup.version }));
    }
    let restore = async {
        let staged = stage_when_there_is_room(&backup, attempt).await?;
        service.stop().await?;
        let restored = staged.commit().await;
        if restored.is_err() {
            // Restart with whatever files are in place, since that is better than a stopped service.
            let _ = service.restart().await;
        }
        restored
    };
    let mut change = Change::begin(service, attempt).await;
    // A rollback must also work while the node is cut off. The host then judges whether the node is back.
    let result = change.make(restore, Expected { version: Some(&backup.version), renewal: false }).await;
    Ok(change.outcome(result).await)
}

/// A bad version may well be what has filled the disk, so a rollback waits for room and does not fail for lack of it.
async fn stage_when_there_is_room(backup: &Backup, attempt: &Attempt<'_>) -> Result<StagedRestore> {
    const NO_ROOM: [ErrorKind; 3] = [ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::ReadOnlyFilesystem];
    let mut backoff = Backoff::up_to(MAX_RETRY_DELAY);
    loop {
        match backup.stage().await {
            Err(error) if error.downcast_ref().is_some_and(|error: &io::Error| NO_ROOM.contains(&error.kind())) => {
                attempt.waits_for(&format!("the rollback goes on when the disk can be written: {error:#}"));
            }
            staged => return staged,
        }
        tokio::time::sleep(backoff.next_delay()).await;
    }
}

pub(super) async fn update_config(
    agent: &Agent,
    service: Service<'_>,
    update: &UpdateConfig,
    patch: &Patch,
    attempt: &Attempt<'_>,
) -> Result<Outcome> {
    let job = &attempt.task.spec.job;
    let write = async {
        if update.undoes.is_empty() {
            service.check_keys(patch).await?;
            ConfigChange::begin(agent, service, job, &update.fields)?;
            return edit_config(service, patch).await;
        }
        let undone = ConfigChange::of(agent, &update.undoes)?;
        undone.ensure_undoable(service, &update.fields)?;
        ConfigChange::begin(agent, service, job, &update.fields)?;
        match undone.before {
            Some(text) => replace_config(service, &text).await,
            None => Ok(files::remove(&service.host.path(service.config_name()?))?),
        }
    };
    let expected = Expected { version: None, renewal: service.profile.renews_lease };
    Change::begin(service, attempt).await.make(write, expected).await?;
    if let Err(error) = ConfigChange::end(agent, service, job) {
        // The update has worked, and is no worse for having no revert.
        return Ok(Outcome { message: format!("it cannot be reverted: {error:#}"), ..Outcome::succeeded() });
    }
    Ok(naming_the_job(Outcome::succeeded(), attempt))
}

async fn edit_config(service: Service<'_>, patch: &Patch) -> Result<()> {
    let name = service.config_name()?;
    let path = service.host.path(name);
    let old = if path.try_exists()? { files::read(&path, config_file::MAX_BYTES)? } else { Vec::new() };
    let new = patch.apply(&old).with_context(|| format!("cannot update {}", name.display()))?;
    if new.as_bytes() == old { Ok(()) } else { replace_config(service, &new).await }
}

async fn replace_config(service: Service<'_>, new: &str) -> Result<()> {
    let name = service.config_name()?;
    let path = service.host.path(name);
    let cannot_write = || format!("cannot write {}", name.display());
    std::fs::create_dir_all(path.parent().unwrap_or(&path)).with_context(cannot_write)?;
    let candidate = Candidate::write(&path, new.as_bytes(), &path).with_context(cannot_write)?;
    if let Some(validate) = &service.profile.validate {
        let validate = validate.with("{file}", &service.host.name_of(candidate.path()).to_string_lossy());
        validate.check(service.host, QUERY_TIMEOUT).await.context("the new config is not valid")?;
    }
    candidate.commit().with_context(cannot_write)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::journal::DiskJournal;

    /// Each fixture was written by a release in the middle of an upgrade, and must never be edited.
    #[test]
    fn each_releases_journal_still_loads() {
        for (fixture, results, pid) in [("v1", 3, 16351), ("0.2.0", 5, 32167)] {
            let state_dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(fixture);
            let entry = DiskJournal::in_state_dir(&state_dir).entries().unwrap().remove(0);
            assert_eq!((entry.started_step().unwrap().name.as_str(), entry.results.len()), ("Upgrade", results));
            let note: Note = serde_json::from_value(entry.started.unwrap().note).unwrap();
            assert!(note.reached == Stage::Checking && note.version_before == "v1.20.0" && note.old_pid == Some(pid));
        }
    }
}

//! The journal on disk: one file for each claimed task, replaced whole at each change.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kube::ResourceExt;
use phasegate_api::NodeTask;
use phasegate_contract::Step;
use phasegate_contract::actions::Confirm;
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::files;
use crate::protocol::{Entry, Journal};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<E> {
    version: u32,
    entry: E,
}

#[derive(Clone)]
pub struct DiskJournal {
    folder: PathBuf,
}

impl DiskJournal {
    pub fn in_state_dir(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("journal") }
    }

    /// Keeps every other agent out for as long as the returned file is open.
    pub(crate) fn lock(&self) -> Result<File> {
        files::create_private_folder(&self.folder)?;
        let path = self.folder.join("lock");
        let file = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                bail!("another agent is using {}; run one per node", self.folder.display())
            }
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// The tasks that were claimed and not finished. An entry that cannot be read is left out, so its task ends
    /// Unknown.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let listing = fs::read_dir(&self.folder).with_context(|| format!("cannot read {}", self.folder.display()))?;
        let mut entries = Vec::new();
        for file in listing {
            let path = file?.path();
            let is_candidate = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if is_candidate || path.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            let bytes = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => read.with_context(|| format!("cannot read {}", path.display()))?,
            };
            if let Ok(Stored { version, entry: serde::de::IgnoredAny }) = serde_json::from_slice(&bytes) {
                ensure!(
                    version == VERSION,
                    "{} has format {version}, and this agent reads {VERSION}; let a newer agent finish that task",
                    path.display()
                );
            }
            match serde_json::from_slice::<Stored<Entry>>(&bytes) {
                Ok(stored) => entries.push(stored.entry),
                Err(error) => warn!(file = %path.display(), %error, "ignoring a damaged journal entry"),
            }
        }
        Ok(entries)
    }

    /// The tasks that are in a confirm step now. No other task can be confirmed.
    pub fn awaiting_confirmation(&self) -> Result<Vec<Entry>> {
        let waits = |entry: &Entry| entry.started_step().is_some_and(Step::is::<Confirm>);
        Ok(self.entries()?.into_iter().filter(waits).collect())
    }

    pub fn confirm(&self, entry: &Entry) -> Result<()> {
        let path = self.file(&entry.task, "confirmed");
        let step = entry.started.as_ref().map_or("", |started| &started.step);
        files::write(&path, step.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn is_confirmed(&self, task: &NodeTask, step: &str) -> bool {
        fs::read(self.file(task, "confirmed")).is_ok_and(|confirmed| confirmed == step.as_bytes())
    }

    fn file(&self, task: &NodeTask, extension: &str) -> PathBuf {
        self.folder.join(files::name_for(&task.uid().unwrap_or_default())).with_extension(extension)
    }
}

impl Journal for DiskJournal {
    fn save(&self, entry: &Entry) -> io::Result<()> {
        files::write(&self.file(&entry.task, "json"), &serde_json::to_vec(&Stored { version: VERSION, entry })?)
    }

    fn remove(&self, entry: &Entry) {
        for extension in ["confirmed", "json"] {
            if let Err(error) = files::remove(&self.file(&entry.task, extension)) {
                warn!(%error, "cannot remove a finished task from the journal");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn journal_with(name: &str, content: &str) -> (tempfile::TempDir, DiskJournal) {
        let folder = tempfile::tempdir().unwrap();
        let journal = DiskJournal::in_state_dir(folder.path());
        journal.lock().unwrap();
        fs::write(journal.folder.join(name), content).unwrap();
        (folder, journal)
    }

    #[test]
    fn a_damaged_entry_is_left_out_and_a_newer_format_is_refused() {
        let (_folder, journal) = journal_with("a.json", r#"{"vers"#);
        assert_eq!(journal.entries().unwrap(), []);
        let (_folder, journal) = journal_with("a.json", r#"{"version": 2, "entry": {}}"#);
        assert!(journal.entries().unwrap_err().to_string().contains("has format 2"));
    }

    #[test]
    fn a_second_agent_is_kept_out() {
        let (_folder, journal) = journal_with("other", "");
        let _held = journal.lock().unwrap();
        assert!(journal.lock().unwrap_err().to_string().starts_with("another agent"));
    }
}

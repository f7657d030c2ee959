//! What the agent keeps for a job between its steps, which may be in different tasks.

use std::cmp::Reverse;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use phasegate_api::{JobRef, NodeTask};
use phasegate_contract::Run;
use tracing::warn;

use crate::{Agent, files};

pub(crate) struct JobFiles {
    pub folder: PathBuf,
}

impl JobFiles {
    pub fn binary(&self) -> PathBuf {
        self.folder.join("binary")
    }

    /// The folder of the job's backup. It exists only once the backup is complete.
    pub fn backup(&self) -> PathBuf {
        self.folder.join("backup")
    }

    /// An empty file that a job has if it undoes another.
    fn revert_mark(&self) -> PathBuf {
        self.folder.join("revert")
    }

    /// The config from before the job's update, for a revert.
    pub fn config_change(&self) -> PathBuf {
        self.folder.join("config-change.json")
    }
}

impl Agent {
    pub(crate) fn job_files(&self, job: &JobRef) -> JobFiles {
        self.files_of(&job.uid)
    }

    pub(crate) fn files_of(&self, job_uid: &str) -> JobFiles {
        JobFiles { folder: self.state_dir.join("jobs").join(files::name_for(job_uid)) }
    }

    /// Makes the job's folder, and removes the oldest beyond those to keep. A job with a task in the journal stays,
    /// and so does one that such a task undoes. Reverts are counted by themselves, or taking back the last of three jobs
    /// would cost the first its files.
    pub(crate) fn make_room_for(&self, job: &JobRef) -> Result<JobFiles> {
        let own = self.job_files(job);
        files::create_private_folder(&own.folder)?;
        let entries = self.journal.entries()?;
        let tasks = || entries.iter().map(|entry| &entry.task);
        if tasks().any(|task| task.spec.job.uid == job.uid && undone_by(task).next().is_some()) {
            fs::write(own.revert_mark(), "")?;
        }
        let is_revert = |folder: &PathBuf| JobFiles { folder: folder.clone() }.revert_mark().exists();
        let jobs = tasks().flat_map(|task| undone_by(task).chain([task.spec.job.uid.as_str()]));
        let in_use: Vec<_> = jobs.map(|uid| self.files_of(uid).folder).collect();
        let folders = fs::read_dir(self.state_dir.join("jobs"))?.flatten().map(|folder| folder.path());
        let mut others: Vec<_> =
            folders.filter(|folder| *folder != own.folder && is_revert(folder) == is_revert(&own.folder)).collect();
        others.sort_by_cached_key(|folder| Reverse(folder.metadata().and_then(|metadata| metadata.modified()).ok()));
        for folder in others.iter().skip(self.config.keep_jobs.get() - 1).filter(|folder| !in_use.contains(folder)) {
            if let Err(error) = fs::remove_dir_all(folder) {
                warn!(folder = %folder.display(), %error, "cannot remove an old job's files");
            }
        }
        Ok(own)
    }
}

/// The UIDs of the jobs that a task undoes.
fn undone_by(task: &NodeTask) -> impl Iterator<Item = &str> {
    task.spec.steps.iter().filter_map(|step| match &step.run {
        Run::Agent { input, .. } => input["undoes"].as_str().filter(|uid| !uid.is_empty()),
        _ => None,
    })
}

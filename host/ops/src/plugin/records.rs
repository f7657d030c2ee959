//! The host's record of a plugin's calls about one job, as cases for `plugin test`.

use phasegate_api::JobRef;
use phasegate_controller::records::{self, AskError};
use phasegate_sandbox::case::Case;

use crate::job::{self, Job, check_name};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no plugin serves the job's kind any more")]
    NotServed,
    #[error(
        "the host has no record of a call of {plugin} about {job}. Records are kept in memory until newer ones need \
         the room; any change to the job, such as a new annotation, makes a new call"
    )]
    NoRecord { plugin: String, job: Box<JobRef> },
    #[error(transparent)]
    Name(#[from] job::Error),
    #[error(transparent)]
    Host(#[from] AskError),
}

pub struct Recording {
    pub plugin: String,
    /// The recent calls, oldest first. There is at least one.
    pub cases: Vec<Case>,
}

impl Recording {
    /// Asks the host for the calls of `guard`, or else for those of the plugin that serves the job.
    pub async fn fetch(job: &Job, guard: Option<String>) -> Result<Self, Error> {
        let served = job.served.as_ref().ok_or(Error::NotServed)?;
        let plugin = guard.unwrap_or_else(|| served.plugin.clone());
        check_name(&plugin)?;
        let cases =
            records::ask_for_cases(job.client.clone(), &served.host_namespace, &plugin, &job.reference.uid).await?;
        if cases.is_empty() {
            return Err(Error::NoRecord { plugin, job: job.reference.clone().into() });
        }
        Ok(Self { plugin, cases })
    }
}

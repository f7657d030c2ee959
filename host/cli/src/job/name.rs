//! The arguments that name a job.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use phasegate_ops::job::Job;
use phasegate_ops::kinds::Kinds;
use phasegate_ops::manifest::only_job_in;
use phasegate_ops::status::JobView;

use crate::global::{Global, Why, read_input, warn};

#[derive(clap::Args)]
pub struct JobName {
    /// The job, as KIND/NAME or KIND NAME, or its NodeRollout/NAME
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required_unless_present = "filename")]
    words: Vec<String>,
    /// The job's manifest in place of its name; - reads standard input
    #[arg(short, long, value_name = "FILE", conflicts_with = "words")]
    filename: Option<PathBuf>,
}

/// The job that a command steers, and why.
#[derive(clap::Args)]
pub struct Target {
    #[command(flatten)]
    pub name: JobName,
    #[command(flatten)]
    pub why: Why,
}

impl JobName {
    /// Reads the job, and warns if no host runs or an edit was not applied.
    pub async fn find(&self, global: &Global) -> Result<Job> {
        let job = self.read(global).await?;
        JobView::of(&job, None).warnings.iter().for_each(|warning| warn(warning));
        Ok(job)
    }

    /// For a command whose own output starts with the warnings.
    pub async fn read(&self, global: &Global) -> Result<Job> {
        let (client, namespace) = (global.client().await?, global.namespace.as_deref());
        let kinds = Kinds::discover(&client).await?;
        if let Some(path) = &self.filename {
            let (served, job) = only_job_in(&read_input(path)?, &kinds, namespace)?;
            let word = format!("{}.{}", job.kind, job.kind().group());
            return Ok(Job::named(client, served, &word, job.namespace.as_deref(), &job.name).await?);
        }
        let (kind, name) = match self.words.as_slice() {
            [kind, name] => (kind.as_str(), name.as_str()),
            [word] => word.split_once('/').with_context(|| format!("write the job as KIND/{word}"))?,
            _ => bail!("name the job as KIND/NAME"),
        };
        Ok(Job::find(client, &kinds, kind, namespace, name).await?)
    }
}

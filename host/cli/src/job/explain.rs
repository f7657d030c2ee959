//! `phasegate job explain`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use phasegate_api::{JobRef, JobWait, NodeRollout, yaml};
use phasegate_contract::NodeState;
use phasegate_ops::explain::{Explanation, Suggestion, explain};
use phasegate_ops::job::Job;
use phasegate_ops::plugin::records::Recording;
use phasegate_ops::words::job_argument;
use serde::Serialize;

use super::name::JobName;
use super::render;
use crate::global::{Format, Global, printable};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// Save the host's recent plugin calls about the job as cases for `plugin test`; - for standard output
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    record: Option<PathBuf>,
    /// Record this guard's calls in place of those of the kind's plugin
    #[arg(long, value_name = "NAME", requires = "record")]
    plugin: Option<String>,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

/// What `-o` prints.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    job: &'a JobRef,
    plugin: &'a str,
    phase: &'a str,
    summary: String,
    waits: &'a [JobWait],
    /// Commands that would move the job on.
    next: Vec<String>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let job = args.job.read(global).await?;
    if let Some(file) = &args.record {
        return save(&Recording::fetch(&job, args.plugin).await?, &job.reference, file);
    }
    let Explanation { view, summary, next } = explain(&job).await?;
    let next = next.iter().map(|suggestion| command(&job, suggestion)).collect();
    if let Some(format) = args.output {
        let (job, plugin, phase, waits) = (&view.job, &view.plugin, &view.phase, &view.waits);
        return format.print(&Document { warnings: &view.warnings, job, plugin, phase, summary, waits, next });
    }
    let mut lines = [render::warnings(&view), vec![render::headline(&view), text::line(&summary)]].concat();
    text::section(&mut lines, "Waiting", text::waits(&view.waits));
    let at_work = view.child.as_deref().unwrap_or(&view);
    text::section(&mut lines, "Running", render::running(at_work));
    text::section(&mut lines, "Failures", render::by_reason(at_work, NodeState::is_failure));
    text::section(&mut lines, "Next", next);
    text::print(&lines)
}

fn command(job: &Job, suggestion: &Suggestion) -> String {
    let argument = match job.object {
        None => format!("noderollout/{}", NodeRollout::name_for(&job.reference)),
        Some(_) => job_argument(&job.reference),
    };
    match suggestion {
        Suggestion::Resume => format!("phasegate job resume {argument}"),
        Suggestion::Approve => format!("phasegate job approve {argument}"),
        Suggestion::Retry => format!("phasegate job retry {argument}"),
        Suggestion::RetryParent(parent) => format!("phasegate job retry {}", text::line(parent)),
        Suggestion::ReleaseHeld(node) => format!("phasegate job set {argument} --release {}", text::line(node)),
        Suggestion::RemoveByForce(plugin) => format!("phasegate plugin remove {} --force", text::line(plugin)),
        Suggestion::ReleaseBroken(node) => format!("phasegate node release {}", text::line(node)),
    }
}

/// Writes the calls as cases for `plugin test`, to `file` or for `-` to standard output.
fn save(Recording { plugin, cases }: &Recording, job: &JobRef, file: &Path) -> Result<()> {
    let documents: Vec<_> = cases.iter().map(yaml::to_string).collect();
    let heading = printable(&format!("Calls of {plugin} about {job}, oldest first.")).replace('\n', " ");
    let text = format!("# {heading}\n# Correct `expect` where the answer was wrong.\n{}", documents.join("---\n"));
    if file == Path::new("-") {
        print!("{text}");
        return Ok(());
    }
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder.and_then(|()| std::fs::write(file, text)).with_context(|| format!("cannot write {}", file.display()))?;
    let (count, file) = (cases.len(), file.display());
    eprintln!(
        "saved {count} of the calls of {plugin}; replay them with `phasegate plugin test --plugin PLUGIN {file}`"
    );
    Ok(())
}

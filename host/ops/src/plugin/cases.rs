//! Finds, reads and runs the cases of `plugin test`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use phasegate_api::PluginConfig;
use phasegate_install::input::{self, Input};
use phasegate_rollout::{layer, task_steps};
use phasegate_sandbox::Component;
use phasegate_sandbox::case::{Case, CaseError, Rehearsal, Report};
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} holds no .yaml, .yml or .json file", .0.display())]
    NoFiles(PathBuf),
    #[error("{0} holds no case")]
    NoCases(String),
    #[error(transparent)]
    Input(#[from] input::Error),
}

/// The case files in a folder, in name order. Any other path is taken for a case file.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = std::fs::read_dir(path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.map_err(|source| input::Error::Read { origin: path.display().to_string(), source })?;
    // Editors and macOS leave hidden files with the same extensions.
    let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let is_case_file = |path: &PathBuf| {
        path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|it| found.eq_ignore_ascii_case(it)))
    };
    let mut files: Vec<_> = visible.map(|entry| entry.path()).filter(is_case_file).collect();
    files.sort();
    if files.is_empty() { Err(Error::NoFiles(path.into())) } else { Ok(files) }
}

/// The cases in a file, each with a title that names the file.
pub fn parse(mut file: Input) -> Result<Vec<(String, Case)>, Error> {
    if let Ok(relative) = Path::new(&file.origin).strip_prefix(".") {
        file.origin = relative.display().to_string();
    }
    let cases: Vec<Case> = file.all()?;
    if cases.is_empty() {
        return Err(Error::NoCases(file.origin));
    }
    let with_title = |(index, case): (usize, Case)| match case.name.as_str() {
        "" => (format!("{}: case {}", file.origin, index + 1), case),
        name => (format!("{}: {name}", file.origin), case),
    };
    Ok(cases.into_iter().enumerate().map(with_title).collect())
}

pub struct Outcome {
    pub report: Report,
    /// What a live host would refuse or slow, if it went on from a case whose own answers are right.
    pub mistakes: Vec<String>,
}

impl Outcome {
    pub fn has_passed(&self) -> bool {
        self.report.mismatch.is_none() && self.mistakes.is_empty()
    }
}

/// `crds` are those that the component carries.
pub async fn run(
    case: &Case,
    component: &Arc<Component>,
    config: &PluginConfig,
    crds: &[Value],
) -> Result<Outcome, CaseError> {
    let report = case.run(component, config).await?;
    if report.mismatch.is_some() {
        return Ok(Outcome { report, mistakes: Vec::new() });
    }
    let Rehearsal { mut mistakes, plan, tasks } = case.rehearse(component, config, crds).await?;
    // The rollout loop has checks of its own, which the sandbox cannot make.
    match plan.map(|plan| layer(&plan, &config.rollout, None)) {
        None => {}
        Some(Err(why)) => mistakes.push(format!("plan-rollout: {why}")),
        Some(Ok(policy)) => mistakes.extend(tasks.into_iter().find_map(|(stage, steps)| {
            let why = task_steps(steps, &stage, &policy).err()?;
            Some(format!("plan-tasks for stage {}: {why}", stage.name))
        })),
    }
    Ok(Outcome { report, mistakes })
}

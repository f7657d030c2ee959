//! `phasegate plugin test`: runs YAML cases through the sandbox, with no cluster.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use console::style;
use phasegate_api::yaml;
use phasegate_sandbox::case::{Case, CaseError, Report};

use super::local::{self, Local};
use crate::global::{Exit, Global, printable, read_input};

#[derive(clap::Args)]
pub struct Args {
    /// Files of cases, folders of such files, or - for standard input [default: the folder `cases` beside the plugin]
    cases: Vec<PathBuf>,
    /// A component, a project folder with plugin.wasm, or a bundled plugin's name
    #[arg(long, value_name = "PLUGIN", default_value = ".")]
    plugin: PathBuf,
    /// Its configuration [default: config.yaml beside the plugin, else all that it asks for is granted]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Show the plugin's log lines for cases that pass, too
    #[arg(short, long)]
    verbose: bool,
}

pub async fn run(_global: &Global, args: Args) -> Result<()> {
    let plugin = Local::open(&args.plugin, args.config.as_deref().map(local::read_config).transpose()?)?;
    let default = [plugin.folder.clone().unwrap_or_default().join("cases")];
    let cases = read_cases(if args.cases.is_empty() { &default } else { &args.cases })?;
    let (component, manifest) = plugin.compile(&local::sandbox()?).await?;
    let config = plugin.config_or_default(&manifest);

    let mut failed = 0;
    for (title, case) in &cases {
        let result = case.run(&component, &config).await;
        let passed = result.as_ref().is_ok_and(|report| report.mismatch.is_none());
        failed += usize::from(!passed);
        println!("{} {}", if passed { style("ok  ").green() } else { style("FAIL").red().bold() }, printable(title));
        if !passed || args.verbose {
            print_details(&result);
        }
    }
    println!("\n{} passed, {failed} failed", cases.len() - failed);
    if failed == 0 { Ok(()) } else { Err(Exit(1).into()) }
}

fn print_details(result: &Result<Report, CaseError>) {
    const INDENT: &str = "     ";
    match result {
        Err(error) => println!("{INDENT}{}", printable(&error.to_string())),
        Ok(Report { mismatch, logs }) => {
            if let Some(mismatch) = mismatch {
                println!("{INDENT}{}, {}", style("- expected").red(), style("+ actual").green());
                print!("{}", local::yaml_diff(&mismatch.expected, &mismatch.actual, INDENT));
            }
            for line in logs {
                println!("{INDENT}{} {}", style(format!("log {}:", line.level)).dim(), printable(&line.message));
            }
        }
    }
}

/// Each case with its title. All are read first, so that a typo shows before the compile.
fn read_cases(paths: &[PathBuf]) -> Result<Vec<(String, Case)>> {
    let mut cases = Vec::new();
    for path in paths {
        let files = if path.is_dir() { files_in(path)? } else { vec![path.clone()] };
        ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
        for file in files {
            let shown = file.strip_prefix(".").unwrap_or(&file).display().to_string();
            let documents: Vec<Case> = yaml::all(read_input(&file)?).with_context(|| shown.clone())?;
            ensure!(!documents.is_empty(), "{shown} holds no case");
            cases.extend(documents.into_iter().enumerate().map(|(index, case)| match case.name.as_str() {
                "" => (format!("{shown}: case {}", index + 1), case),
                name => (format!("{shown}: {name}"), case),
            }));
        }
    }
    Ok(cases)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    // Editors and macOS leave hidden files with the same extensions.
    let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let is_case_file = |path: &PathBuf| {
        path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|it| found.eq_ignore_ascii_case(it)))
    };
    let mut files: Vec<_> = visible.map(|entry| entry.path()).filter(is_case_file).collect();
    files.sort();
    Ok(files)
}

//! `phasegate plugin test`: runs YAML cases through the sandbox, with no cluster.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use console::style;
use phasegate_bundle::Bundled;
use phasegate_install::local::{self, LocalPlugin};
use phasegate_ops::plugin::cases::{self, Outcome};
use phasegate_sandbox::case::{Case, CaseError, Report};

use super::yaml_diff::yaml_diff;
use crate::global::{Exit, printable, read_input};
use crate::sandbox;

#[derive(clap::Args)]
pub struct Args {
    /// Files of cases, folders of such files, or - for standard input [default: the folder `cases` beside the plugin,
    /// or for a bundled one beside --config]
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

pub async fn run(args: Args) -> Result<()> {
    let config = args.config.as_deref().map(|path| anyhow::Ok(read_input(path)?.one()?)).transpose()?;
    let misplaced = args.cases.iter().find(|path| !path.exists()).and_then(|path| local::bundled(path));
    if let Some(Bundled { name, .. }) = misplaced {
        bail!("there are no cases at {name}; to test the bundled plugin, write `--plugin {name}`");
    }
    let plugin = LocalPlugin::open(&args.plugin, config)?;
    // A bundled plugin has no folder, so its user's cases lie beside their configuration.
    let folder = plugin.folder.as_deref().or_else(|| args.config.as_deref()?.parent());
    let default = [folder.unwrap_or(Path::new("")).join("cases")];
    let cases = read_cases(if args.cases.is_empty() { &default } else { &args.cases })?;
    let (component, manifest) = plugin.compile(&sandbox::start()?).await?;
    let config = plugin.config_or_default(&manifest);
    let crds = plugin.wasm.crds()?;

    let mut failed = 0;
    for (title, case) in &cases {
        let result = cases::run(case, &component, &config, &crds).await;
        let passed = result.as_ref().is_ok_and(Outcome::has_passed);
        failed += usize::from(!passed);
        println!("{} {}", if passed { style("ok  ").green() } else { style("FAIL").red().bold() }, printable(title));
        if !passed || args.verbose {
            print_details(&result);
        }
    }
    println!("\n{} passed, {failed} failed", cases.len() - failed);
    if failed == 0 { Ok(()) } else { Err(Exit(1).into()) }
}

fn print_details(result: &Result<Outcome, CaseError>) {
    const INDENT: &str = "     ";
    match result {
        Err(error) => println!("{INDENT}{}", printable(&error.to_string())),
        Ok(Outcome { report: Report { mismatch, logs }, mistakes }) => {
            if !mistakes.is_empty() {
                println!("{INDENT}The answer is as expected, but a live host would go on, and find this:");
            }
            for mistake in mistakes {
                println!("{INDENT}- {}", printable(mistake));
            }
            if !mistakes.is_empty() {
                println!("{INDENT}If that is intended, give the case `rehearse: false`.");
            }
            if let Some(mismatch) = mismatch {
                println!("{INDENT}{}, {}", style("- expected").red(), style("+ actual").green());
                print!("{}", yaml_diff(&mismatch.expected, &mismatch.actual, INDENT));
            }
            for line in logs {
                println!("{INDENT}{} {}", style(format!("log {}:", line.level)).dim(), printable(&line.message));
            }
        }
    }
}

/// Each case with its title. All are read first, so that a typo shows before the compile.
fn read_cases(paths: &[PathBuf]) -> Result<Vec<(String, Case)>> {
    let mut all = Vec::new();
    for path in paths {
        for file in cases::files_at(path)? {
            all.extend(cases::parse(read_input(&file)?)?);
        }
    }
    Ok(all)
}

//! `phasegate plugin diff`: what a push would change, tried on the live jobs. It writes nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use console::style;
use phasegate_install::local::LocalPlugin;
use phasegate_install::objects;
use phasegate_ops::diff::{Candidate, Comparison, GrantChanges, Tally};
use serde_json::json;

use super::yaml_diff::yaml_diff;
use crate::global::{Exit, Global, printable, read_input};
use crate::sandbox;

#[derive(clap::Args)]
#[command(after_help = "Exit code: 0 if nothing would change, 1 if something would, 2 if the comparison failed.")]
pub struct Args {
    /// A component, a project folder with plugin.wasm and config.yaml, or a bundled plugin's name
    /// [default: this folder; with --name and --config, the plugin's present component]
    source: Option<PathBuf>,
    /// The live plugin to compare with [default: the folder's or the file's name]
    #[arg(long)]
    name: Option<String>,
    /// The candidate's config.yaml, or - for standard input [default: the folder's, else the one in the cluster]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    match compare(global, &args).await {
        Ok(false) => Ok(()),
        Ok(true) => Err(Exit(1).into()),
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            Err(Exit(2).into())
        }
    }
}

/// Whether anything would change.
async fn compare(global: &Global, args: &Args) -> Result<bool> {
    let source = match args {
        Args { source: None, name: Some(_), config: Some(_) } => None,
        _ => Some(args.source.as_deref().unwrap_or(Path::new("."))),
    };
    let given = args.config.as_deref().map(|path| anyhow::Ok(read_input(path)?.one()?)).transpose()?;
    let component = source.map(|source| LocalPlugin::open(source, given.clone())).transpose()?;
    let name = args.name.clone().or_else(|| Some(component.as_ref()?.name.clone())).unwrap_or_default();
    objects::check_name("plugin", &name).context("name the live plugin with --name")?;
    global.checked_host_namespace()?;
    // As for a push, only a folder brings a configuration of its own.
    let config = given.or_else(|| component.as_ref().filter(|_| source.is_some_and(Path::is_dir))?.config.clone());

    let sandbox = sandbox::start()?;
    let candidate = Candidate { name: name.clone(), component, config };
    let comparison =
        Comparison::new(global.cluster_and_host().await?.0.client, global.host_namespace(), &sandbox, candidate)
            .await?;
    if !comparison.has_live_version() {
        eprintln!("note: no plugin {name} runs, so the candidate is compared with none; --name picks another");
    }
    let grants_change = print_grants(&comparison.grants);
    let (old_policy, new_policy) = &comparison.policies;
    let (old_policy, new_policy) = (json!({"rollout": old_policy}), json!({"rollout": new_policy}));
    if old_policy != new_policy {
        println!("{}\n{}", style("Policy for new rollouts").bold(), yaml_diff(&old_policy, &new_policy, "  "));
    }
    let (old_guards, new_guards) = &comparison.requires;
    let (old_guards, new_guards) = (json!({"requires": old_guards}), json!({"requires": new_guards}));
    if old_guards != new_guards {
        println!("{}\n{}", style("Required guards").bold(), yaml_diff(&old_guards, &new_guards, "  "));
    }
    let trial = comparison.try_on_jobs(|job, change| {
        println!("{}", style(printable(&format!("{job}, {}", change.call))).bold());
        println!("{}", yaml_diff(&change.live, &change.candidate, "  "));
    });
    let Tally { jobs, changed } = trial.await?;
    eprintln!("decisions would change for {changed} of {jobs} live jobs");
    Ok(grants_change || old_policy != new_policy || old_guards != new_guards || changed > 0)
}

/// Returns whether there was anything to print.
fn print_grants(GrantChanges { asked, allowed, missing }: &GrantChanges) -> bool {
    let sections = [
        ("The candidate newly asks to", asked),
        ("Its configuration newly allows it to", allowed),
        ("The host would refuse it until it is allowed to", missing),
    ];
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        println!("{}\n  + {}\n", style(title).bold(), printable(&lines.join("\n  + ")));
    }
    sections.iter().any(|(_, lines)| !lines.is_empty())
}

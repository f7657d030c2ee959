//! `phasegate plugin diff`: what a push would change, tried on the live jobs. It writes nothing.

use std::path::PathBuf;

use anyhow::Result;
use console::style;
use phasegate_ops::diff::{Comparison, GrantChanges, Tally};
use serde_json::json;

use super::crds;
use super::yaml_diff::yaml_diff;
use crate::global::{Exit, Global, printable, warn};
use crate::sources::LocalSources;
use crate::{candidate, sandbox};

#[derive(clap::Args)]
#[command(
    after_help = "Exit code: 0 if nothing would change for the live jobs, 1 if something would or if stored objects \
                        do not fit the candidate's CRD, 2 if the comparison failed."
)]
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
    #[command(flatten)]
    local_sources: LocalSources,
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
    let source = candidate::read(args.source.as_deref(), args.name.as_deref(), args.config.as_deref(), "--name")?;
    let name = source.name.clone();
    global.checked_host_namespace()?;

    let sandbox = sandbox::start()?;
    let (cluster, _) = global.cluster_and_host().await?;
    let candidate = candidate::resolve(source, Some(&cluster)).await?;
    let comparison = Comparison::new(cluster.client.clone(), global.host_namespace(), &sandbox, candidate).await?;
    if !comparison.has_live_version() {
        eprintln!("note: no plugin {name} runs, so the candidate is compared with none; --name picks another");
    }
    comparison.unserved_kinds().iter().for_each(|why| warn(why));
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
    let plan = comparison.plan_crds(&cluster).await?;
    crds::print_changes(&plan);
    let is_unfit = crds::print_misfits(&plan);
    let trial = comparison.try_on_jobs(args.local_sources.urls(), plan.preview(), |job, change| {
        println!("{}", style(printable(&format!("{job}, {}", change.call))).bold());
        println!("{}", yaml_diff(&change.live, &change.candidate, "  "));
    });
    let Tally { jobs, changed } = trial.await?;
    eprintln!("decisions would change for {changed} of {jobs} live jobs");
    if jobs == 0 {
        eprintln!("note: `phasegate job plan -f JOB --guard GUARD` tries a guard on the fleet with no live job");
    }
    Ok(is_unfit || grants_change || old_policy != new_policy || old_guards != new_guards || changed > 0)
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

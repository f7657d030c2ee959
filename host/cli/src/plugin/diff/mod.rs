//! `phasegate plugin diff`: what a push would change, tried on the live jobs. It writes nothing.

mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use console::style;
use phasegate_api::{PluginConfig, PluginState};
use phasegate_contract::{JobKind, Manifest};
use phasegate_controller::Observer;
use phasegate_sandbox::{Component, Plugin, Sandbox, added_grants, missing_grants};
use serde_json::json;

use self::trial::{Subject, Versions};
use super::local::{self, Local};
use crate::global::{Exit, Global, printable};
use crate::install::objects;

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
    let local = source.map(|source| Local::open(source, args.config.as_deref())).transpose()?;
    let name = args.name.clone().or_else(|| Some(local.as_ref()?.name.clone())).unwrap_or_default();
    objects::check_name("plugin", &name).context("name the live plugin with --name")?;
    objects::check_name("namespace", global.host_namespace())?;
    // As for a push, only a folder brings a configuration of its own.
    let config = match (&local, &args.config) {
        (None, Some(file)) => Some(local::read_config(file)?),
        (Some(local), file) if file.is_some() || source.is_some_and(Path::is_dir) => local.config.clone(),
        _ => None,
    };

    let sandbox = local::sandbox()?;
    let observer = Observer::new(global.client().await?, global.host_namespace(), sandbox.clone().into());
    let states = observer.states().await?;
    let live = match states.iter().any(|(known, state)| *known == name && state.is(PluginState::SERVING)) {
        true => Some(Plugin::clone(&*observer.plugin(&name).await?)),
        false => None,
    };
    let (component, manifest, config) = candidate(&sandbox, local, config, live.as_ref(), &name).await?;
    if live.is_none() {
        eprintln!("note: no plugin {name} runs, so the candidate is compared with none; --name picks another");
    }

    let (config, mut changed) = print_grants(live.as_ref(), &manifest, config);
    let old_policy = json!({"rollout": live.as_ref().map(|live| live.config().rollout.clone()).unwrap_or_default()});
    let new_policy = json!({"rollout": config.rollout});
    if old_policy != new_policy {
        println!("{}\n{}", style("Policy for new rollouts").bold(), local::yaml_diff(&old_policy, &new_policy, "  "));
        changed = true;
    }
    let candidate = Plugin::load(&name, component, config).await.context("the host would refuse the candidate")?;
    let versions = Versions { live, candidate: candidate.in_namespace(global.host_namespace()) };
    Ok(print_decisions(&observer, &versions, &states).await? || changed)
}

async fn candidate(
    sandbox: &Sandbox,
    local: Option<Local>,
    config: Option<PluginConfig>,
    live: Option<&Plugin>,
    name: &str,
) -> Result<(Arc<Component>, Manifest, PluginConfig)> {
    let config = config.or_else(|| Some(live?.config().clone()));
    match (local, live) {
        (Some(local), _) => {
            let (component, manifest) = local.compile(sandbox).await?;
            let config = config.unwrap_or_else(|| local.config_or_default(&manifest));
            Ok((component, manifest, config))
        }
        (None, Some(live)) => Ok((live.component().clone(), live.manifest().clone(), config.unwrap_or_default())),
        (None, None) => bail!("no version of plugin {name:?} runs, so name a component to compare"),
    }
}

/// Returns the configuration, with what the candidate needs to load, and whether any grant is new.
fn print_grants(live: Option<&Plugin>, manifest: &Manifest, mut config: PluginConfig) -> (PluginConfig, bool) {
    let (asked, granted) =
        live.map(|live| (live.manifest().grants.clone(), live.config().grants.clone())).unwrap_or_default();
    let missing = missing_grants(&manifest.grants, &config.grants);
    let sections = [
        ("The candidate newly asks to", added_grants(&asked, &manifest.grants)),
        ("Its configuration newly allows it to", added_grants(&granted, &config.grants)),
        ("The host would refuse it until it is allowed to", missing.clone()),
    ];
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        println!("{}\n  + {}\n", style(title).bold(), printable(&lines.join("\n  + ")));
    }
    if !missing.is_empty() {
        // The operator's namespaces and selectors stay, so that only the new verbs make a difference.
        for ask in &manifest.grants.resources {
            match config.grants.resources.iter_mut().find(|grant| grant.kind().same_resource(&ask.kind())) {
                Some(grant) => grant.verbs.extend(&ask.verbs),
                None => config.grants.resources.push(ask.clone()),
            }
        }
        config.grants.actions.extend(manifest.grants.actions.iter().cloned());
    }
    (config, sections.iter().any(|(_, lines)| !lines.is_empty()))
}

async fn print_decisions(observer: &Observer, versions: &Versions, states: &[(String, PluginState)]) -> Result<bool> {
    let served = states.iter().filter_map(|(_, state)| Some((state.manifest.as_ref()?.job.clone()?, state.world?)));
    let own = versions.candidate.manifest().job.clone().map(|kind| (kind, versions.candidate.world()));
    let mut kinds: Vec<(Arc<JobKind>, _)> = Vec::new();
    for (kind, world) in own.into_iter().chain(served) {
        if kinds.iter().all(|(known, _)| !known.kind().same_resource(&kind.kind())) {
            kinds.push((kind.into(), world));
        }
    }
    let all_kinds: Vec<_> = kinds.iter().map(|(kind, _)| kind.clone()).collect();
    let (mut jobs, mut changed) = (0, 0);
    for (kind, world) in kinds.iter().filter(|(kind, _)| versions.concern(kind)) {
        for subject in Subject::all(observer, kind, *world).await? {
            let changes = subject.changes(observer, versions, &all_kinds).await?;
            for change in &changes {
                println!("{}", style(printable(&format!("{}, {}", subject.job, change.call))).bold());
                println!("{}", local::yaml_diff(&change.live, &change.candidate, "  "));
            }
            jobs += 1;
            changed += usize::from(!changes.is_empty());
        }
    }
    eprintln!("decisions would change for {changed} of {jobs} live jobs");
    Ok(changed > 0)
}

//! `phasegate plugin inspect`: what a plugin is and what it asks for.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use phasegate_contract::Manifest;
use phasegate_install::local::{self, LocalPlugin};
use phasegate_install::objects;
use phasegate_ops::plugin::diagram::mermaid;
use phasegate_ops::plugin::inspect::{Inspection, Size};

use crate::global::{Format, Global, printable};
use crate::sandbox;

#[derive(clap::Args)]
pub struct Args {
    /// A component, a project folder, a bundled plugin's name, or else the name of a plugin in the cluster
    #[arg(default_value = ".")]
    plugin: PathBuf,
    /// Take the version that runs in the cluster, even if a file or a bundled plugin has that name
    #[arg(long)]
    live: bool,
    /// Print only the state diagram, as Mermaid
    #[arg(long, conflicts_with = "output")]
    mermaid: bool,
    /// Print it as data
    #[arg(short, long)]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let name = args.plugin.to_string_lossy();
    let is_path = args.plugin.exists() || name.contains('/') || name.contains(".wasm");
    let inspection = match args.live || (!is_path && local::bundled(&args.plugin).is_none()) {
        true => live(global, &name).await.with_context(|| format!("cannot inspect plugin {name:?} in the cluster"))?,
        false => Inspection::of_local(LocalPlugin::open(&args.plugin, None)?, &sandbox::start()?).await?,
    };
    if let Some(format) = args.output {
        return format.print(&inspection);
    }
    let text = match &inspection.manifest.job {
        _ if !args.mermaid => to_text(&inspection)?,
        Some(job) => mermaid(job),
        None => anyhow::bail!("{} is a guard, which has no phases to draw", inspection.manifest.name),
    };
    print!("{}", printable(&text));
    Ok(())
}

async fn live(global: &Global, name: &str) -> Result<Inspection> {
    // A mistake in the arguments is reported even without a cluster.
    objects::check_name("plugin", name)?;
    let namespace = global.checked_host_namespace()?;
    Ok(Inspection::of_live(global.cluster_and_host().await?.0.client, namespace, name).await?)
}

fn to_text(inspection: &Inspection) -> Result<String> {
    let Manifest { name, version, description, job, .. } = &inspection.manifest;
    let size = inspection.size.as_ref().map(|Size { component, stored }| match component == stored {
        true => format!("{component} bytes"),
        false => format!("{component} bytes, {stored} compressed"),
    });
    let rows = [
        ("Name", name.clone()),
        ("Version", version.clone()),
        ("Description", description.replace('\n', " ")),
        ("Source", inspection.source.clone()),
        ("World", inspection.world.to_string()),
        ("Serves", job.iter().map(|job| job.kind().to_string()).collect()),
        ("Finalizer", job.iter().filter_map(|job| job.finalizer.clone()).collect()),
        ("Sensitive", job.iter().map(|job| job.sensitive_fields.join(", ")).collect()),
        ("CRDs", inspection.crds.join(", ")),
        ("Size", size.unwrap_or_default()),
        ("Digest", inspection.digest.clone()),
    ];
    let mut text = String::new();
    for (title, value) in rows.iter().filter(|(_, value)| !value.is_empty()) {
        writeln!(text, "{:13}{value}", format!("{title}:"))?;
    }
    let withheld = inspection.withheld();
    match inspection.asked() {
        asked if asked.is_empty() => writeln!(text, "\nAsks for no grants.")?,
        asked => writeln!(text, "\nAsks to:\n  {}", asked.join("\n  "))?,
    }
    if !withheld.is_empty() {
        writeln!(text, "\nIts configuration narrows or withholds:\n  {}", withheld.join("\n  "))?;
    }
    if let Some(job) = job {
        write!(text, "\n```mermaid\n{}```\n", mermaid(job))?;
    }
    Ok(text)
}

//! `phasegate plugin list`.

use anyhow::Result;
use phasegate_contract::Kind;
use phasegate_install::status::short_digest;
use phasegate_ops::plugin::list::{PluginView, list};

use crate::global::{Format, Global, printable};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Show this plugin alone, with its kept revisions
    name: Option<String>,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let (cluster, host) = global.cluster_and_host().await?;
    let plugins = list(&cluster, &host, args.name.as_deref()).await?;
    if let Some(format) = args.output {
        return format.print(&plugins);
    }
    if plugins.is_empty() {
        eprintln!("No plugins in namespace {}.", cluster.namespace);
        return Ok(());
    }
    let header = ["NAME", "WORLD", "KINDS", "VERSION", "DIGEST", "STATE", "SERVING", "REQUIRES"].map(Into::into);
    let mut rows: Vec<[String; 8]> = [header].into_iter().chain(plugins.iter().map(|it| row(it, &plugins))).collect();
    if plugins.iter().all(|plugin| plugin.status.requires.is_empty()) {
        rows.iter_mut().for_each(|row| row[7].clear());
    }
    text::print(&text::table(rows))?;
    for plugin in plugins.iter().filter(|plugin| !plugin.message.is_empty()) {
        println!("\n{}: {}", plugin.name, printable(&plugin.message));
    }
    for (name, why) in plugins.iter().filter_map(|it| Some((&it.name, it.status.unmet_requirements()?))) {
        println!("\n{name}: its jobs wait: {}", printable(why));
    }
    for plugin in &plugins {
        let warnings = [plugin.status.unserved_kinds(), plugin.status.crd_mismatch(), plugin.status.slowed_jobs()];
        for why in warnings.into_iter().flatten() {
            println!("\n{}: {}", plugin.name, printable(why));
        }
    }
    if args.name.is_some() {
        let rows = plugins.iter().flat_map(|plugin| &plugin.status.revisions).map(|revision| {
            let loaded = format!("{:.0}", revision.loaded_at);
            [revision.number.to_string(), revision.version.clone(), short_digest(&revision.digest), loaded]
        });
        println!();
        text::print(&text::table(
            [["REVISION", "VERSION", "DIGEST", "LOADED"].map(Into::into)].into_iter().chain(rows),
        ))?;
    }
    Ok(())
}

fn kind_of(plugin: &PluginView) -> Option<Kind> {
    Some(plugin.status.manifest.as_ref()?.job.as_ref()?.kind())
}

fn row(plugin: &PluginView, all: &[PluginView]) -> [String; 8] {
    let manifest = plugin.status.manifest.as_ref();
    let shown = |kind: Kind| {
        let is_shared = all.iter().filter_map(kind_of).any(|it| it.kind == kind.kind && it.group() != kind.group());
        if is_shared { format!("{}.{}", kind.kind, kind.group()) } else { kind.kind }
    };
    [
        plugin.name.clone(),
        plugin.status.world.map(|world| world.to_string()).unwrap_or_default(),
        kind_of(plugin).map_or_else(|| plugin.applies_to.join(","), shown),
        manifest.map(|manifest| manifest.version.clone()).unwrap_or_default(),
        short_digest(&plugin.status.digest),
        format!("{:?}", plugin.state),
        if plugin.serving { "yes" } else { "no" }.into(),
        plugin.status.requires.join(","),
    ]
    .map(|cell| text::or_dash(Some(cell)))
}

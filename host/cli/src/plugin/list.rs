//! `phasegate plugin list`.

use anyhow::Result;
use phasegate_contract::Kind;
use phasegate_install::status::short_digest;
use phasegate_ops::plugin::list::{PluginView, list};

use crate::global::{Format, Global, printable};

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
    let mut header = vec!["NAME", "WORLD", "KINDS", "VERSION", "DIGEST", "STATE", "SERVING"];
    header.extend(plugins.iter().any(|plugin| !plugin.status.requires.is_empty()).then_some("REQUIRES"));
    print!("{}", table(&header, plugins.iter().map(|plugin| row(plugin, &plugins)[..header.len()].to_vec())));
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
            vec![revision.number.to_string(), revision.version.clone(), short_digest(&revision.digest), loaded]
        });
        print!("\n{}", table(&["REVISION", "VERSION", "DIGEST", "LOADED"], rows));
    }
    Ok(())
}

fn kind_of(plugin: &PluginView) -> Option<Kind> {
    Some(plugin.status.manifest.as_ref()?.job.as_ref()?.kind())
}

fn row(plugin: &PluginView, all: &[PluginView]) -> Vec<String> {
    let manifest = plugin.status.manifest.as_ref();
    let shown = |kind: Kind| {
        let is_shared = all.iter().filter_map(kind_of).any(|it| it.kind == kind.kind && it.group() != kind.group());
        if is_shared { format!("{}.{}", kind.kind, kind.group()) } else { kind.kind }
    };
    vec![
        plugin.name.clone(),
        plugin.status.world.map(|world| world.to_string()).unwrap_or_default(),
        kind_of(plugin).map_or_else(|| plugin.applies_to.join(","), shown),
        manifest.map(|manifest| manifest.version.clone()).unwrap_or_default(),
        short_digest(&plugin.status.digest),
        format!("{:?}", plugin.state),
        if plugin.serving { "yes" } else { "no" }.into(),
        plugin.status.requires.join(","),
    ]
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let cell = |text: &str| if text.is_empty() { "-".into() } else { printable(text).replace(['\n', '\t'], " ") };
    let header = header.iter().map(|name| cell(name)).collect();
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(rows.map(|row| row.iter().map(|text| cell(text)).collect())).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().enumerate().map(|(column, text)| format!("{text:0$}", width(column))).collect();
        format!("{}\n", cells.join("   ").trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::table;

    #[test]
    fn a_plugins_text_cannot_break_the_table() {
        let rows = [vec!["long-name".into(), "1\n\u{1b}[2J".into()], vec!["b".into(), String::new()]];
        assert_eq!(
            table(&["NAME", "V"], rows.into_iter()),
            "NAME        V\nlong-name   1 \u{fffd}[2J\nb           -\n"
        );
    }
}

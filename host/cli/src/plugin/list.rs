//! `phasegate plugin list`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use phasegate_api::names::label;
use phasegate_api::{PluginConfig, PluginState, yaml};
use serde::Serialize;
use serde_json::Value;

use crate::global::{Format, Global, printable};
use crate::install::cluster::{Cluster, core_kind, own_kind};
use crate::install::finalizers::state_of;
use crate::install::objects;
use crate::install::package::Contents;

#[derive(clap::Args)]
pub struct Args {
    /// Show this plugin alone, with its kept revisions
    name: Option<String>,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Plugin {
    name: String,
    state: State,
    serving: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    applies_to: Vec<String>,
    status: PluginState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
enum State {
    Ready,
    Refused,
    /// The host has not spoken of the ConfigMap as it stands.
    Pending,
    /// The ConfigMap is gone, but jobs still hold the plugin's finalizer.
    Removed,
}

impl Plugin {
    fn new(name: String, config_map: Option<&Value>, status: PluginState) -> Self {
        let (state, message) = match config_map.map(|config_map| super::ship::verdict(&status, config_map)) {
            None => (State::Removed, "it stays until no job holds its finalizer".into()),
            Some(None) => (State::Pending, "the host has not loaded this version yet".into()),
            Some(Some(Ok(()))) => (State::Ready, String::new()),
            Some(Some(Err(refusal))) => (State::Refused, refusal),
        };
        let config = config_map.and_then(|config_map| yaml::one::<PluginConfig>(Contents::of(config_map).config).ok());
        let applies_to = config.unwrap_or_default().applies_to;
        Self { name, state, serving: status.is(PluginState::SERVING), message, applies_to, status }
    }

    fn row(&self) -> Vec<String> {
        let manifest = self.status.manifest.as_ref();
        let job = manifest.and_then(|manifest| manifest.job.as_ref());
        vec![
            self.name.clone(),
            self.status.world.map(|world| world.to_string()).unwrap_or_default(),
            job.map_or_else(|| self.applies_to.join(","), |job| job.kind.clone()),
            manifest.map(|manifest| manifest.version.clone()).unwrap_or_default(),
            short(&self.status.digest),
            format!("{:?}", self.state),
            if self.serving { "yes" } else { "no" }.into(),
        ]
    }
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let cluster = Cluster::connect(global).await?;
    let namespace = Some(cluster.namespace.as_str());
    let mut found = BTreeMap::<String, (Option<Value>, PluginState)>::new();
    for config_map in cluster.list(&core_kind("ConfigMap"), namespace, &format!("{}=true", label::PLUGIN)).await? {
        let name = objects::name(&config_map).into();
        found.entry(name).or_default().0 = Some(config_map);
    }
    for status in cluster.list(&own_kind("PluginStatus"), namespace, "").await? {
        found.entry(objects::name(&status).into()).or_default().1 = state_of(&status);
    }
    if let Some(name) = &args.name {
        found.retain(|found, _| found == name);
        ensure!(!found.is_empty(), "there is no plugin {name} in namespace {}", cluster.namespace);
    }
    let plugins: Vec<_> =
        found.into_iter().map(|(name, (config_map, status))| Plugin::new(name, config_map.as_ref(), status)).collect();

    if let Some(format) = args.output {
        return format.print(&plugins);
    }
    if plugins.is_empty() {
        eprintln!("No plugins in namespace {}.", cluster.namespace);
        return Ok(());
    }
    let header = ["NAME", "WORLD", "KINDS", "VERSION", "DIGEST", "STATE", "SERVING"];
    print!("{}", table(&header, plugins.iter().map(Plugin::row)));
    for plugin in plugins.iter().filter(|plugin| !plugin.message.is_empty()) {
        println!("\n{}: {}", plugin.name, printable(&plugin.message));
    }
    if args.name.is_some() {
        let rows = plugins.iter().flat_map(|plugin| &plugin.status.revisions).map(|revision| {
            let loaded = format!("{:.0}", revision.loaded_at);
            vec![revision.number.to_string(), revision.version.clone(), short(&revision.digest), loaded]
        });
        print!("\n{}", table(&["REVISION", "VERSION", "DIGEST", "LOADED"], rows));
    }
    Ok(())
}

pub fn short(digest: &str) -> String {
    digest.trim_start_matches("sha256:").chars().take(12).collect()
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

//! `phasegate plugin inspect`: what a plugin is and what it asks for.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use phasegate_api::names::key;
use phasegate_api::{Limits, PluginConfig, PluginStatus, World, yaml};
use phasegate_contract::{Grants, JobKind, Manifest};
use phasegate_sandbox::{Wasm, added_grants, describe_grants};
use serde::Serialize;

use super::local::{self, Local};
use crate::global::{Format, Global, printable};
use crate::install::objects;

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Inspection {
    source: String,
    world: World,
    digest: String,
    /// Unknown for a live plugin that comes from a registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<Size>,
    crds: Vec<String>,
    manifest: Manifest,
    /// By the configuration that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    granted: Option<Grants>,
}

#[derive(Serialize)]
struct Size {
    component: usize,
    stored: usize,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let name = args.plugin.to_string_lossy();
    let is_path = args.plugin.exists() || name.contains('/') || name.contains(".wasm");
    let inspection = match args.live || (!is_path && local::bundled(&args.plugin).is_none()) {
        true => live(global, &name).await.with_context(|| format!("cannot inspect plugin {name:?} in the cluster"))?,
        false => on_this_machine(&args.plugin).await?,
    };
    if let Some(format) = args.output {
        return format.print(&inspection);
    }
    let text = match &inspection.manifest.job {
        _ if !args.mermaid => inspection.to_text()?,
        Some(job) => mermaid(job),
        None => anyhow::bail!("{} is a guard, which has no phases to draw", inspection.manifest.name),
    };
    print!("{}", printable(&text));
    Ok(())
}

async fn on_this_machine(source: &Path) -> Result<Inspection> {
    let plugin = Local::open(source, None)?;
    let (_, manifest) = plugin.compile(&local::sandbox()?).await?;
    let Local { origin, config, stored_bytes, wasm, .. } = plugin;
    Ok(Inspection {
        source: origin,
        world: wasm.world(),
        digest: wasm.digest().into(),
        size: Some(Size { component: wasm.bytes().len(), stored: stored_bytes }),
        crds: crd_names(&wasm)?,
        granted: config.map(|config| config.grants),
        manifest,
    })
}

async fn live(global: &Global, name: &str) -> Result<Inspection> {
    let namespace = global.host_namespace();
    objects::check_name("plugin", name)?;
    objects::check_name("namespace", namespace)?;
    let client = global.client().await?;
    let explain = |error| anyhow::anyhow!(phasegate_cluster::describe(&error));
    let status = Api::<PluginStatus>::namespaced(client.clone(), namespace).get_opt(name).await.map_err(explain)?;
    let state = status.and_then(|status| status.status);
    let state = state.with_context(|| format!("namespace {namespace} has none; see `phasegate plugin list`"))?;
    let (manifest, world) = state.manifest.zip(state.world).context("no version of it runs")?;

    let mut kept = None;
    if let Some(revision) = state.revisions.iter().find(|revision| revision.digest == state.digest) {
        kept = Api::<ConfigMap>::namespaced(client, namespace).get_opt(&revision.config_map).await.map_err(explain)?;
    }
    let ConfigMap { data, binary_data, .. } = kept.unwrap_or_default();
    let config = data.and_then(|data| yaml::one::<PluginConfig>(data.get(key::CONFIG)?).ok());
    let limits = config.map_or_else(Limits::default, |config| config.limits);
    let stored = binary_data.and_then(|mut entries| entries.remove(key::COMPONENT));
    let wasm = stored.as_ref().map(|stored| Wasm::unpack(&stored.0, &limits)).transpose()?;
    Ok(Inspection {
        source: format!("the live {namespace}/{name}"),
        world,
        digest: state.digest,
        crds: wasm.as_ref().map(crd_names).transpose()?.unwrap_or_default(),
        size: wasm.zip(stored).map(|(wasm, stored)| Size { component: wasm.bytes().len(), stored: stored.0.len() }),
        granted: state.grants,
        manifest,
    })
}

fn crd_names(wasm: &Wasm) -> Result<Vec<String>> {
    Ok(wasm.crds()?.iter().map(|crd| objects::name(crd).to_owned()).collect())
}

impl Inspection {
    fn to_text(&self) -> Result<String> {
        let Manifest { name, version, description, job, grants, .. } = &self.manifest;
        let size = self.size.as_ref().map(|Size { component, stored }| match component == stored {
            true => format!("{component} bytes"),
            false => format!("{component} bytes, {stored} compressed"),
        });
        let rows = [
            ("Name", name.clone()),
            ("Version", version.clone()),
            ("Description", description.replace('\n', " ")),
            ("Source", self.source.clone()),
            ("World", self.world.to_string()),
            ("Serves", job.iter().map(|job| job.kind().to_string()).collect()),
            ("Finalizer", job.iter().filter_map(|job| job.finalizer.clone()).collect()),
            ("Sensitive", job.iter().map(|job| job.sensitive_fields.join(", ")).collect()),
            ("CRDs", self.crds.join(", ")),
            ("Size", size.unwrap_or_default()),
            ("Digest", self.digest.clone()),
        ];
        let mut text = String::new();
        for (title, value) in rows.iter().filter(|(_, value)| !value.is_empty()) {
            writeln!(text, "{:13}{value}", format!("{title}:"))?;
        }
        let withheld = self.granted.as_ref().map(|granted| added_grants(granted, grants)).unwrap_or_default();
        match describe_grants(grants) {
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
}

fn mermaid(job: &JobKind) -> String {
    let edges = || job.transitions.iter().flat_map(|(from, next)| next.iter().map(move |to| (from, to)));
    let phases: BTreeSet<_> = edges().flat_map(|(from, to)| [from, to]).filter(|phase| !phase.is_empty()).collect();
    // Mermaid's keywords, in any case, cannot be names.
    let is_plain = |phase: &str| {
        let keywords = ["state", "note", "class", "classdef", "style", "direction", "default", "scale", "click", "as"];
        phase.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !keywords.contains(&&*phase.to_lowercase())
    };
    let id = |phase: &String| match phases.iter().position(|known| *known == phase) {
        None => "[*]".to_owned(),
        Some(_) if is_plain(phase) => phase.clone(),
        Some(index) => format!("phase_{index}"),
    };
    let escape = |c: char| if c.is_alphanumeric() || " -_.".contains(c) { c.into() } else { format!("#{};", c as u32) };
    let named = phases.iter().filter(|phase| !is_plain(phase));
    let names =
        named.map(|phase| format!("state \"{}\" as {}", phase.chars().map(escape).collect::<String>(), id(phase)));
    let steps = edges().map(|(from, to)| format!("{} --> {}", id(from), id(to)));
    let ends = phases.iter().filter(|phase| job.is_final(phase)).map(|phase| format!("{} --> [*]", id(phase)));
    names.chain(steps).chain(ends).fold("stateDiagram-v2\n".into(), |text, line| format!("{text}    {line}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phase_stays_text_in_the_diagram() {
        let job = JobKind::default().transition("", &["Running"]).transition("Running", &["a\" --> b"]);
        let expected = r#"stateDiagram-v2
    state "a#34; --#62; b" as phase_1
    [*] --> Running
    Running --> phase_1
    phase_1 --> [*]
"#;
        assert_eq!(mermaid(&job), expected);
    }
}

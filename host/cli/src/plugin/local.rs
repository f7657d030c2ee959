//! Running a plugin on this machine, for `test`, `inspect` and `diff`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use console::style;
use phasegate_api::names::key;
use phasegate_api::{Limits, PluginConfig, World, yaml};
use phasegate_bundle::{Bundled, CHANGE_FREEZE, PLUGINS};
use phasegate_contract::Manifest;
use phasegate_sandbox::{Component, Options, Sandbox, Wasm};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::global::{printable, read_input};

/// A sandbox that keeps compiled code in the user's cache folder.
pub fn sandbox() -> Result<Sandbox> {
    let compiler = std::env::current_exe().context("cannot find this program's own file")?;
    let cache_dir = phasegate_toolchain::cache_dir().ok().map(|cache| cache.join("compiled"));
    Ok(Sandbox::new(Options { compiler, cache_dir })?)
}

/// A component, a project folder or a bundled plugin, with the configuration that came with it.
pub struct Local {
    /// What a push would call it.
    pub name: String,
    /// For messages.
    pub origin: String,
    /// Where `config.yaml` and `cases` are looked for.
    pub folder: Option<PathBuf>,
    pub config: Option<PluginConfig>,
    pub stored_bytes: usize,
    pub wasm: Wasm,
}

impl Local {
    /// A file or folder comes before a bundled plugin of the same name.
    pub fn open(source: &Path, config_file: Option<&Path>) -> Result<Self> {
        let given = config_file.map(read_config).transpose()?;
        if let Some(plugin) = bundled(source) {
            let config = given.map_or_else(|| yaml::one(plugin.config), Ok)?;
            return Self::new(
                plugin.name.into(),
                format!("the bundled {}", plugin.name),
                None,
                Some(config),
                plugin.component,
            );
        }
        let file = if source.is_dir() { source.join(key::COMPONENT) } else { source.into() };
        ensure!(file.exists(), "there is no {}; make it with `phasegate plugin build`", file.display());
        let folder = file.parent().unwrap_or(Path::new("")).to_owned();
        let own = Some(folder.join(key::CONFIG)).filter(|path| given.is_none() && path.is_file());
        let config = given.or(own.as_deref().map(read_config).transpose()?);

        let mut stored = Vec::new();
        let most = file_limits(config.as_ref()).compressed_bytes.0.saturating_add(1);
        let read = File::open(&file).and_then(|file| file.take(most).read_to_end(&mut stored));
        read.with_context(|| format!("cannot read {}", file.display()))?;
        Self::new(name_of(&file.canonicalize()?), file.display().to_string(), Some(folder), config, &stored)
    }

    fn new(
        name: String,
        origin: String,
        folder: Option<PathBuf>,
        config: Option<PluginConfig>,
        stored: &[u8],
    ) -> Result<Self> {
        let wasm = Wasm::unpack(stored, &file_limits(config.as_ref())).with_context(|| origin.clone())?;
        Ok(Self { name, origin, folder, config, stored_bytes: stored.len(), wasm })
    }

    pub async fn compile(&self, sandbox: &Sandbox) -> Result<(Arc<Component>, Manifest)> {
        let limits = &file_limits(self.config.as_ref());
        let component = sandbox.compile(&self.wasm, limits).await.with_context(|| self.origin.clone())?;
        let manifest = component.describe(limits).await.with_context(|| self.origin.clone())?;
        Ok((component, manifest))
    }

    /// Without a configuration, a plugin gets what it asks for and a guard applies to every kind.
    pub fn config_or_default(&self, manifest: &Manifest) -> PluginConfig {
        self.config.clone().unwrap_or_else(|| PluginConfig {
            applies_to: if self.wasm.world() == World::Guard { vec!["*".into()] } else { Vec::new() },
            grants: manifest.grants.clone(),
            ..PluginConfig::default()
        })
    }
}

pub fn bundled(source: &Path) -> Option<&'static Bundled> {
    let is_local = source.is_file() || source.join(key::COMPONENT).exists();
    PLUGINS.iter().chain([&CHANGE_FREEZE]).find(|plugin| source == Path::new(plugin.name) && !is_local)
}

/// The file's name up to its first dot, or for `plugin.wasm` its folder's.
pub fn name_of(file: &Path) -> String {
    let stem = file.file_prefix().filter(|stem| *stem != "plugin");
    let name = stem.or_else(|| file.parent()?.file_name()).unwrap_or_default();
    // Cargo writes a crate's dashes as underscores.
    name.to_string_lossy().to_ascii_lowercase().replace('_', "-")
}

pub fn read_config(path: &Path) -> Result<PluginConfig> {
    yaml::one(read_input(path)?).with_context(|| path.display().to_string())
}

/// A file is compressed only when it is pushed, so the limit on what is stored does not apply yet.
fn file_limits(config: Option<&PluginConfig>) -> Limits {
    let limits = config.map(|config| config.limits.clone()).unwrap_or_default();
    Limits { compressed_bytes: limits.compressed_bytes.max(limits.component_bytes), ..limits }
}

/// The lines in which two documents differ as YAML, with some around them.
pub fn yaml_diff(old: &Value, new: &Value, indent: &str) -> String {
    const CONTEXT_LINES: usize = 6;
    let text = |value: &Value| {
        let mut value = value.clone();
        value.sort_all_objects();
        if value.as_object().is_some_and(|map| map.is_empty()) { String::new() } else { yaml::to_string(&value) }
    };
    let (old, new) = (text(old), text(new));
    let diff = TextDiff::from_lines(&old, &new);
    let line = |change: similar::Change<&str>| {
        let text = printable(change.value().trim_end_matches('\n'));
        let line = match change.tag() {
            ChangeTag::Delete => style(format!("- {text}")).red(),
            ChangeTag::Insert => style(format!("+ {text}")).green(),
            ChangeTag::Equal => style(format!("  {text}")),
        };
        format!("{indent}{line}\n")
    };
    let hunks = diff.grouped_ops(CONTEXT_LINES);
    let hunks = hunks.iter().map(|hunk| hunk.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect::<String>());
    hunks.collect::<Vec<_>>().join(&format!("{indent}  ⋮\n"))
}

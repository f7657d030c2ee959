//! A plugin on this machine: a component file, a project folder, or one that is bundled with the binary.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use phasegate_api::names::key;
use phasegate_api::{Limits, PluginConfig, World};
use phasegate_bundle::Bundled;
use phasegate_contract::Manifest;
use phasegate_sandbox::{Component, LoadError, Options, Sandbox, Wasm};

use crate::input::{self, Input};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no {}; make it with `phasegate plugin build`", .0.display())]
    NotBuilt(PathBuf),
    #[error("{origin}")]
    Load { origin: String, source: LoadError },
    #[error(transparent)]
    Input(#[from] input::Error),
}

/// A component with the configuration that came with it.
pub struct LocalPlugin {
    /// The name that a push would give it.
    pub name: String,
    /// Where it came from, for messages.
    pub origin: String,
    /// The folder that holds its `config.yaml` and `cases`.
    pub folder: Option<PathBuf>,
    pub config: Option<PluginConfig>,
    pub stored_bytes: usize,
    pub wasm: Wasm,
}

impl LocalPlugin {
    /// A file or folder wins over a bundled plugin of the same name, and `config` over the plugin's own.
    pub fn open(source: &Path, config: Option<PluginConfig>) -> Result<Self, Error> {
        if let Some(plugin) = bundled(source) {
            let origin = format!("the bundled {}", plugin.name);
            let config = config.map_or_else(|| Input::read(&origin, plugin.config.as_bytes())?.one(), Ok)?;
            return Self::new(plugin.name.into(), origin, None, Some(config), plugin.component);
        }
        let file = if source.is_dir() { source.join(key::COMPONENT) } else { source.into() };
        if !file.exists() {
            return Err(Error::NotBuilt(file));
        }
        let folder = file.parent().unwrap_or(Path::new("")).to_owned();
        let own = Some(folder.join(key::CONFIG)).filter(|path| config.is_none() && path.is_file());
        let config = config.or(own.map(|path| Input::file(&path)?.one()).transpose()?);

        let origin = file.display().to_string();
        let cannot_read = |source| input::Error::Read { origin: origin.clone(), source };
        // One byte past the limit is enough for unpacking to refuse the file by its size.
        let max_bytes = file_limits(config.as_ref()).compressed_bytes.0.saturating_add(1);
        let mut stored = Vec::new();
        File::open(&file).and_then(|file| file.take(max_bytes).read_to_end(&mut stored)).map_err(cannot_read)?;
        let name = name_of(&file.canonicalize().map_err(cannot_read)?);
        Self::new(name, origin, Some(folder), config, &stored)
    }

    pub(crate) fn new(
        name: String,
        origin: String,
        folder: Option<PathBuf>,
        config: Option<PluginConfig>,
        stored: &[u8],
    ) -> Result<Self, Error> {
        match Wasm::unpack(stored, &file_limits(config.as_ref())) {
            Ok(wasm) => Ok(Self { name, origin, folder, config, stored_bytes: stored.len(), wasm }),
            Err(source) => Err(Error::Load { origin, source }),
        }
    }

    pub async fn compile(&self, sandbox: &Sandbox) -> Result<(Arc<Component>, Manifest), Error> {
        let limits = &file_limits(self.config.as_ref());
        let cannot_load = |source| Error::Load { origin: self.origin.clone(), source };
        let component = sandbox.compile(&self.wasm, limits).await.map_err(cannot_load)?;
        let manifest = component.describe(limits).await.map_err(cannot_load)?;
        Ok((component, manifest))
    }

    pub fn config_or_default(&self, manifest: &Manifest) -> PluginConfig {
        self.config.clone().unwrap_or_else(|| default_config(manifest, self.wasm.world()))
    }
}

pub(crate) async fn describe(sandbox: Options, wasm: &Wasm, limits: &Limits) -> Result<Manifest, LoadError> {
    Sandbox::new(sandbox)?.compile(wasm, limits).await?.describe(limits).await
}

/// Without a configuration, a plugin gets what it asks for and a guard applies to every kind.
pub(crate) fn default_config(manifest: &Manifest, world: World) -> PluginConfig {
    PluginConfig {
        applies_to: if world == World::Guard { vec!["*".into()] } else { Vec::new() },
        grants: manifest.grants.clone(),
        ..PluginConfig::default()
    }
}

/// The bundled plugin that `source` names, unless that path has a component, or a configuration that names one.
pub fn bundled(source: &Path) -> Option<&'static Bundled> {
    let plugin = phasegate_bundle::named(source.to_str()?)?;
    let config = Input::file(&source.join(key::CONFIG)).and_then(|input| input.one::<PluginConfig>());
    let is_local = source.is_file() || source.join(key::COMPONENT).exists() || config.is_ok_and(|it| it.oci.is_some());
    (!is_local).then_some(plugin)
}

/// A plugin is named after its file up to the first dot, or for `plugin.wasm` after its folder.
pub(crate) fn name_of(file: &Path) -> String {
    let stem = file.file_prefix().filter(|stem| *stem != "plugin");
    let name = stem.or_else(|| file.parent()?.file_name()).unwrap_or_default();
    // Cargo writes a crate's dashes as underscores.
    name.to_string_lossy().to_ascii_lowercase().replace('_', "-")
}

/// A file is compressed only when it is pushed, so the limit on the stored size does not apply to it yet.
pub(crate) fn file_limits(config: Option<&PluginConfig>) -> Limits {
    let limits = config.map(|config| config.limits.clone()).unwrap_or_default();
    Limits { compressed_bytes: limits.compressed_bytes.max(limits.component_bytes), ..limits }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_is_named_after_its_file_or_its_folder() {
        for path in ["/a/my-guard/plugin.wasm", "/a/my_guard.wasm", "/a/My-Guard.wasm.zst", "/my_guard/plugin.wasm.gz"]
        {
            assert_eq!(name_of(Path::new(path)), "my-guard");
        }
    }
}

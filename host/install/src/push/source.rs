//! The files that a push starts from.

use std::path::Path;

use phasegate_api::PluginConfig;
use phasegate_api::names::key;
use phasegate_bundle::Bundled;

use super::placement::RegistryOptions;
use crate::input::{self, Input};
use crate::local::{self, Error, name_of};

/// Far above any plugin's own limit, which applies once its configuration is known.
const MAX_FILE_BYTES: u64 = 512 << 20;

/// What the user gave. A push takes whatever is missing from the version in the cluster.
#[derive(Default)]
pub struct Source {
    pub name: String,
    /// Where the component came from, for messages.
    pub origin: String,
    /// The component's bytes, raw or compressed.
    pub component: Option<Vec<u8>>,
    pub signature: Option<String>,
    /// The configuration is kept as text, so that the operator's comments reach the ConfigMap.
    pub config: Option<String>,
    /// The bundled plugin that the user named. Its configuration is for a plugin that the cluster does not have yet.
    pub bundled: Option<&'static Bundled>,
    pub registry: RegistryOptions,
}

impl Source {
    /// Reads a component, a project folder or a bundled plugin. A folder's `config.yaml` is read only
    /// `with_own_config`.
    pub fn open(path: &Path, with_own_config: bool) -> Result<Self, Error> {
        if let Some(plugin) = local::bundled(path) {
            return Ok(Self {
                name: plugin.name.into(),
                origin: format!("the bundled {}", plugin.name),
                component: Some(plugin.component.into()),
                bundled: Some(plugin),
                ..Self::default()
            });
        }
        let path =
            path.canonicalize().map_err(|source| input::Error::Read { origin: path.display().to_string(), source })?;
        let file = if path.is_dir() { path.join(key::COMPONENT) } else { path.clone() };
        let mut source = Self { name: name_of(&file), origin: file.display().to_string(), ..Self::default() };
        let own_config = Some(path.join(key::CONFIG)).filter(|path| with_own_config && path.is_file());
        let config = own_config.map(|path| source.set_config(&Input::file(&path)?)).transpose()?;
        if file.exists() {
            source.component = Some(Input::file_within(&file, MAX_FILE_BYTES)?.bytes);
        } else if config.is_none_or(|config| config.oci.is_none()) {
            return Err(Error::NotBuilt(file));
        }
        let signature = Some(file.with_added_extension("sig")).filter(|path| path.is_file());
        source.signature = signature.map(|path| Input::file(&path)?.text()).transpose()?;
        Ok(source)
    }

    /// Takes a configuration if it parses, and returns it parsed.
    pub fn set_config(&mut self, input: &Input) -> Result<PluginConfig, input::Error> {
        let (text, config) = (input.text()?, input.one()?);
        self.config = Some(text);
        Ok(config)
    }
}

//! The files that `plugin push` was pointed at.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use phasegate_api::names::key;
use phasegate_api::{PluginConfig, yaml};

use super::Args;
use crate::global::read_input;
use crate::install::objects;
use crate::plugin::local::{self, name_of};

/// Far above any plugin's own limit, which applies once its configuration is known.
const MAX_FILE_BYTES: u64 = 512 << 20;

#[derive(Debug, Default)]
pub struct Inputs {
    pub name: String,
    /// Where the component came from, for messages.
    pub origin: String,
    /// Raw or compressed.
    pub component: Option<Vec<u8>>,
    pub signature: Option<String>,
    pub config: Option<String>,
    /// For a plugin that the cluster does not have yet.
    pub default_config: Option<&'static str>,
}

impl Inputs {
    pub fn read(args: &Args) -> Result<Self> {
        let mut inputs = match (&args.source, &args.name, &args.config) {
            (None, Some(_), Some(_)) => Self::default(),
            (None, ..) => Self::at(Path::new("."), args)?,
            (Some(source), ..) => bundled(source).map_or_else(|| Self::at(source, args), Ok)?,
        };
        if let Some(path) = &args.config {
            inputs.config = Some(read_config(path)?.0);
        }
        if let Some(path) = &args.signature {
            inputs.signature = Some(read_text(path)?);
        }
        inputs.name = args.name.clone().unwrap_or(inputs.name);
        objects::check_name("plugin", &inputs.name).context("give the plugin another name with --name")?;
        Ok(inputs)
    }

    fn at(source: &Path, args: &Args) -> Result<Self> {
        let source = source.canonicalize().with_context(|| format!("cannot read {}", source.display()))?;
        let is_project = source.is_dir();
        let file = if is_project { source.join(key::COMPONENT) } else { source.clone() };
        let own_config = Some(source.join(key::CONFIG)).filter(|path| args.config.is_none() && path.is_file());
        let config = own_config.as_deref().map(read_config).transpose()?;
        let names_oci = config.as_ref().is_some_and(|(_, config)| config.oci.is_some());
        ensure!(file.exists() || names_oci, "there is no {}; make it with `phasegate plugin build`", file.display());
        let signature = Some(file.with_added_extension("sig")).filter(|path| path.is_file());
        Ok(Self {
            name: name_of(&file),
            origin: file.display().to_string(),
            component: file.exists().then(|| read_component(&file)).transpose()?,
            signature: signature.as_deref().map(read_text).transpose()?,
            config: config.map(|(text, _)| text),
            default_config: None,
        })
    }
}

fn bundled(source: &Path) -> Option<Inputs> {
    local::bundled(source).map(|plugin| Inputs {
        name: plugin.name.into(),
        origin: format!("the bundled {}", plugin.name),
        component: Some(plugin.component.into()),
        default_config: Some(plugin.config),
        ..Inputs::default()
    })
}

fn read_component(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{} is over the limit of {MAX_FILE_BYTES} bytes", path.display());
    Ok(bytes)
}

fn read_text(path: &Path) -> Result<String> {
    Ok(yaml::decode(&read_input(path)?).with_context(|| path.display().to_string())?.into_owned())
}

/// The text is what is stored, so that the operator's comments stay.
fn read_config(path: &Path) -> Result<(String, PluginConfig)> {
    let text = read_text(path)?;
    let config = yaml::one(&text).with_context(|| path.display().to_string())?;
    Ok((text, config))
}

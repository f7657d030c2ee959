//! A version of a plugin that has not been pushed, named as for a push.

use std::path::Path;

use anyhow::{Context, Result};
use phasegate_install::local::LocalPlugin;
use phasegate_install::objects;
use phasegate_ops::diff::Candidate;

use crate::global::read_input;

/// A name and a configuration alone stand for the live component. `name_flag` is the flag that gives `name`.
pub fn read(source: Option<&Path>, name: Option<&str>, config: Option<&Path>, name_flag: &str) -> Result<Candidate> {
    let source = match (source, name, config) {
        (None, Some(_), Some(_)) => None,
        _ => Some(source.unwrap_or(Path::new("."))),
    };
    let given = config.map(|path| anyhow::Ok(read_input(path)?.one()?)).transpose()?;
    let component = source.map(|source| LocalPlugin::open(source, given.clone())).transpose()?;
    let name = name.or_else(|| Some(&component.as_ref()?.name)).unwrap_or_default().to_owned();
    objects::check_name("plugin", &name).with_context(|| format!("name the live plugin with {name_flag}"))?;
    // As for a push, only a folder brings a configuration of its own.
    let config = given.or_else(|| component.as_ref().filter(|_| source.is_some_and(Path::is_dir))?.config.clone());
    Ok(Candidate { name, component, config })
}

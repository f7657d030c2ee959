//! A version of a plugin that has not been pushed. `push`, `diff` and `job plan` all name it in one way.

use std::path::Path;

use anyhow::{Context, Result};
use phasegate_install::push::{self, Source};
use phasegate_install::{Cluster, objects};
use phasegate_ops::diff::Candidate;
use phasegate_project::build::Project;

use crate::global::read_input;
use crate::{progress, sandbox};

/// A name and a configuration alone stand for the live component. `name_flag` is the flag that gives `name`.
pub fn read(path: Option<&Path>, name: Option<&str>, config: Option<&Path>, name_flag: &str) -> Result<Source> {
    let mut source = match (path, name, config) {
        (None, Some(_), Some(_)) => Source::default(),
        // A project that is not built yet must not be taken for the bundled plugin of its name.
        (Some(path), ..) if Project::open(path).is_ok() => Source::open(&Path::new(".").join(path), config.is_none())?,
        _ => Source::open(path.unwrap_or(Path::new(".")), config.is_none())?,
    };
    if let Some(path) = config {
        source.set_config(&read_input(path)?)?;
    }
    source.name = name.map_or(source.name, str::to_owned);
    objects::check_name("plugin", &source.name)
        .with_context(|| format!("give the plugin another name with {name_flag}"))?;
    Ok(source)
}

/// What a push of `source` would have the host run.
pub async fn resolve(source: Source, cluster: Option<&Cluster>) -> Result<Candidate> {
    let name = source.name.clone();
    let (component, config) = push::resolve(source, cluster, &sandbox::options()?, &progress::print).await?;
    Ok(Candidate { name, component, config })
}

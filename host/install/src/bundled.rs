//! The plugins inside this binary.

use phasegate_api::{Limits, PluginConfig, yaml};
use phasegate_bundle::{Bundled, PLUGINS};
use phasegate_sandbox::{LoadError, Wasm, added_grants};
use serde_json::{Value, json};

use crate::cluster::{self, Cluster};
use crate::event::{Event, Report, SkipReason};
use crate::package::{self, Contents, Package};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no plugin {0:?} is bundled;{hint}. `phasegate plugin push` ships others", hint = hint(.0))]
    Unknown(String),
    #[error("plugin {0} has no ConfigMap")]
    NoConfigMap(String),
    #[error("ConfigMap {0} changed meanwhile")]
    Conflict(String),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

fn hint(name: &str) -> String {
    let known: Vec<_> = PLUGINS.iter().map(|plugin| plugin.name).collect();
    let nearest = yaml::nearest(name, known.iter().copied()).map(|near| format!(" did you mean {near}?"));
    format!("{} there are {}", nearest.unwrap_or_default(), known.join(", "))
}

/// The bundled plugins with these names. `all` stands for every one, and `none` for none.
pub fn choose(names: &[String]) -> Result<Vec<Package>, Error> {
    let names: Vec<_> = names.iter().map(|name| name.trim()).filter(|name| !["", "none"].contains(name)).collect();
    if let Some(name) = names.iter().find(|name| **name != "all" && PLUGINS.iter().all(|known| known.name != **name)) {
        return Err(Error::Unknown((*name).into()));
    }
    PLUGINS.iter().filter(|plugin| names.contains(&"all") || names.contains(&plugin.name)).map(package).collect()
}

fn package(plugin: &Bundled) -> Result<Package, Error> {
    let contents = Contents { component: Some(plugin.component.into()), signature: None, config: plugin.config.into() };
    Ok(Package::new(plugin.name, contents, Wasm::unpack(plugin.component, &Limits::default())?.crds()?)?)
}

/// The bundled component with the operator's configuration. `None` if the plugin must stay as it is.
pub(crate) fn upgrade_of(bundled: &Package, live: Option<&Value>, report: Report<'_>) -> Option<Package> {
    let Some(live) = live.map(Contents::of) else { return Some(bundled.clone()) };
    let skip = |reason| {
        report(Event::UpgradeSkipped { plugin: bundled.name.clone(), reason });
        None
    };
    let config = match yaml::one::<PluginConfig>(&live.config) {
        Ok(config) => config,
        Err(error) => return skip(SkipReason::UnreadableConfig(error)),
    };
    if config.oci.is_some() {
        return skip(SkipReason::FromRegistry);
    }
    if live.signature.is_some() && live.component.is_some() && live.component != bundled.contents.component {
        return skip(SkipReason::Signed);
    }
    let lacking = added_grants(&config.grants, &bundled.config.grants);
    if live.component != bundled.contents.component && !lacking.is_empty() {
        report(Event::GrantsKept { plugin: bundled.name.clone(), lacking });
    }
    let contents = Contents { component: bundled.contents.component.clone(), ..live };
    Some(Package { contents, config, ..bundled.clone() })
}

/// Puts the components into plugin ConfigMaps that exist. It writes nothing else, so the host's own rights suffice.
pub async fn add_components(cluster: &Cluster, packages: &[Package], report: Report<'_>) -> Result<(), Error> {
    for bundled in packages {
        let name = &bundled.name;
        let live = package::live(cluster, name).await?.ok_or_else(|| Error::NoConfigMap(name.clone()))?;
        if let Some(package) = upgrade_of(bundled, Some(&live), report) {
            let patch = json!({"binaryData": package.config_map(&cluster.namespace)["binaryData"]});
            cluster.patch(&live, patch).await?.ok_or_else(|| Error::Conflict(name.clone()))?;
            report(Event::ComponentAdded { plugin: name.clone() });
        }
    }
    Ok(())
}

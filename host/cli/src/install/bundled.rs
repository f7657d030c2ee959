//! The plugins inside this binary.

use anyhow::{Context, Result, ensure};
use phasegate_api::{Limits, PluginConfig, yaml};
use phasegate_bundle::{Bundled, PLUGINS};
use phasegate_sandbox::{Wasm, added_grants};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::package::{self, Contents, Package};

/// The plugins that `--plugins` names.
pub fn choose(names: &[String]) -> Result<Vec<Package>> {
    let known = || PLUGINS.iter().map(|plugin| plugin.name);
    let names: Vec<_> = names.iter().map(|name| name.trim()).filter(|name| !["", "none"].contains(name)).collect();
    for name in &names {
        let hint = yaml::nearest(name, known()).map(|near| format!(" did you mean {near}?")).unwrap_or_default();
        ensure!(
            *name == "all" || known().any(|known| known == *name),
            "no plugin {name:?} is bundled;{hint} there are {}. `phasegate plugin push` ships others",
            known().collect::<Vec<_>>().join(", ")
        );
    }
    PLUGINS.iter().filter(|plugin| names.contains(&"all") || names.contains(&plugin.name)).map(package).collect()
}

fn package(plugin: &Bundled) -> Result<Package> {
    let contents = Contents { component: Some(plugin.component.into()), signature: None, config: plugin.config.into() };
    Package::new(plugin.name, contents, Wasm::unpack(plugin.component, &Limits::default())?.crds()?)
}

/// The bundled component with the operator's configuration. `None` if the plugin must stay as it is.
pub fn over(bundled: &Package, live: Option<&Value>) -> Option<Package> {
    let Some(live) = live.map(Contents::of) else { return Some(bundled.clone()) };
    let leave = |why: &str| {
        eprintln!("warning: leaving plugin {} as it is: {}", bundled.name, crate::global::printable(why));
        None
    };
    let config = match yaml::one::<PluginConfig>(&live.config) {
        Ok(config) => config,
        Err(error) => return leave(&format!("its config.yaml cannot be read ({error})")),
    };
    if config.oci.is_some() {
        return leave("it comes from an OCI registry");
    }
    if live.signature.is_some() && live.component.is_some() && live.component != bundled.contents.component {
        return leave("it is signed; sign the new component and ship it with `phasegate plugin push`");
    }
    let lacking = added_grants(&config.grants, &bundled.config.grants);
    if live.component != bundled.contents.component && !lacking.is_empty() {
        eprintln!("note: {} keeps your grants; by default it may also: {}", bundled.name, lacking.join("; "));
    }
    let contents = Contents { component: bundled.contents.component.clone(), ..live };
    Some(Package { contents, config, ..bundled.clone() })
}

/// Writes the components and nothing else, which the host's own rights allow.
pub async fn fill_in(cluster: &Cluster, packages: &[Package]) -> Result<()> {
    for bundled in packages {
        let name = &bundled.name;
        let live = package::live(cluster, name).await?.with_context(|| format!("plugin {name} has no ConfigMap"))?;
        if let Some(package) = over(bundled, Some(&live)) {
            let patch = json!({"binaryData": package.config_map(&cluster.namespace)["binaryData"]});
            cluster.patch(&live, patch).await?.with_context(|| format!("ConfigMap {name} changed meanwhile"))?;
            println!("plugin {name} has its component");
        }
    }
    Ok(())
}

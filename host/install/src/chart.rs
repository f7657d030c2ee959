//! Writes the Helm chart: its source in `deploy/chart`, and what only the components can tell.

use std::path::{Path, PathBuf};
use std::{fs, io};

use phasegate_bundle::Bundled;
use phasegate_contract::JobKind;
use serde_json::{Map, Value, json};

use crate::objects;
use crate::package::{Package, all_crds};
use crate::webhook::Webhook;

macro_rules! sources {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../../deploy/chart/", $path)))),*] };
}

const SOURCES: &[(&str, &str)] = &sources![
    "Chart.yaml",
    "values.yaml",
    "values.schema.json",
    "manifests/access.yaml",
    "manifests/agent.yaml",
    "manifests/host.yaml",
    "manifests/people.yaml",
    "manifests/webhook.yaml",
    "templates/NOTES.txt",
    "templates/_helpers.tpl",
    "templates/access.yaml",
    "templates/crds.yaml",
    "templates/plugins.yaml",
    "templates/webhook.yaml",
    "templates/workloads.yaml",
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is not empty; name a new folder for the chart", .0.display())]
    NotEmpty(PathBuf),
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

/// Writes a chart that offers these plugins.
pub fn write(folder: &Path, packages: &[Package]) -> Result<(), Error> {
    let is_empty = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    if !is_empty {
        return Err(Error::NotEmpty(folder.into()));
    }

    let crds = &all_crds(packages);
    let plugins: Map<_, _> = packages.iter().map(|package| (package.name.clone(), entry(package, crds))).collect();
    let generated = [
        ("generated/crds.json", format!("{:#}\n", json!(crds))),
        ("generated/plugins.json", format!("{:#}\n", json!(plugins))),
    ];
    for (path, text) in SOURCES.iter().copied().chain(generated.iter().map(|(path, text)| (*path, text.as_str()))) {
        let path = folder.join(path);
        let written = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text));
        written.map_err(|source| Error::Write { path, source })?;
    }
    Ok(())
}

/// The chart fills in the plugin's name, since its values may choose another.
fn entry(package: &Package, crds: &[Value]) -> Value {
    let is_later_kind = phasegate_bundle::named(&package.name).is_some_and(Bundled::is_later_kind);
    let is_in_all = phasegate_bundle::kinds().any(|plugin| plugin.name == package.name);
    let mut package = Package { name: "${PLUGIN}".into(), ..package.clone() };
    package.contents.component = None;
    let needed: Vec<_> = package.crds.iter().map(objects::name).collect();
    let webhook = package.webhook_entry(&Webhook::Service, "${NAMESPACE}", crds);
    let objects = package.roles_and_config_map("${NAMESPACE}", crds);
    let kind = package.job.as_ref().zip(package.crds.first()).map(|(kind, crd)| {
        let declared = package.job_kind.as_ref().and_then(JobKind::declared_kind).unwrap_or_else(|| kind.clone());
        json!({"id": format!("{}/{}", kind.api_version, kind.kind), "declaredGroup": declared.group(), "plural": crd["spec"]["names"]["plural"]})
    });
    json!({"crds": needed, "kind": kind, "isInAll": is_in_all, "isLaterKind": is_later_kind, "objects": objects, "webhook": webhook})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_has_the_version_of_the_binary() {
        let chart: Value = phasegate_api::yaml::one(SOURCES[0].1).unwrap();
        assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
    }
}

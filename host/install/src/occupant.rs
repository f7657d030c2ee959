//! Tells a bundled plugin from a user's own that has its name, with or without a running host.

use std::fmt;

use phasegate_api::{Limits, PluginConfig, World, declared_manifest, yaml};
use phasegate_bundle::Bundled;
use phasegate_contract::Kind;
use phasegate_sandbox::Wasm;

use crate::cluster::{Cluster, Error};
use crate::package::{Contents, defined_kind};
use crate::status::{owned_kinds, read_state};

/// What a plugin is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    Guard,
    /// The kind that it declares, as `Kind.group`. Its version and `serveAs` may change, and it is still that plugin.
    Serves(String),
}

impl Purpose {
    /// `None` for a job kind's component that carries no CRD.
    pub(crate) fn of(wasm: &Wasm) -> Option<Self> {
        match wasm.world() {
            World::Guard => Some(Self::Guard),
            _ => Some(Self::serving(&defined_kind(wasm.crds().ok()?.first()?))),
        }
    }

    fn serving(kind: &Kind) -> Self {
        Self::Serves(format!("{}.{}", kind.kind, kind.group()))
    }
}

/// What has the name that a bundled plugin was to get.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Occupant {
    Plugin(Purpose),
    /// Neither its component, nor a host, nor a CRD tells what it is for.
    UnknownPlugin,
    ConfigMap,
}

/// A bundled plugin cannot have a name.
#[derive(Debug, thiserror::Error)]
pub struct NameTaken {
    pub bundled: &'static str,
    pub name: String,
    pub occupant: Occupant,
}

impl fmt::Display for NameTaken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bundled, name, occupant } = self;
        write!(f, "the name {name} belongs to ")?;
        match occupant {
            Occupant::Plugin(Purpose::Guard) => f.write_str("a guard"),
            Occupant::Plugin(Purpose::Serves(kind)) => write!(f, "a plugin that serves {kind}"),
            Occupant::UnknownPlugin => f.write_str("a plugin whose kind cannot be told until a host has loaded it"),
            Occupant::ConfigMap => f.write_str("a ConfigMap that is no plugin"),
        }?;
        write!(
            f,
            ", which stays as it is. To have the bundled {bundled} too, give it another name: \
             `phasegate install --plugins {bundled}=bundled-{bundled}`. Later upgrades find it there"
        )
    }
}

/// Whether the plugin `name`, whose ConfigMap holds `live`, is for something else than `bundled`.
///
/// The version that runs counts beside the ConfigMap, since it outlasts one that was refused or deleted.
pub(crate) async fn find(
    cluster: &Cluster,
    bundled: &Bundled,
    name: &str,
    live: Option<&Contents>,
) -> Result<Option<Occupant>, Error> {
    let purpose = |component, limits: &Limits| Purpose::of(&Wasm::unpack(component, limits).ok()?);
    let config = live.and_then(|live| yaml::one::<PluginConfig>(&live.config).ok()).unwrap_or_default();
    let component = live.and_then(|live| live.component.as_deref());
    let running = read_state(cluster, name).await?.manifest.map(declared_manifest);
    let running = running.map(|manifest| manifest.job.map_or(Purpose::Guard, |job| Purpose::serving(&job.kind())));
    let stored = component.and_then(|component| purpose(component, &config.limits));
    let mut known: Vec<_> = stored.into_iter().chain(running).collect();
    if known.is_empty() && !config.applies_to.is_empty() {
        known.push(Purpose::Guard);
    }
    let wanted = purpose(bundled.component, &Limits::default());
    // The chart's ConfigMaps have no component until its hook has run.
    if !known.is_empty() || (component.is_none() && config.oci.is_none()) {
        return Ok(known.into_iter().find(|it| Some(it) != wanted.as_ref()).map(Occupant::Plugin));
    }
    let declared = |kind: Kind| match config.serve_as.iter().find(|(_, served)| *served == kind.group()) {
        Some((group, _)) => Purpose::serving(&kind.in_group(group)),
        None => Purpose::serving(&kind),
    };
    let mut defined: Vec<_> = owned_kinds(cluster, name).await?.into_iter().map(declared).collect();
    if wanted.is_some_and(|wanted| defined.contains(&wanted)) {
        return Ok(None);
    }
    Ok(Some(defined.pop().map_or(Occupant::UnknownPlugin, Occupant::Plugin)))
}

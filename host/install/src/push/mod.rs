//! Prepares a push: completes what the user gave with what the cluster holds, and makes a package of it.

mod oci_block;
mod placement;
mod registry;
mod source;

use phasegate_api::names::key;
use phasegate_api::{PluginConfig, World, declared_manifest, yaml};
use phasegate_contract::{Kind, Manifest};
use phasegate_sandbox::{LoadError, Options, Wasm};

use self::placement::Placement;
pub use self::placement::RegistryOptions;
pub use self::source::Source;
use crate::cluster::{self, Cluster};
use crate::event::{Event, Report};
use crate::local::{self, LocalPlugin, default_config, describe, file_limits};
use crate::objects::is_plain;
use crate::occupant::{self, NameTaken};
use crate::package::{self, Contents, MAX_CONFIG_MAP_BYTES, Package, is_custom};
use crate::ship::Shipment;
use crate::status::{owned_kinds, read_state};

const ZSTD_LEVEL: i32 = 19;
/// What a quick compression leaves larger than this will not fit a ConfigMap after the thorough one, which takes seconds.
const MAX_QUICKLY_COMPRESSED_BYTES: usize = 3 * MAX_CONFIG_MAP_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the {} of {plugin} in the cluster cannot be read; give one with --config", key::CONFIG)]
    LiveConfig { plugin: String, source: yaml::Error },
    #[error("{plugin} comes from {reference}; to ship another component, give a configuration with --config")]
    FromRegistry { plugin: String, reference: String },
    #[error("nothing was written: {0}. To push a project of your own, give its path, as in ./{name}", name = .0.name)]
    NameTaken(NameTaken),
    #[error("oci.reference must be pinned by digest, as in REGISTRY/NAME@sha256:DIGEST")]
    NotPinned,
    #[error("{plugin} has no component to keep; name one")]
    NoComponent { plugin: String },
    #[error("there is no component to compare, as {0} cannot be pulled from here")]
    NotPulled(String),
    #[error(transparent)]
    Local(#[from] local::Error),
    #[error(transparent)]
    Placement(#[from] placement::Error),
    #[error("{plugin} may not own {kind}; a job kind is a custom resource")]
    NotACustomKind { plugin: String, kind: Kind },
    #[error("{origin}")]
    Load { origin: String, source: LoadError },
    #[error(transparent)]
    Crds(LoadError),
    #[error(transparent)]
    Compress(std::io::Error),
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

fn cannot_load(origin: &str) -> impl FnOnce(LoadError) -> Error {
    move |source| Error::Load { origin: origin.into(), source }
}

/// Works out what a push would write and grant. It changes nothing in the cluster.
pub async fn prepare(
    cluster: &Cluster,
    source: Source,
    sandbox: Options,
    report: Report<'_>,
) -> Result<Shipment, Error> {
    cluster.check_installed().await?;
    let live = package::live(cluster, &source.name).await?;
    let contents = live.as_ref().map(Contents::of);
    if let Some(bundled) = source.bundled
        && let Some(occupant) = occupant::find(cluster, bundled, &source.name, contents.as_ref()).await?
    {
        return Err(Error::NameTaken(NameTaken { bundled: bundled.name, name: source.name, occupant }));
    }
    let package = assemble(source, contents, Some(cluster), sandbox, report).await?;
    Ok(Shipment::prepare(cluster, package, live).await?)
}

/// The package that a first push would write. This needs no cluster.
pub async fn package_offline(source: Source, sandbox: Options, report: Report<'_>) -> Result<Package, Error> {
    assemble(source, None, None, sandbox, report).await
}

/// The component and the configuration that a push would ship, each unless the cluster's would stay.
pub async fn resolve(
    source: Source,
    cluster: Option<&Cluster>,
    sandbox: &Options,
    report: Report<'_>,
) -> Result<(Option<LocalPlugin>, Option<PluginConfig>), Error> {
    let Source { name, mut origin, mut component, config, bundled, .. } = source;
    let default_config = bundled.map(|plugin| plugin.config);
    let parse = |text: &str| {
        // An `oci` that an earlier push wrote chooses nothing.
        let own_text = oci_block::take(text).map_or_else(|| text.to_owned(), |(rest, _)| rest);
        yaml::one::<PluginConfig>(&own_text).map_err(|source| Error::LiveConfig { plugin: name.clone(), source })
    };
    let (config, default_config) = (config.as_deref().map(parse).transpose()?, default_config.map(parse).transpose()?);
    if let Some(PluginConfig { oci: Some(oci), limits, .. }) = &config {
        let cache = sandbox.cache_dir.as_deref().map(phasegate_oci::cache::folder_in);
        let file = registry::pull_or(component.as_deref(), oci, limits, cluster, cache.as_deref(), report).await;
        component = Some(file.ok_or_else(|| Error::NotPulled(oci.reference.clone()))?);
        origin.clone_from(&oci.reference);
    }
    let local = component.map(|file| LocalPlugin::new(name, origin, None, config.clone().or(default_config), &file));
    Ok((local.transpose()?, config))
}

pub(crate) async fn assemble(
    source: Source,
    live: Option<Contents>,
    cluster: Option<&Cluster>,
    sandbox: Options,
    report: Report<'_>,
) -> Result<Package, Error> {
    let Source { name, origin, component, signature, config, bundled, registry } = source;
    let keeps_config = config.is_none();
    if keeps_config && live.is_none() && bundled.is_some_and(|plugin| plugin.is_guard) {
        report(Event::GuardNeedsSettings { plugin: name.clone() });
    }
    let mut text =
        config.or_else(|| Some(live.as_ref()?.config.clone())).or(bundled.map(|plugin| plugin.config.into()));
    let placement = Placement::new(&mut text, component.is_some(), live.as_ref(), registry, report);
    let config: PluginConfig = yaml::one(text.as_deref().unwrap_or_default())
        .map_err(|source| Error::LiveConfig { plugin: name.clone(), source })?;
    let limits = &config.limits;
    let cache = sandbox.cache_dir.as_deref().map(phasegate_oci::cache::folder_in);
    let live = live.unwrap_or_default();

    let unpack =
        |file: &[u8], origin: &str| Wasm::unpack(file, &file_limits(Some(&config))).map_err(cannot_load(origin));
    let (wasm, stored) = match (&config.oci, component.as_deref()) {
        (Some(oci), _) if keeps_config => {
            return Err(Error::FromRegistry { plugin: name, reference: oci.reference.clone() });
        }
        (Some(oci), _) if !oci.reference.contains("@sha256:") => return Err(Error::NotPinned),
        (Some(oci), local) => {
            let file = registry::pull_or(local, oci, limits, cluster, cache.as_deref(), report).await;
            (file.map(|file| unpack(&file, &oci.reference)).transpose()?, None)
        }
        (None, Some(file)) => {
            let wasm = unpack(file, &origin)?;
            let stored = compress(file, &wasm)?;
            (Some(wasm), Some(stored))
        }
        (None, None) => {
            let stored = live.component.clone().ok_or_else(|| Error::NoComponent { plugin: name.clone() })?;
            (Some(Wasm::unpack(&stored, limits).map_err(cannot_load("the component in the cluster"))?), Some(stored))
        }
    };
    // A signature outlives a change of configuration, but not one of the component.
    let live_reference = yaml::one::<PluginConfig>(&live.config).ok().and_then(|config| Some(config.oci?.reference));
    let is_same = stored == live.component && config.oci.as_ref().map(|oci| &oci.reference) == live_reference.as_ref();
    let signature = signature.or(live.signature.filter(|_| is_same));

    let crds = wasm.as_ref().map(Wasm::crds).transpose().map_err(Error::Crds)?.unwrap_or_default();
    // Compiling is slow, so the manifest is read only if the grants, the kinds or the phases are known from nowhere else.
    let needs_manifest = |wasm: &&Wasm| {
        let needs_kind = wasm.world() != World::Guard && (crds.is_empty() || cluster.is_some());
        text.is_none() || !config.serve_as.is_empty() || needs_kind
    };
    let manifest = match wasm.as_ref().filter(needs_manifest) {
        Some(wasm) => Some(describe(sandbox, wasm, limits).await.map_err(cannot_load(&origin))?),
        None => None,
    };
    let text = text.unwrap_or_else(|| first_config(manifest.as_ref().zip(wasm.as_ref()), report));

    let mut contents = Contents { component: stored, signature, config: text };
    let upload = placement.settle(&name, &mut contents, component.as_deref().zip(wasm.as_ref()), limits, cache)?;
    let mut package = Package::new(&name, contents, crds)?;
    package.upload = upload;
    match (manifest, &wasm, cluster) {
        (Some(manifest), ..) => package.translate(&manifest)?,
        (_, Some(wasm), _) if wasm.world() == World::Guard => package.job = None,
        (_, None, Some(cluster)) => match read_state(cluster, &name).await?.manifest {
            Some(running) => package.translate(&declared_manifest(running))?,
            None => package.job = owned_kinds(cluster, &name).await?.into_iter().next(),
        },
        _ => {}
    }
    package.component = wasm;
    match package.job {
        Some(kind) if !(is_custom(kind.group()) && is_plain(&kind.kind)) => {
            Err(Error::NotACustomKind { plugin: name, kind })
        }
        _ => Ok(package),
    }
}

/// A file that is compressed already stays as it is, since that may be what was signed.
fn compress(file: &[u8], wasm: &Wasm) -> Result<Vec<u8>, Error> {
    let at_level = |level| zstd::bulk::compress(file, level).map_err(Error::Compress);
    if file != wasm.bytes() || at_level(zstd::DEFAULT_COMPRESSION_LEVEL)?.len() > MAX_QUICKLY_COMPRESSED_BYTES {
        return Ok(file.into());
    }
    at_level(ZSTD_LEVEL)
}

/// A new plugin that came with no configuration gets what its manifest asks for, which the operator then confirms.
fn first_config(component: Option<(&Manifest, &Wasm)>, report: Report<'_>) -> String {
    let config = component.map(|(manifest, wasm)| default_config(manifest, wasm.world())).unwrap_or_default();
    if !config.applies_to.is_empty() {
        report(Event::GuardAppliesToAll);
    }
    yaml::to_string(&config)
}

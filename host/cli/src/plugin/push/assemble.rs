//! Completes what was given with what the cluster holds, and makes a package of it.

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use phasegate_api::names::key;
use phasegate_api::{Limits, OciSource, PluginConfig, World, yaml};
use phasegate_contract::Manifest;
use phasegate_sandbox::Wasm;

use super::inputs::Inputs;
use crate::global::printable;
use crate::install::cluster::{Cluster, core_kind};
use crate::install::objects;
use crate::install::package::{Contents, MAX_CONFIG_MAP_BYTES, Package, is_custom, is_plain};
use crate::plugin::{local, ship};

const ZSTD_LEVEL: i32 = 19;
/// No component shrinks from this size into a ConfigMap, and trying takes seconds.
const HOPELESS_BYTES: usize = 16 * MAX_CONFIG_MAP_BYTES;

pub async fn assemble(inputs: Inputs, live: Option<Contents>, cluster: Option<&Cluster>) -> Result<Package> {
    let Inputs { name, origin, component, signature, config, default_config } = inputs;
    let keeps_config = config.is_none();
    let text = config.or_else(|| Some(live.as_ref()?.config.clone())).or(default_config.map(str::to_owned));
    let config: PluginConfig = yaml::one(text.as_deref().unwrap_or_default()).with_context(|| {
        format!("the {} of {name} in the cluster cannot be read; give one with --config", key::CONFIG)
    })?;
    let limits = &config.limits;
    let live = live.unwrap_or_default();

    let (wasm, stored) = match (&config.oci, component) {
        (Some(oci), _) if keeps_config => {
            bail!("{name} comes from {}; to ship another component, give a configuration with --config", oci.reference)
        }
        (Some(oci), local) => (from_registry(oci, local, limits, cluster).await?, None),
        (None, Some(bytes)) => {
            let wasm = unpack(&bytes, limits).with_context(|| origin.clone())?;
            let stored = compress(bytes, &wasm)?;
            (Some(wasm), Some(stored))
        }
        (None, None) => {
            let stored =
                live.component.clone().with_context(|| format!("{name} has no component to keep; name one"))?;
            (Some(Wasm::unpack(&stored, limits).context("the component in the cluster")?), Some(stored))
        }
    };
    // A signature outlives a change of configuration, but not one of the component.
    let live_reference = yaml::one::<PluginConfig>(&live.config).ok().and_then(|config| Some(config.oci?.reference));
    let is_same = stored == live.component && config.oci.as_ref().map(|oci| &oci.reference) == live_reference.as_ref();
    let signature = signature.or(live.signature.filter(|_| is_same));

    let crds = wasm.as_ref().map(Wasm::crds).transpose()?.unwrap_or_default();
    // Compiling is slow, and the host does it anyway, so it is done only for what nothing else tells.
    let needs_manifest = |wasm: &&Wasm| text.is_none() || (crds.is_empty() && wasm.world() != World::Guard);
    let manifest = match wasm.as_ref().filter(needs_manifest) {
        Some(wasm) => Some(describe(wasm, limits).await.with_context(|| origin.clone())?),
        None => None,
    };
    let text = text.unwrap_or_else(|| first_config(manifest.as_ref(), wasm.as_ref().map(Wasm::world)));

    let contents = Contents { component: stored, signature, config: text };
    ensure!(
        contents.size() <= MAX_CONFIG_MAP_BYTES,
        "{name} does not fit in a ConfigMap, which holds 1 MiB, even compressed. Put the component in an OCI registry \
         (`oras push REGISTRY/{name}:TAG plugin.wasm:application/wasm`) and name it in {}:\n  \
         oci:\n    reference: REGISTRY/{name}@sha256:DIGEST",
        key::CONFIG
    );
    let mut package = Package::new(&name, contents, crds)?;
    match (manifest, &wasm, cluster) {
        (Some(manifest), ..) => package.job = manifest.job.map(|job| job.kind()),
        (_, Some(wasm), _) if wasm.world() == World::Guard => package.job = None,
        (_, None, Some(cluster)) => package.job = ship::owned_kinds(cluster, &name).await?.into_iter().next(),
        _ => {}
    }
    if let Some(job) = &package.job {
        ensure!(
            is_custom(job.group()) && is_plain(&job.kind),
            "{name} may not own {job}; a job kind is a custom resource"
        );
    }
    Ok(package)
}

/// The limit on the stored size is for what is stored, and a raw file is not that yet.
fn unpack(file: &[u8], limits: &Limits) -> Result<Wasm> {
    let compressed_bytes = limits.compressed_bytes.max(limits.component_bytes);
    Ok(Wasm::unpack(file, &Limits { compressed_bytes, ..limits.clone() })?)
}

/// A file that is compressed already stays as it is, since that may be what was signed.
fn compress(file: Vec<u8>, wasm: &Wasm) -> Result<Vec<u8>> {
    if file != wasm.bytes() || file.len() > HOPELESS_BYTES {
        return Ok(file);
    }
    Ok(zstd::bulk::compress(&file, ZSTD_LEVEL)?)
}

/// The component tells which CRDs and roles to write. The host may reach a registry that we cannot.
async fn from_registry(
    oci: &OciSource,
    local: Option<Vec<u8>>,
    limits: &Limits,
    cluster: Option<&Cluster>,
) -> Result<Option<Wasm>> {
    ensure!(
        oci.reference.contains("@sha256:"),
        "oci.reference must be pinned by digest, as in REGISTRY/NAME@sha256:DIGEST"
    );
    let bytes = match (pull(oci, limits, cluster).await, local) {
        (Ok(bytes), _) => bytes,
        (Err(error), local) => {
            let outcome = if local.is_some() {
                "the local component stands in for it"
            } else {
                "no CRD or role for a new job kind is written"
            };
            eprintln!(
                "warning: {}",
                printable(&format!("cannot pull {} from here, so {outcome}: {error:#}", oci.reference))
            );
            let Some(local) = local else { return Ok(None) };
            local
        }
    };
    Ok(Some(unpack(&bytes, limits).with_context(|| oci.reference.clone())?))
}

async fn pull(oci: &OciSource, limits: &Limits, cluster: Option<&Cluster>) -> Result<Vec<u8>> {
    let mut credentials = None;
    if let Some((name, cluster)) = oci.pull_secret.as_ref().zip(cluster) {
        ensure!(is_plain(name), "{name:?} cannot be the name of a Secret");
        let secret = cluster.get(&core_kind("Secret"), Some(&cluster.namespace), name).await?;
        let secret = secret.ok_or_else(|| anyhow!("there is no Secret {}/{name}", cluster.namespace))?;
        credentials = Some(BASE64.decode(objects::text(&secret, "/data/.dockerconfigjson"))?);
    }
    let max_bytes = limits.compressed_bytes.0;
    Ok(phasegate_oci::pull_component(&oci.reference, credentials.as_deref(), oci.plain_http, max_bytes, None).await?)
}

async fn describe(wasm: &Wasm, limits: &Limits) -> Result<Manifest> {
    Ok(local::sandbox()?.compile(wasm, limits).await?.describe(limits).await?)
}

/// For a new plugin that came with none: what its manifest asks for, which the operator then confirms.
fn first_config(manifest: Option<&Manifest>, world: Option<World>) -> String {
    let mut config = PluginConfig {
        grants: manifest.map(|manifest| manifest.grants.clone()).unwrap_or_default(),
        ..Default::default()
    };
    if world == Some(World::Guard) {
        eprintln!("note: with no configuration, this guard applies to every kind of job");
        config.applies_to = vec!["*".into()];
    }
    yaml::to_string(&config)
}

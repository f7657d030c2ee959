//! From a source to a plugin that could run: fetch, verify, compile, describe, check.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use phasegate_api::names::{self, key};
use phasegate_api::{OciSource, PluginConfig, yaml};
use phasegate_cluster::{Object, kind_of};
use phasegate_oci::{Error, cache, cached_component, pull_component};
use phasegate_sandbox::{Keys, LoadError, Plugin, Wasm};

use super::source::Source;
use super::{LoadFailure, downloads};
use crate::host::Host;

/// A plugin's name is also a label value, on its revisions.
const MAX_NAME_BYTES: usize = 63;

/// The public keys in the signing-keys ConfigMap. Without it, anything may load.
pub fn signing_keys(config_map: Option<&Object>) -> Result<Keys, LoadFailure> {
    let config_map: ConfigMap = config_map.and_then(|map| serde_json::from_str(&map.json()).ok()).unwrap_or_default();
    let binary = config_map.binary_data.into_iter().flatten().map(|(_, pem)| String::from_utf8_lossy(&pem.0).into());
    let pems: Vec<String> = config_map.data.into_iter().flatten().map(|(_, pem)| pem).chain(binary).collect();
    Keys::parse(&pems.iter().map(String::as_str).collect::<Vec<_>>())
        .map_err(|error| LoadFailure::permanent(error.reason(), format!("ConfigMap {}: {error}", names::SIGNING_KEYS)))
}

pub async fn build(host: &Host, name: &str, source: &Source, keys: Keys) -> Result<Arc<Plugin>, LoadFailure> {
    if name.len() > MAX_NAME_BYTES {
        return Err(LoadFailure::permanent(
            "InvalidName",
            format!("a plugin's name has at most {MAX_NAME_BYTES} bytes"),
        ));
    }
    let config = source.config.clone()?;
    let stored = fetch(host, source, &config).await?;
    let (limits, signature) = (config.limits.clone(), source.entry(key::SIGNATURE));
    let verify = tokio::task::spawn_blocking(move || {
        let wasm = Wasm::unpack(&stored, &limits)?;
        keys.verify(&wasm, &stored, signature.as_deref()).map(|()| wasm)
    });
    let wasm = verify.await.map_err(|error| LoadFailure::transient("Interrupted", error.to_string()))??;
    load(host, name, source, &wasm).await
}

/// The steps after the component has been fetched and verified.
pub async fn load(host: &Host, name: &str, source: &Source, wasm: &Wasm) -> Result<Arc<Plugin>, LoadFailure> {
    let config = source.config.clone()?;
    let slot = host.registry.slot(name);
    let component = match slot.running.or(slot.compiled_ahead).filter(|known| known.digest() == wasm.digest()) {
        Some(known) => known.component().clone(),
        None => host.sandbox.compile(wasm, &config.limits).await?,
    };
    match Plugin::load(name, component, config).await {
        Ok(plugin) => Ok(Arc::new(plugin.in_namespace(&host.namespace))),
        // A plugin checks its settings as JSON, and knows nothing of the file that they came from.
        Err(LoadError::Settings(cause)) => {
            Err(LoadError::Settings(yaml::explain_unknown_key(&cause, &source.config_text)).into())
        }
        Err(error) => Err(error.into()),
    }
}

async fn fetch(host: &Host, source: &Source, config: &PluginConfig) -> Result<Vec<u8>, LoadFailure> {
    let invalid = |what| {
        let message = format!("the ConfigMap has {what}: give binaryData[{:?}] or `oci`", key::COMPONENT);
        LoadFailure::permanent("InvalidSource", message)
    };
    match (source.entry(key::COMPONENT), &config.oci) {
        (Some(stored), None) => Ok(stored),
        (None, Some(oci)) => pull(host, oci, config.limits.compressed_bytes.0).await,
        (Some(_), Some(_)) => Err(invalid("two components")),
        (None, None) => Err(invalid("no component")),
    }
}

async fn pull(host: &Host, oci: &OciSource, max_bytes: u64) -> Result<Vec<u8>, LoadFailure> {
    let failed =
        |cause: String| LoadFailure::transient("PullFailed", format!("cannot pull {}: {cause}", oci.reference));
    let cache_dir = host.sandbox.cache_dir().map(cache::folder_in);
    let cache_dir = cache_dir.as_deref();
    // The cache needs no Secret, which may be gone, or which the user of a command may not read.
    if let Some(component) = cached_component(&oci.reference, max_bytes, cache_dir).await {
        return Ok(component);
    }
    let mut credentials = None;
    if let Some(name) = &oci.pull_secret {
        let secret = host.reader.get(&kind_of::<Secret>(), Some(&host.namespace), name).await?;
        let data = secret.and_then(|secret| serde_json::from_str::<Secret>(&secret.json()).ok()?.data);
        let missing = || failed(format!("there is no Secret {}/{name} with a .dockerconfigjson", host.namespace));
        credentials = Some(data.and_then(|mut data| data.remove(".dockerconfigjson")).ok_or_else(missing)?.0);
    }
    let pulled = pull_component(&oci.reference, credentials.as_deref(), oci.plain_http, &oci.ca, max_bytes, cache_dir);
    let component = pulled.await.map_err(|error| match (error, &oci.pull_secret) {
        (Error::Denied { registry, .. }, None) => failed(format!(
            "{registry} refused a pull without credentials; push with --pull-secret NAME, or set oci.pullSecret"
        )),
        (Error::Denied { registry, .. }, Some(name)) => failed(format!(
            "Secret {}/{name} has no login for {registry} that may read this repository",
            host.namespace
        )),
        (Error::Registry { why, .. }, _) => failed(why),
        (error, _) => failed(error.to_string()),
    })?;
    if let Some(folder) = cache_dir {
        downloads::prune(host, folder).await;
    }
    Ok(component)
}

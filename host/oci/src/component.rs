//! Wasm components that are stored as OCI artifacts.

use std::path::Path;
use std::time::Duration;

use crate::manifest::Descriptor;
use crate::{Error, Image, Keyring, Mirror, Reference, Source, cache, parse_reference, within};

const PULL_TIMEOUT: Duration = Duration::from_secs(300);
const WASM_TYPES: &[&str] = &["application/wasm", "application/vnd.wasm.content.layer.v1+wasm"];

/// The bytes of the component that `reference` pins by digest, as they are stored.
///
/// The [`cache`] is verified as a registry is: whatever is wrong
/// with it, the result is another download.
pub async fn pull_component(
    reference: &str,
    docker_config_json: Option<&[u8]>,
    plain_http: bool,
    ca: &str,
    max_bytes: u64,
    cache_dir: Option<&Path>,
) -> Result<Vec<u8>, Error> {
    if let Some(component) = cached_component(reference, max_bytes, cache_dir).await {
        return Ok(component);
    }
    let reference = parse_reference(reference)?;
    if reference.digest().is_none() {
        return Err(Error::NotPinned(reference.whole()));
    }
    let mirror = Mirror { prefix: crate::full_name(&reference), plain_http, ca: ca.into(), ..Default::default() };
    let mut keyring = Keyring::default();
    if let Some(document) = docker_config_json {
        keyring.add(document)?;
    }
    let what = format!("pulling {}", reference.whole());
    let pulled = within(PULL_TIMEOUT, &what, pull(&reference, mirror, &keyring, max_bytes)).await;
    let (image, component) = pulled.map_err(|error| with_advice(error, plain_http))?;
    let Some(folder) = cache_dir.map(Path::to_owned) else { return Ok(component) };
    let store = tokio::task::spawn_blocking(move || {
        // A cache that cannot be written only costs a download.
        let _ = image.documents.iter().chain([&component]).try_for_each(|blob| cache::keep(&folder, blob));
        component
    });
    store.await.map_err(|error| Error::Malformed(format!("{what} was interrupted: {error}")))
}

/// What [`pull_component`] would give, if the cache has it. This needs neither the registry nor a login.
pub async fn cached_component(reference: &str, max_bytes: u64, cache_dir: Option<&Path>) -> Option<Vec<u8>> {
    let reference = parse_reference(reference).ok().filter(|reference| reference.digest().is_some())?;
    let cache = Mirror { prefix: crate::full_name(&reference), layout: Some(cache_dir?.into()), ..Default::default() };
    pull(&reference, cache, &Keyring::default(), max_bytes).await.ok().map(|(_, component)| component)
}

async fn pull(reference: &Reference, from: Mirror, keyring: &Keyring, limit: u64) -> Result<(Image, Vec<u8>), Error> {
    let mut source = Source::new(reference, &[from], keyring)?;
    // Someone waits for the answer to a push, and the host tries again by itself.
    source.retries = 1;
    let image = Image::descend(source, "an entry for Wasm", |it| (it.architecture == "wasm").then_some(0)).await?;
    let layer = component_layer(&image.manifest.layers).ok_or_else(|| {
        let (name, count) = (reference.whole(), image.manifest.layers.len());
        Error::Malformed(format!("{name} has {count} layers; it needs exactly one of type {}", WASM_TYPES[0]))
    })?;
    let mut component = Vec::new();
    image.source.copy_blob(layer, limit, &mut component).await?;
    Ok((image, component))
}

/// `oras push` gives a file no telling type unless asked, but does record its name.
fn component_layer(layers: &[Descriptor]) -> Option<&Descriptor> {
    let only = |fits: fn(&Descriptor) -> bool| match layers.iter().filter(|layer| fits(layer)).collect::<Vec<_>>()[..] {
        [layer] => Some(layer),
        _ => None,
    };
    only(|layer| WASM_TYPES.contains(&layer.media_type.as_str()))
        .or_else(|| only(|layer| layer.annotation("org.opencontainers.image.title").contains(".wasm")))
        .or_else(|| only(|_| true))
}

/// Adds what to do about the usual mistakes in reaching a plugin's registry, whose own wording names no remedy.
pub(crate) fn with_advice(error: Error, plain_http: bool) -> Error {
    let Error::Registry { registry, why } = error else { return error };
    let advice = if why.contains("UnknownIssuer") || why.contains("BadSignature") {
        "; its certificate is from an unknown CA, so push with --registry-ca FILE, or set oci.ca"
    } else if why.contains("corrupt message") {
        "; it does not speak HTTPS, so push with --plain-http, or set oci.plainHttp"
    } else if plain_http && why.contains("400 Bad Request") {
        "; if it speaks HTTPS, push with --plain-http=false, or unset oci.plainHttp"
    } else {
        ""
    };
    Error::Registry { registry, why: why + advice }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Digest;

    #[tokio::test]
    async fn a_reference_without_a_digest_is_refused() {
        let error = pull_component("localhost/plugin:v1", None, true, "", 100, None).await.unwrap_err();
        assert!(matches!(error, Error::NotPinned(_)), "{error}");
    }

    #[test]
    fn the_component_is_found_by_type_then_by_name() {
        let layer = |media_type: &str, title: &str| -> Descriptor {
            let annotations = json!({"org.opencontainers.image.title": title});
            let digest = Digest::of(title.as_bytes());
            serde_json::from_value(
                json!({"mediaType": media_type, "digest": digest, "size": 1, "annotations": annotations}),
            )
            .unwrap()
        };
        let found = |layers: &[Descriptor]| component_layer(layers).map(|layer| layer.digest.clone());
        let readme = layer("text/markdown", "README.md");
        for component in [layer(WASM_TYPES[0], "a"), layer(WASM_TYPES[1], "b"), layer("tar", "plugin.wasm.zst")] {
            assert_eq!(found(&[readme.clone(), component.clone()]), Some(component.digest));
        }
        assert_eq!(found(&[layer(WASM_TYPES[0], "a"), layer(WASM_TYPES[0], "b")]), None);
    }
}

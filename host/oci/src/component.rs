//! Wasm components that are stored as OCI artifacts.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use crate::manifest::Descriptor;
use crate::{Digest, Error, Image, Keyring, Mirror, Reference, Source, layout, parse_reference, within};

const PULL_TIMEOUT: Duration = Duration::from_secs(300);
const WASM_TYPES: &[&str] = &["application/wasm", "application/vnd.wasm.content.layer.v1+wasm"];

/// The bytes of the component that `reference` pins by digest, as they are stored.
///
/// The cache is laid out as a layout's blobs are, and is verified as a registry is: whatever is wrong
/// with it, the result is another download.
pub async fn pull_component(
    reference: &str,
    docker_config_json: Option<&[u8]>,
    plain_http: bool,
    ca: &str,
    max_bytes: u64,
    cache_dir: Option<&Path>,
) -> Result<Vec<u8>, Error> {
    let reference = parse_reference(reference)?;
    if reference.digest().is_none() {
        return Err(Error::NotPinned(reference.whole()));
    }
    let mirror = Mirror { prefix: crate::full_name(&reference), plain_http, ca: ca.into(), ..Default::default() };
    let mut keyring = Keyring::default();
    if let Some(folder) = cache_dir {
        let cache = Mirror { layout: Some(folder.into()), ..mirror.clone() };
        if let Ok((_, component)) = pull(&reference, cache, &keyring, max_bytes).await {
            return Ok(component);
        }
    }
    if let Some(document) = docker_config_json {
        keyring.add(document)?;
    }
    let what = format!("pulling {}", reference.whole());
    let (image, component) = within(PULL_TIMEOUT, &what, pull(&reference, mirror, &keyring, max_bytes)).await?;
    let Some(folder) = cache_dir.map(Path::to_owned) else { return Ok(component) };
    let store = tokio::task::spawn_blocking(move || {
        // A cache that cannot be written only costs a download.
        let _ = image.documents.iter().chain([&component]).try_for_each(|blob| keep(&folder, blob));
        component
    });
    store.await.map_err(|error| Error::Malformed(format!("{what} was interrupted: {error}")))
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

fn keep(folder: &Path, blob: &[u8]) -> std::io::Result<()> {
    let path = layout::blob_path(folder, &Digest::of(blob));
    let folder = path.parent().unwrap_or(folder);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(blob)?;
    file.persist(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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

//! An image for one architecture, and taking a file out of it.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use crate::layer::{self, Finding};
use crate::manifest::{self, Descriptor, Manifest};
use crate::platform::Platform;
use crate::{Digest, Error, Source};

/// Most bytes in a compressed layer, and in the file that is taken out.
const MAX_BYTES: u64 = 2 << 30;
const MAX_LINKS: usize = 16;
const MAX_NESTED_INDEXES: usize = 4;

pub struct Image {
    pub(crate) source: Source,
    /// Of what the reference names, then of each step down to this architecture's manifest.
    digests: Vec<Digest>,
    pub(crate) manifest: Manifest,
    /// The manifests that have those digests.
    pub(crate) documents: Vec<Vec<u8>>,
}

impl Image {
    /// Finds the best image for Linux on a [`platform`](crate::platform()). No layer is read yet.
    pub async fn resolve(source: Source, platform: &str) -> Result<Self, Error> {
        let machine = Platform::linux(platform);
        let architecture = machine.architecture.as_str();
        let image = Self::descend(source, &format!("linux/{platform}"), |image| machine.fit(image)).await?;
        let Some(config) = &image.manifest.config else { return Ok(image) };
        let mut bytes = Vec::new();
        image.source.copy_blob(config, manifest::MAX_BYTES, &mut bytes).await?;
        match serde_json::from_slice::<Platform>(&bytes).unwrap_or_default().architecture {
            other if other.is_empty() || other == architecture => Ok(image),
            other => Err(Error::Malformed(format!("{} is for {other}, not {architecture}", image.source.name()))),
        }
    }

    /// Of the entries of an index, it follows the first with the highest `fit`.
    pub(crate) async fn descend(
        source: Source,
        wanted: &str,
        fit: impl Fn(&Platform) -> Option<u32>,
    ) -> Result<Self, Error> {
        let (digest, document) = source.root().await?;
        let mut manifest = Manifest::parse(&document, &source.name())?;
        let (mut digests, mut documents) = (vec![digest], vec![document]);
        while let Some(entries) = manifest.manifests {
            let fitting = entries.iter().rev().filter_map(|entry| Some((fit(entry.platform.as_ref()?)?, entry)));
            let exact = fitting.max_by_key(|(fit, _)| *fit).map(|(_, entry)| entry);
            let entry = exact.or_else(|| entries.iter().find(|entry| entry.platform.is_none()));
            let entry = entry.filter(|_| digests.len() <= MAX_NESTED_INDEXES);
            let entry = entry.ok_or_else(|| Error::NotFound { what: wanted.into(), place: source.name() })?;
            let document = source.manifest(&entry.digest).await?;
            manifest = Manifest::parse(&document, &source.name())?;
            digests.push(entry.digest.clone());
            documents.push(document);
        }
        Ok(Self { source, digests, manifest, documents })
    }

    /// The digest of this architecture's manifest.
    pub fn digest(&self) -> &Digest {
        self.digests.last().expect("there is at least the reference's own")
    }

    /// Whether `digest` is this image's own, or that of an index through which it was found.
    pub fn has_digest(&self, digest: &Digest) -> bool {
        self.digests.contains(digest)
    }

    /// Writes the file that a container would see at `path` to `out`, which may be used only if this
    /// succeeds. Layers are read from the top, only as far as needed, into unnamed files beside `out`.
    pub async fn extract(&self, path: &Path, out: &Path) -> Result<(), Error> {
        let layers = &self.manifest.layers;
        let mut downloaded = HashMap::new();
        let (mut wanted, mut above, mut links) = (layer::normal(path), layers.len(), 0);
        while above > 0 && links <= MAX_LINKS {
            let index = above - 1;
            let layer = &layers[index];
            if !downloaded.contains_key(&layer.digest) {
                downloaded.insert(&layer.digest, self.download(layer, out.parent().unwrap_or(out)).await?);
            }
            let file = downloaded[&layer.digest].try_clone().map_err(Error::at(out))?;
            let (path_now, out_now) = (wanted.clone(), out.to_owned());
            let search = tokio::task::spawn_blocking(move || layer::search(file, &path_now, &out_now, MAX_BYTES));
            let finding = search.await.map_err(std::io::Error::other).flatten();
            match finding.map_err(|why| Error::Malformed(format!("cannot unpack layer {}: {why}", layer.digest)))? {
                Finding::File => return Ok(()),
                Finding::TooLarge => {
                    return Err(Error::TooLarge { what: path.display().to_string(), limit: MAX_BYTES });
                }
                Finding::Symlink(target) => (wanted, above, links) = (target, layers.len(), links + 1),
                Finding::HardLink(target) => (wanted, links) = (target, links + 1),
                Finding::Hidden => break,
                Finding::Unmentioned => above = index,
            }
        }
        Err(Error::NotFound { what: format!("the file {}", path.display()), place: self.source.name() })
    }

    async fn download(&self, layer: &Descriptor, folder: &Path) -> Result<File, Error> {
        let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(folder).map_err(Error::at(folder))?);
        self.source.copy_blob(layer, MAX_BYTES, &mut file).await?;
        Ok(file.into_std().await)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tar::EntryType::{self, Link, Regular, Symlink};
    use tempfile::TempDir;

    use super::*;
    use crate::layout::{Writer, blob_path};
    use crate::{Keyring, Mirror, architecture};

    type Layer<'a> = &'a [(EntryType, &'a str, &'a str)];

    fn archive(entries: Layer) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (kind, path, content) in entries {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(*kind);
            header.set_size(if *kind == Regular { content.len() as u64 } else { 0 });
            match kind {
                Regular => archive.append_data(&mut header, path, content.as_bytes()),
                _ => archive.append_link(&mut header, path, content),
            }
            .unwrap();
        }
        archive.into_inner().unwrap()
    }

    async fn resolve(folder: &TempDir, architecture: &str) -> Result<Image, Error> {
        let mirror = Mirror { prefix: "team/app".into(), layout: Some(folder.path().into()), ..Default::default() };
        Image::resolve(Source::new(&"team/app:v1".parse().unwrap(), &[mirror], &Keyring::default())?, architecture)
            .await
    }

    async fn read(folder: &TempDir, architecture: &str) -> Result<String, Error> {
        let out = folder.path().join("out");
        resolve(folder, architecture).await?.extract(Path::new("/bin/app"), &out).await?;
        Ok(std::fs::read_to_string(out).unwrap())
    }

    /// The layers alternate between plain and zstd.
    async fn seen(layers: &[Layer<'_>]) -> Option<String> {
        let folder = TempDir::new().unwrap();
        let mut writer = Writer::create(folder.path()).unwrap();
        let pack = |(index, layer): (usize, &Layer)| match index % 2 {
            0 => writer.blob("", &archive(layer)).unwrap(),
            _ => writer.blob("", &zstd::encode_all(&archive(layer)[..], 1).unwrap()).unwrap(),
        };
        let layers: Vec<_> = layers.iter().enumerate().map(pack).collect();
        writer.tag("v1", writer.manifest(&json!({}), &layers).unwrap()).unwrap();
        read(&folder, "amd64").await.inspect_err(|error| assert!(matches!(error, Error::NotFound { .. }))).ok()
    }

    #[tokio::test]
    async fn a_file_is_what_a_container_would_see() {
        let base: Layer = &[(Regular, "bin/app", "old")];
        let cases: &[(Layer, Option<&str>)] = &[
            (&[(Regular, "etc/other", "")], Some("old")),
            (&[(Regular, "./bin/app", "new")], Some("new")),
            (&[(Regular, "bin/.wh.app", "")], None),
            (&[(Regular, ".wh.bin", "")], None),
            (&[(Regular, "bin/.wh..wh..opq", "")], None),
            (&[(Regular, "bin/app", "new"), (Regular, "bin/.wh..wh..opq", "")], Some("new")),
            (&[(Symlink, "bin", "usr/bin"), (Regular, "usr/bin/app", "merged")], Some("merged")),
            (&[(Regular, "opt/app", "linked"), (Link, "bin/app", "opt/app")], Some("linked")),
            (&[(Symlink, "bin/app", "app")], None),
            (&[(Symlink, "bin/app", "../../../out"), (Regular, "out", "inside")], Some("inside")),
        ];
        for (top, expected) in cases {
            assert_eq!(seen(&[base, top]).await.as_deref(), *expected, "{top:?}");
        }
    }

    #[tokio::test]
    async fn an_index_gives_each_architecture_its_own_image() {
        let folder = TempDir::new().unwrap();
        let mut writer = Writer::create(folder.path()).unwrap();
        let images = ["amd64", "arm64", "arm/v5", "arm/v7", "arm/v6", "amd64/v3"].map(|name| {
            let (layer, platform) = (writer.blob("", &archive(&[(Regular, "bin/app", name)])), Platform::linux(name));
            let image = writer.manifest(&json!({"architecture": platform.architecture}), &[layer.unwrap()]).unwrap();
            Descriptor { platform: Some(platform), ..image }
        });
        let index = writer.blob(manifest::INDEX, json!({"manifests": images}).to_string().as_bytes()).unwrap();
        let index = writer.tag("v1", index).unwrap();

        for (machine, image) in [("arm64", "arm64"), ("amd64", "amd64"), ("arm/v6", "arm/v6"), ("arm/v8", "arm/v7")] {
            assert_eq!(read(&folder, machine).await.unwrap(), image);
        }
        let image = resolve(&folder, "arm64").await.unwrap();
        assert!(
            image.has_digest(&index) && image.has_digest(&images[1].digest) && !image.has_digest(&images[0].digest)
        );
        assert!(read(&folder, "s390x").await.unwrap_err().to_string().starts_with("linux/s390x is not in"));
    }

    #[tokio::test]
    async fn a_changed_manifest_config_or_layer_is_refused() {
        let folder = TempDir::new().unwrap();
        let digest = Writer::create(folder.path()).unwrap().add_executable("v1", "/bin/app", b"content").unwrap();
        assert_eq!(read(&folder, architecture()).await.unwrap(), "content");
        assert!(read(&folder, "other").await.unwrap_err().to_string().ends_with("not other"));

        let manifest = resolve(&folder, architecture()).await.unwrap().manifest;
        for digest in [digest, manifest.config.unwrap().digest, manifest.layers[0].digest.clone()] {
            let path = blob_path(folder.path(), &digest);
            let good = std::fs::read(&path).unwrap();
            std::fs::write(&path, [&[!good[0]], &good[1..]].concat()).unwrap();
            assert!(
                matches!(read(&folder, architecture()).await, Err(Error::Corrupt { expected, .. }) if expected == digest)
            );
            std::fs::write(&path, good).unwrap();
        }
    }
}

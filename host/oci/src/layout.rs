//! OCI layout folders: finding a tag in one, and writing small ones.

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::manifest::{self, Descriptor, Manifest, read_small};
use crate::{Digest, Error, Reference};

pub(crate) const BLOBS: &str = "blobs/sha256";
pub(crate) const INDEX: &str = "index.json";
const TAG: &str = "org.opencontainers.image.ref.name";
const CONTAINERD_NAME: &str = "io.containerd.image.name";

pub(crate) fn blob_path(folder: &Path, digest: &Digest) -> PathBuf {
    folder.join(BLOBS).join(digest.hex())
}

/// Tools name an entry by its tag alone, or by a whole reference. An exact name is preferred.
pub(crate) async fn resolve(folder: &Path, reference: &Reference) -> Result<Digest, Error> {
    let path = folder.join(INDEX);
    let entries = Manifest::parse(&read_small(&path).await?, &path.to_string_lossy())?.manifests.unwrap_or_default();
    let tag = reference.tag().unwrap_or("latest");
    let names = |entry: &Descriptor| [CONTAINERD_NAME, TAG].map(|key| entry.annotation(key).to_owned());
    let exact = entries.iter().find(|entry| names(entry).contains(&reference.whole()));
    let tagged = || entries.iter().find(|entry| names(entry).iter().any(|name| name.rsplit(':').next() == Some(tag)));
    let missing = || Error::NotFound { what: format!("tag {tag}"), place: format!("the layout {}", folder.display()) };
    exact.or_else(tagged).map(|entry| entry.digest.clone()).ok_or_else(missing)
}

/// Writes a layout folder.
pub struct Writer {
    folder: PathBuf,
    tagged: Vec<Descriptor>,
}

impl Writer {
    pub fn create(folder: &Path) -> Result<Self, Error> {
        std::fs::create_dir_all(folder.join(BLOBS)).map_err(Error::at(folder))?;
        write(&folder.join("oci-layout"), br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        Ok(Self { folder: folder.into(), tagged: Vec::new() })
    }

    /// Adds an image for this machine's architecture whose one layer holds one executable.
    pub fn add_executable(&mut self, tag: &str, path: &str, content: &[u8]) -> Result<Digest, Error> {
        let pack = || {
            let mut archive = tar::Builder::new(Vec::new());
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o755);
            archive.append_data(&mut header, path.trim_start_matches('/'), content)?;
            let archive = archive.into_inner()?;
            let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
            gzip.write_all(&archive)?;
            Ok((Digest::of(&archive), gzip.finish()?))
        };
        let (unpacked, layer) = pack().map_err(Error::at(&self.folder))?;
        let layer = self.blob("application/vnd.oci.image.layer.v1.tar+gzip", &layer)?;
        let rootfs = json!({"type": "layers", "diff_ids": [unpacked]});
        let config = json!({"os": "linux", "architecture": crate::architecture(), "rootfs": rootfs});
        let image = self.manifest(&config, &[layer])?;
        self.tag(tag, image)
    }

    pub(crate) fn blob(&self, media_type: &str, bytes: &[u8]) -> Result<Descriptor, Error> {
        let digest = Digest::of(bytes);
        write(&blob_path(&self.folder, &digest), bytes)?;
        let size = bytes.len() as u64;
        Ok(Descriptor { media_type: media_type.into(), digest, size, platform: None, annotations: <_>::default() })
    }

    pub(crate) fn manifest(&self, config: &serde_json::Value, layers: &[Descriptor]) -> Result<Descriptor, Error> {
        let config = self.blob("application/vnd.oci.image.config.v1+json", config.to_string().as_bytes())?;
        let image = json!({"schemaVersion": 2, "mediaType": manifest::IMAGE, "config": config, "layers": layers});
        self.blob(manifest::IMAGE, image.to_string().as_bytes())
    }

    pub(crate) fn tag(&mut self, tag: &str, mut manifest: Descriptor) -> Result<Digest, Error> {
        let digest = manifest.digest.clone();
        manifest.annotations.insert(TAG.into(), tag.into());
        self.tagged.push(manifest);
        let index = json!({"schemaVersion": 2, "mediaType": manifest::INDEX, "manifests": self.tagged});
        write(&self.folder.join(INDEX), index.to_string().as_bytes())?;
        Ok(digest)
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    std::fs::write(path, bytes).map_err(Error::at(path))
}

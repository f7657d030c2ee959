//! Small OCI images, made from files with no Docker.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use phasegate_api::digest;
use serde_json::{Value, json};
use tar::{EntryType, Header};

const TAG_ANNOTATION: &str = "org.opencontainers.image.ref.name";

#[derive(Clone, Debug)]
enum Entry {
    Folder,
    File { content: Vec<u8>, mode: u32 },
    Link(String),
}

/// An image of one layer for this machine's architecture. The same files give the same digest.
#[derive(Clone, Debug, Default)]
pub struct Image {
    entries: BTreeMap<PathBuf, Entry>,
    entrypoint: Vec<String>,
    command: Vec<String>,
}

impl Image {
    /// The machine's static busybox with all its commands in `/bin`. By default it sleeps until SIGTERM.
    pub fn busybox() -> Result<Self> {
        let path = phasegate_toolchain::on_path("busybox").context("busybox is not on PATH; install busybox-static")?;
        let mut image = Self::default().command(&["sh", "-c", "trap 'exit 0' TERM; sleep 2147483647 & wait"]);
        for name in String::from_utf8_lossy(&Command::new(&path).arg("--list").output()?.stdout).lines() {
            image = image.entry(&format!("bin/{name}"), Entry::Link("busybox".into()));
        }
        Ok(image.executable("bin/busybox", fs::read(path)?).entry("tmp", Entry::Folder))
    }

    pub fn file(self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.entry(path, Entry::File { content: content.into(), mode: 0o644 })
    }

    pub fn executable(self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.entry(path, Entry::File { content: content.into(), mode: 0o755 })
    }

    pub fn entrypoint(self, words: &[&str]) -> Self {
        Self { entrypoint: words.iter().map(ToString::to_string).collect(), ..self }
    }

    /// What runs when a container names no command or arguments.
    pub fn command(self, words: &[&str]) -> Self {
        Self { command: words.iter().map(ToString::to_string).collect(), ..self }
    }

    /// Adds the image under `tag` to an OCI layout folder, which is made if need be. Returns the manifest's digest.
    pub fn write_layout(&self, dir: &Path, tag: &str) -> Result<String> {
        fs::create_dir_all(dir.join("blobs/sha256")).with_context(|| format!("cannot create {}", dir.display()))?;
        let store = |kind: &str, content: &[u8]| -> Result<Value> {
            let digest = digest(content);
            fs::write(blob_path(dir, &digest), content)?;
            Ok(
                json!({"mediaType": format!("application/vnd.oci.image.{kind}"), "digest": digest, "size": content.len()}),
            )
        };
        let layer = self.layer()?;
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(&layer)?;
        let config = json!({
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "os": "linux",
            "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Entrypoint": self.entrypoint, "Cmd": self.command},
            "rootfs": {"type": "layers", "diff_ids": [digest(&layer)]},
        });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": store("config.v1+json", config.to_string().as_bytes())?,
            "layers": [store("layer.v1.tar+gzip", &packed.finish()?)?],
        });
        let mut descriptor = store("manifest.v1+json", manifest.to_string().as_bytes())?;
        descriptor["annotations"] = json!({TAG_ANNOTATION: tag});

        let mut manifests = if dir.join("index.json").exists() { read_index(dir)? } else { Vec::new() };
        manifests.retain(|other| other["annotations"][TAG_ANNOTATION] != tag);
        manifests.push(descriptor);
        fs::write(dir.join("oci-layout"), r#"{"imageLayoutVersion":"1.0.0"}"#)?;
        fs::write(dir.join("index.json"), json!({"schemaVersion": 2, "manifests": manifests}).to_string())?;
        Ok(digest(manifest.to_string().as_bytes()))
    }

    fn entry(mut self, path: &str, entry: Entry) -> Self {
        let path = Path::new(path.trim_start_matches('/'));
        let parents = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        self.entries.extend(parents.map(|parent| (parent.into(), Entry::Folder)));
        self.entries.insert(path.into(), entry);
        self
    }

    fn layer(&self) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, entry) in &self.entries {
            let mut header = Header::new_gnu();
            let (kind, mode, content): (_, _, &[u8]) = match entry {
                Entry::Folder => (EntryType::Directory, if path == Path::new("tmp") { 0o1777 } else { 0o755 }, &[]),
                Entry::File { content, mode } => (EntryType::Regular, *mode, content),
                Entry::Link(target) => header.set_link_name(target).map(|()| (EntryType::Symlink, 0o777, &[][..]))?,
            };
            header.set_entry_type(kind);
            header.set_mode(mode);
            header.set_uid(0);
            header.set_gid(0);
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, path, content)?;
        }
        Ok(archive.into_inner()?)
    }
}

pub(crate) fn blob_path(layout: &Path, digest: &str) -> PathBuf {
    layout.join("blobs").join(digest.replace(':', "/"))
}

/// The descriptors that a layout lists.
pub(crate) fn read_index(layout: &Path) -> Result<Vec<Value>> {
    let index =
        fs::read(layout.join("index.json")).with_context(|| format!("{} is no OCI layout", layout.display()))?;
    Ok(serde_json::from_value(serde_json::from_slice::<Value>(&index)?["manifests"].take())?)
}

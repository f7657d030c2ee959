//! Files in memory that become a tar. The same files always give the same bytes.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

#[derive(Default)]
pub struct Tree(BTreeMap<PathBuf, Entry>);

enum Entry {
    File { bytes: Vec<u8>, mode: u32 },
    Link(String),
}

impl Tree {
    pub fn file(&mut self, path: &str, bytes: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), Entry::File { bytes: bytes.into(), mode: 0o644 });
    }

    pub fn link(&mut self, path: &str, target: &str) {
        self.0.insert(path.into(), Entry::Link(target.into()));
    }

    /// Copies a file or a folder, following links.
    pub fn copy(&mut self, path: impl AsRef<Path>, source: &Path) -> Result<()> {
        let cannot_read = || format!("cannot read {}", source.display());
        let metadata = fs::metadata(source).with_context(cannot_read)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(source).with_context(cannot_read)? {
                let entry = entry.with_context(cannot_read)?;
                self.copy(path.as_ref().join(entry.file_name()), &entry.path())?;
            }
        } else {
            let mode = if metadata.permissions().mode() & 0o111 == 0 { 0o644 } else { 0o755 };
            self.0
                .insert(path.as_ref().into(), Entry::File { bytes: fs::read(source).with_context(cannot_read)?, mode });
        }
        Ok(())
    }

    /// The regular files of a tar.
    pub fn untar(bytes: &[u8]) -> Result<Self> {
        let mut tree = Self::default();
        for entry in tar::Archive::new(bytes).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            entry.read_to_end(&mut bytes)?;
            if entry.header().entry_type().is_file() {
                tree.file(&entry.path()?.to_string_lossy(), bytes);
            }
        }
        Ok(tree)
    }

    pub fn read(&self, path: &str) -> Result<&[u8]> {
        match self.0.get(Path::new(path)) {
            Some(Entry::File { bytes, .. }) => Ok(bytes),
            _ => bail!("there is no file {path}"),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The files as a tar, with every path below the folder `root` and owned by user 0.
    pub fn tar(&self, root: &str) -> Result<Vec<u8>> {
        let mut tar = tar::Builder::new(Vec::new());
        let mut folders = std::collections::BTreeSet::new();
        for (path, entry) in &self.0 {
            let path = Path::new(root).join(path);
            let parents: Vec<_> = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()).collect();
            for parent in parents.into_iter().rev() {
                if folders.insert(parent.to_owned()) {
                    tar.append_data(&mut header(EntryType::Directory, 0o755, 0), parent, std::io::empty())?;
                }
            }
            match entry {
                Entry::File { bytes, mode } => {
                    tar.append_data(&mut header(EntryType::Regular, *mode, bytes.len()), &path, bytes.as_slice())?;
                }
                Entry::Link(target) => tar.append_link(&mut header(EntryType::Symlink, 0o777, 0), &path, target)?,
            }
        }
        Ok(tar.into_inner()?)
    }
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header.set_uid(0);
    header.set_gid(0);
    header
}

pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

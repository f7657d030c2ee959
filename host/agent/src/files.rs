//! File changes that are whole or absent after a crash or a loss of power.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// A replaced file keeps its SELinux label, its capabilities and its access list.
const KEPT_ATTRIBUTES: [&str; 3] = ["security.selinux", "security.capability", "system.posix_acl_access"];

/// The next content of a file. It is removed unless it is committed.
pub(crate) struct Candidate {
    path: PathBuf,
    target: PathBuf,
}

impl Candidate {
    /// It takes the owner and mode of `like`, if that exists, and is otherwise private.
    pub fn write(target: &Path, mut content: impl Read, like: &Path) -> io::Result<Self> {
        // One fixed name, so that crashes leave at most one behind. It keeps the extension for validators.
        let name = format!(".phasegate-new.{}", target.file_name().unwrap_or_default().display());
        let candidate = Self { path: target.with_file_name(name), target: target.into() };
        remove(&candidate.path)?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&candidate.path)?;
        io::copy(&mut content, &mut file)?;
        if let Ok(like_metadata) = fs::metadata(like) {
            std::os::unix::fs::fchown(&file, Some(like_metadata.uid()), Some(like_metadata.gid()))?;
            file.set_permissions(like_metadata.permissions())?;
            let mut value = [0; 4096];
            for name in KEPT_ATTRIBUTES {
                // Errors are ignored, because not every file system has extended attributes.
                let _ = rustix::fs::getxattr(like, name, &mut value[..]).and_then(|length| {
                    rustix::fs::fsetxattr(&file, name, &value[..length], rustix::fs::XattrFlags::empty())
                });
            }
        }
        file.sync_all()?;
        Ok(candidate)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn commit(self) -> io::Result<()> {
        rename(&self.path, &self.target)
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) fn write(target: &Path, content: &[u8]) -> io::Result<()> {
    Candidate::write(target, content, target)?.commit()
}

pub(crate) fn copy(source: &Path, target: &Path, like: &Path) -> Result<()> {
    let copy = || Candidate::write(target, File::open(source)?, like)?.commit();
    copy().with_context(|| format!("cannot copy {} to {}", source.display(), target.display()))
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    sync_parent(to)
}

/// Removes a file, and succeeds if there is none.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| sync_parent(path)),
    }
}

pub(crate) fn create_private_folder(path: &Path) -> Result<()> {
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(path).and_then(|()| sync_parent(path));
    created.with_context(|| format!("cannot create {}", path.display()))
}

fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}

pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= limit, "{} is over the limit of {limit} bytes", path.display());
    Ok(bytes)
}

/// Whether two files have the same content. Two files that do not exist count as the same.
pub(crate) fn same(one: &Path, other: &Path) -> io::Result<bool> {
    if !one.exists() || !other.exists() {
        return Ok(one.exists() == other.exists());
    }
    let (mut one, mut other) = (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

/// A file name that stands for `id`, whatever that holds. A UID stays as it is.
pub(crate) fn name_for(id: &str) -> String {
    let is_plain = (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain { id.into() } else { phasegate_oci::Digest::of(id.as_bytes()).hex().into() }
}

/// Runs slow file work off the thread that serves the watch.
pub(crate) async fn in_background<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

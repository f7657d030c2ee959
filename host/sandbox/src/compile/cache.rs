//! Compiled code on disk. Whoever can write it can run code as the host, so it is used only from
//! a folder that is ours alone, and through a handle that renaming the folder cannot redirect.

use std::ffi::CString;
use std::fs::{DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{self, AtFlags, Dir, Mode, OFlags};
use sha2::{Digest, Sha256};

const MAX_BYTES: u64 = 512 << 20;
const MAX_FILES: usize = 64;
const SUFFIX: &str = ".code";
const CHECKSUM_BYTES: usize = 32;

pub struct CodeCache {
    folder: File,
    engine: u64,
}

impl CodeCache {
    pub fn open(path: &Path, engine: &wasmtime::Engine) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let folder = File::open(path)?;
        ensure_ours(&folder)?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { folder, engine: hasher.finish() })
    }

    /// A file that is missing, damaged or not ours is a miss.
    pub fn read(&self, digest: &str) -> Option<Vec<u8>> {
        let mut file = self.file(&self.name(digest), OFlags::RDONLY | OFlags::NONBLOCK).ok()?;
        ensure_ours(&self.folder).and(ensure_ours(&file)).ok()?;
        let mut code = Vec::new();
        file.read_to_end(&mut code).ok()?;
        let stored = code.split_off(code.len().checked_sub(CHECKSUM_BYTES)?);
        // The time only orders eviction.
        let _ = file.set_modified(SystemTime::now());
        (stored == checksum(digest, &code)).then_some(code)
    }

    pub fn write(&self, digest: &str, code: &[u8]) -> io::Result<()> {
        let name = self.name(digest);
        let draft = format!("draft-{}-{}{SUFFIX}", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        let mut file = self.file(&draft, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        let written = file.write_all(code).and_then(|()| file.write_all(&checksum(digest, code)));
        let placed = written.and_then(|()| Ok(fs::renameat(&self.folder, &draft, &self.folder, &name)?));
        if placed.is_err() {
            fs::unlinkat(&self.folder, &draft, AtFlags::empty())?;
        }
        placed.and(self.evict())
    }

    /// Keeps the files that were used last.
    fn evict(&self) -> io::Result<()> {
        let mut files: Vec<(SystemTime, u64, CString)> = Vec::new();
        for entry in Dir::read_from(&self.folder)? {
            let name = entry?.file_name().to_owned();
            if let Some(text) = name.to_str().ok().filter(|name| name.ends_with(SUFFIX))
                && let Ok(metadata) = self.file(text, OFlags::RDONLY | OFlags::NONBLOCK).and_then(|it| it.metadata())
            {
                files.push((metadata.modified()?, metadata.len(), name));
            }
        }
        files.sort_unstable_by(|a, b| b.cmp(a));
        let mut total = 0;
        for (index, (_, bytes, name)) in files.iter().enumerate() {
            total += bytes;
            if index >= MAX_FILES || total > MAX_BYTES {
                // Another process may have removed it first.
                let _ = fs::unlinkat(&self.folder, name, AtFlags::empty());
            }
        }
        Ok(())
    }

    fn name(&self, digest: &str) -> String {
        format!("{}-{:016x}{SUFFIX}", digest.trim_start_matches("sha256:"), self.engine)
    }

    fn file(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(fs::openat(&self.folder, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }
}

fn checksum(digest: &str, code: &[u8]) -> Vec<u8> {
    Sha256::new().chain_update(digest).chain_update(code).finalize().to_vec()
}

fn ensure_ours(file: &File) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write to it; use a folder of your own with mode 700"));
    }
    Ok(())
}

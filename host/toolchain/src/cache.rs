//! The user's cache folder, and programs on the search path.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The file that marks an installation as complete. It is written last, so an interrupted one starts again.
const COMPLETE: &str = ".complete";

/// `$PHASEGATE_CACHE`, or `phasegate` in the user's cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    let chosen = std::env::var_os("PHASEGATE_CACHE").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let dir = chosen.or_else(|| Some(dirs::cache_dir()?.join("phasegate"))).ok_or(Error::NoCache)?;
    std::path::absolute(&dir).map_err(Error::io("resolve", dir))
}

/// The executable of this name on `PATH`.
pub fn on_path(name: &str) -> Option<PathBuf> {
    find_in(&std::env::var_os("PATH")?, name)
}

pub(crate) fn find_in(search_path: &OsStr, name: &str) -> Option<PathBuf> {
    let dirs = std::env::split_paths(search_path).filter(|dir| !dir.as_os_str().is_empty());
    dirs.filter_map(|dir| std::path::absolute(dir.join(name)).ok()).find(|path| is_executable(path))
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub(crate) fn is_installed(dir: &Path) -> bool {
    dir.join(COMPLETE).exists()
}

/// Has `install` create `dir`, unless that was done before. Other processes wait meanwhile.
pub(crate) fn install_once(dir: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    if is_installed(dir) {
        return Ok(());
    }
    let _lock = lock(&dir.with_added_extension("lock"))?;
    if is_installed(dir) {
        return Ok(());
    }
    if dir.exists() {
        fs::remove_dir_all(dir).map_err(Error::io("remove", dir))?;
    }
    install()?;
    fs::write(dir.join(COMPLETE), "").map_err(Error::io("write to", dir))
}

/// Excludes other threads and processes until the file is dropped.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let open = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::create(path)?;
        file.lock().map(|()| file)
    };
    open().map_err(Error::io("lock", path))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn callers_at_the_same_time_install_once_and_over_an_interrupted_attempt() {
        let cache = tempfile::tempdir().unwrap();
        let dir = cache.path().join("tool-1.2");
        fs::create_dir_all(dir.join("half")).unwrap();
        let runs = AtomicUsize::new(0);
        let install = || {
            runs.fetch_add(1, Ordering::SeqCst);
            fs::create_dir(&dir).map_err(Error::io("create", &dir))
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| install_once(&dir, install).unwrap());
            }
        });
        assert_eq!(runs.into_inner(), 1);
        assert!(is_installed(&dir) && !dir.join("half").exists());
    }
}

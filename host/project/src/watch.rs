//! Notices when the files that a plugin is made from are saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use phasegate_api::names::key;

const POLL_INTERVAL: Duration = Duration::from_millis(300);
/// A folder with more files than this is not one plugin's.
const MAX_FILES: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there are over {MAX_FILES} files to watch; name the plugin's own folder")]
    TooManyFiles,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// When each file was last changed, and its size.
type Files = BTreeMap<PathBuf, (SystemTime, u64)>;

/// Some files and folders as they were at one moment.
pub struct Snapshot<'a> {
    paths: &'a [&'a Path],
    skips_build_output: bool,
    files: Files,
}

impl<'a> Snapshot<'a> {
    /// `skips_build_output` leaves out what a build writes, so that one build does not trigger the next.
    pub fn take(paths: &'a [&'a Path], skips_build_output: bool) -> Result<Self, Error> {
        let mut files = Files::new();
        paths.iter().try_for_each(|path| scan(path, skips_build_output, &mut files))?;
        Ok(Self { paths, skips_build_output, files })
    }

    /// Waits until a file differs from the snapshot.
    pub async fn changed(&self) -> Result<(), Error> {
        while Self::take(self.paths, self.skips_build_output)?.files == self.files {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        // An editor may save in several writes.
        tokio::time::sleep(POLL_INTERVAL).await;
        Ok(())
    }
}

/// A file that vanishes during the scan is left out.
fn scan(path: &Path, skips_build_output: bool, files: &mut Files) -> Result<(), Error> {
    let Ok(metadata) = fs::metadata(path) else { return Ok(()) };
    if !metadata.is_dir() {
        files.insert(path.into(), (metadata.modified()?, metadata.len()));
        return if files.len() > MAX_FILES { Err(Error::TooManyFiles) } else { Ok(()) };
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_noise = name.starts_with('.')
            || name.ends_with('~')
            || ["target", "node_modules", "__pycache__"].contains(&name.as_str());
        let is_output = skips_build_output
            && [key::COMPONENT, "Cargo.lock", "go.sum", "package-lock.json"].contains(&name.as_str());
        let may_loop = entry.path().is_symlink() && entry.path().is_dir();
        if !(is_noise || is_output || may_loop) {
            scan(&entry.path(), skips_build_output, files)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_does_not_trigger_the_next_one() {
        let folder = tempfile::tempdir().unwrap();
        for file in ["src/lib.rs", "src/.lib.rs.swp", "target/out", "plugin.wasm", "Cargo.lock"] {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let files = Snapshot::take(&[folder.path()], true).unwrap().files;
        assert_eq!(files.into_keys().collect::<Vec<_>>(), [folder.path().join("src/lib.rs")]);
    }
}

//! File operations whose errors name the file.

use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}", path.display())]
pub struct FileError {
    pub action: &'static str,
    pub path: PathBuf,
    pub source: io::Error,
}

/// For `map_err`: names the action and its file.
pub fn cannot(action: &'static str, path: &Path) -> impl Fn(io::Error) -> FileError {
    move |source| FileError { action, path: path.into(), source }
}

/// Writes a file, and makes the folders above it.
pub fn write_file(path: &Path, text: &str) -> Result<(), FileError> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text)).map_err(cannot("write", path))
}

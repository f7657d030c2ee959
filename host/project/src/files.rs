//! File operations whose errors name the file, and the files that this program carries.

use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}", path.display())]
pub struct FileError {
    pub action: &'static str,
    pub path: PathBuf,
    pub source: io::Error,
}

/// The templates and the SDKs, as paths and their text. The build script gathers them.
const CARRIED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

/// The carried files below a folder, with their paths within it.
pub fn carried(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    CARRIED.iter().filter_map(move |(path, text)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *text)))
}

/// For `map_err`: names the action and its file.
pub fn cannot(action: &'static str, path: &Path) -> impl Fn(io::Error) -> FileError {
    move |source| FileError { action, path: path.into(), source }
}

/// Writes a file, and makes the folders above it.
pub fn write_file(path: &Path, text: &str) -> Result<(), FileError> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text)).map_err(cannot("write", path))
}

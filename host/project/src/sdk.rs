//! The copy of the SDK that each project keeps, so that a clone of it builds with cargo alone.

use std::path::Path;

use crate::files::{FileError, cannot, write_file};

/// Where the copy is, within a project.
pub const FOLDER: &str = "vendor/phasegate";
/// Paths and their text, gathered by the build script.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk_files.rs"));
pub const LOCK_FILE: &str = include_str!(concat!(env!("OUT_DIR"), "/sdk.lock"));

pub fn write(project: &Path) -> Result<(), FileError> {
    FILES.iter().try_for_each(|(path, text)| write_file(&project.join(FOLDER).join(path), text))
}

/// Replaces the copy whole, so that no file of an older SDK stays.
pub fn replace(project: &Path) -> Result<(), FileError> {
    let folder = project.join(FOLDER);
    let fresh = tempfile::tempdir_in(project).map_err(cannot("write in", project))?;
    write(fresh.path())?;
    std::fs::rename(&folder, fresh.path().join("old"))
        .and_then(|()| std::fs::rename(fresh.path().join(FOLDER), &folder))
        .map_err(cannot("replace", &folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_file_pins_the_sdk_s_dependencies_and_not_the_host_s() {
        assert!(LOCK_FILE.contains("name = \"wit-bindgen\"") && !LOCK_FILE.contains("name = \"wasmtime\""));
    }
}

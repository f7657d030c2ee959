//! The copy of the SDK that each project keeps, so that a clone of it builds with its language's tools alone.

use std::path::Path;

use crate::files::{FileError, cannot, carried, write_file};
use crate::language::Language;

pub const CARGO_LOCK: &str = include_str!(concat!(env!("OUT_DIR"), "/sdk.lock"));

pub fn write(project: &Path, language: Language) -> Result<(), FileError> {
    let folder = project.join(language.sdk_folder());
    carried(&format!("sdk/{}", language.name())).try_for_each(|(path, text)| write_file(&folder.join(path), text))
}

/// Replaces the copy whole, so that no file of an older SDK stays.
pub fn replace(project: &Path, language: Language) -> Result<(), FileError> {
    let folder = project.join(language.sdk_folder());
    let fresh = tempfile::tempdir_in(project).map_err(cannot("write in", project))?;
    write(fresh.path(), language)?;
    std::fs::rename(&folder, fresh.path().join("old"))
        .and_then(|()| std::fs::rename(fresh.path().join(language.sdk_folder()), &folder))
        .map_err(cannot("replace", &folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_file_pins_the_sdk_s_dependencies_and_not_the_host_s() {
        assert!(CARGO_LOCK.contains("name = \"wit-bindgen\"") && !CARGO_LOCK.contains("name = \"wasmtime\""));
    }
}

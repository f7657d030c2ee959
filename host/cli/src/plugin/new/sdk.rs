//! The copy of the SDK that each project keeps, so that a clone of it builds with cargo alone.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::write_file;

/// Within a project.
const FOLDER: &str = "vendor/phasegate";
/// Paths and their text, gathered by the build script.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk_files.rs"));
pub const LOCK_FILE: &str = include_str!(concat!(env!("OUT_DIR"), "/sdk.lock"));

pub fn write(project: &Path) -> Result<()> {
    FILES.iter().try_for_each(|(path, text)| write_file(&project.join(FOLDER).join(path), text))
}

/// Replaces the copy whole, so that no file of an older SDK stays.
pub fn update(project: &Path) -> Result<()> {
    let folder = project.join(FOLDER);
    ensure!(folder.is_dir(), "there is no {}, so this project gets its SDK from elsewhere", folder.display());
    let fresh = tempfile::tempdir_in(project).with_context(|| format!("cannot write in {}", project.display()))?;
    write(fresh.path())?;
    std::fs::rename(&folder, fresh.path().join("old"))
        .and_then(|()| std::fs::rename(fresh.path().join(FOLDER), &folder))
        .with_context(|| format!("cannot replace {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_removes_old_files_and_needs_a_copy_to_replace() {
        let project = tempfile::tempdir().unwrap();
        assert!(update(project.path()).unwrap_err().to_string().contains("from elsewhere"));
        let stale = project.path().join(FOLDER).join("plugins/sdk/src/stale.rs");
        write_file(&stale, "").unwrap();
        update(project.path()).unwrap();
        assert!(!stale.exists() && stale.with_file_name("lib.rs").exists());
        assert_eq!(std::fs::read_dir(project.path()).unwrap().count(), 1);
    }

    #[test]
    fn the_lock_file_pins_the_sdk_s_dependencies_and_not_the_host_s() {
        assert!(LOCK_FILE.contains("name = \"wit-bindgen\"") && !LOCK_FILE.contains("name = \"wasmtime\""));
    }
}

//! Builds a project into the `plugin.wasm` in its folder.

use std::fs;
use std::path::{Path, PathBuf};

use phasegate_api::names::key;
use phasegate_toolchain::{BuiltPlugin, WasmRust, build_go, build_plugin, build_python, build_typescript};

use crate::files::{FileError, cannot};
use crate::language::Language;
use crate::sdk;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} is not a plugin's project, as it has none of {}; name a project's folder, or make one with \
         `phasegate plugin new`",
        .0.display(),
        Language::ALL.map(Language::manifest).join(", ")
    )]
    NoManifest(PathBuf),
    #[error("there is no {}, so this project gets its SDK from elsewhere", .0.display())]
    NoSdkCopy(PathBuf),
    #[error(transparent)]
    Toolchain(#[from] phasegate_toolchain::Error),
    #[error(transparent)]
    Interrupted(#[from] tokio::task::JoinError),
    #[error(transparent)]
    File(#[from] FileError),
}

pub struct Project {
    folder: PathBuf,
    language: Language,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let language = Language::of(folder).ok_or_else(|| Error::NoManifest(folder.into()))?;
        Ok(Self { folder: folder.into(), language })
    }

    /// The file that a build writes.
    pub fn output(&self) -> PathBuf {
        self.folder.join(key::COMPONENT)
    }

    /// Replaces the project's copy of the SDK with the one in this program, and returns its folder.
    pub fn update_sdk(&self) -> Result<PathBuf, Error> {
        let copy = self.folder.join(self.language.sdk_folder());
        if !copy.is_dir() {
            return Err(Error::NoSdkCopy(copy));
        }
        sdk::replace(&self.folder, self.language)?;
        Ok(copy)
    }

    pub async fn build(&self) -> Result<BuiltPlugin, Error> {
        let folder = self.folder.canonicalize().map_err(cannot("read", &self.folder))?;
        let (language, sdk, output) = (self.language, folder.join(self.language.sdk_folder()), self.output());
        let building = tokio::task::spawn_blocking(move || match language {
            Language::Rust => build_plugin(&folder.join(language.manifest()), &WasmRust::any()?),
            Language::Go => build_go(&folder, &sdk),
            Language::TypeScript => build_typescript(&folder, &sdk),
            Language::Python => build_python(&folder, &sdk),
        });
        let built = building.await??;
        // The file is renamed into place, so that whoever watches it never sees half of it.
        let partial = output.with_extension("wasm.partial");
        let written = fs::write(&partial, &built.component).and_then(|()| fs::rename(&partial, &output));
        written.map_err(cannot("write", &output))?;
        Ok(built)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::write_file;

    #[test]
    fn an_update_of_the_sdk_removes_old_files_and_needs_a_copy_to_replace() {
        let folder = tempfile::tempdir().unwrap();
        write_file(&folder.path().join("Cargo.toml"), "").unwrap();
        let project = Project::open(folder.path()).unwrap();
        assert!(matches!(project.update_sdk(), Err(Error::NoSdkCopy(_))));

        let stale = folder.path().join(Language::Rust.sdk_folder()).join("plugins/sdk/src/stale.rs");
        write_file(&stale, "").unwrap();
        project.update_sdk().unwrap();
        assert!(!stale.exists() && stale.with_file_name("lib.rs").exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "only Cargo.toml and vendor are left");
    }
}

//! Installs packages from conda-forge.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{cache, output_of};

/// Makes `prefix` an environment with these packages, or says why that was not possible.
pub(crate) fn install(search_path: &OsStr, prefix: &Path, packages: &[String]) -> Result<(), String> {
    if cache::is_installed(prefix) {
        return Ok(());
    }
    let installer = ["micromamba", "mamba", "conda"].iter().find_map(|name| cache::find_in(search_path, name));
    let installer = installer.ok_or("conda-forge: none of micromamba, mamba and conda is on PATH")?;
    let installed = cache::install_once(prefix, || {
        eprintln!("Installing {} from conda-forge into {}", packages.join(" "), prefix.display());
        let mut create = Command::new(installer);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        // The downloads stay in our folder too, so that deleting it leaves nothing behind.
        create.arg(prefix).args(packages).env("CONDA_PKGS_DIRS", prefix.with_file_name("conda-packages"));
        output_of(create.stdin(Stdio::null())).map(drop)
    });
    installed.map_err(|error| format!("conda-forge: {}", error.in_full()))
}

//! `plugin push --watch`: rebuilds and pushes whenever a source file is saved.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use phasegate_api::names::key;
use phasegate_toolchain::{WasmRust, build_plugin};

use super::Args;
use crate::global::{self, Global, printable};

const POLL: Duration = Duration::from_millis(300);
/// Most files to watch. A folder with more is not one plugin's.
const MAX_FILES: usize = 10_000;

type Snapshot = BTreeMap<PathBuf, (SystemTime, u64)>;

pub async fn run(global: &Global, args: &Args) -> Result<()> {
    let stop = global::stop_signal()?;
    tokio::select! {
        () = stop => Ok(()),
        result = watch(global, args) => result,
    }
}

async fn watch(global: &Global, args: &Args) -> Result<()> {
    let source = args.source.as_deref().unwrap_or(Path::new("."));
    ensure!(source.exists(), "cannot watch {}: there is no such file or folder", source.display());
    let manifest = Some(source.join("Cargo.toml")).filter(|manifest| manifest.is_file());
    let snapshot = || -> Result<Snapshot> {
        let mut files = Snapshot::new();
        for path in [Some(source), args.config.as_deref(), args.signature.as_deref()].into_iter().flatten() {
            scan(path, manifest.is_some(), &mut files)?;
        }
        Ok(files)
    };
    loop {
        // Taken first, so that a save during the build is not missed.
        let before = snapshot()?;
        if let Err(error) = build_and_push(global, args, manifest.clone()).await {
            eprintln!("error: {}", printable(&format!("{error:#}")));
        }
        eprintln!("Watching {} for changes. Ctrl-C stops.", source.display());
        while snapshot()? == before {
            tokio::time::sleep(POLL).await;
        }
        // An editor may save in several writes.
        tokio::time::sleep(POLL).await;
    }
}

async fn build_and_push(global: &Global, args: &Args, manifest: Option<PathBuf>) -> Result<()> {
    if let Some(manifest) = manifest {
        let output = manifest.with_file_name(key::COMPONENT);
        let built = tokio::task::spawn_blocking(move || build_plugin(&manifest, &WasmRust::any()?)).await??;
        fs::write(&output, built.component).with_context(|| format!("cannot write {}", output.display()))?;
    }
    super::push(global, args).await
}

/// `builds` leaves out what the build itself writes. A file that vanishes meanwhile is not there.
fn scan(path: &Path, builds: bool, files: &mut Snapshot) -> Result<()> {
    let Ok(metadata) = fs::metadata(path) else { return Ok(()) };
    if !metadata.is_dir() {
        files.insert(path.into(), (metadata.modified()?, metadata.len()));
        ensure!(files.len() <= MAX_FILES, "there are over {MAX_FILES} files to watch; name the plugin's own folder");
        return Ok(());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_noise =
            name.starts_with('.') || name.ends_with('~') || ["target", "node_modules"].contains(&name.as_str());
        let is_output = builds && [key::COMPONENT, "Cargo.lock"].contains(&name.as_str());
        let may_loop = entry.path().is_symlink() && entry.path().is_dir();
        if !(is_noise || is_output || may_loop) {
            scan(&entry.path(), builds, files)?;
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
        let mut files = Snapshot::new();
        scan(folder.path(), true, &mut files).unwrap();
        assert_eq!(files.into_keys().collect::<Vec<_>>(), [folder.path().join("src/lib.rs")]);
    }
}

//! `phasegate plugin build`: a Rust project becomes `plugin.wasm`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use phasegate_api::names::key;
use phasegate_toolchain::{WasmRust, build_plugin};

use super::new::sdk;
use crate::global::{Global, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, which gets the file plugin.wasm
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// First replace the project's copy of the SDK with the one in this program
    #[arg(long)]
    update_sdk: bool,
}

pub async fn run(_global: &Global, Args { dir, update_sdk }: Args) -> Result<()> {
    let (manifest, output) = (dir.join("Cargo.toml"), dir.join(key::COMPONENT));
    ensure!(
        manifest.is_file(),
        "there is no {}; name a Rust project's folder, or make one with `phasegate plugin new`. \
         A plugin in another language is built with that language's own tools",
        manifest.display()
    );
    if update_sdk {
        sdk::update(&dir)?;
    }
    let built = tokio::task::spawn_blocking(move || build_plugin(&manifest, &WasmRust::any()?)).await??;

    // Whoever watches the file must never see half of it.
    let partial = output.with_extension("wasm.partial");
    std::fs::write(&partial, &built.component)
        .and_then(|()| std::fs::rename(&partial, &output))
        .with_context(|| format!("cannot write {}", output.display()))?;
    println!("Built {} {}: {} ({} kB)", built.name, built.version, output.display(), built.component.len() / 1000);
    for name in built.crds.iter().filter_map(|crd| crd["metadata"]["name"].as_str()) {
        println!("  with the CRD {}", printable(name));
    }
    Ok(())
}

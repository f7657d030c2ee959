//! `phasegate plugin build`: a project becomes `plugin.wasm`.

use std::path::PathBuf;

use anyhow::Result;
use phasegate_project::build::Project;

use crate::global::printable;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, which gets the file plugin.wasm
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// First replace the project's copy of the SDK with the one in this program
    #[arg(long)]
    update_sdk: bool,
}

pub async fn run(Args { dir, update_sdk }: Args) -> Result<()> {
    let project = Project::open(&dir)?;
    if update_sdk {
        println!("Replaced the SDK in {}", project.update_sdk()?.display());
    }
    let (built, output) = (project.build().await?, project.output());
    println!("Built {} ({} kB)", output.display(), built.component.len() / 1000);
    for name in built.crds.iter().filter_map(|crd| crd["metadata"]["name"].as_str()) {
        println!("  with the CRD {}", printable(name));
    }
    Ok(())
}

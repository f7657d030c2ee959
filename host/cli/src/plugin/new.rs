//! `phasegate plugin new`.

use std::path::PathBuf;

use anyhow::Result;
use phasegate_project::scaffold;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its last part is the plugin's name, such as node-reboot
    #[arg(value_name = "NAME")]
    dir: PathBuf,
    #[command(flatten)]
    world: World,
    /// The API group of a new kind, and the prefix of the project's labels
    #[arg(long, default_value = "example.com")]
    group: String,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct World {
    /// A rule that holds other plugins' jobs or nodes
    #[arg(long)]
    guard: bool,
    /// A new kind that works through Kubernetes objects
    #[arg(long)]
    job: bool,
    /// A new kind that sends tasks to nodes
    #[arg(long)]
    node_job: bool,
}

pub fn run(Args { dir, world, group }: Args) -> Result<()> {
    let world = match world {
        World { guard: true, .. } => phasegate_api::World::Guard,
        World { job: true, .. } => phasegate_api::World::Job,
        World { .. } => phasegate_api::World::NodeJob,
    };
    let what = scaffold::create(&dir, world, &group)?;
    println!("Made {}, a {what}. Its code starts in src/lib.rs. In that folder:\n", dir.display());
    println!("  phasegate plugin build\n  phasegate plugin test\n  phasegate plugin push");
    Ok(())
}

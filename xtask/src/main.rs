//! `cargo xtask`: builds, tests and packages Phasegate.

mod bench;
mod dist;
mod plugins;
mod simulate;
mod test;
mod workspace;

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

/// Builds, tests and packages Phasegate.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Build Phasegate and watch it upgrade nodes on a local cluster
    Demo {
        /// Leave the cluster running afterwards, and print its kubeconfig
        #[arg(long)]
        keep: bool,
        /// In place of the story, keep a simulated fleet busy and serve the web page for it
        #[arg(long, conflicts_with = "keep")]
        ui: bool,
    },
    /// Run the unit and integration tests
    Test(test::Args),
    /// Run the rollout machine through seeded histories of faults
    Simulate(simulate::Args),
    /// Measure speed and memory beside their baselines
    Bench(bench::Args),
    /// Build the bundled plugins into plugins/bundle, and all CRDs into crds/
    Plugins(plugins::Args),
    /// Run clippy on the plugins as they are compiled for Wasm
    ClippyWasm,
    /// Make the release archive and the OCI images
    Dist(dist::Args),
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(task: Task) -> Result<()> {
    std::env::set_current_dir(workspace::root())?;
    match task {
        Task::Demo { keep, ui } => demo(keep.then_some("--keep").or(ui.then_some("--ui"))),
        Task::Test(args) => test::run(args),
        Task::Simulate(args) => simulate::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Plugins(args) => plugins::run(args),
        Task::ClippyWasm => plugins::clippy(),
        Task::Dist(args) => dist::run(args),
    }
}

fn demo(flag: Option<&str>) -> Result<()> {
    workspace::install_cluster_programs()?;
    let binary = workspace::build("phasegate")?;
    // The demo takes this process over, so that signals and the exit code are its own.
    let error = Command::new(&binary).arg("demo").args(flag).exec();
    Err(error).with_context(|| format!("cannot run {}", binary.display()))
}

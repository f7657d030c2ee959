//! `cargo xtask`: builds, tests and packages Phasegate.

mod plugins;
mod workspace;

use clap::Parser;

/// Builds, tests and packages Phasegate.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Build the bundled plugins into plugins/bundle, and all CRDs into crds/
    Plugins(plugins::Args),
}

fn main() -> anyhow::Result<()> {
    std::env::set_current_dir(workspace::root())?;
    match Task::parse() {
        Task::Plugins(args) => plugins::run(args),
    }
}

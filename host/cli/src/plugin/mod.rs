//! `phasegate plugin`: write, test, ship and inspect plugins.

mod build;
mod config;
mod crds;
mod diff;
mod inspect;
mod list;
mod logs;
mod new;
mod push;
mod registry;
mod remove;
mod rollback;
mod ship;
mod test;
mod yaml_diff;

use anyhow::Result;

use crate::global::Global;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a plugin project in Rust
    New(new::Args),
    /// Build a Rust project into plugin.wasm
    Build(build::Args),
    /// Run YAML cases against a plugin, with no cluster
    Test(test::Args),
    /// Show a plugin's manifest, grants, size, digest and state diagram
    Inspect(inspect::Args),
    /// Show what a push would change for the live jobs
    Diff(diff::Args),
    /// Ship a plugin with its CRDs and roles, and wait until it runs
    Push(push::Args),
    /// List the plugins and their state
    List(list::Args),
    /// Print a plugin's config.yaml as it stands in the cluster
    Config(config::Args),
    /// Show a plugin's recent log lines and failed calls
    Logs(logs::Args),
    /// Return a plugin to a kept revision
    Rollback(rollback::Args),
    /// Remove a plugin
    Remove(remove::Args),
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::Remove(args) => remove::run(global, args).await,
            Self::Test(args) => test::run(args).await,
            Self::Inspect(args) => inspect::run(global, args).await,
            Self::List(args) => list::run(global, args).await,
            Self::Config(args) => config::run(global, args).await,
            Self::Push(args) => push::run(global, args).await,
            Self::Rollback(args) => rollback::run(global, args).await,
            Self::New(args) => new::run(args),
            Self::Build(args) => build::run(args).await,
            Self::Logs(args) => logs::run(global, args).await,
            Self::Diff(args) => diff::run(global, args).await,
        }
    }
}

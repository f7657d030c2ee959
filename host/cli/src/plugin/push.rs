//! `phasegate plugin push`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use phasegate_install::push::{self, Source};
use phasegate_project::build::Project;
use phasegate_project::watch::Snapshot;

use super::registry::RegistryFlags;
use super::ship::{Shipping, WRITING};
use crate::global::{Global, read_input, stop_signal};
use crate::{candidate, progress, sandbox};

#[derive(clap::Args)]
pub struct Args {
    /// A component, a project folder with plugin.wasm and config.yaml, or a bundled plugin's name
    /// [default: this folder; with --name and --config, the plugin's present component]
    source: Option<PathBuf>,
    /// The plugin's name [default: the folder's or the file's]
    #[arg(long)]
    name: Option<String>,
    /// Its config.yaml, or - for standard input [default: the folder's, else the one in the cluster]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A signature or bundle from `cosign sign-blob` [default: the component's path with .sig, if it exists]
    #[arg(long, value_name = "FILE")]
    signature: Option<PathBuf>,
    /// Print the CRDs, roles, ConfigMap and PluginStatus as YAML instead; this needs no cluster, but does upload a large component
    #[arg(long, conflicts_with = "watch")]
    print: bool,
    /// Build and push again whenever a file is saved
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    shipping: Shipping,
    #[command(flatten)]
    registry: RegistryFlags,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    global.checked_host_namespace()?;
    if !args.watch {
        return push_once(global, &args).await;
    }
    let stop = stop_signal()?;
    tokio::select! {
        _ = async { stop.await; WRITING.lock().await } => Ok(()),
        result = watch(global, &args) => result,
    }
}

async fn push_once(global: &Global, args: &Args) -> Result<()> {
    let (source, sandbox) = (read_source(args)?, sandbox::options()?);
    if args.print {
        let package = push::package_offline(source, sandbox, &progress::print).await?;
        if let Some(upload) = &package.upload {
            upload.run(&progress::print).await?;
        }
        progress::print_manifests(&package.manifests_for_git(global.host_namespace()));
        return Ok(());
    }
    let mut cluster = global.cluster().await?;
    let shipment = push::prepare(&cluster, source, sandbox, &progress::print).await?;
    args.shipping.ship(&mut cluster, shipment).await
}

fn read_source(args: &Args) -> Result<Source> {
    let mut source = candidate::read(args.source.as_deref(), args.name.as_deref(), args.config.as_deref(), "--name")?;
    if let Some(path) = &args.signature {
        source.signature = Some(read_input(path)?.text()?);
    }
    source.registry = args.registry.read()?;
    Ok(source)
}

/// Builds and pushes, and does so again whenever a file is saved.
async fn watch(global: &Global, args: &Args) -> Result<()> {
    let source = args.source.as_deref().unwrap_or(Path::new("."));
    ensure!(source.exists(), "cannot watch {}: there is no such file or folder", source.display());
    let project = Project::open(source).ok();
    let paths: Vec<_> =
        [Some(source), args.config.as_deref(), args.signature.as_deref()].into_iter().flatten().collect();
    let build_and_push = async || {
        if let Some(project) = &project {
            project.build().await?;
        }
        push_once(global, args).await
    };
    loop {
        // The snapshot comes first, so that a save during the build is not missed.
        let before = Snapshot::take(&paths, project.is_some())?;
        if let Err(error) = build_and_push().await {
            phasegate_process::fail(&error);
        }
        eprintln!("Watching {} for changes. Ctrl-C stops.", source.display());
        before.changed().await?;
    }
}

//! `phasegate dev cluster`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::config::Kubeconfig;
use phasegate_testbed::{CONTEXT_NAME, Cluster, Options};

use crate::global::{self, Global};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(global: &Global, _: Args) -> Result<()> {
    let stop = global::stop_signal()?;
    tokio::select! {
        () = stop => Ok(()),
        failure = serve(global.connection.kubeconfig.as_deref()) => failure,
    }
}

/// Runs until a server fails.
async fn serve(chosen: Option<&Path>) -> Result<()> {
    if let Some(path) = chosen {
        ensure!(is_free(path), "{} exists and is not a dev cluster's; give --kubeconfig a new file", path.display());
        tempfile::tempfile_in(folder_of(path)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let cluster = Cluster::start(Options { controller_manager: true, ..Options::default() }).await?;
    if let Some(path) = chosen {
        copy_whole(cluster.kubeconfig(), path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    eprintln!("The cluster runs at https://{} until Ctrl-C, which deletes its data.", cluster.address());
    eprintln!("Logs:    {}", cluster.dir().display());
    if let Ok(kubectl) = cluster.kubectl() {
        eprintln!("kubectl: {}", kubectl.display());
    }
    eprintln!("In another terminal, set KUBECONFIG to:");
    println!("{}", std::path::absolute(chosen.unwrap_or(cluster.kubeconfig()))?.display());
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        cluster.check_running()?;
    }
}

/// Whether writing there loses nothing: no file, an empty one, or an earlier dev cluster's.
fn is_free(path: &Path) -> bool {
    let ours = |config: Kubeconfig| matches!(&config.clusters[..], [only] if only.name == CONTEXT_NAME);
    fs::metadata(path)
        .ok()
        .is_none_or(|file| file.is_file() && (file.len() == 0 || Kubeconfig::read_from(path).is_ok_and(ours)))
}

/// A script that waits for the file never sees half of it.
fn copy_whole(from: &Path, to: &Path) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder_of(to))?;
    file.write_all(&fs::read(from)?)?;
    file.persist(to)?;
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

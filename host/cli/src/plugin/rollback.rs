//! `phasegate plugin rollback`.

use anyhow::{Context, Result, bail};
use phasegate_api::Revision;

use super::ship::{self, Shipping};
use crate::global::{Global, printable};
use crate::install::cluster::core_kind;
use crate::install::package::{self, Contents, Package};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name
    name: String,
    /// The revision's number, from `phasegate plugin list NAME` [default: the newest that differs from the ConfigMap]
    #[arg(long, value_name = "N")]
    to: Option<u64>,
    #[command(flatten)]
    shipping: Shipping,
}

pub async fn run(global: &Global, Args { name, to, shipping }: Args) -> Result<()> {
    let mut cluster = ship::connect(global).await?;
    let live = package::live(&cluster, &name).await?;
    let state = ship::state(&cluster, &name).await?;
    let current = live.as_ref().map(Contents::of);

    for revision in state.revisions.iter().filter(|revision| to.is_none_or(|to| to == revision.number)) {
        let kept = cluster.get(&core_kind("ConfigMap"), Some(&cluster.namespace), &revision.config_map).await?;
        let kept =
            kept.with_context(|| format!("ConfigMap {} of revision {} is gone", revision.config_map, revision.number))?;
        let contents = Contents::of(&kept);
        if to.is_none() && current.as_ref() == Some(&contents) {
            continue;
        }
        println!("Returning {name} to revision {}.", printable(&describe(revision)));
        // The CRDs stay: an older schema would prune fields from the jobs that exist.
        let mut package = Package::new(&name, contents, Vec::new())?;
        package.job = state.manifest.as_ref().and_then(|manifest| Some(manifest.job.as_ref()?.kind()));
        return shipping.ship(&mut cluster, &package, live.as_ref()).await;
    }
    let kept = state.revisions.iter().map(describe).collect::<Vec<_>>().join(", ");
    match to {
        _ if kept.is_empty() => bail!("the host keeps no revision of a plugin {name}; see `phasegate plugin list`"),
        Some(number) => bail!("{name} has no revision {number}; it has {kept}"),
        None => bail!("{name} has no revision but the one that it runs, {kept}"),
    }
}

fn describe(revision: &Revision) -> String {
    format!("{} (version {}, {})", revision.number, revision.version, super::list::short(&revision.digest))
}

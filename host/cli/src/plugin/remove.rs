//! `phasegate plugin remove`.

use anyhow::{Result, bail, ensure};
use phasegate_api::names::label;
use serde_json::{Value, json};

use crate::global::{Global, printable};
use crate::install::cluster::{Cluster, core_kind, own_kind};
use crate::install::finalizers::{self, ATTEMPTS};
use crate::install::objects::{INSTALLED_FOR, title};
use crate::install::package;

/// Most jobs named in one message.
const SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name
    name: String,
    /// Drop the plugin's finalizer from its jobs without their clean-up, and cancel their rollouts
    #[arg(long)]
    force: bool,
}

pub async fn run(global: &Global, Args { name, force }: Args) -> Result<()> {
    let mut cluster = Cluster::connect(global).await?;
    cluster.check_installed().await?;
    let namespace = cluster.namespace.clone();
    let config_map = package::live(&cluster, &name).await?;
    let status = cluster.get(&own_kind("PluginStatus"), Some(&namespace), &name).await?;
    let roles = cluster.roles(&format!("{INSTALLED_FOR}={name}")).await?;
    ensure!(
        config_map.is_some() || status.is_some() || !roles.is_empty(),
        "there is no plugin {name} in namespace {namespace}; see `phasegate plugin list`"
    );
    if let Some(config_map) = &config_map {
        cluster.delete(config_map).await?;
    }

    if let Some((kind, finalizer)) =
        status.as_ref().and_then(|status| finalizers::held_by(&finalizers::state_of(status)))
    {
        let jobs = finalizers::holders(&mut cluster, &kind, &finalizer).await?;
        if !jobs.is_empty() && !force {
            println!("plugin {name} starts no more work, but stays to clean up after these jobs:\n{}", listing(&jobs));
            println!("Delete them, then run this again to remove its roles. --force skips the clean-up.");
            return Ok(());
        }
        cancel_rollouts(&cluster, &jobs).await?;
        for job in &jobs {
            finalizers::release(&cluster, job, &finalizer).await?;
        }
        if !jobs.is_empty() {
            println!(
                "These jobs will get no clean-up, so objects, labels and finalizers that the plugin made for them may be left:"
            );
            println!("{}", listing(&jobs));
        }
    }

    let revisions = format!("{}={name}", label::REVISION_OF);
    let revisions = cluster.list(&core_kind("ConfigMap"), Some(&namespace), &revisions).await?;
    for object in revisions.iter().chain(&status).chain(&roles) {
        cluster.delete(object).await?;
    }
    println!("plugin {name} removed");
    Ok(())
}

/// Cancelled and not deleted: the host still lifts their cordons, and finished work stays on record.
async fn cancel_rollouts(cluster: &Cluster, jobs: &[Value]) -> Result<()> {
    let is_running = |rollout: &Value| {
        rollout["status"]["conclusion"].is_null()
            && rollout["spec"]["cancelled"] != true
            && jobs.iter().any(|job| job["metadata"]["uid"] == rollout["spec"]["job"]["uid"])
    };
    for _ in 0..ATTEMPTS {
        let mut rollouts = cluster.list(&own_kind("NodeRollout"), None, "").await?;
        rollouts.retain(is_running);
        if rollouts.is_empty() {
            return Ok(());
        }
        for rollout in &rollouts {
            if cluster.patch(rollout, json!({"spec": {"cancelled": true}})).await?.is_some() {
                println!("{} cancelled", title(rollout));
            }
        }
    }
    bail!("the plugin's rollouts keep changing; run the command again")
}

fn listing(jobs: &[Value]) -> String {
    let mut lines: Vec<_> = jobs.iter().take(SHOWN).map(|job| format!("  {}", printable(&title(job)))).collect();
    if jobs.len() > SHOWN {
        lines.push(format!("  and {} more", jobs.len() - SHOWN));
    }
    lines.join("\n")
}

//! What `push` and `rollback` share: ask before widening grants, write, and wait for the host's answer.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use phasegate_api::{PluginConfig, PluginState, yaml};
use phasegate_contract::{Grants, Kind};
use phasegate_sandbox::{added_grants, describe_grants};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::global::{Global, printable};
use crate::install::cluster::{Cluster, crd_kind, own_kind};
use crate::install::finalizers::state_of;
use crate::install::objects::{self, INSTALLED_FOR, text};
use crate::install::package::{self, Contents, Package};

const POLL: Duration = Duration::from_millis(100);
/// Longer than a standby takes to replace a crashed leader.
const HOST_SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone, clap::Args)]
pub struct Shipping {
    /// Widen the plugin's grants without asking
    #[arg(short, long)]
    yes: bool,
    /// Do not wait for the host to load the plugin
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for the host
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    timeout: phasegate_contract::Duration,
}

/// A cluster that Phasegate is installed in.
pub async fn connect(global: &Global) -> Result<Cluster> {
    let cluster = Cluster::connect(global).await?;
    cluster.check_installed().await?;
    Ok(cluster)
}

/// What the host last said of a plugin; empty if nothing.
pub async fn state(cluster: &Cluster, name: &str) -> Result<PluginState> {
    let status = cluster.get(&own_kind("PluginStatus"), Some(&cluster.namespace), name).await?;
    Ok(status.as_ref().map(state_of).unwrap_or_default())
}

/// The kind that a plugin owns today: that of its running version, else of a CRD that came with it.
pub async fn owned_kinds(cluster: &Cluster, name: &str) -> Result<Vec<Kind>> {
    if let Some(manifest) = state(cluster, name).await?.manifest {
        return Ok(manifest.job.iter().map(|job| job.kind()).collect());
    }
    let crds = cluster.list(&crd_kind(), None, &format!("{INSTALLED_FOR}={name}")).await?;
    Ok(crds.iter().map(package::defined_kind).collect())
}

/// The host's answer to this very version of the ConfigMap, once it has one. An error is its refusal.
pub fn verdict(state: &PluginState, config_map: &Value) -> Option<Result<(), String>> {
    let is_current = state.observed_resource_version == text(config_map, "/metadata/resourceVersion");
    let ready = state.condition(PluginState::READY).filter(|_| is_current)?;
    match ready.status.as_str() {
        "True" => Some(Ok(())),
        "False" => Some(Err(ready.message.clone())),
        _ => None,
    }
}

impl Shipping {
    /// `live` is the ConfigMap that `package` replaces.
    pub async fn ship(&self, cluster: &mut Cluster, package: &Package, live: Option<&Value>) -> Result<()> {
        let name = &package.name;
        let granted = match live.map(|live| yaml::one::<PluginConfig>(Contents::of(live).config)) {
            Some(Ok(config)) => config.grants,
            Some(Err(_)) => state(cluster, name).await?.grants.unwrap_or_default(),
            None => Grants::default(),
        };
        let owned = owned_kinds(cluster, name).await?;
        let (lines, widens) = review(package, &granted, &owned);
        if lines.is_empty() {
            println!("{name} has no grants.");
        } else {
            println!("{name} may{}:\n{}", if widens { " (+ is new)" } else { "" }, printable(&lines.join("\n")));
        }
        if widens && !self.yes {
            confirm().await?;
        }

        cluster.apply_crds(&package.crds).await?;
        // If the host refuses this version, the one that runs still needs its own kind.
        let mut running: Vec<_> =
            state(cluster, name).await?.manifest.and_then(|it| it.job).iter().map(|job| job.kind()).collect();
        running.retain(|kind| package.job.as_ref().is_none_or(|job| !job.same_resource(kind)));
        package.write_roles(cluster, &running).await?;
        let stored = package.write_config_map(cluster, live).await?;
        if self.no_wait {
            println!("plugin {name} is pushed");
            return Ok(());
        }
        self.wait(cluster, stored).await?;
        if running.is_empty() { Ok(()) } else { package.write_roles(cluster, &[]).await }
    }

    async fn wait(&self, cluster: &Cluster, mut stored: Value) -> Result<()> {
        let name = &objects::name(&stored).to_owned();
        let start = Instant::now();
        let mut pulse = Pulse::default();
        loop {
            let state = state(cluster, name).await?;
            let version = state.manifest.as_ref().map_or("", |manifest| &manifest.version);
            let running = printable(&format!("version {version} ({})", super::list::short(&state.digest)));
            match verdict(&state, &stored) {
                Some(Ok(())) => {
                    println!("plugin {name} is Ready, running {running}");
                    return Ok(());
                }
                Some(Err(refusal)) if state.is(PluginState::SERVING) => bail!(
                    "the host refused {name}: {refusal}\nIt still runs {running}; `phasegate plugin rollback {name}` \
                     puts that back in the ConfigMap"
                ),
                Some(Err(refusal)) => bail!("the host refused {name}: {refusal}"),
                None => {}
            }
            // A new label or annotation makes a new version, and the host speaks only of the latest.
            match cluster.live(&stored).await? {
                Some(live) if Contents::of(&live) == Contents::of(&stored) => stored = live,
                _ => bail!("someone else changed ConfigMap {name} before the host had loaded it"),
            }
            ensure!(
                pulse.is_beating(cluster).await? || start.elapsed() < HOST_SILENCE,
                "{name} is pushed, but no host is running in namespace {}; one will load it when it starts",
                cluster.namespace
            );
            ensure!(
                start.elapsed() < self.timeout.to_std(),
                "{name} is pushed, but the host has not loaded it after {}; see `phasegate plugin list`",
                self.timeout
            );
            sleep((start.elapsed() / 5).clamp(POLL, 10 * POLL)).await;
        }
    }
}

/// Whether a host renews its lease. Compares versions, since its clock may not be ours.
#[derive(Default)]
struct Pulse {
    first: Option<Vec<Value>>,
    seen: bool,
}

impl Pulse {
    async fn is_beating(&mut self, cluster: &Cluster) -> Result<bool> {
        if !self.seen {
            let leases =
                cluster.list(&Kind::new("coordination.k8s.io/v1", "Lease"), Some(&cluster.namespace), "").await?;
            self.seen = *self.first.get_or_insert_with(|| leases.clone()) != leases;
        }
        Ok(self.seen)
    }
}

/// One line for each thing that the plugin may do, and whether any is new.
fn review(package: &Package, granted: &Grants, owned: &[Kind]) -> (Vec<String>, bool) {
    let mut items = Vec::new();
    if let Some(job) = &package.job {
        items.push((format!("run, change and delete every {job}"), !owned.iter().any(|kind| kind.same_resource(job))));
    }
    let new = added_grants(granted, &package.config.grants);
    let all = describe_grants(&package.config.grants);
    items.extend(all.into_iter().filter(|item| !new.contains(item)).map(|item| (item, false)));
    items.extend(new.into_iter().map(|item| (item, true)));
    let lines = items.iter().map(|(item, is_new)| format!("  {} {item}", if *is_new { '+' } else { ' ' }));
    (lines.collect(), items.iter().any(|(_, is_new)| *is_new))
}

async fn confirm() -> Result<()> {
    ensure!(
        std::io::stdin().is_terminal(),
        "this would widen the plugin's grants, so nothing was written; pass --yes to allow it"
    );
    eprint!("Widen the grants? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?.transpose()?;
    ensure!(matches!(answer.unwrap_or_default().trim().to_lowercase().as_str(), "y" | "yes"), "nothing was written");
    Ok(())
}

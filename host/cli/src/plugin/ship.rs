//! What `push` and `rollback` share: show the changes, ask before those to grants, try the version, and ship.

use anyhow::Result;
use phasegate_install::Cluster;
use phasegate_install::ship::{Permission, Shipment};
use phasegate_ops::plugin::preflight::{Preflight, preflight};
use tokio::sync::Mutex;

use super::crds;
use crate::global::{confirm, printable, stop_signal};
use crate::{progress, sandbox};

/// Held while a version is written or undone, which must not be cut short.
pub static WRITING: Mutex<()> = Mutex::const_new(());

#[derive(Clone, clap::Args)]
pub struct Shipping {
    /// Do not ask before the plugin gains grants, or loses grants, required guards or parts of its configuration
    #[arg(short, long)]
    yes: bool,
    /// Go on even if stored jobs have fields or phases that the version drops or refuses; --yes does not imply this
    #[arg(long)]
    pub allow_data_loss: bool,
    /// Do not wait for the host to load the plugin, and so undo nothing if it refuses
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for the host
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    timeout: phasegate_contract::Duration,
}

impl Shipping {
    pub async fn ship(&self, cluster: &mut Cluster, mut shipment: Shipment) -> Result<()> {
        if self.allow_data_loss {
            shipment.crds.allow_data_loss();
        }
        crds::print_changes(&shipment.crds);
        shipment.crds.check()?;
        crds::print_misfits(&shipment.crds);
        let (name, widens) = (shipment.plugin().to_owned(), shipment.widens_grants());
        let line = |it: &Permission| format!("  {} {}", if it.is_new { '+' } else { ' ' }, it.description);
        let lines: Vec<_> = shipment.permissions.iter().map(line).collect();
        if lines.is_empty() {
            println!("{name} has no grants.");
        } else {
            println!("{name} may{}:\n{}", if widens { " (+ is new)" } else { "" }, printable(&lines.join("\n")));
        }
        if !shipment.losses.is_empty() {
            let lines: Vec<_> = shipment.losses.iter().map(|loss| format!("  - {loss}")).collect();
            println!("{name} would lose:\n{}", printable(&lines.join("\n")));
            println!("A new config.yaml replaces the old one whole. `phasegate plugin config {name}` prints that.");
        }
        let change = match (widens, shipment.losses.is_empty()) {
            (true, _) => Some("widen the plugin's grants"),
            (false, false) => Some("take away what is listed"),
            (false, true) => None,
        };
        if let Some(change) = change.filter(|_| !self.yes) {
            confirm(change).await?;
        }
        if let Preflight::LeftToHost(why) = preflight(cluster, sandbox::start()?, &shipment).await? {
            eprintln!("note: the trial is left to the host: {}", printable(&why));
        }
        let _writing = WRITING.lock().await;
        shipment.commit(cluster, (!self.no_wait).then_some(self.timeout), stop_signal()?, &progress::print).await?;
        if self.no_wait {
            println!("plugin {name} is pushed");
        }
        Ok(())
    }
}

//! `phasegate plugin rollback`.

use anyhow::Result;
use phasegate_install::rollback::{Rollback, describe};

use super::crds;
use super::ship::Shipping;
use crate::global::{Global, printable};
use crate::{progress, sandbox};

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
    let mut cluster = global.cluster().await?;
    let rollback = Rollback::choose(&cluster, name.clone(), to).await?;
    println!("Returning {name} to revision {}.", printable(&describe(&rollback.revision)));
    let shipment = rollback.prepare(&cluster, sandbox::options()?, &progress::print).await?;
    for crd in shipment.crds.crds.iter().filter(|crd| crd.is_unfit() && !shipping.allow_data_loss) {
        crds::print_list(
            &format!("CRD {} cannot stay as it is for that revision, since under it", crd.name),
            &crd.lacks,
        );
    }
    shipping.ship(&mut cluster, shipment).await
}

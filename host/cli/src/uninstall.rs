//! `phasegate uninstall`.

use anyhow::Result;
use phasegate_install::uninstall::uninstall;

use crate::global::Global;
use crate::progress;

#[derive(clap::Args)]
pub struct Args {
    /// Also delete the job kinds' CRDs with all their jobs, and the namespace, if Phasegate made them
    #[arg(long)]
    purge: bool,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    uninstall(&mut global.cluster().await?, args.purge, &progress::print).await?;
    let namespace = global.host_namespace();
    if args.purge {
        println!("Phasegate is uninstalled.");
    } else {
        println!(
            "Phasegate is uninstalled. Jobs, their CRDs and namespace {namespace} are kept; --purge deletes them."
        );
    }
    Ok(())
}

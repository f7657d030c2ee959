//! `phasegate plugin push`.

mod assemble;
mod inputs;
mod watch;

use std::path::PathBuf;

use anyhow::Result;

use self::assemble::assemble;
use self::inputs::Inputs;
use super::ship::{self, Shipping};
use crate::global::Global;
use crate::install::objects;
use crate::install::package::{self, Contents};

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
    /// Print the CRDs, roles and ConfigMap as YAML instead; this needs no cluster
    #[arg(long, conflicts_with = "watch")]
    print: bool,
    /// Build and push again whenever a file is saved
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    shipping: Shipping,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    objects::check_name("namespace", global.host_namespace())?;
    if args.watch { watch::run(global, &args).await } else { push(global, &args).await }
}

async fn push(global: &Global, args: &Args) -> Result<()> {
    let inputs = Inputs::read(args)?;
    if args.print {
        let package = assemble(inputs, None, None).await?;
        let objects = [package.crds.clone(), package.offline(global.host_namespace(), &package.crds)].concat();
        print!("{}", objects::to_yaml(&objects));
        return Ok(());
    }
    let mut cluster = ship::connect(global).await?;
    let live = package::live(&cluster, &inputs.name).await?;
    let package = assemble(inputs, live.as_ref().map(Contents::of), Some(&cluster)).await?;
    args.shipping.ship(&mut cluster, &package, live.as_ref()).await
}

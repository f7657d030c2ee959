//! `phasegate install`.

use std::path::PathBuf;

use anyhow::Result;
use phasegate_install::installation::{Images, Installation};
use phasegate_install::{bundled, chart, objects};

use crate::global::Global;
use crate::progress;

#[derive(clap::Args)]
pub struct Args {
    /// The bundled plugins to install or upgrade: `all`, `none`, or names
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', required = true)]
    plugins: Vec<String>,
    /// Leave out the host's Deployment and the agent's DaemonSet
    #[arg(long)]
    no_workloads: bool,
    /// The host's image [default: the installed one, else localhost/phasegate:VERSION]
    #[arg(long, conflicts_with = "no_workloads")]
    image: Option<String>,
    /// The agent's small image [default: --image, else the installed one, else localhost/phasegate-agent:VERSION]
    #[arg(long, value_name = "IMAGE", conflicts_with = "no_workloads")]
    agent_image: Option<String>,
    /// Print the objects as YAML instead; this needs no cluster
    #[arg(long)]
    print: bool,
    /// Write a Helm chart that offers these plugins instead; this needs no cluster
    #[arg(long, value_name = "DIR", conflicts_with_all = ["print", "image", "agent_image", "no_workloads"])]
    chart: Option<PathBuf>,
    /// Only put the components into plugin ConfigMaps that exist, as the chart's hook does
    #[arg(long, hide = true, conflicts_with_all = ["print", "chart"])]
    components_only: bool,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let namespace = global.checked_host_namespace()?;
    let workloads = (!args.no_workloads).then_some(Images { host: args.image, agent: args.agent_image });
    let installation = Installation { plugins: bundled::choose(&args.plugins)?, workloads };
    if args.print {
        print!("{}", objects::to_yaml(&installation.manifests(namespace)));
        return Ok(());
    }
    if let Some(folder) = &args.chart {
        return Ok(chart::write(folder, &installation.plugins)?);
    }
    let mut cluster = global.cluster().await?;
    if args.components_only {
        return Ok(bundled::add_components(&cluster, &installation.plugins, &progress::print).await?);
    }
    match installation.apply(&mut cluster, &progress::print).await? {
        Some(image) => println!("Phasegate is installed in namespace {namespace}, with image {image}."),
        None => println!(
            "Phasegate is installed in namespace {namespace}. Start the host with `phasegate run -n {namespace}`."
        ),
    }
    Ok(())
}

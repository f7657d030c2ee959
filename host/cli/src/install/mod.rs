//! `phasegate install`, and the parts that it shares with the commands that ship and remove plugins.

mod bundled;
mod chart;
pub mod cluster;
pub mod finalizers;
pub mod objects;
pub mod package;
mod roles;

use std::path::PathBuf;

use anyhow::Result;
use phasegate_contract::Kind;
use serde_json::Value;

use self::cluster::Cluster;
use self::package::Package;
use crate::global::Global;

/// What `cargo xtask dist` calls its images.
const DEFAULT_IMAGE: &str = concat!("localhost/phasegate:", env!("CARGO_PKG_VERSION"));
const DEFAULT_AGENT_IMAGE: &str = concat!("localhost/phasegate-agent:", env!("CARGO_PKG_VERSION"));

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
    objects::check_name("namespace", global.host_namespace())?;
    let packages = bundled::choose(&args.plugins)?;
    if args.print {
        print!("{}", objects::to_yaml(&render(global.host_namespace(), &args, &packages)?));
        return Ok(());
    }
    if let Some(folder) = &args.chart {
        return chart::write(folder, &crds(&packages), &packages);
    }
    let mut cluster = Cluster::connect(global).await?;
    if args.components_only {
        return bundled::fill_in(&cluster, &packages).await;
    }
    install(&mut cluster, &args, packages).await
}

/// Everything, in an order that `kubectl apply` can follow.
fn render(namespace: &str, args: &Args, packages: &[Package]) -> Result<Vec<Value>> {
    let crds = crds(packages);
    let mut all = vec![objects::host_namespace(namespace)];
    all.extend(crds.clone());
    all.extend(objects::from_manifest(objects::ACCESS, namespace, "")?);
    all.extend(packages.iter().flat_map(|package| package.offline(namespace, &crds)));
    if !args.no_workloads {
        let agent_image = args.agent_image.as_deref().or(args.image.as_deref()).unwrap_or(DEFAULT_AGENT_IMAGE);
        all.extend(workloads(namespace, args.image.as_deref().unwrap_or(DEFAULT_IMAGE), agent_image)?);
    }
    Ok(all)
}

/// Ours, then the plugins', each once.
fn crds(packages: &[Package]) -> Vec<Value> {
    let mut crds = objects::own_crds();
    // A kind that several plugins carry belongs to the one that owns it, which carries it first.
    let (owned, used) = (packages.iter().flat_map(|p| p.crds.first()), packages.iter().flat_map(|p| &p.crds));
    for crd in owned.chain(used) {
        if crds.iter().all(|known| objects::name(known) != objects::name(crd)) {
            crds.push(crd.clone());
        }
    }
    crds
}

fn workloads(namespace: &str, image: &str, agent_image: &str) -> Result<Vec<Value>> {
    let [host, agent] = [(objects::HOST, image), (objects::AGENT, agent_image)]
        .map(|(manifest, image)| objects::from_manifest(manifest, namespace, image));
    Ok([host?, agent?].concat())
}

async fn install(cluster: &mut Cluster, args: &Args, packages: Vec<Package>) -> Result<()> {
    let namespace = cluster.namespace.clone();
    cluster.check_version().await?;
    cluster.check_not_elsewhere().await?;
    let mut upgrades = Vec::new();
    for package in &packages {
        let live = package::live(cluster, &package.name).await?;
        upgrades.extend(bundled::over(package, live.as_ref()).map(|package| (package, live)));
    }

    let own_namespace = objects::host_namespace(&namespace);
    if cluster.live(&own_namespace).await?.is_none() {
        cluster.apply(&own_namespace).await?;
    }
    cluster.apply_crds(&crds(&packages)).await?;
    for object in objects::from_manifest(objects::ACCESS, &namespace, "")? {
        cluster.apply(&object).await?;
    }
    for (package, live) in upgrades {
        package.write_roles(cluster, &[]).await?;
        let stored = package.write_config_map(cluster, live.as_ref()).await?;
        let outcome = match live {
            None => "installed",
            Some(live) if live["metadata"]["resourceVersion"] == stored["metadata"]["resourceVersion"] => "unchanged",
            Some(_) => "upgraded, with its configuration kept",
        };
        println!("plugin {} {outcome}", package.name);
    }
    if args.no_workloads {
        println!(
            "Phasegate is installed in namespace {namespace}. Start the host with `phasegate run -n {namespace}`."
        );
        return Ok(());
    }
    let (image, agent_image) = images(cluster, args).await?;
    for object in workloads(&namespace, &image, &agent_image)? {
        cluster.apply(&object).await?;
    }
    println!("Phasegate is installed in namespace {namespace}, with image {image}.");
    Ok(())
}

/// The images of the host and of the agent. The host's image can run the agent too, and may be the only one in
/// the operator's registry, so the agent uses it unless a small image is named or installed, or all is left to defaults.
async fn images(cluster: &Cluster, args: &Args) -> Result<(String, String)> {
    let installed = async |kind, name| -> Result<Option<String>> {
        let workload = cluster.get(&Kind::new("apps/v1", kind), Some(&cluster.namespace), name).await?;
        Ok(workload.map(|workload| objects::text(&workload, "/spec/template/spec/containers/0/image").into()))
    };
    let (host, agent) = match &args.image {
        Some(image) => (Some(image.clone()), None),
        None => (installed("Deployment", "phasegate").await?, installed("DaemonSet", "phasegate-agent").await?),
    };
    let agent = args.agent_image.clone().or(agent).or(host.clone());
    Ok((host.unwrap_or(DEFAULT_IMAGE.into()), agent.unwrap_or(DEFAULT_AGENT_IMAGE.into())))
}

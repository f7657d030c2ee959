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

/// What `cargo xtask dist` calls its image.
const DEFAULT_IMAGE: &str = concat!("localhost/phasegate:", env!("CARGO_PKG_VERSION"));

#[derive(clap::Args)]
pub struct Args {
    /// The bundled plugins to install or upgrade: `all`, `none`, or names
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', required = true)]
    plugins: Vec<String>,
    /// Leave out the host's Deployment and the agent's DaemonSet
    #[arg(long)]
    no_workloads: bool,
    /// The image of the host and the agent [default: the installed one, else localhost/phasegate:VERSION]
    #[arg(long, conflicts_with = "no_workloads")]
    image: Option<String>,
    /// Print the objects as YAML instead; this needs no cluster
    #[arg(long)]
    print: bool,
    /// Write a Helm chart that offers these plugins instead; this needs no cluster
    #[arg(long, value_name = "DIR", conflicts_with_all = ["print", "image", "no_workloads"])]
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
        all.extend(workloads(namespace, args.image.as_deref().unwrap_or(DEFAULT_IMAGE))?);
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

fn workloads(namespace: &str, image: &str) -> Result<Vec<Value>> {
    let [host, agent] =
        [objects::HOST, objects::AGENT].map(|manifest| objects::from_manifest(manifest, namespace, image));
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
    let image = image(cluster, args).await?;
    for object in workloads(&namespace, &image)? {
        cluster.apply(&object).await?;
    }
    println!("Phasegate is installed in namespace {namespace}, with image {image}.");
    Ok(())
}

async fn image(cluster: &Cluster, args: &Args) -> Result<String> {
    if let Some(image) = &args.image {
        return Ok(image.clone());
    }
    let host = cluster.get(&Kind::new("apps/v1", "Deployment"), Some(&cluster.namespace), "phasegate").await?;
    Ok(host.as_ref().map_or(DEFAULT_IMAGE, |host| objects::text(host, "/spec/template/spec/containers/0/image")).into())
}

//! One NodeUpgradeJob on simulated nodes, beside a bare client that makes the same writes for each.
//!
//! Each measurement has a cluster of its own, with the same nodes in it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use kube::Api;
use kube::api::ListParams;
use phasegate_api::{NodeTask, TaskPhase};
use serde_json::json;

use crate::agents::Agents;
use crate::bare_client::{self, CONCURRENCY, Records, WORK};
use crate::site::{DEADLINE, EVERY_KIND, KUBEEDGE, Site, node_name, versions};
use crate::usage::{Usage, come_to_rest, cpu_time, last_change, memory, metric};
use crate::{plot, table};

pub struct Upgrade {
    pub time: Duration,
    pub host_cpu: Duration,
    writes_per_node: f64,
    record_writes_per_node: f64,
    bytes_per_node: f64,
    peak_memory: f64,
    /// One finished task, for the bare client to copy.
    task: NodeTask,
}

pub async fn run(binary: &Path, plot_file: Option<&Path>) -> Result<()> {
    let (mut points, mut bytes_at_500) = (Vec::new(), f64::NAN);
    for nodes in [100, 500, 1000, 2500, 5000, 10_000] {
        let upgrade = upgrade(&site(binary, nodes).await?, nodes).await?;
        let bare = bare_client::run(&site(binary, nodes).await?, nodes, &upgrade.task, Records::Created).await?;
        let work = format!("Upgrade of {nodes} nodes (host CPU {})", table::time(upgrade.host_cpu));
        match nodes {
            500 => bytes_at_500 = upgrade.bytes_per_node,
            1000 | 5000 | 10_000 => {
                table::against(&work, upgrade.time, ("bare client", bare), 1.15);
                table::within("API writes for it", upgrade.writes_per_node, 3.1, "a node");
                table::within("Writes to the nodes' records meanwhile", upgrade.record_writes_per_node, 1.01, "a node");
            }
            _ => {}
        }
        if nodes == 5000 {
            let (ratio, baseline) = (upgrade.bytes_per_node / bytes_at_500, format!("500 nodes: {bytes_at_500:.0}"));
            let measured = format!("{:.0} a node", upgrade.bytes_per_node);
            table::row("Bytes written for it", &measured, &baseline, Some(ratio), "at most 1.5×", ratio <= 1.5);
        }
        points.push(plot::Point { nodes, phasegate: upgrade.time, bare });
    }
    plot_file.map_or(Ok(()), |file| Ok(std::fs::write(file, plot::svg(&points))?))
}

pub async fn with_watches(binary: &Path) -> Result<()> {
    let upgrade = {
        let site = site(binary, 1000).await?;
        let _agents = Agents::start(&site, 1000).await?;
        upgrade(&site, 1000).await?
    };
    let bare = {
        let site = site(binary, 1000).await?;
        let _agents = Agents::start(&site, 1000).await?;
        bare_client::run(&site, 1000, &upgrade.task, Records::Patched).await?
    };
    table::against("Upgrade of 1000 nodes, each with an agent's watches", upgrade.time, ("bare client", bare), 1.2);
    table::within("Writes to the nodes' records for it", upgrade.record_writes_per_node, 1.01, "a node");

    let (few, many) = (write_cost(binary, 100, &upgrade.task).await?, write_cost(binary, 5000, &upgrade.task).await?);
    table::against("The API server's CPU for one task write, with 5000 idle agents", many, ("with 100", few), 1.5);
    Ok(())
}

/// Of the bare client's writes for 1,000 tasks, while this many agents watch and have nothing to do.
async fn write_cost(binary: &Path, agents: usize, model: &NodeTask) -> Result<Duration> {
    let site = Site::start(binary, "node-upgrade").await?;
    let _agents = Agents::start(&site, agents).await?;
    let cpu = async || anyhow::Ok(metric(&site.api_server_metrics().await?, "process_cpu_seconds_total", |_| true));
    let before = cpu().await?;
    bare_client::run(&site, 1000, model, Records::Untouched).await?;
    Ok(Duration::from_secs_f64(cpu().await? - before) / 3000)
}

pub async fn peak_memory(binary: &Path) -> Result<()> {
    let site = Site::start(binary, EVERY_KIND).await?;
    site.add_nodes(5000).await?;
    let pod = |index: usize| {
        let metadata = json!({"name": format!("shop-{index}"), "namespace": "default", "labels": {"app": "shop"}});
        let spec = json!({"nodeName": node_name(index % 5000), "containers": [{"name": "main", "image": "shop:1"}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    };
    site.create_all((0..25_000).map(pod)).await?;
    let peak = upgrade(&site, 5000).await?.peak_memory;
    table::within("Host memory at the peak of 5000 nodes, every kind, 25000 other pods", peak, 200.0, "MiB");
    Ok(())
}

pub async fn site(binary: &Path, nodes: usize) -> Result<Site> {
    let site = Site::start(binary, "node-upgrade").await?;
    site.add_nodes(nodes).await?;
    Ok(site)
}

pub async fn upgrade(site: &Site, nodes: usize) -> Result<Upgrade> {
    let (simulator, host) = (site.simulate(&format!("{}ms", WORK.as_millis()))?, site.host(&[]).await?);
    come_to_rest(&[&host, &simulator]).await?;

    let jobs = versions(site.api(KUBEEDGE, "NodeUpgradeJob", None));
    let records_before = site.writes(true).await?.0;
    let (before, cpu_before, start) = (site.writes(false).await?, cpu_time(host.id())?, Instant::now());
    let spec = json!({"version": "v9.9.9", "labelSelector": {}, "concurrency": CONCURRENCY});
    site.create(json!({"apiVersion": KUBEEDGE, "kind": "NodeUpgradeJob", "metadata": {"name": "up"}, "spec": spec}))
        .await?;
    let phases = jobs.map(|mut job| job.data["status"]["phase"].take());
    let mut ends = phases.filter(|phase| std::future::ready(phase == "Completed" || phase == "Failure"));
    let end = tokio::time::timeout(DEADLINE, ends.next()).await?;
    // The history lags behind the job, and the bare client is not done until it has written that too.
    let requests = async || Ok(Usage::of(&host).await?.requests);
    let time = start.elapsed().max(last_change(Duration::from_secs(1), requests).await? - start);
    let (host_cpu, after) = (cpu_time(host.id())? - cpu_before, site.writes(false).await?);

    let tasks = Api::<NodeTask>::all(site.cluster.client()).list(&ListParams::default()).await?.items;
    let succeeded = tasks.iter().filter(|task| task.phase() == TaskPhase::Succeeded).count();
    ensure!(end == Some("Completed".into()) && succeeded == nodes, "{succeeded} of {nodes} nodes succeeded");
    Ok(Upgrade {
        time,
        host_cpu,
        writes_per_node: (after.0 - before.0) / nodes as f64,
        record_writes_per_node: (site.writes(true).await?.0 - records_before) / nodes as f64,
        bytes_per_node: (after.1 - before.1) / nodes as f64,
        peak_memory: memory(host.id(), "VmHWM")?,
        task: tasks.into_iter().next().context("no task")?,
    })
}

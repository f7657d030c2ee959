//! Jobs of every kind at once, while plugins are replaced, hosts fail over and nodes come and go.
//!
//! The failovers are all in the first quarter, so that one host runs for long enough to show a leak. Its figures in the
//! last quarter are compared with those in the second.

mod invariants;
mod jobs;

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::api::{DeleteParams, Patch, PatchParams};
use phasegate_api::names::key;
use phasegate_testbed::{Options, Process};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::site::{EVERY_KIND, SYSTEM, Site, ZONE, marked_component, node_name, poll};
use crate::usage::{host_metrics, memory, metric};
use crate::{kubelet, standing, table};

const NODES: usize = 60;
const ZONES: usize = 3;
/// A job is for one pool, which has nodes in every zone.
const POOLS: usize = 10;
const CHURN_EVERY: Duration = Duration::from_secs(5);
const RELOAD_EVERY: Duration = Duration::from_secs(10);
const FAILOVER_EVERY: Duration = Duration::from_secs(45);
const SAMPLES_A_QUARTER: u32 = 60;
const FIGURES: [&str; 4] = ["Host memory in MiB", "Its watches", "Its open files", "Stored objects, but for Events"];

pub async fn run(binary: &Path, length: Duration) -> Result<()> {
    let site = &Site::with(binary, EVERY_KIND, Options { controller_manager: true, ..Options::default() }).await?;
    for index in 0..NODES {
        add_node(site, index).await?;
    }
    let (_simulator, host) = (site.simulate("200ms")?, site.host(&[]).await?);
    jobs::prepare(site).await?;
    // The nodes below this index have been deleted, or are about to be.
    let (end, oldest_node, reloads) = (Instant::now() + length, &Cell::new(0), &Cell::new(0));
    let work = futures::future::try_join(follow_hosts(site, host, length / 4), jobs::run_all(site, end));
    let (_host, ended) = tokio::select! {
        done = work => done?,
        broken = invariants::check(site, oldest_node) => return broken,
        failed = churn(site, oldest_node) => return failed,
        failed = reload(site, reloads) => return failed,
        failed = kubelet::finish_deletions(site) => return failed,
        () = kubelet::play(site) => bail!("the watch of pods ended"),
    };
    for (kind, (succeeded, failed)) in ended {
        table::row(&format!("{kind}s that ended"), &format!("{succeeded} well, {failed} not"), "", None, "", true);
    }
    table::figure("Nodes replaced meanwhile", oldest_node.get() as f64, "");
    table::figure("Plugins replaced meanwhile", reloads.get() as f64, "");
    Ok(())
}

/// Gives the last host, which the jobs that are still at work need.
async fn follow_hosts(site: &Site, mut host: Process, quarter: Duration) -> Result<Process> {
    let (steady_from, mut failovers) = (Instant::now() + quarter, 0);
    while Instant::now() + FAILOVER_EVERY < steady_from {
        sleep(FAILOVER_EVERY).await;
        failovers += 1;
        let standby =
            site.spawn(&format!("host-{failovers}"), &mut site.command(&["run", "--listen", "127.0.0.1:0"]))?;
        poll(async || Ok(standby.log().contains("standing by"))).await?;
        let mut leader = std::mem::replace(&mut host, standby);
        if failovers % 2 == 0 {
            leader.terminate().await?;
        }
        leader.kill();
    }
    tokio::time::sleep_until(steady_from).await;
    let (mut samples, mut ticks) = (Vec::new(), tokio::time::interval(quarter / SAMPLES_A_QUARTER));
    for _ in 0..3 * SAMPLES_A_QUARTER {
        ticks.tick().await;
        host.check_running()?;
        samples.push(sample(site, &host).await?);
    }
    for (at, figure) in FIGURES.into_iter().enumerate() {
        let mean = |samples: &[[f64; 4]]| samples.iter().map(|it| it[at]).sum::<f64>() / samples.len() as f64;
        let means: Vec<_> = samples.chunks(SAMPLES_A_QUARTER as usize).map(mean).collect();
        let (baseline, ratio) = (format!("{:.1}, then {:.1}", means[0], means[1]), means[2] / means[0]);
        let work = format!("{figure}, in the soak's last quarter");
        table::row(&work, &format!("{:.1}", means[2]), &baseline, Some(ratio), "at most 1.1×", ratio <= 1.1);
    }
    table::figure("Failovers before that, every other one by kill -9", f64::from(failovers), "");
    Ok(host)
}

/// In the order of [`FIGURES`].
async fn sample(site: &Site, host: &Process) -> Result<[f64; 4]> {
    Ok([
        memory(host.id(), "VmRSS")?,
        metric(&host_metrics(host).await?, "phasegate_watches", |_| true),
        std::fs::read_dir(format!("/proc/{}/fd", host.id()))?.count() as f64,
        stored_objects(site).await?,
    ])
}

/// All but Events, counted in etcd. The API server's own metric lacks whole kinds for minutes at a time.
async fn stored_objects(site: &Site) -> Result<f64> {
    let url = format!("http://{}/v3/kv/range", site.cluster.etcd_address());
    let (client, mut count) = (reqwest::Client::builder().no_proxy().build()?, 0.0);
    // A range leaves out its end, and `0` is the character after `/`.
    for range in [["/registry/", "/registry/events/"], ["/registry/events0", "/registry0"]] {
        let [key, range_end] = range.map(|key| BASE64_STANDARD.encode(key));
        let request = json!({"key": key, "range_end": range_end, "count_only": true});
        let answer = client.post(&url).body(request.to_string()).send().await?.text().await?;
        let found = serde_json::from_str::<Value>(&answer)?["count"].as_str().map(str::parse::<f64>);
        count += found.with_context(|| format!("etcd gives no count: {answer}"))??;
    }
    Ok(count)
}

async fn add_node(site: &Site, index: usize) -> Result<()> {
    let (zone, pool) = ((index % ZONES).to_string(), (index % POOLS).to_string());
    site.add_labelled_nodes(index..index + 1, &[standing::HOSTNAME, (ZONE, &zone), ("pool", &pool)]).await
}

/// Replaces the oldest node, whatever is going on there.
async fn churn(site: &Site, oldest: &Cell<usize>) -> Result<()> {
    loop {
        sleep(CHURN_EVERY).await;
        let index = oldest.replace(oldest.get() + 1);
        site.api("v1", "Node", None).delete(&node_name(index), &DeleteParams::default()).await?;
        add_node(site, index + NODES).await?;
    }
}

async fn reload(site: &Site, count: &Cell<usize>) -> Result<()> {
    let plugins: Vec<_> = phasegate_bundle::kinds().map(|plugin| plugin.name).chain(["upgrade-plan"]).collect();
    loop {
        sleep(RELOAD_EVERY).await;
        let number = count.replace(count.get() + 1);
        let (plugin, mark) = (plugins[number % plugins.len()], (number / plugins.len()) as u8);
        let stored = BASE64_STANDARD.encode(zstd::encode_all(&marked_component(plugin, mark)?[..], 3)?);
        let patch = Patch::Merge(json!({"binaryData": {key::COMPONENT: stored}}));
        site.api("v1", "ConfigMap", Some(SYSTEM)).patch(plugin, &PatchParams::default(), &patch).await?;
    }
}

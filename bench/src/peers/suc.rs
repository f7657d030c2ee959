//! One Plan on a fleet, ten nodes at a time, with pods that succeed as soon as they are made.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use kube::ResourceExt;
use kube::api::DynamicObject;
use phasegate_api::names::label::SIMULATED;
use phasegate_testbed::{Process, nodes};
use serde_json::json;

use super::{measure, with_controller_manager};
use crate::kubelet;
use crate::site::{NEW_KIND_DELAY, Site, node_name, poll, until_so_many};
use crate::standing::{self, HASH_LABEL, HOSTNAME, NAMESPACE};

const CONCURRENCY: usize = 10;

pub async fn compare(binary: &Path, home: &Path) -> Result<()> {
    for count in [20, 200] {
        let work = format!("A Plan on {count} nodes");
        let site = fleet(binary, count).await?;
        let controller = start_controller(&site, home).await?;
        upgrade(&site, [&work, "system-upgrade-controller"], &controller, count).await?;
        drop((controller, site));

        let mut site = fleet(binary, count).await?;
        site.install("upgrade-plan", &[]).await?;
        let (_heartbeats, host) = (site.simulate("0s")?, site.host(&[]).await?);
        // The peer does not look at a node again. Ours still waits for one heartbeat.
        standing::drop_plans_health_wait(&site)?;
        upgrade(&site, [&work, "Phasegate"], &host, count).await?;
    }
    Ok(())
}

async fn fleet(binary: &Path, count: usize) -> Result<Site> {
    let site = Site::bare(binary, with_controller_manager()).await?;
    site.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})).await?;
    // The peer tells nodes apart by their host names.
    let node = |name: String| nodes::with_images(nodes::ready(&name, &[(HOSTNAME.0, &name), (SIMULATED, "true")]));
    nodes::create(&site.cluster.client(), (0..count).map(node_name).map(node)).await?;
    Ok(site)
}

/// It writes its own definition of a Plan.
async fn start_controller(site: &Site, home: &Path) -> Result<Process> {
    let mut command = Command::new(home.join("system-upgrade-controller"));
    command.args(["--name=system-upgrade-controller", "--namespace", NAMESPACE, "--kubeconfig"]);
    let mut controller = site.spawn("peer", command.arg(site.cluster.kubeconfig()))?;
    poll(async || controller.check_running().map(|()| controller.log().contains("Kind=Plan controller"))).await?;
    tokio::time::sleep(NEW_KIND_DELAY).await;
    Ok(controller)
}

async fn upgrade(site: &Site, row: [&str; 2], controller: &Process, count: usize) -> Result<()> {
    let work = async {
        standing::start_plan(site, CONCURRENCY).await?;
        let is_done = |node: &DynamicObject| Ok(node.labels().contains_key(HASH_LABEL));
        until_so_many(site.api("v1", "Node", None), count, is_done).await
    };
    kubelet::during(site, measure(site, row, &[controller.id()], work)).await
}

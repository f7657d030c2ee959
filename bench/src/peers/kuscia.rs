//! KusciaJobs of four tasks, all created at once, with pods that succeed as soon as they have a node.

use std::path::Path;

use anyhow::{Context, Result};
use kube::api::{Patch, PatchParams};
use phasegate_testbed::{Kuscia, nodes};
use serde_json::{Value, json};

use super::{measure, with_controller_manager};
use crate::kubelet;
use crate::pipelines::{self, KUSCIA};
use crate::site::{NEW_KIND_DELAY, Site};

const PLUGINS: &str = "kuscia-job,kuscia-task";
const DOMAIN: &str = "west";
const OURS: &str = "kuscia.phasegate.dev/v1alpha1";

pub async fn compare(binary: &Path, home: &Path) -> Result<()> {
    for count in [10, 100] {
        let work = format!("{count} KusciaJobs");
        for api_version in [KUSCIA, OURS] {
            let mut site = Site::bare(binary, with_controller_manager()).await?;
            let kuscia = start_kuscia(&site, home).await?;
            let (mut processes, mut host) = (vec![kuscia.process_id()?], None);
            if api_version == OURS {
                site.install(PLUGINS, &["--serve-as", "kuscia.secretflow=kuscia.phasegate.dev"]).await?;
                processes.push(host.insert(site.host(&[]).await?).id());
            }
            let name = if host.is_some() { "Phasegate and Kuscia" } else { "Kuscia" };
            run(&site, [&work, name], &processes, api_version, count).await?;
        }
        let site = Site::with(binary, PLUGINS, with_controller_manager()).await?;
        pipelines::prepare(&site).await?;
        let host = site.host(&[]).await?;
        run(&site, [&work, "Phasegate"], &[host.id()], KUSCIA, count).await?;
    }
    Ok(())
}

/// Its own node is cordoned, so that its scheduler gives every pod to a simulated one.
async fn start_kuscia(site: &Site, home: &Path) -> Result<Kuscia> {
    let kuscia = Kuscia::start(&site.cluster, home, DOMAIN).await?;
    let cordon = Patch::Merge(json!({"spec": {"unschedulable": true}}));
    site.api("v1", "Node", None).patch(DOMAIN, &PatchParams::default(), &cordon).await?;
    let mut node = nodes::ready("node", &[("kuscia.secretflow/namespace", DOMAIN)]);
    let room = serde_json::from_value(json!({"pods": "1000", "cpu": "1000", "memory": "1000Gi"}))?;
    node.status.as_mut().context("the node has no status")?.allocatable = room;
    nodes::create(&site.cluster.client(), [node]).await?;
    pipelines::add_app_image(site).await?;
    tokio::time::sleep(NEW_KIND_DELAY).await;
    Ok(kuscia)
}

async fn run(site: &Site, row: [&str; 2], processes: &[u32], api_version: &str, count: usize) -> Result<()> {
    // The garbage collector would take up to 30 s to find the new kinds.
    site.cluster.start_controller_manager().await?;
    let job = |index| -> Value {
        let mut job = pipelines::job(index);
        (job["apiVersion"], job["spec"]["initiator"]) = (api_version.into(), DOMAIN.into());
        job
    };
    let jobs = pipelines::run_jobs(site, api_version, (0..count).map(job).collect());
    kubelet::during(site, measure(site, row, processes, jobs)).await
}

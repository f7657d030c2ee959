//! A Campaign and a Plan that have finished every node: what they cost at rest, and what one new node costs.

use std::path::Path;

use anyhow::{Context, Result};
use futures::StreamExt;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use phasegate_api::names::label::SIMULATED;
use serde_json::{Value, json};

use crate::site::{KUBEEDGE, Site, node_name, poll, upgrade_job, versions};
use crate::table;
use crate::usage::Usage;

pub const NAMESPACE: &str = "system-upgrade";
pub const HASH_LABEL: &str = "plan.upgrade.cattle.io/fleet";
pub const HOSTNAME: (&str, &str) = ("kubernetes.io/hostname", "edge");
/// One node's cost is too small for the clock of `/proc`.
const NEW_NODES: usize = 10;

pub async fn run(binary: &Path) -> Result<()> {
    let ((_, few), (at_rest, many)) = (measure(binary, 50).await?, measure(binary, 5000).await?);
    table::within(
        "Calls for a heartbeat of 5000 nodes that a Campaign and a Plan have finished",
        at_rest.calls,
        0.0,
        "",
    );
    table::within("API requests for them", at_rest.requests, 0.0, "");
    let each = |usage: Usage| usage.cpu / NEW_NODES as u32;
    table::against("Host CPU for one new node among them", each(many), ("among 50", each(few)), 1.5);
    Ok(())
}

async fn measure(binary: &Path, nodes: usize) -> Result<(Usage, Usage)> {
    let site = Site::start(binary, "node-upgrade,campaign,upgrade-plan").await?;
    let (_simulator, host) = (site.simulate("10ms")?, site.host(&[]).await?);
    prepare(&site).await?;
    let hash = start_plan(&site, 1).await?;
    site.add_labelled_nodes(0..nodes, &[HOSTNAME, (HASH_LABEL, &hash)]).await?;
    start_campaign(&site).await?;
    site.upgrades_complete(1).await?;
    // The nodes' history is written after their job has ended.
    let records = site.api(phasegate_api::names::API_VERSION, "NodeRecord", None);
    poll(async || Ok(records.list_metadata(&Default::default()).await?.items.len() == nodes)).await?;

    let at_rest = Usage::during(&host, site.heartbeats(nodes)).await?;
    let arrivals = async {
        for index in nodes..nodes + NEW_NODES {
            join(&site, index).await?;
        }
        Ok(())
    };
    Ok((at_rest, Usage::during(&host, arrivals).await?))
}

/// Makes the Plans' namespace, spares them the wait for a stable node, and lets Campaigns make upgrades.
pub async fn prepare(site: &Site) -> Result<()> {
    site.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})).await?;
    drop_plans_health_wait(site)?;
    let verbs = ["get", "list", "create", "patch", "delete"];
    let grant = json!({"apiVersion": KUBEEDGE, "kind": "NodeUpgradeJob", "verbs": verbs});
    site.configure("campaign", |config| config["grants"]["resources"].as_array_mut().map_or((), |all| all.push(grant)))
}

pub fn drop_plans_health_wait(site: &Site) -> Result<()> {
    site.configure("upgrade-plan", |config| config["rollout"] = json!({"healthGate": {"stableFor": "0s"}}))
}

/// By a label that every node has, as users select their edge nodes.
fn whole_fleet() -> Value {
    json!({"matchLabels": {SIMULATED: "true"}})
}

/// Gives the Plan's hash.
pub async fn start_plan(site: &Site, concurrency: usize) -> Result<String> {
    let spec = json!({"concurrency": concurrency, "version": "v2", "nodeSelector": whole_fleet(), "upgrade": {"image": "upgrade"}});
    let (api_version, metadata) = ("upgrade.cattle.io/v1", json!({"name": "fleet", "namespace": NAMESPACE}));
    site.create(json!({"apiVersion": api_version, "kind": "Plan", "metadata": metadata, "spec": spec})).await?;
    let plans = versions(site.api(api_version, "Plan", None));
    let mut hashes =
        plans.filter_map(|plan| std::future::ready(plan.data["status"]["latestHash"].as_str().map(Into::into)));
    hashes.next().await.context("the watch of Plans ended")
}

async fn start_campaign(site: &Site) -> Result<()> {
    let mut job = upgrade_job("", None, "concurrency: 100");
    job["metadata"] = json!({"annotations": job["metadata"]["annotations"]});
    job["spec"]["labelSelector"] = whole_fleet();
    let spec = json!({"newNodes": true, "steps": [{"name": "upgrade", "job": job}]});
    let campaign = json!({"apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": "Campaign", "metadata": {"name": "fleet"}, "spec": spec});
    site.create(campaign).await.map(drop)
}

/// Adds a node, lets the Plan's pod on it succeed, and waits until both have finished it.
async fn join(site: &Site, index: usize) -> Result<()> {
    let (name, pods) = (node_name(index), site.api("v1", "Pod", Some(NAMESPACE)));
    site.add_labelled_nodes(index..index + 1, &[HOSTNAME]).await?;
    let pod =
        versions(pods.clone()).filter(|pod| std::future::ready(pod.data["spec"]["nodeName"] == name)).next().await;
    let succeeded = Patch::Merge(json!({"status": {"phase": "Succeeded"}}));
    pods.patch_status(&pod.context("the watch of pods ended")?.name_any(), &PatchParams::default(), &succeeded).await?;
    let records = site.api(phasegate_api::names::API_VERSION, "NodeRecord", None);
    let has_both = |record: String| record.contains("NodeUpgradeJob") && record.contains("\"Plan\"");
    poll(async || Ok(records.get_opt(&name).await?.is_some_and(|record| has_both(record.data.to_string())))).await
}

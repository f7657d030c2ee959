//! What the heartbeats of 1,000 nodes cost while a job waits for those nodes.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use kube::Api;
use phasegate_api::NodeRollout;
use phasegate_testbed::Process;
use serde_json::json;

use crate::site::{Site, poll, upgrade_job};
use crate::usage::Usage;
use crate::{fleet, table};

const NODES: usize = 1000;
const ROUNDS: u32 = 6;
const INTERVAL: Duration = Duration::from_secs(10);

pub async fn run(binary: &Path) -> Result<()> {
    let site = fleet::site(binary, NODES).await?;
    let host = site.host(&[]).await?;
    let idle = beat(&site, &host).await?;

    let rule = json!({"name": "later", "node": "'ready' in node.metadata.labels", "otherwise": "defer"});
    site.push("rules", &json!({"appliesTo": ["NodeUpgradeJob"], "settings": {"rules": [rule]}}))?;
    site.create(upgrade_job("waits", None, "")).await?;
    let rollouts = Api::<NodeRollout>::all(site.cluster.client());
    let is_waiting = |rollout: &NodeRollout| rollout.status.as_ref().is_some_and(|status| !status.waits.is_empty());
    poll(async || Ok(rollouts.list(&Default::default()).await?.iter().any(is_waiting))).await?;
    let deferred = beat(&site, &host).await?;
    let work = format!("Host CPU for {ROUNDS} heartbeats of each of {NODES} nodes that a guard defers");
    table::beside(&work, deferred.cpu, ("with no job", idle.cpu));
    table::within("Plugin calls for them", deferred.calls, NODES as f64, "");

    site.run(&["job", "pause", "nodeupgradejob/waits"])?;
    let paused = beat(&site, &host).await?;
    table::beside("The same while the job is paused", paused.cpu, ("with no job", idle.cpu));
    table::within("Plugin calls for them", paused.calls, 0.0, "");
    Ok(())
}

/// It takes a minute.
async fn beat(site: &Site, host: &Process) -> Result<Usage> {
    let rounds = async {
        let mut ticks = tokio::time::interval(INTERVAL);
        for _ in 0..ROUNDS {
            ticks.tick().await;
            site.heartbeats(NODES).await?;
        }
        ticks.tick().await;
        Ok(())
    };
    Usage::during(host, rounds).await
}

//! A rolling restart in mid-job: a second host stands by, and the leader is asked to stop.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::StreamExt;
use kube::ResourceExt;
use phasegate_api::names;

use crate::site::{poll, upgrade_job, versions};
use crate::{fleet, table};

const NODES: usize = 1000;

pub async fn run(binary: &Path) -> Result<()> {
    let site = fleet::site(binary, NODES).await?;
    let (_simulator, mut leader) = (site.simulate("100ms")?, site.host(&[]).await?);
    let standby = site.spawn("standby", &mut site.command(&["run", "--listen", "127.0.0.1:0"]))?;
    poll(async || Ok(standby.log().contains("standing by"))).await?;
    let mut tasks = versions(site.api(names::API_VERSION, "NodeTask", None));
    site.create(upgrade_job("up", None, "concurrency: 10")).await?;

    let (mut seen, mut last, mut longest) = (std::collections::HashSet::new(), Instant::now(), Duration::ZERO);
    while seen.len() < NODES / 2 {
        if !seen.insert(tasks.next().await.context("the watch of tasks ended")?.name_any()) {
            continue;
        }
        if seen.len() == NODES / 4 {
            (last, longest) = (Instant::now(), Duration::ZERO);
            leader.terminate().await?;
        } else {
            longest = longest.max(std::mem::replace(&mut last, Instant::now()).elapsed());
        }
    }
    table::within("The longest time without a new task, from a leader's clean stop", longest.as_secs_f64(), 2.0, "s");
    Ok(())
}

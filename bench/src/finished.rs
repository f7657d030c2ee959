//! What 2,000 finished jobs cost: the host's memory, and the time of the commands that list them.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::site::{Site, poll, upgrade_job};
use crate::usage::{host_metrics, idle_memory, metric};
use crate::{fleet, table};

const JOBS: usize = 2000;

pub async fn run(binary: &Path) -> Result<()> {
    let site = fleet::site(binary, 5000).await?;
    let (_simulator, mut host) = (site.simulate("10ms")?, site.host(&[]).await?);
    let without = idle_memory(&host).await?;
    // As they would over months, and not all in one burst.
    for first in (0..JOBS).step_by(50) {
        site.create_all((first..first + 50).map(|index| upgrade_job(&format!("job-{index}"), Some(index), ""))).await?;
        site.upgrades_complete(first + 50).await?;
    }
    table::within("Host memory for 2000 finished jobs", idle_memory(&host).await? - without, 16.0, "MiB");
    host.terminate().await?;
    let host = site.host(&[]).await?;
    let has_all = |page: String| metric(&page, "phasegate_jobs{", |_| true) as usize == JOBS;
    poll(async || Ok(host_metrics(&host).await.is_ok_and(has_all))).await?;
    table::within("The same after a restart", idle_memory(&host).await? - without, 16.0, "MiB");

    for (command, objects) in
        [("status", "nodes,nodeupgradejobs"), ("job list", "nodeupgradejobs"), ("node list", "nodes")]
    {
        let ours = median_time(&mut site.command(&Vec::from_iter(command.split(' '))))?;
        let work = format!("`{command}` at 5000 nodes and 2000 jobs");
        table::against(&work, ours, (&format!("`kubectl get {objects}`"), kubectl_get(&site, objects)?), 2.0);
    }
    Ok(())
}

fn kubectl_get(site: &Site, objects: &str) -> Result<Duration> {
    let mut kubectl = Command::new(site.cluster.kubectl()?);
    kubectl.args(["get", objects]).env("KUBECONFIG", site.cluster.kubeconfig());
    median_time(kubectl.env("KUBECACHEDIR", site.cluster.dir().join("kubectl")))
}

fn median_time(command: &mut Command) -> Result<Duration> {
    let time = |_| {
        let (start, output) = (Instant::now(), command.output()?);
        ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(start.elapsed())
    };
    Ok(table::median((0..5).map(time).collect::<Result<_>>()?))
}

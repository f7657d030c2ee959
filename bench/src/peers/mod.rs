//! The upstream projects' own controllers and ours, on the same work.
//!
//! Each contender has a fresh cluster. Time runs from the job's creation to its end. CPU and requests also count what
//! follows that, until the cluster is quiet.

mod edges;
pub mod kubeedge;
pub mod kuperator;
pub mod kuscia;
pub mod suc;

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use phasegate_testbed::Options;

use crate::site::Site;
use crate::table;
use crate::usage::{cpu_time, last_change, memory, metric};

const COLUMNS: [&str; 7] = ["Work", "Done by", "Time", "CPU", "Peak memory", "API requests", "Most for"];
/// So long without a write.
const QUIET: Duration = Duration::from_secs(3);

/// `compare` gets our binary and the folder with the peer's programs.
pub async fn run(peer: &str, binary: &Path, compare: impl AsyncFn(&Path, &Path) -> Result<()>) -> Result<()> {
    let variable = format!("PHASEGATE_{}", peer.to_uppercase());
    let Some(home) = std::env::var_os(&variable) else {
        table::cells(COLUMNS, [&format!("**Not run**: {variable} is not set"), "", "", "", "", "", ""]);
        return Ok(());
    };
    compare(binary, &std::fs::canonicalize(home)?).await
}

fn with_controller_manager() -> Options {
    Options { controller_manager: true, ..Options::default() }
}

/// Prints one row. `processes` are all the controllers that the work needs.
async fn measure(
    site: &Site,
    [work, done_by]: [&str; 2],
    processes: &[u32],
    run: impl Future<Output = Result<()>>,
) -> Result<()> {
    let cpu = || processes.iter().copied().map(cpu_time).sum::<Result<Duration>>();
    let is_quiet = async || last_change(QUIET, async || slowly(site.writes(false)).await).await;
    is_quiet().await?;
    let (cpu_before, requests_before, start) = (cpu()?, requests(site).await?, Instant::now());
    run.await?;
    let time = start.elapsed();
    is_quiet().await?;
    let cpu = cpu()? - cpu_before;
    let memory = processes.iter().map(|&process| memory(process, "VmHWM")).sum::<Result<f64>>()?;
    let made = |(resource, count)| (count - requests_before.get(&resource).unwrap_or(&0), resource);
    let mut requests = Vec::from_iter(requests(site).await?.into_iter().map(made));
    requests.retain(|(count, _)| *count > 0);
    requests.sort_by(|a, b| b.cmp(a));
    let total = requests.iter().map(|(count, _)| count).sum::<u64>().to_string();
    let most = Vec::from_iter(requests.iter().take(5).map(|(count, resource)| format!("{resource} {count}")));
    let (time, cpu, memory) = (table::time(time), table::time(cpu), format!("{memory:.0} MiB"));
    table::cells(COLUMNS, [work, done_by, &time, &cpu, &memory, &total, &most.join(", ")]);
    Ok(())
}

/// The API server's metrics are costly to make, and reading them must not slow the work down.
async fn slowly<T>(read: impl Future<Output = T>) -> T {
    tokio::time::sleep(Duration::from_secs(1)).await;
    read.await
}

/// By resource, from every client: the controllers, the simulated nodes and Kubernetes' own. Watches and leases are left out.
async fn requests(site: &Site) -> Result<HashMap<String, u64>> {
    const NAME: &str = "apiserver_request_total";
    let (page, mut counts) = (site.api_server_metrics().await?, HashMap::new());
    for line in page.lines().filter(|line| line.starts_with(NAME) && !line.contains("WATCH")) {
        let resource = line.split(r#",resource=""#).nth(1).and_then(|rest| rest.split('"').next());
        if let Some(resource) = resource.filter(|resource| !["", "leases"].contains(resource)) {
            *counts.entry(resource.into()).or_default() += metric(line, NAME, |_| true) as u64;
        }
    }
    Ok(counts)
}

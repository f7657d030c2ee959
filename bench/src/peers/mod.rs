//! The upstream projects' own controllers and ours, on the same work.
//!
//! Each contender has a fresh cluster. Time runs from the job's creation to its end. CPU and requests also count what
//! follows that, until the cluster is quiet.

mod edges;
pub mod kubeedge;
pub mod kuperator;
pub mod kuscia;
pub mod suc;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::site::Site;
use crate::table;
use crate::usage::{cpu_time, last_change, memory, metric};

const COLUMNS: [&str; 6] = ["Work", "Done by", "Time", "CPU", "Peak memory", "API requests"];
/// So long without a write.
const QUIET: Duration = Duration::from_secs(3);

/// `compare` gets our binary and the folder with the peer's programs.
pub async fn run(peer: &str, binary: &Path, compare: impl AsyncFn(&Path, &Path) -> Result<()>) -> Result<()> {
    let variable = format!("PHASEGATE_{}", peer.to_uppercase());
    let Some(home) = std::env::var_os(&variable) else {
        table::cells(COLUMNS, [&format!("**Not run**: {variable} is not set"), "", "", "", "", ""]);
        return Ok(());
    };
    compare(binary, &std::fs::canonicalize(home)?).await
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
    let (cpu, requests) = (cpu()? - cpu_before, requests(site).await? - requests_before);
    let memory = processes.iter().map(|&process| memory(process, "VmHWM")).sum::<Result<f64>>()?;
    let figures = [table::time(time), table::time(cpu), format!("{memory:.0} MiB"), requests.to_string()];
    table::cells(COLUMNS, [work, done_by, &figures[0], &figures[1], &figures[2], &figures[3]]);
    Ok(())
}

/// The API server's metrics are costly to make, and reading them must not slow the work down.
async fn slowly<T>(read: impl Future<Output = T>) -> T {
    tokio::time::sleep(Duration::from_secs(1)).await;
    read.await
}

/// For objects, from every client: the controllers, the simulated nodes and Kubernetes' own. Watches and leases are left out.
async fn requests(site: &Site) -> Result<f64> {
    let counts = |line: &str| !["WATCH", "leases", r#",resource="""#].iter().any(|part| line.contains(part));
    Ok(metric(&site.api_server_metrics().await?, "apiserver_request_total", counts))
}

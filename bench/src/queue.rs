//! Jobs of one node each, which a zone limit lets through one at a time.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::site::{ZONE, upgrade_job};
use crate::usage::Usage;
use crate::{fleet, table};

pub async fn run(binary: &Path) -> Result<()> {
    let few = cpu_per_job(binary, 20).await?;
    for jobs in [300, 1000] {
        let work = format!("Host CPU for each of {jobs} jobs behind a zone limit");
        table::against(&work, cpu_per_job(binary, jobs).await?, ("of 20", few), 1.5);
    }
    Ok(())
}

async fn cpu_per_job(binary: &Path, jobs: usize) -> Result<Duration> {
    let site = fleet::site(binary, jobs).await?;
    let (_simulator, host) = (site.simulate("10ms")?, site.host(&[]).await?);
    let policy = format!("topology: [{{key: {ZONE}, maxDisrupted: 1}}]");
    let work = async {
        site.create_all((0..jobs).map(|index| upgrade_job(&format!("job-{index}"), Some(index), &policy))).await?;
        site.upgrades_complete(jobs).await
    };
    Ok(Usage::during(&host, work).await?.cpu / jobs as u32)
}

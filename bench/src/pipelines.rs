//! Many KusciaJobs of four tasks each, with pods that succeed as soon as they are made.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use crate::site::{Site, jobs_end};
use crate::usage::{Usage, come_to_rest, host_metrics, metric};
use crate::{kubelet, table};

pub const KUSCIA: &str = "kuscia.secretflow/v1alpha1";
pub const NAMESPACE: &str = "cross-domain";

const VERBS: [&str; 6] = ["create", "update", "patch", "delete", "get", "list"];
const TASKS: u32 = 4;
/// For each task. Its own are its creation, its finalizer, its three phases, its completion and the release by its job.
/// Its pod is created, released and deleted. Its job notes three phases of it, and has five writes to share among the
/// tasks: its finalizer, their IDs, and three phases before they start.
const NEEDED_WRITES: f64 = 7.0 + 3.0 + 3.0 + 5.0 / TASKS as f64;

pub async fn run(binary: &Path) -> Result<()> {
    let (few, many) = (per_job(binary, 100).await?, per_job(binary, 1000).await?);
    table::against("Time for each of 1000 KusciaJobs", many.time, ("of 100", few.time), 1.3);
    table::against("Host CPU for each", many.cpu, ("of 100", few.cpu), 1.3);
    for (jobs, cost) in [(100, few), (1000, many)] {
        let verbs = VERBS.iter().zip(cost.requests).map(|(verb, count)| format!("{count:.1} {verb}"));
        let work = format!("API requests for each task of {jobs} KusciaJobs: {}", Vec::from_iter(verbs).join(", "));
        let (total, needed) = (cost.requests.iter().sum::<f64>(), format!("needed: {NEEDED_WRITES}"));
        let ratio = total / NEEDED_WRITES;
        table::row(&work, &format!("{total:.1}"), &needed, Some(ratio), "at most 1.5×", ratio <= 1.5);
    }
    Ok(())
}

/// The namespaces and the AppImage that the jobs name.
pub async fn prepare(site: &Site) -> Result<()> {
    site.create_all(
        [NAMESPACE, "east", "west"]
            .into_iter()
            .map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})),
    )
    .await?;
    add_app_image(site).await
}

pub async fn add_app_image(site: &Site) -> Result<()> {
    let template =
        json!({"name": "any", "replicas": 1, "spec": {"containers": [{"name": "main", "workingDir": "/work"}]}});
    let spec = json!({"image": {"name": "app", "tag": "1"}, "deployTemplates": [template]});
    site.create(json!({"apiVersion": KUSCIA, "kind": "AppImage", "metadata": {"name": "app"}, "spec": spec}))
        .await
        .map(drop)
}

/// `east` starts it, and `west` runs its tasks.
pub fn job(index: usize) -> Value {
    let graph = [("load", None), ("fit", Some(["load"])), ("stat", Some(["load"])), ("emit", Some(["fit"]))];
    let tasks = graph.map(|(alias, dependencies)| {
        json!({"alias": alias, "dependencies": dependencies, "appImage": "app", "taskInputConfig": "{}", "parties": [{"domainID": "west"}]})
    });
    let metadata = json!({"name": format!("job-{index}"), "namespace": NAMESPACE});
    let spec = json!({"initiator": "east", "maxParallelism": 2, "tasks": tasks});
    json!({"apiVersion": KUSCIA, "kind": "KusciaJob", "metadata": metadata, "spec": spec})
}

/// Creates them all at once, and waits until they have succeeded.
pub async fn run_jobs(site: &Site, api_version: &str, jobs: Vec<Value>) -> Result<()> {
    let count = jobs.len();
    site.create_all(jobs.into_iter()).await?;
    jobs_end(site.api(api_version, "KusciaJob", None), count, "phase", "Succeeded").await
}

struct Cost {
    time: Duration,
    cpu: Duration,
    /// For each task, in the order of [`VERBS`].
    requests: [f64; 6],
}

async fn per_job(binary: &Path, jobs: u32) -> Result<Cost> {
    let site = Site::start(binary, "kuscia-job,kuscia-task").await?;
    prepare(&site).await?;
    let host = site.host(&[]).await?;
    let requests_before = host_metrics(&host).await?;
    let (before, start) = (Usage::of(&host).await?, Instant::now());
    kubelet::during(&site, run_jobs(&site, KUSCIA, (0..jobs as usize).map(job).collect())).await?;
    let time = start.elapsed() / jobs;
    come_to_rest(&[&host]).await?;
    let (after, requests_after) = (Usage::of(&host).await?, host_metrics(&host).await?);
    let requests = VERBS.map(|verb| {
        let count = |page| metric(page, "phasegate_api_requests_total", |line| line.contains(&format!("\"{verb}\"")));
        (count(&requests_after) - count(&requests_before)) / f64::from(jobs * TASKS)
    });
    Ok(Cost { time, cpu: (after.cpu - before.cpu) / jobs, requests })
}

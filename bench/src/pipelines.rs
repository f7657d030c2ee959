//! Many KusciaJobs of four tasks each, with pods that succeed as soon as they are made.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::StreamExt;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::site::{DEADLINE, Site, versions};
use crate::usage::Usage;
use crate::{kubelet, table};

pub const KUSCIA: &str = "kuscia.secretflow/v1alpha1";
pub const NAMESPACE: &str = "cross-domain";

pub async fn run(binary: &Path) -> Result<()> {
    let (few, many) = (per_job(binary, 100).await?, per_job(binary, 1000).await?);
    table::against("Time for each of 1000 KusciaJobs", many.time, ("of 100", few.time), 1.3);
    table::against("Host CPU for each", many.cpu, ("of 100", few.cpu), 1.3);
    table::figure("API requests for each task of 1000 KusciaJobs, its job's included", many.requests / 4.0, "");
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
    let template = json!({"name": "any", "spec": {"containers": [{"name": "main", "workingDir": "/work"}]}});
    let spec = json!({"image": {"name": "app", "tag": "1"}, "deployTemplates": [template]});
    site.create(json!({"apiVersion": KUSCIA, "kind": "AppImage", "metadata": {"name": "app"}, "spec": spec}))
        .await
        .map(drop)
}

/// `east` starts it, and `west` runs its tasks.
pub fn job(index: usize) -> Value {
    let graph: [(&str, &[&str]); 4] = [("load", &[]), ("fit", &["load"]), ("stat", &["load"]), ("emit", &["fit"])];
    let tasks = graph.map(|(alias, dependencies)| {
        json!({"alias": alias, "dependencies": dependencies, "appImage": "app", "taskInputConfig": "{}", "parties": [{"domainID": "west"}]})
    });
    let metadata = json!({"name": format!("job-{index}"), "namespace": NAMESPACE});
    let spec = json!({"initiator": "east", "maxParallelism": 2, "tasks": tasks});
    json!({"apiVersion": KUSCIA, "kind": "KusciaJob", "metadata": metadata, "spec": spec})
}

struct Cost {
    time: Duration,
    cpu: Duration,
    requests: f64,
}

async fn per_job(binary: &Path, jobs: u32) -> Result<Cost> {
    let site = Site::start(binary, "kuscia-job,kuscia-task").await?;
    prepare(&site).await?;
    let host = site.host(&[]).await?;
    let (before, start) = (Usage::of(&host).await?, Instant::now());
    let finish = async {
        site.create_all((0..jobs as usize).map(job)).await?;
        let (mut versions, mut succeeded) = (versions(site.api(KUSCIA, "KusciaJob", None)), HashSet::new());
        while succeeded.len() < jobs as usize
            && let Some(job) = versions.next().await
        {
            ensure!(job.data["status"]["phase"] != "Failed", "a job failed: {}", job.data["status"]);
            succeeded.extend((job.data["status"]["phase"] == "Succeeded").then(|| job.name_any()));
        }
        Ok(())
    };
    tokio::select! {
        finished = tokio::time::timeout(DEADLINE, finish) => finished??,
        () = kubelet::play(&site) => anyhow::bail!("the watch of pods ended"),
    }
    let (time, after) = (start.elapsed() / jobs, Usage::of(&host).await?);
    Ok(Cost {
        time,
        cpu: (after.cpu - before.cpu) / jobs,
        requests: (after.requests - before.requests) / f64::from(jobs),
    })
}

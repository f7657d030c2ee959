//! How soon a new version decides, and whether reloads leak.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::{Stream, StreamExt};
use kube::ResourceExt;
use kube::api::{DynamicObject, Patch, PatchParams};
use phasegate_api::names::key;
use phasegate_api::{Limits, PluginStatus, digest};
use phasegate_sandbox::{Sandbox, Wasm};
use serde_json::{Value, json};

use crate::pipelines::{self, KUSCIA};
use crate::site::{DEADLINE, SYSTEM, Site, bundled, marked_component, poll, versions};
use crate::table;
use crate::usage::memory;

const PLUGIN: &str = "kuscia-job";
const LIVE_JOBS: usize = 100;
const ROUNDS: u8 = 5;

pub async fn run(binary: &Path) -> Result<()> {
    memory_over_reloads(binary).await?;
    first_decision(binary).await
}

/// In each round, jobs wait for approval until a version that needs none is shipped.
async fn first_decision(binary: &Path) -> Result<()> {
    let site = Site::start(binary, "kuscia-job,kuscia-task").await?;
    pipelines::prepare(&site).await?;
    let _host = site.host(&[]).await?;
    let sandbox = Sandbox::new(phasegate_sandbox::Options { compiler: binary.into(), cache_dir: None })?;
    let (mut reloads, mut compiles) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let held = Version::new(2 * round, true)?;
        held.ship(&site).await?;
        held.runs(&mut statuses(&site)).await?;
        let batch = usize::from(round) * LIVE_JOBS..usize::from(round + 1) * LIVE_JOBS;
        site.create_all(batch.map(pipelines::job)).await?;
        let api = site.api(KUSCIA, "KusciaJob", Some(pipelines::NAMESPACE));
        let mut jobs = versions(api.clone());
        reach(&mut jobs, LIVE_JOBS, |phase| phase == "AwaitingApproval").await?;
        tokio::time::sleep(Duration::from_secs(1)).await;

        let (released, limits) = (Version::new(2 * round + 1, false)?, Limits::default());
        let (wasm, start) = (Wasm::unpack(&released.stored, &limits)?, Instant::now());
        sandbox.compile(&wasm, &limits).await?;
        compiles.push(start.elapsed());

        let start = Instant::now();
        released.ship(&site).await?;
        reach(&mut jobs, 1, |phase| phase != "AwaitingApproval").await?;
        reloads.push(start.elapsed());
        // No decision is lost: every job moves on.
        reach(&mut versions(api.clone()), LIVE_JOBS, |phase| phase == "Running").await?;
        for job in api.list(&Default::default()).await? {
            api.delete(&job.name_any(), &Default::default()).await?;
        }
        // The next round starts on a host that has nothing left to clean up.
        let tasks = site.api(KUSCIA, "KusciaTask", None);
        let is_empty =
            async |api: &kube::Api<DynamicObject>| api.list(&Default::default()).await.map(|it| it.items.is_empty());
        poll(async || Ok(is_empty(&api).await? && is_empty(&tasks).await?)).await?;
    }
    let (reload, compile) = (table::median(reloads), table::median(compiles));
    table::row(
        "ConfigMap write to the first decision, 100 live jobs",
        &table::time(reload),
        &format!("compiling it: {}", table::time(compile)),
        Some(reload.div_duration_f64(compile)),
        "at most 1.5× plus 50 ms",
        reload <= compile.mul_f64(1.5) + Duration::from_millis(50),
    );
    Ok(())
}

/// Two versions take turns. Their code comes from the disk cache, and is mapped and dropped each time.
async fn memory_over_reloads(binary: &Path) -> Result<()> {
    let site = Site::start(binary, "kuscia-job,kuscia-task").await?;
    pipelines::prepare(&site).await?;
    let host = site.host(&["--cache-dir", &site.cluster.dir().join("compiled").display().to_string()]).await?;
    site.create_all((0..10).map(pipelines::job)).await?;
    let (turns, mut early) = ([Version::new(0, true)?, Version::new(1, true)?], f64::NAN);
    let mut statuses = statuses(&site);
    for (count, version) in (1..=1000).zip(turns.iter().cycle()) {
        version.ship(&site).await?;
        version.runs(&mut statuses).await?;
        let now = memory(host.id(), "VmRSS")?;
        match count {
            50 => early = now,
            500 | 1000 => table::row(
                &format!("Host memory after {count} reloads"),
                &format!("{now:.1} MiB"),
                &format!("after 50: {early:.1} MiB"),
                Some(now / early),
                "at most 1.1×",
                now <= early * 1.1,
            ),
            _ => {}
        }
    }
    Ok(())
}

struct Version {
    stored: Vec<u8>,
    digest: String,
    config: String,
}

impl Version {
    /// The bundled plugin under a digest of its own.
    fn new(mark: u8, needs_approval: bool) -> Result<Self> {
        let component = marked_component(PLUGIN, mark)?;
        let mut config: Value = phasegate_api::yaml::one(bundled(PLUGIN)?.config)?;
        config["settings"]["enableWorkloadApprove"] = needs_approval.into();
        Ok(Self {
            stored: zstd::encode_all(&component[..], 3)?,
            digest: digest(&component),
            config: config.to_string(),
        })
    }

    async fn ship(&self, site: &Site) -> Result<()> {
        let data = json!({"binaryData": {key::COMPONENT: BASE64_STANDARD.encode(&self.stored)}, "data": {key::CONFIG: self.config}});
        site.api("v1", "ConfigMap", Some(SYSTEM)).patch(PLUGIN, &PatchParams::default(), &Patch::Merge(data)).await?;
        Ok(())
    }

    async fn runs(&self, statuses: &mut (impl Stream<Item = DynamicObject> + Unpin)) -> Result<()> {
        let mut running = statuses.filter(|status| std::future::ready(status.data["status"]["digest"] == self.digest));
        tokio::time::timeout(DEADLINE, running.next()).await?.map(drop).context("the watch ended")
    }
}

fn statuses(site: &Site) -> impl Stream<Item = DynamicObject> + Unpin {
    let resource = kube::api::ApiResource::erase::<PluginStatus>(&());
    versions(kube::Api::namespaced_with(site.cluster.client(), SYSTEM, &resource))
}

/// Waits until this many jobs have been seen in a phase that passes `check`.
async fn reach(
    jobs: &mut (impl Stream<Item = DynamicObject> + Unpin),
    count: usize,
    check: fn(&Value) -> bool,
) -> Result<()> {
    let mut seen = HashSet::new();
    while seen.len() < count {
        let job = tokio::time::timeout(DEADLINE, jobs.next()).await?.context("the watch ended")?;
        seen.extend(check(&job.data["status"]["phase"]).then(|| job.name_any()));
    }
    Ok(())
}

//! `phasegate demo --ui`: a simulated fleet that always has something going on, and the page for it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, ResourceExt};
use phasegate_api::names::label;
use phasegate_api::yaml;
use phasegate_contract::Timestamp;
use phasegate_ops::inventory::{Extent, Mirror};
use phasegate_ops::overview::{self, Cause, JobFilter, JobState, JobSummary};
use phasegate_ops::words::job_argument;
use phasegate_testbed::{Cluster, Options, Process, nodes};
use serde_json::json;

use super::commands::{install_and_start_host, phasegate, run_to_end};

const PLUGINS: &str = "node-upgrade,image-prepull,node-reboot,node-command,campaign,kuscia-job,kuscia-task";
const POOLS: [(&str, usize); 3] = [("shop", 240), ("depot", 96), ("lab", 12)];
const ZONES: [&str; 4] = ["north", "east", "south", "west"];
const JOBS: &str = include_str!("lively.yaml");
const PIPELINE: &str = include_str!("../../../../examples/jobs/kuscia-job.yaml");
const RULES: &str = "\
appliesTo: [NodeUpgradeJob]
settings:
  rules:
    - {name: releases-only, job: \"!job.spec.version.contains('-')\", message: pre-releases stay out of the fleet}
    - name: not-pinned
      node: \"!('example.com/pinned' in node.metadata.labels)\"
      otherwise: skip
      message: the node is pinned
";
const CAMPAIGN_GRANTS: &str = "
    - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeRebootJob, verbs: [get, list, create, patch, delete]}
    - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeCommandJob, verbs: [get, list, create, patch, delete]}
    - {apiVersion: operations.kubeedge.io/v1alpha2, kind: ImagePrePullJob, verbs: [get, list, create, patch, delete]}
";
/// How long the visitor has to give an approval, before the demo gives it.
const APPROVE_AFTER: Duration = Duration::from_secs(120);
/// How long a job that has ended stays so, before the next of its kind.
const REST_SECONDS: i64 = 20;
const POD_SECONDS: i64 = 20;

pub async fn run() -> Result<()> {
    println!("Starting etcd, kube-apiserver, the host and a simulated fleet on this machine...");
    let cluster = Cluster::start(Options { controller_manager: true, ..Options::default() }).await?;
    let mut processes = vec![install_and_start_host(&cluster, PLUGINS).await?];
    nodes::create(
        &cluster.client(),
        POOLS.into_iter().flat_map(|(pool, size)| (1..=size).map(move |at| node(pool, at))),
    )
    .await?;
    let grants = command(&cluster, "plugin config campaign").await?.trim_end().to_owned() + CAMPAIGN_GRANTS;
    for (words, config) in [("--name campaign", grants.as_str()), ("rules", RULES)] {
        let (path, mut push) = (cluster.dir().join("config.yaml"), phasegate(cluster.kubeconfig())?);
        std::fs::write(&path, config)?;
        push.args(["plugin", "push", "--yes", "--timeout=5m"]).args(words.split(' ')).arg("--config").arg(path);
        run_to_end(push).await?;
    }
    for (name, words) in [("simulator", "dev simulate --delay 3s"), ("ui", "ui --listen 127.0.0.1:0")] {
        let log = cluster.dir().join(format!("{name}.log"));
        processes.push(Process::spawn(name, phasegate(cluster.kubeconfig())?.args(words.split(' ')), log)?);
    }
    let mut director = Director { cluster: &cluster, minor: 23, approval_due_since: None };
    apply(&cluster, &(director.jobs() + "---\n" + PIPELINE)).await?;

    let ui = processes.last_mut().context("the page has no process")?;
    let log = ui.log_path().to_owned();
    let address =
        || phasegate_testbed::tail(&log, 10).lines().find(|line| line.starts_with("Open ")).map(str::to_owned);
    ui.wait_until(|| async { address().is_some() }).await?;
    println!(
        "\n{}\n\nFor the commands:\n  export KUBECONFIG={}",
        address().unwrap_or_default(),
        cluster.kubeconfig().display()
    );
    println!("  phasegate status\n\nThe nodes and pods are simulated. All of it runs until Ctrl-C.");

    let mirror = Mirror::start(cluster.client(), None, Extent::Jobs(None)).await?;
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        cluster.check_running()?;
        processes.iter_mut().try_for_each(Process::check_running)?;
        let jobs = overview::jobs(&mirror.read(), &JobFilter::default(), Timestamp::now());
        // The visitor may have steered or deleted the same job a moment ago.
        if let Err(error) = director.keep_busy(&jobs).await {
            crate::global::warn(&format!("{error:#}"));
        }
    }
}

fn node(pool: &str, number: usize) -> Node {
    let rack = (number % 7).to_string();
    let mut labels = vec![
        (label::SIMULATED, "true"),
        ("node-role.kubernetes.io/edge", ""),
        ("example.com/pool", pool),
        ("example.com/rack", &rack),
        ("topology.kubernetes.io/zone", ZONES[number % ZONES.len()]),
    ];
    labels.extend(match (pool, number) {
        ("shop", 64 | 131 | 200) => Some((label::SIMULATE_FAIL, "Upgrade")),
        ("shop", 92) => Some((label::SIMULATE_FAIL, "Check")),
        ("shop", 17 | 18) => Some(("example.com/pinned", "")),
        ("depot", _) if number.is_multiple_of(5) => Some((label::SIMULATE_REBOOT_NEEDED, "true")),
        ("lab", 7) => Some((label::SIMULATE_STAYS_DOWN, "true")),
        _ => None,
    });
    let mut node = nodes::ready(&format!("{pool}-{number:03}"), &labels);
    let info = node.status.iter_mut().flat_map(|status| &mut status.node_info);
    info.for_each(|info| {
        info.kubelet_version = format!("v1.31.0-kubeedge-v1.{}.0", if pool == "depot" { 21 } else { 22 })
    });
    node
}

/// Plays the people, and the kubelets.
struct Director<'a> {
    cluster: &'a Cluster,
    /// Of the version that the shops are being taken to.
    minor: u32,
    approval_due_since: Option<Instant>,
}

impl Director<'_> {
    fn jobs(&self) -> String {
        JOBS.replace("@MINOR@", &self.minor.to_string())
    }

    async fn keep_busy(&mut self, jobs: &[JobSummary]) -> Result<()> {
        let named = |name: &str| jobs.iter().find(|job| job.job.name == name);
        let has_rested = |job: &&JobSummary| {
            job.state != JobState::Active
                && job.ended_at.is_some_and(|time| Timestamp::now().duration_since(time).as_secs() > REST_SECONDS)
        };
        let upgrade = named(&format!("shops-to-v1-{}", self.minor));
        let unapproved = upgrade.filter(|job| job.need.as_ref().is_some_and(|need| need.cause == Cause::Approval));
        self.approval_due_since = unapproved.and(self.approval_due_since.or(Some(Instant::now())));
        if let Some(job) =
            unapproved.filter(|_| self.approval_due_since.is_some_and(|since| since.elapsed() > APPROVE_AFTER))
        {
            let mut approve = phasegate(self.cluster.kubeconfig())?;
            approve.args([
                "job",
                "approve",
                &job_argument(&job.job),
                "--reason",
                "the demo approves after two minutes",
            ]);
            run_to_end(approve).await?;
        }
        if upgrade.filter(has_rested).is_some() {
            self.minor += 1;
            apply(self.cluster, self.jobs().split("---").next().unwrap_or_default()).await?;
        }
        if named("depot-upkeep").filter(has_rested).is_some() {
            command(self.cluster, "job retry campaign/depot-upkeep --all").await?;
        }
        self.run_pipeline(named("train"), named("train").filter(has_rested).is_some()).await
    }

    async fn run_pipeline(&self, job: Option<&JobSummary>, has_rested: bool) -> Result<()> {
        let object = yaml::all::<DynamicObject>(PIPELINE)?.pop().context("the example has no job")?;
        let (pipelines, name, parameters) = (api_of(self.cluster, &object)?, object.name_any(), PatchParams::default());
        match job {
            None => apply(self.cluster, PIPELINE).await?,
            Some(_) if has_rested => drop(pipelines.delete(&name, &Default::default()).await?),
            Some(_) => {}
        }
        for pod in Api::<Pod>::all(self.cluster.client()).list(&Default::default()).await? {
            let age = pod.creation_timestamp().map_or(0, |time| Timestamp::now().duration_since(time.0).as_secs());
            let phase = if age > POD_SECONDS { "Succeeded" } else { "Running" };
            if pod.status.as_ref().and_then(|status| status.phase.as_deref()) != Some(phase) {
                let pods = Api::<Pod>::namespaced(self.cluster.client(), &pod.namespace().unwrap_or_default());
                // A pod that has ended is soon deleted.
                let _ = pods
                    .patch_status(&pod.name_any(), &parameters, &Patch::Merge(json!({"status": {"phase": phase}})))
                    .await;
            }
        }
        Ok(())
    }
}

async fn command(cluster: &Cluster, words: &str) -> Result<String> {
    let mut command = phasegate(cluster.kubeconfig())?;
    command.args(words.split(' '));
    run_to_end(command).await
}

async fn apply(cluster: &Cluster, manifests: &str) -> Result<()> {
    for object in yaml::all::<DynamicObject>(manifests)? {
        let (api, name) = (api_of(cluster, &object)?, object.name_any());
        api.patch(&name, &PatchParams::apply("demo").force(), &Patch::Apply(object))
            .await
            .with_context(|| format!("cannot apply {name}"))?;
    }
    Ok(())
}

fn api_of(cluster: &Cluster, object: &DynamicObject) -> Result<Api<DynamicObject>> {
    let resource =
        ApiResource::from_gvk(&GroupVersionKind::try_from(object.types.as_ref().context("an object has no kind")?)?);
    Ok(match object.namespace() {
        Some(namespace) => Api::namespaced_with(cluster.client(), &namespace, &resource),
        None => Api::all_with(cluster.client(), &resource),
    })
}

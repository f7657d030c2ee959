//! A fresh cluster with Phasegate installed, and ways to watch what runs on it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::{Stream, StreamExt, TryStreamExt};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use phasegate_api::{PluginState, PluginStatus, names};
use phasegate_testbed::{Cluster, Options, Process, nodes};
use serde_json::Value;

/// No measurement takes this long unless something is broken.
pub const DEADLINE: Duration = Duration::from_secs(1800);
pub const SYSTEM: &str = names::DEFAULT_NAMESPACE;
pub const KUBEEDGE: &str = "operations.kubeedge.io/v1alpha2";

pub struct Site {
    pub cluster: Cluster,
    binary: PathBuf,
    plugins: usize,
}

impl Site {
    pub async fn start(binary: &Path, plugins: &str) -> Result<Self> {
        let count = if plugins == "all" { phasegate_bundle::kinds().count() } else { plugins.split(',').count() };
        let site = Self { cluster: Cluster::start(Options::default()).await?, binary: binary.into(), plugins: count };
        let output = site.command(&["install", "--plugins", plugins, "--no-workloads"]).output()?;
        ensure!(output.status.success(), "install failed: {}", String::from_utf8_lossy(&output.stderr));
        // For a few seconds after a kind is installed, the API server holds each create of it for two seconds.
        tokio::time::sleep(Duration::from_secs(6)).await;
        Ok(site)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).env("KUBECONFIG", self.cluster.kubeconfig());
        command
    }

    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        Process::spawn(name, command, self.cluster.dir().join(format!("{name}.log")))
    }

    /// A host with its plugins loaded. Like the bare client, it is an administrator, whom the API server never throttles.
    pub async fn host(&self, more_arguments: &[&str]) -> Result<Process> {
        let host = self.spawn("host", self.command(&["run", "--listen", "127.0.0.1:0"]).args(more_arguments))?;
        let statuses = Api::<PluginStatus>::namespaced(self.cluster.client(), SYSTEM);
        let is_ready = |plugin: &&PluginStatus| plugin.status.as_ref().is_some_and(|it| it.is(PluginState::READY));
        poll(async || Ok(statuses.list(&Default::default()).await?.iter().filter(is_ready).count() == self.plugins))
            .await?;
        Ok(host)
    }

    /// Simulated edge nodes, as large as a real kubelet's with its list of images.
    pub async fn add_nodes(&self, count: usize) -> Result<()> {
        let labels = [(names::label::SIMULATED, "true"), ("node-role.kubernetes.io/edge", "")];
        let fleet = (0..count).map(|index| nodes::with_images(nodes::ready(&node_name(index), &labels)));
        nodes::create(&self.cluster.client(), fleet).await
    }

    pub fn api(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        match namespace {
            Some(namespace) => Api::namespaced_with(self.cluster.client(), namespace, &resource),
            None => Api::all_with(self.cluster.client(), &resource),
        }
    }

    pub async fn create(&self, object: Value) -> Result<DynamicObject> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let api = self.api(
            text("/apiVersion").unwrap_or("v1"),
            text("/kind").context("no kind")?,
            text("/metadata/namespace"),
        );
        Ok(api.create(&PostParams::default(), &serde_json::from_value(object)?).await?)
    }

    pub async fn create_all(&self, objects: impl Iterator<Item = Value>) -> Result<()> {
        let creates = futures::stream::iter(objects).map(|object| self.create(object)).buffer_unordered(32);
        creates.try_for_each(async |_| Ok(())).await
    }

    /// The API server's own count of writes and of the bytes in them, its housekeeping aside. With `of_records`, only
    /// those to NodeRecords count, and otherwise only the others.
    pub async fn writes(&self, of_records: bool) -> Result<(f64, f64)> {
        let page = self.cluster.client().request_text(http::Request::get("/metrics").body(Vec::new())?).await?;
        let sum = |metric: &str| -> f64 {
            let lines = page.lines().filter(|line| line.starts_with(metric) && !line.contains("leases"));
            let lines = lines.filter(|line| line.contains("noderecords") == of_records);
            lines.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
        };
        Ok((sum("apiserver_request_body_size_bytes_count"), sum("apiserver_request_body_size_bytes_sum")))
    }
}

pub fn node_name(index: usize) -> String {
    format!("edge-{index:05}.stores.example.com")
}

/// Every object now there, then every new version.
pub fn versions(api: Api<DynamicObject>) -> impl Stream<Item = DynamicObject> + Send + Unpin {
    let events = watcher(api, watcher::Config::default()).default_backoff().applied_objects();
    events.filter_map(async |object| object.ok()).boxed()
}

pub async fn poll(mut is_so: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let start = tokio::time::Instant::now();
    while !is_so().await? {
        if start.elapsed() > DEADLINE {
            bail!("nothing happened for {DEADLINE:?}");
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// A line of `/proc/PID/status`, such as `VmRSS` or its peak `VmHWM`, in MiB.
pub fn memory(process: &Process, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let line = status.lines().find(|line| line.starts_with(field)).with_context(|| format!("no {field}"))?;
    Ok(line.split_whitespace().nth(1).unwrap_or_default().parse::<f64>()? / 1024.0)
}

/// User and system time so far.
pub fn cpu_time(process: &Process) -> Result<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.id()))?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    let ticks: f64 = fields.filter_map(|field| field.parse::<f64>().ok()).sum();
    Ok(Duration::from_secs_f64(ticks / rustix::param::clock_ticks_per_second() as f64))
}

pub fn bundled(name: &str) -> Result<&'static phasegate_bundle::Bundled> {
    phasegate_bundle::named(name).with_context(|| format!("no plugin {name}"))
}

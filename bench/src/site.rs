//! A fresh cluster with Phasegate installed, and the things to put on it.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::{Stream, StreamExt, TryStreamExt};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use phasegate_api::{PluginState, PluginStatus, names};
use phasegate_testbed::{Cluster, Options, Process, nodes};
use serde_json::{Value, json};

use crate::usage::metric;

/// No measurement takes this long unless something is broken.
pub const DEADLINE: Duration = Duration::from_secs(1800);
/// For a few seconds after a kind is installed, the API server holds each create of it for two seconds.
pub const NEW_KIND_DELAY: Duration = Duration::from_secs(6);
pub const SYSTEM: &str = names::DEFAULT_NAMESPACE;
pub const EVERY_KIND: &str = "all,upgrade-plan";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const KUBEEDGE: &str = "operations.kubeedge.io/v1alpha2";

pub struct Site {
    pub cluster: Cluster,
    binary: PathBuf,
    plugins: usize,
}

impl Site {
    pub async fn start(binary: &Path, plugins: &str) -> Result<Self> {
        Self::with(binary, plugins, Options::default()).await
    }

    pub async fn with(binary: &Path, plugins: &str, options: Options) -> Result<Self> {
        let mut site = Self::bare(binary, options).await?;
        site.install(plugins, &[]).await?;
        Ok(site)
    }

    /// With nothing of Phasegate's on it yet.
    pub async fn bare(binary: &Path, options: Options) -> Result<Self> {
        Ok(Self { cluster: Cluster::start(options).await?, binary: binary.into(), plugins: 0 })
    }

    pub async fn install(&mut self, plugins: &str, more_arguments: &[&str]) -> Result<()> {
        self.plugins =
            plugins.split(',').map(|name| if name == "all" { phasegate_bundle::kinds().count() } else { 1 }).sum();
        self.run(&[&["install", "--plugins", plugins, "--no-workloads"], more_arguments].concat())?;
        tokio::time::sleep(NEW_KIND_DELAY).await;
        Ok(())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).env("KUBECONFIG", self.cluster.kubeconfig());
        command
    }

    /// Runs a command of `phasegate` to its end, and gives what it printed.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).output()?;
        ensure!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Pushes a plugin again, with its configuration as `edit` leaves it.
    pub fn configure(&self, plugin: &str, edit: impl FnOnce(&mut Value)) -> Result<()> {
        let mut config = phasegate_api::yaml::one(self.run(&["plugin", "config", plugin])?)?;
        edit(&mut config);
        self.push(plugin, &config)
    }

    /// Pushes a bundled plugin with this configuration.
    pub fn push(&self, plugin: &str, config: &Value) -> Result<()> {
        let file = self.cluster.dir().join("config.yaml");
        std::fs::write(&file, config.to_string())?;
        self.run(&["plugin", "push", plugin, "--yes", "--config", &file.to_string_lossy()]).map(drop)
    }

    /// Answers the nodes' tasks. As it writes no Node, the same upgrade can run again.
    pub fn simulate(&self, delay: &str) -> Result<Process> {
        // An older binary, which `--compare` may give, would refuse the flag.
        let mut simulate = self.command(&["dev", "simulate", "--delay", delay]);
        self.spawn("simulate", simulate.env("PHASEGATE_KEEP_NODE_VERSIONS", "true"))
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

    pub async fn add_nodes(&self, count: usize) -> Result<()> {
        self.add_labelled_nodes(0..count, &[]).await
    }

    /// Simulated edge nodes in one zone, as large as a real kubelet's with its list of images.
    pub async fn add_labelled_nodes(&self, indexes: Range<usize>, more: &[(&str, &str)]) -> Result<()> {
        let labels =
            [&[(names::label::SIMULATED, "true"), ("node-role.kubernetes.io/edge", ""), (ZONE, "a")], more].concat();
        let fleet = indexes.map(|index| nodes::with_images(nodes::ready(&node_name(index), &labels)));
        nodes::create(&self.cluster.client(), fleet).await
    }

    /// Each of the first `count` nodes reports, as a kubelet does, that nothing but the time has changed.
    pub async fn heartbeats(&self, count: usize) -> Result<()> {
        let (nodes, now) = (self.api("v1", "Node", None), format!("{:.0}", jiff::Timestamp::now()));
        let patch = Patch::Strategic(json!({"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": now}]}}));
        let beat = async |index| nodes.patch_status(&node_name(index), &PatchParams::default(), &patch).await;
        Ok(futures::stream::iter(0..count).map(beat).buffer_unordered(8).try_for_each(async |_| Ok(())).await?)
    }

    /// Waits until this many NodeUpgradeJobs have completed.
    pub async fn upgrades_complete(&self, count: usize) -> Result<()> {
        jobs_end(self.api(KUBEEDGE, "NodeUpgradeJob", None), count, "phase", "Completed").await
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
        let page = self.api_server_metrics().await?;
        let counts = |line: &str| !line.contains("leases") && line.contains("noderecords") == of_records;
        let sum = |part: &str| metric(&page, &format!("apiserver_request_body_size_bytes_{part}"), counts);
        Ok((sum("count"), sum("sum")))
    }

    /// The API server sets up a kind's storage at its first use, and refuses watches until that is done.
    pub async fn wait_for_task_cache(&self) -> Result<()> {
        let watch = || http::Request::get("/apis/phasegate.dev/v1alpha1/nodetasks?watch=true&resourceVersion=0");
        poll(async || Ok(self.cluster.client().request_stream(watch().body(Vec::new())?).await.is_ok())).await
    }

    pub async fn api_server_metrics(&self) -> Result<String> {
        Ok(self.cluster.client().request_text(http::Request::get("/metrics").body(Vec::new())?).await?)
    }
}

/// A NodeUpgradeJob for one node or for all, with a rollout policy.
pub fn upgrade_job(name: &str, node: Option<usize>, policy: &str) -> Value {
    let spec = match node {
        Some(index) => json!({"version": "v9.9.9", "nodeNames": [node_name(index)]}),
        None => json!({"version": "v9.9.9", "labelSelector": {}}),
    };
    let metadata = json!({"name": name, "annotations": {names::annotation::ROLLOUT: policy}});
    json!({"apiVersion": KUBEEDGE, "kind": "NodeUpgradeJob", "metadata": metadata, "spec": spec})
}

pub fn node_name(index: usize) -> String {
    format!("edge-{index:05}.stores.example.com")
}

pub fn node_index(name: &str) -> Result<usize> {
    name.split(['-', '.']).nth(1).and_then(|index| index.parse().ok()).with_context(|| format!("no node {name}"))
}

/// Every object now there, then every new version.
pub fn versions(api: Api<DynamicObject>) -> impl Stream<Item = DynamicObject> + Send + Unpin {
    let events = watcher(api, watcher::Config::default()).default_backoff().applied_objects();
    events.filter_map(async |object| object.ok()).boxed()
}

/// Waits until this many jobs have `success` in that field of their status. It is an error if one fails.
pub async fn jobs_end(api: Api<DynamicObject>, count: usize, field: &str, success: &str) -> Result<()> {
    let has_succeeded = |job: &DynamicObject| {
        let phase = job.data["status"][field].as_str().unwrap_or_default();
        ensure!(!phase.starts_with("Fail"), "a job failed: {}", job.data["status"]);
        Ok(phase == success)
    };
    until_so_many(api, count, has_succeeded).await
}

/// Waits until this many objects have passed the check.
pub async fn until_so_many(
    api: Api<DynamicObject>,
    count: usize,
    passes: impl Fn(&DynamicObject) -> Result<bool>,
) -> Result<()> {
    let (mut objects, mut passed) = (versions(api), HashSet::new());
    while passed.len() < count {
        let object = tokio::time::timeout(DEADLINE, objects.next()).await?.context("a watch ended")?;
        if passes(&object)? {
            passed.insert(object.metadata.name);
        }
    }
    Ok(())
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

pub fn bundled(name: &str) -> Result<&'static phasegate_bundle::Bundled> {
    phasegate_bundle::named(name).with_context(|| format!("no plugin {name}"))
}

/// A bundled component under a digest of its own, which a custom section with a one-letter name gives it.
pub fn marked_component(name: &str, mark: u8) -> Result<Vec<u8>> {
    Ok([zstd::decode_all(bundled(name)?.component)?, vec![0, 3, 1, b'x', mark]].concat())
}

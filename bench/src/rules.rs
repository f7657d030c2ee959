//! The guard `rules` with five rules on 5,000 nodes, in batches as a rollout asks.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use phasegate_api::{MAX_BATCH, PluginConfig, yaml};
use phasegate_sandbox::{Env, Options, Plugin, Sandbox, Wasm};
use phasegate_sdk::{JobKind, Kind, Timestamp, Verdict, json};

use crate::gate::NoReads;
use crate::site::{KUBEEDGE, bundled, node_name};
use crate::table;

const NODES: usize = 5000;
const ROUNDS: usize = 5;
/// One node in so many fails the last rule, so that every node meets all five.
const SKIPPED_EVERY: usize = 10;

const CONFIG: &str = r#"
appliesTo: ["*"]
settings:
  rules:
    - name: own-team
      node: node.metadata.labels['team'] == job.metadata.labels['team']
    - name: one-minor
      node: semver(job.spec.version).minor() - semver(node.status.nodeInfo.kubeletVersion.split('-kubeedge-')[1]).minor() <= 1
    - name: memory
      node: quantity(node.status.allocatable.memory) >= quantity('2Gi')
    - name: healthy
      node: node.status.conditions.all(c, (c.type == 'Ready') == (c.status == 'True'))
      otherwise: defer
    - name: zone
      node: node.metadata.labels['topology.kubernetes.io/zone'].matches('^zone-[1-9]$')
      otherwise: skip
"#;

pub async fn run(binary: &Path) -> Result<()> {
    let config: PluginConfig = yaml::one(CONFIG)?;
    let sandbox = Sandbox::new(Options { compiler: binary.into(), cache_dir: None })?;
    let wasm = Wasm::unpack(bundled("rules")?.component, &config.limits)?;
    let plugin = Plugin::load("rules", sandbox.compile(&wasm, &config.limits).await?, config).await?;
    let kind = Arc::new(JobKind::new(Kind::new(KUBEEDGE, "NodeUpgradeJob")));
    let env = Env { reads: Arc::new(NoReads), now: Timestamp::now(), kind };
    let job = json!({"metadata": {"name": "up", "labels": {"team": "shop"}}, "spec": {"version": "v1.22.0"}});
    let job: Arc<str> = job.to_string().into();
    let nodes: Vec<_> = (0..NODES).map(node).collect();

    let (mut rounds, mut slowest_call) = (Vec::new(), Duration::ZERO);
    for _ in 0..ROUNDS {
        let (start, mut verdicts) = (Instant::now(), Vec::new());
        for batch in nodes.chunks(MAX_BATCH) {
            let call = plugin.validate_nodes(&env, job.clone(), batch.into()).await;
            slowest_call = slowest_call.max(call.record.duration());
            verdicts.extend(call.result?);
        }
        rounds.push(start.elapsed());
        for (index, verdict) in verdicts.iter().enumerate() {
            let is_right = if index % SKIPPED_EVERY == 0 {
                matches!(verdict, Verdict::Skip(_))
            } else {
                *verdict == Verdict::Accept
            };
            ensure!(is_right, "node {index} got {verdict:?}");
        }
    }
    let work = format!("Five rules on 5,000 nodes of {:.0} kB", nodes[0].len() as f64 / 1000.0);
    table::within(&work, table::median(rounds).as_secs_f64(), 2.0, "s");
    table::figure(&format!("The slowest call, on {MAX_BATCH} nodes"), slowest_call.as_secs_f64() * 1000.0, "ms");
    Ok(())
}

/// A node as a kubelet reports it, with the most images that one lists.
fn node(index: usize) -> Arc<str> {
    let (name, time) = (node_name(index), "2030-01-01T00:00:00Z");
    let condition = |kind: &str| {
        let status = if kind == "Ready" { "True" } else { "False" };
        json!({"type": kind, "status": status, "reason": format!("Kubelet{kind}"), "message": "the kubelet has looked",
               "lastHeartbeatTime": time, "lastTransitionTime": time})
    };
    let image = |number: usize| {
        let repository = format!("registry.example/shop/service-{number}");
        json!({"names": [format!("{repository}@sha256:{number:064x}"), format!("{repository}:v1.{number}")], "sizeBytes": 81_234_567})
    };
    let resources = json!({"cpu": "4", "memory": "8012344Ki", "ephemeral-storage": "61255492Ki", "pods": "110"});
    let labels = json!({
        "kubernetes.io/hostname": name, "kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux", "team": "shop",
        "node-role.kubernetes.io/edge": "", "topology.kubernetes.io/zone": format!("zone-{}", index % SKIPPED_EVERY),
    });
    let status = json!({
        "addresses": [{"type": "InternalIP", "address": "192.0.2.1"}, {"type": "Hostname", "address": name}],
        "allocatable": resources,
        "capacity": resources,
        "conditions": (["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(condition)),
        "images": (0..50).map(image).collect::<Vec<_>>(),
        "nodeInfo": {"architecture": "arm64", "operatingSystem": "linux", "kernelVersion": "6.1.0", "osImage": "Debian 12",
                     "containerRuntimeVersion": "containerd://1.7.0", "kubeletVersion": "v1.30.2-kubeedge-v1.21.0"},
    });
    let metadata = json!({"name": name, "uid": format!("{index:036}"), "creationTimestamp": time, "labels": labels});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {}, "status": status}).to_string().into()
}

//! Answers the tasks of nodes that do not exist, with the real agent's protocol.

mod command;
mod reboot;
mod service;

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use phasegate_api::NodeTask;
use phasegate_api::names::{self, label};
use phasegate_contract::actions::{
    Action, Backup, Check, Command, Confirm, NeedsReboot, Pull, Pulled, PulledImage, Reboot, Rollback, UpdateConfig,
    Upgrade,
};
use phasegate_contract::{HostAction, Labels, Run, Step, StepOutcome};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tracing::warn;

use self::service::Services;
use crate::protocol::{self, Attempt, Entry, Executor, Journal, Outcome};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
const LEASE_SECONDS: u32 = 10;

/// Answers, for ever, the tasks of every Node labelled as simulated. Each task takes `delay`. With `shows_versions`, an
/// upgrade writes the new version to its Node.
pub async fn run(client: Client, delay: Duration, shows_versions: bool) {
    let (nodes, listened_for, down) = Default::default();
    let services = Services::new(client.clone(), shows_versions);
    let simulator = Arc::new(Simulator { client: client.clone(), delay, nodes, services, listened_for, down });
    let tasks = protocol::serve(client.clone(), None, simulator.clone(), Arc::new(NoJournal), Vec::new());
    tokio::join!(simulator.follow_nodes(client), simulator.send_heartbeats(), tasks);
}

struct Simulator {
    client: Client,
    delay: Duration,
    /// The simulated nodes, by UID.
    nodes: watch::Sender<HashMap<String, SimulatedNode>>,
    services: Services,
    /// By task name: the name and UID of a node for whose heartbeat the host listens.
    listened_for: Mutex<HashMap<String, (String, String)>>,
    /// The UIDs of the nodes that have not come back from a reboot.
    down: Mutex<HashSet<String>>,
}

#[derive(Clone, Default, PartialEq)]
struct SimulatedNode {
    kubelet_version: String,
    /// The name of the step or action that fails on this node.
    fails: String,
    silent: bool,
    needs_reboot: bool,
    stays_down: bool,
    /// The labels that say how its commands end.
    commands: Labels,
}

impl SimulatedNode {
    fn of(node: &Node) -> (String, Self) {
        let info = node.status.as_ref().and_then(|status| status.node_info.as_ref());
        let kubelet = info.map_or("", |info| &info.kubelet_version);
        let is_set = |label| node.labels().get(label).is_some_and(|value| value == "true");
        let commands = node.labels().iter().filter(|(label, _)| command::is_steered_by(label));
        let simulated = Self {
            kubelet_version: kubelet.into(),
            fails: node.labels().get(label::SIMULATE_FAIL).cloned().unwrap_or_default(),
            silent: is_set(label::SIMULATE_SILENT),
            needs_reboot: is_set(label::SIMULATE_REBOOT_NEEDED),
            stays_down: is_set(label::SIMULATE_STAYS_DOWN),
            commands: commands.map(|(label, value)| (label.clone(), value.clone())).collect(),
        };
        (node.uid().unwrap_or_default(), simulated)
    }

    /// A label's value cannot hold a slash, so an action goes by the last part of its name.
    fn fails(&self, attempt: &Attempt<'_>) -> bool {
        let action = attempt.action.rsplit('/').next().unwrap_or_default();
        [&attempt.step.name, action].iter().any(|name| name.eq_ignore_ascii_case(&self.fails))
    }
}

impl Simulator {
    async fn follow_nodes(&self, client: Client) {
        let selection = watcher::Config::default().labels(&format!("{}=true", label::SIMULATED));
        let mut events = std::pin::pin!(watcher::watcher(Api::<Node>::all(client), selection).default_backoff());
        let mut listed = HashMap::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(node)) => listed.extend([SimulatedNode::of(&node)]),
                Ok(Event::InitDone) => drop(self.nodes.send_replace(std::mem::take(&mut listed))),
                Ok(Event::Apply(node)) => {
                    let (uid, node) = SimulatedNode::of(&node);
                    if self.nodes.borrow().get(&uid).is_some_and(|known| known.kubelet_version != node.kubelet_version)
                    {
                        self.services.follow_node(&uid);
                    }
                    self.nodes.send_if_modified(|nodes| nodes.insert(uid, node.clone()) != Some(node));
                }
                Ok(Event::Delete(node)) => self.nodes.send_modify(|nodes| {
                    nodes.remove(&node.uid().unwrap_or_default());
                }),
                Err(error) => warn!(%error, "cannot watch nodes; retrying"),
            }
        }
    }

    /// Renews only the Leases that the host is reading, as those of a whole fleet would swamp a small API server.
    async fn send_heartbeats(&self) {
        loop {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            let mut nodes: Vec<_> = self.listened_for.lock().values().cloned().collect();
            nodes.retain(|(_, uid)| self.nodes.borrow().get(uid).is_some_and(|node| !node.silent));
            nodes.retain(|(_, uid)| !self.down.lock().contains(uid));
            for (name, uid) in nodes {
                self.renew_lease(&name, &uid).await;
            }
        }
    }

    /// The Node owns its Lease, as it does a kubelet's, so that both go together.
    async fn renew_lease(&self, name: &str, uid: &str) {
        let leases = Api::<Lease>::namespaced(self.client.clone(), names::NODE_LEASE_NAMESPACE);
        let parameters = PatchParams::apply(names::AGENT_SERVICE_ACCOUNT).force();
        let now = format!("{:.6}", Timestamp::now());
        let spec = json!({"holderIdentity": name, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now});
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid});
        let metadata = json!({"name": name, "ownerReferences": [owner]});
        let lease =
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec});
        if let Err(error) = leases.patch(name, &parameters, &Patch::Apply(lease)).await {
            warn!(node = name, %error, "cannot renew the node's Lease");
        }
    }

    async fn reboot(&self, attempt: &Attempt<'_>) -> Outcome {
        let spec = &attempt.task.spec;
        let stays_down = |nodes: &HashMap<_, SimulatedNode>| nodes.get(&spec.node_uid).is_some_and(|it| it.stays_down);
        if stays_down(&self.nodes.borrow()) {
            attempt.waits_for("rebooting");
            self.down.lock().insert(spec.node_uid.clone());
            // The Lease tells the host how soon the node counts as silent.
            self.renew_lease(&spec.node_name, &spec.node_uid).await;
            let _ = self.nodes.subscribe().wait_for(|nodes| !stays_down(nodes)).await;
            self.down.lock().remove(&spec.node_uid);
        }
        reboot::come_back(self.client.clone(), attempt.task).await
    }

    async fn act(&self, attempt: &Attempt<'_>) -> Outcome {
        let uid = &attempt.task.spec.node_uid;
        let node = self.nodes.borrow().get(uid).cloned().unwrap_or_default();
        let fails = node.fails(attempt);
        let outcome = match fails {
            true => Outcome::failed(format!("simulated failure of {}", attempt.step.name)),
            false => Outcome::succeeded(),
        };
        match attempt.action {
            Check::NAME | Backup::NAME | Upgrade::NAME | Rollback::NAME | UpdateConfig::NAME => {
                self.services.act(attempt, &node.kubelet_version, outcome).await
            }
            Pull::NAME => {
                let images = Pull::deserialize(attempt.input).unwrap_or_default().images;
                let pulled = |image| PulledImage { image, present: !fails, reason: outcome.message.clone() };
                let images = images.into_iter().map(pulled).collect();
                outcome.with_output(Pulled { images })
            }
            Command::NAME => command::run(attempt.input, &node.commands, fails.then_some(outcome.message)),
            _ if fails => outcome,
            NeedsReboot::NAME => reboot::needs_reboot(node.needs_reboot),
            _ => outcome.with_output(stand_in_output(attempt)),
        }
    }
}

/// An output with the word `simulated` in each field that a later step uses. It is null if none does.
fn stand_in_output(attempt: &Attempt<'_>) -> Value {
    let mut output = Value::Null;
    for used in attempt.task.spec.uses.values().flatten().filter(|used| used.step == attempt.step.name) {
        let keys = used.field.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let field = keys.fold(&mut output, |parent, key| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[key]
        });
        *field = "simulated".into();
    }
    output
}

impl Executor for Simulator {
    async fn serves(&self, task: &NodeTask) {
        let mut nodes = self.nodes.subscribe();
        let _ = nodes.wait_for(|nodes| nodes.get(&task.spec.node_uid).is_some_and(|node| !node.silent)).await;
    }

    fn observe(&self, name: &str, task: Option<&NodeTask>) {
        let is_gate = |step: &Step| matches!(step.run, Run::Host(HostAction::WaitReady { .. }));
        let is_listened_for = |task: &NodeTask| {
            task.awaits_recovery() || task.is_overdue_in_change() || task.current_step().is_some_and(is_gate)
        };
        let mut listened_for = self.listened_for.lock();
        match task.filter(|task| is_listened_for(task)) {
            Some(task) => listened_for.insert(name.into(), (task.spec.node_name.clone(), task.spec.node_uid.clone())),
            None => listened_for.remove(name),
        };
    }

    fn accepts(&self, _task: &NodeTask, _step: &Step, _action: &str, _input: &Value) -> Result<(), String> {
        Ok(())
    }

    async fn run(&self, attempt: &Attempt<'_>) -> Outcome {
        let first = attempt.task.spec.steps.iter().find(|step| matches!(step.run, Run::Agent { .. }));
        let work = async {
            if first == Some(attempt.step) && !self.delay.is_zero() {
                tokio::time::sleep(self.delay).await;
            }
            if attempt.action == Confirm::NAME {
                attempt.approval().await;
            }
            Ok::<_, Infallible>(self.act(attempt).await)
        };
        let Ok(outcome) = attempt.unless_stopped(work).await;
        // As on a real node, a reboot that has begun cannot be stopped.
        if attempt.action == Reboot::NAME && outcome.outcome == StepOutcome::Succeeded {
            return self.reboot(attempt).await;
        }
        outcome
    }
}

/// A simulator that restarts has forgotten its claims, as a node that lost its disk has.
pub struct NoJournal;

impl Journal for NoJournal {
    fn save(&self, _entry: &Entry) -> io::Result<()> {
        Ok(())
    }

    fn remove(&self, _entry: &Entry) {}
}

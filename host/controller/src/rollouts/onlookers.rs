//! Passes what the machine has read to those that only look on: alerts, the nodes' records and the Events of steering.

use std::sync::Arc;

use phasegate_api::steering::log_of;
use phasegate_cluster::Store;
use phasegate_contract::Run;
use phasegate_rollout::{Machine, Watched};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::alerts::{self, Seen, node_reference};
use crate::host::Host;
use crate::node_records::{self, TaskNews};

pub(super) struct Onlookers {
    host: Arc<Host>,
    alerts: UnboundedSender<Seen>,
    node_records: UnboundedSender<TaskNews>,
    tasks: Arc<Store>,
}

/// An object that a step is about to change.
pub(super) struct Before {
    kind: Watched,
    name: String,
    /// Its steering log, if the machine knew the object.
    steering: Option<String>,
    /// Its node, if it is a task that the machine knew.
    node: Option<String>,
}

impl Before {
    pub fn of(machine: &Machine, kind: Watched, name: &str) -> Self {
        let steering = match kind {
            Watched::Rollout => machine.rollout(name).map(|it| log_of(&it.metadata).into()),
            Watched::Node => machine.fleet().get(name).map(|node| node.steering.as_deref().unwrap_or_default().into()),
            Watched::Task | Watched::StepPod => None,
        };
        let node = machine.task(name).filter(|_| kind == Watched::Task).map(|task| task.spec.node_name.clone());
        Self { kind, name: name.into(), steering, node }
    }
}

impl Onlookers {
    pub fn start(host: &Arc<Host>, nodes: &Arc<Store>, tasks: &Arc<Store>) -> Self {
        let ((alerts, seen), (node_records, news)) = (unbounded_channel(), unbounded_channel());
        host.term.spawn(alerts::run(host.clone(), seen));
        host.term.spawn(node_records::run(host.clone(), nodes.clone(), news));
        Self { host: host.clone(), alerts, node_records, tasks: tasks.clone() }
    }

    pub fn tell(&self, machine: &Machine, Before { kind, name, steering, node }: Before) {
        let (events, before) = (&self.host.events, steering.as_deref());
        match kind {
            Watched::Node => {
                if let Some((node, log)) =
                    machine.fleet().get(&name).and_then(|node| Some((node, node.steering.as_ref()?)))
                {
                    events.publish_steering(&node_reference(&name, &node.uid), &node.uid, before, log);
                }
            }
            Watched::Rollout => {
                let rollout = machine.rollout(&name);
                if let Some((rollout, uid)) = rollout.as_ref().and_then(|it| Some((it, it.metadata.uid.as_ref()?))) {
                    events.publish_steering(&rollout.spec.job.clone().into(), uid, before, log_of(&rollout.metadata));
                }
                let _ = self.alerts.send(Seen::Rollout(name, rollout));
            }
            Watched::Task => {
                let task = machine.task(&name).cloned();
                // The machine drops the steps of a task that has ended, and the history needs them.
                let ended =
                    task.as_ref().filter(|task| task.phase().is_final()).and_then(|_| self.tasks.peek(None, &name));
                let needs_agent = task.as_ref().is_some_and(|task| {
                    task.holds_node() && task.spec.steps.iter().any(|step| matches!(step.run, Run::Agent { .. }))
                });
                if let Some(node) = task.as_ref().map(|task| task.spec.node_name.clone()).or(node) {
                    let _ = self.node_records.send(TaskNews { name: name.clone(), node, needs_agent, ended });
                }
                let _ = self.alerts.send(Seen::Task(name, task));
            }
            Watched::StepPod => {}
        }
    }
}

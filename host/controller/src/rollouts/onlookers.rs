//! Passes what the machine has read to those that only look on: alerts, history and the Events of steering.

use std::sync::Arc;

use phasegate_api::steering::log_of;
use phasegate_cluster::{Object, Store};
use phasegate_rollout::{Machine, Watched};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::alerts::{self, Seen, node_reference};
use crate::history;
use crate::host::Host;

pub(super) struct Onlookers {
    host: Arc<Host>,
    alerts: UnboundedSender<Seen>,
    history: UnboundedSender<Arc<Object>>,
    tasks: Arc<Store>,
}

/// An object that a step is about to change.
pub(super) struct Before {
    kind: Watched,
    name: String,
    /// Its steering log, if the machine knew the object.
    steering: Option<String>,
}

impl Before {
    pub fn of(machine: &Machine, kind: Watched, name: &str) -> Self {
        let steering = match kind {
            Watched::Rollout => machine.rollout(name).map(|it| log_of(&it.metadata).into()),
            Watched::Node => machine.fleet().get(name).map(|node| node.steering.as_deref().unwrap_or_default().into()),
            Watched::Task | Watched::StepPod => None,
        };
        Self { kind, name: name.into(), steering }
    }
}

impl Onlookers {
    pub fn start(host: &Arc<Host>, nodes: &Arc<Store>, tasks: &Arc<Store>) -> Self {
        let ((alerts, seen), (history, ended)) = (unbounded_channel(), unbounded_channel());
        host.term.spawn(alerts::run(host.clone(), seen));
        host.term.spawn(history::run(host.clone(), nodes.clone(), ended));
        Self { host: host.clone(), alerts, history, tasks: tasks.clone() }
    }

    pub fn tell(&self, machine: &Machine, Before { kind, name, steering }: Before) {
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
                let rollout = machine.rollout(&name).cloned();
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
                if let Some(ended) = ended {
                    let _ = self.history.send(ended);
                }
                let _ = self.alerts.send(Seen::Task(name, task));
            }
            Watched::StepPod => {}
        }
    }
}

//! The nodes' kubelets, which run the pods of pod steps and finish the deletion of any pod.

use jiff::Timestamp;
use phasegate_api::{NodeTask, names};
use phasegate_contract::StepOutcome;
use phasegate_rollout::Request;
use serde_json::{Value, json};

use super::{Happening, StepFault, World, facts};
use crate::api::{Key, Object, Resource};
use crate::oracle::{Actor, Check};

/// What runs for one pod.
pub(super) struct Container {
    /// The task and the step that it works for. It has none if it was never started, or is a workload's.
    work: Option<(NodeTask, String)>,
    ends: Option<Timestamp>,
    fails: bool,
    stopping: bool,
}

impl World {
    pub(super) fn wake_kubelet(&mut self, key: &Key) {
        let has_work = |pod: &Object| pod.is_deleting() || pod.owner_task().is_some() && !pod.has_ended();
        if self.stored().get(key).is_some_and(|pod| has_work(pod)) {
            let latency = self.latency();
            self.schedule(latency, Happening::KubeletTurn(key.clone()));
        }
    }

    pub(super) fn wake_kubelets(&mut self) {
        let keys: Vec<_> = self.stored().all(Resource::Pod).map(|pod| pod.key.clone()).collect();
        keys.iter().for_each(|key| self.wake_kubelet(key));
    }

    pub(super) fn kubelet_turn(&mut self, key: &Key) -> Check {
        let Some(pod) = self.stored().get(key).cloned() else { return Ok(()) };
        match self.stored().named(Resource::Node, pod.node_name()) {
            None => return self.collect(&pod),
            Some(node) if !node.is_ready() => return Ok(()),
            Some(_) => {}
        }
        if pod.has_ended() {
            return if pod.is_deleting() { self.finish_deletion(&pod) } else { Ok(()) };
        }
        let grace = self.rng.u64(..1_500);
        let stops_at = self.after(grace);
        match self.containers.get_mut(&pod.uid) {
            Some(container) if container.ends.is_some_and(|ends| ends <= self.now) => self.end_container(&pod),
            Some(container) if pod.is_deleting() && !container.stopping => {
                (container.ends, container.fails, container.stopping) = (Some(stops_at), true, true);
                self.schedule_at(stops_at, Happening::KubeletTurn(key.clone()));
                Ok(())
            }
            Some(_) => Ok(()),
            None if pod.is_deleting() => {
                let container = Container { work: None, ends: Some(stops_at), fails: true, stopping: true };
                self.containers.insert(pod.uid.clone(), container);
                self.schedule_at(stops_at, Happening::KubeletTurn(key.clone()));
                Ok(())
            }
            None => self.start_container(&pod),
        }
    }

    fn start_container(&mut self, pod: &Object) -> Check {
        let (Some((_, task_uid)), Some(step)) = (pod.owner_task(), pod.annotation(names::annotation::STEP)) else {
            return Ok(());
        };
        let (ends, fault) = self.plan_step();
        let mut container =
            Container { work: None, ends: None, fails: fault == Some(StepFault::Fails), stopping: false };
        let status = if fault == Some(StepFault::CannotPull) {
            self.reached.insert("pod: cannot pull");
            pod_status("Pending", json!({"waiting": {"reason": "ErrImagePull", "message": "not found"}}))
        } else {
            self.log(|| format!("Kubelet: starts {}", pod.key));
            self.reached.insert("pod: ran");
            let task = self.oracle.check_start(facts!(self), task_uid, step)?;
            (container.work, container.ends) = (Some((task, step.into())), Some(ends));
            self.schedule_at(ends, Happening::KubeletTurn(pod.key.clone()));
            pod_status("Running", json!({"running": {}}))
        };
        self.containers.insert(pod.uid.clone(), container);
        self.write(Actor::Kubelet, &Request::SetStatus(pod.reference(), status))
    }

    fn end_container(&mut self, pod: &Object) -> Check {
        let container = self.containers.remove(&pod.uid);
        let fails = container.as_ref().is_none_or(|container| container.fails);
        if let Some((task, step)) = container.and_then(|container| container.work) {
            self.oracle.note_work_ended(&task, &step, if fails { StepOutcome::Failed } else { StepOutcome::Succeeded });
        }
        let (phase, reason) = if fails { ("Failed", "Error") } else { ("Succeeded", "Completed") };
        let status = pod_status(phase, json!({"terminated": {"exitCode": u8::from(fails), "reason": reason}}));
        self.write(Actor::Kubelet, &Request::SetStatus(pod.reference(), status))
    }

    /// What the pod garbage collector does with a pod whose node is gone.
    pub(super) fn collect(&mut self, pod: &Object) -> Check {
        if !pod.has_ended() {
            self.containers.entry(pod.uid.clone()).and_modify(|container| container.fails = true);
            self.end_container(pod)?;
        }
        self.finish_deletion(pod)
    }

    fn finish_deletion(&mut self, pod: &Object) -> Check {
        // The pod is gone already if its last status let it go.
        let _ = self.server.delete(&pod.reference(), Some(0), self.now);
        self.spread_changes(Actor::Kubelet)
    }
}

fn pod_status(phase: &str, state: Value) -> Value {
    json!({"phase": phase, "containerStatuses": [{"name": "step", "state": state}]})
}

//! What people and other controllers do to the cluster. Faults and a history's last phases are made of these.

use phasegate_api::names;
use phasegate_contract::ObjectRef;
use phasegate_rollout::Request;
use serde_json::{Value, json};

use super::{Happening, World};
use crate::api::{BUDGET_LABEL, Object, Resource};
use crate::oracle::{Actor, Check};
use crate::plugins::{Gate, JobRules};
use crate::scenario::{JobPlan, NodePlan, PolicyKeys, TIME_ZONE, Workload, ZONE};

/// How long the node controller lets a silent node show as Ready.
const NODE_GRACE_MILLIS: u64 = 50_000;
/// Another controller's finalizer, which the host must leave alone.
pub const FOREIGN_FINALIZER: &str = "example.com/audit";

fn manifest(resource: Resource, metadata: Value, spec: Value) -> Value {
    json!({"apiVersion": resource.api_version(), "kind": resource.kind(), "metadata": metadata, "spec": spec})
}

impl World {
    pub fn patch(&mut self, object: &Object, patch: Value) -> Check {
        self.write(Actor::User, &Request::Patch(object.reference(), patch))
    }

    pub fn delete(&mut self, object: &Object) -> Check {
        self.write(Actor::User, &Request::Delete(object.reference()))
    }

    /// Tells the oracle that something has changed which may rightly take a job out of its queue.
    pub fn note_disturbance(&mut self) {
        self.oracle.note_disturbance();
    }

    pub fn create_job(&mut self, plan: &JobPlan) -> Check {
        let policy = Value::from(plan.policy.clone()).to_string();
        let metadata = json!({
            "name": plan.name,
            "annotations": {names::annotation::ROLLOUT: policy},
            "finalizers": [names::FINALIZER],
        });
        self.write(Actor::User, &Request::Create(manifest(Resource::Job, metadata, json!({"version": 1}))))?;
        let uid = self.stored().named(Resource::Job, &plan.name).expect("the job was just created").uid.clone();
        self.plugins.jobs.insert(uid, JobRules { plan: plan.clone(), gate: Gate::Open, nodes: Default::default() });
        Ok(())
    }

    pub fn add_node(&mut self, plan: &NodePlan) -> Check {
        let labels = [(ZONE, plan.zone), (TIME_ZONE, plan.time_zone)].into_iter();
        let labels: PolicyKeys = labels.filter_map(|(key, value)| Some((key.into(), value?.into()))).collect();
        let mut node = manifest(Resource::Node, json!({"name": plan.name}), json!({}));
        if !labels.is_empty() {
            node["metadata"]["labels"] = labels.into();
        }
        node["status"] = self.node_status(true);
        self.server.silent_since.remove(&plan.name);
        self.write(Actor::User, &Request::Create(node))?;
        plan.pods.iter().try_for_each(|workload| self.add_workload(&plan.name, *workload))
    }

    /// Its pods go with it, and all work on it ends.
    pub fn remove_node(&mut self, node: &Object) -> Check {
        self.delete(node)?;
        let pods = self.stored().all(Resource::Pod).filter(|pod| pod.node_name() == node.key.name);
        pods.cloned().collect::<Vec<_>>().iter().try_for_each(|pod| self.collect(pod))
    }

    pub fn set_ready(&mut self, node: &Object, ready: bool) -> Check {
        if ready {
            self.server.silent_since.remove(&node.key.name);
        } else {
            self.server.silent_since.entry(node.key.name.clone()).or_insert(self.now);
            self.oracle.note_silence(&node.key.name);
        }
        if ready != node.is_ready() {
            self.write(Actor::Kubelet, &Request::SetStatus(node.reference(), self.node_status(ready)))?;
            self.wake_kubelets();
        }
        Ok(())
    }

    /// Stops the node's heartbeats. It goes on showing as Ready until its grace period is over.
    pub fn silence(&mut self, node: &Object) {
        self.server.silent_since.entry(node.key.name.clone()).or_insert(self.now);
        self.oracle.note_silence(&node.key.name);
        self.schedule(NODE_GRACE_MILLIS, Happening::NodeLapses(node.key.name.clone()));
    }

    pub(super) fn lapse(&mut self, name: &str) -> Check {
        let is_silent = self.server.silent_since.contains_key(name);
        let Some(node) = self.stored().named(Resource::Node, name).filter(|_| is_silent).cloned() else {
            return Ok(());
        };
        self.note_disturbance();
        self.set_ready(&node, false)
    }

    /// What `phasegate node release` does, on every node that is broken.
    pub fn release_broken_nodes(&mut self) -> Check {
        self.note_disturbance();
        let broken: Vec<_> =
            self.stored().all(Resource::Node).filter(|node| node.broken().is_some()).cloned().collect();
        let release = json!({"metadata": {"annotations": {names::annotation::BROKEN: null}}});
        broken.iter().try_for_each(|node| self.patch(node, release.clone()))
    }

    pub fn release_broken_nodes_after(&mut self, millis: u64) {
        self.schedule(millis, Happening::BrokenNodesReleased);
    }

    fn node_status(&self, ready: bool) -> Value {
        let status = if ready { "True" } else { "Unknown" };
        let now = format!("{:.0}", self.now);
        json!({"conditions": [{"type": "Ready", "status": status, "lastTransitionTime": now, "lastHeartbeatTime": now}]})
    }

    pub fn add_workload(&mut self, node: &str, workload: Workload) -> Check {
        let name = format!("{workload:?}-{}", self.server.version()).to_lowercase();
        let mut metadata = json!({"name": name, "namespace": "default"});
        match workload {
            Workload::Plain => {}
            Workload::Budgeted => metadata["labels"] = json!({BUDGET_LABEL: "yes"}),
            Workload::DaemonSet => {
                metadata["ownerReferences"] =
                    json!([{"apiVersion": "apps/v1", "kind": "DaemonSet", "controller": true}])
            }
            Workload::Mirror => metadata["annotations"] = json!({"kubernetes.io/config.mirror": "hash"}),
        }
        let pod = manifest(Resource::Pod, metadata, json!({"nodeName": node}));
        let reference = ObjectRef::of(&pod);
        self.write(Actor::User, &Request::Create(pod))?;
        let pod = self.stored().named(Resource::Pod, &reference.name).expect("the pod was just created");
        self.write(Actor::Kubelet, &Request::SetStatus(pod.reference(), json!({"phase": "Running"})))
    }

    /// Loads a new version or configuration of the plugins, after which every answer is stale.
    pub fn reload(&mut self) {
        self.outdate(|_, _| true);
        self.wake_job_loop();
    }

    pub fn configure_operator(&mut self, policy: &PolicyKeys) {
        self.plugins.operator = serde_json::from_value(policy.clone().into()).expect("a scenario's policy is valid");
        if !self.plugins.jobs.is_empty() {
            self.oracle.note_new_limits();
        }
        self.reload();
    }
}

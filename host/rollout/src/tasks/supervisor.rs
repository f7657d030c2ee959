//! Carries out each task's next action. Only the tasks that have changed, or whose time has come, are looked at.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_api::NodeTask;
use phasegate_contract::{Duration, ObjectRef, StepOutcome};
use serde_json::json;

use super::action::{Steering, TaskAction, next_action};
use super::drain::Drain;
use super::pod_creates::PodCreates;
use super::pods::{StepPod, StepPods};
use super::status::{end_step, set_status};
use super::store::Tasks;
use crate::cordons;
use crate::fleet::NodeFacts;
use crate::meta::Meta;
use crate::pass::Pass;
use crate::protocol::{Key, Reply, Request};
use crate::state::{RolloutState, Waits};
use crate::time::{Delay, Timers, earliest};

/// A task shows as waiting only once it has stood still this long, so that a healthy rollout shows no waits.
const SHOW_WAIT_AFTER: Duration = Duration::from_secs(1);

/// Everything is by task name.
#[derive(Debug, Default)]
pub(crate) struct Supervisor {
    requeued: BTreeSet<String>,
    timers: Timers<String>,
    /// For each live task, the time from its latest change until its wait is shown.
    fresh: BTreeMap<String, Delay>,
    /// Node and reason.
    waits: BTreeMap<String, (String, String)>,
    drains: BTreeMap<String, Drain>,
    /// Why the current step has failed, until that is stored. The write may land late, so the step is not tried again.
    refusals: BTreeMap<String, String>,
    pods: StepPods,
    pod_creates: PodCreates,
    /// The node of each task that is over and whose cordon has not been lifted yet.
    cordons_left: BTreeMap<String, String>,
}

impl Supervisor {
    pub fn requeue(&mut self, task: &str) {
        self.requeued.insert(task.into());
    }

    pub fn task_changed(&mut self, task: &str) {
        self.fresh.remove(task);
        self.refusals.remove(task);
        self.requeue(task);
    }

    pub fn pod_changed(&mut self, task: &str, name: &str, pod: Option<StepPod>, pass: &mut Pass) {
        if pod.is_none() {
            pass.requests.abandon(&Key::StepPod { task: task.into(), pod: name.into() });
        }
        self.pods.set(task, name, pod);
        self.pod_creates.pod_seen(task, name);
        self.requeue(task);
    }

    pub fn replied(&mut self, key: &Key, reply: &Reply, pass: &Pass) {
        self.pod_creates.replied(key, reply, pass);
    }

    pub fn pods_listed(&mut self, key: &Key, task: &str, reply: Reply, pass: &mut Pass) {
        match self.drains.get_mut(task) {
            Some(drain) => drain.listed(key, reply, pass),
            None => pass.requests.abandon(key),
        }
    }

    pub fn pod_evicted(&mut self, key: &Key, task: &str, pod: &str, reply: Reply, pass: &mut Pass) {
        // The drain's next round is the retry.
        pass.requests.abandon(key);
        if let Some(drain) = self.drains.get_mut(task) {
            drain.evicted(pod, reply);
        }
    }

    /// `cancel` is why the run's tasks must stop, if they must.
    pub fn advance(&mut self, tasks: &Tasks, state: Option<&RolloutState>, cancel: Option<&str>, pass: &mut Pass) {
        self.requeued.extend(self.timers.take_due(pass.now));
        for name in std::mem::take(&mut self.requeued) {
            let task = tasks.get(&name).map(AsRef::as_ref);
            let node = task.and_then(|task| pass.shared.fleet.get(&task.spec.node_name)).cloned();
            self.waits.remove(&name);
            self.cordons_left.remove(&name);
            let wake_at = match task.filter(|task| task.holds_node()) {
                Some(task) => self.supervise(&name, task, node.as_deref(), steering(task, state, cancel), pass),
                None => {
                    self.let_go(&name, node.as_deref(), pass);
                    None
                }
            };
            self.timers.set(&name, wake_at);
            for (pod_name, pod) in self.pods.of(&name) {
                pass.want(Key::StepPod { task: name.clone(), pod: pod_name.clone() }, pod.clean_up(task));
            }
        }
    }

    /// Whether some task is over and its cordon has yet to be lifted.
    pub fn awaits_uncordon(&self) -> bool {
        !self.cordons_left.is_empty()
    }

    pub fn has_pods(&self) -> bool {
        !self.pods.is_empty()
    }

    pub fn has_pod(&self, task: &str, pod: &str) -> bool {
        self.pods.of(task).any(|(name, _)| name == pod)
    }

    pub fn has_pods_with_finalizer(&self) -> bool {
        self.pods.any_has_finalizer()
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.timers.next()
    }

    pub fn explain(&self, waits: &mut Waits) {
        waits.add_nodes(self.waits.len(), self.waits.values().map(|(node, reason)| (node.as_str(), "", reason)));
    }

    pub fn explain_cordons(&self, waits: &mut Waits) {
        let left = self.cordons_left.values().map(|node| (node.as_str(), "", "the host has yet to lift its cordon"));
        waits.add_nodes(self.cordons_left.len(), left);
    }

    /// Acts on a task that holds its node, and gives the time at which to look at it again.
    fn supervise(
        &mut self,
        name: &str,
        task: &NodeTask,
        node: Option<&NodeFacts>,
        steering: Steering,
        pass: &mut Pass,
    ) -> Option<Timestamp> {
        let action = next_action(task, steering, node, pass.now);
        let show_wait_at = self.note_wait(name, task, &action, pass);
        // No eviction may follow the write that ends a drain, so that write waits for those that are out.
        if !matches!(action, TaskAction::Drain { .. }) && !self.end_drain(name, pass) {
            return show_wait_at;
        }
        let key = Key::Task(name.into());
        let mut wake_at = None;
        match action {
            TaskAction::Wait { until, .. } => {
                pass.requests.abandon(&key);
                wake_at = until;
            }
            TaskAction::WriteStatus(status) => pass.want(key, Some(set_status(task, &status))),
            TaskAction::WriteSpec { deadline, approved, cancel } => {
                let spec = json!({"deadline": deadline, "approved": approved.then_some(true), "cancel": cancel});
                pass.want(key, Some(Request::Patch(Meta::of_task(task).reference, json!({"spec": spec}))));
            }
            TaskAction::Cordon(node) => {
                self.send_step(name, task, "cannot cordon the node", cordons::cordon(node, name), pass);
            }
            TaskAction::Uncordon(node) => {
                self.send_step(name, task, "cannot uncordon the node", cordons::lift(node), pass);
            }
            TaskAction::Drain { deadline, timeout } => {
                wake_at = self.drains.entry(name.into()).or_default().advance(name, task, deadline, timeout, pass);
            }
            TaskAction::TendPod { until } if self.pod_creates.is_pending(name) => {
                wake_at = earliest([until, self.pod_creates.check(name, pass)]);
            }
            TaskAction::TendPod { until } => {
                wake_at = until;
                let tend = || self.pods.tend(name, task, &pass.shared.config.namespace, pass.now);
                match pass.shared.pods_unknown.is_none().then(tend).flatten() {
                    Some(Request::Create(pod)) => {
                        let reference = ObjectRef::of(&pod);
                        if self.send_step(name, task, "cannot create the step's pod", Request::Create(pod), pass) {
                            self.pod_creates.sent(name, reference);
                        }
                    }
                    other => pass.want(key, other),
                }
            }
        }
        earliest([wake_at, show_wait_at])
    }

    /// Sends the request that a step consists of, and says whether it did. A refusal would only be repeated, so it
    /// fails the step with `failure` instead.
    fn send_step(
        &mut self,
        name: &str,
        task: &NodeTask,
        failure: &'static str,
        request: Request,
        pass: &mut Pass,
    ) -> bool {
        let key = Key::Task(name.into());
        if let Some(error) = pass.requests.take_refusal(&key, failure, pass.now) {
            self.refusals.insert(name.into(), format!("{failure}: {error}"));
        }
        let Some(refusal) = self.refusals.get(name) else { return pass.send_for(key, failure, request) };
        pass.send(key, set_status(task, &end_step(task, StepOutcome::Failed, refusal, pass.now)));
        false
    }

    /// Records what the task waits for. If it is too early to show that, gives the time from which it is not.
    fn note_wait(&mut self, name: &str, task: &NodeTask, action: &TaskAction, pass: &Pass) -> Option<Timestamp> {
        let fresh = *self.fresh.entry(name.into()).or_insert_with(|| Delay::new(pass.now, SHOW_WAIT_AFTER));
        let own = task.status.as_ref().map(|status| status.reason.as_str()).filter(|reason| !reason.is_empty());
        let reason = match action {
            TaskAction::Wait { reason, .. } => reason.as_deref().or(own),
            TaskAction::TendPod { .. } => pass.shared.pods_unknown.as_deref().or(own),
            TaskAction::Drain { .. } => own,
            _ => None,
        }?;
        if !fresh.is_over(pass.now) {
            return Some(fresh.end);
        }
        self.waits.insert(name.into(), (task.spec.node_name.clone(), reason.into()));
        None
    }

    /// Drops what was kept for a task that has let go of its node, or is gone.
    fn let_go(&mut self, name: &str, node: Option<&NodeFacts>, pass: &mut Pass) {
        self.fresh.remove(name);
        self.pod_creates.forget(name);
        self.end_drain(name, pass);
        pass.requests.abandon(&Key::Task(name.into()));
        if let Some(node) = node.filter(|node| node.cordoned_by.as_deref() == Some(name)) {
            self.cordons_left.insert(name.into(), node.name.clone());
        }
    }

    /// Drops the task's drain once none of its evictions is out, and says whether the task is without one now.
    fn end_drain(&mut self, name: &str, pass: &mut Pass) -> bool {
        let has_ended = !self.drains.get(name).is_some_and(Drain::has_evictions_out);
        if has_ended && self.drains.remove(name).is_some() {
            pass.requests.abandon(&Key::DrainList { task: name.into() });
        }
        has_ended
    }
}

fn steering<'a>(task: &NodeTask, state: Option<&RolloutState>, cancel: Option<&'a str>) -> Steering<'a> {
    let node = &task.spec.node_name;
    let awaiting = task.status.as_ref().is_some_and(|status| status.awaiting_approval);
    Steering {
        cancel,
        approved: awaiting && state.is_some_and(|state| state.rollout().approves(node)),
        skipped: state.is_some_and(|state| state.is_skipped(node)),
    }
}

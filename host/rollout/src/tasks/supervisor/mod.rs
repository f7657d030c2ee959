//! Carries out each task's next action. Only the tasks that have changed, or whose time has come, are looked at.

mod writes;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_api::{BrokenMark, NodeTask};
use phasegate_contract::Recovery;
use serde_json::json;

use super::action::{Steering, TaskAction, end_health_gate, is_at_checkpoint, next_action};
use super::drain::Drain;
use super::heartbeats::Heartbeats;
use super::objects::{Cleanups, StepObjects};
use super::pods::{StepPod, StepPods};
use super::recheck::{Clearance, Rechecks};
use super::recovery::{AWAITS_RECOVERY, Finding, examine};
use super::starts::Starts;
use super::status::set_status;
use super::store::Tasks;
use super::waits::{TaskWaits, wait_reason};
use crate::fleet::NodeFacts;
use crate::job::Job;
use crate::pass::Pass;
use crate::protocol::{CallId, Command, Key, Reply, Request};
use crate::state::{RolloutState, Waits};
use crate::time::{Timers, earliest};
use crate::{broken, cordons};

/// What a run knows beyond its tasks.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub state: Option<&'a RolloutState>,
    pub job: Option<&'a Job>,
    /// Why the run's tasks must stop, if they must.
    pub cancel: Option<&'a str>,
}

/// Everything is by task name.
#[derive(Debug, Default)]
pub(crate) struct Supervisor {
    requeued: BTreeSet<String>,
    timers: Timers<String>,
    waits: TaskWaits,
    rechecks: Rechecks,
    /// Whether the rollout had stopped when its tasks were last looked at.
    is_halted: bool,
    heartbeats: Heartbeats,
    recovering: BTreeSet<String>,
    /// The tasks that have ended under a claim, and whose node has been heard since.
    alive: BTreeSet<String>,
    /// The last write to each task of fields that an old definition lacks, until the task changes or the write fails.
    field_writes: BTreeMap<String, Request>,
    drains: BTreeMap<String, Drain>,
    /// Why the current step has failed, until that is stored. The write may land late, so the step is not tried again.
    refusals: BTreeMap<String, String>,
    pods: StepPods,
    objects: StepObjects,
    cleanups: Cleanups,
    starts: Starts,
    /// The node of each task that is over and whose cordon has not been lifted yet.
    cordons_left: BTreeMap<String, String>,
}

impl Supervisor {
    pub fn requeue(&mut self, task: &str) {
        self.requeued.insert(task.into());
    }

    pub fn task_changed(&mut self, task: &str, pass: &mut Pass) {
        self.waits.reset(task);
        self.refusals.remove(task);
        self.alive.remove(task);
        self.field_writes.remove(task);
        self.heartbeats.stop(task, pass);
        self.requeue(task);
    }

    pub fn requeue_rechecks(&mut self) {
        self.requeued.extend(self.rechecks.tasks().cloned());
    }

    /// Takes in that a call has been answered or has gone stale, and says whether it is one of a task's.
    pub fn call_changed(&mut self, call: &CallId) -> bool {
        if let Some(tasks) = self.rechecks.inquiries.tasks_of(call) {
            self.requeued.extend(tasks.iter().cloned());
            return true;
        }
        self.objects.task_of(call).map(|task| self.requeued.insert(task.clone())).is_some()
    }

    pub fn pod_changed(&mut self, task: &str, place: &str, pod: Option<StepPod>, pass: &mut Pass) {
        if pod.is_none() {
            pass.requests.abandon(&Key::StepPod { task: task.into(), pod: place.into() });
        }
        self.pods.set(task, place, pod);
        self.starts.pod_seen(task, place);
        self.requeue(task);
    }

    pub fn replied(&mut self, key: &Key, reply: &Reply, pass: &mut Pass) {
        self.starts.replied(key, reply, pass);
        self.objects.replied(key, reply);
        self.cleanups.replied(key, reply);
        self.heartbeats.replied(key, reply, pass);
        if let (Key::Task(task), Err(_)) = (key, reply) {
            self.field_writes.remove(task);
        }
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
            drain.evicted(pod, reply, pass.now);
        }
    }

    pub fn advance(&mut self, tasks: &Tasks, around: Surroundings, pass: &mut Pass) {
        let halt = around.state.and_then(|state| state.summary().halt);
        if std::mem::replace(&mut self.is_halted, halt.is_some()) != halt.is_some() {
            self.requeued.extend(tasks.live().iter().cloned());
        }
        self.requeued.extend(self.timers.take_due(pass.now));
        self.rechecks.inquiries.take_answer(pass);
        for name in std::mem::take(&mut self.requeued) {
            let task = tasks.get(&name).map(AsRef::as_ref);
            let node = task.and_then(|task| pass.shared.fleet.get(&task.spec.node_name)).cloned();
            self.waits.hide(&name);
            self.cordons_left.remove(&name);
            self.recovering.remove(&name);
            let wake_at = match task {
                Some(task) if task.holds_node() => {
                    // Its preparation may wait for long, and for something that will not come now.
                    let halt = halt.as_ref().filter(|_| task.is_unlocked()).map(|halt| halt.reason.as_str());
                    let around = Surroundings { cancel: around.cancel.or(halt), ..around };
                    self.supervise(&name, task, node.as_deref(), around, pass)
                }
                Some(task) if task.awaits_recovery() => self.recover(&name, task, node.as_deref(), around, pass),
                _ => {
                    self.let_go(&name, node.as_deref(), pass);
                    None
                }
            };
            self.timers.set(&name, wake_at);
            self.cleanups.advance(&name, task, pass);
            for (pod_name, pod) in self.pods.of(&name) {
                let request = pod.clean_up(task, &pass.shared.config.namespace);
                pass.want(Key::StepPod { task: name.clone(), pod: pod_name.clone() }, request);
            }
        }
        if let Some((state, job)) = around.state.zip(around.job) {
            self.rechecks.inquiries.ask(state, &job.reference, pass);
        }
    }

    /// Whether some task is over and its cordon has yet to be lifted.
    pub fn awaits_uncordon(&self) -> bool {
        !self.cordons_left.is_empty()
    }

    /// Whether some task has failed and it is not yet known how its node stands.
    pub fn awaits_recovery(&self) -> bool {
        !self.recovering.is_empty()
    }

    /// Whether the object of some step that is over has yet to be cleaned up.
    pub fn awaits_cleanup(&self) -> bool {
        self.cleanups.is_busy()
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
        self.waits.explain(waits);
    }

    pub fn explain_cordons(&self, waits: &mut Waits) {
        let left = self.cordons_left.values().map(|node| (node.as_str(), "", crate::state::CORDON_LEFT));
        waits.add_nodes(self.cordons_left.len(), left);
    }

    /// Acts on a task that holds its node, and gives the time at which to look at it again.
    fn supervise(
        &mut self,
        name: &str,
        task: &NodeTask,
        node: Option<&NodeFacts>,
        around: Surroundings,
        pass: &mut Pass,
    ) -> Option<Timestamp> {
        let steering = steering(task, around);
        let overdue =
            node.filter(|it| it.uid == task.spec.node_uid && !steering.skipped && task.is_overdue_in_change());
        let mut listen_at = None;
        if let Some(node) = overdue {
            match self.listen_for_overdue(name, task, node, pass) {
                Finding::NotYet { next_look } => listen_at = next_look,
                Finding::Store(Recovery::Ready | Recovery::RolledBack) => {}
                broken => return self.settle(name, task, Some(node), broken, pass),
            }
        }
        self.objects.look(name, task, self.starts.is_pending(name), around.state, pass);
        let is_at_object = self.objects.follows(name) && !self.may_have_pod(name, task, pass);
        let clearance = self.clearance(name, task, steering, node, around, pass);
        let action = match (next_action(task, steering, clearance.as_ref(), node, pass.now), node) {
            (TaskAction::AwaitHeartbeat { deadline }, Some(node)) => {
                end_health_gate(task, self.heartbeats.listen(name, node, pass), deadline, pass.now)
            }
            (action @ TaskAction::TendStep { .. }, _) if is_at_object => action,
            (action, _) if overdue.is_some() => action,
            (action, _) => {
                self.heartbeats.stop(name, pass);
                action
            }
        };
        let plugin = if let Some(Clearance::Held { plugin, .. }) = &clearance { plugin.as_str() } else { "" };
        let obstacle = if is_at_object { self.objects.obstacle(name, task) } else { pass.shared.pods_unknown.clone() };
        let reason = wait_reason(task, &action, obstacle.as_deref());
        let show_wait_at = self.waits.note(name, task, plugin, reason, pass.now);
        // No eviction may follow the write that ends a drain, so that write waits for those that are out.
        if !matches!(action, TaskAction::Drain { .. }) && !self.end_drain(name, pass) {
            return show_wait_at;
        }
        let key = Key::Task(name.into());
        let mut wake_at = None;
        match action {
            TaskAction::Wait { until, .. } => {
                // A write that fails is checked again before each try, and must keep its backoff through that.
                if clearance != Some(Clearance::Pending) {
                    pass.want(key, self.objects.without_idle_note(name, task).map(|status| set_status(task, &status)));
                }
                wake_at = until;
            }
            TaskAction::WriteStatus(status) => pass.want(key, Some(set_status(task, &status))),
            TaskAction::WriteSpec(orders) => self.patch_spec(name, task, json!(orders), pass),
            TaskAction::AwaitHeartbeat { .. } => {}
            TaskAction::Cordon(node) => {
                self.send_step(name, task, "cannot cordon the node", cordons::cordon(node, name), pass);
            }
            TaskAction::Uncordon(node) => {
                self.send_step(name, task, "cannot uncordon the node", cordons::lift(node), pass);
            }
            TaskAction::Label(node, labels) => {
                let patch = Request::Patch(node.reference(), json!({"metadata": {"labels": labels}}));
                self.send_step(name, task, "cannot label the node", patch, pass);
            }
            TaskAction::Drain { deadline, timeout } => {
                wake_at = self.drains.entry(name.into()).or_default().advance(name, task, deadline, timeout, pass);
            }
            TaskAction::TendStep { until } if self.starts.is_pending(name) => {
                wake_at = earliest([until, self.starts.check(name, pass)]);
            }
            TaskAction::TendStep { until } if is_at_object => {
                wake_at = earliest([until, node.and_then(|node| self.tend_object(name, task, node, pass))]);
            }
            TaskAction::TendStep { until } => {
                wake_at = earliest([until, task.retry().map(|retry| retry.at).filter(|at| pass.now < *at)]);
                self.tend_pod(name, task, pass);
            }
        }
        earliest([wake_at, show_wait_at, listen_at])
    }

    /// How the node of a task stands whose runner has not reported. One that is well keeps its task, and is listened
    /// for anew when it stops being Ready.
    fn listen_for_overdue<'a>(
        &mut self,
        name: &str,
        task: &NodeTask,
        node: &'a NodeFacts,
        pass: &mut Pass,
    ) -> Finding<'a> {
        if node.is_ready() && self.alive.contains(name) {
            return Finding::Store(Recovery::Ready);
        }
        self.alive.remove(name);
        let finding = examine(task, Some(node), false, |node| self.heartbeats.listen(name, node, pass));
        if matches!(finding, Finding::Store(Recovery::Ready | Recovery::RolledBack)) {
            self.alive.insert(name.into());
            self.heartbeats.stop(name, pass);
        } else {
            self.recovering.insert(name.into());
        }
        finding
    }

    /// Whether the task may go on, if it is at a checkpoint.
    fn clearance(
        &mut self,
        name: &str,
        task: &NodeTask,
        steering: Steering,
        node: Option<&NodeFacts>,
        around: Surroundings,
        pass: &mut Pass,
    ) -> Option<Clearance> {
        let may_have_unseen_pod = pass.shared.pods_unknown.is_some() && task.spec.hold.is_none();
        let has_started = match self.objects.follows(name) {
            _ if self.starts.is_pending(name) => true,
            true => !self.objects.awaits_start(name, task),
            false => may_have_unseen_pod || self.pods.has_begun(task, &pass.shared.config.namespace),
        };
        let Some(node) =
            node.filter(|it| it.uid == task.spec.node_uid && is_at_checkpoint(task, steering, has_started))
        else {
            self.rechecks.forget(name, pass);
            return None;
        };
        let clearance = self.rechecks.decide(task, node, around.state, around.job, pass);
        if clearance != Clearance::Pending {
            pass.shared.locks.set_cleared(task, clearance == Clearance::Granted, &pass.shared.fleet);
        }
        Some(clearance)
    }

    /// Finds out how a failed task has left its node, and gives the time at which to look again.
    fn recover(
        &mut self,
        name: &str,
        task: &NodeTask,
        node: Option<&NodeFacts>,
        around: Surroundings,
        pass: &mut Pass,
    ) -> Option<Timestamp> {
        self.recovering.insert(name.into());
        self.objects.forget(name, pass);
        self.rechecks.forget(name, pass);
        self.end_drain(name, pass);
        let is_skipped = steering(task, around).skipped;
        let finding = examine(task, node, is_skipped, |node| self.heartbeats.listen(name, node, pass));
        self.settle(name, task, node, finding, pass)
    }

    /// Acts on what was found of a task's node, and gives the time at which to look again.
    fn settle(
        &mut self,
        name: &str,
        task: &NodeTask,
        node: Option<&NodeFacts>,
        finding: Finding,
        pass: &mut Pass,
    ) -> Option<Timestamp> {
        let key = Key::Task(name.into());
        match finding {
            Finding::NotYet { next_look } => {
                pass.requests.abandon(&key);
                return earliest([next_look, self.waits.note(name, task, "", Some(AWAITS_RECOVERY), pass.now)]);
            }
            Finding::Mark(node, breakage) => pass.want(key, Some(broken::mark(node, task, &breakage, pass.now))),
            Finding::Store(recovery) => {
                let broken = node.and_then(|node| Some((node, node.broken.as_ref()?)));
                let is_news = |mark: &BrokenMark| !task.spec.unreported || !mark.ends_when_ready;
                if let Some((node, mark)) = broken.filter(|(_, mark)| recovery == Recovery::Broken && is_news(mark)) {
                    let (name, reason) = (&node.name, &mark.reason);
                    let message = format!(
                        "the node is broken, because {reason}; after its repair, `phasegate node release {name}`"
                    );
                    pass.command(Command::Warn { about: node.reference(), reason: "NodeBroken", message });
                }
                // A second look may change the mark on the node, but not what the task says of the first.
                let recovery = task.spec.recovery.unwrap_or(recovery);
                let unreported = task.holds_node().then_some(true);
                self.patch_spec(name, task, json!({"recovery": recovery, "unreported": unreported}), pass);
            }
        }
        None
    }

    /// Drops what was kept for a task that has let go of its node, or is gone.
    fn let_go(&mut self, name: &str, node: Option<&NodeFacts>, pass: &mut Pass) {
        self.waits.reset(name);
        self.starts.forget(name);
        self.objects.forget(name, pass);
        self.rechecks.forget(name, pass);
        self.heartbeats.stop(name, pass);
        self.end_drain(name, pass);
        pass.requests.abandon(&Key::Task(name.into()));
        if let Some(node) = node.filter(|node| node.cordoned_by.as_deref() == Some(name) && node.broken.is_none()) {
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

fn steering<'a>(task: &NodeTask, Surroundings { state, cancel, .. }: Surroundings<'a>) -> Steering<'a> {
    let node = &task.spec.node_name;
    Steering {
        cancel,
        approved: task.awaits_approval() && state.is_some_and(|state| state.rollout().approves(node)),
        skipped: state.is_some_and(|state| state.is_skipped(node)),
    }
}

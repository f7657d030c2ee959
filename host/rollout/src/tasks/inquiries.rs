//! The plugins' rulings on the tasks that are at a checkpoint.
//!
//! A gate reads the whole job, which grows with the fleet. So a run has one call out at a time, and the tasks that come
//! to a checkpoint meanwhile share the next. A batch that fails is halved until the task at fault stands alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use phasegate_api::{JobRef, MAX_BATCH, NodeTask, Ruling, Target, heartbeat};
use phasegate_contract::{Duration, Run, Step, Verdict};

use crate::dispatch::{POLICY_STEP_PREFIX, failure_hold, plugin_hold};
use crate::fleet::{NodeChange, NodeFacts};
use crate::pass::Pass;
use crate::protocol::{Answer, CallId, Key, Query};
use crate::state::RolloutState;
use crate::time::{Delay, earliest};

/// A gate may close by the time alone, so a yes whose write has had to wait is asked for again.
const ACCEPTANCE_LASTS: Duration = Duration::from_secs(1);

/// Everything is by task name.
#[derive(Debug, Default)]
pub(super) struct Inquiries {
    /// The tasks that wait for a call, each with its node and its remaining steps.
    queued: BTreeMap<String, (Target, Vec<Step>)>,
    /// The call that is out, and its tasks in the order of the query. It stays even if they all leave.
    out: Option<(CallId, Vec<String>)>,
    asked: BTreeMap<String, Inquiry>,
    by_call: BTreeMap<CallId, BTreeSet<String>>,
    /// The halves of batches that failed. They go before all other tasks, the last one first.
    halves: Vec<Vec<String>>,
}

#[derive(Debug)]
struct Inquiry {
    call: CallId,
    /// The task's Node as it was when the call was made.
    node: Option<Arc<NodeFacts>>,
    /// With the time for which it lasts, unless it is a deferral, which names its own.
    ruling: Option<(Ruling, Delay)>,
    has_been_used: bool,
}

impl Inquiries {
    /// The tasks whose ruling rests on a call, if it is one of these.
    pub fn tasks_of(&self, call: &CallId) -> Option<&BTreeSet<String>> {
        self.by_call.get(call)
    }

    /// The plugins' ruling and whether it is outdated already, or `None` until there is one to use. The task is then
    /// queued for the next call.
    pub fn ruling(&mut self, name: &str, task: &NodeTask, node: &NodeFacts, pass: &mut Pass) -> Option<(Ruling, bool)> {
        if let Some(inquiry) = self.asked.get_mut(name) {
            let (ruling, age) = inquiry.ruling.as_mut()?;
            let change = inquiry.node.as_ref().map_or(Some(NodeChange::Other), |asked| node.change_since(asked));
            let is_outdated = pass.calls.is_stale(&inquiry.call) || change == Some(NodeChange::Other);
            if let (Verdict::Defer(hold), Some(NodeChange::Heartbeat)) = (&mut ruling.verdict, change) {
                hold.until = earliest([hold.until, Some(heartbeat::INTERVAL.after(age.end))]);
            }
            // An answer counts once even if it is outdated, or a job whose status keeps changing would never get one.
            let is_new = !std::mem::replace(&mut inquiry.has_been_used, true);
            if (is_new || !is_outdated) && still_holds(ruling, *age, pass) {
                return Some((ruling.clone(), is_outdated));
            }
        }
        self.forget(name, pass);
        // Nothing can be done with a ruling while the task's last write is out or backs off. Its end wakes the task.
        if pass.requests.is_ready(&Key::Task(name.into()), pass.now) {
            let node = Target { name: task.spec.node_name.clone(), uid: task.spec.node_uid.clone() };
            self.queued.insert(name.into(), (node, steps_under_grants(task)));
        }
        None
    }

    /// The last task that rests on an answered call takes its subscription with it.
    pub fn forget(&mut self, task: &str, pass: &mut Pass) {
        self.queued.remove(task);
        let Some(Inquiry { call, .. }) = self.asked.remove(task) else { return };
        if let Some(sharing) = self.by_call.get_mut(&call) {
            sharing.remove(task);
        }
        self.forget_unless_used(&call, pass);
    }

    /// Asks about the tasks that are queued, unless a call is out.
    pub fn ask(&mut self, state: &RolloutState, job: &Arc<JobRef>, pass: &mut Pass) {
        if self.out.is_some() {
            return;
        }
        let batch = self.next_batch().into_iter().filter_map(|name| self.queued.remove_entry(&name));
        let (names, tasks): (Vec<String>, Vec<(Target, Vec<Step>)>) = batch.unzip();
        if names.is_empty() {
            return;
        }
        let nodes: Vec<_> = tasks.iter().map(|(node, _)| pass.shared.fleet.target(node).cloned()).collect();
        let frozen_job = state.rollout().spec.frozen_job.to_string().into();
        let call = pass.call(job, Query::Recheck { frozen_job, tasks });
        for (name, node) in names.iter().zip(nodes) {
            let inquiry = Inquiry { call: call.clone(), node, ruling: None, has_been_used: false };
            self.asked.insert(name.clone(), inquiry);
        }
        self.by_call.insert(call.clone(), names.iter().cloned().collect());
        self.out = Some((call, names));
    }

    /// Shares out the answer to the call that is out, if it has come.
    pub fn take_answer(&mut self, pass: &mut Pass) {
        let Some(answer) = self.out.as_ref().and_then(|(call, _)| pass.calls.take_answer(call)) else { return };
        let Some((call, names)) = self.out.take() else { return };
        let rulings = match answer {
            Answer::Verdicts(rulings) if rulings.len() == names.len() => {
                Some(rulings.into_iter().map(|ruling| with_bounded_hold(ruling, pass)).collect())
            }
            // A plugin that gives no answer holds the task.
            other if names.len() == 1 => {
                let failure = other.into_failure();
                let verdict = Verdict::Defer(failure_hold(failure.reason, pass.now));
                Some(vec![Ruling { plugin: failure.plugin, verdict }])
            }
            _ => {
                self.halves.extend(names.chunks(names.len().div_ceil(2)).map(<[String]>::to_vec));
                None
            }
        };
        let mut rulings = rulings.into_iter().flatten();
        for name in &names {
            match (rulings.next(), self.asked.get_mut(name)) {
                (Some(ruling), Some(inquiry)) => {
                    inquiry.ruling = Some((ruling, Delay::new(pass.now, ACCEPTANCE_LASTS)))
                }
                (None, Some(_)) => self.forget(name, pass),
                (_, None) => {}
            }
        }
        self.forget_unless_used(&call, pass);
    }

    fn next_batch(&mut self) -> Vec<String> {
        let is_wanted = |half: &Vec<String>| half.iter().any(|name| self.queued.contains_key(name));
        let half = std::iter::from_fn(|| self.halves.pop()).find(is_wanted);
        half.unwrap_or_else(|| self.queued.keys().take(MAX_BATCH).cloned().collect())
    }

    fn forget_unless_used(&mut self, call: &CallId, pass: &mut Pass) {
        let is_out = self.out.as_ref().is_some_and(|(out, _)| out == call);
        if !is_out && self.by_call.get(call).is_some_and(BTreeSet::is_empty) {
            self.by_call.remove(call);
            pass.forget(call);
        }
    }
}

/// The task's remaining steps, but for the policy's own, which need no grant of the plugin's.
fn steps_under_grants(task: &NodeTask) -> Vec<Step> {
    let is_policys = |step: &&Step| step.name.starts_with(POLICY_STEP_PREFIX) && matches!(step.run, Run::Host(_));
    task.remaining_steps().iter().filter(|step| !is_policys(step)).filter_map(|step| task.as_planned(step)).collect()
}

fn with_bounded_hold(ruling: Ruling, pass: &Pass) -> Ruling {
    match ruling.verdict {
        Verdict::Defer(hold) => Ruling { verdict: Verdict::Defer(plugin_hold(hold, pass.now)), ..ruling },
        _ => ruling,
    }
}

fn still_holds(ruling: &Ruling, age: Delay, pass: &Pass) -> bool {
    match &ruling.verdict {
        Verdict::Defer(hold) => hold.until.is_none_or(|until| pass.now < until),
        _ => !age.is_over(pass.now),
    }
}

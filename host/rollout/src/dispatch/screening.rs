//! Asks the plugins about nodes, in batches: once at the start, while a node is deferred, and just before its task.
//!
//! A batch that makes a plugin fail is halved until the node at fault stands alone, and then only that node waits.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, MAX_BATCH};
use phasegate_contract::{Duration, Hold, Step};

use super::deferrals::{Deferral, Deferrals};
use super::holds::{failure_hold, plugin_hold};
use super::qualify::{Qualification, missing, qualify};
use crate::fleet::NodeFacts;
use crate::pass::Pass;
use crate::protocol::{Answer, CallFailure, CallId, Plugins, Query};
use crate::state::{RolloutState, Waits};
use crate::time::{Delay, backoff};

/// After this many batches in a row in which all picks were deferred, the rest of the queue is asked about in bulk.
const LOOK_AHEAD_AFTER: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The first check of all nodes.
    Validate,
    /// Finds deferred nodes only. Any other verdict waits for the node's turn.
    LookAhead,
    /// Another look at deferred nodes.
    Review,
    /// The last check, of nodes that have been picked.
    Dispatch,
}

/// Nodes about which a call is out.
#[derive(Debug)]
pub(super) struct Batch {
    pub purpose: Purpose,
    /// Positions, in order.
    pub nodes: Vec<usize>,
    /// Those of them that the call is about, each with its Node as it was then.
    asked: Vec<(usize, Arc<NodeFacts>)>,
    /// `None` if no node of the batch exists.
    pub call: Option<CallId>,
}

/// A failure that holds up all screening for a while.
#[derive(Debug)]
struct Pause {
    plugin: String,
    reason: String,
    /// The call that failed. The pause ends early if it goes stale.
    call: Option<CallId>,
    delay: Delay,
}

#[derive(Debug)]
pub(super) struct Screener {
    pub deferrals: Deferrals,
    frozen_job: Option<Arc<str>>,
    validated: bool,
    /// The next position of a walk over the whole queue.
    cursor: Option<usize>,
    /// Such a walk has ended since the deferrals were last dropped.
    has_walked: bool,
    batch_size: usize,
    all_deferred_batches: u32,
    pause: Option<Pause>,
    failed_calls: u32,
    failed_creates: u32,
}

impl Default for Screener {
    fn default() -> Self {
        Self {
            deferrals: Deferrals::default(),
            frozen_job: None,
            validated: false,
            cursor: None,
            has_walked: false,
            batch_size: MAX_BATCH,
            all_deferred_batches: 0,
            pause: None,
            failed_calls: 0,
            failed_creates: 0,
        }
    }
}

impl Screener {
    pub fn has_validated(&self) -> bool {
        self.validated
    }

    pub fn batch_size(&self) -> usize {
        self.batch_size
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    pub fn has_pause_ended(&self, pass: &Pass) -> bool {
        let is_stale = |call| pass.calls.is_stale(call);
        self.pause.as_ref().is_some_and(|pause| pause.delay.is_over(pass.now) || pause.call.iter().any(is_stale))
    }

    /// Drops all that was learned about nodes, and the subscriptions that it rested on.
    pub fn clear(&mut self, pass: &mut Pass) {
        self.end_pause(pass);
        self.deferrals.clear(pass);
        (self.frozen_job, self.has_walked) = (None, false);
    }

    /// Whether every queued node has been asked about. If not, that begins now.
    pub fn has_asked_about_all(&mut self) -> bool {
        self.cursor = self.cursor.or((!self.has_walked).then_some(0));
        self.has_walked
    }

    /// Whether [`review`](Self::review) has more to ask at once.
    pub fn has_more(&mut self, now: Timestamp) -> bool {
        !self.is_paused() && (!self.validated || self.cursor.is_some() || self.deferrals.due(now).next().is_some())
    }

    /// Asks about the next batch of nodes that are not up for dispatch but are due for a look.
    pub fn review(&mut self, state: &RolloutState, job: &Arc<JobRef>, pass: &mut Pass) -> Option<Batch> {
        self.validated |= state.rollout().status.as_ref().is_some_and(|status| status.validated);
        if self.has_pause_ended(pass) {
            self.end_pause(pass);
            // Dispatch goes first. A node that fails each review would otherwise start the next pause at once, for ever.
            return None;
        }
        if !self.has_more(pass.now) {
            return None;
        }
        let (purpose, nodes) = match self.cursor.or((!self.validated).then_some(0)) {
            Some(from) => {
                let rest = from..state.rollout().spec.targets.len();
                let rest = rest.filter(|&at| state.is_queued(at) && !self.deferrals.contains(at));
                let purpose = if self.validated { Purpose::LookAhead } else { Purpose::Validate };
                (purpose, rest.take(self.batch_size).collect())
            }
            None => (Purpose::Review, self.deferrals.longest_due(self.batch_size, pass.now)),
        };
        Some(self.ask_verdicts(purpose, nodes, state, job, pass))
    }

    pub fn ask_verdicts(
        &mut self,
        purpose: Purpose,
        nodes: Vec<usize>,
        state: &RolloutState,
        job: &Arc<JobRef>,
        pass: &mut Pass,
    ) -> Batch {
        let mut batch = Batch::new(purpose, nodes, state, pass);
        if !batch.asked.is_empty() {
            let query = Query::Verdicts {
                frozen_job: self.frozen_job(state),
                nodes: batch.positions().map(|position| state.target(position).clone()).collect(),
                pass_over_failing_guards: purpose == Purpose::Validate,
            };
            batch.call = Some(pass.call(job, query));
        }
        batch
    }

    /// Once the batch has its answer: excludes or defers the nodes that do not qualify now, and gives the others.
    pub fn take_verdicts(
        &mut self,
        batch: &Batch,
        state: &mut RolloutState,
        plugins: &Plugins,
        pass: &mut Pass,
    ) -> Option<Vec<usize>> {
        let rulings = match batch.answer(Answer::Verdicts(Vec::new()), pass)? {
            Answer::Verdicts(rulings) if rulings.len() == batch.asked.len() => rulings,
            other => {
                self.call_failed(batch, other.into_failure(), state, pass);
                return Some(Vec::new());
            }
        };
        let (mut rulings, mut accepted) = (batch.asked.iter().zip(rulings).peekable(), Vec::new());
        for &position in &batch.nodes {
            let (target, fleet) = (state.target(position), &pass.shared.fleet);
            let ruling = rulings.next_if(|((asked, _), _)| *asked == position);
            let (qualification, change) = match ruling.zip(fleet.target(target)) {
                Some((((_, asked), ruling), node)) => {
                    let busy = pass.shared.locks.is_disrupted_by_another(&node.name, &state.rollout().spec.job);
                    (qualify(state.rollout(), plugins, node, ruling, busy, pass.now), node.change_since(asked))
                }
                None => (missing(target, fleet.get(&target.name).map(Arc::as_ref)), None),
            };
            self.deferrals.remove(position, pass);
            match qualification {
                _ if !batch.still_concerns(position, state) => {}
                Qualification::Accept => accepted.push(position),
                Qualification::Exclude(_) if batch.purpose == Purpose::LookAhead => {}
                Qualification::Exclude(excluded) => state.exclude(position, excluded),
                Qualification::Defer { hold, plugin } => {
                    let (node, hold) = (target.name.clone(), plugin_hold(hold, pass.now));
                    self.deferrals.insert(position, Deferral { node, hold, plugin, call: batch.call.clone() }, pass);
                    change.into_iter().for_each(|change| self.deferrals.node_changed(position, change));
                }
            }
        }
        batch.call.iter().for_each(|call| self.deferrals.forget_unless_used(call, pass));
        self.batch_judged(batch);
        Some(accepted)
    }

    /// Asks for the steps of nodes that have passed their last check.
    pub fn ask_steps(
        &mut self,
        nodes: Vec<usize>,
        stage: &str,
        state: &RolloutState,
        job: &Arc<JobRef>,
        pass: &mut Pass,
    ) -> Batch {
        let mut batch = Batch::new(Purpose::Dispatch, nodes, state, pass);
        let nodes = batch.positions().map(|at| (state.target(at).clone(), state.results(at))).collect();
        let query = Query::Steps { frozen_job: self.frozen_job(state), stage: stage.into(), nodes };
        batch.call = Some(pass.call(job, query));
        batch
    }

    /// Once the batch has its answer: each node's steps, or why it is rejected. It gives none if the plugin failed.
    pub fn take_steps(&mut self, batch: &Batch, state: &RolloutState, pass: &mut Pass) -> Option<Vec<PlannedSteps>> {
        match batch.answer(Answer::Steps(Vec::new()), pass)? {
            Answer::Steps(steps) if steps.len() == batch.asked.len() => {
                batch.call.iter().for_each(|call| pass.forget(call));
                self.call_succeeded();
                Some(batch.positions().zip(steps).collect())
            }
            other => {
                self.call_failed(batch, other.into_failure(), state, pass);
                Some(Vec::new())
            }
        }
    }

    /// Holds back all nodes briefly, as the cause may be theirs too, and this one for longer, so that it blocks no other.
    pub fn create_failed(&mut self, position: usize, node: &str, reason: String, pass: &mut Pass) {
        let pause = self.pause.get_or_insert_with(|| {
            self.failed_creates += 1;
            let delay = Delay::new(pass.now, backoff(self.failed_creates));
            Pause { plugin: String::new(), reason: reason.clone(), call: None, delay }
        });
        let pause_millis = u64::try_from(pause.delay.end.duration_since(pass.now).as_millis()).unwrap_or_default();
        let hold = Hold { reason, until: Some(Duration::from_millis(2 * pause_millis).after(pass.now)) };
        self.deferrals.insert(position, Deferral { node: node.into(), hold, plugin: String::new(), call: None }, pass);
    }

    pub fn create_succeeded(&mut self) {
        self.failed_creates = 0;
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.pause.as_ref().map_or_else(|| self.deferrals.next_wake(), |pause| Some(pause.delay.end))
    }

    pub fn explain(&self, waits: &mut Waits) {
        self.pause.iter().for_each(|pause| waits.add_job(&pause.plugin, &pause.reason));
        self.deferrals.explain(waits);
    }

    fn frozen_job(&mut self, state: &RolloutState) -> Arc<str> {
        self.frozen_job.get_or_insert_with(|| state.rollout().spec.frozen_job.to_string().into()).clone()
    }

    /// Moves the walk over the queue on, or starts one if picks keep being deferred.
    fn batch_judged(&mut self, batch: &Batch) {
        match batch.purpose {
            Purpose::Dispatch => {
                let all_deferred = batch.nodes.iter().all(|&position| self.deferrals.contains(position));
                self.all_deferred_batches = if all_deferred { self.all_deferred_batches + 1 } else { 0 };
                if self.all_deferred_batches == LOOK_AHEAD_AFTER {
                    self.cursor = Some(0);
                }
                // The batch may yet fail in its steps, so it does not count as a success.
                return;
            }
            Purpose::Validate | Purpose::LookAhead => {
                self.cursor = batch.nodes.last().filter(|_| batch.nodes.len() == self.batch_size).map(|last| last + 1);
                self.has_walked |= self.cursor.is_none();
                self.validated |= self.has_walked;
            }
            Purpose::Review => {}
        }
        if batch.call.is_some() {
            self.call_succeeded();
        }
    }

    fn call_succeeded(&mut self) {
        (self.batch_size, self.failed_calls) = ((self.batch_size * 2).min(MAX_BATCH), 0);
    }

    fn call_failed(&mut self, batch: &Batch, failure: CallFailure, state: &RolloutState, pass: &mut Pass) {
        let CallFailure { plugin, reason, transient } = failure;
        self.end_pause(pass);
        if !transient {
            self.batch_size = (batch.asked.len() / 2).max(1);
        }
        if let (&[(position, _)], false) = (batch.asked.as_slice(), transient)
            && batch.still_concerns(position, state)
        {
            let (node, hold) = (state.target(position).name.clone(), failure_hold(reason.clone(), pass.now));
            let deferral = Deferral { node, hold, plugin: plugin.clone(), call: batch.call.clone() };
            self.deferrals.insert(position, deferral, pass);
        }
        self.failed_calls += 1;
        let delay = Delay::new(pass.now, backoff(self.failed_calls));
        self.pause = Some(Pause { plugin, reason, call: batch.call.clone(), delay });
    }

    fn end_pause(&mut self, pass: &mut Pass) {
        if let Some(Pause { call: Some(call), .. }) = self.pause.take() {
            self.deferrals.forget_unless_used(&call, pass);
        }
    }
}

/// A node's position, with its steps or why it is rejected.
pub(super) type PlannedSteps = (usize, Result<Vec<Step>, String>);

impl Batch {
    fn new(purpose: Purpose, nodes: Vec<usize>, state: &RolloutState, pass: &Pass) -> Self {
        let node = |&at: &usize| Some((at, pass.shared.fleet.target(state.target(at))?.clone()));
        Self { purpose, asked: nodes.iter().filter_map(node).collect(), nodes, call: None }
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.asked.iter().map(|(position, _)| *position)
    }

    /// An operator may have skipped a node that was not picked while the call was out.
    fn still_concerns(&self, position: usize, state: &RolloutState) -> bool {
        self.purpose == Purpose::Dispatch || state.is_queued(position)
    }

    /// The answer, if it has come. A batch that needed no call has `empty` at once.
    fn answer(&self, empty: Answer, pass: &mut Pass) -> Option<Answer> {
        self.call.as_ref().map_or(Some(empty), |call| pass.calls.take_answer(call))
    }
}

//! Asks the plugins about nodes, in batches: once at the start, while a node is deferred, and just before its task.
//!
//! A batch that makes a plugin fail is halved until the node at fault stands alone, and then only that node waits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::GuardMode;
use phasegate_cluster::{Backoff, Interest, Object};
use phasegate_contract::{EventType, Hold, Step, Verdict};
use phasegate_rollout::{Board, Screening, screen};
use phasegate_sandbox::CallError;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Rollouts;
use super::gates::{MIN_HOLD, RETRY_AFTER, judges};
use super::worker::{Job, Pass};
use crate::calls::Calls;
use crate::registry::{Guard, Owner};

/// Nodes in one call: about 2 MiB of Nodes that list many images, and a small part of the time limit.
const MAX_BATCH: usize = 256;
const MAX_BACKOFF: Duration = Duration::from_secs(10);
/// After this many batches in a row in which all were deferred, the rest of the queue is asked about in bulk.
const LOOK_AHEAD_AFTER: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The first check of all nodes. A guard that fails is passed over, since it is asked again before any task.
    Validate,
    /// Finds deferred nodes only. Any other verdict waits for the node's turn.
    LookAhead,
    Review,
    Dispatch,
}

struct Deferral {
    hold: Hold,
    plugin: String,
    /// What the verdict rested on.
    interests: Vec<Arc<Interest>>,
}

/// A failure that holds up all screening for a while.
struct Setback {
    wait: Deferral,
    until: Instant,
}

pub struct Screener {
    rollouts: Arc<Rollouts>,
    waker: Arc<Notify>,
    frozen_job: Option<Arc<str>>,
    validated: bool,
    /// The next position of a walk over the whole queue.
    cursor: Option<usize>,
    deferred: BTreeMap<usize, Deferral>,
    fruitless: u32,
    batch_size: usize,
    setback: Option<Setback>,
    backoff: Backoff,
    create_backoff: Backoff,
}

impl Screener {
    pub fn new(rollouts: Arc<Rollouts>, waker: Arc<Notify>) -> Self {
        Self {
            rollouts,
            waker,
            frozen_job: None,
            validated: false,
            cursor: None,
            deferred: BTreeMap::new(),
            fruitless: 0,
            batch_size: MAX_BATCH,
            setback: None,
            backoff: Backoff::up_to(MAX_BACKOFF),
            create_backoff: Backoff::up_to(MAX_BACKOFF),
        }
    }

    pub fn start_over(&mut self) {
        *self = Self::new(self.rollouts.clone(), self.waker.clone());
    }

    /// Ends the subscriptions of a rollout that will start nothing more.
    pub fn rest(&mut self) {
        (self.frozen_job, self.setback) = (None, None);
        self.deferred.clear();
    }

    pub fn has_validated(&self) -> bool {
        self.validated
    }

    pub fn batch_size(&self) -> usize {
        self.batch_size
    }

    pub fn is_deferred(&self, position: usize) -> bool {
        self.deferred.contains_key(&position)
    }

    pub fn is_backing_off(&self) -> bool {
        self.setback.is_some()
    }

    /// Holds back all nodes briefly, as the cause may be theirs too, and this one for longer, so that it blocks no other.
    pub fn create_failed(&mut self, position: usize, reason: String) {
        let wait = || Deferral::failure("", reason.clone(), Vec::new());
        let begin = || Setback { wait: wait(), until: Instant::now() + self.create_backoff.next_delay() };
        let pause = self.setback.get_or_insert_with(begin).until.saturating_duration_since(Instant::now());
        let mut deferral = wait();
        deferral.hold.until = Timestamp::now().checked_add(pause * 2).ok();
        self.deferred.insert(position, deferral);
    }

    pub fn create_succeeded(&mut self) {
        self.create_backoff.reset();
    }

    /// Screens one batch of the nodes that are not up for dispatch but are due for a look.
    pub async fn review(&mut self, board: &mut Board, job: &Job, owner: &Owner, pass: &mut Pass) {
        self.setback.take_if(|setback| setback.wait.is_stale() || Instant::now() >= setback.until);
        self.deferred.retain(|&position, _| board.is_queued(position));
        self.validated |= board.rollout().status.as_ref().is_some_and(|status| status.validated);
        if self.is_backing_off() {
            return;
        }
        let (size, now) = (self.batch_size, Timestamp::now());
        if let Some(from) = self.cursor.or((!self.validated).then_some(0)) {
            let rest =
                (from..board.rollout().spec.targets.len()).filter(|&at| board.is_queued(at) && !self.is_deferred(at));
            let batch: Vec<_> = rest.take(size).collect();
            let purpose = if self.validated { Purpose::LookAhead } else { Purpose::Validate };
            self.screen(board, job, owner, &batch, purpose).await;
            if !self.is_backing_off() {
                self.cursor = batch.last().filter(|_| batch.len() == size).map(|last| last + 1);
                self.validated |= self.cursor.is_none();
            }
            pass.again = true;
            return;
        }
        let is_due = |it: &Deferral| it.is_stale() || it.hold.until.is_some_and(|until| until <= now);
        let due: Vec<_> = self.deferred.iter().filter(|(_, it)| is_due(it)).map(|(at, _)| *at).take(size).collect();
        self.screen(board, job, owner, &due, Purpose::Review).await;
        pass.again |= due.len() == size;
    }

    pub fn explain(&self, board: &Board, pass: &mut Pass) {
        if let Some(Setback { wait, until }) = &self.setback {
            pass.waits.add("", &wait.plugin, &wait.hold.reason);
            pass.wake_by(Some(*until));
        } else {
            pass.wake_at(self.deferred.values().filter_map(|deferral| deferral.hold.until).min());
        }
        for (&position, deferral) in &self.deferred {
            pass.waits.add(&board.target(position).name, &deferral.plugin, &deferral.hold.reason);
        }
    }

    /// Excludes or defers the nodes that do not qualify now, and gives the others.
    pub async fn screen(
        &mut self,
        board: &mut Board,
        job: &Job,
        owner: &Owner,
        batch: &[usize],
        purpose: Purpose,
    ) -> Vec<(usize, Arc<Object>)> {
        if batch.is_empty() {
            return Vec::new();
        }
        let (rollouts, rollout) = (self.rollouts.clone(), board.rollout().clone());
        let read = |&position: &usize| {
            let (target, interest) = (board.target(position), Interest::waking(&self.waker));
            let node = rollouts.stores.nodes.get(None, &target.name, &interest).unwrap_or_default();
            (position, node.filter(|node| node.uid == target.uid), interest)
        };
        let nodes: Vec<_> = batch.iter().map(read).collect();
        let present: Vec<_> = nodes.iter().filter_map(|(at, node, _)| Some((*at, node.clone()?))).collect();
        let interest = self.interest(job);
        let Some(verdicts) = self.verdicts(board, job, owner, &present, purpose, &interest).await else {
            return Vec::new();
        };

        let (shared, now) = (rollouts.current(), Timestamp::now());
        let began = rollout.metadata.creation_timestamp.as_ref().map_or(now, |time| time.0);
        let (mut accepted, mut judged) = (Vec::new(), 0..);
        for (position, object, node_interest) in nodes {
            let target = &rollout.spec.targets[position];
            let index = object.as_ref().and_then(|_| judged.next());
            let said = verdicts.iter().filter_map(|(plugin, verdicts)| Some((plugin.as_str(), verdicts.get(index?)?)));
            let (node, busy) =
                (shared.fleet.get(&target.name), shared.ledger.is_busy(&target.name, &job.reference.uid));
            self.deferred.remove(&position);
            match screen(target, node.map(Arc::as_ref), said, &rollout.spec.policy, busy, began, now) {
                Screening::Accept => accepted.extend(object.map(|object| (position, object))),
                Screening::Exclude(_) if purpose == Purpose::LookAhead => {}
                Screening::Exclude(excluded) => board.exclude(position, excluded),
                Screening::Defer { mut hold, plugin } => {
                    hold.until = hold.until.map(|until| until.max(MIN_HOLD.after(now)));
                    let interests = vec![interest.clone(), node_interest];
                    self.deferred.insert(position, Deferral { hold, plugin, interests });
                }
            }
        }
        if purpose == Purpose::Dispatch {
            self.fruitless = if batch.iter().all(|&at| self.is_deferred(at)) { self.fruitless + 1 } else { 0 };
            if self.fruitless == LOOK_AHEAD_AFTER {
                self.cursor = Some(0);
            }
        } else {
            self.succeeded();
        }
        accepted
    }

    /// The enforced verdicts by plugin, or `None` if one of them failed.
    async fn verdicts(
        &mut self,
        board: &Board,
        job: &Job,
        owner: &Owner,
        nodes: &[(usize, Arc<Object>)],
        purpose: Purpose,
        interest: &Arc<Interest>,
    ) -> Option<Vec<(String, Vec<Verdict>)>> {
        let (host, frozen) = (self.rollouts.host.clone(), self.frozen_job(board));
        let calls = Calls::new(&host, &job.reference, &owner.kind, interest);
        let mut all = Vec::new();
        for (index, Guard { name, mode, plugin }) in judges(job, owner).into_iter().enumerate() {
            // A guard that is not running holds the whole job at its gate.
            let Some(plugin) = plugin.ok().filter(|_| !nodes.is_empty()) else { continue };
            let json = nodes.iter().map(|(_, node)| node.json()).collect();
            match (calls.finish(&plugin, plugin.validate_nodes(&calls.env, frozen.clone(), json).await), mode) {
                (Ok(verdicts), GuardMode::Enforce) => all.push((name, verdicts)),
                (Ok(verdicts), GuardMode::Audit) => self.audit(job, &name, nodes, &verdicts),
                (Err(_), GuardMode::Audit) => {}
                (Err(_), _) if index > 0 && purpose == Purpose::Validate => {}
                (Err(error), _) => {
                    self.failed(job, &name, &error, nodes, interest);
                    return None;
                }
            }
        }
        Some(all)
    }

    /// The steps for each node, or why it is rejected. It is empty if the plugin failed.
    pub async fn plan_tasks(
        &mut self,
        board: &Board,
        job: &Job,
        owner: &Owner,
        stage: &str,
        nodes: Vec<(usize, Arc<Object>)>,
    ) -> Vec<(usize, Result<Vec<Step>, String>)> {
        if nodes.is_empty() {
            return Vec::new();
        }
        let (interest, plugin) = (self.interest(job), &owner.plugin);
        let calls = Calls::new(&self.rollouts.host, &job.reference, &owner.kind, &interest);
        let targets = nodes.iter().map(|(position, node)| (node.json(), board.results(*position))).collect();
        match calls.finish(plugin, plugin.plan_tasks(&calls.env, self.frozen_job(board), stage, targets).await) {
            Ok(planned) => {
                self.succeeded();
                nodes.iter().map(|(position, _)| *position).zip(planned).collect()
            }
            Err(error) => {
                self.failed(job, plugin.name(), &error, &nodes, &interest);
                Vec::new()
            }
        }
    }

    /// An interest that a reload makes stale too.
    fn interest(&self, job: &Job) -> Arc<Interest> {
        let interest = Interest::waking(&self.waker);
        self.rollouts.host.registry.stack(&job.reference.kind(), &interest);
        interest
    }

    fn frozen_job(&mut self, board: &Board) -> Arc<str> {
        self.frozen_job.get_or_insert_with(|| board.rollout().spec.frozen_job.to_string().into()).clone()
    }

    fn succeeded(&mut self) {
        self.batch_size = (self.batch_size * 2).min(MAX_BATCH);
        self.backoff.reset();
    }

    fn failed(
        &mut self,
        job: &Job,
        plugin: &str,
        error: &CallError,
        nodes: &[(usize, Arc<Object>)],
        interest: &Arc<Interest>,
    ) {
        let wait = || Deferral::failure(plugin, error.to_string(), vec![interest.clone()]);
        self.setback = Some(Setback { wait: wait(), until: Instant::now() + self.backoff.next_delay() });
        if matches!(error, CallError::Unavailable(_)) {
            return;
        }
        self.rollouts.host.events.say(
            &job.reference.clone().into(),
            EventType::Warning,
            "PluginFailed",
            &error.to_string(),
        );
        self.batch_size = (nodes.len() / 2).max(1);
        if let [(position, _)] = nodes {
            self.deferred.insert(*position, wait());
        }
    }

    fn audit(&self, job: &Job, guard: &str, nodes: &[(usize, Arc<Object>)], verdicts: &[Verdict]) {
        let mut objections = nodes.iter().zip(verdicts).filter_map(|((_, node), verdict)| match verdict {
            Verdict::Accept => None,
            Verdict::Defer(hold) => Some((node, "defer", &hold.reason)),
            Verdict::Skip(reason) => Some((node, "skip", reason)),
            Verdict::Reject(reason) => Some((node, "reject", reason)),
        });
        if let Some((node, verb, reason)) = objections.next() {
            let others = match objections.count() {
                0 => String::new(),
                count => format!(" (and objects to {count} more)"),
            };
            let message = format!("guard {guard:?} would {verb} node {}{others}: {reason}", node.name);
            self.rollouts.host.events.say(&job.reference.clone().into(), EventType::Warning, "GuardAudit", &message);
        }
    }
}

impl Deferral {
    fn failure(plugin: &str, reason: String, interests: Vec<Arc<Interest>>) -> Self {
        Self {
            hold: Hold { reason, until: Some(RETRY_AFTER.after(Timestamp::now())) },
            plugin: plugin.into(),
            interests,
        }
    }

    fn is_stale(&self) -> bool {
        self.interests.iter().any(|interest| interest.is_stale())
    }
}

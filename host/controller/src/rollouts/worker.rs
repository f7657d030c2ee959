//! One job's rollout, tasks and pods: a pass looks at them, starts what is due, and sleeps until something changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout};
use phasegate_cluster::{Interest, Object, scope};
use phasegate_contract::EventType;
use phasegate_rollout::{Board, Waits};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Rollouts;
use super::dispatch::Dispatcher;
use super::operations::Operations;
use super::pods::StepPod;
use super::report::Reporter;
use super::shared::{Mail, Task};
use crate::clock::{earliest, instant, until};
use crate::registry::Stack;

/// Timers run on a clock that stops while the machine sleeps, so a long one is checked against the wall clock.
const MAX_SLEEP: Duration = Duration::from_secs(60);
/// A pass costs much the same for one change as for many, so a busy worker rests and lets them gather:
/// this many times as long as its pass took, up to a bound.
const REST_FACTOR: u32 = 20;
const MAX_REST: Duration = Duration::from_millis(10);

pub struct Worker {
    pub rollouts: Arc<Rollouts>,
    pub job_uid: String,
    pub waker: Arc<Notify>,
    /// The NodeRollout as stored. Tasks that outlive it are cancelled, and deleted once their job is over.
    pub stored: Option<Arc<Object>>,
    /// Absent also while the stored rollout cannot be read.
    pub board: Option<Board>,
    pub tasks: HashMap<String, Task>,
    /// The names of the tasks that hold their node.
    pub live: BTreeSet<String>,
    pub pods: BTreeMap<String, StepPod>,
    /// The pods that this worker has seen, so that it does not take one that was removed by force for one never made.
    pub pods_seen: BTreeSet<String>,
    pub operations: Operations,
    pub dispatcher: Dispatcher,
    pub reporter: Reporter,
    job: Option<Arc<Job>>,
}

/// The job and its plugins, good until `interest` goes stale.
pub struct Job {
    pub interest: Arc<Interest>,
    pub reference: JobRef,
    pub stack: Stack,
    pub state: JobState,
}

pub enum JobState {
    /// Its kind cannot be listed, for this reason.
    Unknown(String),
    Active(Arc<Object>),
    Final,
    Deleting,
    Gone,
}

/// What one pass gathers.
#[derive(Default)]
pub struct Pass {
    pub waits: Waits,
    /// Work is left that needs no waiting.
    pub again: bool,
    wake_at: Option<Instant>,
}

impl Pass {
    pub fn wake_by(&mut self, instant: Option<Instant>) {
        self.wake_at = earliest(self.wake_at, instant);
    }

    pub fn wake_at(&mut self, time: Option<Timestamp>) {
        self.wake_by(time.map(|time| instant(time, MAX_SLEEP)));
    }
}

impl Worker {
    pub fn new(rollouts: Arc<Rollouts>, job_uid: String, waker: Arc<Notify>) -> Self {
        Self {
            dispatcher: Dispatcher::new(rollouts.clone(), waker.clone()),
            rollouts,
            job_uid,
            waker,
            stored: None,
            board: None,
            tasks: HashMap::new(),
            live: BTreeSet::new(),
            pods: BTreeMap::new(),
            pods_seen: BTreeSet::new(),
            operations: Operations::default(),
            reporter: Reporter::default(),
            job: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            let (mut pass, started) = (Pass::default(), Instant::now());
            self.pass(&mut pass).await;
            pass.wake_by(self.operations.end_pass());
            if self.retire() {
                return;
            }
            if pass.again {
                tokio::task::yield_now().await;
                continue;
            }
            tokio::time::sleep((started.elapsed() * REST_FACTOR).min(MAX_REST)).await;
            tokio::select! {
                () = self.waker.notified() => {}
                () = self.operations.next() => {}
                () = until(pass.wake_at) => {}
            }
        }
    }

    async fn pass(&mut self, pass: &mut Pass) {
        // Operations first, so that the mail holds all that they wrote, and the pods' sync too.
        let creates = self.operations.begin_pass();
        let pods_unknown = self.rollouts.stores.pods.unavailable().map(|cause| cause.0);
        let mail = self.rollouts.current().mailboxes.get_mut(&self.job_uid).map(|it| std::mem::take(&mut it.mail));
        self.read(mail.unwrap_or_default());
        self.dispatcher.settle(self.board.as_mut(), &self.job_uid, creates);
        let job = self.job();

        self.supervise_tasks(pods_unknown.as_deref(), pass);
        self.sweep_pods();
        if let (Some(board), Some(job)) = (&mut self.board, &job) {
            self.dispatcher.run(board, job, &mut self.operations, pass).await;
        } else {
            self.dispatcher.stand_down(&self.job_uid);
        }
        let cordons = self.awaits_uncordon(pass);
        if !self.tear_down(job.as_deref(), cordons, pass) {
            self.report(cordons, pass);
        }
    }

    fn read(&mut self, Mail { rollout, tasks, pods }: Mail) {
        if rollout.is_some() || !tasks.is_empty() {
            self.reporter.changed();
        }
        if let Some(stored) = rollout {
            self.read_rollout(stored);
        }
        for (name, task) in tasks {
            match task.as_ref().is_some_and(|it| it.task.holds_node()) {
                true => self.live.insert(name.clone()),
                false => self.live.remove(&name),
            };
            if let Some(task) = task {
                self.board.iter_mut().for_each(|board| board.observe(task.task.clone()));
                self.tasks.insert(name, task);
            } else if let (Some(lost), Some(board)) = (self.tasks.remove(&name), &mut self.board) {
                board.lose(&lost.task);
            }
        }
        for (name, pod) in pods {
            self.pods_seen.insert(name.clone());
            match pod {
                Some(pod) => self.pods.insert(name, pod),
                None => self.pods.remove(&name),
            };
        }
    }

    fn read_rollout(&mut self, stored: Option<Arc<Object>>) {
        let host = &self.rollouts.host;
        let parsed = stored.as_ref().and_then(|stored| {
            let complain = |error: &serde_json::Error| {
                let message = format!("the rollout starts nothing, because it cannot be read: {error}");
                host.events.say(&stored.reference(), EventType::Warning, "Unreadable", &message);
            };
            stored.view::<NodeRollout>().inspect_err(complain).ok()
        });
        if stored.is_none() {
            host.board.withdraw(&self.job_uid);
        }
        self.stored = stored;
        match (&mut self.board, parsed) {
            (Some(board), Some(rollout)) if board.is_of(&rollout) => board.update(rollout),
            (_, rollout) => {
                self.board = rollout.map(|rollout| Board::new(rollout, self.tasks.values().map(|it| it.task.clone())));
                self.dispatcher.start_over();
                self.reporter = Reporter::default();
            }
        }
    }

    fn job(&mut self) -> Option<Arc<Job>> {
        let of_rollout = self.board.as_ref().map(|board| &board.rollout().spec.job);
        let reference = of_rollout.or_else(|| self.tasks.values().next().map(|it| &it.task.spec.job))?;
        if self.job.as_ref().is_none_or(|job| job.interest.is_stale()) {
            let (host, interest) = (&self.rollouts.host, Interest::waking(&self.waker));
            let stack = host.registry.stack(&reference.kind(), &interest);
            let kind = stack.owner.as_ref().map(|owner| &owner.kind);
            let jobs = host.cache.store(&scope(kind.map_or_else(|| reference.kind(), |kind| kind.kind())));
            let found = jobs.get(reference.namespace.as_deref(), &reference.name, &interest);
            let state = match found.map(|job| job.filter(|job| job.uid == reference.uid)) {
                Err(cause) => JobState::Unknown(cause.0),
                Ok(None) => JobState::Gone,
                Ok(Some(job)) if job.deleting => JobState::Deleting,
                Ok(Some(job)) if kind.is_some_and(|kind| kind.is_final(&job.string_at(&kind.phase_field))) => {
                    JobState::Final
                }
                Ok(Some(job)) => JobState::Active(job),
            };
            self.job = Some(Arc::new(Job { interest, reference: reference.clone(), stack, state }));
        }
        self.job.clone()
    }

    /// Gives up the mailbox if nothing of the job is left.
    fn retire(&self) -> bool {
        if self.stored.is_some() || !self.tasks.is_empty() || !self.pods.is_empty() || !self.operations.is_empty() {
            return false;
        }
        let mut shared = self.rollouts.current();
        let idle = shared.mailboxes.get(&self.job_uid).is_none_or(|mailbox| mailbox.mail.is_empty());
        if idle {
            shared.mailboxes.remove(&self.job_uid);
            shared.ledger.leave(&self.job_uid);
            shared.wake_waiting();
        }
        idle
    }
}

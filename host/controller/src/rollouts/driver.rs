//! The one task that steps the machine: it gathers events, and starts what the machine commands.

use std::collections::{BTreeSet, HashMap};
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::{JobRef, TaskPhase};
use phasegate_cluster::{Change, Interest, Object, WRITE_TIMEOUT};
use phasegate_contract::EventType;
use phasegate_rollout::{Answer, CallId, Command, Config, Event, Fleet, LogEntry, Machine, Query, Watched};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::Instant;
use tracing::Instrument;

use super::answers::{ask_live_plugins, job_view};
use super::onlookers::{Before, Onlookers};
use super::requests::send;
use super::step_objects::sighting;
use super::stores::Stores;
use crate::clock::{instant, until};
use crate::host::Host;

/// Timers run on a clock that stops while the computer sleeps, so a long one is checked against the wall clock.
const MAX_SLEEP: Duration = Duration::from_secs(60);
/// How often to look for a new reason why the step pods cannot be listed.
const POD_LIST_CHECK: Duration = Duration::from_secs(1);

pub(super) type FleetReader = Box<dyn FnOnce(&Fleet) + Send>;

pub(super) struct Driver {
    host: Arc<Host>,
    stores: Arc<Stores>,
    machine: Machine,
    onlookers: Onlookers,
    changes: [(Watched, Inbox<Change>); 4],
    /// Replies and answers.
    results: (UnboundedSender<Event>, Inbox<Event>),
    stale_calls: (UnboundedSender<Event>, Inbox<Event>),
    fleet_readers: Inbox<FleetReader>,
    subscriptions: HashMap<CallId, Arc<Interest>>,
    /// What the machine was last told about the step pods.
    pods_listed: Option<Result<(), String>>,
    task_counts: HashMap<TaskPhase, usize>,
    wake_at: Option<Instant>,
}

impl Driver {
    pub async fn run(host: Arc<Host>, stores: Arc<Stores>, fleet_readers: UnboundedReceiver<FleetReader>) {
        stores.listed().await;
        let write_timeout = phasegate_contract::Duration::from_secs(WRITE_TIMEOUT.as_secs());
        let mut driver = Self {
            machine: Machine::new(Config { namespace: host.namespace.clone(), write_timeout }),
            onlookers: Onlookers::start(&host, &stores.nodes, &stores.tasks),
            changes: stores.all().map(|(kind, store)| (kind, Inbox::new(store.changes()))),
            results: Inbox::channel(),
            stale_calls: Inbox::channel(),
            fleet_readers: Inbox::new(fleet_readers),
            subscriptions: HashMap::new(),
            pods_listed: None,
            task_counts: HashMap::new(),
            wake_at: None,
            host,
            stores,
        };
        loop {
            driver.step();
            driver.wait().await;
        }
    }

    fn step(&mut self) {
        // The order of these reads keeps the machine's rules. A result, a plan or a finished list is queued after the
        // changes that it rests on, so it is taken before them. A call goes stale before the change that outdates it
        // is queued, so it is taken after them.
        let (results, fleet_readers) = (self.results.1.take(), self.fleet_readers.take());
        let pods_listed = self.pods_listed_anew();
        let changes = self.changes.each_mut().map(|(kind, inbox)| (*kind, inbox.take()));
        let stale_calls = self.stale_calls.1.take();

        let named = changes.iter().flat_map(|(kind, all)| all.iter().map(move |change| (*kind, change)));
        let named: BTreeSet<_> =
            named.filter_map(|(kind, it)| Some((kind, &it.new.as_ref().or(it.old.as_ref())?.name))).collect();
        let before: Vec<_> = named.into_iter().map(|(kind, name)| Before::of(&self.machine, kind, name)).collect();
        let changes =
            changes.into_iter().flat_map(|(kind, all)| all.into_iter().filter_map(move |it| changed(kind, it)));
        let events = changes.chain(pods_listed).chain(stale_calls).chain(results);
        self.wake_at = None;
        for command in self.machine.step(Timestamp::now(), events) {
            self.carry_out(command);
        }
        before.into_iter().for_each(|object| self.onlookers.tell(&self.machine, object));
        fleet_readers.into_iter().for_each(|read| read(self.machine.fleet()));
        self.host.metrics.set_broken_nodes(self.machine.broken_nodes());
        if self.task_counts != *self.machine.task_counts() {
            self.task_counts.clone_from(self.machine.task_counts());
            self.host.metrics.set_tasks(&self.task_counts);
        }
    }

    /// Resolves when there is something for the next step.
    async fn wait(&mut self) {
        let awaits_pods = self.pods_listed != Some(Ok(()));
        let any_input = poll_fn(|context| {
            let has_input = self.results.1.has_any(context)
                || self.stale_calls.1.has_any(context)
                || self.fleet_readers.has_any(context)
                || self.changes.iter_mut().any(|(_, inbox)| inbox.has_any(context));
            if has_input { Poll::Ready(()) } else { Poll::Pending }
        });
        tokio::select! {
            () = any_input => {}
            () = until(self.wake_at) => {}
            _ = tokio::time::timeout(POD_LIST_CHECK, self.stores.pods.synced()), if awaits_pods => {}
        }
    }

    fn pods_listed_anew(&mut self) -> Option<Event> {
        if self.pods_listed == Some(Ok(())) {
            return None;
        }
        let listed = self.stores.pods.unavailable(&Interest::new()).map_or(Ok(()), |cause| Err(cause.0));
        (self.pods_listed.replace(listed.clone()).as_ref() != Some(&listed)).then_some(Event::PodsListed(listed))
    }

    fn carry_out(&mut self, command: Command) {
        let host = &self.host;
        match command {
            Command::Send(id, request) => {
                let (writer, reader, results) = (host.writer.clone(), host.reader.clone(), self.results.0.clone());
                host.term.spawn(async move {
                    let reply = send(&writer, &reader, request).await;
                    if let Err(error) = &reply {
                        tracing::debug!(request = ?id, %error, "a request failed");
                    }
                    let _ = results.send(Event::Replied(id, reply));
                });
            }
            Command::Call(id, job, query) => self.call(id, job, query),
            Command::Forget(id) => drop(self.subscriptions.remove(&id)),
            Command::Publish { job_uid, progress: Some(progress) } => host.progress.publish(&job_uid, &progress),
            Command::Publish { job_uid, progress: None } => host.progress.withdraw(&job_uid),
            Command::Warn { about, reason, message } => {
                host.events.publish_throttled(&about, EventType::Warning, reason, &message)
            }
            Command::Log(entry) => log(&entry),
            Command::WakeAt(time) => self.wake_at = Some(instant(time, MAX_SLEEP)),
        }
    }

    fn call(&mut self, id: CallId, job: Arc<JobRef>, query: Query) {
        let (stale_calls, stale) = (self.stale_calls.0.clone(), Event::Stale(id.clone()));
        let interest = Interest::calling(move || drop(stale_calls.send(stale.clone())));
        self.subscriptions.insert(id.clone(), interest.clone());
        let (host, stores, results) = (self.host.clone(), self.stores.clone(), self.results.0.clone());
        let span = tracing::info_span!(parent: None, "rollout", job_uid = job.uid);
        let answering = async move {
            let answer = match query {
                Query::Job => Answer::Job(job_view(&host, &stores, &job, &interest)),
                Query::StepObject(query) => {
                    let sighting = sighting(&host, &stores, &job, *query, &interest).await;
                    sighting.map_or_else(Answer::Failed, |it| Answer::Sighting(it.into()))
                }
                query => ask_live_plugins(&host, &stores, &job, query, &interest).await,
            };
            let _ = results.send(Event::Answered(id, answer));
        };
        self.host.term.spawn(answering.instrument(span));
    }
}

fn changed(kind: Watched, Change { old, new }: Change) -> Option<Event> {
    let Object { namespace, name, .. } = &**new.as_ref().or(old.as_ref())?;
    let name = namespace.as_ref().map_or_else(|| name.clone(), |namespace| format!("{namespace}/{name}"));
    Some(Event::Changed { kind, name, json: new.map(|object| object.json()) })
}

fn log(entry: &LogEntry) {
    match entry {
        // The task's reason may quote a step's output, so it stays out of the log.
        LogEntry::TaskEnded(task) => {
            let (spec, phase) = (&task.spec, task.phase());
            tracing::info!(job = %spec.job, node = spec.node_name, stage = spec.stage, %phase, "a task ended");
        }
        LogEntry::Ignored { kind, name, error } => tracing::warn!(?kind, name, error, "ignoring an unreadable object"),
    }
}

/// A channel that can be waited on without deciding yet when its messages are taken.
struct Inbox<T> {
    receiver: UnboundedReceiver<T>,
    received: Vec<T>,
}

impl<T> Inbox<T> {
    fn new(receiver: UnboundedReceiver<T>) -> Self {
        Self { receiver, received: Vec::new() }
    }

    fn channel() -> (UnboundedSender<T>, Self) {
        let (sender, receiver) = unbounded_channel();
        (sender, Self::new(receiver))
    }

    /// If it is empty, `context` is woken by the next message.
    fn has_any(&mut self, context: &mut Context<'_>) -> bool {
        if let Poll::Ready(message) = self.receiver.poll_recv(context) {
            self.received.extend(message);
        }
        !self.received.is_empty()
    }

    /// Every message so far. Polling alone would stop when the task's budget is spent, and give only part of a list.
    fn take(&mut self) -> Vec<T> {
        self.received.extend(std::iter::from_fn(|| self.receiver.try_recv().ok()));
        std::mem::take(&mut self.received)
    }
}

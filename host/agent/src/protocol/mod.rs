//! The runner's side of a NodeTask, whatever runs the steps.
//!
//! ```text
//! journal ─▶ claim ─▶ ( journal ─▶ step ─▶ journal )* ─▶ report and release ─▶ forget
//! ```
//!
//! The journal is always ahead of the node, and the API server never ahead of the journal. So after a
//! crash at any point, a runner knows which step may have begun and which results it still owes.

mod entry;
mod outcome;
mod remote;
mod session;
mod watches;
mod worker;

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Weak};

use futures::future::OptionFuture;
use futures::{Stream, StreamExt};
use kube::core::DeserializeGuard;
use kube::runtime::watcher::{self, Event};
use kube::{Client, ResourceExt};
use phasegate_api::NodeTask;
use phasegate_contract::Step;
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use tracing::{Instrument, info, info_span, warn};

pub use entry::{Entry, Started};
pub use outcome::Outcome;
pub(crate) use remote::MAX_RETRY_DELAY;
use remote::RemoteTask;
pub use session::Attempt;
pub(crate) use watches::{MAX_RECORD_RETRY_DELAY, WATCH_SECONDS};
use worker::Worker;

/// What runs the steps: the agent of a real node, or the simulator.
pub trait Executor: Send + Sync + 'static {
    /// Resolves once the task is known to be for this executor's node, by UID, and never otherwise.
    fn serves(&self, task: &NodeTask) -> impl Future<Output = ()> + Send;

    /// Hears of each version of each task, whoever's turn it is. `None` says that the task is gone.
    fn observe(&self, _name: &str, _task: Option<&NodeTask>) {}

    /// Hears that the node's record names no agent.
    fn report_again(&self) {}

    /// Says why this executor could never run the action with this input, as this step of the task.
    fn accepts(&self, task: &NodeTask, step: &Step, action: &str, input: &serde_json::Value) -> Result<(), String>;

    /// Runs a step to its end, or settles one that a crash interrupted.
    fn run(&self, attempt: &Attempt<'_>) -> impl Future<Output = Outcome> + Send;
}

/// What a runner remembers across a crash.
pub trait Journal: Send + Sync + 'static {
    /// Returns only when the entry would survive a loss of power.
    fn save(&self, entry: &Entry) -> io::Result<()>;
    fn remove(&self, entry: &Entry);
}

/// Answers the tasks of one node, or of all, for ever. `unfinished` is what the journal held at start.
pub async fn serve<M: Executor>(
    client: Client,
    node: Option<&str>,
    executor: Arc<M>,
    journal: Arc<dyn Journal>,
    unfinished: Vec<Entry>,
) {
    let mut dispatcher = Dispatcher {
        client: client.clone(),
        executor: executor.clone(),
        journal,
        remotes: HashMap::new(),
        node_locks: HashMap::new(),
        listed: HashSet::new(),
        workers: JoinSet::new(),
    };
    for entry in unfinished {
        dispatcher.start(entry.task.clone(), Some(entry));
    }
    let (record_says, mut may_have_tasks) = watch::channel(true);
    let record = OptionFuture::from(
        node.map(|node| watches::follow_record(&client, node, &record_says, || executor.report_again())),
    );
    let tasks = async {
        for wakes in 0_u64.. {
            dispatcher.run(watches::tasks(&client, node, wakes > 0), &mut may_have_tasks).await;
            let _ = may_have_tasks.wait_for(|may_have| *may_have).await;
        }
    };
    tokio::join!(record, tasks);
}

/// Keeps one worker for each task that has not settled.
struct Dispatcher<M> {
    client: Client,
    executor: Arc<M>,
    journal: Arc<dyn Journal>,
    remotes: HashMap<String, Arc<RemoteTask>>,
    /// For each node, the lock that a disruptive task holds while it runs.
    node_locks: HashMap<String, Weak<Mutex<()>>>,
    /// The UIDs in the list that is being read.
    listed: HashSet<String>,
    workers: JoinSet<String>,
}

impl<M: Executor> Dispatcher<M> {
    /// Returns when the tasks have been listed, none is left, and the host has none either.
    async fn run(
        &mut self,
        events: impl Stream<Item = watcher::Result<Event<DeserializeGuard<NodeTask>>>>,
        may_have_tasks: &mut watch::Receiver<bool>,
    ) {
        let (mut events, mut was_listed) = (std::pin::pin!(events), false);
        while *may_have_tasks.borrow_and_update() || !was_listed || !self.workers.is_empty() {
            tokio::select! {
                Some(event) = events.next() => match event {
                    Ok(event) => {
                        was_listed |= matches!(event, Event::InitDone);
                        self.observe(event);
                    }
                    Err(error) => warn!(%error, "cannot watch tasks; retrying"),
                },
                Some(ended) = self.workers.join_next() => match ended {
                    Ok(uid) => drop(self.remotes.remove(&uid)),
                    // A restart recovers from the journal; carrying on would leave the task claimed for good.
                    Err(error) => std::panic::resume_unwind(error.into_panic()),
                },
                Ok(()) = may_have_tasks.changed() => {}
            }
        }
    }

    fn observe(&mut self, event: Event<DeserializeGuard<NodeTask>>) {
        match event {
            Event::Init => {
                self.listed.clear();
                self.remotes.values().for_each(|remote| remote.list_began());
            }
            Event::InitApply(task) => {
                self.listed.extend(task.uid());
                self.apply(task);
            }
            Event::InitDone => {
                let listed = std::mem::take(&mut self.listed);
                self.remotes.iter().filter(|(uid, _)| !listed.contains(*uid)).for_each(|(_, remote)| remote.deleted());
                info!("watching for tasks");
            }
            Event::Apply(task) => self.apply(task),
            Event::Delete(task) => {
                self.executor.observe(&task.name_any(), None);
                if let Some(remote) = task.uid().and_then(|uid| self.remotes.get(&uid)) {
                    remote.deleted();
                }
            }
        }
    }

    fn apply(&mut self, task: DeserializeGuard<NodeTask>) {
        let name = task.name_any();
        self.executor.observe(&name, task.0.as_ref().ok());
        match task.0 {
            Ok(task) => match task.metadata.uid.as_ref().and_then(|uid| self.remotes.get(uid)) {
                Some(remote) => remote.watched(task),
                None if task.holds_node() => self.start(task, None),
                None => {}
            },
            Err(invalid) => warn!(task = name, error = invalid.error, "cannot read the task; is this agent too old?"),
        }
    }

    fn start(&mut self, task: NodeTask, entry: Option<Entry>) {
        let uid = task.uid().unwrap_or_default();
        let span = info_span!("task", task = task.name_any(), job = task.spec.job.name, node = task.spec.node_name);
        let node_lock = task.spec.disruptive.then(|| {
            let known = self.node_locks.entry(task.spec.node_name.clone()).or_default();
            let node_lock = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&node_lock);
            node_lock
        });
        let remote = Arc::new(RemoteTask::new(self.client.clone(), task, entry.is_none()));
        self.remotes.insert(uid.clone(), remote.clone());
        let worker = Worker { remote, node_lock, executor: self.executor.clone(), journal: self.journal.clone() };
        let work = async move {
            worker.run(entry).await;
            uid
        };
        self.workers.spawn(work.instrument(span));
    }
}

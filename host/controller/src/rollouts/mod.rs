//! The rollout loop: it carries out what [`phasegate_rollout`] decides.
//!
//! ```text
//! job loop ─ ensure ─▶ NodeRollout ─┐                       ┌─ screening, gates ─▶ plugins
//!                 NodeTasks, pods ──┼─▶ Shared ─▶ a Worker ─┼─ dispatch, duties ─▶ NodeTasks, pods, nodes
//!                           Nodes ──┘   (ledger)  per job   └─ report ───────────▶ status, progress
//! ```
//!
//! A worker never waits for a write, and waits for a plugin only on its own behalf.

mod cordons;
mod dispatch;
mod drain;
mod duties;
mod gates;
mod operations;
mod plan;
mod pod_spec;
mod pods;
mod report;
mod screening;
mod shared;
mod teardown;
mod worker;

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Pod};
use parking_lot::{Mutex, MutexGuard};
use phasegate_api::{JobRef, NodeRollout, NodeTask, names};
use phasegate_cluster::{ApiError, Store, kind_of, scope};
use phasegate_rollout::{Board, PROGRESS_BYTES};
use phasegate_sandbox::Scope;
use tokio::sync::Notify;
use tracing::Instrument;

pub use self::plan::frozen_job;
use self::shared::{Shared, Task};
use self::worker::Worker;
use crate::host::Host;

const METRICS_INTERVAL: Duration = Duration::from_millis(500);

pub struct Rollouts {
    host: Arc<Host>,
    stores: Stores,
    shared: Mutex<Shared>,
    /// Some task has changed since the metrics were last set.
    recount: Notify,
    /// Some cordon may be due for lifting.
    sweep: Arc<Notify>,
}

struct Stores {
    nodes: Arc<Store>,
    tasks: Arc<Store>,
    rollouts: Arc<Store>,
    /// Only the pods of pod steps. Nothing else waits for this store.
    pods: Arc<Store>,
}

impl Stores {
    /// What must be known in full before anything starts.
    fn essential(&self) -> [&Arc<Store>; 3] {
        [&self.nodes, &self.tasks, &self.rollouts]
    }

    async fn synced(&self) {
        for store in self.essential() {
            store.synced().await;
        }
    }
}

impl Rollouts {
    pub fn new(host: Arc<Host>) -> Arc<Self> {
        let step_pods = Scope {
            namespace: Some(host.namespace.clone()),
            label_selector: names::label::JOB_UID.into(),
            ..scope(kind_of::<Pod>())
        };
        let stores = Stores {
            nodes: host.cache.store_of::<Node>(),
            tasks: host.cache.store_of::<NodeTask>(),
            rollouts: host.cache.store_of::<NodeRollout>(),
            pods: host.cache.store(&step_pods),
        };
        let shared = Mutex::new(Shared::new(&stores));
        Arc::new(Self { host, stores, shared, recount: Notify::new(), sweep: Arc::default() })
    }

    /// Runs until the term ends.
    pub async fn run(self: Arc<Self>) {
        self.stores.synced().await;
        let route = poll_fn(|context| {
            let mut shared = self.shared.lock();
            while shared.take_change(Some(context)) {}
            self.after_changes(&mut shared);
            std::task::Poll::<()>::Pending
        });
        tokio::join!(route, self.sweep_cordons(), self.count_tasks());
    }

    /// Stops a job's work, because the job is being deleted. The rollout goes once its nodes are released.
    pub async fn interrupt(&self, job: &JobRef) -> Result<(), ApiError> {
        // If the store has not synced yet, the rollout's worker finds out by itself that the job is going.
        match self.stores.rollouts.peek(None, &NodeRollout::name_for(job)).filter(|rollout| !rollout.deleting) {
            Some(rollout) => teardown::delete(&self.host.writer, &rollout).await,
            None => Ok(()),
        }
    }

    /// The shared state, no older than any write of ours that has returned. The essential stores must have synced.
    fn current(self: &Arc<Self>) -> MutexGuard<'_, Shared> {
        let mut shared = self.shared.lock();
        while shared.take_change(None) {}
        self.after_changes(&mut shared);
        shared
    }

    fn after_changes(self: &Arc<Self>, shared: &mut Shared) {
        shared.wake_waiting();
        for (job_uid, waker) in shared.newcomers.drain(..) {
            let span = tracing::info_span!(parent: None, "rollout", job_uid);
            self.host.spawn(Worker::new(self.clone(), job_uid, waker).run().instrument(span));
        }
        let (tasks, nodes) = (std::mem::take(&mut shared.tasks_changed), std::mem::take(&mut shared.nodes_changed));
        if tasks {
            self.recount.notify_one();
        }
        if (tasks || nodes) && shared.fleet.cordoned().next().is_some() {
            self.sweep.notify_one();
        }
    }

    async fn count_tasks(&self) {
        loop {
            self.recount.notified().await;
            let phases: Vec<_> = self.shared.lock().phases.values().copied().collect();
            self.host.metrics.set_tasks(phases.iter().map(ToString::to_string));
            tokio::time::sleep(METRICS_INTERVAL).await;
        }
    }
}

/// Publishes the progress of a job's stored rollout, if it has one, for a host that runs no rollout loop.
pub async fn publish_stored(host: &Arc<Host>, job: &JobRef) {
    let (rollouts, tasks) = (host.cache.store_of::<NodeRollout>(), host.cache.store_of::<NodeTask>());
    rollouts.synced().await;
    let stored = rollouts.peek(None, &NodeRollout::name_for(job));
    let Some(rollout) = stored.and_then(|rollout| rollout.view::<NodeRollout>().ok()) else { return };
    tasks.synced().await;
    let own = tasks.all().into_iter().filter(|task| task.labels.get(names::label::JOB_UID) == Some(&job.uid));
    if let Some(progress) = Board::new(rollout, own.filter_map(Task::read).map(|it| it.task)).progress(PROGRESS_BYTES) {
        host.board.publish(&job.uid, &progress);
    }
}

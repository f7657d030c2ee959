//! The driver of the rollout machine. It does the I/O that [`phasegate_rollout`] asks for, and decides nothing.
//!
//! ```text
//! watches ──────────────┐                    ┌─▶ requests ─▶ API server
//! replies and answers ──┴─▶ Machine::step ───┼─▶ answers ──▶ plugins
//!          ▲                                 └─▶ progress, Events, a timer
//!          └──────── from requests and plugins
//! ```

mod answers;
mod driver;
mod onlookers;
mod requests;
mod step_objects;
mod stores;

use std::sync::Arc;

use phasegate_api::{JobRef, NodeRollout, names};
use phasegate_cluster::{Filter, Interest, Object};
use phasegate_rollout::{Fleet, PROGRESS_BYTES, RolloutState, read_task};
use tokio::sync::{mpsc, oneshot};

pub(crate) use self::answers::edition;
pub use self::answers::{ask_plugins, plugins};
use self::driver::{Driver, FleetReader};
pub use self::requests::send;
use self::stores::Stores;
use crate::host::Host;

/// The job loop's handle on the rollout loop.
pub(crate) struct Rollouts {
    stores: Arc<Stores>,
    fleet_readers: mpsc::UnboundedSender<FleetReader>,
}

impl Rollouts {
    /// The handle, and the loop for the caller to run. The loop never ends.
    pub fn new(host: &Arc<Host>) -> (Arc<Self>, impl Future<Output = ()> + use<>) {
        let (stores, (fleet_readers, receiver)) = (Arc::new(Stores::new(host)), mpsc::unbounded_channel());
        let driver = Driver::run(host.clone(), stores.clone(), receiver);
        (Arc::new(Self { stores, fleet_readers }), driver)
    }

    /// Waits a moment for Nodes, NodeRollouts and NodeTasks to be listed. The error says which of them is not.
    pub async fn listed(&self) -> Result<(), String> {
        self.stores.listed_soon().await
    }

    /// Whether the cache can be trusted about rollouts and tasks. `interest` goes stale when that changes.
    pub fn are_current(&self, interest: &Arc<Interest>) -> bool {
        self.stores.check_current(interest).is_ok()
    }

    /// A job's rollout, if the cache has it.
    pub fn of(&self, job: &JobRef) -> Option<Arc<Object>> {
        self.stores.rollouts.peek(None, &NodeRollout::name_for(job))
    }

    /// A job's rollout, parsed. The cache keeps that form only for a job that has not ended, as ended ones stay for long.
    pub fn read(&self, job: &JobRef, has_ended: bool) -> Option<Arc<NodeRollout>> {
        let rollout = self.of(job)?;
        if has_ended { serde_json::from_str(&rollout.json()).ok() } else { rollout.view().ok() }
    }

    /// Makes `interest` go stale when the job's rollout changes, comes or goes.
    pub fn subscribe(&self, job: &JobRef, interest: &Arc<Interest>) -> Option<Arc<Object>> {
        self.stores.rollouts.get(None, &NodeRollout::name_for(job), interest).ok()?
    }

    /// Whether the job has had a task. If it has not, `interest` goes stale when it gets one.
    pub fn has_tasks(&self, job: &JobRef, interest: &Arc<Interest>) -> bool {
        let labels = format!("{}={}", names::label::JOB_UID, job.uid).parse().unwrap_or_default();
        let filter = Filter { labels, ..Filter::default() };
        let any = |interest: &Arc<Interest>| self.stores.tasks.list(&filter, interest).is_ok_and(|all| !all.is_empty());
        any(&Interest::new()) || any(interest)
    }

    /// Reads the nodes, no older than the cache has them now. `None` if the term has ended.
    pub async fn with_fleet<T: Send + 'static>(&self, read: impl FnOnce(&Fleet) -> T + Send + 'static) -> Option<T> {
        let (sender, receiver) = oneshot::channel();
        self.fleet_readers.send(Box::new(|fleet| drop(sender.send(read(fleet))))).ok()?;
        receiver.await.ok()
    }
}

/// Publishes the progress of a job's stored rollout, if it has one, for a host that runs no rollout loop.
pub async fn publish_stored(host: &Arc<Host>, job: &JobRef) {
    let (rollouts, tasks) = (host.cache.store_of::<NodeRollout>(), host.cache.store_of::<phasegate_api::NodeTask>());
    rollouts.synced().await;
    let stored = rollouts.peek(None, &NodeRollout::name_for(job));
    let Some(rollout) = stored.and_then(|rollout| rollout.view::<NodeRollout>().ok()) else { return };
    tasks.synced().await;
    let own = tasks.all().into_iter().filter(|task| task.labels.get(names::label::JOB_UID) == Some(&job.uid));
    let state = RolloutState::new(rollout, own.filter_map(|task| read_task(&task.json()).ok()));
    if let Some(progress) = state.progress(PROGRESS_BYTES) {
        host.progress.publish(&job.uid, &progress);
    }
}

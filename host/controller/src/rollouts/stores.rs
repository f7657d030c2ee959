//! The watches that feed the rollout machine.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Pod};
use phasegate_api::{NodeRollout, NodeTask, names};
use phasegate_cluster::{Interest, Scope, Store, kind_of, scope};
use phasegate_rollout::Watched;

use crate::host::Host;

/// How long a job's pass waits for the first lists, before it reports that they are missing.
const LIST_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Stores {
    pub nodes: Arc<Store>,
    pub rollouts: Arc<Store>,
    pub tasks: Arc<Store>,
    /// Only the pods of pod steps. Nothing else waits for this store.
    pub pods: Arc<Store>,
}

impl Stores {
    pub fn new(host: &Host) -> Self {
        let step_pods = Scope { label_selector: names::label::JOB_UID.into(), ..scope(kind_of::<Pod>()) };
        Self {
            nodes: host.cache.store_of::<Node>(),
            rollouts: host.cache.store_of::<NodeRollout>(),
            tasks: host.cache.store_of::<NodeTask>(),
            pods: host.cache.store(&step_pods),
        }
    }

    pub fn all(&self) -> [(Watched, &Arc<Store>); 4] {
        [
            (Watched::Node, &self.nodes),
            (Watched::Rollout, &self.rollouts),
            (Watched::Task, &self.tasks),
            (Watched::StepPod, &self.pods),
        ]
    }

    /// Resolves once all that must be known in full, before anything starts, has been listed.
    pub async fn listed(&self) {
        for store in self.essential() {
            store.synced().await;
        }
    }

    pub async fn listed_soon(&self) -> Result<(), String> {
        let _ = tokio::time::timeout(LIST_WAIT, self.listed()).await;
        self.check_current(&Interest::new())
    }

    /// The error says which of the essential watches does not follow the cluster. `interest` goes stale when that changes.
    pub fn check_current(&self, interest: &Arc<Interest>) -> Result<(), String> {
        self.essential().iter().find_map(|store| store.unavailable(interest)).map_or(Ok(()), |cause| Err(cause.0))
    }

    fn essential(&self) -> [&Arc<Store>; 3] {
        [&self.nodes, &self.tasks, &self.rollouts]
    }
}

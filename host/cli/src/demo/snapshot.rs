//! What the cluster says at one moment. All that the demo shows and checks comes from here.

use anyhow::Result;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use phasegate_api::{JobWait, NodeRollout, NodeTask, PluginState, PluginStatus, TaskPhase, names};

use super::stage::Stage;

#[derive(Default)]
pub struct Snapshot {
    pub tasks: Vec<NodeTask>,
    pub plugins: Vec<(String, PluginState)>,
    /// Why a node was left out, if one was.
    pub exclusion: Option<String>,
    job: Option<DynamicObject>,
    waits: Vec<JobWait>,
}

impl Snapshot {
    pub async fn take(stage: &Stage) -> Result<Self> {
        let tasks = Api::<NodeTask>::all(stage.cluster.client());
        let plugins = Api::<PluginStatus>::namespaced(stage.cluster.client(), names::DEFAULT_NAMESPACE);
        let rollouts = Api::<NodeRollout>::all(stage.cluster.client());
        let all = ListParams::default();
        let (tasks, plugins, rollouts, job) = tokio::try_join!(
            tasks.list(&all),
            plugins.list(&all),
            rollouts.list(&all),
            stage.job.api.get_opt(&stage.job.name)
        )?;
        let named = |plugin: PluginStatus| (plugin.name_any(), plugin.status.unwrap_or_default());
        let mut plugins = plugins.items;
        plugins.sort_by_key(|plugin| plugin.creation_timestamp());
        let status = rollouts.into_iter().find_map(|rollout| rollout.status).unwrap_or_default();
        let exclusion = status.excluded.into_iter().next().map(|exclusion| exclusion.reason);
        Ok(Self {
            tasks: tasks.items,
            plugins: plugins.into_iter().map(named).collect(),
            exclusion,
            job,
            waits: status.waits,
        })
    }

    pub fn task(&self, node: &str) -> Option<&NodeTask> {
        self.tasks.iter().find(|task| task.spec.node_name == node)
    }

    pub fn count(&self, phase: TaskPhase) -> usize {
        self.tasks.iter().filter(|task| task.phase() == phase).count()
    }

    pub fn in_flight(&self) -> usize {
        self.tasks.iter().filter(|task| task.holds_node()).count()
    }

    pub fn job_phase(&self) -> &str {
        self.job.as_ref().and_then(|job| job.data["status"]["phase"].as_str()).unwrap_or_default()
    }

    /// Why a guard holds the job, if one does.
    pub fn hold(&self) -> Option<&str> {
        self.waits.iter().find(|wait| !wait.plugin.is_empty()).map(|wait| wait.reason.as_str())
    }

    /// A guard's status, once it reports on this version of its ConfigMap.
    pub fn guard_at(&self, guard: &str, version: &str) -> Option<&PluginState> {
        let guard = self.plugins.iter().find(|(name, _)| name == guard);
        guard.map(|(_, state)| state).filter(|state| state.observed_resource_version == version)
    }
}

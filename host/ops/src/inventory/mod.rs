//! A local copy of all that an overview needs, which watches keep current. A command reads it once, and the page as
//! often as it likes.

mod mirror;
mod rows;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::Client;
use phasegate_api::{NodeRollout, NodeTask, PluginStatus};
use phasegate_install::host_state::HostState;
use phasegate_rollout::RolloutState;

pub use self::mirror::{Extent, Mirror};
pub(crate) use self::rows::{JobRow, NodeRow, RecordRow};
use self::table::Table;
use crate::job::Job;
use crate::kinds::Kinds;

pub struct Inventory {
    client: Client,
    pub host_namespace: String,
    pub host: HostState,
    pub kinds: Arc<Kinds>,
    /// The tables are by name, unless they say otherwise.
    pub(crate) plugins: Table<PluginStatus>,
    /// By the plugin's name, and then by UID.
    jobs: BTreeMap<String, Table<JobRow>>,
    rollouts: Table<NodeRollout>,
    /// By the job's UID and the task's name, with a slash between.
    pub(crate) tasks: Table<NodeTask>,
    pub(crate) nodes: Table<NodeRow>,
    pub(crate) records: Table<RecordRow>,
}

impl Inventory {
    /// What cannot be read now, and so is missing or out of date.
    pub fn problems(&self) -> Vec<String> {
        let own = [
            &self.plugins.problem,
            &self.rollouts.problem,
            &self.tasks.problem,
            &self.nodes.problem,
            &self.records.problem,
        ];
        own.into_iter().chain(self.jobs.values().map(|table| &table.problem)).flatten().cloned().collect()
    }

    /// Whether each list has come or has failed.
    fn is_settled(&self) -> bool {
        let own = [
            self.plugins.is_awaited,
            self.rollouts.is_awaited,
            self.tasks.is_awaited,
            self.nodes.is_awaited,
            self.records.is_awaited,
        ];
        !own.contains(&true) && self.jobs.values().all(|table| !table.is_awaited)
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = &JobRow> {
        self.jobs.values().flat_map(Table::rows).map(Arc::as_ref)
    }

    pub(crate) fn job_by_uid(&self, uid: &str) -> Option<&JobRow> {
        self.jobs.values().find_map(|table| table.get(uid)).map(Arc::as_ref)
    }

    pub(crate) fn job_named(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<&JobRow> {
        let tables = self.kinds.named(kind).into_iter().filter_map(|served| self.jobs.get(&served.plugin));
        let mut rows = tables.flat_map(Table::rows).map(Arc::as_ref);
        rows.find(|row| row.reference.name == name && row.reference.namespace.as_deref() == namespace)
    }

    /// `kind` is any word that kubectl takes for it.
    pub fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<(Job, Option<RolloutState>)> {
        self.job_named(kind, namespace, name).map(|row| self.open(row))
    }

    pub fn tasks_on(&self, node: &str) -> impl Iterator<Item = &NodeTask> {
        self.tasks.rows().map(Arc::as_ref).filter(move |task| task.spec.node_name == node)
    }

    pub(crate) fn rollout_of(&self, job: &JobRow) -> Option<&Arc<NodeRollout>> {
        self.rollouts.get(job.rollout_name.as_ref()?)
    }

    /// The job as a command would have read it. Its rollout's state is whole only under [`Extent::Everything`].
    pub(crate) fn open(&self, row: &JobRow) -> (Job, Option<RolloutState>) {
        let rollout = self.rollout_of(row);
        let job = Job {
            reference: row.reference.clone(),
            served: Some(row.served.as_ref().clone()),
            object: Some(row.object.clone()),
            rollout: rollout.map(|rollout| rollout.as_ref().clone()),
            host: self.host.clone(),
            client: self.client.clone(),
        };
        let tasks = self.tasks.with_prefix(format!("{}/", row.reference.uid)).cloned();
        (job, rollout.map(|rollout| RolloutState::new(rollout.clone(), tasks)))
    }
}

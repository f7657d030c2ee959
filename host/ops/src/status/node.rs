//! One node in a job: its tasks, what it waits for, and who holds it.

use kube::api::ListParams;
use kube::{Api, ResourceExt};
use phasegate_api::{JobRef, JobWait, NodeTask, TaskPhase};
use phasegate_contract::{NodeProgress, Timestamp};
use phasegate_install::request::{failed, list};
use phasegate_rollout::RolloutState;
use serde::Serialize;

use crate::job::{Error, Job, position};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeView {
    pub job: JobRef,
    pub node: NodeProgress,
    pub waits: Vec<JobWait>,
    /// Tasks of any job that are working on the node, or may yet.
    pub held_by: Vec<Holder>,
    pub tasks: Vec<NodeTask>,
}

#[derive(Serialize)]
pub struct Holder {
    pub job: JobRef,
    pub task: String,
    pub phase: TaskPhase,
    pub disruptive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Timestamp>,
}

impl NodeView {
    pub async fn of(job: &Job, state: Option<&RolloutState>, name: &str) -> Result<Self, Error> {
        let state = state.ok_or_else(|| job.why_no_rollout())?;
        position(state, name)?;
        let escaped = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let on_node = ListParams::default().fields(&format!("spec.nodeName={escaped}"));
        let all = list(&Api::<NodeTask>::all(job.client.clone()), on_node).await;
        Self::among(job, state, name, &all.map_err(failed("list the node's tasks"))?)
    }

    /// `on_node` are the node's tasks, of any job.
    pub fn among<'a>(
        job: &Job,
        state: &RolloutState,
        name: &str,
        on_node: impl IntoIterator<Item = &'a NodeTask>,
    ) -> Result<Self, Error> {
        let position = position(state, name)?;
        let holder = |task: &NodeTask| Holder {
            job: task.spec.job.clone(),
            task: task.name_any(),
            phase: task.phase(),
            disruptive: task.spec.disruptive,
            runner: task.claim().map(Into::into),
            deadline: task.spec.deadline,
        };
        let node = state.node(position);
        let is_own = |wait: &&JobWait| wait.subject == name || (wait.subject.is_empty() && state.is_queued(position));
        let waits = state.waits().iter().filter(is_own).cloned().collect();
        let mut tasks: Vec<NodeTask> = state.tasks_of(position).map(|task| NodeTask::clone(task)).collect();
        tasks.iter_mut().for_each(|task| task.metadata.managed_fields = None);
        let held_by = on_node.into_iter().filter(|task| task.locks_node()).map(holder).collect();
        Ok(Self { job: job.reference.clone(), node, waits, held_by, tasks })
    }
}

//! The baseline of an upgrade: the same writes, with no controller, plugin or watch.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use phasegate_api::{HistoryEntry, NodeRecord, NodeRecordSpec, NodeTask, NodeTaskStatus, TaskPhase};
use serde_json::json;

use crate::site::{Site, node_name};

pub const CONCURRENCY: usize = 100;
pub const WORK: Duration = Duration::from_millis(100);

/// What is written to each node's record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Records {
    Untouched,
    /// It is created with the task's result, as for a simulated node.
    Created,
    /// It wakes the node's agent, and then gets the result.
    Patched,
}

/// Create, claim, work, report, for each node. The bodies are those of `model`, a real task that has ended.
pub async fn run(site: &Site, nodes: usize, model: &NodeTask, of_records: Records) -> Result<Duration> {
    let (tasks, records) = (Api::<NodeTask>::all(site.cluster.client()), Api::<NodeRecord>::all(site.cluster.client()));
    let claimed = NodeTaskStatus { phase: TaskPhase::Running, claim: Some("bare".into()), ..Default::default() };
    let report = async |task: NodeTask, status| {
        let patch = json!({"metadata": {"resourceVersion": task.resource_version()}, "status": status});
        tasks.patch_status(&task.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await
    };
    let set = async |node: &str, spec: NodeRecordSpec| {
        records.patch(node, &PatchParams::default(), &Patch::Merge(json!({"spec": spec}))).await.map(drop)
    };
    let work = async |index: usize| {
        let mut task = NodeTask::new(&format!("task-{index}"), model.spec.clone());
        (task.metadata.labels, task.metadata.finalizers) =
            (model.metadata.labels.clone(), model.metadata.finalizers.clone());
        (task.metadata.owner_references, task.spec.node_name) =
            (model.metadata.owner_references.clone(), node_name(index));
        let task = tasks.create(&PostParams::default(), &task).await?;
        if of_records == Records::Patched {
            set(&task.spec.node_name, NodeRecordSpec { has_tasks: Some(true), ..Default::default() }).await?;
        }
        let task = report(task, Some(&claimed)).await?;
        tokio::time::sleep(WORK).await;
        report(task, model.status.as_ref()).await
    };
    let record = async |task: NodeTask| {
        let history = HistoryEntry::of(&task);
        let last = history.as_ref().map(|(_, entry)| entry.summary());
        let spec = NodeRecordSpec { history: history.into_iter().collect(), last, ..Default::default() };
        match of_records {
            Records::Untouched => Ok(()),
            Records::Created => {
                let record = NodeRecord::of_node(&task.spec.node_name, &task.spec.node_uid, spec);
                records.create(&PostParams::default(), &record).await.map(drop)
            }
            Records::Patched => set(&task.spec.node_name, NodeRecordSpec { has_tasks: Some(false), ..spec }).await,
        }
    };
    site.wait_for_task_cache().await?;
    let start = Instant::now();
    let ended = futures::stream::iter(0..nodes).map(work).buffer_unordered(CONCURRENCY);
    ended.try_for_each_concurrent(None, record).await?;
    Ok(start.elapsed())
}

//! Empties a node by eviction. It lists that node's pods each round, so the host caches no workload's pods.

use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use phasegate_api::{NodeTask, NodeTaskStatus};
use phasegate_cluster::{ApiError, Object, kind_of};
use phasegate_contract::{Duration, StepOutcome, truncate};
use serde_json::Value;

use super::duties::{end_step, write_status};
use super::operations::Outcome;
use super::pods::StepPod;
use super::shared::Task;
use crate::host::Host;

const INTERVAL: std::time::Duration = std::time::Duration::from_secs(1);
const CONCURRENT_EVICTIONS: usize = 8;
const PODS_NAMED: usize = 3;
const MIRROR: &str = "kubernetes.io/config.mirror";

/// Evicts what is left, and then ends the step, or says what it waits for and rests.
pub async fn round(host: Arc<Host>, it: Task, deadline: Timestamp, timeout: Duration) -> Outcome {
    let obstacles = match evict_all(&host, &it.task.spec.node_name).await {
        Ok(obstacles) => obstacles,
        Err(error) if error.code() == Some(403) => vec![format!("cannot list the node's pods: {error}")],
        Err(error) => return Err(error),
    };
    let writer = host.writer.clone();
    if obstacles.is_empty() {
        return end_step(writer, it, StepOutcome::Succeeded, "").await;
    }
    let mut summary = obstacles[..obstacles.len().min(PODS_NAMED)].join("; ");
    if obstacles.len() > PODS_NAMED {
        summary += &format!("; and {} more pods", obstacles.len() - PODS_NAMED);
    }
    if Timestamp::now() >= deadline {
        return end_step(
            writer,
            it,
            StepOutcome::Failed,
            &format!("the drain did not end within {timeout}: {summary}"),
        )
        .await;
    }
    let status = it.task.status.clone().unwrap_or_default();
    let reason = truncate(&format!("draining: {summary}"), NodeTask::MAX_MESSAGE_BYTES);
    if status.reason != reason {
        write_status(writer, it, NodeTaskStatus { reason, ..status }).await?;
    }
    tokio::time::sleep(INTERVAL).await;
    Ok(())
}

/// Says of each pod that is still there why it is, those that cannot be evicted first.
async fn evict_all(host: &Arc<Host>, node: &str) -> Result<Vec<String>, ApiError> {
    let on_node = ListParams::default().fields(&format!("spec.nodeName={node}"));
    let mut pods = host.reader.list(&kind_of::<Pod>(), None, on_node).await?;
    pods.retain(|pod| must_leave(&pod.value()) && StepPod::read(pod.clone()).is_none());
    let evictions: Vec<_> = pods.into_iter().map(|pod| evict(host.clone(), pod)).collect();
    let mut left: Vec<_> = futures::stream::iter(evictions).buffered(CONCURRENT_EVICTIONS).collect().await;
    left.sort();
    Ok(left.into_iter().flatten().map(|(_, obstacle)| obstacle).collect())
}

/// Whether the pod is on its way out, and what to say of it.
async fn evict(host: Arc<Host>, pod: Arc<Object>) -> Option<(bool, String)> {
    let name = format!("pod {}/{}", pod.namespace.as_deref().unwrap_or_default(), pod.name);
    match if pod.deleting { Ok(()) } else { host.writer.evict(&pod.reference()).await } {
        Ok(()) => Some((true, format!("{name} is terminating"))),
        Err(error) if error.is_not_found() => None,
        Err(error) => Some((false, format!("{name} cannot be evicted: {error}"))),
    }
}

/// DaemonSet and mirror pods would only come back, and a pod that has ended runs nothing.
fn must_leave(pod: &Value) -> bool {
    let mut owners = pod["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    !owners.any(|owner| owner["kind"] == "DaemonSet" && owner["controller"] == true)
        && pod["metadata"]["annotations"][MIRROR].is_null()
        && !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

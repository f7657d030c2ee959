//! Tells the cluster which agent this node has, once for each start. An idle agent sends nothing further.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::{AgentReport, NodeRecord, NodeRecordSpec};
use phasegate_cluster::{Backoff, describe, status_code};
use phasegate_contract::truncate;
use serde_json::json;

/// Long, because a cluster that 0.1.0 installed refuses every try until it is upgraded.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(3600);

/// Returns once the report is stored.
pub(crate) async fn send(client: Client, node: String, profile: String) {
    let (version, profile) = (env!("CARGO_PKG_VERSION").into(), truncate(&profile, 256));
    let (report, mut backoff) =
        (AgentReport { version, profile, started_at: Timestamp::now() }, Backoff::up_to(MAX_RETRY_DELAY));
    while let Err(error) = store(&client, &node, &report).await {
        let delay = backoff.next_delay();
        if delay > Duration::from_secs(60) {
            tracing::warn!(error = describe(&error), "cannot report this agent's version; tasks run all the same");
        }
        tokio::time::sleep(delay).await;
    }
}

async fn store(client: &Client, node: &str, report: &AgentReport) -> kube::Result<()> {
    let records = Api::<NodeRecord>::all(client.clone());
    let mut agent = json!(report);
    // A merge patch would keep the profile of the last start.
    agent["profile"] = report.profile.as_str().into();
    match records.patch_metadata(node, &PatchParams::default(), &Patch::Merge(json!({"spec": {"agent": agent}}))).await
    {
        Err(error) if status_code(&error) == Some(404) => {}
        other => return other.map(drop),
    }
    let uid = Api::<Node>::all(client.clone()).get_metadata(node).await?.uid().unwrap_or_default();
    let spec = NodeRecordSpec { agent: Some(report.clone()), ..NodeRecordSpec::default() };
    records.create(&PostParams::default(), &NodeRecord::of_node(node, &uid, spec)).await.map(drop)
}

//! Tells the cluster which agent this node has, at its start and when the node's record has been lost.
//! An idle agent sends nothing further.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::{AgentReport, NodeRecord, NodeRecordSpec};
use phasegate_cluster::{Backoff, describe, status_code};
use phasegate_contract::truncate;
use serde_json::json;
use tokio::sync::watch;

use crate::protocol::MAX_RECORD_RETRY_DELAY;

/// Reports now, and again whenever `node_uid` names another Node or none, since the record went with the old one or was deleted.
pub(crate) async fn keep(client: Client, node: String, profile: String, node_uid: watch::Sender<Option<String>>) {
    let (version, profile) = (env!("CARGO_PKG_VERSION").into(), truncate(&profile, 256));
    let (report, mut node_uid) = (AgentReport { version, profile, started_at: Timestamp::now() }, node_uid.subscribe());
    loop {
        node_uid.mark_unchanged();
        let reported_for = send(&client, &node, &report).await;
        while node_uid.changed().await.is_ok() && node_uid.borrow().as_ref() == Some(&reported_for) {}
    }
}

/// Returns once the report is stored, with the UID of the Node that it is for.
async fn send(client: &Client, node: &str, report: &AgentReport) -> String {
    let mut backoff = Backoff::up_to(MAX_RECORD_RETRY_DELAY);
    loop {
        let error = match store(client, node, report).await {
            Ok(uid) => return uid,
            Err(error) => error,
        };
        let delay = backoff.next_delay();
        if delay > Duration::from_secs(60) {
            tracing::warn!(error = describe(&error), "cannot report this agent's version; tasks run all the same");
        }
        tokio::time::sleep(delay).await;
    }
}

async fn store(client: &Client, node: &str, report: &AgentReport) -> kube::Result<String> {
    let records = Api::<NodeRecord>::all(client.clone());
    let mut agent = json!(report);
    // A merge patch would keep the profile of the last start.
    agent["profile"] = report.profile.as_str().into();
    match records.patch_metadata(node, &PatchParams::default(), &Patch::Merge(json!({"spec": {"agent": agent}}))).await
    {
        Err(error) if status_code(&error) == Some(404) => {}
        patched => return Ok(patched?.owner_references().first().map(|owner| owner.uid.clone()).unwrap_or_default()),
    }
    let uid = Api::<Node>::all(client.clone()).get_metadata(node).await?.uid().unwrap_or_default();
    let spec = NodeRecordSpec { agent: Some(report.clone()), ..NodeRecordSpec::default() };
    records.create(&PostParams::default(), &NodeRecord::of_node(node, &uid, spec)).await.map(|_| uid)
}

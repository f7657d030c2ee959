//! The largest status that a job can be made to have.

use futures::StreamExt;
use jiff::Timestamp;
use kube::Api;
use kube::api::{Patch, PatchParams};
use phasegate_api::{NodeRollout, NodeTask};
use serde_json::json;

use super::{Job, UPGRADE, edge_nodes, text};
use crate::harness::{Rig, eventually};

const NODES: usize = 5000;

#[tokio::test]
async fn five_thousand_long_failures_leave_exact_totals_and_a_status_that_etcd_accepts() {
    let rig = &Rig::start("node-upgrade").await;
    let nodes = edge_nodes(rig, "edge-gateway.factory-floor.example.com", NODES, &[]).await;
    let job = Job::start(rig, "doomed", &nodes, "{concurrency: 100%, timeout: 1h, failureTolerance: 0.9999}").await;
    let rollout = job.rollout(|_| true).await;
    let stored: NodeRollout = serde_json::from_value(rollout.clone()).unwrap();
    let (api, stage) = (&Api::<NodeTask>::all(rig.client()), text(&rollout["spec"]["stages"][0]["name"]));
    let fail = |node: &String| {
        let (name, message) = (stored.task_name(node, stage), format!("{node}: {}", "<no space left> ".repeat(250)));
        let result = json!({"name": "Check", "outcome": "Failed", "message": message, "finishedAt": Timestamp::now()});
        let patch = Patch::Merge(json!({"status": {"phase": "Failed", "reason": message, "results": [result]}}));
        async move {
            eventually(&name, async || api.patch_status(&name, &PatchParams::default(), &patch).await.map(drop)).await
        }
    };
    futures::stream::iter(&nodes).for_each_concurrent(16, fail).await;

    assert_eq!(job.ends("Failure").await["totals"]["failed"], NODES);
    let status = &rig.get(UPGRADE, "doomed").await["status"];
    assert!(text(&status["reason"]).contains("5000/5000"), "{}", status["reason"]);
    let entries = status["nodeStatus"].as_array().unwrap();
    assert!(entries.len() > 1000 && entries.iter().all(|entry| !text(&entry["reason"]).is_empty()));
}

//! Tests beside KubeEdge's own cloudcore and edgecore.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod agent;
mod delivery;
mod upstream_jobs;

use crate::harness::Rig;
use crate::kubeedge::text;

/// Waits until the Node says that its edgecore is at this version.
async fn wait_for_version(rig: &Rig, version: &str) {
    let suffix = format!("-kubeedge-{version}");
    rig.wait_for("Node", "edge-1", |node| text(&node["status"]["nodeInfo"]["kubeletVersion"]).ends_with(&suffix)).await;
}

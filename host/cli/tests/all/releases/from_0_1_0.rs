//! A cluster as 0.1.0 left it: a paused rollout, and a guard that holds a job.

use phasegate_api::names::key;
use serde_json::{Value, json};

use super::{assert_results_stand, custom_kinds, name, restore};
use crate::harness::{Rig, SYSTEM, Setup};

/// One of each world: guard, job and node-job.
const PLUGINS: [&str; 3] = ["change-freeze", "kuscia-job", "config-update"];

#[tokio::test]
async fn the_first_releases_cluster_opens_whole_and_its_jobs_go_on() {
    let rig = Rig::with(Setup { plugins: "all", no_host: true, ..Setup::default() }).await;
    let stored = restore(&rig, "0.1.0").await;
    assert_eq!(custom_kinds(&stored).len(), 10);

    // With its ConfigMap spoilt, the guard can come only from its stored revision.
    let guard = format!("{SYSTEM}/change-freeze");
    rig.patch("ConfigMap", &guard, json!({"binaryData": {key::COMPONENT: "AAAA"}})).await;
    rig.start_host().await;
    rig.plugin_refused("change-freeze").await;
    for plugin in PLUGINS {
        let before = &stored.iter().find(|it| it["kind"] == "PluginStatus" && name(it) == plugin).unwrap()["status"];
        let now = match plugin {
            "change-freeze" => rig.get("PluginStatus", &guard).await["status"].take(),
            _ => rig.plugin_ready(plugin).await,
        };
        assert_eq!((&now["digest"], &now["revisions"]), (&before["digest"], &before["revisions"]), "{plugin}");
    }

    rig.simulate("10ms");
    rig.phasegate(&["job", "resume", "configupdatejob/paused"]).await.ok();
    crate::misbehaving::wait_for_hold(&rig, "paused", "stocktaking").await;
    for (kind, job) in [("ConfigUpdateJob", "paused"), ("KusciaJob", "cross-domain/held")] {
        rig.patch(kind, job, json!({"metadata": {"labels": {"example.com/emergency": "true"}}})).await;
    }
    let summary = rig.wait_for_phase("ConfigUpdateJob", "paused", "Completed").await["status"]["summary"].take();
    assert_eq!((&summary["succeeded"], &summary["failed"]), (&json!(2), &json!(1)));
    rig.wait_for_phase("KusciaJob", "cross-domain/held", "Running").await;

    // No work was repeated, and no result has changed.
    let is_task_of_paused = |task: &&Value| task["spec"]["job"]["name"] == "paused";
    assert_eq!(rig.list("NodeTask").await.iter().filter(is_task_of_paused).count(), 3);
    assert_results_stand(&rig, &stored).await;
}

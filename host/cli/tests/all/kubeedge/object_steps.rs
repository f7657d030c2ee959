//! The host's side of object steps, on a real API server. The test writes the one-node jobs' status by hand, so it shows
//! nothing about cloudcore; the tier `real_kubeedge` does that.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use phasegate_api::{NodeTask, NodeTaskSpec};
use phasegate_contract::ObjectRef;
use serde_json::{Value, json};

use super::{PRE_PULL, UPGRADE, actions, annotated, edge_nodes, ended, job, report_version, text};
use crate::harness::{HOST_USER, Rig, SYSTEM, Setup};
use crate::misbehaving::wait_for_hold;
use crate::serve_as::{OURS, THEIRS, define_their_kinds, deliver_through_cloudcore, in_group, install_beside, served};

/// The next one-node job of a kind that has been given its status.
async fn sent(rig: &Rig, kind: &str) -> Value {
    let is_sent = |job: &Value| job["status"]["nodeStatus"][0]["phase"] == "Pending";
    let jobs = rig.wait_for_list(&in_group(kind, THEIRS), |jobs| jobs.iter().any(is_sent)).await;
    jobs.into_iter().find(is_sent).unwrap()
}

async fn report(rig: &Rig, job: &Value, phase: &str, flow: &[(&str, &str)]) {
    let flow = Vec::from_iter(flow.iter().map(|(action, status)| json!({"action": action, "status": status})));
    let entry = json!({"nodeName": job["status"]["nodeStatus"][0]["nodeName"], "phase": phase, "actionFlow": flow});
    let kind = in_group(text(&job["kind"]), THEIRS);
    rig.patch_status(&kind, text(&job["metadata"]["name"]), json!({"nodeStatus": [entry]})).await;
}

fn upgrade(name: &str, node: &str) -> Value {
    served(job(UPGRADE, name, json!({"version": "v1.21.0", "nodeNames": [node]})))
}

async fn pass_check(rig: &Rig) {
    report(rig, &sent(rig, PRE_PULL).await, "Successful", &[("Check", "True"), ("Pull", "True")]).await;
}

#[tokio::test]
async fn an_object_step_is_granted_started_once_followed_and_cleaned_up() {
    let rig = Rig::with(Setup { audit: true, ..Setup::default() }).await;
    define_their_kinds(&rig).await;
    // It serves the group in which the upgrade's pre-pulls are made, and must not take them for its own jobs.
    rig.install("image-prepull").await;
    install_beside(&rig, "node-upgrade").await;
    rig.start_host().await;
    rig.wait_for_plugins().await;
    edge_nodes(&rig, "edge", 3, &[]).await;

    rig.put_config("image-prepull", "{grants: {actions: [check, pull]}, settings: {delivery: cloudcore}}").await;
    assert!(rig.plugin_refused("image-prepull").await.contains("needs serveAs"));
    rig.configure("node-upgrade", "settings: {delivery: cloudcore}").await;
    let first = rig.apply_value(&annotated(upgrade("first", "edge-0"), "rollout", "timeout: 10m")).await;
    wait_for_hold(&rig, "first", "stepObjects").await;
    deliver_through_cloudcore(&rig, "node-upgrade").await;

    pass_check(&rig).await;
    let one_node = sent(&rig, UPGRADE).await;
    assert_eq!(one_node["metadata"]["ownerReferences"][0]["kind"], "NodeTask");
    rig.start_host().await;
    report(&rig, &one_node, "Successful", &[("Check", "True"), ("BackUp", "True"), ("Upgrade", "True")]).await;
    wait_for_hold(&rig, "first", "but shows the version v1.15.0").await;
    report_version(&rig, "edge-0", "v1.21.0").await;
    let entry = ended(&rig, &first).await["nodeStatus"][0].take();
    assert_eq!(actions(&entry), "Check=True WaitingConfirmation=True BackUp=True Upgrade=True");
    assert_eq!((text(&entry["phase"]), text(&entry["currentVersion"])), ("Successful", "v1.21.0"));

    for kind in [PRE_PULL, UPGRADE] {
        rig.wait_for_list(&in_group(kind, THEIRS), <[_]>::is_empty).await;
    }
    let writes = rig.cluster.writes().unwrap();
    let is_start = |name: &str, subresource: &str| name == one_node["metadata"]["name"] && subresource == "status";
    assert_eq!(writes.iter().filter(|it| it.user == HOST_USER && is_start(&it.name, &it.subresource)).count(), 1);
    assert_eq!(rig.list("NodeRollout").await.len(), 1);

    readings_replay(&rig).await;
    work_that_nobody_took_is_withdrawn(&rig).await;
    work_that_may_go_on_keeps_its_node(&rig).await;
    the_plugin_stays_for_its_steps_unless_it_is_removed_by_force(&rig).await;
}

async fn readings_replay(rig: &Rig) {
    let cases = rig.write("recorded.yaml", "");
    rig.phasegate(&["job", "explain", "nodeupgradejob/first", "--record", &cases]).await.ok();
    assert!(std::fs::read_to_string(&cases).unwrap().contains("call: read-step"));
    let report = rig.phasegate(&["plugin", "test", "--plugin", "node-upgrade", &cases]).await.ok();
    assert!(report.contains(" passed, 0 failed"), "{report}");
}

async fn work_that_nobody_took_is_withdrawn(rig: &Rig) {
    rig.apply_value(&upgrade("unwanted", "edge-1")).await;
    pass_check(rig).await;
    sent(rig, UPGRADE).await;
    wait_for_hold(rig, "unwanted", "taskManager.enable").await;
    rig.delete(&in_group(UPGRADE, OURS), "unwanted").await;
    // No garbage collector runs here, so only the host can have deleted it.
    rig.wait_for_list(&in_group(UPGRADE, THEIRS), <[_]>::is_empty).await;
    rig.wait_for_list("NodeTask", |tasks| tasks.iter().all(|task| task["spec"]["job"]["name"] != "unwanted")).await;
}

async fn work_that_may_go_on_keeps_its_node(rig: &Rig) {
    rig.apply_value(&upgrade("frozen", "edge-2")).await;
    pass_check(rig).await;
    report(rig, &sent(rig, UPGRADE).await, "InProgress", &[]).await;
    rig.phasegate(&["job", "cancel", "nodeupgradejob/frozen"]).await.ok();
    wait_for_hold(rig, "frozen", "has sent no report").await;
    rig.apply_value(&upgrade("behind", "edge-2")).await;
    wait_for_hold(rig, "behind", "frozen").await;

    rig.phasegate(&["job", "skip", "nodeupgradejob/frozen", "--node", "edge-2"]).await.ok();
    rig.wait_for_list(&in_group(UPGRADE, THEIRS), <[_]>::is_empty).await;
    sent(rig, PRE_PULL).await;
}

async fn the_plugin_stays_for_its_steps_unless_it_is_removed_by_force(rig: &Rig) {
    pass_check(rig).await;
    report(rig, &sent(rig, UPGRADE).await, "InProgress", &[("Check", "True")]).await;
    wait_for_hold(rig, "behind", "making its backup").await;
    rig.kubectl(&["delete", &in_group(UPGRADE, OURS), "--all"]).await.ok();

    let config_map = format!("{SYSTEM}/node-upgrade");
    let mut config = rig.get("ConfigMap", &config_map).await["data"]["config.yaml"].take();
    config = text(&config).replace(OURS, "elsewhere.example").into();
    let moved = rig
        .phasegate(&["plugin", "push", "node-upgrade", "--config", &rig.write("moved.yaml", text(&config)), "--yes"])
        .await;
    assert!(moved.failed().contains("could not read the object steps that NodeUpgradeJob behind"));

    assert!(rig.phasegate(&["plugin", "remove", "node-upgrade"]).await.ok().contains("NodeUpgradeJob behind"));
    rig.wait_for("PluginStatus", &config_map, |it| it["status"].to_string().contains("Removed")).await;
    let forced = rig.phasegate(&["plugin", "remove", "node-upgrade", "--force"]).await;
    assert!(forced.stderr.contains("node edge-2 was in the middle of NodeUpgradeJob behind"), "{forced:?}");
    assert_eq!(rig.list(&in_group(UPGRADE, THEIRS)).await.len(), 0);
    rig.wait_for_list("NodeTask", <[_]>::is_empty).await;
}

#[tokio::test]
async fn a_forced_removal_deletes_only_the_objects_that_its_tasks_made() {
    let rig = Rig::start("node-upgrade").await;
    rig.kill_host();
    let job = json!({"apiVersion": format!("{THEIRS}/v1alpha2"), "kind": UPGRADE, "name": "gone", "uid": "job"});
    for name in ["noted", "replaced", "unseen", "foreign"] {
        let mut object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        let mut task = json!(NodeTask::new(name, NodeTaskSpec { node_name: name.into(), ..NodeTaskSpec::default() }));
        task["spec"]["job"] = job.clone();
        task["spec"]["steps"] = json!([{"name": "work", "run": {"object": {"object": object}}}]);
        let task_uid = rig.apply_value(&task).await["metadata"]["uid"].take();
        if name == "unseen" {
            let owner = json!({"apiVersion": task["apiVersion"], "kind": "NodeTask", "name": name, "uid": task_uid});
            object["metadata"]["ownerReferences"] = json!([owner]);
        }
        let mut noted = ObjectRef::of(&rig.apply_value(&object).await);
        match name {
            "replaced" => {
                rig.delete("ConfigMap", name).await;
                rig.apply_value(&object).await;
            }
            "unseen" | "foreign" => noted.uid.clear(),
            _ => {}
        }
        rig.patch_status("NodeTask", name, json!({"phase": "Running", "stepObject": noted})).await;
    }

    rig.phasegate(&["plugin", "remove", "node-upgrade", "--force"]).await.ok();
    for (name, is_kept) in [("noted", false), ("replaced", true), ("unseen", false), ("foreign", true)] {
        assert_eq!(!rig.get("ConfigMap", name).await.is_null(), is_kept, "{name}");
    }
}

//! A system that has stopped says so, and one kind's trouble is no other's.

use serde_json::json;

use super::{Job, SILENT, UPGRADE, edge_nodes};
use crate::harness::{Rig, SYSTEM, Writes, eventually};

const NO_HOST: &str = "warning: no host holds the Lease phasegate-system/phasegate";

#[tokio::test]
async fn every_command_says_first_that_no_host_runs_and_explain_names_a_full_etcd() {
    let rig = &Rig::start("node-upgrade").await;
    let job = Job::start(rig, "up", &edge_nodes(rig, "edge", 2, &[SILENT]).await, "").await;
    job.explains(&["It has work out on 1 node"]).await;
    let watch = rig.spawn("watch", &["job", "status", "nodeupgradejob/up", "--watch"]);

    rig.kill_host();
    assert!(job.explains(&[NO_HOST, "It waits for a host"]).await.starts_with(NO_HOST));
    assert!(job.command("status").await.starts_with(NO_HOST));
    eventually("the watch to say so", async || watch.log().contains(NO_HOST)).await;
    let status = rig.phasegate(&["job", "status", "nodeupgradejob/up", "-o", "json"]).await.json();
    assert!(NO_HOST.contains(&status["warnings"][0].as_str().unwrap()[..30]));
    for command in ["plugin list", "plugin inspect node-upgrade --live", "job pause nodeupgradejob/up"] {
        let output = rig.phasegate(&command.split(' ').collect::<Vec<_>>()).await;
        assert!(output.stderr.starts_with(NO_HOST), "{command}: {output:?}");
    }
    let plugin = rig.phasegate(&["plugin", "list", "-o", "json"]).await.json()[0].take();
    assert_eq!((&plugin["state"], &plugin["serving"]), (&json!("NoHost"), &json!(false)));

    rig.start_host().await;
    eventually("the warning to go", async || !job.command("explain").await.contains("warning")).await;
    let etcd = reqwest::Client::builder().no_proxy().build().unwrap();
    let alarm = etcd.post(format!("http://{}/v3/maintenance/alarm", rig.cluster.etcd_address()));
    alarm.json(&json!({"action": "ACTIVATE", "alarm": "NOSPACE"})).send().await.unwrap().error_for_status().unwrap();
    job.explains(&[NO_HOST, "database space exceeded"]).await;
}

#[tokio::test]
async fn explain_names_a_webhook_that_hangs_or_denies_and_roles_that_are_gone() {
    let rig = &Rig::start("node-upgrade").await;
    rig.simulate("10ms");
    let nodes = edge_nodes(rig, "edge", 2, &[]).await;
    let hanging = rig.hang(Writes { group: "phasegate.dev", resource: "nodetasks", condition: "true" }, "Fail").await;
    let condition = "object.spec.job.name == 'denied'";
    rig.deny(Writes { group: "phasegate.dev", resource: "noderollouts/status", condition }, "'not today'").await;

    let hung = Job::start(rig, "hung", &nodes[..1], "").await;
    hung.explains(&["the host cannot create NodeTask hung-edge-0"]).await;
    let denied = Job::start(rig, "denied", &nodes[1..], "").await;
    denied.explains(&["the host cannot update NodeRollout denied-", "not today"]).await;
    rig.delete("ValidatingWebhookConfiguration", "trouble").await;
    rig.delete("ValidatingAdmissionPolicyBinding", "trouble").await;
    drop(hanging);
    tokio::join!(hung.ends("Completed"), denied.ends("Completed"));

    // As Helm removes a plugin.
    let selector = "phasegate.dev/installed-for=node-upgrade";
    rig.kubectl(&["delete", "clusterroles,clusterrolebindings", "-l", selector]).await.ok();
    rig.delete("ConfigMap", &format!("{SYSTEM}/node-upgrade")).await;
    rig.delete(UPGRADE, "hung").await;
    hung.explains(&["forbidden", "install the plugin again", "phasegate plugin remove node-upgrade --force"]).await;
    rig.phasegate(&["plugin", "remove", "node-upgrade", "--force"]).await.ok();
    rig.wait_gone(UPGRADE, "hung").await;
    hung.leaves_nothing().await;
}

#[tokio::test]
async fn a_job_that_may_not_be_written_holds_up_no_younger_one() {
    let rig = &Rig::start("node-upgrade").await;
    rig.simulate("10ms");
    let nodes = edge_nodes(rig, "edge", 1, &[]).await;
    // This leaves no room for the host's own annotations, so the API server refuses its first write.
    let mut full = Job::manifest("a-full", &nodes[..1], "");
    full["metadata"]["annotations"] = json!({"filler": "x".repeat((256 << 10) - 16)});
    let full = Job::create(rig, full).await;
    let _hanging = rig
        .hang(
            Writes {
                group: "operations.kubeedge.io",
                resource: "nodeupgradejobs",
                condition: "oldObject != null && oldObject.metadata.name == 'b-hung'",
            },
            "Fail",
        )
        .await;
    let hung = Job::start(rig, "b-hung", &nodes[..1], "").await;
    let younger = Job::start(rig, "c-younger", &edge_nodes(rig, "silent", 1, &[SILENT]).await, "").await;
    younger.task("silent-0", |_| true).await;
    assert!(full.own("NodeRollout").await.is_empty());
    hung.explains(&["the host cannot patch NodeUpgradeJob b-hung"]).await;
    assert!(!younger.command("explain").await.contains("the host cannot"));
}

#[tokio::test]
async fn writes_that_hang_for_one_kind_delay_no_other() {
    let rig = &Rig::start("node-upgrade,image-prepull").await;
    rig.simulate("10ms");
    rig.configure("image-prepull", "limits: {writesPerSecond: 1000}").await;
    let nodes = edge_nodes(rig, "edge", 1, &[]).await;
    let _hanging = rig
        .hang(
            Writes { group: "operations.kubeedge.io", resource: "imageprepulljobs/status", condition: "true" },
            "Fail",
        )
        .await;
    for index in 0..300 {
        let spec = json!({"imagePrePullTemplate": {"images": ["a"], "nodeNames": ["absent"]}});
        let metadata = json!({"name": format!("pull-{index}")});
        let job = json!({"apiVersion": "operations.kubeedge.io/v1alpha2", "kind": "ImagePrePullJob", "metadata": metadata, "spec": spec});
        rig.apply_value(&job).await;
    }
    let troubles = async || rig.get("Lease", crate::harness::LEASE).await["metadata"]["annotations"].to_string();
    eventually("the writes to hang", async || troubles().await.contains("cannot update ImagePrePullJob")).await;

    // Each write that had to wait for a slot would see a whole batch of the others time out.
    let timed_out = async || {
        crate::host::metric_at(&format!("{}/metrics", rig.host_url()), &[r#"verb="update""#, r#"code="5"#]).await
    };
    let before = timed_out().await;
    Job::start(rig, "on-time", &nodes, "").await.ends("Completed").await;
    assert!(before > 0 && timed_out().await - before <= 512);
}

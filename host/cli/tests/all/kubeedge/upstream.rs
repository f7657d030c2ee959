//! The same paths on KubeEdge's own definitions, and its own examples.

use serde_json::json;

use super::{EDGE, PLUGINS, UPGRADE, column, edge_nodes, ended, job, paths, run, text};
use crate::harness::{HOST_USER, Rig, Setup, upstream};

#[tokio::test]
#[ignore = "needs PHASEGATE_UPSTREAM"]
async fn the_three_kinds_run_on_kubeedges_definitions() {
    let rig = Rig::with(Setup { plugins: PLUGINS, upstream: &["kubeedge"], audit: true, ..Setup::default() }).await;
    rig.simulate("20ms");
    edge_nodes(&rig, "fleet", 2, &[("node-role.kubernetes.io/agent", "")]).await;
    rig.node("edgenode1", &[EDGE, ("phasegate.dev/simulated", "true")]).await;
    for (file, nodes) in [("nodeupgradejob", 2), ("imageprepulljob", 1), ("configupdatejob", 2)] {
        let file = upstream("kubeedge").join(format!("examples/{file}.yaml")).display().to_string();
        let status = ended(&rig, &rig.kubectl(&["apply", "-f", &file, "-o", "json"]).await.json()).await;
        assert_eq!((text(&status["phase"]), column(&status, "phase")), ("Completed", vec!["Successful"; nodes]));
        assert!(status["summary"].is_null(), "the definition is KubeEdge's, which has no summary");
    }
    paths::all(&rig).await;

    let getter = json!({"value": format!("sha256:{}", "a".repeat(64))});
    let mut old =
        job(UPGRADE, "old", json!({"version": "v1.21.0", "nodeNames": ["fleet-0"], "imageDigestGatter": getter}));
    old["apiVersion"] = "operations.kubeedge.io/v1alpha1".into();
    rig.kubectl_with_input(&["create", "-f", "-"], &old.to_string()).await.ok();
    let status = ended(&rig, &old).await;
    assert!(text(&status["reason"]).contains("holds no digest"), "a dropped digest must not pass unverified: {status}");

    a_waiting_job_is_not_rewritten_after_a_restart(&rig).await;
}

/// The stored status lacks fields that the plugin writes, which must not look like a change.
async fn a_waiting_job_is_not_rewritten_after_a_restart(rig: &Rig) {
    let spec = json!({"version": "v1.23.0", "nodeNames": ["fleet-0"], "requireConfirmation": true});
    rig.apply_value(&job(UPGRADE, "waiting", spec)).await;
    let waits = |job: &serde_json::Value| column(&job["status"], "reason").concat().contains("wait");
    rig.wait_for(UPGRADE, "waiting", |job| job["status"]["phase"] == "InProgress" && waits(job)).await;
    rig.stop_host().await;
    let writes = || {
        let all = rig.cluster.writes().expect("the audit log can be read");
        all.iter().filter(|it| it.user == HOST_USER && it.name == "waiting" && it.subresource == "status").count()
    };
    let before = writes();
    assert!(before > 0);
    rig.start_host().await;
    let later = job(UPGRADE, "later", json!({"version": "v1.23.0", "nodeNames": ["fleet-1"]}));
    assert_eq!(run(rig, later).await["phase"], "Completed");
    assert_eq!(writes(), before);
}

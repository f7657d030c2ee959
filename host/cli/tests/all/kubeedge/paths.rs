//! What must hold on our definitions and on KubeEdge's alike. Each scenario has nodes of its own.

use serde_json::{Value, json};

use super::{
    FAIL, PRE_PULL, UPDATE, UPGRADE, actions, annotated, column, edge_nodes, ended, job, report_version, run, text,
};
use crate::harness::Rig;

pub async fn all(rig: &Rig) {
    tokio::join!(
        each_node_of_a_mixed_upgrade_has_its_own_result(rig),
        an_invalid_job_fails_alone_with_its_reason(rig),
        a_staged_upgrade_keeps_its_barrier_and_its_filter(rig),
        a_pre_pull_reports_each_image(rig),
        a_failed_update_rolls_back_and_stops_the_job(rig),
        a_silent_node_times_out_and_the_queue_behind_it_does_not(rig),
    );
    an_upgrade_and_an_update_take_one_node_in_turn(rig).await;
}

async fn each_node_of_a_mixed_upgrade_has_its_own_result(rig: &Rig) {
    edge_nodes(rig, "good.site", 3, &[]).await;
    edge_nodes(rig, "bad", 1, &[(FAIL, "Upgrade")]).await;
    report_version(rig, "good.site-1", "v1.21.0").await;
    rig.set_node_ready("good.site-2", false).await;
    rig.node("cloud", &[("node-role.kubernetes.io/edge", "yes")]).await;
    let phases = rig.record(UPGRADE).await;

    let names = ["good.site-0", "absent", "cloud", "good.site-2", "good.site-1", "good.site-0", "bad-0"];
    let token =
        json!({"amd64": format!("sha256:{}", "b".repeat(64)), "registryAPI": {"host": "h", "token": "s3cr3t-token"}});
    let spec = json!({"version": "v1.21.0", "nodeNames": names, "imageDigestGatter": token});
    let status = run(rig, job(UPGRADE, "mixed", spec)).await;

    assert_eq!(status["reason"], "the number of failed nodes is 4/5, which exceeds the failure tolerance threshold");
    assert_eq!(column(&status, "phase"), ["Successful", "Failure", "Failure", "Failure", "Successful", "Failure"]);
    let reasons = [
        "",
        "failed to get node, err: Node \"absent\" not found",
        "the node is not an edge node",
        "the node is not ready",
        "the node is already at version v1.21.0",
        "rolled back: simulated failure of Upgrade",
    ];
    assert_eq!(column(&status, "reason"), reasons);
    let (good, bad) = (&status["nodeStatus"][0], &status["nodeStatus"][5]);
    assert_eq!(actions(good), "Check=True WaitingConfirmation=True BackUp=True Upgrade=True");
    assert_eq!(
        [&good["historicVersion"], &good["currentVersion"], &good["state"]],
        ["v1.15.0", "v1.21.0", "Successful"]
    );
    assert_eq!(actions(bad), "Check=True WaitingConfirmation=True BackUp=True Upgrade=False RollBack=True");
    assert_eq!(bad["currentVersion"], "v1.15.0");

    let mut seen = phases.values("mixed", "/status/phase").await;
    seen.retain(|phase| !phase.is_empty());
    assert_eq!(seen, ["Init", "InProgress", "Failure"]);
    for status in phases.changes().await.iter().map(|change| &change.object["status"]) {
        assert!(
            status["phase"] != "Init" || !column(status, "phase").contains(&"Pending"),
            "a cloudcore would deliver {status}"
        );
    }
    let ours = json!([rig.list("NodeRollout").await, rig.list("NodeTask").await]);
    assert!(!format!("{ours}{}", rig.host_log()).contains("s3cr3t-token"));
}

async fn an_invalid_job_fails_alone_with_its_reason(rig: &Rig) {
    let version = "v1.21.0";
    let registry_only = json!({"registryAPI": {"host": "h", "token": "t0ken-value"}});
    let cases = [
        (UPGRADE, json!({"image": "kubeedge/installation-package"}), "set the field version"),
        (UPGRADE, json!({"version": version, "nodeNames": ["a"], "labelSelector": {}}), "at the same time"),
        (
            UPGRADE,
            json!({"version": version, "labelSelector": {"matchLabels": {"no": "one"}}}),
            "no nodes were matched",
        ),
        (UPGRADE, json!({"version": version, "nodeNames": ["a"], "imageDigestGatter": registry_only}), "registryAPI"),
        (PRE_PULL, json!({"images": ["busybox"], "nodeNames": ["a"], "imageSecrets": "x"}), "pull secret format"),
        (UPDATE, json!({"updateFields": {"a": "b"}, "nodeNames": ["a"], "failureTolerate": "lots"}), "failureTolerate"),
    ];
    for (index, (kind, spec, cause)) in cases.into_iter().enumerate() {
        let status = run(rig, job(kind, &format!("invalid-{index}"), spec)).await;
        assert!(status["phase"] == "Failure" && text(&status["reason"]).contains(cause), "{cause}: {status}");
    }

    // Without kubectl's own check, KubeEdge's definition drops the field.
    let slip = job(UPGRADE, "invalid-slip", json!({"version": version, "nodes": ["a"]}));
    rig.kubectl_with_input(&["create", "--validate=false", "-f", "-"], &slip.to_string()).await.ok();
    let status = ended(rig, &slip).await;
    assert!(text(&status["reason"]).contains("nodeNames"), "{status}");
    assert!(!rig.list("NodeTask").await.iter().any(|task| text(&task["spec"]["job"]["name"]).starts_with("invalid-")));

    rig.delete(UPGRADE, "invalid-slip").await;
    rig.wait_gone(UPGRADE, "invalid-slip").await;
}

async fn a_staged_upgrade_keeps_its_barrier_and_its_filter(rig: &Rig) {
    let mut names = edge_nodes(rig, "staged", 4, &[]).await;
    report_version(rig, "staged-2", "v1.22.0").await;
    rig.set_node_ready("staged-3", false).await;
    names.extend(edge_nodes(rig, "staged-full", 1, &[(FAIL, "Check")]).await);
    let tasks = rig.record("NodeTask").await;

    let spec = json!({"version": "v1.21.0", "nodeNames": names, "failureTolerate": "0.5"});
    let mut staged = annotated(job(UPGRADE, "staged", spec), "staged", "true");
    staged["apiVersion"] = "operations.kubeedge.io/v1alpha1".into();
    let status = run(rig, staged).await;
    assert_eq!([&status["phase"], &status["state"]], ["Completed", "Successful"]);
    assert_eq!(column(&status, "nodeName"), ["staged-0", "staged-1", "staged-full-0"]);
    assert_eq!(column(&status, "state"), ["Successful", "Successful", "Failed"]);

    let mut order = Vec::new();
    for change in tasks.changes().await.iter().filter(|change| change.object["spec"]["job"]["name"] == "staged") {
        order.push(text(&change.object["spec"]["stage"]).to_owned());
    }
    order.dedup();
    assert_eq!(order, ["init", "check", "backup", "upgrade"]);
}

async fn a_pre_pull_reports_each_image(rig: &Rig) {
    let names =
        [edge_nodes(rig, "pull", 1, &[]).await, edge_nodes(rig, "pull-bad", 1, &[(FAIL, "Pull")]).await].concat();
    let spec = json!({"images": ["busybox", "nginx:1.27"], "nodeNames": names, "failureTolerate": "0.5"});
    let status = run(rig, job(PRE_PULL, "pull", spec)).await;
    assert_eq!([&status["phase"], &status["state"]], ["Completed", "Successful"]);
    assert_eq!(actions(&status["nodeStatus"][0]), "Check=True Pull=True");
    assert_eq!(status["nodeStatus"][0]["imageStatus"][1], json!({"image": "nginx:1.27", "status": "True"}));
    assert_eq!(status["nodeStatus"][1]["imageStatus"][0]["status"], "False");
    let legacy = &status["status"][1];
    assert_eq!([&legacy["nodeStatus"]["state"], &legacy["imageStatus"][0]["state"]], ["Failed", "Failed"]);

    let spec = json!({"images": ["busybox"], "nodeNames": ["pull-0"], "imageSecrets": "shop/registry"});
    rig.apply_value(&job(PRE_PULL, "ungranted", spec)).await;
    let names_the_grant = |rollout: &Value| rollout["status"]["waits"].to_string().contains("shop/registry");
    rig.wait_for_list("NodeRollout", |rollouts| rollouts.iter().any(names_the_grant)).await;
    rig.delete(PRE_PULL, "ungranted").await;
}

async fn a_failed_update_rolls_back_and_stops_the_job(rig: &Rig) {
    let names =
        [edge_nodes(rig, "conf-bad", 1, &[(FAIL, "Update")]).await, edge_nodes(rig, "conf", 1, &[]).await].concat();
    let status = run(rig, job(UPDATE, "update", json!({"updateFields": {"a.b": "1"}, "nodeNames": names}))).await;
    assert_eq!(status["reason"], "the number of failed nodes is 1/2, which exceeds the failure tolerance threshold");
    assert_eq!(actions(&status["nodeStatus"][0]), "Check=True BackUp=True Update=False RollBack=True");
    let queued = &status["nodeStatus"][1];
    assert_eq!((actions(queued).as_str(), text(&queued["phase"])), ("", "Failure"));
    assert!(text(&queued["reason"]).contains("stopped before"), "{queued}");
}

async fn a_silent_node_times_out_and_the_queue_behind_it_does_not(rig: &Rig) {
    let silent = edge_nodes(rig, "silent", 1, &[("phasegate.dev/simulate-silent", "true")]).await;
    let names = [silent, edge_nodes(rig, "queued", 1, &[]).await].concat();
    let spec = json!({"updateFields": {"a": "1"}, "nodeNames": names, "timeoutSeconds": 10, "failureTolerate": "0.5"});
    let status = run(rig, job(UPDATE, "timeout", spec)).await;
    assert_eq!(column(&status, "phase"), ["Unknown", "Successful"]);
    assert_eq!([text(&status["phase"]), column(&status, "reason")[0]], ["Completed", "The node task has timed out"]);
}

async fn an_upgrade_and_an_update_take_one_node_in_turn(rig: &Rig) {
    let names = edge_nodes(rig, "shared", 1, &[]).await;
    let tasks = rig.record("NodeTask").await;
    let upgrade = job(UPGRADE, "first", json!({"version": "v1.21.0", "nodeNames": names, "requireConfirmation": true}));
    rig.apply_value(&upgrade).await;
    let confirming = |job: &Value| actions(&job["status"]["nodeStatus"][0]) == "Check=True WaitingConfirmation=True";
    assert_eq!(rig.wait_for(UPGRADE, "first", confirming).await["status"]["nodeStatus"][0]["phase"], "InProgress");

    let update = rig.apply_value(&job(UPDATE, "second", json!({"updateFields": {"a": "1"}, "nodeNames": names}))).await;
    let is_held =
        |it: &Value| it["spec"]["job"]["name"] == "second" && text(&it["status"]["message"]).contains("first");
    rig.wait_for_list("NodeRollout", |rollouts| rollouts.iter().any(is_held)).await;
    rig.phasegate(&["job", "approve", "nodeupgradejob/first", "--node", "shared-0"]).await.ok();

    assert_eq!([&ended(rig, &upgrade).await["phase"], &ended(rig, &update).await["phase"]], ["Completed"; 2]);
    let at_work = |task: &Value| task["spec"]["nodeName"] == "shared-0" && task["status"]["phase"] != "Succeeded";
    assert_eq!(tasks.most_at_once(at_work).await, 1);
}

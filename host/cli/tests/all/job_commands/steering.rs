//! Status, explain and the controls, on node jobs.

use serde_json::json;

use super::{assert_has, job_command, of_nodes, until_it_says};
use crate::harness::Rig;
use crate::kubeedge::{FAIL, UPGRADE, annotated, column, edge_nodes, ended, job, text};

#[tokio::test]
async fn an_operator_sees_and_steers_node_jobs() {
    let rig = Rig::start("node-upgrade").await;
    rig.simulate("20ms");
    tokio::join!(canaries_pause_skip_and_retry(&rig), confirm_and_cancel(&rig), mistakes_are_named(&rig));
    super::waves::waves_are_shown_and_set_within_bounds(&rig).await;
    a_node_that_never_reports_is_released_after_its_job_is_deleted(&rig).await;
}

async fn canaries_pause_skip_and_retry(rig: &Rig) {
    let names = [edge_nodes(rig, "a", 3, &[]).await, edge_nodes(rig, "bad", 2, &[(FAIL, "Upgrade")]).await].concat();
    let spec = json!({"version": "v2.0.0", "nodeNames": names, "concurrency": 5, "failureTolerate": "0.25"});
    rig.apply_value(&annotated(job(UPGRADE, "up", spec), "rollout", "canary: {approval: true}")).await;
    let mut watch = rig.spawn("watch", &["job", "status", "NodeUpgradeJob", "up", "--watch"]);

    until_it_says(rig, "explain nodeupgradejobs/up", "phasegate job approve nodeupgradejob/up").await;
    crate::harness::eventually("the watch to start", async || watch.log().contains("a-0 Succeeded")).await;
    assert_has(&job_command(rig, "retry nodeupgradejob/up").await.failed(), &["has not ended"]);
    assert_has(&job_command(rig, "pause nodeupgradejob/up").await.ok(), &["NodeUpgradeJob up paused"]);
    assert_has(&job_command(rig, "approve nodeupgradejob/up").await.ok(), &["approved past its canaries"]);
    assert_has(&job_command(rig, "skip nodeupgradejob/up --node a-0").await.failed(), &["already ended as Succeeded"]);
    assert_has(&job_command(rig, "skip nodeupgradejob/up --node a-9").await.failed(), &["has no node \"a-9\""]);
    job_command(rig, "skip nodeupgradejob/up --node a-2").await.ok();

    until_it_says(rig, "status nodeupgradejob/up", "1 succeeded, 1 skipped, 3 pending").await;
    assert_has(&job_command(rig, "explain nodeupgradejob/up").await.ok(), &["paused", "phasegate job resume"]);
    job_command(rig, "resume nodeupgradejob/up").await.ok();

    let failures = "2 nodes: rolled back: simulated failure of Upgrade bad-0, bad-1";
    crate::harness::eventually("the watch to end", async || watch.check_running().is_err()).await;
    assert_eq!(watch.wait().await.expect("it has ended").code(), Some(1));
    assert_has(&watch.log(), &["waiting: ", "a-1 Succeeded", "NodeUpgradeJob up: Failure", failures]);
    assert!(!watch.log().contains('\u{1b}'));
    assert_eq!(job_command(rig, "status nodeupgradejob/up -w").await.code, Some(1));
    let status = job_command(rig, "status nodeupgradejobs.operations.kubeedge.io/up -o json").await.json();
    assert_eq!(of_nodes(&status, "state"), ["Succeeded", "Succeeded", "Skipped", "Failed", "Failed"]);
    let node = job_command(rig, "status nodeupgradejob/up --node bad-0").await.ok();
    assert_has(&node, &["Upgrade Failed", "| simulated failure of Upgrade", "RollBack Succeeded", "Held by no job"]);
    assert_has(&job_command(rig, "pause nodeupgradejob/up").await.failed(), &["has already ended"]);

    for name in ["bad-0", "bad-1"] {
        rig.patch("Node", name, json!({"metadata": {"labels": {FAIL: null}}})).await;
    }
    assert_has(&job_command(rig, "retry nodeupgradejob/up --dry-run").await.ok(), &["name: up-retry-1"]);
    assert_has(&job_command(rig, "retry nodeupgradejob/up").await.ok(), &["up-retry-1 created for bad-0, bad-1"]);
    assert_has(&job_command(rig, "retry nodeupgradejob/up").await.failed(), &["exists already"]);
    job_command(rig, "approve nodeupgradejob/up-retry-1 --all").await.ok();
    assert_has(&job_command(rig, "status nodeupgradejob/up-retry-1 -w").await.ok(), &["2 nodes: 2 succeeded"]);
    assert_has(&job_command(rig, "retry nodeupgradejob/up-retry-1").await.failed(), &["no node of"]);
}

async fn confirm_and_cancel(rig: &Rig) {
    edge_nodes(rig, "c", 3, &[("site", "c")]).await;
    let spec =
        json!({"version": "v2.0.0", "labelSelector": {"matchLabels": {"site": "c"}}, "requireConfirmation": true});
    let careful = rig.apply_value(&job(UPGRADE, "careful", spec)).await;
    let node = until_it_says(rig, "status nodeupgradejob/careful --node c-0", "Awaiting approval").await;
    assert_has(&node, &["Held by NodeUpgradeJob careful", "claimed by"]);
    assert_has(&job_command(rig, "approve nodeupgradejob/careful").await.ok(), &["approved for c-0"]);

    until_it_says(rig, "status nodeupgradejob/careful --node c-1", "Awaiting approval").await;
    job_command(rig, "cancel nodeupgradejob/careful --reason wrong-version").await.ok();
    let status = ended(rig, &careful).await;
    assert_eq!(
        (text(&status["reason"]), column(&status, "phase")),
        ("wrong-version", vec!["Successful", "Failure", "Failure"])
    );

    assert_has(&job_command(rig, "retry nodeupgradejob/careful").await.failed(), &["--unfinished also takes 2 nodes"]);
    let copy = job_command(rig, "retry nodeupgradejob/careful --unfinished --dry-run -o json").await.json();
    assert_eq!(copy["spec"], json!({"version": "v2.0.0", "nodeNames": ["c-1", "c-2"], "requireConfirmation": true}));
}

async fn mistakes_are_named(rig: &Rig) {
    ended(rig, &rig.apply_value(&job(UPGRADE, "invalid", json!({}))).await).await;
    assert_has(
        &job_command(rig, "explain nodeupgradejob/invalid").await.ok(),
        &["It has failed: set the field version"],
    );
    for (words, message) in [
        ("status nodeupgradjob/up", "did you mean nodeupgradejob?"),
        ("status nodeupgradejob/absent", "there is no NodeUpgradeJob absent"),
        ("status up", "write the job as KIND/up"),
        ("status nodeupgradejob/../nodes", "is not a valid name"),
        ("cancel nodeupgradejob/invalid", "ended without a rollout"),
    ] {
        assert_has(&job_command(rig, words).await.failed(), &[message]);
    }
}

async fn a_node_that_never_reports_is_released_after_its_job_is_deleted(rig: &Rig) {
    let names = edge_nodes(rig, "lost", 1, &[]).await;
    rig.apply_value(&job(
        UPGRADE,
        "lost",
        json!({"version": "v2.0.0", "nodeNames": names, "requireConfirmation": true}),
    ))
    .await;
    until_it_says(rig, "status nodeupgradejob/lost --node lost-0", "Awaiting approval").await;
    let status = job_command(rig, "status nodeupgradejob/lost -o json").await.json();
    let rollout = text(&status["rollout"]["name"]);
    rig.stop_simulating();
    rig.delete(UPGRADE, "lost").await;
    rig.wait_gone(UPGRADE, "lost").await;

    assert_has(
        &job_command(rig, "status nodeupgradejob/lost").await.failed(),
        &[&format!("noderollout/{rollout} remains")],
    );
    let holds = |task: &serde_json::Value| task["spec"]["nodeName"] == "lost-0" && task["status"]["claim"].is_string();
    assert!(rig.list("NodeTask").await.iter().any(holds));
    job_command(rig, &format!("skip NodeRollout/{rollout} --node lost-0")).await.ok();
    rig.wait_for_list("NodeTask", |tasks| !tasks.iter().any(holds)).await;
}

//! A rollout from plan to deletion, and what an operator can do to it on the way.

use phasegate_api::names::label;
use serde_json::{Value, json};

use super::{Job, SILENT, UPGRADE, assert_holds, edge_nodes, relabel, text};
use crate::harness::{HOST_USER, History, Rig, Setup};

#[tokio::test]
async fn rollouts_run_stop_and_clean_up() {
    let rig = &Rig::with(Setup { plugins: "node-upgrade", audit: true, ..Setup::default() }).await;
    let tasks = &rig.record("NodeTask").await;
    rig.simulate("50ms");
    tokio::join!(
        a_node_costs_the_host_one_write(rig, tasks),
        nodes_that_get_no_task_each_have_a_reason(rig),
        a_silent_node_times_out_and_the_others_run(rig, tasks),
        too_many_failures_cancel_the_queue(rig, tasks),
        a_refused_policy_fails_the_job_without_a_rollout(rig),
        a_timed_out_claim_locks_its_node_until_it_is_skipped(rig),
        the_wait_for_approval_is_not_timed(rig),
    );
    tokio::join!(
        pause_skip_and_cancel(rig, tasks),
        a_deleted_task_is_not_repeated(rig, tasks),
        a_deleted_rollout_is_not_repeated(rig, tasks),
        a_deleted_job_does_not_wait_for_its_agent(rig, tasks),
        a_deleted_node_fails_alone(rig),
        a_stage_waits_for_the_one_before(rig, tasks),
    );
}

async fn a_node_costs_the_host_one_write(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "plain", 8, &[]).await;
    let job = Job::start(rig, "plain", &[&nodes[..], &nodes[..2]].concat(), "concurrency: 25%").await;
    let rollout = job.rollout(|_| true).await;
    let name = format!("noderollout/{}", text(&rollout["metadata"]["name"]));
    for condition in ["--for=condition=Complete", "--for=condition=Succeeded"] {
        rig.kubectl(&["wait", condition, "--timeout=120s", &name]).await.ok();
    }
    assert_eq!(job.ends("Completed").await["totals"]["succeeded"], 8);
    assert_eq!((job.most_in_flight(tasks).await, job.dispatched(tasks).await.len()), (2, 8));
    let table = rig.kubectl(&["get", &name, "--no-headers"]).await.ok();
    assert_eq!(table.split_whitespace().collect::<Vec<_>>()[1..8], [UPGRADE, "plain", "Succeeded", "8", "0", "8", "0"]);

    let writes = rig.cluster.writes().unwrap();
    let updates =
        writes.iter().filter(|it| it.resource == "nodetasks" && it.name.starts_with("plain-") && it.verb != "create");
    assert_eq!(updates.filter(|write| write.user == HOST_USER).count(), 0);
    job.delete().await;
    job.leaves_nothing().await;
}

async fn nodes_that_get_no_task_each_have_a_reason(rig: &Rig) {
    let mut nodes = edge_nodes(rig, "mixed", 2, &[]).await;
    rig.set_node_ready("mixed-1", false).await;
    rig.node("mixed.cloud", &[]).await;
    nodes.splice(0..0, ["mixed-absent".into(), "mixed.cloud".into()]);
    let job = Job::start(rig, "mixed", &nodes, "").await;
    let status = job.ends("Failure").await;
    assert_eq!((&status["totals"]["rejected"], &status["totals"]["succeeded"]), (&json!(3), &json!(1)));
    for (node, words) in
        [("mixed-absent", "failed to get node"), ("mixed.cloud", "not an edge"), ("mixed-1", "not ready")]
    {
        assert_holds(&job.entry(node).await["reason"], words);
    }
    assert_eq!(job.own("NodeTask").await.len(), 1);
}

async fn a_silent_node_times_out_and_the_others_run(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "silent", 3, &[SILENT]).await;
    let job = Job::start(rig, "silent", &nodes, "{timeout: 5s, failureTolerance: 1}").await;
    assert_eq!(job.waits_for("has not picked up").await["subject"], "silent-0");
    assert_holds(&job.task_in("silent-0", "TimedOut").await["status"]["reason"], "within 5s");
    relabel(rig, "silent-0", label::SIMULATE_SILENT, "false").await;
    for node in &nodes[1..] {
        job.finish(node, "Succeeded").await;
    }
    assert_eq!(job.ends("Completed").await["totals"]["unknown"], 1);
    assert_eq!(job.task_in("silent-0", "TimedOut").await["status"]["results"], Value::Null);
    assert_eq!((job.most_in_flight(tasks).await, job.dispatched(tasks).await), (1, nodes));
}

async fn too_many_failures_cancel_the_queue(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "tolerance", 8, &[SILENT]).await;
    let job = Job::start(rig, "tolerance", &nodes, "{concurrency: 2, failureTolerance: 0.125}").await;
    job.claim(&nodes[0]).await;
    job.finish(&nodes[1], "Failed").await;
    job.finish(&nodes[2], "Failed").await;
    job.rollout(|status| status["phase"] == "Stopping").await;
    assert_eq!(job.task_in(&nodes[0], "Running").await["spec"]["cancel"], Value::Null);
    job.finish(&nodes[0], "Succeeded").await;
    let status = job.ends("Failure").await;
    assert_eq!(
        (text(&status["conclusion"]["ending"]), &status["totals"]["cancelled"]),
        ("ToleranceExceeded", &json!(5))
    );
    assert_eq!(job.dispatched(tasks).await.len(), 3);
}

async fn a_refused_policy_fails_the_job_without_a_rollout(rig: &Rig) {
    let job = Job::start(rig, "typo", &edge_nodes(rig, "typo", 1, &[]).await, "concurency: 2").await;
    assert_eq!(job.ends("Failure").await, Value::Null);
    assert_holds(&rig.get(UPGRADE, "typo").await["status"]["reason"], "concurrency");
}

async fn a_timed_out_claim_locks_its_node_until_it_is_skipped(rig: &Rig) {
    let nodes = edge_nodes(rig, "locked", 1, &[SILENT]).await;
    let first = Job::start(rig, "locked-first", &nodes, "").await;
    first.claim("locked-0").await;
    // The job ends once the node counts as silent, which without a Lease takes 40 s.
    phasegate_testbed::nodes::heartbeat(&rig.client(), "locked-0", 1).await.unwrap();
    let task = first.task_in("locked-0", "Running").await;
    rig.patch("NodeTask", text(&task["metadata"]["name"]), json!({"spec": {"deadline": "2000-01-01T00:00:00Z"}})).await;
    first.ends("Failure").await;

    let second = Job::start(rig, "locked-second", &nodes, "").await;
    assert_holds(&second.waits_for("has not let go").await["reason"], "locked-first");
    first.steer(json!({"skippedNodes": nodes})).await;
    second.finish("locked-0", "Succeeded").await;
    second.ends("Completed").await;
    assert_eq!(first.task_in("locked-0", "TimedOut").await["status"]["claim"], Value::Null);
}

async fn the_wait_for_approval_is_not_timed(rig: &Rig) {
    let mut manifest = Job::manifest("confirm", &edge_nodes(rig, "confirm", 2, &[]).await, "concurrency: 2");
    manifest["spec"]["requireConfirmation"] = true.into();
    let job = Job::create(rig, manifest).await;
    for node in ["confirm-0", "confirm-1"] {
        job.task(node, |task| task["status"]["awaitingApproval"] == true && task["spec"]["deadline"].is_null()).await;
    }
    job.waits_for("job approve").await;
    job.steer(json!({"approvedNodes": ["confirm-1"]})).await;
    assert!(job.task_in("confirm-1", "Succeeded").await["spec"]["deadline"].is_string());
    assert_eq!(job.task_in("confirm-0", "Running").await["spec"]["approved"], Value::Null);
    job.steer(json!({"approvedNodes": ["*"]})).await;
    job.ends("Completed").await;
}

async fn pause_skip_and_cancel(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "steer", 6, &[SILENT]).await;
    let job = Job::start(rig, "steer", &nodes, "concurrency: 2").await;
    job.task("steer-1", |_| true).await;
    job.steer(json!({"paused": true, "skippedNodes": ["steer-1", "steer-2"]})).await;
    job.task_in("steer-1", "Cancelled").await;
    job.finish("steer-0", "Succeeded").await;
    job.rollout(|status| status["phase"] == "Paused" && status["totals"]["succeeded"] == 1).await;
    assert_eq!(job.dispatched(tasks).await.len(), 2);

    rig.patch(UPGRADE, "steer", json!({"metadata": {"annotations": {"phasegate.dev/rollout": "concurrency: 9"}}}))
        .await;
    rig.wait_for_event("steer", "SpecChanged").await;
    job.steer(json!({"paused": false, "skippedNodes": null})).await;
    job.claim("steer-3").await;
    job.task("steer-4", |_| true).await;
    job.steer(json!({"cancelled": true})).await;
    job.task_in("steer-4", "Cancelled").await;
    job.task("steer-3", |task| task["spec"]["cancel"].is_string() && task["status"]["phase"] == "Running").await;
    job.finish("steer-3", "Cancelled").await;
    let status = job.ends("Failure").await;
    let count = |state: &str| status["totals"][state].as_u64().unwrap();
    assert_eq!(
        (text(&status["phase"]), count("succeeded"), count("skipped"), count("cancelled")),
        ("Cancelled", 1, 2, 3)
    );
}

async fn a_deleted_task_is_not_repeated(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "lost", 3, &[SILENT]).await;
    let job = Job::start(rig, "lost", &nodes, "failureTolerance: 0").await;
    rig.delete("NodeTask", text(&job.task("lost-0", |_| true).await["metadata"]["name"])).await;
    let forced = job.task("lost-1", |_| true).await;
    rig.patch("NodeTask", text(&forced["metadata"]["name"]), json!({"metadata": {"finalizers": null}})).await;
    rig.delete("NodeTask", text(&forced["metadata"]["name"])).await;
    job.finish("lost-2", "Succeeded").await;
    assert_eq!(job.ends("Failure").await["failures"], 2);
    assert_holds(&job.entry("lost-0").await["reason"], "the task was deleted");
    assert_eq!(job.dispatched(tasks).await, nodes);
    job.delete().await;
    job.leaves_nothing().await;
}

async fn a_deleted_rollout_is_not_repeated(rig: &Rig, tasks: &History) {
    let job = Job::start(rig, "dropped", &edge_nodes(rig, "dropped", 3, &[SILENT]).await, "").await;
    job.finish("dropped-0", "Succeeded").await;
    job.task("dropped-1", |_| true).await;
    rig.delete("NodeRollout", text(&job.rollout(|_| true).await["metadata"]["name"])).await;
    job.ends("Failure").await;
    job.leaves_nothing().await;
    assert_eq!(job.entry("dropped-0").await["phase"], "Successful");
    assert_eq!(job.dispatched(tasks).await, ["dropped-0", "dropped-1"]);
}

async fn a_deleted_job_does_not_wait_for_its_agent(rig: &Rig, tasks: &History) {
    let job = Job::start(rig, "deleted", &edge_nodes(rig, "deleted", 3, &[SILENT]).await, "").await;
    job.claim("deleted-0").await;
    job.delete().await;
    job.task("deleted-0", |task| task["spec"]["cancel"].is_string()).await;
    job.waits_for("told to stop").await;
    job.finish("deleted-0", "Cancelled").await;
    job.leaves_nothing().await;
    assert_eq!(job.dispatched(tasks).await, ["deleted-0"]);
}

async fn a_deleted_node_fails_alone(rig: &Rig) {
    let job = Job::start(rig, "gone", &edge_nodes(rig, "gone", 3, &[SILENT]).await, "failureTolerance: 70%").await;
    job.claim("gone-0").await;
    rig.delete("Node", "gone-1").await;
    rig.node("gone-1", &[super::EDGE]).await;
    rig.delete("Node", "gone-0").await;
    job.finish("gone-2", "Succeeded").await;
    let status = job.ends("Completed").await;
    assert_holds(&status["excluded"][0]["reason"], "replaced");
    assert_eq!(job.task_in("gone-0", "Failed").await["status"]["claim"], Value::Null);
}

async fn a_stage_waits_for_the_one_before(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "staged", 3, &[]).await;
    for node in &nodes {
        rig.patch_status("Node", node, json!({"nodeInfo": {"kubeletVersion": "v1.34.3-kubeedge-v1.22.0"}})).await;
    }
    relabel(rig, "staged-1", label::SIMULATE_FAIL, "backup").await;
    let mut manifest = Job::manifest("staged", &nodes, "{concurrency: 2, failureTolerance: 50%}");
    manifest["metadata"]["annotations"]["phasegate.dev/staged"] = "true".into();
    let job = Job::create(rig, manifest).await;
    assert_eq!(job.ends("Completed").await["totals"]["succeeded"], 2);
    let changes = tasks.changes().await;
    let mut stages: Vec<_> =
        changes.iter().filter(|it| job.owns(&it.object)).map(|it| text(&it.object["spec"]["stage"])).collect();
    stages.dedup();
    assert_eq!((stages, job.dispatched(tasks).await.len()), (vec!["init", "check", "backup", "upgrade"], 11));
}

//! Each key of the rollout policy, the operator's limits, and guards.

use jiff::{SignedDuration, Timestamp};
use phasegate_api::names::label;
use phasegate_testbed::nodes::heartbeat;
use serde_json::{Value, json};

use super::{Job, SILENT, assert_holds, edge_nodes, is_in_flight, relabel, text};
use crate::harness::{CHANGE_FREEZE, History, Rig};

#[tokio::test]
async fn policy_decides_which_node_starts_when() {
    let rig = &Rig::start("node-upgrade").await;
    let tasks = &rig.record("NodeTask").await;
    rig.simulate("50ms");
    tokio::join!(
        nodes_run_in_label_order(rig, tasks),
        a_zone_limit_counts_all_jobs(rig, tasks),
        the_older_job_gets_a_contended_node(rig),
        a_paused_job_blocks_nobody(rig),
        unavailable_nodes_are_skipped_tried_or_waited_for(rig, tasks),
        canaries_soak_and_wait_for_approval(rig, tasks),
        a_failed_canary_stops_the_rollout(rig, tasks),
        the_health_gate_keeps_the_slot(rig, tasks),
    );
    the_operators_window_binds_and_is_read_live(rig).await;
    a_guard_holds_dispatch_until_it_only_audits(rig).await;
    a_removed_plugin_stops_dispatch_but_not_timeouts(rig, tasks).await;
}

async fn nodes_run_in_label_order(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "order", 3, &[]).await;
    relabel(rig, "order-1", "wave", "10").await;
    relabel(rig, "order-2", "wave", "9").await;
    let job = Job::start(rig, "order", &nodes, "orderBy: wave").await;
    job.ends("Completed").await;
    assert_eq!(job.dispatched(tasks).await, ["order-2", "order-1", "order-0"]);
}

async fn a_zone_limit_counts_all_jobs(rig: &Rig, tasks: &History) {
    let (a, b) =
        (edge_nodes(rig, "zone-a", 8, &[("zone", "a")]).await, edge_nodes(rig, "zone-b", 4, &[("zone", "b")]).await);
    let policy = "{concurrency: 100%, topology: [{key: zone, maxDisrupted: 25%}]}";
    let (first, second) = ([&a[..5], &b[..2]].concat(), [&a[3..], &b[2..]].concat());
    let jobs =
        tokio::join!(Job::start(rig, "zone-first", &first, policy), Job::start(rig, "zone-second", &second, policy));
    tokio::join!(jobs.0.ends("Completed"), jobs.1.ends("Completed"));
    for (prefix, limit) in [("zone-a", 2), ("zone-b", 1), ("zone-a-3", 1), ("zone-a-4", 1)] {
        let most = tasks.most_at_once(|task| text(&task["spec"]["nodeName"]).starts_with(prefix) && is_in_flight(task));
        assert_eq!(most.await, limit, "{prefix}");
    }
}

async fn the_older_job_gets_a_contended_node(rig: &Rig) {
    let nodes = edge_nodes(rig, "turn", 1, &[SILENT]).await;
    let mut jobs = Vec::new();
    for name in ["turn-first", "turn-second", "turn-third"] {
        let job = Job::start(rig, name, &nodes, "").await;
        job.waits_for(["has not picked up", "turn-first is working on the node", "turn-second is older"][jobs.len()])
            .await;
        // Age is known only to the second.
        let created: Timestamp = text(&job.rollout(|_| true).await["metadata"]["creationTimestamp"]).parse().unwrap();
        crate::harness::eventually("the next second", async || Timestamp::now().as_second() > created.as_second())
            .await;
        jobs.push(job);
    }
    for job in &jobs {
        job.finish("turn-0", "Succeeded").await;
        job.ends("Completed").await;
    }
}

async fn a_paused_job_blocks_nobody(rig: &Rig) {
    let nodes = edge_nodes(rig, "yield", 1, &[SILENT]).await;
    let holder = Job::start(rig, "yield-holder", &nodes, "").await;
    holder.claim("yield-0").await;
    let older = Job::start(rig, "yield-older", &nodes, "").await;
    older.waits_for("is working on the node").await;
    older.steer(json!({"paused": true})).await;
    older.waits_for("paused").await;
    let younger = Job::start(rig, "yield-younger", &nodes, "").await;
    holder.finish("yield-0", "Succeeded").await;
    younger.finish("yield-0", "Succeeded").await;
    younger.ends("Completed").await;
    older.delete().await;
}

async fn unavailable_nodes_are_skipped_tried_or_waited_for(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "asleep", 2, &[]).await;
    rig.set_node_ready("asleep-0", false).await;
    let skip = Job::start(rig, "asleep-skip", &nodes, "unavailable: skip").await;
    assert_eq!(skip.ends("Completed").await["totals"]["skipped"], 1);
    let give_up = Job::start(rig, "asleep-give-up", &nodes[..1], "{unavailable: wait, unavailableDeadline: 2s}").await;
    assert_holds(&give_up.ends("Failure").await["excluded"][0]["reason"], "within 2s");
    Job::start(rig, "asleep-try", &nodes[..1], "unavailable: try").await.ends("Completed").await;

    let wait = Job::start(rig, "asleep-wait", &nodes, "unavailable: wait").await;
    wait.task_in("asleep-1", "Succeeded").await;
    assert_eq!(wait.waits_for("not ready").await["subject"], "asleep-0");
    rig.set_node_ready("asleep-0", true).await;
    wait.ends("Completed").await;
    assert_eq!(wait.dispatched(tasks).await, ["asleep-1", "asleep-0"]);
}

async fn canaries_soak_and_wait_for_approval(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "canary", 4, &[]).await;
    relabel(rig, "canary-2", "ring", "first").await;
    let policy = "{concurrency: 4, canary: {selector: ring=first, soak: 3s, approval: true}}";
    let job = Job::start(rig, "canary", &nodes, policy).await;
    job.waits_for("job approve").await;
    let passed: Timestamp = text(&job.rollout(|_| true).await["status"]["canariesPassedAt"]).parse().unwrap();
    assert!(Timestamp::now() >= passed + SignedDuration::from_secs(3));
    assert_eq!(job.dispatched(tasks).await, ["canary-2"]);
    job.steer(json!({"canaryApproved": true})).await;
    assert_eq!(job.ends("Completed").await["totals"]["succeeded"], 4);
}

async fn a_failed_canary_stops_the_rollout(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "bird", 4, &[(label::SIMULATE_FAIL, "upgrade")]).await;
    relabel(rig, "bird-0", super::EDGE.0, "no").await;
    let job = Job::start(rig, "bird", &nodes, "{concurrency: 4, failureTolerance: 1, canary: {}}").await;
    assert_holds(&job.ends("Failure").await["conclusion"]["reason"], "canary bird-1 failed");
    assert_eq!(job.dispatched(tasks).await, ["bird-1"]);
}

async fn the_health_gate_keeps_the_slot(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "health", 2, &[SILENT]).await;
    let job =
        Job::start(rig, "health", &nodes, "{failureTolerance: 1, healthGate: {stableFor: 1s, timeout: 4s}}").await;
    job.claim("health-0").await;
    rig.set_node_ready("health-0", false).await;
    heartbeat(&rig.client(), "health-0", 1).await.unwrap();
    job.hand_over("health-0").await;
    let gate = |task: &Value| {
        task["status"]["results"].as_array()?.iter().find(|it| it["name"] == "policy/health-gate").cloned()
    };
    let failed = gate(&job.task("health-0", |task| gate(task).is_some()).await).unwrap();
    assert_holds(&failed["message"], "did not stay Ready for 1s within 4s");
    job.finish("health-0", "Failed").await;
    job.hand_over("health-1").await;
    let has_passed = async || {
        heartbeat(&rig.client(), "health-1", 40).await.unwrap();
        gate(&job.task("health-1", |_| true).await).is_some()
    };
    crate::harness::eventually("the second node to pass", has_passed).await;
    assert_eq!(job.ends("Completed").await["totals"]["succeeded"], 1);
    assert_eq!(job.most_in_flight(tasks).await, 1);
}

async fn the_operators_window_binds_and_is_read_live(rig: &Rig) {
    let hour = |ahead| (Timestamp::now() + SignedDuration::from_hours(ahead)).strftime("%H:%M").to_string();
    let window = |start, end| json!({"windows": [{"start": hour(start), "end": hour(end)}]});
    rig.configure("node-upgrade", &json!({"rollout": window(2, 3)}).to_string()).await;
    let job = Job::start(rig, "window", &edge_nodes(rig, "window", 1, &[]).await, &window(-1, 4).to_string()).await;
    job.waits_for("outside the maintenance window").await;
    assert!(job.own("NodeTask").await.is_empty());
    rig.configure("node-upgrade", "rollout: null").await;
    job.ends("Completed").await;
}

async fn a_guard_holds_dispatch_until_it_only_audits(rig: &Rig) {
    let job = Job::start(rig, "guarded", &edge_nodes(rig, "guarded", 2, &[SILENT]).await, "").await;
    job.claim("guarded-0").await;
    let config = "{appliesTo: ['*'], settings: {freezes: [{reason: stocktaking}]}}";
    rig.put_plugin("freeze", CHANGE_FREEZE.component, config).await;
    rig.plugin_ready("freeze").await;
    job.finish("guarded-0", "Succeeded").await;
    assert_eq!(job.waits_for("stocktaking").await["plugin"], "freeze");
    job.rollout(|status| status["phase"] == "Waiting").await;
    assert_eq!(job.own("NodeTask").await.len(), 1);

    rig.configure("freeze", "mode: audit").await;
    job.finish("guarded-1", "Succeeded").await;
    job.ends("Completed").await;
    rig.wait_for_event("guarded", "GuardAudit: guard \"freeze\" would hold this job: stocktaking").await;
}

async fn a_removed_plugin_stops_dispatch_but_not_timeouts(rig: &Rig, tasks: &History) {
    let job = Job::start(rig, "orphan", &edge_nodes(rig, "orphan", 2, &[SILENT]).await, "failureTolerance: 1").await;
    let task = job.task("orphan-0", |_| true).await;
    rig.delete("ConfigMap", "phasegate-system/node-upgrade").await;
    job.waits_for("no plugin serves NodeUpgradeJob").await;
    rig.patch("NodeTask", text(&task["metadata"]["name"]), json!({"spec": {"deadline": "2000-01-01T00:00:00Z"}})).await;
    job.rollout(|status| status["totals"]["unknown"] == 1).await;
    job.delete().await;
    job.leaves_nothing().await;
    assert_eq!(job.dispatched(tasks).await, ["orphan-0"]);
}

//! What a guard says about single nodes.

use serde_json::json;

use super::{Job, SILENT, assert_holds, edge_nodes, relabel};
use crate::harness::{History, Rig, build_plugin};

#[tokio::test]
async fn a_verdict_affects_only_its_node() {
    let guard = build_plugin("host/rollout/tests/guests/picky-guard").await;
    let rig = &Rig::start("node-upgrade").await;
    rig.put_plugin("picky", &guard, "appliesTo: ['*']").await;
    rig.plugin_ready("picky").await;
    let tasks = &rig.record("NodeTask").await;
    rig.simulate("20ms");
    tokio::join!(
        a_deferred_node_takes_no_slot(rig, tasks),
        a_node_that_crashes_the_guard_waits_alone(rig),
        a_node_is_judged_again_just_before_its_task(rig),
    );
}

async fn a_deferred_node_takes_no_slot(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "judged", 5, &[]).await;
    for (node, verdict) in nodes.iter().zip(["defer", "skip", "reject", "first"]) {
        relabel(rig, node, "verdict", verdict).await;
    }
    let job = Job::start(rig, "judged", &nodes, "failureTolerance: 50%").await;
    job.task_in("judged-4", "Succeeded").await;
    assert_eq!(job.waits_for("not yet").await, json!({"subject": "judged-0", "reason": "not yet", "plugin": "picky"}));
    relabel(rig, "judged-0", "verdict", "accept").await;
    let totals = &job.ends("Completed").await["totals"];
    assert_eq!((&totals["skipped"], &totals["rejected"]), (&json!(2), &json!(1)));
    assert_eq!(job.dispatched(tasks).await, ["judged-4", "judged-0"]);
}

async fn a_node_that_crashes_the_guard_waits_alone(rig: &Rig) {
    let nodes = edge_nodes(rig, "poison", 12, &[]).await;
    relabel(rig, "poison-2", "verdict", "panic").await;
    let job = Job::start(rig, "poison", &nodes, "concurrency: 12").await;
    job.rollout(|status| status["totals"]["succeeded"] == 11).await;
    assert_eq!(job.waits_for("this node is too much").await["plugin"], "picky");
    relabel(rig, "poison-2", "verdict", "accept").await;
    job.ends("Completed").await;
}

async fn a_node_is_judged_again_just_before_its_task(rig: &Rig) {
    let nodes = edge_nodes(rig, "changed", 12, &[SILENT]).await;
    let job = Job::start(rig, "changed", &nodes, "failureTolerance: 1").await;
    job.claim("changed-0").await;
    for node in &nodes[1..] {
        relabel(rig, node, "verdict", if node == "changed-11" { "reject" } else { "defer" }).await;
    }
    job.finish("changed-0", "Succeeded").await;
    let status =
        job.rollout(|status| status["totals"]["rejected"] == 1 && status["phase"] == "Waiting").await["status"].take();
    assert_holds(&status["excluded"][0]["reason"], "not fit");
    assert_eq!((status["waits"].as_array().unwrap().len(), job.own("NodeTask").await.len()), (10, 1));
}

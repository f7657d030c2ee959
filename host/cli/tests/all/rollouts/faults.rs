//! Rollouts through crashes, lagging watches and lost answers.

use std::time::Duration;

use phasegate_testbed::proxy::{Fault, Match, Verb};
use serde_json::json;

use super::{Job, SILENT, UPGRADE, edge_nodes, is_in_flight, text};
use crate::harness::{History, Rig, Setup, eventually};

#[tokio::test]
async fn no_fault_exceeds_the_policy_or_repeats_work() {
    let rig = &Rig::with(Setup { plugins: "node-upgrade,config-update", proxy: true, ..Setup::default() }).await;
    let tasks = &rig.record("NodeTask").await;
    rig.simulate("50ms");
    a_lagging_watch_starts_no_third_task(rig, tasks).await;
    a_create_with_no_answer_keeps_its_slot(rig, tasks).await;
    a_refused_create_shows_as_a_wait(rig).await;
    two_kinds_take_turns_on_a_node(rig, tasks).await;
    kill_9_loses_nothing_and_repeats_nothing(rig, tasks).await;
    a_job_removed_while_the_host_was_down_takes_its_rollout(rig, tasks).await;
}

async fn a_lagging_watch_starts_no_third_task(rig: &Rig, tasks: &History) {
    let watches =
        Match::verb(Verb::Watch).when(|request| ["nodetasks", "noderollouts"].contains(&request.resource.as_str()));
    let lag = rig.proxy().inject(watches, Fault::DelayEvents(Duration::from_millis(200)));
    let job = Job::start(rig, "lag", &edge_nodes(rig, "lag", 20, &[]).await, "concurrency: 2").await;
    job.ends("Completed").await;
    assert!(lag.hits() > 0);
    assert_eq!((job.most_in_flight(tasks).await, job.dispatched(tasks).await.len()), (2, 20));
}

async fn a_create_with_no_answer_keeps_its_slot(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "doubt", 4, &[SILENT]).await;
    let deaf = rig.proxy().inject(Match::verb(Verb::Watch).of("nodetasks"), Fault::HoldEvents);
    let lost = rig.proxy().inject(Match::verb(Verb::Create).of("nodetasks").first(1), Fault::LoseReply);
    let dropped = rig.proxy().inject(Match::verb(Verb::Create).of("nodetasks").nth(2), Fault::Disconnect);
    let job = Job::start(rig, "doubt", &nodes, "concurrency: 2").await;
    eventually("the slot of the create that never arrived", async || job.own("NodeTask").await.len() == 2).await;
    assert_eq!((lost.hits(), dropped.hits()), (1, 1));
    drop(deaf);
    let finish_all = async || {
        for task in job.own("NodeTask").await.iter().filter(|task| is_in_flight(task)) {
            job.finish(text(&task["spec"]["nodeName"]), "Succeeded").await;
        }
        rig.get(UPGRADE, "doubt").await["status"]["phase"] == "Completed"
    };
    eventually("every node to be done", finish_all).await;
    assert_eq!((job.most_in_flight(tasks).await, job.dispatched(tasks).await.len()), (2, 4));
}

async fn a_refused_create_shows_as_a_wait(rig: &Rig) {
    let refusal = rig.proxy().inject(Match::verb(Verb::Create).of("nodetasks"), Fault::Answer(403));
    let job = Job::start(rig, "refused", &edge_nodes(rig, "refused", 2, &[]).await, "").await;
    job.waits_for("cannot create the task").await;
    drop(refusal);
    job.ends("Completed").await;
}

async fn two_kinds_take_turns_on_a_node(rig: &Rig, tasks: &History) {
    let nodes = edge_nodes(rig, "shared", 3, &[]).await;
    let mut update = Job::manifest("shared-config", &[], "concurrency: 3");
    update["kind"] = "ConfigUpdateJob".into();
    update["spec"] = json!({"nodeNames": nodes, "updateFields": {"a.b": "1"}});
    let jobs = tokio::join!(Job::start(rig, "shared-upgrade", &nodes, "concurrency: 3"), Job::create(rig, update));
    tokio::join!(jobs.0.ends("Completed"), jobs.1.ends("Completed"));
    for node in nodes {
        assert_eq!(tasks.most_at_once(|task| task["spec"]["nodeName"] == node && is_in_flight(task)).await, 1);
    }
}

async fn kill_9_loses_nothing_and_repeats_nothing(rig: &Rig, tasks: &History) {
    let mut nodes = edge_nodes(rig, "crash", 24, &[]).await;
    nodes.push("crash-absent".into());
    // Each host dies with a write stored and its answer on the way.
    let mut job = None;
    for resource in ["noderollouts", "nodetasks", "nodes", "nodetasks"] {
        let held =
            rig.proxy().inject(Match::writes().of(resource).after(usize::from(job.is_some()) * 5), Fault::HoldReply);
        match job {
            None => job = Some(Job::start(rig, "crash", &nodes, "{concurrency: 3, drain: {}}").await),
            Some(_) => rig.start_host().await,
        }
        eventually(&format!("a write to {resource}"), async || held.hits() > 0).await;
        rig.kill_host();
    }
    rig.start_host().await;
    let job = job.unwrap();
    let totals = &job.ends("Completed").await["totals"];
    assert_eq!((&totals["succeeded"], &totals["rejected"]), (&json!(24), &json!(1)));
    assert_eq!((job.most_in_flight(tasks).await, job.dispatched(tasks).await.len()), (3, 24));
    assert!(rig.list("Node").await.iter().all(|node| node["spec"]["unschedulable"].is_null()));
}

async fn a_job_removed_while_the_host_was_down_takes_its_rollout(rig: &Rig, tasks: &History) {
    let job = Job::start(rig, "forced", &edge_nodes(rig, "forced", 2, &[SILENT]).await, "").await;
    job.task("forced-0", |_| true).await;
    rig.kill_host();
    job.finish("forced-0", "Succeeded").await;
    rig.patch(UPGRADE, "forced", json!({"metadata": {"finalizers": null}})).await;
    job.delete().await;
    rig.start_host().await;
    job.leaves_nothing().await;
    assert_eq!(job.dispatched(tasks).await, ["forced-0"]);
}

//! A task that has waited is checked again before it disturbs its node.

use jiff::{SignedDuration, Timestamp};
use phasegate_api::{NodeTask, TaskPhase};

use super::{assert_says, is_cordoned, job_command, start, task, upgrade};
use crate::agent::node::{NEW, Node, OLD};
use crate::harness::{Rig, eventually, phasegate, run};
use crate::kubeedge::{UPGRADE, ended};

fn is_held_for(words: &str) -> impl Fn(&NodeTask) -> bool {
    move |task| task.spec.hold.as_ref().is_some_and(|hold| hold.contains(words)) && task.spec.deadline.is_none()
}

/// Waits until the task is old enough to count as having waited.
async fn let_it_age(task: &NodeTask) {
    let created = task.metadata.creation_timestamp.as_ref().unwrap().0;
    eventually("the task to age", async || Timestamp::now() > created + SignedDuration::from_secs(7)).await;
}

async fn close_the_window(rig: &Rig) {
    let time = |hours| (Timestamp::now() + SignedDuration::from_hours(hours)).strftime("%H:%M").to_string();
    let window = format!("rollout: {{windows: [{{start: '{}', end: '{}'}}]}}", time(6), time(7));
    rig.configure("node-upgrade", &window).await;
}

async fn awaiting_confirmation<'a>(rig: &'a Rig, name: &'static str, policy: &str) -> Node<'a> {
    let (node, mut job) = (Node::start(rig, name).await, upgrade(name, &[name], policy));
    job["spec"]["requireConfirmation"] = true.into();
    rig.apply_value(&job).await;
    let_it_age(&task(rig, name, name, NodeTask::awaits_approval).await).await;
    node
}

async fn confirm_on(node: &Node<'_>) {
    run(phasegate(&["agent", "confirm", "--state-dir", node.file("state").to_str().unwrap()]), "").await.ok();
}

#[tokio::test]
async fn whatever_a_task_waited_for_a_closed_window_holds_it() {
    let rig = &start().await;
    let without_agent = async |name| {
        let mut node = Node::start(rig, name).await;
        node.kill_agent();
        rig.apply_value(&upgrade(name, &[name], "")).await;
        let_it_age(&task(rig, name, name, |_| true).await).await;
        node
    };
    let in_slow_backup = async |name| {
        let node = Node::start(rig, name).await;
        node.write("hold-version", "");
        rig.apply_value(&upgrade(name, &[name], "")).await;
        node.wait_for_file("held-version").await;
        let began = Timestamp::now();
        eventually("the backup to be slow", async || Timestamp::now() > began + SignedDuration::from_secs(6)).await;
        node
    };
    let (approved, confirmed, offline, mut absent, slow) = tokio::join!(
        awaiting_confirmation(rig, "approved", "drain: {}"),
        awaiting_confirmation(rig, "confirmed", ""),
        awaiting_confirmation(rig, "offline", ""),
        without_agent("absent"),
        in_slow_backup("slow"),
    );

    close_the_window(rig).await;
    job_command(rig, "approve", "approved").await;
    confirm_on(&confirmed).await;
    absent.start_agent();
    slow.remove("hold-version");
    let held = [&approved, &confirmed, &absent, &slow];
    for node in held {
        task(rig, node.name, node.name, is_held_for("outside the maintenance window")).await;
    }
    let says_why = async || job_command(rig, "explain", "approved").await.contains("outside the maintenance window");
    eventually("`job explain` to name the window", says_why).await;
    assert!(!is_cordoned(rig, "approved").await);

    // The stated exception: a person at the node has confirmed, and there is no host to ask.
    let mute = offline.proxy.mute();
    confirm_on(&offline).await;
    eventually("the offline node's upgrade", async || offline.calls() == ["restart"]).await;
    drop(mute);

    assert!(held.iter().all(|node| node.calls().is_empty()));
    rig.configure("node-upgrade", "rollout: null").await;
    for node in held {
        assert_eq!(ended(rig, &rig.get(UPGRADE, node.name).await).await["phase"], "Completed");
        assert_eq!((node.running_version().await, node.calls().len()), (NEW.into(), 1));
    }
}

#[tokio::test]
async fn grants_that_are_narrowed_for_a_while_hold_waiting_and_queued_nodes_and_reject_none() {
    let rig = &start().await;
    let (first, queued) = (Node::start(rig, "first").await, Node::start(rig, "queued").await);
    let waiting = awaiting_confirmation(rig, "waiting", "").await;
    first.write("hold-restart", "");
    let job = rig.apply_value(&upgrade("pair", &["first", "queued"], "")).await;
    first.wait_for_file("held-restart").await;

    let settings = "settings: {eligibleNodes: kubernetes.io/os, maxUsagePercent: 100}";
    let config =
        |actions| format!("{{grants: {{actions: [check, fetch, confirm, backup, rollback, {actions}]}}, {settings}}}");
    rig.put_config("node-upgrade", &config("")).await;
    rig.plugin_refused("node-upgrade").await;
    first.remove("hold-restart");
    job_command(rig, "approve", "waiting").await;
    task(rig, "waiting", "waiting", is_held_for("run action \"upgrade\"")).await;
    let names_grant = async || job_command(rig, "explain", "pair").await.contains("run action \"upgrade\"");
    eventually("`job explain` to name the grant", names_grant).await;
    assert_eq!((waiting.calls().len(), queued.calls().len()), (0, 0));

    rig.set_config("node-upgrade", &config("upgrade")).await;
    assert_eq!(ended(rig, &job).await["summary"]["succeeded"], 2);
    task(rig, "waiting", "waiting", |task| task.phase() == TaskPhase::Succeeded).await;
}

#[tokio::test]
async fn with_the_host_down_a_late_agent_starts_neither_an_expired_task_nor_a_live_one() {
    let rig = &start().await;
    let (mut late, mut early) = (Node::start(rig, "late").await, Node::start(rig, "early").await);
    late.kill_agent();
    early.kill_agent();
    rig.apply_value(&upgrade("early", &["early"], "timeout: 1h")).await;
    let live = task(rig, "early", "early", |_| true).await;
    rig.apply_value(&upgrade("late", &["late"], "timeout: 8s")).await;
    let deadline = task(rig, "late", "late", |_| true).await.spec.deadline.unwrap();
    rig.kill_host();
    eventually("the deadline to pass", async || Timestamp::now() > deadline + SignedDuration::from_secs(2)).await;
    let_it_age(&live).await;

    late.start_agent();
    early.start_agent();
    let expired = task(rig, "late", "late", |task| !task.holds_node()).await;
    assert_eq!((expired.phase(), expired.results().len()), (TaskPhase::TimedOut, 0));
    let asking = task(rig, "early", "early", |task| task.open_recheck().is_some()).await;
    assert_says(&asking.status.unwrap().reason, &["waiting for the host"]);
    assert_eq!((late.running_version().await, early.running_version().await), (OLD.into(), OLD.into()));

    rig.start_host().await;
    task(rig, "early", "early", |task| task.phase() == TaskPhase::Succeeded).await;
}

//! Claims, reports and stops.

use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_contract::{Edge, HostAction, Step};
use phasegate_testbed::proxy::{Fault, Match, Verb};
use serde_json::{Value, json};

use super::node::{NEW, Node, OLD, assert_ended, cluster};
use super::{STUBBORN, step, upgrade, wait_for_exit};
use crate::harness::{Rig, eventually, phasegate, run};

#[tokio::test]
async fn the_agent_keeps_to_the_protocol() {
    let rig = cluster().await;
    tokio::join!(
        quick_steps_cost_two_writes_and_nothing_is_polled(&rig),
        faults_of_the_api_server_repeat_nothing(&rig),
        a_task_that_is_over_or_not_ours_never_starts(&rig),
        an_unknown_action_is_refused_before_any_step(&rig),
        a_stop_kills_a_custom_action_and_runs_only_cleanup(&rig),
        an_upgrade_outlasts_a_stop_and_holds_up_the_next_task(&rig),
        the_claim_is_cleared_for_a_host_step(&rig),
        a_node_that_is_registered_again_gets_the_agents_report_again(&rig),
        a_record_without_an_owner_gets_the_agents_report_again(&rig),
    );
}

#[tokio::test]
async fn the_agent_names_what_is_wrong_with_its_settings() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("agent.yaml");
    std::fs::write(&config, "\u{feff}# mine\r\nnode: kiln\r\nstateDirr: /x\r\n").unwrap();
    let error = run(phasegate(&["agent", "--config", config.to_str().unwrap()]), "").await.failed();
    assert!(["agent.yaml", "line 3", "stateDir"].iter().all(|words| error.contains(words)), "{error}");
}

async fn quick_steps_cost_two_writes_and_nothing_is_polled(rig: &Rig) {
    let mut node = Node::start(rig, "frugal").await;
    node.kill_agent();
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let record = Match::all().when(move |request| {
        seen.lock().push((request.verb, request.resource.clone()));
        false
    });
    let _recording = node.proxy.inject(record, Fault::Disconnect);
    node.start_agent();
    let steps = ["A", "B", "C"].map(|name| Step::custom(name, "check", Value::Null));
    assert_ended(&node.run(steps.into()).await, "Succeeded: A B C", "");
    // The agent reports a step only once it has run for a while. When it reports this one, that while has also passed
    // for the quick steps, so a late report of theirs or a poll would show in the counts.
    node.action("slow", "exec sleep 600");
    let slow = node.begin(vec![step("check"), step("slow")]).await;
    node.status_when(&slow, |status| status.step == "slow").await;

    let count = |verb, resource: &str| {
        requests.lock().iter().filter(|request| **request == (verb, resource.to_owned())).count()
    };
    let counts = [Verb::Get, Verb::Watch, Verb::Update].map(|verb| count(verb, "nodetasks"));
    // Each task costs a read of the Node, a claim, and one more write: the result, or the slow step's report. The
    // start costs a patch of the NodeRecord. If the agent that was killed had made none, it reads the Node and creates one.
    let (patches, creates) = (count(Verb::Patch, "noderecords"), count(Verb::Create, "noderecords"));
    assert!(patches == 1 && creates <= 1, "{:?}", requests.lock());
    assert_eq!((counts, count(Verb::Get, "nodes")), ([1, 1, 4], 2 + creates), "{:?}", requests.lock());
    let is_known = |resource: &str| ["nodetasks", "nodes", "noderecords"].contains(&resource);
    let others = requests.lock().iter().filter(|(_, resource)| !is_known(resource)).count();
    assert_eq!(others, 0, "{:?}", requests.lock());
    node.cancel(&slow).await;
    assert_ended(&node.ended(&slow).await, "Cancelled: check slow!", "");
}

async fn a_node_that_is_registered_again_gets_the_agents_report_again(rig: &Rig) {
    let mut node = Node::start(rig, "returned").await;
    let is_reported = |record: &Value| record["spec"]["agent"]["version"] == env!("CARGO_PKG_VERSION");
    rig.wait_for("NodeRecord", "returned", is_reported).await;
    node.register_again().await;
    assert_ended(&node.run(vec![step("check")]).await, "Succeeded: check", "");
    rig.wait_for("NodeRecord", "returned", is_reported).await;
}

async fn a_record_without_an_owner_gets_the_agents_report_again(rig: &Rig) {
    let mut node = Node::start(rig, "ownerless").await;
    let is_reported = |record: &Value| record["spec"]["agent"].is_object();
    rig.wait_for("NodeRecord", "ownerless", is_reported).await;
    node.kill_agent();
    rig.patch("NodeRecord", "ownerless", json!({"metadata": {"ownerReferences": null}, "spec": {"agent": null}})).await;
    node.start_agent();
    rig.wait_for("NodeRecord", "ownerless", is_reported).await;
    rig.patch("NodeRecord", "ownerless", json!({"spec": {"agent": null}})).await;
    rig.wait_for("NodeRecord", "ownerless", is_reported).await;
}

async fn faults_of_the_api_server_repeat_nothing(rig: &Rig) {
    let node = Node::start(rig, "cut-off").await;
    node.action("once", "echo once >>calls");
    let writes = || Match::writes().of("nodetasks");
    let faults = [
        (writes().nth(1), Fault::LoseReply),
        (writes().nth(2), Fault::LoseReply),
        (writes().first(3), Fault::Answer(409)),
        (writes().first(2), Fault::Answer(429)),
        (writes().nth(2), Fault::Answer(500)),
        // Mute: the agent's own deadline ends the wait.
        (writes().nth(2), Fault::Hold),
    ];
    for (count, (requests, fault)) in faults.into_iter().enumerate() {
        let rule = node.proxy.inject(requests, fault);
        assert_ended(&node.run(vec![step("once")]).await, "Succeeded: once", "");
        // A lost reply counts once the proxy has it, which can be after the test has seen the write.
        eventually("the fault to strike", async || rule.hits() > 0).await;
        assert_eq!(node.calls().len(), count + 1);
    }

    // The watch expires, and the task is removed by force in the gap.
    node.action("stubborn", STUBBORN);
    let task = node.begin(vec![step("stubborn")]).await;
    node.wait_for_file("child").await;
    let held = node.proxy.inject(Match::all(), Fault::HoldEvents);
    rig.patch("NodeTask", &task, json!({"metadata": {"finalizers": null}})).await;
    rig.delete("NodeTask", &task).await;
    node.proxy.expire_watches(Match::all());
    wait_for_exit(&node.read("child")).await;
    drop(held);
}

async fn a_task_that_is_over_or_not_ours_never_starts(rig: &Rig) {
    let node = Node::start(rig, "late").await;
    node.action("once", "echo once >>calls");
    node.catch_up().await;
    // The agent sees each of these first as it was born, when it could still have been claimed.
    let held = node.proxy.inject(Match::all(), Fault::HoldEvents);
    let mut stranger = node.task(vec![step("once")]);
    stranger.spec.node_uid = "an-earlier-node".into();
    let mut tasks = vec![node.create(&stranger).await];
    for _ in 0..3 {
        tasks.push(node.begin(vec![step("once")]).await);
    }
    rig.patch_status("NodeTask", &tasks[1], json!({"phase": "TimedOut"})).await;
    node.cancel(&tasks[2]).await;
    rig.delete("NodeTask", &tasks[3]).await;
    drop(held);

    assert_ended(&node.run(vec![step("check")]).await, "Succeeded: check", "");
    for task in tasks {
        let status = rig.get("NodeTask", &task).await["status"].take();
        assert!(status["claim"].is_null() && status["results"].is_null(), "{task}: {status}");
    }
    assert_eq!(node.calls().len(), 0);
}

async fn an_unknown_action_is_refused_before_any_step(rig: &Rig) {
    let node = Node::with(rig, "plain", json!({"profile": null})).await;
    node.action("once", "echo once >>calls");
    node.write("actions/data", "");
    for (action, input, reason) in [
        ("absent", Value::Null, "unknown action \"absent\""),
        ("../control", Value::Null, "unknown action"),
        ("data", Value::Null, "is not executable"),
        ("backup", Value::Null, "has no profile"),
        ("check", json!({"item": []}), "unknown field `item`"),
    ] {
        let steps = vec![step("once").on_failure(Edge::Next), Step::custom("Later", action, input)];
        assert_ended(&node.run(steps).await, "Failed: once!", reason);
    }
    assert_eq!(node.calls().len(), 0);

    let mut unreadable = json!(node.task(vec![step("once")]));
    unreadable["spec"]["steps"][0]["run"] = json!({"future": {}});
    rig.apply_value(&unreadable).await;
    node.catch_up().await;

    let config = node.file("agent.json");
    let second = rig.phasegate(&["agent", "--node", node.name, "--config", config.to_str().unwrap()]).await;
    assert!(second.failed().contains("another agent is using"));
}

async fn a_stop_kills_a_custom_action_and_runs_only_cleanup(rig: &Rig) {
    let node = Node::start(rig, "stopped").await;
    node.action("stubborn", STUBBORN);
    node.action("undo", "echo undo >>calls");
    for how in ["cancel", "delete", "time out", "release"] {
        let steps = vec![step("stubborn").on_failure(Edge::Next), step("undo").cleanup(), step("backup")];
        let task = node.begin(steps).await;
        node.wait_for_file("child").await;
        match how {
            "cancel" => node.cancel(&task).await,
            "delete" => rig.delete("NodeTask", &task).await,
            "time out" => drop(rig.patch_status("NodeTask", &task, json!({"phase": "TimedOut"})).await),
            _ => drop(rig.patch_status("NodeTask", &task, json!({"claim": null})).await),
        }
        let phase = if how == "time out" { "TimedOut" } else { "Cancelled" };
        assert_ended(&node.ended(&task).await, &format!("{phase}: stubborn! undo"), "");
        wait_for_exit(&node.read("child")).await;
        assert_eq!(node.calls(), ["stubborn", "undo"], "{how}");
        node.remove("child");
        node.remove("calls");
    }
}

async fn an_upgrade_outlasts_a_stop_and_holds_up_the_next_task(rig: &Rig) {
    let node = Node::start(rig, "busy").await;
    node.write("config.yaml", "legacyMode: true\n");
    node.write("hold-restarted", "");
    let first = node.begin(upgrade()).await;
    let slow = node.status_when(&first, |status| status.step == "Upgrade").await;
    assert_ended(&slow, "Running: Fetch Backup", "");
    eventually("the new version", async || node.running_version().await == NEW).await;
    rig.patch_status("NodeTask", &first, json!({"phase": "TimedOut", "reason": "too slow"})).await;
    let second = node.begin(vec![step("backup")]).await;
    assert_ended(&node.status_when(&second, |status| !status.reason.is_empty()).await, "Pending:", "still busy");

    node.remove("hold-restarted");
    assert_ended(&node.ended(&first).await, "TimedOut: Fetch Backup Upgrade! Rollback", "too slow");
    assert_eq!(node.ended(&second).await.results[0].output, json!({"current": OLD}));
}

async fn the_claim_is_cleared_for_a_host_step(rig: &Rig) {
    let node = Node::start(rig, "shared").await;
    let task = node.begin(vec![step("check"), Step::host("Cordon", HostAction::Cordon), step("backup")]).await;
    let status = node.status_when(&task, |status| status.step == "Cordon").await;
    assert_eq!(status.claim, None);
    let cordoned = json!({"name": "Cordon", "outcome": "Succeeded", "finishedAt": "2026-01-01T00:00:00Z"});
    rig.patch_status("NodeTask", &task, json!({"step": "backup", "results": [status.results[0], cordoned]})).await;
    assert_ended(&node.ended(&task).await, "Succeeded: check Cordon backup", "");
}

use kubeedge::testing::{edge_node, node_in, progress, result};
use phasegate_sdk::{Cause, Decision, Ending, NodeProgress, NodeState, Passage, Value, json};

use super::{Bench, job};
use crate::NodeUpgrade;

fn because(name: &str, state: NodeState, cause: Option<Cause>, reason: &str) -> NodeProgress {
    let mut node = node_in(name, state);
    (node.cause, node.reason) = (cause, reason.into());
    node
}

fn column(status: &Value, field: &str) -> Vec<String> {
    let entries = status["nodeStatus"].as_array().into_iter().flatten();
    entries.map(|entry| entry[field].as_str().unwrap_or_default().to_owned()).collect()
}

fn upgraded(bench: &Bench, name: &str) -> NodeProgress {
    bench.run(&edge_node(name), &[], |_| Value::Null)
}

#[test]
fn a_new_job_has_no_status_until_its_nodes_are_validated() {
    let mut bench = job(json!({}));
    assert_eq!(bench.scene.settle::<NodeUpgrade>(&bench.job), Decision::default());
    let object = bench.scene.object(&bench.job);
    assert_eq!(object["metadata"]["finalizers"], json!(["kubeedge.io/nodeupgradejob-controller"]));
    assert_eq!(object["status"], Value::Null);
}

#[test]
fn nodes_that_do_not_qualify_start_as_failures_each_with_its_reason() {
    let mut bench = job(json!({}));
    let mut nodes = vec![
        node_in("good", NodeState::Pending),
        because("absent", NodeState::Rejected, Some(Cause::Missing), ""),
        because("cloud", NodeState::Rejected, None, "the node is not an edge node"),
        because("asleep", NodeState::Rejected, Some(Cause::NotReady), ""),
        because("done", NodeState::Skipped, None, "the node is already at version v2.4.1"),
        because("spared", NodeState::Skipped, Some(Cause::Operator), "by an operator"),
    ];
    let status = bench.status(nodes.clone(), None);
    assert_eq!([&status["phase"], &status["state"]], ["Init", "Init"]);
    assert_eq!(
        column(&status, "phase"),
        ["Failure", "Failure", "Failure", "Successful", "Unknown"],
        "a cloudcore delivers to Pending"
    );
    let reasons = [
        "failed to get node, err: Node \"absent\" not found",
        "the node is not an edge node",
        "the node is not ready",
        "the node is already at version v2.4.1",
        "skipped: by an operator",
    ];
    assert_eq!(column(&status, "reason"), reasons);

    nodes[0].state = NodeState::Running;
    assert_eq!(bench.status(nodes, None)["phase"], "InProgress");
}

#[test]
fn a_job_names_the_nodes_that_it_has_left_broken_even_if_it_completes() {
    let broken = |name| {
        let mut node = because(name, NodeState::Unknown, Some(Cause::TimedOut), "still broken: the task timed out");
        node.recovery = Some(phasegate_sdk::Recovery::Broken);
        node
    };
    let nodes = vec![node_in("good", NodeState::Succeeded), broken("a"), broken("b")];
    let mut bench = job(json!({}));
    let status = (0..3).map(|_| bench.status(nodes.clone(), Some(Ending::Succeeded))).last().unwrap();
    assert_eq!([&status["phase"], &status["reason"]], ["Completed", "node a and 1 more are still broken"]);
    assert_eq!(column(&status, "reason")[1], "still broken: the task timed out");
}

#[test]
fn a_quick_job_still_shows_each_phase_and_dispatches_in_all_but_the_last() {
    let mut bench = job(json!({}));
    bench.scene.progress = Some(progress(vec![upgraded(&bench, "kiln")], Some(Ending::Succeeded)));
    for phase in ["Init", "InProgress", "Completed"] {
        assert_eq!(bench.scene.passage::<NodeUpgrade>(&bench.job), Ok(Passage::Open));
        let decision = bench.scene.pass::<NodeUpgrade>(&bench.job);
        assert_eq!(bench.scene.object(&bench.job)["status"]["phase"], phase);
        assert_eq!(decision.wake_at.is_some(), phase != "Completed");
    }
    assert!(matches!(bench.scene.passage::<NodeUpgrade>(&bench.job), Ok(Passage::Closed(_))));
}

#[test]
fn a_job_with_no_rollout_fails_with_the_reason_and_stays_failed() {
    for (ending, reason) in
        [(Ending::NoNodes, "no nodes were matched with selector"), (Ending::Invalid, "the host's reason")]
    {
        let mut bench = job(json!({}));
        let failed = bench.status(Vec::new(), Some(ending));
        assert_eq!([&failed["phase"], &failed["state"], &failed["reason"]], ["Failure", "Failed", reason]);
        assert_eq!(bench.status(vec![upgraded(&bench, "kiln")], Some(Ending::Succeeded)), failed);
    }
}

#[test]
fn too_many_failures_fail_the_job_and_close_the_queued_entries() {
    let mut nodes = vec![because("a", NodeState::Failed, None, "broke"); 2];
    let mut late = because("b", NodeState::Unknown, Some(Cause::TimedOut), "late");
    late.results.push(result("Check", true));
    nodes.push(late);
    nodes.extend(vec![node_in("c", NodeState::Cancelled); 5]);
    let status = job(json!({})).status(nodes, Some(Ending::ToleranceExceeded));
    assert_eq!(status["reason"], "the number of failed nodes is 3/8, which exceeds the failure tolerance threshold");
    assert_eq!(column(&status, "phase")[1..4], ["Failure", "Unknown", "Failure"]);
    assert_eq!(
        column(&status, "reason")[2..4],
        ["The node task has timed out", "the job stopped before this node was done"]
    );
    assert_eq!(column(&status, "event")[2], "TimeOut");
}

#[test]
fn a_staged_job_follows_the_state_table_and_leaves_filtered_nodes_out() {
    let mut bench = job(json!({})).staged();
    let at = |name, state| {
        let mut node = node_in(name, state);
        (node.stage, node.results) = ("check".into(), vec![result("Fetch", true)]);
        node
    };
    let current = because("done", NodeState::Skipped, None, "the node is already at version v2.4.1");
    let status =
        bench.status(vec![at("checked", NodeState::Pending), at("checking", NodeState::Running), current], None);
    assert_eq!(status["state"], "Checking");
    assert_eq!(column(&status, "nodeName"), ["checked", "checking"]);
    assert_eq!(column(&status, "state"), ["BackingUp", "Checking"]);
    assert_eq!([&status["event"], &status["action"]], ["Init", "Success"]);
}

#[test]
fn a_job_with_nothing_to_do_completes_unless_it_is_staged() {
    let nodes = || vec![because("done", NodeState::Skipped, None, "the node is already at version v2.4.1")];
    assert_eq!(job(json!({})).status(nodes(), Some(Ending::Succeeded))["phase"], "Completed");
    let status = job(json!({})).staged().status(nodes(), Some(Ending::Succeeded));
    assert_eq!(status["reason"], "none of the 1 nodes qualifies; done: the node is already at version v2.4.1");
}

#[test]
fn a_status_that_kubeedges_definition_pruned_is_not_written_again() {
    let mut bench = job(json!({}));
    let mut status = bench.status(vec![upgraded(&bench, "a"), node_in("b", NodeState::Running)], None);
    status["summary"] = Value::Null;
    status["nodeStatus"][0].as_object_mut().unwrap().retain(|field, _| field != "action" && field != "time");
    bench.scene.patch(&bench.job, json!({"status": status}));
    assert_eq!(bench.scene.pass::<NodeUpgrade>(&bench.job), Decision::default());
}

#[test]
fn an_unreadable_spec_fails_a_new_job_but_not_one_that_runs() {
    let mut new = job(json!({"concurrency": "many"}));
    new.scene.settle::<NodeUpgrade>(&new.job);
    let status = &new.scene.object(&new.job)["status"];
    assert!(status["phase"] == "Failure" && status["reason"].as_str().unwrap().contains("many"), "{status}");

    let mut running = job(json!({}));
    let node = upgraded(&running, "kiln");
    running.status(vec![node_in("kiln", NodeState::Running)], None);
    running.scene.patch(&running.job, json!({"spec": {"concurrency": "many"}}));
    assert_eq!(running.status(vec![node], Some(Ending::Succeeded))["phase"], "Completed");
}

#[test]
fn a_huge_job_sheds_successes_first_and_keeps_exact_totals() {
    let mut bench = job(json!({}));
    let mut nodes = vec![upgraded(&bench, "good"); 2500];
    nodes.push(bench.run(&edge_node("bad"), &["Upgrade"], |_| Value::Null));
    let status = bench.status(nodes, None);
    assert!(status["nodeStatus"][0]["actionFlow"].is_null() && status["nodeStatus"][2500]["actionFlow"].is_array());

    let nodes = vec![because("bad", NodeState::Failed, None, &"<no> ".repeat(60)); 5000];
    let status = bench.status(nodes, Some(Ending::ToleranceExceeded));
    assert_eq!(status["summary"], json!({"nodes": 5000, "succeeded": 0, "failed": 5000, "skipped": 0}));
    assert!((400_000..800_000).contains(&status.to_string().replace(['<', '>'], "escape").len()));
}

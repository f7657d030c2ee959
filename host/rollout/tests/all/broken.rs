//! Health needs fresh evidence, and a node that stays broken stays out of service.

use phasegate_contract::{Edge, Step, StepOutcome};
use phasegate_rollout::{ErrorKind, Request, without_our_cordon};
use phasegate_simulation::api::Resource;
use serde_json::{Value, json};

use crate::host::{Fate, Host};

const ONE_AT_A_TIME: &str = "{failureTolerance: 1, unavailableDeadline: 1h, topology: [{key: zone, maxDisrupted: 1}]}";

fn with_rollback(nodes: usize) -> Host {
    let mut host = Host::of(nodes);
    let change = Step::custom("Change", "change", Value::Null).on_success(Edge::Succeed).on_failure(Edge::Next);
    host.steps = vec![change, Step::custom("Undo", "undo", Value::Null).on_success(Edge::Fail).cleanup()];
    host
}

fn silence(host: &mut Host, node: &str) {
    host.api.silent_since.insert(node.into(), host.now);
}

/// Whether n0 is marked broken, and whether it is cordoned.
fn standing(host: &Host) -> (bool, bool) {
    let node = host.object(Resource::Node, "n0");
    (node.broken().is_some(), node.is_cordoned())
}

fn release(host: &mut Host) {
    host.patch(Resource::Node, "n0", json!({"metadata": {"annotations": {"phasegate.dev/broken": null}}}));
}

fn fail_rollback(host: &mut Host, policy: &str) {
    host.start("job", [0], policy);
    host.finish("n0", StepOutcome::Failed);
    host.finish("n0", StepOutcome::Failed);
}

#[test]
fn a_silent_node_that_shows_as_ready_fails_the_gate_and_is_rolled_back() {
    for (comes_back, result, is_broken) in
        [(true, "Failed: rolled back: ", false), (false, "Failed: still broken: ", true)]
    {
        let mut host = with_rollback(2);
        host.start("job", 0..2, "{drain: {}, healthGate: {stableFor: 5s, timeout: 1m}}");
        silence(&mut host, "n0");
        host.finish("n0", StepOutcome::Succeeded);
        host.wait("57s");
        assert_eq!(host.waits("job"), ["n0/: the node shows as Ready, and has yet to send a heartbeat"]);
        host.wait("1s");
        assert_eq!(host.task_on("n0").current_step().unwrap().name, "Undo");

        host.api.silent_since.retain(|_, _| !comes_back);
        host.finish("n0", StepOutcome::Succeeded);
        assert_eq!((host.status("job").conclusion, standing(&host)), (None, (false, true)));
        host.wait("41s");
        assert!(host.result("job", 0).starts_with(&format!("{result}the node has stopped sending heartbeats")));
        assert_eq!((standing(&host), host.status("job").broken), ((is_broken, is_broken), u32::from(is_broken)));
        assert!(host.result("job", 1).starts_with("Cancelled"));
    }
}

#[test]
fn a_rollback_that_no_agent_picks_up_leaves_the_gates_failure_as_the_reason() {
    let mut host = with_rollback(1);
    host.start("job", [0], "{timeout: 2m, healthGate: {stableFor: 5s, timeout: 1m}}");
    silence(&mut host, "n0");
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("10m");
    assert_eq!(
        host.result("job", 0),
        "Unknown: still broken: the node has stopped sending heartbeats, though it still shows as Ready; \
         Undo never ran: no agent on the node picked it up within 2m"
    );
    assert_eq!(host.api.objects().tasks().next().unwrap().status.as_ref().unwrap().step, "");
}

#[test]
fn a_younger_jobs_change_supersedes_an_older_job_unless_it_was_rolled_back() {
    for is_rolled_back in [false, true] {
        let mut host = with_rollback(2);
        host.start("older", 0..2, "");
        host.steer("older", json!({"paused": true}));
        host.finish("n0", StepOutcome::Succeeded);
        host.wait("1s");
        host.start("younger", [1], "{healthGate: {stableFor: 5m}}");
        host.finish("n1", if is_rolled_back { StepOutcome::Failed } else { StepOutcome::Succeeded });
        if is_rolled_back {
            host.finish("n1", StepOutcome::Succeeded);
        } else {
            host.steer("younger", json!({"cancelled": true}));
        }
        host.wait("1m");
        host.steer("older", json!({"paused": false}));
        host.wait("1s");
        assert_eq!(host.busy_nodes(), Vec::from_iter(is_rolled_back.then_some("n1")));
    }
}

#[test]
fn an_api_server_that_gives_no_lease_neither_passes_nor_fails_a_node() {
    let mut host = with_rollback(1);
    let is_read = |request: &Request| matches!(request, Request::GetHeartbeat { .. });
    host.fate = Box::new(move |request| if is_read(request) { Fate::Fail(ErrorKind::InDoubt) } else { Fate::Pass });
    host.start("job", [0], "healthGate: {}");
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("1h");
    assert!(host.waits("job").contains(&"/: a request to the API server fails: no".into()));
    host.release();
    host.wait("12s");
    assert_eq!(host.result("job", 0), "Succeeded: ");
}

#[test]
fn an_outage_of_the_api_server_is_no_part_of_a_nodes_silence() {
    let cases = [("healthGate: {stableFor: 0s, timeout: 1m}", StepOutcome::Succeeded), ("", StepOutcome::Failed)];
    for ((policy, change), is_alive) in cases.into_iter().flat_map(|case| [(case, true), (case, false)]) {
        let mut host = with_rollback(1);
        host.start("job", [0], policy);
        silence(&mut host, "n0");
        host.finish("n0", change);
        if change == StepOutcome::Failed {
            host.finish("n0", StepOutcome::Succeeded);
        }
        host.wait("5s");
        let waits = host.waits("job");
        host.fate = Box::new(|_| Fate::Fail(ErrorKind::InDoubt));
        host.wait("10m");

        // The host is back before the node, whose kubelet backs off too.
        host.release();
        host.wait("25s");
        assert_eq!((host.waits("job"), standing(&host)), (waits, (false, false)), "{policy}");
        host.api.silent_since.retain(|_, _| !is_alive);
        host.wait("25s");
        match (change, is_alive) {
            (StepOutcome::Succeeded, true) => assert_eq!(host.result("job", 0), "Succeeded: "),
            (StepOutcome::Succeeded, false) => assert_eq!(host.task_on("n0").current_step().unwrap().name, "Undo"),
            (_, true) => assert!(host.result("job", 0).starts_with("Failed: rolled back: ")),
            (_, false) => assert_eq!(standing(&host), (true, true)),
        }
    }
}

#[test]
fn a_node_that_is_heard_and_not_yet_ready_loses_no_time_to_an_outage() {
    for (becomes_ready, result) in [(true, "Failed: rolled back: "), (false, "Failed: still broken: ")] {
        let mut host = with_rollback(1);
        host.start("job", [0], "");
        host.finish("n0", StepOutcome::Failed);
        host.set_ready("n0", false);
        host.finish("n0", StepOutcome::Succeeded);
        host.wait("12s");
        host.fate = Box::new(|_| Fate::Fail(ErrorKind::InDoubt));
        host.wait("10m");
        host.release();
        host.wait("15s");
        assert_eq!(standing(&host), (false, false));
        host.set_ready("n0", becomes_ready);
        host.wait("30s");
        assert!(host.result("job", 0).starts_with(result), "{}", host.result("job", 0));
    }
}

#[test]
fn a_clock_that_jumps_ahead_and_back_does_not_put_off_the_word_on_a_silent_node() {
    let mut host = with_rollback(1);
    host.start("job", [0], "");
    silence(&mut host, "n0");
    host.finish("n0", StepOutcome::Failed);
    host.finish("n0", StepOutcome::Succeeded);
    for hours in [0, 24, -24] {
        host.now += jiff::SignedDuration::from_hours(hours);
        host.deliver(Vec::new());
        host.wait("5s");
    }
    assert_eq!(standing(&host), (false, false));
    host.wait("30s");
    assert_eq!(standing(&host), (true, true));
}

#[test]
fn of_a_zone_whose_nodes_do_not_come_back_one_goes_down_and_the_others_wait_up_to_a_deadline() {
    let mut host = with_rollback(3);
    host.start("job", 0..3, ONE_AT_A_TIME);
    silence(&mut host, "n0");
    host.finish("n0", StepOutcome::Failed);
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("50s");
    host.set_ready("n0", false);
    let why = "1 of the nodes without the label zone are disrupted, and the limit is 1; n0 is broken, and counts until \
               it is well or `phasegate node release n0`";
    assert_eq!(host.waits("job")[0], format!("n1/: {why}; this node waits until 2027-01-15T09:00:40Z"));
    host.wait("1h");
    assert_eq!(host.result("job", 2), format!("Rejected: the zone had no room within 1h: {why}"));
    assert_eq!((host.count(Resource::Task), standing(&host)), (1, (true, true)));

    host.set_ready("n0", true);
    host.wait("29s");
    assert_eq!(standing(&host), (true, true));
    host.wait("1s");
    assert_eq!(standing(&host), (false, false));
}

#[test]
fn after_a_failed_rollback_a_ready_node_stays_broken_until_a_person_releases_it() {
    for (policy, stays_cordoned) in [("", false), ("drain: {}", false), ("drain: {keepFailedCordoned: true}", true)] {
        let mut host = with_rollback(2);
        fail_rollback(&mut host, policy);
        assert_eq!(host.result("job", 0), "Failed: still broken: as told; Undo failed: as told");
        assert!(host.warnings()[0].starts_with("Node NodeBroken: the node is broken, because step Undo of Job job"));
        host.start("later", [1], ONE_AT_A_TIME);
        host.wait("30m");
        assert_eq!((standing(&host), host.busy_nodes().len(), host.machine.broken_nodes()), ((true, true), 0, 1));
        release(&mut host);
        assert_eq!((standing(&host), host.busy_nodes().len()), ((false, stays_cordoned), 1), "{policy}");
    }
}

#[test]
fn a_repair_takes_no_slot_keeps_its_cordon_through_a_release_and_clears_the_mark_by_its_success() {
    for is_released in [false, true] {
        let mut host = with_rollback(1);
        fail_rollback(&mut host, "");
        host.start("repair", [0], "{drain: {}, topology: [{key: zone, maxDisrupted: 1}]}");
        if is_released {
            release(&mut host);
        }
        host.wait("1m");
        assert_eq!(standing(&host), (!is_released, true));
        host.finish("n0", StepOutcome::Succeeded);
        assert_eq!((host.result("repair", 0), standing(&host)), ("Succeeded: ".into(), (false, false)));
    }
}

/// An agent claims the task on n0, and says no more.
fn claim(host: &mut Host) {
    let mut task = host.task_on("n0");
    task.status.get_or_insert_default().claim = Some("agent/n0/1".into());
    task.advance();
    host.set_status(Resource::Task, task.metadata.name.as_ref().unwrap(), json!(task.status));
}

#[test]
fn a_node_that_goes_silent_under_a_claim_is_broken_and_its_late_report_decides_for_how_long() {
    for undo_fails in [false, true] {
        let mut host = with_rollback(2);
        host.start("job", 0..2, "{timeout: 1m, drain: {}}");
        claim(&mut host);
        silence(&mut host, "n0");
        host.wait("80s");
        assert_eq!((host.status("job").conclusion, standing(&host)), (None, (false, true)));
        host.restart();
        host.wait("45s");
        assert_eq!(host.result("job", 0), "Unknown: still broken: the task timed out after 1m in step Change");
        assert_eq!((standing(&host), host.status("job").broken, host.count(Resource::Task)), ((true, true), 1, 1));
        assert_eq!(host.status("job").phase.to_string(), "Failed");

        host.api.silent_since.clear();
        host.set_ready("n0", true);
        host.wait("10s");
        let mut task = host.task_on("n0");
        let outcomes = if undo_fails { &[StepOutcome::Failed; 2][..] } else { &[StepOutcome::Succeeded] };
        for outcome in outcomes {
            task.status = Some(phasegate_rollout::finish_step(&task, *outcome, "late", Value::Null, host.now));
        }
        task.status.as_mut().unwrap().claim = None;
        host.set_status(Resource::Task, task.metadata.name.as_ref().unwrap(), json!(task.status));
        host.wait("1m");
        assert_eq!(standing(&host), (undo_fails, undo_fails));
        assert!(!host.api.objects().tasks().any(|task| task.locks_node()));
    }
}

#[test]
fn a_node_that_outlives_its_timeout_is_broken_only_once_it_goes_down() {
    let mut host = with_rollback(1);
    host.start("job", [0], "timeout: 1m");
    claim(&mut host);
    host.wait("1h");
    assert_eq!((host.status("job").phase.to_string(), standing(&host)), ("Failed".into(), (false, false)));
    assert!(host.requests(|request| matches!(request, Request::GetHeartbeat { .. })).len() < 5);
    silence(&mut host, "n0");
    host.set_ready("n0", false);
    host.wait("45s");
    assert_eq!(standing(&host), (true, true));
}

#[test]
fn a_node_that_goes_silent_before_its_drain_is_not_ours_to_call_broken() {
    let mut host = with_rollback(1);
    host.steps.insert(0, Step::custom("check", "check", Value::Null));
    host.start("job", [0], "{timeout: 1m, drain: {}}");
    claim(&mut host);
    silence(&mut host, "n0");
    host.wait("1h");
    assert_eq!(standing(&host), (false, false));
}

#[test]
fn a_failure_before_the_change_needs_no_look_at_the_node() {
    let mut host = with_rollback(1);
    host.steps.splice(..0, ["check", "backup"].map(|name| Step::custom(name, name, Value::Null)));
    silence(&mut host, "n0");
    host.start("job", [0], "");
    host.finish("n0", StepOutcome::Succeeded);
    host.finish("n0", StepOutcome::Failed);
    assert_eq!((host.status("job").phase.to_string(), standing(&host)), ("Failed".into(), (false, false)));
}

#[test]
fn guards_are_shown_a_persons_cordon_and_not_ours() {
    let taints = json!([{"key": "node.kubernetes.io/unschedulable"}, {"key": "gpu"}]);
    let mut node = json!({"metadata": {"annotations": {}}, "spec": {"unschedulable": true, "taints": taints}});
    assert_eq!(*without_our_cordon(node.to_string().into()), node.to_string());
    node["metadata"]["annotations"]["phasegate.dev/cordoned-by"] = "task".into();
    let shown: Value = serde_json::from_str(&without_our_cordon(node.to_string().into())).unwrap();
    assert_eq!(shown, json!({"metadata": {"annotations": {}}, "spec": {"taints": [{"key": "gpu"}]}}));
}

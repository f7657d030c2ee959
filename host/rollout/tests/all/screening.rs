//! Batches of verdicts, deferred nodes, and creates that fail.

use phasegate_contract::{Duration, Ending, StepOutcome, Verdict};
use phasegate_rollout::{Answer, ErrorKind, Query, Request};
use phasegate_simulation::api::Resource;
use serde_json::json;

use crate::START;
use crate::host::{Fate, Host, failure, is_create, is_verdicts, verdicts};

fn asks_about(query: &Query, node: &str) -> bool {
    matches!(query, Query::Verdicts { nodes, .. } if nodes.iter().any(|target| target.name == node))
}

#[test]
fn every_node_is_validated_in_batches_and_checked_again_at_its_turn() {
    let mut host = Host::of(600);
    host.start("job", 0..600, "concurrency: 2");
    assert_eq!(host.batches(), [256, 256, 88, 2]);
    let lenient = |query: &Query| matches!(query, Query::Verdicts { pass_over_failing_guards: true, .. });
    assert_eq!((host.calls(lenient).len(), host.status("job").validated), (3, true));
}

#[test]
fn only_the_node_that_makes_a_plugin_fail_waits() {
    let mut host = Host::of(8);
    host.plugins = Box::new(|query, _| asks_about(query, "n0").then(|| failure("owner", false)));
    host.start("job", 0..8, "concurrency: 8");
    host.wait("2s");
    assert_eq!(host.batches(), [8, 4, 2, 1, 1, 2, 4, 7]);
    assert_eq!(host.calls(is_verdicts)[..5], [0, 100, 300, 700, 1500]);
    assert_eq!((host.finish_all().len(), host.waits("job")), (7, vec!["n0/owner: it crashed".into()]));

    host.plugins = Box::new(|_, _| None);
    host.outdate(is_verdicts);
    assert_eq!(host.busy_nodes(), ["n0"]);
}

#[test]
fn a_transient_failure_blames_no_node_and_ends_when_its_read_does() {
    let mut host = Host::of(4);
    host.plugins = Box::new(|query, _| is_verdicts(query).then(|| failure("owner", true)));
    host.start("job", 0..4, "");
    assert_eq!((host.waits("job"), host.batches()), (vec!["/owner: it crashed".into()], vec![4; 5]));
    host.plugins = Box::new(|_, _| None);
    host.outdate(is_verdicts);
    assert_eq!(host.busy_nodes(), ["n0"]);
}

#[test]
fn a_deferred_node_is_asked_about_when_its_node_its_reads_or_its_time_change() {
    let mut host = Host::of(3);
    let until = Duration::from_secs(60).after(START);
    let defer = move |now| if now < until { Verdict::defer_until("busy", until) } else { Verdict::Accept };
    host.plugins =
        Box::new(move |query, now| verdicts(query, |node| if node == "n0" { defer(now) } else { Verdict::Accept }));
    host.start("job", 0..2, "");
    assert_eq!((host.finish_all(), host.waits("job")), (vec!["n1".into()], vec!["n0/guard: busy".into()]));

    host.log.clear();
    for node in ["n1", "n2", "n0"] {
        host.patch(Resource::Node, node, json!({"metadata": {"annotations": {"beat": "1"}}}));
        host.wait("1s");
    }
    host.outdate(is_verdicts);
    host.wait("1m");
    assert_eq!(host.calls(is_verdicts), [4020, 5020, 60_000, 60_000]);
    assert_eq!(host.busy_nodes(), ["n0"]);
    assert!(!host.subscriptions.values().any(is_verdicts));
}

#[test]
fn a_node_that_changes_while_it_is_being_deferred_is_asked_about_again() {
    let mut host = Host::of(1);
    host.plugins = Box::new(|query, _| verdicts(query, |_| Verdict::defer("busy")));
    host.slow = is_verdicts;
    host.start("job", [0], "");
    host.patch(Resource::Node, "n0", json!({"metadata": {"annotations": {"beat": "1"}}}));
    host.release();
    assert_eq!(host.batches(), [1, 1]);
}

#[test]
fn a_queue_that_turns_out_deferred_is_asked_about_in_bulk() {
    let mut host = Host::of(100);
    host.start("job", 0..100, "");
    // Only a node's own turn may exclude it.
    let verdict = |node: &str| if node == "n99" { Verdict::Reject("no".into()) } else { Verdict::defer("busy") };
    host.plugins = Box::new(move |query, _| verdicts(query, verdict));
    host.log.clear();
    host.finish("n0", StepOutcome::Succeeded);
    let waits = host.waits("job");
    assert_eq!(host.batches(), [1, 1, 1, 1, 95, 1]);
    assert_eq!((waits.len(), waits[32].as_str()), (33, "/: 66 more nodes wait"));
    assert_eq!(host.result("job", 99), "Rejected: no");
}

#[test]
fn a_node_that_is_missing_or_not_ready_is_judged_by_the_policy() {
    for (policy, result) in [
        ("", "Rejected: the node is not ready"),
        ("unavailable: skip", "Skipped: the node is not ready"),
        ("unavailable: try", "Running: "),
        ("{unavailable: wait, unavailableDeadline: 1m}", "Pending: "),
        ("{unavailable: wait, unavailableDeadline: 1s}", "Rejected: the node did not become ready within 1s"),
    ] {
        let mut host = Host::of(1);
        host.set_ready("n0", false);
        host.start("job", 0..2, policy);
        host.wait("2s");
        assert_eq!([host.result("job", 0), host.result("job", 1)], [result, "Rejected: the node does not exist"]);
    }
}

#[test]
fn steps_that_the_plugin_or_the_api_server_refuses_reject_the_node() {
    let mut host = Host::of(1);
    host.plugins =
        Box::new(|query, _| matches!(query, Query::Steps { .. }).then(|| Answer::Steps(vec![Err("no way".into())])));
    host.start("job", [0], "");
    host.wait("20ms");
    assert_eq!(host.result("job", 0), "Rejected: no way");

    let mut host = Host::of(1);
    host.fate = Box::new(|request| if is_create(request) { Fate::Fail(ErrorKind::Invalid) } else { Fate::Pass });
    host.start("job", [0], "");
    host.wait("20ms");
    assert_eq!(host.result("job", 0), "Rejected: the API server refuses the task: no");
    assert_eq!(host.status("job").conclusion.unwrap().ending, Ending::ToleranceExceeded);
}

#[test]
fn a_create_that_keeps_failing_backs_off_and_blocks_no_other_node() {
    let mut host = Host::of(2);
    let is_first = |request: &Request| matches!(request, Request::Create(task) if task["spec"]["nodeName"] == "n0");
    host.fate = Box::new(move |request| if is_first(request) { Fate::Fail(ErrorKind::Forbidden) } else { Fate::Pass });
    host.start("job", 0..2, "");
    host.wait("1s");
    assert_eq!(host.requests(is_create), [0, 100]);
    host.finish("n1", StepOutcome::Succeeded);
    assert!(host.waits("job").contains(&"n0/: cannot create the task: no".to_owned()));
    assert_eq!(host.requests(is_first), [0, 1000, 1200, 1600, 2400]);
}

#[test]
fn a_create_in_doubt_keeps_its_slot_until_the_task_can_no_longer_land() {
    for (is_stored, creates) in [(true, vec![0]), (false, vec![0, 14_100])] {
        let mut host = Host::of(2);
        let mut fates =
            vec![Fate::Fail(ErrorKind::InDoubt), if is_stored { Fate::Lose } else { Fate::Fail(ErrorKind::InDoubt) }];
        let is_check = |request: &Request| matches!(request, Request::Refresh(_));
        host.fate = Box::new(move |request| match is_create(request) || is_check(request) {
            true => fates.pop().unwrap_or(Fate::Pass),
            false => Fate::Pass,
        });
        host.start("job", 0..2, "");
        host.wait("1m");
        assert_eq!((host.requests(is_check), host.requests(is_create)), (vec![7000, 14_000], creates));
        assert_eq!(host.busy_nodes().len(), 1);
    }
}

#[test]
fn a_create_that_is_out_keeps_its_slot_when_the_targets_are_edited() {
    let mut host = Host::of(2);
    host.fate = Box::new(|request| if is_create(request) { Fate::Hold } else { Fate::Pass });
    host.start("job", 0..2, "");
    let mut targets = host.api.objects().rollout_of("job").unwrap().spec.targets.clone();
    targets.reverse();
    host.steer("job", json!({"targets": targets}));
    host.wait("1s");
    host.release();
    assert_eq!(host.finish_all(), ["n0", "n1"]);
}

#[test]
fn a_node_that_fails_every_review_does_not_keep_another_from_its_turn() {
    let mut host = Host::of(2);
    host.start("holder", [1], "timeout: 1h");
    let fails_on_n0 = |query: &Query| matches!(query, Query::Verdicts { nodes, pass_over_failing_guards: false, .. } if nodes[0].name == "n0");
    host.plugins = Box::new(move |query, _| fails_on_n0(query).then(|| failure("guard", false)));
    host.start("job", 0..2, "");
    host.wait("5m");
    host.finish("n1", phasegate_contract::StepOutcome::Succeeded);
    host.wait("21s");
    assert_eq!(host.task_on("n1").spec.job.name, "job");
}

#[test]
fn a_node_that_fails_every_review_does_not_keep_another_from_its_review() {
    let mut host = Host::of(2);
    let fails_on = |names: &'static [&str]| {
        move |query: &Query, _| match query {
            Query::Verdicts { nodes, pass_over_failing_guards: false, .. } => {
                nodes.iter().any(|node| names.contains(&node.name.as_str())).then(|| failure("guard", false))
            }
            _ => None,
        }
    };
    host.plugins = Box::new(fails_on(&["n0", "n1"]));
    host.start("job", 0..2, "");
    host.wait("5m");
    host.plugins = Box::new(fails_on(&["n0"]));
    host.wait("1m");
    assert_eq!(host.busy_nodes(), ["n1"]);
}

#[test]
fn heartbeats_bring_a_deferred_node_one_call_a_minute_and_none_while_its_job_is_paused() {
    let mut host = Host::of(1);
    host.set_ready("n0", true);
    host.plugins = Box::new(|query, _| verdicts(query, |_| Verdict::defer("later")));
    host.start("job", [0], "");
    let beat_for_two_minutes = |host: &mut Host| {
        for _ in 0..12 {
            host.wait("10s");
            host.set_ready("n0", true);
        }
    };
    beat_for_two_minutes(&mut host);
    assert_eq!(host.calls(is_verdicts), [0, 60_000, 120_000]);

    host.steer("job", json!({"paused": true}));
    beat_for_two_minutes(&mut host);
    assert!(host.waits("job").iter().all(|wait| !wait.contains("later")));
    host.steer("job", json!({"paused": false}));
    host.wait("1s");
    host.patch(Resource::Node, "n0", json!({"metadata": {"labels": {"ready": "yes"}}}));
    assert_eq!(host.calls(is_verdicts)[3..], [242_000, 243_000]);
}

//! What a rollout says of its future: the time that it has left, what it needs of a person, and when it stalls.

use phasegate_contract::StepOutcome;
use phasegate_rollout::Query;
use serde_json::json;

use crate::host::Host;

fn minutes_to_stall(host: &Host) -> Option<i64> {
    host.status("job").stalls_at.map(|time| time.duration_since(host.now).as_secs().saturating_add(30) / 60)
}

#[test]
fn the_time_left_is_the_rounds_and_the_soaks_to_come() {
    let mut host = Host::of(9);
    host.start("job", 0..9, "{concurrency: 3, waves: [{nodes: 3, concurrency: 1, soak: 10m, approval: true}]}");
    assert_eq!(host.state("job").estimate(host.now), None);
    host.wait("100s");
    host.finish("n0", StepOutcome::Succeeded);
    let estimate = host.state("job").estimate(host.now).unwrap();
    assert_eq!((estimate.seconds / 10, estimate.approvals), ((2 * 100 + 600 + 2 * 100) / 10, 1));
    host.steer("job", json!({"paused": true}));
    assert_eq!(host.state("job").estimate(host.now), None);
}

#[test]
fn a_soak_and_a_wait_for_a_person_are_no_stall_and_a_node_that_stays_away_is() {
    let mut host = Host::of(3);
    host.set_ready("n2", false);
    host.start("job", 0..3, "{unavailable: wait, waves: [{nodes: 1, soak: 3h}, {nodes: 1, approval: true}]}");
    host.finish_all();
    host.wait("1h");
    assert_eq!(minutes_to_stall(&host), Some(3 * 60));
    host.wait("2h1s");
    host.finish_all();
    host.wait("5h");
    assert_eq!((minutes_to_stall(&host), host.status("job").awaiting_approval.waves), (None, vec![2]));
    host.steer("job", json!({"approvedWaves": [2]}));
    host.wait("10m");
    assert_eq!(minutes_to_stall(&host), Some(50));
}

#[test]
fn a_new_host_that_knows_only_some_nodes_windows_does_not_put_a_stall_off() {
    let mut host = Host::with_nodes(&["tz: Europe.Berlin", "tz: Asia.Tokyo"]);
    host.start("job", 0..2, "windows: [{start: '02:00', end: '04:00', timeZoneLabel: tz}]");
    host.wait("1m");
    host.slow = |query| matches!(query, Query::Verdicts { nodes, .. } if nodes[0].name == "n1");
    host.restart();
    host.wait("1m");
    host.release();
    assert_eq!(host.status("job").stalls_at, "2027-01-15T18:00:00Z".parse().ok(), "an hour into Tokyo's night");
}

#[test]
fn a_canarys_wait_for_its_night_is_no_stall_though_a_later_nodes_comes_sooner() {
    let mut host = Host::with_nodes(&["tz: Europe.Berlin", "tz: Asia.Tokyo"]);
    host.start("job", 0..2, "{canary: {nodes: 1}, windows: [{start: '02:00', end: '04:00', timeZoneLabel: tz}]}");
    host.wait("1m");
    assert_eq!(host.status("job").stalls_at, "2027-01-16T02:00:00Z".parse().ok(), "an hour into Berlin's night");
}

#[test]
fn one_nodes_distant_window_hides_no_stall_behind_another_job() {
    let mut host = Host::with_nodes(&["tz: America.New_York", "tz: Asia.Tokyo"]);
    host.start("holder", [0], "timeout: 24h");
    host.start("job", 0..2, "windows: [{start: '02:00', end: '04:00', timeZoneLabel: tz}]");
    host.wait("1m");
    assert_eq!(minutes_to_stall(&host), Some(59));
}

#[test]
fn a_job_with_approvers_and_no_author_starts_nothing() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "{approvers: {}, canary: {approval: true}}");
    assert!(host.waits("job")[0].contains("names no author") && host.busy_nodes().is_empty());
}

#[test]
fn with_approvers_a_canary_that_is_skipped_at_work_lets_no_other_node_in_before_the_approval() {
    let mut host = Host::of(3);
    host.start("job", 0..3, "{approvers: {}, canary: {approval: true}}");
    host.steer("job", json!({"frozenJob": {"metadata": {"annotations": {"phasegate.dev/author": "dev"}}}}));
    host.wait("1s");
    assert_eq!(host.busy_nodes(), ["n0"]);
    host.steer("job", json!({"skippedNodes": ["n0"]}));
    host.wait("1m");
    assert_eq!((host.busy_nodes().len(), host.status("job").awaiting_approval.waves), (0, vec![1]));
}

#[test]
fn with_approvers_an_approval_that_no_node_would_follow_is_due_before_the_first() {
    for (nodes, waves, due) in [
        (1, "canary: {approval: true}", 1),
        (3, "waves: [{approval: true}]", 1),
        (3, "", 1),
        (3, "waves: [{nodes: 1}]", 2),
    ] {
        let mut host = Host::of(nodes);
        host.start("job", 0..nodes, &format!("{{approvers: {{}}, {waves}}}"));
        host.steer("job", json!({"frozenJob": {"metadata": {"annotations": {"phasegate.dev/author": "dev"}}}}));
        assert!(host.waits("job")[0].contains("so one is due first"), "{waves}");
        assert_eq!((host.busy_nodes().len(), host.status("job").awaiting_approval.waves), (0, vec![due]));
        host.steer("job", json!({"approvedWaves": [due]}));
        assert_eq!(host.finish_all().len(), nodes);
    }
}

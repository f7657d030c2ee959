//! Waves: who is in each, when the next may start, and how each is judged.

use phasegate_contract::{Ending, StepOutcome, Verdict};
use phasegate_rollout::{Query, WavePhase};
use phasegate_simulation::api::Resource;
use serde_json::json;

use crate::host::{Host, verdicts};

const CONTROL: &str = "role: control";

fn conclusion(host: &mut Host) -> (Ending, String) {
    host.wait("2s");
    let conclusion = host.status("job").conclusion.unwrap();
    (conclusion.ending, conclusion.reason)
}

#[test]
fn each_wave_has_its_own_concurrency_soak_and_approval() {
    let mut host = Host::with_nodes(&["", "", CONTROL, "", "", CONTROL, "", ""]);
    let waves =
        "[{selector: role=control, concurrency: 1}, {nodes: 2, soak: 30m, approval: true}, {nodes: 25%, soak: 10m}]";
    host.start("job", 0..8, &format!("{{concurrency: 100%, waves: {waves}}}"));
    assert_eq!(host.members("job"), [vec!["n2", "n5"], vec!["n0", "n1"], vec!["n3", "n4"], vec!["n6", "n7"]]);
    assert_eq!(host.finish_rounds(), [vec!["n2"], vec!["n5"], vec!["n0", "n1"]]);
    assert_eq!(host.waits("job"), ["/: wave 2 has ended and soaks until 2027-01-15T08:30:00Z"]);

    host.wait("31m");
    assert_eq!(host.waits("job"), ["/: wave 2 has ended; `phasegate job approve` starts the next wave"]);
    let phases: Vec<_> = host.state("job").waves().iter().map(|wave| wave.phase).collect();
    assert_eq!(phases, [WavePhase::Ended, WavePhase::Passed, WavePhase::Pending, WavePhase::Pending]);
    host.steer("job", json!({"approvedWaves": [2]}));
    assert_eq!(host.finish_rounds(), [["n3", "n4"]]);

    host.wait("9m");
    host.restart();
    assert!(host.busy_nodes().is_empty());
    host.wait("61s");
    assert_eq!(host.finish_rounds(), [["n6", "n7"]]);
    assert_eq!(conclusion(&mut host).0, Ending::Succeeded);
}

#[test]
fn the_canaries_are_the_first_wave() {
    let mut host = Host::of(5);
    host.start("job", 0..5, "{concurrency: 5, canary: {approval: true}, waves: [{nodes: 2, approval: true}]}");
    assert_eq!(host.finish_rounds(), [["n0"]]);
    host.steer("job", json!({"canaryApproved": true}));
    assert_eq!(host.finish_rounds(), [["n1", "n2"]]);
    assert_eq!(host.waits("job"), ["/: wave 2 has ended; `phasegate job approve` starts the next wave"]);
}

#[test]
fn membership_survives_new_labels_and_a_new_host() {
    let mut host = Host::with_nodes(&["", CONTROL, "", CONTROL]);
    host.start("job", 0..4, "waves: [{selector: role=control}]");
    host.patch(Resource::Node, "n3", json!({"metadata": {"labels": {"role": null}}}));
    host.patch(Resource::Node, "n0", json!({"metadata": {"labels": {"role": "control"}}}));
    host.restart();
    assert_eq!(host.finish_all(), ["n1", "n3", "n0", "n2"]);
}

#[test]
fn a_wave_by_count_leaves_a_later_waves_nodes_alone_unless_there_are_no_others() {
    for (labels, members) in [
        ([CONTROL, CONTROL, ""], [vec!["n2"], vec!["n0", "n1"]]),
        ([CONTROL, CONTROL, CONTROL], [vec!["n0", "n1"], vec!["n2"]]),
    ] {
        let mut host = Host::with_nodes(&labels);
        host.start("job", 0..3, "waves: [{nodes: 2}, {selector: role=control}]");
        assert_eq!(host.members("job"), members);
    }
}

#[test]
fn a_node_that_is_offline_or_drops_out_gives_way_to_the_next() {
    let mut host = Host::of(6);
    host.set_ready("n0", false);
    host.plugins = Box::new(|query, _| {
        verdicts(query, |node| if node == "n1" { Verdict::Skip("done".into()) } else { Verdict::Accept })
    });
    host.start("job", 0..6, "{unavailable: wait, waves: [{nodes: 2}, {nodes: 1}]}");
    host.wait("2s");
    assert_eq!(host.members("job"), [vec!["n2", "n3"], vec!["n4"], vec!["n0", "n5"]]);

    host.steer("job", json!({"skippedNodes": ["n2"]}));
    host.wait("2s");
    assert_eq!(host.members("job"), [vec!["n3", "n4"], vec!["n5"], vec!["n0"]]);
    assert_eq!(host.finish_all(), ["n3", "n4", "n5"]);
}

#[test]
fn a_wave_that_matches_nothing_says_so_and_keeps_its_approval_but_not_its_soak() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "waves: [{selector: role=contrl, soak: 1h, approval: true}]");
    assert_eq!(host.waits("job"), ["/: wave 1 matches no node; `phasegate job approve` starts the next wave"]);
    assert_eq!(host.warnings(), [format!("{} EmptyWave: wave 1 matches no node", Resource::Job.kind())]);
    host.steer("job", json!({"approvedWaves": [1]}));
    assert_eq!(host.finish_all(), ["n0", "n1"]);
}

#[test]
fn a_small_wave_is_judged_by_itself_and_not_by_the_jobs_size() {
    let mut host = Host::of(20);
    host.start("job", 0..20, "{failureTolerance: 20%, waves: [{nodes: 2}]}");
    host.finish("n0", StepOutcome::Failed);
    host.come_back("n0");
    let reason = "1 of 2 nodes in wave 1 failed, which exceeds the failure tolerance of 0.2";
    assert_eq!(conclusion(&mut host), (Ending::ToleranceExceeded, reason.into()));
    assert_eq!(host.count(Resource::Task), 1);
}

#[test]
fn failures_within_a_waves_own_tolerance_do_not_count_against_the_jobs() {
    let mut host = Host::with_nodes(&["site: flaky", "site: flaky", "site: flaky", "site: flaky", ""]);
    host.set_ready("n1", false);
    host.start("job", 0..5, "waves: [{selector: site=flaky, failureTolerance: 50%}]");
    host.finish("n0", StepOutcome::Failed);
    host.come_back("n0");
    assert_eq!(host.finish_all(), ["n2", "n3", "n4"]);
    assert_eq!(conclusion(&mut host).0, Ending::Succeeded);
}

#[test]
fn no_wave_follows_one_whose_nodes_were_rejected() {
    for (wave, reason) in [
        ("{selector: role=control}", "2 of 2 nodes in wave 1 failed, which exceeds the failure tolerance of 0.5"),
        ("{selector: role=control, nodes: 1}", "no node of wave 1 could run; n0: the node is not ready"),
    ] {
        let mut host = Host::with_nodes(&[CONTROL, CONTROL, "", "", "", ""]);
        ["n0", "n1"].into_iter().for_each(|node| host.set_ready(node, false));
        host.start("job", 0..6, &format!("{{failureTolerance: 50%, waves: [{wave}]}}"));
        assert_eq!(conclusion(&mut host), (Ending::ToleranceExceeded, reason.into()));
        assert_eq!(host.count(Resource::Task), 0);
    }
}

#[test]
fn each_waves_soak_is_watched_afresh_and_without_the_nodes_that_failed() {
    let mut host = Host::of(4);
    host.view.plugins.as_mut().unwrap().judge_health = true;
    host.start("job", 0..4, "{canary: {soak: 10m}, waves: [{nodes: 2, soak: 5m, failureTolerance: 50%}]}");
    host.finish_all();
    host.wait("601s");
    host.finish("n1", StepOutcome::Failed);
    host.come_back("n1");
    assert_eq!(host.finish_all(), ["n2"]);
    host.wait("4m50s");
    assert!(host.waits("job")[0].starts_with("/: wave 2 soaks until"), "{:?}", host.waits("job"));
    let watched = host.subscriptions.values().find_map(|query| match query {
        Query::Health { nodes, .. } => Some(nodes.iter().map(|node| node.name.clone()).collect::<Vec<_>>()),
        _ => None,
    });
    assert_eq!(watched.unwrap(), ["n2"]);
    host.wait("10s");
    assert_eq!(host.busy_nodes(), ["n3"]);
}

#[test]
fn a_rollout_whose_waves_were_pruned_starts_nothing() {
    let mut host = Host::of(3);
    host.start("job", 0..3, "waves: [{nodes: 1}]");
    host.steer("job", json!({"waves": null}));
    assert_eq!(host.finish_all(), ["n0"]);
    assert!(host.waits("job")[0].contains("run `phasegate install`"));
}

#[test]
fn the_conclusion_comes_with_every_nodes_result() {
    let mut host = Host::of(5);
    host.set_ready("n3", false);
    host.start("job", 0..5, "");
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("1s");
    host.finish("n1", StepOutcome::Failed);
    host.come_back("n1");
    let expected = json!([
        {"state": "Succeeded", "targets": "0"},
        {"state": "Failed", "targets": "1"},
        {"state": "Rejected", "cause": "NotReady", "targets": "3"},
        {"state": "Cancelled", "targets": "2,4"},
    ]);
    assert_eq!(json!(host.status("job").results), expected);
}

#[test]
fn a_wave_by_count_takes_from_a_later_one_if_earlier_waves_have_all_the_others() {
    for first in ["canary: {}, waves: [", "waves: [{nodes: 1},", "waves: [{selector: role=control},"] {
        let mut host = Host::with_nodes(&[CONTROL, "role: edge", "role: edge"]);
        host.start("job", 0..3, &format!("{{{first} {{nodes: 1}}, {{selector: role=edge}}]}}"));
        assert_eq!(host.members("job"), [["n0"], ["n1"], ["n2"]], "{first}");
    }
}

#[test]
fn a_rejected_node_that_an_earlier_wave_has_tolerated_does_not_fail_an_empty_one() {
    let mut host = Host::with_nodes(&[CONTROL, CONTROL, ""]);
    host.set_ready("n0", false);
    let waves = "[{selector: role=control, failureTolerance: 50%}, {selector: role=control, nodes: 1}]";
    host.start("job", 0..3, &format!("waves: {waves}"));
    assert_eq!(host.finish_all(), ["n1", "n2"]);
    assert_eq!(conclusion(&mut host).0, Ending::Succeeded);
}

#[test]
fn a_node_that_drops_out_makes_no_last_wave_where_the_waves_take_every_node() {
    let mut host = Host::of(3);
    host.start("job", 0..3, "waves: [{nodes: 1, approval: true}, {nodes: 2}]");
    host.steer("job", json!({"skippedNodes": ["n2"]}));
    host.wait("2s");
    assert_eq!(host.members("job"), [["n0"], ["n1"]]);
}

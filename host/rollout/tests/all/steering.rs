//! Changes to a running rollout's policy, and the operator's bounds on them.

use phasegate_api::yaml;
use phasegate_contract::{Bounds, NodeSelection, Plan, Policy, Stage, StepOutcome};
use phasegate_rollout::{Amendment, layer};
use phasegate_simulation::api::Resource;
use serde_json::json;

use crate::host::Host;

fn set(host: &mut Host, amendment: Amendment) -> Result<(), String> {
    let bounds = host.view.plugins.as_ref().unwrap().operator.bounds.clone();
    let spec = amendment.apply(&host.state("job"), bounds.as_ref(), host.machine.fleet())?;
    let mut policy = json!(spec.policy);
    (policy["waves"], policy["windows"]) = (json!(spec.policy.waves), json!(spec.policy.windows));
    host.steer("job", json!({"policy": policy, "waves": spec.waves, "approvedWaves": spec.approved_waves}));
    host.wait("20ms");
    Ok(())
}

fn waves(text: &str) -> Amendment {
    Amendment { waves: Some(yaml::one(text).unwrap()), ..Amendment::default() }
}

fn concurrency(amount: &str, wave: Option<u32>) -> Amendment {
    Amendment { wave, concurrency: Some(amount.parse().unwrap()), ..Amendment::default() }
}

fn tolerance(share: &str) -> Amendment {
    Amendment { failure_tolerance: Some(share.parse().unwrap()), ..Amendment::default() }
}

fn with_operator(nodes: usize, policy: &str) -> Host {
    let mut host = Host::of(nodes);
    host.view.plugins.as_mut().unwrap().operator = yaml::one(policy).unwrap();
    host
}

#[test]
fn the_jobs_concurrency_leaves_a_waves_own_alone() {
    let mut host = Host::of(9);
    host.start("job", 0..9, "waves: [{nodes: 4, concurrency: 1}]");
    set(&mut host, concurrency("3", None)).unwrap();
    assert_eq!(host.busy_nodes(), ["n0"]);
    set(&mut host, concurrency("50%", Some(1))).unwrap();
    let sizes: Vec<_> = host.finish_rounds().iter().map(Vec::len).collect();
    assert_eq!(sizes, [2, 2, 3, 2]);
}

#[test]
fn new_waves_replace_those_that_have_not_begun_and_their_approvals() {
    let mut host = Host::of(8);
    host.start("job", 0..8, "waves: [{nodes: 2, approval: true}, {nodes: 4, approval: true}]");
    host.steer("job", json!({"approvedWaves": [1, 2]}));
    set(&mut host, waves("[{nodes: 1, approval: true}, {nodes: 3}]")).unwrap();
    assert_eq!(host.members("job"), [vec!["n0", "n1"], vec!["n2"], vec!["n3", "n4", "n5"], vec!["n6", "n7"]]);
    assert_eq!(host.finish_all(), ["n0", "n1", "n2"]);
    assert_eq!(host.waits("job"), ["/: wave 2 has ended; `phasegate job approve` starts the next wave"]);
}

#[test]
fn a_job_without_waves_can_be_given_some_and_its_failures_keep_their_meaning() {
    let mut host = Host::of(10);
    host.start("job", 0..10, "failureTolerance: 10%");
    host.finish("n0", StepOutcome::Failed);
    host.come_back("n0");
    set(&mut host, waves("[{nodes: 2, soak: 1h}]")).unwrap();
    host.restart();
    assert_eq!(host.members("job")[..2], [["n0", "n1"], ["n2", "n3"]]);
    assert_eq!(host.finish_all(), ["n1", "n2", "n3"]);

    let shorter = Amendment { wave: Some(2), soak: Some("1s".parse().unwrap()), ..Amendment::default() };
    set(&mut host, shorter).unwrap();
    host.wait("2s");
    assert_eq!(host.finish_all().len(), 6);
}

#[test]
fn a_node_that_starts_while_waves_are_replaced_opens_no_gate() {
    let mut host = Host::of(6);
    host.start("job", 0..6, "waves: [{nodes: 1}, {nodes: 1}]");
    host.set_ready("n1", false);
    let late = waves("[{nodes: 2, approval: true}]").apply(&host.state("job"), None, host.machine.fleet()).unwrap();
    host.set_ready("n1", true);
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("1s");
    host.steer("job", json!({"policy": late.policy, "waves": late.waves}));
    assert_eq!(host.finish_all(), ["n1", "n2"]);
    assert_eq!(host.waits("job"), ["/: wave 2 has ended; `phasegate job approve` starts the next wave"]);
}

#[test]
fn what_cannot_be_set_is_refused_with_its_cause() {
    let mut host = with_operator(
        10,
        "{waves: [{nodes: 2}], bounds: {concurrency: 30%, failureTolerance: 10%, requireWaves: true}}",
    );
    host.start("job", 0..10, "waves: [{nodes: 3}]");
    for (amendment, cause) in [
        (concurrency("4", None), "a concurrency of 4 is above the operator's bound of 30%, which is 3 here"),
        (waves("[{concurrency: 100%}]"), "a concurrency of 8 is above"),
        (tolerance("11%"), "0.11 is above the operator's bound of 0.1"),
        (waves("[{failureTolerance: 1}]"), "1 is above the operator's bound of 0.1"),
        (waves("[{selector: 'a in b'}]"), "waves[0].selector"),
        (concurrency("2", Some(1)), "the operator requires wave 1 as it is"),
        (concurrency("2", Some(3)), "wave 3 has the nodes left over"),
        (concurrency("2", Some(0)), "it has no wave 0; its waves are 1 to 3"),
    ] {
        let error = set(&mut host, amendment).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    set(&mut host, waves("[]")).unwrap();
    assert_eq!(host.members("job").iter().map(Vec::len).collect::<Vec<_>>(), [2, 8]);
    host.finish("n0", StepOutcome::Failed);
    assert!(set(&mut host, tolerance("10%")).unwrap_err().starts_with("it has stopped"));
}

#[test]
fn the_bounds_bind_a_rollout_that_is_running_whoever_has_written_it() {
    let mut host = with_operator(8, "bounds: {concurrency: 2, failureTolerance: 25%}");
    host.start("job", 0..8, "{concurrency: 5, failureTolerance: 1}");
    assert_eq!(host.busy_nodes(), ["n0", "n1"]);
    host.steer("job", json!({"policy": {"failureTolerance": 1}}));
    assert_eq!(host.finish_all(), ["n0", "n1"]);
    let wait = "/: a failure tolerance of 1 is above the operator's bound of 0.25; `phasegate job set` lowers it";
    assert_eq!(host.waits("job"), [wait]);
    set(&mut host, tolerance("25%")).unwrap();
    assert_eq!(host.busy_nodes(), ["n2", "n3"]);
}

#[test]
fn a_job_gets_the_required_waves_first_and_no_more_tolerance_than_the_bound() {
    let plan = Plan::new(NodeSelection::Names(Vec::new()), vec![Stage::disruptive("work")]);
    let operator: Policy =
        yaml::one("{waves: [{nodes: 1}], bounds: {failureTolerance: 5%, requireWaves: true}}").unwrap();
    let layered = |operator: &Policy, own: &str| {
        layer(&plan, operator, Some(own)).map(|it| json!([it.waves, it.failure_tolerance]))
    };
    let expected = layered(&Policy::default(), "{waves: [{nodes: 1}, {failureTolerance: 5%}], failureTolerance: 5%}");
    assert_eq!(layered(&operator, "{waves: [{failureTolerance: 1}], failureTolerance: 1}"), expected);
    assert_eq!(layered(&operator, "{waves: [{nodes: 1}, {failureTolerance: 1}], failureTolerance: 1}"), expected);
    assert!(layered(&operator, "canary: {nodes: 100%}").unwrap_err().contains("write the job's canary as a wave"));

    let any_waves = Policy { bounds: Some(Bounds { require_waves: true, ..Bounds::default() }), ..Policy::default() };
    assert!(layered(&any_waves, "").unwrap_err().contains("requires waves"));
    assert!(layered(&any_waves, "canary: {}").is_ok());
}

#[test]
fn a_jobs_selectors_cannot_empty_a_required_wave() {
    let mut host = Host::with_nodes(&["zone: a", "zone: a", ""]);
    host.view.plugins.as_mut().unwrap().operator =
        yaml::one("{waves: [{nodes: 2}], bounds: {requireWaves: true}}").unwrap();
    host.start("job", 0..3, "waves: [{selector: zone}]");
    assert_eq!(host.members("job")[0], ["n0", "n1"]);
}

#[test]
fn new_windows_free_a_node_that_waits_for_its_own() {
    let mut host = Host::with_nodes(&["tz: Asia.Tokyo"]);
    host.start("job", 0..1, "windows: [{start: '02:00', end: '04:00', timeZoneLabel: tz}]");
    assert!(host.busy_nodes().is_empty());
    set(&mut host, Amendment { windows: Some(Vec::new()), ..Amendment::default() }).unwrap();
    assert_eq!(host.busy_nodes(), ["n0"]);
}

#[test]
fn new_waves_get_their_nodes_after_a_wave_whose_only_task_was_skipped() {
    let mut host = Host::of(4);
    host.start("job", 0..4, "waves: [{selector: unmatched}]");
    host.steer("job", json!({"paused": true, "skippedNodes": ["n0"]}));
    host.wait("1s");
    set(&mut host, waves("[{nodes: 1, approval: true}]")).unwrap();
    host.steer("job", json!({"paused": false}));
    assert_eq!(host.finish_all(), ["n1"]);
}

#[test]
fn an_empty_wave_stores_no_end_that_a_wave_in_its_place_could_inherit() {
    let mut host = Host::of(3);
    host.start("job", 0..3, "waves: [{nodes: 1}, {selector: unmatched, approval: true}]");
    assert_eq!(host.finish_all(), ["n0"]);
    host.wait("1s");
    assert_eq!(host.status("job").ended_waves.iter().map(|ended| ended.wave).collect::<Vec<_>>(), [1]);
}

#[test]
fn a_tolerance_above_a_new_bound_can_be_lowered_in_a_wave_that_is_required_or_has_ended() {
    let mut host = with_operator(4, "{waves: [{nodes: 1, failureTolerance: 1}], bounds: {requireWaves: true}}");
    host.start("job", 0..4, "waves: [{nodes: 1, failureTolerance: 1}, {nodes: 1, failureTolerance: 50%}]");
    for node in ["n0", "n1"] {
        host.finish(node, StepOutcome::Succeeded);
        host.wait("20ms");
    }
    let operator = &mut host.view.plugins.as_mut().unwrap().operator;
    operator.bounds.as_mut().unwrap().failure_tolerance = Some("10%".parse().unwrap());
    host.restart();
    assert_eq!(host.finish_all(), ["n2"]);
    for wave in [1, 2] {
        let waits = host.waits("job");
        assert!(waits[0].ends_with(&format!("`phasegate job set --wave {wave}` lowers it")), "{waits:?}");
        assert!(set(&mut host, concurrency("1", Some(wave))).is_err());
        set(&mut host, Amendment { wave: Some(wave), ..tolerance("10%") }).unwrap();
    }
    assert_eq!(host.finish_all(), ["n3"]);
}

#[test]
fn waves_are_not_set_again_after_a_node_has_started_in_one_that_was_being_removed() {
    let mut host = Host::of(4);
    host.start("job", 0..4, "waves: [{nodes: 1}, {nodes: 1}]");
    let late = waves("[]").apply(&host.state("job"), None, host.machine.fleet()).unwrap();
    for node in ["n0", "n1"] {
        host.finish(node, StepOutcome::Succeeded);
        host.wait("1s");
    }
    host.steer("job", json!({"policy": late.policy, "waves": late.waves}));
    assert!(set(&mut host, waves("[{nodes: 1}]")).unwrap_err().starts_with("node n2 started in a wave"));
    assert_eq!(host.finish_all(), ["n2", "n3"]);
}

#[test]
fn waves_under_which_a_healthy_job_would_stop_are_refused() {
    let mut host = Host::of(10);
    host.start("job", 0..10, "failureTolerance: 20%");
    host.finish("n0", StepOutcome::Failed);
    host.wait("1s");
    let refusal = set(&mut host, waves("[{failureTolerance: 50%}]")).unwrap_err();
    assert!(refusal.contains("1 of 2 nodes in waves without a tolerance of their own failed"), "{refusal}");
    set(&mut host, waves("[{nodes: 2}]")).unwrap();
    assert_eq!(host.finish_all().len(), 9);
}

fn outdate(host: &mut Host) {
    let outdated = json!({"metadata": {"annotations": {"phasegate.dev/outdated": "the job has changed"}}});
    host.patch(Resource::Rollout, &crate::host::rollout_name("job"), outdated);
    host.wait("5s");
}

#[test]
fn an_outdated_run_lets_its_changes_finish_and_starts_no_other() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "");
    outdate(&mut host);
    assert_eq!(host.finish_all(), ["n0"]);
    host.wait("5s");
    let conclusion = host.status("job").conclusion.unwrap();
    assert_eq!((host.result("job", 0).as_str(), conclusion.reason.as_str()), ("Succeeded: ", "the job has changed"));
}

#[test]
fn an_outdated_run_ends_only_once_it_has_the_approval_that_it_is_owed() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "canary: {nodes: 1, approval: true}");
    outdate(&mut host);
    assert_eq!(host.finish_all(), ["n0"]);
    assert!(host.waits("job")[0].contains("phasegate job approve") && host.status("job").conclusion.is_none());
    host.steer("job", json!({"canaryApproved": true}));
    host.wait("5s");
    assert_eq!((host.status("job").phase.to_string(), host.count(Resource::Task)), ("Cancelled".into(), 1));
}

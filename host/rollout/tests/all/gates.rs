//! Gates and the policy's own holds: what they stop, what users are told, and how often plugins are asked.

use phasegate_contract::{Duration, Passage, StepOutcome};
use phasegate_rollout::{Answer, JobState, Query};
use serde_json::json;

use crate::START;
use crate::host::{Host, failure, is_create, is_guards_gate};

fn with_guard(nodes: usize, answer: impl Fn(jiff::Timestamp) -> Answer + 'static) -> Host {
    let mut host = Host::of(nodes);
    host.plugins = Box::new(move |query, now| is_guards_gate(query).then(|| answer(now)));
    host.start("job", 0..nodes, "");
    host
}

fn gate(passage: Passage, used_time: bool) -> Answer {
    Answer::Gate { passage, used_time }
}

#[test]
fn a_closed_gate_is_asked_again_at_its_time_and_not_before() {
    let end = Duration::from_secs(60).after(START);
    let mut host = with_guard(1, move |now| {
        gate(if now < end { Passage::closed_until("frozen", end) } else { Passage::Open }, true)
    });
    assert_eq!(host.waits("job"), ["/guard: frozen"]);
    assert_eq!(host.status("job").phase.to_string(), "Waiting");
    host.wait("2m");
    assert_eq!((host.calls(is_guards_gate), host.requests(is_create)), (vec![0, 60_000], vec![60_000]));
}

#[test]
fn a_time_that_has_passed_and_a_failure_are_retried_at_a_bounded_rate() {
    let mut host = with_guard(1, |_| gate(Passage::closed_until("late", START), false));
    host.wait("350ms");
    assert_eq!(host.calls(is_guards_gate), [0, 100, 200, 300]);

    let mut host = with_guard(1, |_| failure("guard", false));
    host.wait("25s");
    assert_eq!(host.calls(is_guards_gate), [0, 10_000, 20_000]);
    assert_eq!(host.waits("job"), ["/guard: it crashed"]);
}

#[test]
fn an_open_gate_is_asked_before_each_task_only_if_it_reads_the_time() {
    for (used_time, calls) in [(false, 1), (true, 3)] {
        let mut host = with_guard(3, move |_| gate(Passage::Open, used_time));
        host.wait("1s");
        assert_eq!((host.finish_all().len(), host.calls(is_guards_gate).len()), (3, calls));
    }
}

#[test]
fn a_gate_that_closes_lets_the_running_task_end_and_holds_the_next() {
    let mut host = with_guard(2, |_| gate(Passage::Open, false));
    host.plugins = Box::new(|query, _| is_guards_gate(query).then(|| gate(Passage::closed("frozen"), false)));
    host.outdate(is_guards_gate);
    host.finish("n0", StepOutcome::Succeeded);
    assert_eq!((host.waits("job"), host.busy_nodes().len()), (vec!["/guard: frozen".into()], 0));

    host.plugins = Box::new(|_, _| None);
    host.outdate(is_guards_gate);
    assert_eq!(host.busy_nodes(), ["n1"]);
}

#[test]
fn what_is_decided_while_a_plugin_thinks_comes_first() {
    let changes: [fn(&mut Host); 6] = [
        |host| host.steer("job", json!({"paused": true})),
        |host| host.steer("job", json!({"cancelled": true})),
        |host| host.steer("job", json!({"skippedNodes": ["n0", "n1"]})),
        |host| host.set_job(JobState::Deleting),
        |host| {
            host.view.plugins = None;
            host.outdate(|_| true);
        },
        |host| {
            host.view.plugins.as_mut().unwrap().gates.push("late".into());
            let is_late = |query: &Query| matches!(query, Query::Gate { plugin } if plugin == "late");
            host.plugins = Box::new(move |query, _| is_late(query).then(|| gate(Passage::closed("no"), false)));
            host.outdate(|_| true);
        },
    ];
    let waits_for: [fn(&Query) -> bool; 2] = [is_guards_gate, |query| matches!(query, Query::Steps { .. })];
    for (index, (change, slow)) in changes.iter().flat_map(|change| waits_for.map(|slow| (change, slow))).enumerate() {
        let mut host = Host::of(2);
        host.slow = slow;
        host.start("job", 0..2, "concurrency: 2");
        change(&mut host);
        host.release();
        host.wait("5s");
        assert_eq!(host.requests(is_create), [0; 0], "case {index}");

        // Nothing stays reserved.
        host.plugins = Box::new(|_, _| None);
        if std::mem::replace(&mut host.view, Host::of(0).view).plugins.is_none() {
            // The job has kept its turn, and takes it now.
            host.outdate(|_| true);
        }
        host.start("next", 0..2, "concurrency: 2");
        assert_eq!(host.busy_nodes(), ["n0", "n1"], "case {index}");
    }
}

#[test]
fn a_limit_that_is_lowered_while_a_plugin_thinks_holds() {
    for policy in [json!({"concurrency": 1}), json!({"topology": [{"key": "zone", "maxDisrupted": 1}]})] {
        let mut host = Host::of(3);
        host.slow = |query| matches!(query, Query::Steps { .. });
        host.start("job", 0..3, "concurrency: 3");
        host.steer("job", json!({"policy": policy}));
        host.release();
        host.wait("1s");
        assert_eq!(host.busy_nodes(), ["n0"]);
    }
}

#[test]
fn a_job_without_its_plugin_or_its_list_says_so_and_goes_on_afterwards() {
    let mut host = Host::of(1);
    let plugins = host.view.plugins.take();
    host.start("job", [0], "");
    assert_eq!(host.waits("job"), ["/: no plugin serves Job"]);
    host.view.plugins = plugins;
    host.set_job(JobState::Unknown("forbidden".into()));
    assert_eq!(host.waits("job"), ["/: forbidden"]);
    host.set_job(JobState::Active);
    assert_eq!(host.finish_all(), ["n0"]);
}

#[test]
fn the_rest_follow_the_canaries_after_the_soak_and_the_approval() {
    let mut host = Host::of(4);
    host.start("job", 0..4, "{concurrency: 2, canary: {soak: 1m, approval: true}}");
    host.wait("5s");
    assert_eq!(host.finish_all(), ["n0"]);
    assert_eq!(host.status("job").canaries_passed_at, Some(Duration::from_secs(5).after(START)));
    assert_eq!(host.waits("job"), ["/: the canaries have succeeded and soak until 2027-01-15T08:01:05Z"]);
    host.wait("1m");
    assert_eq!(host.waits("job"), ["/: the canaries have succeeded; `phasegate job approve` starts the rest"]);
    host.steer("job", json!({"canaryApproved": true}));
    assert_eq!(host.busy_nodes(), ["n1", "n2"]);

    // Once the rest have begun, there is nothing left to approve.
    host.steer("job", json!({"canaryApproved": false}));
    assert_eq!(host.finish_all(), ["n1", "n2", "n3"]);
}

#[test]
fn a_closed_window_asks_no_gate_and_opens_on_time() {
    let mut host = Host::of(1);
    host.start("job", [0], "windows: [{start: '09:00', end: '10:00'}]");
    assert_eq!(host.waits("job"), ["/: outside the maintenance window; the next opens at 2027-01-15T09:00:00Z"]);
    host.wait("1h");
    assert_eq!((host.calls(is_guards_gate), host.requests(is_create)), (vec![3_600_000], vec![3_600_000]));
}

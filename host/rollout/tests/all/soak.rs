//! A soak that guards of health watch: which time counts, and what survives a new host.

use std::cell::Cell;
use std::rc::Rc;

use phasegate_api::Ruling;
use phasegate_contract::{Duration, Verdict};
use phasegate_rollout::{Answer, JobState, Query};

use crate::host::{Host, failure, is_create};

#[derive(Clone, Copy)]
enum Health {
    Good,
    Bad,
    Failing,
}

fn is_health(query: &Query) -> bool {
    matches!(query, Query::Health { .. })
}

/// Two nodes, whose canary has just succeeded and is to soak for ten minutes. The function changes their health.
fn soaking() -> (Host, impl Fn(&mut Host, Health)) {
    let (mut host, health) = (Host::of(2), Rc::new(Cell::new(Health::Good)));
    let seen = health.clone();
    host.view.plugins.as_mut().unwrap().judge_health = true;
    host.plugins = Box::new(move |query, _| {
        let Query::Health { nodes: canaries, .. } = query else { return None };
        assert_eq!(canaries.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["n0"]);
        let ruling = |verdict| Answer::Verdicts(vec![Ruling { plugin: "guard".into(), verdict }]);
        Some(match seen.get() {
            Health::Good => ruling(Verdict::Accept),
            Health::Bad => ruling(Verdict::defer("too many errors")),
            Health::Failing => failure("guard", false),
        })
    });
    host.start("job", 0..2, "canary: {soak: 10m}");
    assert_eq!(host.finish_all(), ["n0"]);
    (host, move |host: &mut Host, new| {
        health.set(new);
        host.outdate(is_health);
    })
}

/// When the node behind the canary started, in seconds.
fn second_start(host: &mut Host) -> i64 {
    host.wait("1h");
    host.requests(is_create)[1] / 1000
}

#[test]
fn a_soak_that_goes_well_takes_its_time_and_no_more() {
    let (mut host, _) = soaking();
    assert_eq!(host.waits("job"), ["/: the canaries soak until 2027-01-15T08:10:00Z, if their checks keep passing"]);
    assert_eq!(second_start(&mut host), 600);
    assert_eq!(host.status("job").soaked, Duration::from_secs(600));
    assert!(!host.subscriptions.values().any(is_health));
}

#[test]
fn a_soak_stands_still_from_the_last_good_answer_to_the_next() {
    for (health, reason) in [(Health::Bad, "too many errors"), (Health::Failing, "it crashed")] {
        let (mut host, set) = soaking();
        // The last good answer came at four minutes.
        host.wait("4m10s");
        set(&mut host, health);
        assert_eq!(host.waits("job"), [format!("/guard: the canaries' soak stands still with 6m left: {reason}")]);
        host.wait("55m48s");
        set(&mut host, Health::Good);
        assert_eq!(second_start(&mut host), 3600 + 360);
    }
}

#[test]
fn a_soak_that_stands_still_costs_no_calls() {
    let (mut host, set) = soaking();
    set(&mut host, Health::Bad);
    let calls = host.calls(is_health).len();
    host.wait("1h");
    assert_eq!(host.calls(is_health).len(), calls);
}

#[test]
fn the_time_in_which_nobody_looked_does_not_count() {
    let (mut host, _) = soaking();
    host.wait("4m10s");
    host.set_job(JobState::Unknown("forbidden".into()));
    host.wait("55m50s");
    host.set_job(JobState::Active);
    assert_eq!(second_start(&mut host), 3600 + 360);
}

#[test]
fn a_new_host_goes_on_from_the_stored_count() {
    let (mut host, _) = soaking();
    host.wait("4m10s");
    host.now = Duration::from_secs(3350).after(host.now);
    host.restart();
    assert_eq!(second_start(&mut host), 3600 + 360);
}

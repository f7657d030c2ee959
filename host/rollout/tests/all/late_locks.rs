//! Tasks that take their node and their place in the zones only after their preparation.

use phasegate_api::NodeTask;
use phasegate_contract::{Stage, Step, StepOutcome};
use phasegate_rollout::{ErrorKind, Request};
use phasegate_simulation::api::Resource;
use serde_json::{Value, json};

use crate::host::{Fate, Host};

const ONE_IN_A_ZONE: &str = "{concurrency: 9, topology: [{key: zone, maxDisrupted: 1}]}";

fn one_zone(nodes: usize) -> Host {
    let mut host = Host::with_nodes(&vec!["zone: a"; nodes]);
    host.steps.insert(0, Step::custom("Prepare", "prepare", Value::Null).preparation());
    host
}

fn start_late(host: &mut Host, job: &str, nodes: impl IntoIterator<Item = usize>) {
    host.start_staged(job, nodes, vec![Stage { locks_late: true, ..Stage::disruptive("work") }], ONE_IN_A_ZONE);
    host.wait("1s");
}

fn finish(host: &mut Host, job: &str, node: &str, outcome: StepOutcome) {
    let is_it = |task: &&NodeTask| task.spec.job.name == job && task.spec.node_name == node;
    let task = host.api.objects().tasks().find(is_it).unwrap().clone();
    let mut status = phasegate_rollout::finish_step(&task, outcome, "", Value::Null, host.now);
    status.claim = None;
    host.set_status(Resource::Task, &task.metadata.name.unwrap(), json!(status));
}

/// Each task that has not ended, as `JOB NODE STEP`.
fn steps(host: &Host) -> Vec<String> {
    let line = |it: &NodeTask| Some(format!("{} {} {}", it.spec.job.name, it.spec.node_name, it.current_step()?.name));
    let mut lines: Vec<_> = host.api.objects().tasks().filter_map(line).collect();
    lines.sort();
    lines
}

#[test]
fn preparations_share_a_zone_and_the_changes_take_turns_across_a_restart() {
    let mut host = one_zone(2);
    start_late(&mut host, "job", 0..2);
    assert_eq!(steps(&host), ["job n0 Prepare", "job n1 Prepare"]);
    ["n1", "n0"].iter().for_each(|node| finish(&mut host, "job", node, StepOutcome::Succeeded));
    host.restart();
    assert!(host.waits("job").iter().any(|wait| wait.starts_with("n0/") && wait.contains("zone")));
    assert_eq!(steps(&host), ["job n0 policy/lock", "job n1 Work"]);
    finish(&mut host, "job", "n1", StepOutcome::Succeeded);
    assert_eq!(steps(&host), ["job n0 Work"]);
}

#[test]
fn another_job_gets_a_node_that_is_only_being_prepared_and_keeps_it_until_it_is_done() {
    let mut host = one_zone(1);
    start_late(&mut host, "late", [0]);
    host.steps.remove(0);
    host.start("other", [0], "superseded: run");
    finish(&mut host, "late", "n0", StepOutcome::Succeeded);
    host.wait("1s");
    assert_eq!(steps(&host), ["late n0 policy/lock", "other n0 Work"]);
    finish(&mut host, "other", "n0", StepOutcome::Succeeded);
    assert_eq!(steps(&host), ["late n0 Work"]);
}

#[test]
fn a_lock_whose_write_may_yet_land_keeps_others_out_of_the_zone() {
    for fate in [(|| Fate::Lose) as fn() -> Fate, || Fate::Hold, || Fate::Fail(ErrorKind::InDoubt)] {
        let mut host = one_zone(2);
        start_late(&mut host, "job", 0..2);
        let first = host.task_on("n0").metadata.name.unwrap();
        let mut is_first_write = true;
        host.fate = Box::new(move |request| match request {
            Request::SetStatus(task, _) if task.name == first && std::mem::take(&mut is_first_write) => fate(),
            _ => Fate::Pass,
        });
        ["n0", "n1"].iter().for_each(|node| finish(&mut host, "job", node, StepOutcome::Succeeded));
        host.wait("20s");
        host.release();
        assert_eq!(steps(&host), ["job n0 Work", "job n1 policy/lock"]);
    }
}

#[test]
fn a_failure_ends_the_preparations_that_are_still_going() {
    let mut host = one_zone(2);
    start_late(&mut host, "job", 0..2);
    finish(&mut host, "job", "n0", StepOutcome::Failed);
    host.wait("1m");
    assert_eq!((host.status("job").phase.to_string(), host.busy_nodes()), ("Failed".into(), vec![]));
}

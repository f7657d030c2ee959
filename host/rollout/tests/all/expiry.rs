//! `ttlAfterFinished`.

use phasegate_api::names::annotation::TASKS_REMOVED;
use phasegate_contract::{Stage, StepOutcome};
use phasegate_rollout::{JobState, Request};
use phasegate_simulation::api::Resource;
use serde_json::json;

use crate::host::{Host, rollout_name};

fn job_deletions(host: &Host) -> usize {
    host.requests(|request| matches!(request, Request::Delete(it) if it.kind == Resource::Job.kind())).len()
}

#[test]
fn a_job_is_deleted_its_time_after_its_end_and_not_before_its_plugin_has_ended_it() {
    let mut host = Host::of(1);
    host.start("job", 0..1, "ttlAfterFinished: 1h");
    host.wait("2m");
    host.finish_all();
    host.wait("59m");
    host.set_job(JobState::Final);
    assert_eq!(job_deletions(&host), 0);
    host.set_job(JobState::Active);
    host.wait("2m");
    assert_eq!(job_deletions(&host), 0);
    host.set_job(JobState::Final);
    assert!(job_deletions(&host) > 0);
}

#[test]
fn a_node_that_never_reported_keeps_its_job() {
    let mut host = Host::of(1);
    host.start("job", 0..1, "{ttlAfterFinished: 1m, timeout: 1m}");
    let task = host.task_on("n0").metadata.name.unwrap();
    host.set_status(Resource::Task, &task, json!({"phase": "Running", "claim": "agent/n0"}));
    host.wait("30m");
    assert!(host.status("job").conclusion.is_some());
    host.set_job(JobState::Final);
    host.wait("30m");
    assert_eq!((job_deletions(&host), host.count(Resource::Task)), (0, 1));
}

#[test]
fn a_job_that_would_return_loses_its_tasks_and_keeps_its_results_even_if_they_were_never_stored() {
    let mut host = Host::of(3);
    let stages = vec![Stage::harmless("check"), Stage::disruptive("change")];
    host.start_staged("job", 0..3, stages, "{ttlAfterFinished: 1h, concurrency: 3, failureTolerance: 0.5}");
    host.finish("n1", StepOutcome::Failed);
    host.finish_all();
    host.wait("1m");
    let mut as_of_the_first_release = host.status("job");
    as_of_the_first_release.results.clear();
    host.set_status(Resource::Rollout, &rollout_name("job"), json!(as_of_the_first_release));
    host.view.would_return = true;
    host.set_job(JobState::Final);
    host.wait("2h");
    host.restart();
    host.wait("1m");

    assert!(host.state("job").rollout().metadata.annotations.as_ref().unwrap().contains_key(TASKS_REMOVED));
    assert_eq!((job_deletions(&host), host.count(Resource::Task), host.wake_at), (0, 0, None));
    let results = [0, 1, 2].map(|position| host.result("job", position).split(':').next().unwrap().to_owned());
    assert_eq!(results, ["Succeeded", "Failed", "Succeeded"]);
    assert_eq!(host.state("job").summary().totals, host.status("job").totals);
}

#[test]
fn a_run_is_shelved_once_its_job_has_ended_and_still_goes_with_its_job() {
    let mut host = Host::of(2);
    // A shelved run parses its rollout anew for each look.
    let is_shelved = |host: &Host| {
        let [one, other] = [(); 2].map(|()| host.machine.rollout(&rollout_name("job")).unwrap());
        !std::sync::Arc::ptr_eq(&one, &other)
    };
    host.start("job", 0..2, "concurrency: 2");
    host.finish_all();
    host.wait("1m");
    assert!(!is_shelved(&host));
    let status = host.status("job");
    for _ in 0..2 {
        host.set_job(JobState::Final);
        host.wait("1m");
        assert_eq!((is_shelved(&host), host.wake_at, &host.status("job")), (true, None, &status));
    }
    host.set_job(JobState::Deleting);
    host.wait("1m");
    assert_eq!((host.count(Resource::Rollout), host.count(Resource::Task)), (0, 0));
}

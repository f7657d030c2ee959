//! A rollout's reports, its end, and stored objects that are not as they should be.

use phasegate_api::TaskPhase;
use phasegate_contract::{Duration, Ending, Stage, StepOutcome, Verdict};
use phasegate_rollout::{Command, ErrorKind, Event, JobState, LogEntry, Query, Request, Watched};
use phasegate_simulation::api::Resource;
use serde_json::json;

use crate::START;
use crate::host::{Fate, Host, is_create, rollout_name, verdicts};

fn is_status(request: &Request) -> bool {
    matches!(request, Request::SetStatus(target, _) if target.kind == "NodeRollout")
}

#[test]
fn status_and_progress_are_paced_by_the_fleets_size_but_not_at_the_start_or_the_end() {
    let mut host = Host::of(200);
    host.start("job", 0..200, "");
    assert_eq!(host.finish_all().len(), 200);
    let paced: Vec<i64> = (0..8).map(|index| index * 500).chain([3980]).collect();
    assert_eq!(host.requests(is_status), paced);
    let published = host.published();
    let mut times: Vec<_> = published.iter().map(|(time, _)| *time).collect();
    times.dedup();
    assert_eq!(times, paced);
    assert_eq!(published.last().unwrap().1.as_ref().unwrap().conclusion.as_ref().unwrap().ending, Ending::Succeeded);
}

#[test]
fn a_settled_job_has_no_timer_and_one_subscription() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "");
    assert_eq!(host.machine.task_counts(), &[(TaskPhase::Pending, 1)].into());
    host.finish_all();
    host.wait("1s");
    assert_eq!((host.wake_at, host.subscriptions.values().collect::<Vec<_>>()), (None, vec![&Query::Job]));
    assert_eq!(host.machine.task_counts(), &[(TaskPhase::Succeeded, 2)].into());
    assert_eq!(host.times(|command| matches!(command, Command::Log(LogEntry::TaskEnded(_)))), [0, 20]);
}

#[test]
fn a_stage_starts_when_the_one_before_is_complete_and_canaries_lead_the_disruptive_one() {
    let mut host = Host::of(3);
    let stages = vec![Stage::harmless("check"), Stage::disruptive("change")];
    host.start_staged("job", 0..3, stages, "{concurrency: 3, failureTolerance: 0.5, canary: {}}");
    host.finish("n0", StepOutcome::Failed);
    host.finish("n1", StepOutcome::Succeeded);
    host.wait("1s");
    assert_eq!((host.busy_nodes(), host.status("job").stage), (vec!["n2".into()], "check".into()));
    host.finish("n2", StepOutcome::Succeeded);
    host.wait("1s");
    assert_eq!((host.busy_nodes(), host.status("job").stage), (vec!["n1".into()], "change".into()));
    host.finish("n1", StepOutcome::Failed);
    host.wait("12s");
    assert_eq!(host.status("job").message, "canary n1 failed: as told");
    assert_eq!(host.result("job", 2), "Cancelled: the rollout stopped before this node's turn");
}

#[test]
fn with_no_canary_the_rest_run_only_if_the_canaries_had_no_need() {
    for (verdict, message) in
        [(Verdict::Skip("done".into()), ""), (Verdict::Reject("old".into()), "no canary could run; n0: old")]
    {
        let mut host = Host::with_nodes(&["ring: first", ""]);
        host.plugins = Box::new(move |query, _| {
            verdicts(query, |node| if node == "n0" { verdict.clone() } else { Verdict::Accept })
        });
        host.start("job", 0..2, "{failureTolerance: 1, canary: {selector: ring=first}}");
        assert_eq!((host.finish_all().is_empty(), host.status("job").message), (!message.is_empty(), message.into()));
    }
}

#[test]
fn a_job_that_ends_cancels_its_rollout() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "");
    host.set_job(JobState::Final);
    assert_eq!(
        (host.result("job", 0), host.status("job").totals.cancelled),
        ("Cancelled: the job has ended".into(), 2)
    );
}

#[test]
fn a_deleted_rollout_stays_until_its_job_is_over_and_then_takes_its_tasks_a_few_at_a_time() {
    let mut host = Host::of(40);
    host.start("job", 0..40, "concurrency: 40");
    let foreign = host.task_on("n0").metadata.name.unwrap();
    host.patch(
        Resource::Task,
        &foreign,
        json!({"metadata": {"finalizers": ["example.com/theirs", "phasegate.dev/rollout"]}}),
    );
    host.write(Request::Delete(host.object(Resource::Rollout, &rollout_name("job")).reference()));
    assert_eq!(host.waits("job"), ["/: the rollout stays until Job job has ended or is deleted"]);

    host.log.clear();
    host.fate = Box::new(|_| Fate::Hold);
    host.set_job(JobState::Final);
    assert_eq!(host.requests(|_| true).len(), 32);
    host.release();
    assert_eq!((host.count(Resource::Rollout), host.count(Resource::Task)), (0, 1));
    assert_eq!(host.object(Resource::Task, &foreign).finalizers().collect::<Vec<_>>(), ["example.com/theirs"]);
    assert_eq!((host.subscriptions.len(), host.wake_at, host.published().pop().unwrap().1), (0, None, None));
}

#[test]
fn a_job_that_the_cache_lacks_is_gone_only_if_the_api_server_says_so() {
    let mut host = Host::of(1);
    host.start("job", [0], "");
    let is_read = |request: &Request| matches!(request, Request::Get(_));
    host.fate = Box::new(move |request| if is_read(request) { Fate::Hold } else { Fate::Pass });
    host.set_job(JobState::Gone);
    let Some((_, Command::Send(read, _))) = host.log.iter().rfind(|(_, it)| matches!(it, Command::Send(..))).cloned()
    else {
        panic!("the job is not read");
    };
    let found = |uid| Event::Replied(read.clone(), Ok(vec![json!({"metadata": {"uid": uid}}).to_string().into()]));
    host.deliver(vec![found("job")]);
    assert_eq!(host.waits("job")[0], "/: a request to the API server fails: the watch has yet to show Job job");
    assert_eq!((host.requests(is_read), host.busy_nodes().len()), (vec![0, 100], 1));
    host.deliver(vec![found("a namesake")]);
    assert_eq!((host.count(Resource::Rollout), host.count(Resource::Task)), (0, 0));
}

#[test]
fn a_task_that_is_removed_by_force_is_not_made_again() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "failureTolerance: 1");
    let task = host.task_on("n0").metadata.name.unwrap();
    host.patch(Resource::Task, &task, json!({"metadata": {"finalizers": []}}));
    host.write(Request::Delete(host.object(Resource::Task, &task).reference()));
    host.wait("1s");
    assert_eq!(host.finish_all(), ["n1"]);
    assert_eq!(host.result("job", 0), "Unknown: the task was removed before the node was done");
}

#[test]
fn a_rollout_that_cannot_be_read_starts_nothing_and_leaves_its_tasks_running() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "");
    host.steer("job", json!({"policy": {"concurrency": "many"}}));
    host.wait("1s");
    assert!(
        host.warnings()[0].starts_with("NodeRollout Unreadable: the rollout starts nothing"),
        "{:?}",
        host.warnings()
    );
    assert_eq!(host.finish_all(), ["n0"]);
    host.steer("job", json!({"policy": {"concurrency": 1}}));
    assert_eq!(host.finish_all(), ["n1"]);
}

#[test]
fn a_task_that_cannot_be_read_ends_unknown_and_other_such_objects_are_ignored() {
    let mut host = Host::of(1);
    host.start("job", [0], "");
    let task = host.task_on("n0").metadata.name.unwrap();
    host.set_status(Resource::Task, &task, json!({"phase": "Running", "results": [{"outcome": 7}]}));
    host.wait("1s");
    assert_eq!(host.status("job").totals.unknown, 1);

    host.deliver(vec![Event::Changed { kind: Watched::Node, name: "n0".into(), json: Some(r#"{"spec": 7}"#.into()) }]);
    assert_eq!(host.times(|command| matches!(command, Command::Log(LogEntry::Ignored { .. }))).len(), 1);
    assert!(host.machine.fleet().get("n0").is_some());
}

#[test]
fn a_copy_of_a_rollout_under_another_name_drives_nothing() {
    let mut host = Host::of(1);
    host.start("job", [0], "windows: [{start: '09:00', end: '10:00'}]");
    let mut copy = host.object(Resource::Rollout, &rollout_name("job")).value.clone();
    json_patch::merge(&mut copy, &json!({"metadata": {"name": "copy"}, "spec": {"policy": {"windows": null}}}));
    host.write(Request::Create(copy));
    host.wait("1m");
    assert_eq!(host.requests(is_create), [0; 0]);
}

#[test]
fn a_clock_that_is_set_back_delays_no_retry() {
    let mut host = Host::of(1);
    host.wait("1h");
    host.fate = Box::new(|request| if is_create(request) { Fate::Fail(ErrorKind::Other) } else { Fate::Pass });
    host.start("job", [0], "");
    host.fate = Box::new(|_| Fate::Pass);
    host.now = Duration::from_secs(1).after(START);
    host.deliver(Vec::new());
    assert_eq!(host.busy_nodes(), ["n0"]);
}

#[test]
fn a_condition_keeps_its_time_until_it_changes() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "");
    for node in ["n0", "n1"] {
        host.wait("5s");
        host.finish(node, StepOutcome::Succeeded);
    }
    let conditions = host.status("job").conditions.into_iter();
    let shown: Vec<_> =
        conditions.map(|it| format!("{} {} {}", it.type_, it.status, it.last_transition_time.0)).collect();
    let expected = [
        "Complete True 2027-01-15T08:00:10Z",
        "Succeeded True 2027-01-15T08:00:10Z",
        "Failed False 2027-01-15T08:00:00Z",
    ];
    assert_eq!(shown, expected);
}

#[test]
fn nothing_of_a_deleted_job_goes_while_it_holds_a_node_or_a_cordon() {
    let is_node = |request: &Request| matches!(request, Request::Patch(it, _) if it.kind == "Node");
    let mut host = Host::of(1);
    host.start("job", [0], "{timeout: 5s, drain: {}}");
    let task = host.task_on("n0");
    let (name, mut status) = (task.metadata.name.unwrap(), json!(task.status));
    status["claim"] = "agent".into();
    host.set_status(Resource::Task, &name, status);
    host.wait("10s");
    let left = |host: &Host| (host.count(Resource::Rollout), host.count(Resource::Task));
    host.set_job(JobState::Deleting);
    assert_eq!((host.status("job").phase.to_string(), left(&host)), ("Failed".into(), (1, 1)));

    host.fate = Box::new(move |request| if is_node(request) { Fate::Hold } else { Fate::Pass });
    host.steer("job", json!({"skippedNodes": ["n0"]}));
    assert_eq!(left(&host), (1, 1));
    host.release();
    assert_eq!(left(&host), (0, 0));
}

#[test]
fn a_node_that_an_edit_lists_twice_runs_once() {
    let mut host = Host::of(3);
    host.start("job", 0..3, "");
    let mut targets = host.api.objects().rollout_of("job").unwrap().spec.targets.clone();
    targets.extend_from_within(..2);
    host.steer("job", json!({"targets": targets}));
    assert_eq!(host.finish_all(), ["n0", "n1", "n2"]);
    assert_eq!(host.result("job", 4), "Skipped: the node is listed twice");
    assert_eq!(host.status("job").conclusion.unwrap().ending, Ending::Succeeded);
}

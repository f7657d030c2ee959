//! A task that has waited is checked again before it disturbs its node.

use phasegate_api::{NodeTask, TaskPhase};
use phasegate_contract::{HostAction, Step, StepOutcome, Verdict};
use phasegate_rollout::{JobState, Query, Request};
use phasegate_simulation::api::Resource;
use serde_json::{Value, json};

use crate::host::{Fate, Host, failure, is_create, verdicts};

fn is_recheck(query: &Query) -> bool {
    matches!(query, Query::Recheck { .. })
}

fn report(host: &mut Host, node: &str, status: Value) {
    host.set_status(Resource::Task, &host.task_on(node).metadata.name.unwrap(), status);
}

/// The node's agent claims its task and asks whether it may start.
fn ask(host: &mut Host, node: &str, word: &str) {
    report(host, node, json!({"phase": "Running", "claim": "agent", "step": "Work", "recheck": word}));
}

fn says(host: &mut Host, verdict: Verdict) {
    host.plugins = Box::new(move |query, _| verdicts(query, |_| verdict.clone()).filter(|_| is_recheck(query)));
    host.outdate(is_recheck);
}

type Change = fn(&mut Host);

/// Each thing that a task's start relied on: how it goes, the wait that this causes, and how it comes back.
const REASONS: [(Change, &str, Change); 7] = [
    (
        |host| host.steer("job", json!({"paused": true})),
        "/: the rollout is paused",
        |host| host.steer("job", json!({"paused": null})),
    ),
    (|host| host.wait("1h"), "/: outside the maintenance window", |host| host.wait("23h")),
    (|host| says(host, Verdict::defer("frozen")), "/guard: frozen", |host| says(host, Verdict::Accept)),
    (
        |host| host.plugins = Box::new(|query, _| is_recheck(query).then(|| failure("guard", false))),
        "/guard: it crashed",
        |host| says(host, Verdict::Accept),
    ),
    (
        |host| host.set_job(JobState::Unknown("not served".into())),
        "/: not served",
        |host| host.set_job(JobState::Active),
    ),
    (|host| host.set_ready("n0", false), "/: the node is not ready", |host| host.set_ready("n0", true)),
    (
        |host| host.start("other", [1], ""),
        "/: 1 of the nodes without the label zone",
        |host| host.finish("n1", StepOutcome::Succeeded),
    ),
];
const POLICY: &str = "timeout: 2h, unavailable: wait, windows: [{start: '07:00', end: '09:00'}], topology: [{key: zone, maxDisrupted: 1}]";

#[test]
fn an_agent_that_asks_is_held_without_a_deadline_until_all_holds_again() {
    for (spoil, wait, mend) in REASONS {
        let mut host = Host::of(2);
        host.start("job", [0], &format!("{{{POLICY}}}"));
        spoil(&mut host);
        ask(&mut host, "n0", "word");
        let (waits, spec) = (host.waits("job"), host.task_on("n0").spec);
        assert!(waits.iter().any(|it| it.starts_with(&format!("n0{wait}"))), "{waits:?}");
        assert_eq!((spec.cleared, spec.deadline), (None, None), "{wait}");
        assert_eq!(host.result("job", 0), format!("Running: {}", spec.hold.unwrap()));
        mend(&mut host);
        let spec = host.task_on("n0").spec;
        assert_eq!((spec.cleared.as_deref(), spec.hold, spec.deadline.is_some()), (Some("word"), None, true), "{wait}");
    }
}

#[test]
fn an_approval_starts_no_drain_and_no_pod_until_all_holds_again() {
    for ((spoil, wait, mend), drain) in REASONS.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let mut host = Host::of(2);
        host.steps = vec![Step::host("Confirm", HostAction::Approval), Step::pod("Change", json!({}))];
        host.start("job", [0], &format!("{{{POLICY}, drain: {{enabled: {drain}}}}}"));
        host.steps = vec![Step::custom("Work", "work", Value::Null)];
        spoil(&mut host);
        host.steer("job", json!({"approvedNodes": ["*"]}));
        assert!(host.waits("job").iter().any(|it| it.starts_with(&format!("n0{wait}"))), "{wait}");
        let disturbance = |host: &Host| (host.object(Resource::Node, "n0").is_cordoned(), host.count(Resource::Pod));
        assert_eq!((disturbance(&host), host.task_on("n0").spec.approved), ((false, 0), false), "{wait}");
        mend(&mut host);
        assert_eq!(disturbance(&host), (drain, 1), "{wait}");
    }
}

#[test]
fn a_pod_that_follows_a_slow_download_is_checked_when_it_is_made_and_that_costs_no_write() {
    let writes_and_pods = |is_frozen: bool| {
        let mut host = Host::of(1);
        host.steps = vec![Step::pod("Fetch", json!({})).preparation(), Step::pod("Change", json!({}))];
        host.start("job", [0], "");
        assert!(host.task_on("n0").spec.steps.iter().all(|step| !step.preparation));
        says(&mut host, if is_frozen { Verdict::defer("frozen") } else { Verdict::Accept });
        let pod = host.api.objects().all(Resource::Pod).next().unwrap().versioned_reference();
        host.write(Request::SetStatus(pod, json!({"phase": "Succeeded"})));
        let patches = host.requests(|request| matches!(request, Request::Patch(it, _) if it.kind == "NodeTask"));
        (patches.len(), host.requests(is_create).len() - 1)
    };
    assert_eq!([writes_and_pods(false), writes_and_pods(true)], [(0, 2), (1, 1)]);
}

#[test]
fn a_node_that_no_longer_qualifies_is_left_out_and_the_next_canary_takes_its_place() {
    for (verdict, result) in
        [(Verdict::Skip("done".into()), "Skipped: done"), (Verdict::Reject("no".into()), "Rejected: no")]
    {
        let mut host = Host::of(3);
        host.start("job", 0..3, "{canary: {}, concurrency: 3}");
        says(&mut host, verdict);
        ask(&mut host, "n0", "word");
        let reason = host.task_on("n0").spec.cancel.unwrap();
        report(&mut host, "n0", json!({"phase": "Cancelled", "reason": reason}));
        host.wait("1s");
        assert_eq!((host.result("job", 0), host.busy_nodes()), (result.into(), vec!["n1".into()]));
    }
}

#[test]
fn a_task_that_waited_while_its_rollout_stopped_is_cancelled() {
    let mut host = Host::of(2);
    host.start("job", 0..2, "concurrency: 2");
    host.finish("n1", StepOutcome::Failed);
    ask(&mut host, "n0", "word");
    assert!(host.task_on("n0").spec.cancel.unwrap().contains("exceeds the failure tolerance"));
}

#[test]
fn tasks_that_a_lowered_zone_limit_holds_go_on_one_at_a_time() {
    let mut host = Host::of(3);
    host.steps.insert(0, Step::host("Confirm", HostAction::Approval));
    host.start("job", 0..3, "concurrency: 3");
    let limit = json!({"topology": [{"key": "zone", "maxDisrupted": 1}]});
    host.steer("job", json!({"approvedNodes": ["*"], "policy": limit}));
    for _ in 0..3 {
        let at_work = host.api.objects().tasks().filter(|task| task.spec.approved && task.holds_node());
        let [node] = &at_work.map(|task| task.spec.node_name.clone()).collect::<Vec<_>>()[..] else { panic!() };
        host.finish(node, StepOutcome::Succeeded);
    }
    assert!(host.api.objects().tasks().all(|task| task.phase() == TaskPhase::Succeeded));
}

#[test]
fn a_node_keeps_no_slot_by_claiming_to_await_approval_or_by_asking_again_and_again() {
    let stalls: [fn(&mut Host, usize); 2] = [
        |host, _| report(host, "n0", json!({"phase": "Running", "claim": "agent", "awaitingApproval": true})),
        |host, round| ask(host, "n0", &round.to_string()),
    ];
    for stall in stalls {
        let mut host = Host::of(1);
        host.start("job", [0], "timeout: 1m");
        for round in 0..6 {
            stall(&mut host, round);
            host.wait("10s");
        }
        assert_eq!(host.task_on("n0").phase(), TaskPhase::TimedOut);
    }
}

#[test]
fn a_task_of_the_first_release_has_its_approval_held_too() {
    let mut host = Host::of(1);
    host.steps.insert(0, Step::host("Confirm", HostAction::Approval));
    host.start("job", [0], "");
    let name = host.task_on("n0").metadata.name.unwrap();
    host.patch(Resource::Task, &name, json!({"spec": {"checkpoints": null}}));
    host.steer("job", json!({"approvedNodes": ["*"], "paused": true}));
    assert!(NodeTask::awaits_approval(&host.task_on("n0")));
}

#[test]
fn a_definition_that_drops_the_hold_is_named_and_not_written_to_for_ever() {
    let mut host = Host::of(1);
    host.start("job", [0], "");
    host.steer("job", json!({"paused": true}));
    host.fate = Box::new(|request| if matches!(request, Request::Patch(..)) { Fate::Prune } else { Fate::Pass });
    ask(&mut host, "n0", "word");
    assert!(host.waits("job")[0].contains("NodeTask definition is older than the host"));
}

#[test]
fn no_reason_for_a_cancel_makes_it_a_failure() {
    let mut host = Host::of(1);
    host.start("job", [0], "");
    host.steer("job", json!({"cancelled": true, "cancelReason": "the task was deleted"}));
    assert_eq!(host.result("job", 0), "Cancelled: the task was deleted");
}

#[test]
fn a_hold_that_went_stale_before_it_arrived_is_asked_about_again() {
    let mut host = Host::of(1);
    let is_recheck = |query: &Query| matches!(query, Query::Recheck { .. });
    host.plugins =
        Box::new(move |query, _| verdicts(query, |_| Verdict::defer("not now")).filter(|_| is_recheck(query)));
    host.start("job", [0], "drain: {}");
    host.wait("2s");
    host.slow = is_recheck;
    host.outdate(is_recheck);
    host.outdate(is_recheck);
    host.release();
    host.plugins = Box::new(|_, _| None);
    assert_eq!(host.waits("job"), ["n0/: the node's agent has not picked up the task"]);
}

#[test]
fn a_yes_that_went_stale_before_it_arrived_is_asked_about_again_though_the_host_holds_the_task() {
    let mut host = Host::of(1);
    host.start("job", [0], "unavailable: wait");
    host.set_ready("n0", false);
    ask(&mut host, "n0", "word");
    host.wait("2s");
    host.slow = is_recheck;
    host.outdate(is_recheck);
    host.outdate(is_recheck);
    host.release();
    host.plugins = Box::new(|query, _| verdicts(query, |_| Verdict::Skip("no need".into())));
    host.wait("2s");
    assert!(host.task_on("n0").spec.cancel.is_some_and(|reason| reason.contains("no need")));
}

/// A job on this many nodes, whose agents all ask while the plugins are busy with the first of them.
fn all_ask_at_once(nodes: usize, host: &mut Host) {
    host.start("job", 0..nodes, &format!("concurrency: {nodes}"));
    host.wait("1s");
    host.slow = is_recheck;
    (0..nodes).for_each(|node| ask(host, &format!("n{node}"), "word"));
}

fn uncleared(host: &Host) -> Vec<String> {
    let tasks = host.api.objects().tasks().filter(|task| task.spec.cleared.is_none());
    tasks.map(|task| task.spec.node_name.clone()).collect()
}

#[test]
fn tasks_that_ask_while_a_call_is_out_share_the_next() {
    let mut host = Host::of(300);
    all_ask_at_once(300, &mut host);
    assert_eq!(host.calls(is_recheck).len(), 1);
    host.release();
    assert_eq!((host.calls(is_recheck).len(), uncleared(&host)), (3, vec![]));
    assert!(!host.subscriptions.values().any(is_recheck));
}

#[test]
fn a_node_that_makes_a_guard_fail_holds_no_other_task_of_its_batch() {
    let mut host = Host::of(20);
    all_ask_at_once(20, &mut host);
    host.plugins = Box::new(|query, _| match query {
        Query::Recheck { tasks, .. } if tasks.iter().any(|(node, _)| node.name == "n7") => {
            Some(failure("guard", false))
        }
        _ => None,
    });
    host.release();
    assert_eq!(uncleared(&host), ["n7"]);
    assert_eq!(host.waits("job"), ["n7/guard: it crashed"]);
}

#[test]
fn a_task_is_not_asked_about_again_while_its_write_is_out() {
    let mut host = Host::of(1);
    host.start("job", [0], "");
    host.fate = Box::new(|request| if matches!(request, Request::Patch(..)) { Fate::Hold } else { Fate::Pass });
    ask(&mut host, "n0", "word");
    for _ in 0..3 {
        host.wait("2s");
        host.set_job(JobState::Active);
    }
    host.release();
    assert_eq!((host.calls(is_recheck).len(), uncleared(&host)), (1, vec![]));
}

#[test]
fn a_task_that_a_guard_holds_is_asked_about_again_when_its_node_changes() {
    let mut host = Host::of(1);
    host.start("job", [0], "");
    says(&mut host, Verdict::defer("the node lacks a label"));
    ask(&mut host, "n0", "word");
    host.plugins = Box::new(|_, _| None);
    host.wait("1m");
    assert_eq!(uncleared(&host), ["n0"]);
    host.patch(Resource::Node, "n0", json!({"metadata": {"labels": {"cleared": "yes"}}}));
    assert!(uncleared(&host).is_empty());
}

//! Object steps: when the host believes a reading, and what it keeps locked until then.

use phasegate_api::{TaskPhase, yaml};
use phasegate_contract::{Step, Verdict};
use phasegate_rollout::{ErrorKind, Query, Request};
use phasegate_simulation::api::Resource;
use serde_json::{Value, json};

use crate::host::{Fate, Host, failure, verdicts};

fn with_order() -> Host {
    let mut host = Host::of(1);
    host.api.heartbeat_millis = 10_000;
    let order = json!({"apiVersion": Resource::Order.api_version(), "kind": Resource::Order.kind()});
    host.steps = vec![Step::object("Work", order, json!({"state": "Running", "message": "sent"}))];
    host
}

fn started(policy: &str) -> Host {
    let mut host = with_order();
    host.start("job", [0], policy);
    assert_eq!(host.count(Resource::Order), 1);
    host
}

fn order_name(host: &Host) -> String {
    host.api.objects().all(Resource::Order).next().unwrap().key.name.clone()
}

fn read_as(host: &mut Host, reading: &str) {
    host.set_status(Resource::Order, &order_name(host), yaml::one::<Value>(reading).unwrap());
    host.outdate(|query| matches!(query, Query::StepObject(_)));
}

fn is_locked(host: &Host) -> bool {
    host.api.objects().tasks().any(|task| task.locks_node())
}

fn silence(host: &mut Host) {
    host.api.silent_since.insert("n0".into(), host.now);
}

#[test]
fn a_reading_that_needs_a_live_node_waits_through_silence_and_starts_over_after_it() {
    let mut host = started("timeout: 1h");
    read_as(&mut host, "{state: Succeeded, aliveFor: 30s}");
    host.wait("20s");
    silence(&mut host);
    host.wait("5m");
    host.api.silent_since.clear();
    host.wait("30s");
    assert_eq!(host.task_on("n0").phase(), TaskPhase::Running);
    host.wait("20s");
    assert_eq!((host.result("job", 0).as_str(), host.count(Resource::Order)), ("Succeeded: ", 0));
}

#[test]
fn a_node_that_is_not_ready_is_not_polled() {
    let mut host = started("timeout: 1h");
    host.set_ready("n0", false);
    read_as(&mut host, "{state: Succeeded, aliveFor: 1s}");
    host.wait("10m");
    assert_eq!(host.requests(|request| matches!(request, Request::GetHeartbeat { .. })), [0; 0]);
    host.set_ready("n0", true);
    host.wait("22s");
    assert_eq!(host.result("job", 0), "Succeeded: ");
}

#[test]
fn work_that_has_not_started_is_checked_again_and_sent_under_a_new_name() {
    let mut host = started("");
    let first = order_name(&host);
    host.plugins = Box::new(|query, _| verdicts(query, |_| Verdict::defer("not now")));
    read_as(&mut host, "{state: NotStarted}");
    assert_eq!((host.waits("job"), host.count(Resource::Order)), (vec!["n0/guard: not now".into()], 0));

    host.plugins = Box::new(|_, _| None);
    host.outdate(|query| matches!(query, Query::Recheck { .. }));
    assert_ne!(order_name(&host), first);
}

#[test]
fn a_node_that_was_never_reached_times_out_and_is_not_called_broken() {
    let mut host = started("timeout: 1m");
    silence(&mut host);
    read_as(&mut host, "{state: NotStarted, message: it is away, aliveFor: 30s}");
    host.wait("5m");
    assert_eq!(host.result("job", 0), "Unknown: the task timed out after 1m in step Work: it is away");
    assert_eq!((is_locked(&host), host.count(Resource::Order)), (false, 0));
    assert!(host.object(Resource::Node, "n0").broken().is_none());
}

#[test]
fn work_that_outlasts_its_timeout_keeps_its_node_until_it_ends() {
    let mut host = started("timeout: 1m");
    host.wait("5m");
    assert!(host.waits("job")[0].contains("its work may go on (sent); `phasegate job set --release`"));
    assert_eq!(host.task_on("n0").phase(), TaskPhase::TimedOut);
    read_as(&mut host, "{state: Succeeded}");
    host.wait("12s");
    assert_eq!((is_locked(&host), host.count(Resource::Order)), (false, 0));
}

#[test]
fn work_that_undid_itself_counts_as_rolled_back() {
    let mut host = started("");
    read_as(&mut host, "{state: RolledBack, message: no start}");
    host.wait("12s");
    assert_eq!(host.result("job", 0), "Failed: rolled back: no start");
}

#[test]
fn a_plugin_that_fails_to_read_ends_nothing() {
    let mut host = started("");
    host.plugins = Box::new(|query, _| matches!(query, Query::StepObject(_)).then(|| failure("owner", false)));
    read_as(&mut host, "{state: Succeeded}");
    assert!(host.waits("job")[0].contains("the step's object cannot be read"));
    host.plugins = Box::new(|_, _| None);
    host.wait("15s");
    assert_eq!(host.result("job", 0), "Succeeded: ");
}

#[test]
fn an_object_that_is_refused_fails_its_step_with_the_cause() {
    let mut host = with_order();
    host.fate = Box::new(|request| match request {
        Request::Create(object) if object["kind"] == Resource::Order.kind() => Fate::Fail(ErrorKind::Invalid),
        _ => Fate::Pass,
    });
    host.start("job", [0], "");
    host.wait("12s");
    assert!(
        host.result("job", 0).starts_with("Failed: cannot create the step's object: "),
        "{}",
        host.result("job", 0)
    );
}

#[test]
fn a_task_definition_that_drops_the_note_stops_the_step_before_any_object_is_made() {
    let mut host = with_order();
    host.fate = Box::new(|request| match request {
        Request::SetStatus(_, status) if !status["stepObject"].is_null() => Fate::Prune,
        _ => Fate::Pass,
    });
    host.start("job", [0], "");
    assert!(host.waits("job")[0].contains("run `phasegate install`"));
    assert_eq!(host.count(Resource::Order), 0);
}

#[test]
fn a_rollout_that_ends_by_a_timeout_first_learns_whether_its_node_is_broken() {
    let mut host = started("timeout: 1m");
    silence(&mut host);
    host.slow = |query| matches!(query, Query::StepObject(query) if query.stopping);
    host.wait("70s");
    assert_eq!(host.status("job").conclusion, None);
    host.set_status(Resource::Order, &order_name(&host), json!({"state": "Unknown", "message": "it is down"}));
    host.release();
    host.wait("45s");
    assert_eq!((host.status("job").conclusion.is_some(), host.status("job").broken), (true, 1));
}

#[test]
fn a_node_whose_object_is_deleted_stays_locked_until_it_has_been_alive_for_two_minutes() {
    let mut host = started("timeout: 1h");
    silence(&mut host);
    host.write(Request::Delete(host.object(Resource::Order, &order_name(&host)).reference()));
    host.outdate(|query| matches!(query, Query::StepObject(_)));
    host.wait("10m");
    host.api.silent_since.clear();
    host.wait("2m");
    assert!(host.waits("job")[0].ends_with("was deleted before its work had ended") && is_locked(&host));
    host.wait("35s");
    assert!(host.result("job", 0).starts_with("Unknown") && !is_locked(&host));
}

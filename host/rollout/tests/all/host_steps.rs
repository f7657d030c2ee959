//! The steps that the host runs itself: cordon, drain, health gate, approval and labels.

use phasegate_api::TaskPhase;
use phasegate_contract::{Duration, HostAction, Step, StepOutcome};
use phasegate_rollout::{ErrorKind, Request};
use phasegate_simulation::api::{BUDGET_LABEL, Resource};
use serde_json::{Value, json};

use crate::host::{Fate, Host};

fn add_pod(host: &mut Host, name: &str, metadata: Value, phase: &str) {
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": "n0"}});
    json_patch::merge(&mut pod, &json!({"metadata": {"name": name, "namespace": "shop"}}));
    host.write(Request::Create(pod));
    set_pod_status(host, name, json!({"phase": phase}));
}

pub fn set_pod_status(host: &mut Host, prefix: &str, status: Value) {
    let pod = host.api.objects().all(Resource::Pod).find(|pod| pod.key.name.starts_with(prefix)).unwrap();
    host.write(Request::SetStatus(pod.versioned_reference(), status));
}

/// The kubelet has stopped every pod that is being deleted.
pub fn stop_deleted_pods(host: &mut Host) {
    let deleted: Vec<_> = host.api.objects().all(Resource::Pod).filter(|pod| pod.is_deleting()).cloned().collect();
    deleted.iter().for_each(|pod| host.api.delete(&pod.reference(), Some(0), host.now).unwrap());
    host.deliver(Vec::new());
}

fn is_eviction(request: &Request) -> bool {
    matches!(request, Request::Evict(..))
}

fn is_cordoned(host: &Host) -> (bool, bool) {
    let node = host.object(Resource::Node, "n0");
    (node.is_cordoned(), node.cordoned_by().is_some())
}

#[test]
fn a_drain_evicts_only_what_must_leave_and_ends_when_it_has_gone() {
    let mut host = Host::of(1);
    add_pod(&mut host, "web", json!({}), "Running");
    add_pod(&mut host, "owned", json!({"ownerReferences": [{"kind": "ReplicaSet", "controller": true}]}), "Running");
    add_pod(
        &mut host,
        "daemon",
        json!({"ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "controller": true}]}),
        "Running",
    );
    add_pod(&mut host, "mirror", json!({"annotations": {"kubernetes.io/config.mirror": "x"}}), "Running");
    add_pod(&mut host, "done", json!({}), "Succeeded");
    host.start("job", [0], "drain: {}");
    assert_eq!(host.waits("job"), ["n0/: draining: pod shop/owned is terminating; pod shop/web is terminating"]);
    assert_eq!((host.requests(is_eviction), is_cordoned(&host)), (vec![0, 0, 0], (true, true)));
    assert_eq!(host.requests(|request| matches!(request, Request::ListPods { .. })), [0, 1000, 2000]);

    stop_deleted_pods(&mut host);
    host.wait("1s");
    host.finish("n0", StepOutcome::Succeeded);
    assert_eq!((host.result("job", 0), is_cordoned(&host)), ("Succeeded: ".into(), (false, false)));
}

#[test]
fn a_drain_that_a_budget_blocks_names_those_pods_first_and_fails_on_time() {
    let mut host = Host::of(1);
    (0..4).for_each(|index| add_pod(&mut host, &format!("a{index}"), json!({}), "Running"));
    add_pod(&mut host, "z", json!({"labels": {BUDGET_LABEL: ""}}), "Running");
    host.start("job", [0], "drain: {timeout: 5s, keepFailedCordoned: true}");
    host.wait("4999ms");
    assert!(host.result("job", 0).starts_with("Running"));
    host.wait("1ms");
    let result = host.result("job", 0);
    assert!(result.starts_with("Failed: the drain did not end within 5s: pod shop/z cannot be evicted: "), "{result}");
    assert!(result.ends_with("; pod shop/a0 is terminating; pod shop/a1 is terminating; and 2 more pods"), "{result}");
    let warning = "Node LeftCordoned: Job job failed here and leaves the node cordoned; `kubectl uncordon` lifts that";
    assert_eq!((is_cordoned(&host), host.warnings()), ((true, false), vec![warning.into()]));
}

#[test]
fn a_pod_that_comes_after_the_drain_began_is_left_alone() {
    let mut host = Host::of(1);
    add_pod(&mut host, "web", json!({}), "Running");
    host.start("job", [0], "drain: {}");
    stop_deleted_pods(&mut host);
    add_pod(&mut host, "web", json!({}), "Running");
    assert_eq!(host.waits("job"), ["n0/: the node's agent has not picked up the task"]);
    assert_eq!(host.requests(is_eviction).len(), 1);
}

#[test]
fn pods_that_a_budget_holds_are_asked_about_in_turn_and_at_a_bounded_rate() {
    let mut host = Host::of(1);
    (0..250).for_each(|n| add_pod(&mut host, &format!("web{n}"), json!({"labels": {BUDGET_LABEL: ""}}), "Running"));
    host.start("job", [0], "drain: {}");
    host.wait("40s");
    let times = host.requests(is_eviction);
    assert_eq!(times.iter().filter(|time| **time < 5000).count(), 250);
    assert_eq!(times.len(), 250 + 36 * 8);
    let of_last = host.requests(|request| matches!(request, Request::Evict(pod, _) if pod.name == "web99"));
    assert_eq!(of_last, [0, 36_000]);
}

#[test]
fn an_eviction_that_is_forbidden_fails_the_node_at_once() {
    let mut host = Host::of(1);
    add_pod(&mut host, "web", json!({}), "Running");
    host.fate = Box::new(|request| if is_eviction(request) { Fate::Fail(ErrorKind::Forbidden) } else { Fate::Pass });
    host.start("job", [0], "drain: {}");
    assert_eq!(host.result("job", 0), "Failed: the node cannot be drained: pod shop/web cannot be evicted: no");
}

#[test]
fn a_cancel_waits_for_the_evictions_that_are_out_and_no_more_follow() {
    let mut host = Host::of(1);
    (0..20).for_each(|index| add_pod(&mut host, &format!("web{index}"), json!({}), "Running"));
    host.fate = Box::new(|request| if is_eviction(request) { Fate::Hold } else { Fate::Pass });
    host.start("job", [0], "drain: {}");
    host.steer("job", json!({"cancelled": true}));
    assert_eq!((host.task_on("n0").phase(), is_cordoned(&host)), (TaskPhase::Running, (true, true)));
    host.release();
    assert_eq!((host.requests(is_eviction).len(), is_cordoned(&host)), (8, (false, false)));
    assert_eq!(host.result("job", 0), "Cancelled: the rollout was cancelled");
}

#[test]
fn a_refusal_fails_the_step_and_any_other_error_is_retried() {
    let is_cordon: fn(&Request) -> bool = |request| matches!(request, Request::Patch(it, _) if it.kind == "Node");
    let is_list: fn(&Request) -> bool = |request| matches!(request, Request::ListPods { .. });
    for (fails, refused) in [
        (is_cordon, "Failed: cannot cordon the node: no"),
        (is_list, "Failed: the node cannot be drained: cannot list the node's pods: no"),
    ] {
        let started = |kind| {
            let mut host = Host::of(1);
            host.fate = Box::new(move |request| if fails(request) { Fate::Fail(kind) } else { Fate::Pass });
            host.start("job", [0], "drain: {timeout: 1s}");
            host.wait("1s");
            host
        };
        assert_eq!(started(ErrorKind::Forbidden).result("job", 0), refused);

        let mut host = started(ErrorKind::InDoubt);
        assert_eq!(host.requests(fails), [0, 100, 300, 700]);
        assert_eq!(host.waits("job"), ["/: a request to the API server fails: no"]);
        host.release();
        assert_eq!(host.waits("job"), ["n0/: the node's agent has not picked up the task"]);

        let mut host = started(ErrorKind::Conflict);
        assert_eq!((host.requests(fails), host.waits("job")), (vec![0, 0, 200, 600], vec![]));
    }
}

#[test]
fn a_rollout_does_not_conclude_before_its_cordon_is_lifted() {
    let mut host = Host::of(1);
    host.start("job", [0], "drain: {}");
    let is_node = |request: &Request| matches!(request, Request::Patch(it, _) if it.kind == "Node");
    host.fate = Box::new(move |request| if is_node(request) { Fate::Fail(ErrorKind::InDoubt) } else { Fate::Pass });
    host.finish("n0", StepOutcome::Failed);
    assert_eq!(host.waits("job"), ["n0/: the host has yet to lift its cordon"]);
    assert_eq!(host.status("job").conclusion, None);
    host.release();
    host.wait("2s");
    assert_eq!((host.status("job").phase.to_string(), is_cordoned(&host)), ("Failed".into(), (false, false)));
}

#[test]
fn the_health_gate_needs_an_unbroken_stretch_of_ready() {
    for (recovers, result) in [(true, "Succeeded: "), (false, "Failed: the node did not stay Ready for 10s within 20s")]
    {
        let mut host = Host::of(1);
        host.start("job", [0], "healthGate: {stableFor: 10s, timeout: 20s}");
        host.finish("n0", StepOutcome::Succeeded);
        assert_eq!(host.waits("job"), ["n0/: the node must stay Ready until 2027-01-15T08:00:10Z"]);
        host.set_ready("n0", false);
        host.wait("8s");
        host.set_ready("n0", recovers);
        host.wait("9999ms");
        assert!(host.result("job", 0).starts_with("Running"));
        // A node that has been Ready for long enough passes with its next heartbeat.
        host.wait(if recovers { "1001ms" } else { "1ms" });
        assert_eq!(host.result("job", 0), result);
    }
}

#[test]
fn a_task_has_no_deadline_while_it_awaits_approval_and_a_whole_one_afterwards() {
    let mut host = Host::of(1);
    host.steps.insert(0, Step::host("Confirm", HostAction::Approval));
    host.start("job", [0], "timeout: 1m");
    host.wait("1h");
    assert_eq!(host.waits("job"), ["n0/: the task awaits `phasegate job approve`"]);
    host.steer("job", json!({"approvedNodes": ["n0"]}));
    host.wait("59s");
    assert!(host.result("job", 0).starts_with("Running"));
    host.wait("1s");
    assert_eq!(host.result("job", 0), "Unknown: the task timed out: no agent on the node picked it up within 1m");
}

#[test]
fn an_agent_that_awaits_approval_has_no_deadline_until_it_is_approved_or_cancelled() {
    for steering in [json!({"approvedNodes": ["*"]}), json!({"cancelled": true})] {
        let mut host = Host::of(1);
        host.steps[0] = Step::custom("Work", "confirm", Value::Null);
        host.start("job", [0], "timeout: 1m");
        let awaiting = json!({"phase": "Running", "claim": "agent", "step": "Work", "awaitingApproval": true});
        host.set_status(Resource::Task, &host.task_on("n0").metadata.name.unwrap(), awaiting);
        host.wait("1h");
        assert_eq!(host.waits("job"), ["n0/: the task awaits `phasegate job approve`"]);
        host.steer("job", steering);
        assert_eq!(host.task_on("n0").spec.deadline, Some(Duration::from_secs(60).after(host.now)));
    }
}

#[test]
fn a_drain_leaves_a_steps_pod_but_not_one_that_only_looks_like_it() {
    let mut host = Host::of(1);
    for (name, api_version) in [("ours", "phasegate.dev/v1alpha1"), ("theirs", "example.com/v1")] {
        let owner = json!({"apiVersion": api_version, "kind": "NodeTask", "name": "task", "uid": "task"});
        let (labels, annotations) = (json!({"phasegate.dev/job-uid": "other"}), json!({"phasegate.dev/step": "Run"}));
        let metadata = json!({"name": name, "namespace": "shop", "ownerReferences": [owner], "labels": labels, "annotations": annotations});
        host.api
            .send(
                &Request::Create(
                    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": "n0"}}),
                ),
                host.now,
            )
            .unwrap();
    }
    // The machine has not seen them, so only the drain can remove either.
    host.api.take_changes();
    host.start("job", [0], "drain: {}");
    assert_eq!(host.waits("job"), ["n0/: draining: pod shop/theirs is terminating"]);
}

#[test]
fn a_label_comes_after_the_health_gate_and_the_uncordon_and_spares_a_node_that_matches() {
    let mut host = Host::with_nodes(&["", "done: never", ""]);
    let label = HostAction::Label { labels: [("done".into(), "v2".into())].into(), unless: "done=never".into() };
    host.steps.push(Step::host("Label", label).afterwards());
    host.start(
        "job",
        0..3,
        "{concurrency: 3, failureTolerance: 1, drain: {}, healthGate: {stableFor: 0s, timeout: 1m}}",
    );
    let steps: Vec<_> = host.task_on("n0").spec.steps.into_iter().map(|step| step.name).collect();
    assert_eq!(steps[2..], ["Work", "policy/health-gate", "policy/uncordon", "Label"]);
    host.set_ready("n2", false);
    ["n0", "n1", "n2"].iter().for_each(|node| host.finish(node, StepOutcome::Succeeded));
    host.wait("2m");
    let labels = ["n0", "n1", "n2"].map(|node| host.object(Resource::Node, node).label("done"));
    assert_eq!((labels, host.status("job").totals.succeeded), ([Some("v2"), Some("never"), None], 2));
}

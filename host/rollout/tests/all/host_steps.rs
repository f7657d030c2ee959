//! The steps that the host runs itself: cordon, drain, health gate, approval and pods.

use phasegate_api::TaskPhase;
use phasegate_contract::{Duration, Edge, HostAction, Step, StepOutcome};
use phasegate_rollout::{ErrorKind, Event, Request, finish_step};
use phasegate_simulation::api::{BUDGET_LABEL, Resource};
use serde_json::{Value, json};

use crate::host::{Fate, Host, is_create};

fn add_pod(host: &mut Host, name: &str, metadata: Value, phase: &str) {
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": "n0"}});
    json_patch::merge(&mut pod, &json!({"metadata": {"name": name, "namespace": "shop"}}));
    host.write(Request::Create(pod));
    set_pod_status(host, name, json!({"phase": phase}));
}

fn set_pod_status(host: &mut Host, prefix: &str, status: Value) {
    let pod = host.api.objects().all(Resource::Pod).find(|pod| pod.key.name.starts_with(prefix)).unwrap();
    host.write(Request::SetStatus(pod.versioned_reference(), status));
}

/// The kubelet has stopped every pod that is being deleted.
fn stop_deleted_pods(host: &mut Host) {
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

fn with_pod_step() -> Host {
    let mut host = Host::of(1);
    host.steps = vec![Step::pod("Run", json!({"containers": [{"name": "main", "image": "tool"}]}))];
    host
}

#[test]
fn a_steps_pod_goes_if_it_succeeded_and_stays_for_its_logs_if_it_failed() {
    for (phase, result, pods) in
        [("Succeeded", "Succeeded: ", 0), ("Failed", "Failed: the pod failed: Evicted full", 1)]
    {
        let mut host = with_pod_step();
        host.start("job", [0], "");
        set_pod_status(&mut host, "job", json!({"phase": phase, "reason": "Evicted", "message": "full"}));
        assert_eq!((host.result("job", 0), host.count(Resource::Pod)), (result.into(), pods));
        assert_eq!(host.api.objects().all(Resource::Pod).flat_map(|pod| pod.finalizers()).count(), 0);
    }
}

#[test]
fn a_pod_that_is_deleted_or_removed_by_force_ends_its_step_and_is_not_made_again() {
    for (by_force, ending) in [(false, "was deleted before it ended"), (true, "was removed before it ended")] {
        let mut host = with_pod_step();
        host.start("job", [0], "");
        let pod = host.api.objects().all(Resource::Pod).next().unwrap().reference();
        if by_force {
            host.api.send(&Request::Patch(pod.clone(), json!({"metadata": {"finalizers": []}})), host.now).unwrap();
        }
        host.api.delete(&pod, by_force.then_some(0), host.now).unwrap();
        host.deliver(Vec::new());
        assert_eq!(host.result("job", 0), format!("Unknown: pod {} {ending}", pod.name));
        assert_eq!(host.requests(is_create).len(), 2);
    }
}

#[test]
fn a_cancelled_pod_step_holds_its_node_until_the_pod_has_stopped() {
    let mut host = with_pod_step();
    host.start("job", [0], "");
    let waiting = json!({"waiting": {"reason": "CreateContainerError", "message": "no such file"}});
    set_pod_status(&mut host, "job", json!({"phase": "Pending", "containerStatuses": [{"state": waiting}]}));
    assert_eq!(host.waits("job"), ["n0/: CreateContainerError: no such file"]);
    host.steer("job", json!({"cancelled": true}));
    host.wait("5s");
    assert!(host.task_on("n0").claim().is_some());
    stop_deleted_pods(&mut host);
    host.wait("12s");
    assert_eq!((host.status("job").phase.to_string(), host.count(Resource::Pod)), ("Cancelled".into(), 0));
}

#[test]
fn no_pod_is_made_while_the_pods_are_unknown_and_a_refused_one_fails_its_step() {
    let mut host = with_pod_step();
    host.deliver(vec![Event::PodsListed(Err("cannot list pods".into()))]);
    host.start("job", [0], "");
    assert_eq!((host.waits("job"), host.count(Resource::Pod)), (vec!["n0/: cannot list pods".into()], 0));
    host.fate = Box::new(|request| if is_create(request) { Fate::Fail(ErrorKind::Invalid) } else { Fate::Pass });
    host.deliver(vec![Event::PodsListed(Ok(()))]);
    assert_eq!(host.result("job", 0), "Failed: cannot create the step's pod: no");
}

#[test]
fn a_pod_whose_create_got_no_answer_is_not_made_again_until_that_can_no_longer_land() {
    for (is_stored, creates) in [(true, vec![0]), (false, vec![0, 7000])] {
        let mut host = with_pod_step();
        let is_pod = |request: &Request| matches!(request, Request::Create(pod) if pod["kind"] == "Pod");
        let mut fate = Some(if is_stored { Fate::Lose } else { Fate::Fail(ErrorKind::InDoubt) });
        host.fate = Box::new(move |request| fate.take_if(|_| is_pod(request)).unwrap_or(Fate::Pass));
        host.start("job", [0], "");
        host.wait("1m");
        assert_eq!((host.requests(is_pod), host.count(Resource::Pod)), (creates, 1));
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
fn the_next_pod_is_made_only_when_the_one_before_has_stopped() {
    let mut host = with_pod_step();
    let undo = Step { name: "Undo".into(), ..host.steps[0].clone() };
    host.steps = vec![host.steps[0].clone().on_failure(Edge::Next), undo];
    host.start("job", [0], "");
    let waiting = json!({"waiting": {"reason": "ErrImagePull"}});
    set_pod_status(&mut host, "job", json!({"phase": "Pending", "containerStatuses": [{"state": waiting}]}));
    host.wait("5s");
    assert_eq!((host.task_on("n0").results().len(), host.requests(is_create)), (1, vec![0, 0]));
    stop_deleted_pods(&mut host);
    assert_eq!(host.requests(is_create), [0, 0, 5000]);
}

#[test]
fn a_failure_to_clean_up_a_pod_is_shown_only_while_the_pod_is_there() {
    let mut host = with_pod_step();
    host.start("job", [0], "");
    let is_clean_up = |request: &Request| matches!(request, Request::Patch(it, _) if it.kind == "Pod");
    host.fate =
        Box::new(move |request| if is_clean_up(request) { Fate::Fail(ErrorKind::Forbidden) } else { Fate::Pass });
    set_pod_status(&mut host, "job", json!({"phase": "Succeeded"}));
    assert_eq!(host.waits("job"), ["/: a request to the API server fails: no"]);
    assert_eq!(host.requests(is_clean_up), [0, 100, 300, 700, 1500]);

    // The pod goes while the next try is out, which then finds nothing.
    host.fate = Box::new(move |request| if is_clean_up(request) { Fate::Hold } else { Fate::Pass });
    host.wait("2s");
    let pod = host.api.objects().all(Resource::Pod).next().unwrap().reference();
    host.write(Request::Patch(pod.clone(), json!({"metadata": {"finalizers": []}})));
    host.write(Request::Delete(pod));
    host.release();
    assert_eq!(host.waits("job"), [""; 0]);
}

#[test]
fn a_step_that_an_agent_has_claimed_stays_the_agents_even_if_it_is_a_pod() {
    let mut host = with_pod_step();
    host.steps.insert(0, Step::custom("Work", "work", Value::Null));
    host.start("job", [0], "");
    let task = host.task_on("n0");
    let mut status = finish_step(&task, StepOutcome::Succeeded, "", Value::Null, host.now);
    status.claim = Some("agent".into());
    host.set_status(Resource::Task, task.metadata.name.as_ref().unwrap(), json!(status));
    assert_eq!((host.task_on("n0").claim(), host.count(Resource::Pod)), (Some("agent"), 0));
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

//! Steps that are pods on the node.

use phasegate_contract::{Edge, Step, StepOutcome};
use phasegate_rollout::{ErrorKind, Event, Request, finish_step};
use phasegate_simulation::api::Resource;
use serde_json::{Value, json};

use crate::host::{Fate, Host, is_create};
use crate::host_steps::{set_pod_status, stop_deleted_pods};

fn is_pod(request: &Request) -> bool {
    matches!(request, Request::Create(pod) if pod["kind"] == "Pod")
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
        let mut fate = Some(if is_stored { Fate::Lose } else { Fate::Fail(ErrorKind::InDoubt) });
        host.fate = Box::new(move |request| fate.take_if(|_| is_pod(request)).unwrap_or(Fate::Pass));
        host.start("job", [0], "");
        host.wait("1m");
        assert_eq!((host.requests(is_pod), host.count(Resource::Pod)), (creates, 1));
    }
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

/// Ends the one pod that has not ended.
fn end_pod(host: &mut Host, phase: &str) {
    let mut live = host.api.objects().all(Resource::Pod).filter(|pod| pod.value["status"]["phase"] != "Failed");
    let name = live.next().unwrap().key.name.clone();
    assert!(live.next().is_none());
    drop(live);
    set_pod_status(host, &name, json!({"phase": phase, "reason": "Evicted", "message": "full"}));
}

fn with_retries(retries: u32, policy: &str) -> Host {
    let mut host = with_pod_step();
    host.steps[0].retries = retries;
    host.start("job", [0], policy);
    end_pod(&mut host, "Failed");
    host
}

#[test]
fn each_retry_waits_twice_as_long_as_the_last_and_a_restart_forgets_none() {
    for (last, result) in [("Succeeded", "Succeeded: "), ("Failed", "Failed: the pod failed: Evicted full")] {
        let mut host = with_retries(2, "");
        host.wait("2s");
        end_pod(&mut host, "Failed");
        host.restart();
        assert!(host.waits("job")[0].starts_with("n0/: try 2 of step Run failed, and the next is at "));
        host.wait("2s");
        end_pod(&mut host, last);
        host.wait("1m");
        assert_eq!((host.result("job", 0), host.requests(is_pod)), (result.into(), vec![0, 2000, 6000]));
    }
}

#[test]
fn no_retry_follows_a_cancel_or_starts_after_the_deadline() {
    let mut cancelled = with_retries(9, "");
    cancelled.steer("job", json!({"cancelled": true}));
    for (mut host, result) in [(cancelled, "Cancelled: "), (with_retries(9, "timeout: 1s"), "Evicted full")] {
        host.wait("1m");
        assert_eq!((host.requests(is_pod), host.busy_nodes()), (vec![0], vec![]));
        assert!(host.result("job", 0).contains(result), "{}", host.result("job", 0));
    }
}

#[test]
fn a_pod_in_a_namespace_that_is_neither_the_hosts_nor_the_jobs_is_not_the_steps() {
    let mut host = with_pod_step();
    host.start("job", [0], "");
    let mut copy = host.api.objects().all(Resource::Pod).next().unwrap().value.clone();
    let changes = json!({"namespace": "shop", "name": "copy", "uid": null, "resourceVersion": null});
    json_patch::merge(&mut copy["metadata"], &changes);
    host.write(Request::Create(copy));
    set_pod_status(&mut host, "job", json!({"phase": "Succeeded"}));
    host.wait("1s");
    assert_eq!(host.result("job", 0), "Succeeded: ");
    assert!(!host.api.objects().all(Resource::Pod).any(|pod| pod.is_deleting() && pod.key.name == "copy"));
}

use phasegate_sdk::{Duration, Verb};

use super::*;

const EAST: &str = "east/t-0";
const WEST: &str = "west/t-0";

fn running(spec: Value) -> Run {
    let mut run = Run::start(spec);
    for pod in run.all("Pod") {
        run.set(&pod, "Running");
    }
    run
}

fn waiting_for(reason: &str) -> Value {
    json!({"containerStatuses": [{"name": "main", "state": {"waiting": {"reason": reason}}}]})
}

#[test]
fn a_task_succeeds_with_its_last_party_and_then_costs_nothing() {
    let mut run = running(pair());
    run.set(EAST, "Succeeded");
    assert_eq!((run.phase(), run.parties()), ("Running", vec!["Succeeded", "Running"]));
    run.delete("Pod", EAST).set(WEST, "Succeeded");
    assert!(run.phase() == "Succeeded" && run.owns_nothing() && run.status()["completionTime"].is_string());
    assert_eq!(run.status()["podStatuses"][EAST]["podPhase"], "Succeeded");
    assert_eq!(run.settle(), Decision::default());
}

#[test]
fn enough_members_are_enough() {
    let mut spec = pair();
    spec["scheduleConfig"] = json!({"minReservedMembers": 1});
    for mut run in [running(spec.clone()), Run::start(spec)] {
        assert_eq!(run.set(EAST, "Succeeded").phase(), "Succeeded");
        assert!(run.owns_nothing());
    }
}

#[test]
fn a_failure_keeps_the_failed_pod_and_the_config_until_the_task_is_deleted() {
    let mut run = running(pair());
    let ended = json!({"terminated": {"reason": "Error", "exitCode": 1, "message": "no such table"}});
    run.report(EAST, json!({"phase": "Failed", "containerStatuses": [{"name": "main", "state": ended}]}));
    assert_eq!((run.phase(), run.parties()), ("Failed", vec!["Failed", "Failed"]));
    assert_eq!(run.message(), "party east: pod east/t-0 failed: Error: no such table");
    assert_eq!(run.status()["podStatuses"][EAST]["terminationLog"], "container main: no such table");
    assert_eq!(run.status()["podStatuses"][WEST]["podPhase"], "Failed");
    assert_eq!([run.all("Pod"), run.all("Service")], [[EAST], ["east/t-0-rpc"]]);
    assert_eq!(run.all("ConfigMap").len(), 2);

    run.delete("KusciaTask", "cross-domain/t");
    assert!(run.owns_nothing() && run.all("KusciaTask").is_empty());
}

#[test]
fn a_party_lasts_while_enough_of_its_pods_can_succeed() {
    let mut run = running(solo(json!({"minReservedPods": 2, "template": {"replicas": 3}})));
    assert_eq!(run.set("east/t-1", "Failed").parties(), ["Running"]);
    assert_eq!(run.set("east/t-2", "Unknown").parties(), ["Failed"]);
}

#[test]
fn a_deleted_pod_fails_the_task_and_is_not_made_again() {
    let mut run = running(pair());
    assert_eq!(run.delete("Service", "east/t-0-rpc").phase(), "Running");
    assert_eq!(run.status()["serviceStatuses"]["east/t-0-rpc"]["reason"], "ServiceNotExist");
    assert_eq!(run.delete("Pod", EAST).phase(), "Failed");
    assert_eq!(run.status()["podStatuses"][EAST]["reason"], "PodNotExist");
    assert!(run.all("Pod").is_empty());
}

#[test]
fn a_pod_that_exits_cleanly_because_it_was_deleted_has_not_succeeded() {
    let mut run = running(solo(json!({})));
    run.scene.patch(&reference("Pod", EAST), json!({"metadata": {"finalizers": ["grace"]}}));
    assert_eq!(run.delete("Pod", EAST).set(EAST, "Succeeded").phase(), "Failed");
}

#[test]
fn a_container_that_cannot_start_fails_a_pending_task() {
    let mut run = Run::start(pair());
    run.report(EAST, waiting_for("InvalidImageName"));
    assert!(run.phase() == "Failed" && run.message().contains("InvalidImageName"));
}

#[test]
fn a_failing_pull_counts_only_after_the_deadline() {
    let mut run = Run::start(pair());
    run.set(WEST, "Running").report(EAST, waiting_for("ImagePullBackOff"));
    assert_eq!(run.settle().wake_at, Some(Duration::from_secs(300).after(run.scene.now)));
    assert_eq!(run.after(299).phase(), "Running");
    assert_eq!(run.after(2).phase(), "Failed");
}

#[test]
fn the_deadline_bounds_scheduling_and_not_running() {
    let mut run = Run::start(pair());
    let unschedulable = json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]);
    run.scene.patch(&reference("Pod", WEST), json!({"status": {"conditions": unschedulable}}));
    assert_eq!(run.set(EAST, "Running").settle().wake_at, Some(Duration::from_secs(300).after(run.scene.now)));
    assert_eq!(run.after(301).status()["reason"], "TaskResourceGroupPhaseFailed");
    assert!(run.message().ends_with("pod west/t-0 waits for a node: Unschedulable"), "{}", run.message());

    let mut run = running(pair());
    let before = run.status().clone();
    assert_eq!(run.settle().wake_at, None);
    assert_eq!(*run.after(301).status(), before);
}

#[test]
fn a_task_that_its_job_stopped_fails_its_parties_and_deletes_its_pods() {
    let mut run = running(pair());
    run.set(EAST, "Succeeded");
    run.scene.patch(&run.task, json!({"status": {"phase": "Failed", "reason": "KusciaJobStopped"}}));
    assert_eq!(run.after(0).parties(), ["Succeeded", "Failed"]);
    assert!(run.all("Pod").is_empty() && run.status()["reason"] == "KusciaJobStopped");
}

#[test]
fn a_task_is_complete_only_when_its_clean_up_has_worked() {
    let mut run = running(solo(json!({})));
    run.scene.refuse.push((Verb::Delete, "t-0-config".into(), 403));
    run.set(EAST, "Succeeded");
    assert!(run.all("Pod").is_empty() && run.status()["completionTime"].is_null());
    assert!(run.settle().waits[0].reason.contains("cannot be deleted yet"));
    run.scene.refuse.clear();
    assert!(run.after(0).owns_nothing() && run.status()["completionTime"].is_string());
}

#[test]
fn deletion_finds_every_object_whatever_became_of_the_spec() {
    for spec in [json!({"parties": []}), json!({"parties": 7})] {
        let mut run = running(pair());
        run.scene.patch(&run.task, json!({"spec": spec}));
        assert!(run.delete("KusciaTask", "cross-domain/t").owns_nothing());
    }
}

#[test]
fn deletion_waits_for_a_terminating_pod_but_not_for_ever() {
    let mut run = running(pair());
    run.scene.patch(&reference("Pod", EAST), json!({"metadata": {"finalizers": ["lost-node"]}}));
    assert_eq!(run.delete("KusciaTask", "cross-domain/t").all("KusciaTask").len(), 1);
    assert!(run.after(30).all("KusciaTask").is_empty());
}

#[test]
fn a_pod_that_was_deleted_unseen_has_succeeded_only_if_it_had_ended_before() {
    let ended =
        |at: &str| json!([{"name": "main", "state": {"terminated": {"finishedAt": format!("2027-01-15T{at}Z")}}}]);
    let evicted = json!([{"type": "DisruptionTarget", "status": "True", "lastTransitionTime": "2027-01-15T08:00:00Z"}]);
    for (mut status, grace, phase) in [
        (
            json!({"observedGeneration": 1, "conditions": evicted, "containerStatuses": ended("08:00:00")}),
            0,
            "Succeeded",
        ),
        (json!({"observedGeneration": 1, "containerStatuses": ended("08:00:00")}), 0, "Succeeded"),
        (json!({"observedGeneration": 2, "containerStatuses": ended("07:00:00")}), 0, "Failed"),
        (json!({"conditions": evicted}), 0, "Failed"),
        (json!({"conditions": evicted, "containerStatuses": ended("08:00:00")}), 0, "Failed"),
        (json!({"conditions": evicted, "containerStatuses": ended("07:59:59")}), 0, "Succeeded"),
        (json!({"containerStatuses": ended("07:59:58")}), 0, "Failed"),
        (json!({"containerStatuses": ended("07:59:50")}), 0, "Succeeded"),
        (json!({}), 30, "Failed"),
    ] {
        let mut run = running(solo(json!({})));
        status["phase"] = "Succeeded".into();
        let metadata = json!({"generation": 2, "deletionGracePeriodSeconds": grace});
        run.scene.patch(&reference("Pod", EAST), json!({"metadata": metadata, "status": status}));
        assert_eq!(run.delete("Pod", EAST).phase(), phase, "{status}");
        assert!(run.all("Pod").is_empty());
    }
}

#[test]
fn a_pod_that_never_starts_fails_at_its_deadline_with_its_cause() {
    let mut run = Run::start(solo(json!({})));
    assert_eq!(run.report(EAST, waiting_for("ContainerCreating")).after(299).phase(), "Pending");
    let message = "party east: pod east/t-0 has not started within 5m, and is starting on node: ContainerCreating";
    assert_eq!(run.after(1).message(), message);
    assert_eq!(run.status()["podStatuses"][EAST]["reason"], "ContainerCreating");
}

#[test]
fn a_pod_that_loses_its_tasks_label_is_let_go() {
    let mut run = running(pair());
    run.scene.patch(&reference("Pod", EAST), json!({"metadata": {"labels": {"kuscia.secretflow/task-uid": null}}}));
    assert_eq!(run.after(0).phase(), "Failed");
    assert_eq!(run.get("Pod", EAST)["metadata"]["finalizers"], json!([]));
}

#[test]
fn a_task_that_is_asked_to_stop_records_that_it_deleted_its_pods() {
    let mut run = running(pair());
    run.scene.patch(&run.task, json!({"status": {"reason": "KusciaJobStopped"}}));
    assert_eq!(run.after(0).phase(), "Failed");
    assert!(run.all("Pod").is_empty() && run.status()["podStatuses"][EAST]["reason"] == "TaskEnded");
}

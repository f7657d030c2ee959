use phasegate_sdk::{Duration, Verb};

use super::*;

#[test]
fn the_highest_priority_starts_first_and_ties_go_by_spec_order() {
    let roots = [("c", 1), ("b", 7), ("a", 7)].map(|(alias, priority)| {
        let mut root = task(alias, &[]);
        root["priority"] = priority.into();
        root
    });
    assert_eq!(Run::start(of_tasks(&roots)).created(), ["b"]);
}

#[test]
fn a_pending_task_takes_a_slot_and_every_task_says_what_it_waits_for() {
    let mut run = Run::start(graph("Strict", 1));
    assert_eq!(run.set("load", "Succeeded").created(), ["fit", "load"]);
    let waits = [
        "id-stat: stat waits for a free slot; maxParallelism is 1",
        "id-fit: fit is under way",
        "id-emit: emit waits for fit",
    ];
    assert_eq!(run.waits(), waits);
    assert_eq!(run.status()["taskStatus"], json!({"id-load": "Succeeded", "id-fit": "Pending"}));
    assert_eq!(run.patch(json!({"spec": {"maxParallelism": 2}})).created(), ["fit", "load", "stat"]);
}

#[test]
fn a_running_task_names_the_party_or_the_pod_that_it_waits_for() {
    let mut run = Run::start(of_tasks(&[task("load", &[])]));
    let parties = json!([{"domainID": "east", "phase": "Succeeded"}, {"domainID": "west", "phase": "Running"}]);
    run.patch_task("load", json!({"status": {"phase": "Running", "partyTaskStatus": parties}}));
    assert_eq!(run.waits(), ["id-load: load is still running at west"]);

    let pods = json!({"west/load-0": {"podPhase": "Pending", "reason": "ImagePullBackOff"}});
    run.patch_task("load", json!({"status": {"podStatuses": pods}}));
    assert_eq!(run.waits(), ["id-load: load waits for pod west/load-0: ImagePullBackOff"]);
}

#[test]
fn a_strict_job_fails_with_a_critical_task_and_stops_the_others() {
    let mut run = Run::start(graph("Strict", 2));
    run.set("load", "Succeeded").set("fit", "Running");
    run.patch_task("stat", json!({"status": {"phase": "Failed", "message": "out of memory"}}));
    assert_eq!((run.phase(), &run.status()["message"]), ("Failed", &json!("task stat failed: out of memory")));
    assert_eq!(run.task("fit")["status"]["reason"], "KusciaJobStopped");
    assert_eq!(run.status()["taskStatus"], json!({"id-load": "Succeeded", "id-fit": "Failed", "id-stat": "Failed"}));
}

#[test]
fn a_best_effort_job_runs_all_that_it_can_before_it_fails() {
    let mut run = Run::start(graph("BestEffort", 2));
    run.set("load", "Succeeded").set("stat", "Failed").set("fit", "Succeeded");
    assert_eq!((run.phase(), run.created()), ("Running", vec!["emit", "fit", "load", "stat"]));
    assert_eq!(run.set("emit", "Succeeded").phase(), "Failed");
}

#[test]
fn a_best_effort_job_fails_at_once_when_nothing_can_run() {
    let mut run = Run::start(graph("BestEffort", 2));
    run.set("load", "Failed");
    assert_eq!((run.phase(), run.created()), ("Failed", vec!["load"]));
}

#[test]
fn a_tolerable_failure_does_not_spoil_success() {
    let mut spec = graph("Strict", 2);
    spec["tasks"][2]["tolerable"] = true.into();
    let mut run = Run::start(spec);
    run.set("load", "Succeeded").set("stat", "Failed").set("fit", "Succeeded").set("emit", "Succeeded");
    assert_eq!(run.phase(), "Succeeded");
    assert!(run.status()["completionTime"].is_string());
}

#[test]
fn a_task_id_that_another_job_holds_fails_the_job_and_spares_that_task() {
    let first = Run::start(graph("Strict", 1));
    let (mut scene, mut other) = (fixtures::scene(), first.task("load").clone());
    other["metadata"]["labels"]["kuscia.secretflow/job-uid"] = "another".into();
    scene.add(other);
    let run = Run::start_in(scene, graph("Strict", 1));
    assert_eq!((run.phase(), &run.status()["reason"]), ("Failed", &json!("CreateTaskFailed")));
    assert!(run.task("load")["status"].is_null());
}

#[test]
fn only_an_invalid_task_fails_the_job_when_its_creation_is_refused() {
    for (code, phase) in [(403, "Running"), (409, "Running"), (422, "Failed")] {
        let mut scene = fixtures::scene();
        scene.refuse.push((Verb::Create, "id-load".into(), code));
        let mut run = Run::start_in(scene, graph("Strict", 1));
        assert_eq!(run.phase(), phase);
        assert_eq!(run.waits().iter().any(|wait| wait.contains("cannot be created yet")), phase == "Running");
        run.scene.refuse.clear();
        run.settle();
        assert_eq!(run.created().len(), usize::from(phase == "Running"));
    }
}

#[test]
fn a_partys_resources_are_divided_once_its_app_image_exists() {
    let mut big = task("load", &[]);
    big["appImage"] = "wide".into();
    big["parties"][0]["resources"] = json!({"limits": {"cpu": 3, "memory": "6Gi", "example.com/gpu": 1}});
    let mut run = Run::start(of_tasks(&[big]));
    assert_eq!(run.waits(), ["id-load: load waits for AppImage wide to be created"]);

    let containers = json!([{"name": "a", "workingDir": "/a", "env": [{"name": "A"}]}, {"name": "b"}]);
    run.scene.add(fixtures::app_image("wide", json!([{"replicas": 3, "spec": {"containers": containers}}])));
    run.settle();
    let resources = json!({"limits": {"cpu": "500m", "memory": "1Gi"}});
    let containers = json!([
        {"name": "a", "workingDir": "/a", "resources": resources},
        {"name": "b", "workingDir": "", "resources": resources},
    ]);
    let parties = json!([
        {"domainID": "east", "appImageRef": "wide", "template": {"spec": {"containers": containers}}},
        {"domainID": "west", "appImageRef": "wide"},
    ]);
    assert_eq!(run.task("load")["spec"], json!({"initiator": "east", "taskInputConfig": "", "parties": parties}));
}

#[test]
fn a_deleted_task_keeps_its_result_and_runs_again_only_if_it_had_none() {
    let mut run = Run::start(graph("BestEffort", 2));
    run.set("load", "Succeeded").set("stat", "Failed").set("fit", "Running");
    for alias in ["load", "stat", "fit"] {
        run.scene.delete(&ObjectRef::of(run.task(alias)));
    }
    run.settle();
    assert_eq!(run.created(), ["fit"]);
    assert_eq!(run.status()["taskStatus"], json!({"id-load": "Succeeded", "id-fit": "Pending", "id-stat": "Failed"}));
}

#[test]
fn a_completed_job_sleeps_until_it_is_collected() {
    let mut run = Run::start(of_tasks(&[task("load", &[])]));
    run.set("load", "Succeeded");
    let mut asleep = Decision::default();
    asleep.wake_at(Duration::from_secs(720 * 3600).after(run.scene.now));
    run.scene.advance_seconds(719 * 3600);
    assert_eq!(run.settle(), asleep);

    run.scene.advance_seconds(2 * 3600);
    run.scene.settings = json!({"retentionHours": 0});
    assert_eq!(run.settle(), Decision::default());
    run.scene.settings = json!({});
    run.settle();
    assert!(run.object().is_null() && run.created().is_empty());
}

#[test]
fn a_deleted_job_creates_nothing_and_outlasts_its_tasks() {
    let mut run = Run::start(graph("Strict", 2));
    run.patch_task("load", json!({"metadata": {"finalizers": ["busy"]}}));
    run.scene.delete(&run.job);
    run.set("load", "Succeeded");
    assert!(!run.object().is_null() && run.created() == ["load"]);
    run.patch_task("load", json!({"metadata": {"finalizers": []}}));
    assert!(run.object().is_null() && run.created().is_empty());
}

#[test]
fn an_orphaning_deletion_leaves_the_tasks() {
    let mut run = Run::start(graph("Strict", 2));
    run.patch(json!({"metadata": {"finalizers": ["orphan"]}}));
    run.scene.delete(&run.job);
    run.settle();
    assert_eq!((&run.object()["metadata"]["finalizers"], run.created()), (&json!(["orphan"]), vec!["load"]));
}

#[test]
fn a_task_that_cannot_be_created_fails_the_job_at_its_deadline() {
    let mut scene = fixtures::scene();
    scene.refuse.push((Verb::Create, "id-load".into(), 500));
    let mut run = Run::start_in(scene, graph("Strict", 1));
    assert_eq!(run.settle().wake_at, Some(Duration::from_secs(300).after(run.scene.now)));
    run.scene.advance_seconds(300);
    run.settle();
    assert_eq!(run.status()["reason"], "CreateTaskFailed");
    assert!(run.status()["message"].to_string().contains("was not created within 5m: it cannot be created yet"));
}

#[test]
fn an_edit_to_a_task_that_has_run_is_reported_even_once_that_task_is_gone() {
    let mut run = Run::start(of_tasks(&[task("load", &[])]));
    run.set("load", "Succeeded");
    run.scene.delete(&ObjectRef::of(run.task("load")));
    let mut edited = task("load", &[]);
    edited["taskInputConfig"] = "other".into();
    for (tasks, words) in [
        (vec![edited], Some("task load was edited after its KusciaTask was created")),
        (vec![task("load", &[]), task("late", &[])], Some("task late was added after the job had ended")),
        (vec![task("load", &[])], None),
    ] {
        run.patch(json!({"spec": {"tasks": tasks}}));
        let note = run.object()["metadata"]["annotations"]["phasegate.dev/unapplied-edit"].as_str();
        assert_eq!((note.and_then(|note| note.split(',').next()), run.created()), (words, vec![]));
    }
}

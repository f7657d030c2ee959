use phasegate_sdk::Verb;

use super::*;

#[test]
fn start_changes_only_the_stage() {
    let mut run = Run::start(graph("Strict", 1));
    run.command("Suspend").command("Start");
    assert_eq!((run.phase(), &run.status()["stageStatus"]["west"]), ("Suspended", &json!("JobStartStageSucceeded")));
}

#[test]
fn stop_fails_the_job_and_its_unfinished_tasks() {
    let mut run = Run::start(graph("Strict", 2));
    run.set("load", "Succeeded");
    // The job has yet to see this result, and must not overwrite it.
    run.scene.patch(&ObjectRef::of(run.task("stat")), json!({"status": {"phase": "Succeeded"}}));
    run.scene.patch(&run.job, json!({"metadata": {"labels": {"kuscia.secretflow/job-stage-trigger": "west"}}}));
    run.command("Stop");
    assert_eq!((run.phase(), &run.status()["reason"]), ("Failed", &json!("StopBy:west")));
    assert_eq!(run.status()["stageStatus"], json!({"east": "JobStopStageSucceeded", "west": "JobStopStageSucceeded"}));
    assert_eq!(run.status()["taskStatus"], json!({"id-load": "Succeeded", "id-fit": "Failed", "id-stat": "Succeeded"}));
    assert!(run.status()["completionTime"].is_string());
}

#[test]
fn a_restart_keeps_what_succeeded_and_reruns_the_rest_once_it_is_gone() {
    let mut run = Run::start(graph("Strict", 1));
    run.set("load", "Succeeded").patch_task("fit", json!({"metadata": {"finalizers": ["busy"]}}));
    let uids = |run: &Run| ["load", "fit"].map(|alias| run.task(alias)["metadata"]["uid"].clone());
    let before = uids(&run);
    assert_eq!(run.command("Suspend").phase(), "Suspended");
    assert!(run.status()["completionTime"].is_null() && run.task("fit")["status"]["phase"] == "Failed");

    assert_eq!(run.command("Restart").phase(), "Running");
    assert_eq!(run.waits()[0], "id-fit: fit waits for its earlier run to be cleaned up");
    let labels = json!({
        "kuscia.secretflow/job-stage": "Start",
        "kuscia.secretflow/job-stage-trigger": "east",
        "kuscia.secretflow/job-stage-version": "1",
    });
    assert_eq!(run.object()["metadata"]["labels"], labels);
    run.patch_task("fit", json!({"metadata": {"finalizers": []}}));
    assert_eq!(run.status()["taskStatus"], json!({"id-load": "Succeeded", "id-fit": "Pending"}));
    assert!(uids(&run)[0] == before[0] && uids(&run)[1] != before[1]);
}

#[test]
fn one_restart_is_one_more_try() {
    let mut run = Run::start(graph("Strict", 1));
    run.set("load", "Failed").command("Restart");
    assert!(run.phase() == "Running" && run.status()["completionTime"].is_null());
    assert_eq!(run.set("load", "Failed").phase(), "Failed");
}

#[test]
fn a_restart_of_a_running_job_neither_stalls_it_nor_lingers() {
    let mut run = Run::start(graph("Strict", 1));
    run.command("Restart").set("load", "Succeeded");
    assert_eq!(run.created(), ["fit", "load"]);
    assert_eq!(run.set("fit", "Failed").phase(), "Failed");
}

#[test]
fn a_restart_that_cannot_delete_says_so_and_goes_on_when_it_can() {
    let mut run = Run::start(graph("Strict", 1));
    run.scene.refuse.push((Verb::Delete, "id-load".into(), 403));
    run.set("load", "Failed").command("Restart");
    assert_eq!((run.phase(), &run.status()["stageStatus"]["east"]), ("Failed", &json!("JobRestartStageFailed")));
    run.scene.refuse.clear();
    run.scene.settle::<KusciaJob>(&run.job);
    assert_eq!(run.phase(), "Running");
}

#[test]
fn an_invalid_job_cannot_be_restarted() {
    let mut run = Run::start(of_tasks(&[task("x", &["y"]), task("y", &["x"])]));
    let before = run.status().clone();
    assert_eq!(*run.command("Restart").status(), before);
    assert!(run.waits()[0].contains("the spec was invalid"));
}

#[test]
fn stop_and_restart_do_not_skip_approval() {
    let mut run = Run::needing_approval(graph("Strict", 1));
    run.command("Stop").command("Restart");
    assert_eq!((run.phase(), run.created()), ("AwaitingApproval", vec![]));
    assert_eq!(run.patch(json!({"status": {"approveStatus": {"west": "JobAccepted"}}})).phase(), "Running");
}

#[test]
fn cancel_is_final_from_every_open_phase() {
    let mut runs = ["Start", "Suspend", "Stop"].map(|command| {
        let mut run = Run::start(graph("Strict", 1));
        run.command(command);
        run
    });
    for run in runs.iter_mut().chain([&mut Run::needing_approval(graph("Strict", 1))]) {
        assert_eq!(run.command("Cancel").command("Restart").phase(), "Cancelled");
        assert!(run.status()["completionTime"].is_string());
        assert!(run.scene.all("KusciaTask").iter().all(|task| task["status"]["phase"] == "Failed"));
    }
}

#[test]
fn an_unknown_command_is_pointed_out_and_holds_nothing_up() {
    let mut run = Run::start(graph("Strict", 1));
    run.command("stop").set("load", "Succeeded");
    assert_eq!(run.created(), ["fit", "load"]);
    assert!(run.waits().last().unwrap().contains("job-stage=stop is no command"));
}

#[test]
fn a_task_that_the_first_release_began_is_asked_to_stop_if_its_plugin_adopts_it_in_time() {
    for is_adopted in [true, false] {
        let mut run = Run::start(graph("Strict", 1));
        run.patch_task("load", json!({"status": {"phase": "Running", "allocatedPorts": [{"domainID": "east"}]}}));
        assert!(run.command("Suspend").task("load")["status"]["reason"].is_null());
        if is_adopted {
            run.patch_task("load", json!({"status": {"conditions": [{"type": "Resolved", "status": "True"}]}}));
        }
        run.scene.advance_seconds(10);
        run.settle();
        let status = &run.task("load")["status"];
        assert!(
            status["reason"] == "KusciaJobStopped" && status["phase"] == if is_adopted { "Running" } else { "Failed" }
        );
    }
}

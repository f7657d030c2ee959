use super::*;

#[test]
fn a_new_job_gets_task_ids_and_starts_only_its_root() {
    let mut spec = graph("Strict", 4);
    for task in spec["tasks"].as_array_mut().unwrap() {
        task["taskID"] = "".into();
        task["fromALaterVersion"] = 7.into();
    }
    let mut run = Run::start(spec.clone());
    assert_eq!((run.phase(), run.created()), ("Running", vec!["load"]));
    let tasks = run.object()["spec"]["tasks"].clone();
    for task in tasks.as_array().unwrap() {
        let suffix = task["taskID"].as_str().unwrap().strip_prefix("job-").unwrap();
        assert!(suffix.len() == 12 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit()), "{suffix}");
        assert_eq!(task["fromALaterVersion"], 7);
    }
    assert_eq!(run.status()["approveStatus"], json!({"east": "JobAccepted", "west": "JobAccepted"}));
    assert_eq!(run.status()["stageStatus"]["west"], "JobCreateStageSucceeded");
    assert_eq!(run.object()["metadata"]["annotations"]["kuscia.secretflow/interconn-self-parties"], "east_west");

    run.patch(json!({"spec": spec}));
    assert_eq!(run.object()["spec"]["tasks"], tasks, "applying the file again keeps the IDs");
}

#[test]
fn an_invalid_spec_fails_with_its_cause_and_creates_nothing() {
    let with = |field: &str, value: Value| {
        let mut changed = task("x", &[]);
        changed[field] = value;
        changed
    };
    let one = |field, value| of_tasks(&[with(field, value)]);
    let cases = [
        (of_tasks(&[task("z", &["x"]), task("x", &["y"]), task("y", &["x"])]), "cycle: x needs y needs x"),
        (of_tasks(&[task("x", &["x"])]), "cycle: x needs x"),
        (of_tasks(&[task("x", &["id-x"])]), r#"depends on "id-x", which is no task's alias"#),
        (of_tasks(&[task("x", &[]), task("x", &[])]), r#"two tasks have the alias "x""#),
        (of_tasks(&[task("y", &[]), with("taskID", json!("id-y"))]), r#"two tasks have the taskID "id-y""#),
        (of_tasks(&[with("tolerable", json!(true)), task("y", &["x"])]), "which is tolerable"),
        (of_tasks(&[]), "there are 0 tasks"),
        (json!({"initiator": "north", "tasks": [task("x", &[])]}), r#"initiator: domain "north" has no namespace"#),
        (json!({"tasks": [task("x", &[])]}), "initiator is missing"),
        (graph("Strict", 129), "maxParallelism is 129"),
        (graph("Sloppy", 1), "unknown variant `Sloppy`"),
        (one("parties", json!([{"domainID": "north"}])), r#"domain "north" has no namespace"#),
        (one("parties", json!([{"domainID": "east"}, {"domainID": "east"}])), "party east is listed twice"),
        (one("parties", json!([{"domainID": "east", "resources": {"limits": {"cpu": "a"}}}])), "not a quantity"),
        (one("parties", json!([])), "there are 0 parties"),
        (one("taskID", json!("Bad_ID")), r#"taskID "Bad_ID" is not a valid name"#),
        (one("appImage", json!("")), "appImage is missing"),
        (one("scheduleConfig", json!({"minReservedMembers": 3})), "only 2 parties"),
    ];
    for (spec, cause) in cases {
        let run = Run::start(spec);
        let (status, condition) = (run.status(), &run.status()["conditions"][0]);
        assert_eq!((run.phase(), status["reason"].as_str()), ("Failed", Some("ValidateFailed")), "{cause}");
        assert_eq!((&condition["type"], &condition["status"]), (&json!("JobValidated"), &json!("False")));
        assert!(condition["message"].as_str().unwrap().contains(cause), "{condition} lacks {cause}");
        assert!(status["completionTime"].is_string() && run.created().is_empty(), "{cause}");
    }
}

#[test]
fn an_edit_that_breaks_a_running_job_fails_it_and_stops_its_tasks() {
    for edit in [json!({"maxParallelism": 0}), json!({"maxParallelism": "many"})] {
        let mut run = Run::start(graph("Strict", 1));
        run.patch(json!({"spec": edit}));
        assert_eq!(run.status()["reason"], "ValidateFailed");
        assert_eq!(run.task("load")["status"]["reason"], "KusciaJobStopped");
    }
}

#[test]
fn a_job_outside_the_served_namespace_is_told_so_and_runs_once_it_is_served() {
    let mut scene = fixtures::scene();
    scene.settings = json!({"namespace": "elsewhere"});
    let mut run = Run::start_in(scene, graph("Strict", 1));
    assert_eq!((run.phase(), &run.status()["reason"]), ("", &json!("NamespaceNotServed")));
    assert!(run.waits()[0].contains("only namespace elsewhere is served"));
    assert_eq!(run.scene.events.len(), 1);

    run.scene.settings = json!({});
    run.settle();
    assert_eq!((run.phase(), &run.status()["reason"]), ("Running", &Value::Null));
}

#[test]
fn a_job_waits_by_name_for_each_party_but_the_initiator() {
    let mut run = Run::needing_approval(graph("Strict", 1));
    assert_eq!((run.phase(), run.created()), ("AwaitingApproval", vec![]));
    assert!(matches!(&run.waits()[..], [wait] if wait.starts_with("west: party west has not approved")));
    run.patch(json!({"status": {"approveStatus": {"west": "yes"}}}));
    assert!(run.waits()[0].contains(r#"answered "yes""#));
    run.patch(json!({"status": {"approveStatus": {"west": "JobAccepted"}}}));
    assert_eq!((run.phase(), run.created()), ("Running", vec!["load"]));
}

#[test]
fn one_rejection_is_final() {
    let mut run = Run::needing_approval(graph("Strict", 1));
    run.patch(json!({"status": {"approveStatus": {"west": "JobRejected"}}}));
    run.patch(json!({"status": {"approveStatus": {"west": "JobAccepted"}}})).command("Restart");
    assert_eq!((run.phase(), run.created()), ("ApprovalReject", vec![]));
    assert!(run.status()["completionTime"].is_string());
}

#[test]
fn a_party_added_after_approval_must_approve_too() {
    let mut alone = task("load", &[]);
    alone["parties"] = json!([{"domainID": "east"}]);
    let mut run = Run::needing_approval(of_tasks(&[alone.clone()]));
    run.patch(json!({"spec": of_tasks(&[alone, task("fit", &["load"])])})).set("load", "Succeeded");
    assert!(run.waits()[0].starts_with("id-fit: fit waits: party west has not approved"));
    run.patch(json!({"status": {"approveStatus": {"west": "JobAccepted"}}}));
    assert_eq!(run.created(), ["fit", "load"]);
}

#[test]
fn a_party_that_could_not_create_the_job_fails_it() {
    let mut run = Run::needing_approval(graph("Strict", 1));
    let stage = json!({"west": "JobCreateStageFailed"});
    run.patch(json!({"status": {"approveStatus": {"west": "JobAccepted"}, "stageStatus": stage}}));
    assert_eq!((run.phase(), run.created()), ("Failed", vec![]));
}

#[test]
fn a_misspelt_setting_refuses_the_load() {
    for (settings, cause) in
        [(json!({"namespaces": "a"}), "unknown field `namespaces`"), (json!({"namespace": ""}), "namespace is missing")]
    {
        let mut scene = Scene::default();
        scene.settings = settings;
        let error = scene.check_settings::<KusciaJob>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_rejection_and_an_invalid_edit_are_judged_in_every_open_phase() {
    let rejection = json!({"status": {"approveStatus": {"west": "JobRejected"}}});
    for (change, reason) in [(rejection, "JobRejected"), (json!({"spec": {"maxParallelism": 0}}), "ValidateFailed")] {
        let mut runs = [Run::needing_approval, Run::start, Run::start].map(|start| start(graph("Strict", 1)));
        runs[2].command("Suspend");
        for run in &mut runs {
            assert_eq!(run.patch(change.clone()).status()["reason"], reason);
            assert!(run.scene.all("KusciaTask").iter().all(|task| task["status"]["phase"] == "Failed"));
        }
    }
}

//! KusciaJob and KusciaTask through their compiled components. The test plays the kubelet, and no
//! garbage collector runs, so whatever goes is deleted by the plugins.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod real_kuscia;
mod record;
mod root;
mod soak;

use serde_json::{Value, json};

use crate::harness::{Rig, Setup, eventually, phasegate, repository, run};

const PLUGINS: &str = "kuscia-job,kuscia-task";
const JOB: &str = "KusciaJob";
const TASK: &str = "KusciaTask";
/// The job of the example.
const TRAIN: &str = "cross-domain/train";
const STAGE: &str = "kuscia.secretflow/job-stage";

fn example(name: &str) -> String {
    std::fs::read_to_string(repository("examples/jobs").join(name)).expect("the example exists")
}

async fn command(rig: &Rig, job: &str, command: &str) {
    rig.patch(JOB, job, json!({"metadata": {"labels": {STAGE: command}}})).await;
}

async fn answer(rig: &Rig, job: &str, answer: &str) {
    rig.wait_for_phase(JOB, job, "AwaitingApproval").await;
    rig.patch_status(JOB, job, json!({"approveStatus": {"bob": answer}})).await;
}

/// Waits until the object has ended and cleaned up, checks how, and returns its status.
async fn completed(rig: &Rig, kind: &str, name: &str, phase: &str) -> Value {
    let object = rig.wait_for(kind, name, |object| object["status"]["completionTime"].is_string()).await;
    assert_eq!(object["status"]["phase"], phase, "{}", object["status"]);
    object["status"].clone()
}

/// The pods, Services and ConfigMaps of all tasks, as `Kind namespace/name`.
async fn resources(rig: &Rig) -> Vec<String> {
    let mut found = Vec::new();
    for kind in ["ConfigMap", "Pod", "Service"] {
        for object in rig.list_labelled(kind, "kuscia.secretflow/task-uid").await {
            let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
            found.push(format!("{kind} {}/{}", text("namespace"), text("name")));
        }
    }
    found
}

/// Waits until the task has made all that it needs.
async fn created(rig: &Rig, task: &str) -> Value {
    let is_created = |task: &Value| {
        task["status"]["phase"] != "Failed" && task["status"]["conditions"].to_string().contains("ResourceCreated")
    };
    rig.wait_for(TASK, &format!("cross-domain/{task}"), is_created).await
}

/// Puts every pod of the task in this phase.
async fn play(rig: &Rig, task: &str, phase: &str) {
    let task = created(rig, task).await;
    for pod in task["status"]["podStatuses"].as_object().into_iter().flat_map(|pods| pods.keys()) {
        rig.patch_status("Pod", pod, json!({"phase": phase})).await;
    }
}

/// A job of one task, which has the job's name. `changes` replaces fields of that task.
async fn submit(rig: &Rig, name: &str, changes: Value) -> String {
    let parties = json!([{"domainID": "alice"}, {"domainID": "bob"}]);
    let mut task =
        json!({"alias": "only", "taskID": name, "appImage": "report", "taskInputConfig": "", "parties": parties});
    for (field, value) in changes.as_object().into_iter().flatten() {
        task[field] = value.clone();
    }
    rig.apply_value(&json!({
        "apiVersion": "kuscia.secretflow/v1alpha1",
        "kind": JOB,
        "metadata": {"name": name, "namespace": "cross-domain"},
        "spec": {"initiator": "alice", "tasks": [task]},
    }))
    .await;
    format!("cross-domain/{name}")
}

/// Waits until `phasegate job VERB` says all of these things about the object.
async fn shows(rig: &Rig, verb: &str, object: &str, things: &[&str]) {
    eventually(&format!("job {verb} to show {things:?}"), async || {
        let text = rig.phasegate(&["job", verb, "-n", "cross-domain", object]).await.ok();
        if things.iter().all(|thing| text.contains(thing)) { Ok(()) } else { Err(text) }
    })
    .await;
}

async fn delete_and_find_nothing_left(rig: &Rig, kind: &str, name: &str) {
    rig.delete(kind, name).await;
    rig.wait_gone(kind, name).await;
    assert_eq!((rig.list(TASK).await, resources(rig).await), (vec![], vec![]), "after {name}");
}

async fn the_example_job_is_approved_suspended_restarted_and_succeeds(rig: &Rig) {
    let history = rig.record(JOB).await;
    rig.apply(&example("kuscia-job.yaml")).await;
    shows(rig, "status", "kusciajob/train", &["AwaitingApproval", "party bob has not approved"]).await;
    answer(rig, TRAIN, "JobAccepted").await;
    created(rig, "train-load").await;
    for verb in ["status", "explain"] {
        shows(rig, verb, "kusciajob/train", &["train-load", "fit waits for load", "emit waits for fit"]).await;
        shows(rig, verb, "kusciatask/train-load", &["bob/train-load-0", "waits for a node"]).await;
    }
    let config = rig.get("ConfigMap", "bob/train-load-0-config").await;
    assert_eq!(config["data"]["report.txt"], "bob does load on port 20000\nbob is at train-load-0-peer.bob.svc\n");
    assert_eq!(rig.list(TASK).await.len(), 1);
    play(rig, "train-load", "Succeeded").await;
    play(rig, "train-stat", "Succeeded").await;
    play(rig, "train-fit", "Running").await;
    completed(rig, TASK, "cross-domain/train-stat", "Succeeded").await;

    command(rig, TRAIN, "Suspend").await;
    assert_eq!(completed(rig, TASK, "cross-domain/train-fit", "Failed").await["reason"], "KusciaJobStopped");
    assert_eq!(rig.list("Pod").await, Vec::<Value>::new());
    rig.start_host().await;
    command(rig, TRAIN, "Restart").await;
    play(rig, "train-fit", "Succeeded").await;
    play(rig, "train-emit", "Succeeded").await;
    completed(rig, JOB, TRAIN, "Succeeded").await;
    completed(rig, TASK, "cross-domain/train-emit", "Succeeded").await;
    assert_eq!(resources(rig).await, Vec::<String>::new());
    let phases = ["initialized", "AwaitingApproval", "Pending", "Running", "Suspended", "Running", "Succeeded"];
    assert_eq!(history.values("train", "/status/phase").await, phases);

    // A new host looks at everything again. By the time it has run another job, it has written nothing to these.
    let is_settled = |object: &Value| object["metadata"]["annotations"]["phasegate.dev/waiting"].is_null();
    let is_released = |task: &Value| is_settled(task) && task["metadata"]["finalizers"][1].is_null();
    let tasks = rig.wait_for_list(TASK, |tasks| tasks.iter().all(is_released)).await;
    let before = (rig.wait_for(JOB, TRAIN, is_settled).await, tasks);
    rig.start_host().await;
    answer(rig, &submit(rig, "rejected", json!({})).await, "JobRejected").await;
    completed(rig, JOB, "cross-domain/rejected", "ApprovalReject").await;
    assert_eq!((rig.get(JOB, TRAIN).await, rig.list(TASK).await), before);

    rig.patch_status(JOB, TRAIN, json!({"completionTime": "2020-01-01T00:00:00Z"})).await;
    rig.wait_gone(JOB, TRAIN).await;
    delete_and_find_nothing_left(rig, JOB, "cross-domain/rejected").await;
}

async fn the_example_task_needs_only_one_of_its_workers(rig: &Rig) {
    rig.apply(&example("kuscia-task.yaml")).await;
    created(rig, "roll-call").await;
    let config = rig.get("ConfigMap", "bob/roll-call-worker-1-config").await;
    let config: Value = serde_json::from_str(config["data"]["task.json"].as_str().unwrap_or_default()).expect("JSON");
    assert_eq!(config, json!({"task": "roll-call", "input": "say \"here\"", "role": "worker", "replica": 1}));
    for (pod, phase) in [
        ("bob/roll-call-worker-0", "Failed"),
        ("bob/roll-call-worker-1", "Succeeded"),
        ("alice/roll-call-leader-0", "Succeeded"),
    ] {
        rig.patch_status("Pod", pod, json!({"phase": phase})).await;
    }
    completed(rig, TASK, "cross-domain/roll-call", "Succeeded").await;
    assert_eq!(resources(rig).await, ["Pod bob/roll-call-worker-0", "Service bob/roll-call-worker-0-gossip"]);
    delete_and_find_nothing_left(rig, TASK, "cross-domain/roll-call").await;
}

async fn deleting_a_job_in_any_phase_leaves_nothing(rig: &Rig) {
    let job = submit(rig, "unapproved", json!({})).await;
    rig.wait_for_phase(JOB, &job, "AwaitingApproval").await;
    delete_and_find_nothing_left(rig, JOB, &job).await;
    for (name, pods, stage, phase) in [
        ("starting", "Pending", "Start", "Running"),
        ("running", "Running", "Start", "Running"),
        ("suspended", "Running", "Suspend", "Suspended"),
        ("stopped", "Running", "Stop", "Failed"),
        ("cancelled", "Running", "Cancel", "Cancelled"),
    ] {
        let job = submit(rig, name, json!({})).await;
        answer(rig, &job, "JobAccepted").await;
        play(rig, name, pods).await;
        command(rig, &job, stage).await;
        rig.wait_for_phase(JOB, &job, phase).await;
        delete_and_find_nothing_left(rig, JOB, &job).await;
    }
}

async fn failures_name_their_cause(rig: &Rig) {
    let late = json!({"scheduleConfig": {"lifecycleSeconds": 2}});
    let invalid =
        json!({"parties": [{"domainID": "bob", "resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}]});
    for (name, changes, cause) in
        [("late", late, "0 of the 2 parties"), ("invalid", invalid, "less than or equal to cpu limit")]
    {
        let job = submit(rig, name, changes).await;
        answer(rig, &job, "JobAccepted").await;
        let status = completed(rig, JOB, &job, "Failed").await;
        assert!(status["message"].to_string().contains(cause), "{status}");
        delete_and_find_nothing_left(rig, JOB, &job).await;
    }
    for (name, changes, cause) in [
        ("cycle", json!({"dependencies": ["only"]}), "cycle: only needs only"),
        ("stranger", json!({"parties": [{"domainID": "carol"}]}), "has no namespace"),
    ] {
        let job = submit(rig, name, changes).await;
        assert_eq!(completed(rig, JOB, &job, "Failed").await["reason"], "ValidateFailed");
        rig.wait_for_event(name, cause).await;
        assert_eq!((rig.list(TASK).await, resources(rig).await), (vec![], vec![]));
    }
}

async fn a_strangers_object_is_waited_for_and_left_alone(rig: &Rig) {
    let metadata = json!({"name": "blocked-0-config", "namespace": "bob"});
    let stranger = rig.apply_value(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await;
    let job = submit(rig, "blocked", json!({})).await;
    answer(rig, &job, "JobAccepted").await;
    rig.wait_for(TASK, &job, |task| task["status"]["message"].to_string().contains("already exists")).await;
    assert_eq!(rig.get("ConfigMap", "bob/blocked-0-config").await, stranger);
    rig.delete("ConfigMap", "bob/blocked-0-config").await;
    created(rig, "blocked").await;
    delete_and_find_nothing_left(rig, JOB, &job).await;
}

async fn a_secret_reaches_a_pod_only_once_it_is_granted(rig: &Rig) {
    let container = json!({"name": "main", "envFrom": [{"secretRef": {"name": "keys"}}]});
    let spec =
        json!({"image": {"name": "busybox", "tag": "1"}, "deployTemplates": [{"spec": {"containers": [container]}}]});
    let metadata = json!({"name": "keyed"});
    rig.apply_value(
        &json!({"apiVersion": "kuscia.secretflow/v1alpha1", "kind": "AppImage", "metadata": metadata, "spec": spec}),
    )
    .await;
    let job = submit(rig, "keyed", json!({"appImage": "keyed"})).await;
    answer(rig, &job, "JobAccepted").await;
    rig.wait_for_phase(TASK, &job, "Pending").await;
    shows(rig, "status", "kusciatask/keyed", &["Secret alice/keys"]).await;
    assert_eq!(resources(rig).await, Vec::<String>::new());
    rig.configure("kuscia-task", "grants: {secrets: [alice/keys, bob/keys]}").await;
    created(rig, "keyed").await;
    delete_and_find_nothing_left(rig, JOB, &job).await;
}

async fn a_job_in_another_namespace_is_told_so(rig: &Rig) {
    rig.apply(&example("kuscia-job.yaml").replace("namespace: cross-domain", "namespace: alice")).await;
    rig.wait_for(JOB, "alice/train", |job| job["status"]["reason"] == "NamespaceNotServed").await;
    rig.wait_for_event("train", "only namespace cross-domain is served").await;
    delete_and_find_nothing_left(rig, JOB, "alice/train").await;
}

async fn main_paths(upstream: &'static [&'static str]) -> Rig {
    let rig = Rig::with(Setup { plugins: PLUGINS, upstream, ..Setup::default() }).await;
    rig.configure("kuscia-job", "settings: {enableWorkloadApprove: true}").await;
    the_example_job_is_approved_suspended_restarted_and_succeeds(&rig).await;
    the_example_task_needs_only_one_of_its_workers(&rig).await;
    deleting_a_job_in_any_phase_leaves_nothing(&rig).await;
    failures_name_their_cause(&rig).await;
    rig
}

#[tokio::test]
async fn jobs_and_tasks_run_their_course_on_our_definitions() {
    let rig = main_paths(&[]).await;
    a_strangers_object_is_waited_for_and_left_alone(&rig).await;
    a_secret_reaches_a_pod_only_once_it_is_granted(&rig).await;
    a_job_in_another_namespace_is_told_so(&rig).await;
}

#[tokio::test]
async fn the_manual_shows_the_state_diagrams_of_the_manifests() {
    for plugin in PLUGINS.split(',') {
        let component = repository(&format!("plugins/bundle/components/{plugin}.wasm.zst")).display().to_string();
        let diagram = run(phasegate(&["plugin", "inspect", "--mermaid", &component]), "").await.ok();
        let page = std::fs::read_to_string(repository(&format!("docs/kinds/{plugin}.md"))).unwrap();
        assert!(page.contains(&format!("```mermaid\n{diagram}```")), "the page of {plugin} should show:\n{diagram}");
    }
}

mod upstream {
    use super::*;

    #[tokio::test]
    #[ignore = "needs PHASEGATE_UPSTREAM"]
    async fn jobs_and_tasks_run_their_course_on_upstreams_definitions_and_examples() {
        let rig = main_paths(&["kuscia"]).await;
        rig.configure("kuscia-job", "settings: {enableWorkloadApprove: false}").await;
        let apply = async |name: &str| {
            let path = crate::harness::upstream("kuscia").join("examples").join(name);
            rig.apply(&std::fs::read_to_string(path).unwrap()).await
        };
        apply("appimage-secretflow.yaml").await;

        let task = apply("task-psi.yaml").await;
        created(&rig, "secretflow-task-psi").await;
        let config = rig.get("ConfigMap", "bob/secretflow-task-psi-0-config").await;
        let config: Value = serde_json::from_str(config["data"]["task-config.conf"].as_str().unwrap()).unwrap();
        let cluster: Value = serde_json::from_str(config["task_cluster_def"].as_str().unwrap()).unwrap();
        assert_eq!(
            (&config["task_input_config"], &cluster["selfPartyIdx"]),
            (&task["spec"]["taskInputConfig"], &json!(1))
        );
        delete_and_find_nothing_left(&rig, TASK, "cross-domain/secretflow-task-psi").await;

        for (name, limits) in
            [("job-template", json!({"cpu": "2", "memory": "4Gi"})), ("job-best-effort-linear", Value::Null)]
        {
            apply(&format!("{name}.yaml")).await;
            created(&rig, "job-psi").await;
            assert_eq!(rig.get("Pod", "alice/job-psi-0").await["spec"]["containers"][0]["resources"]["limits"], limits);
            play(&rig, "job-psi", "Succeeded").await;
            play(&rig, "job-split", "Succeeded").await;
            completed(&rig, JOB, &format!("cross-domain/{name}"), "Succeeded").await;
            delete_and_find_nothing_left(&rig, JOB, &format!("cross-domain/{name}")).await;
        }
    }
}

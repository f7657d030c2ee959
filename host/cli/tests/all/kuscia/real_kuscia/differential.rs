//! Gives the same jobs to Kuscia's controllers and then to our plugins, and compares what they make of them.

use std::collections::BTreeMap;

use futures::future::join_all;

use super::snapshot::{self, Snapshot};
use super::*;

/// A difference that a kind's page lists: the page, the topic of its row, and patterns of the snapshots' keys.
type Known = (&'static str, &'static str, &'static [&'static str]);

const KNOWN: &[Known] = &[
    (JOB_PAGE, "Defaults", &["KusciaJob */spec/maxParallelism", "/spec/scheduleMode", "/spec/tasks/*/tolerable"]),
    (JOB_PAGE, "Reasons and messages", &["KusciaJob */status/reason", "KusciaJob */message"]),
    (
        JOB_PAGE,
        "A party's resources",
        &[
            "KusciaTask */template/*/args/",
            "KusciaTask */template/*/command/",
            "KusciaTask */template/*/configVolumeMounts/",
            "KusciaTask */template/*/metricProbe/",
            "KusciaTask */template/*/ports/",
        ],
    ),
    (JOB_PAGE, "Annotations", &["/annotations/phasegate.dev/"]),
    (JOB_PAGE, "Deletion", &["KusciaJob */finalizers/", "KusciaTask */blockOwnerDeletion"]),
    (JOB_PAGE, "The phase `initialized`", &["first phase of KusciaJob"]),
    (TASK_PAGE, "Deletion", &["KusciaTask */finalizers/", "Pod */finalizers/", "Service */blockOwnerDeletion"]),
    (
        TASK_PAGE,
        "Conditions",
        &["/conditions/Resolved/", "/conditions/ResourceReserved/", "crowded */conditions/Success/"],
    ),
    (TASK_PAGE, "Reasons and messages", &["KusciaTask */reason", "KusciaTask */message", "/terminationLog"]),
    (TASK_PAGE, "A pod's times", &["/podStatuses/*/scheduleTime", "crowded */podStatuses/*/createTime"]),
    (TASK_PAGE, "Port numbers", &["ConfigMap */phasegate-ports-"]),
    (
        TASK_PAGE,
        "ConfigMaps",
        &[
            "ConfigMap *-0-config ",
            "ConfigMap *-0-values ",
            "ConfigMap *-configtemplate ",
            "ConfigMap *-kuscia-gen-conf ",
            "Pod */config-template-value-cm-name",
            "Pod */configMap/name",
        ],
    ),
    (
        TASK_PAGE,
        "Marks on children",
        &[
            "Pod */annotations/kuscia.secretflow/task-id",
            "Service */labels/kuscia.secretflow/controller",
            "TaskResourceGroup */labels/kuscia.secretflow/task-uid",
            "TaskResourceGroup */self-cluster-as-initiator",
        ],
    ),
    (TASK_PAGE, "The group's name", &["Pod */annotations/kuscia.secretflow/task-resource"]),
    (
        TASK_PAGE,
        "The group of a failed task",
        &[
            "Failed: TaskResourceGroup",
            "Cancelled: TaskResourceGroup",
            "Suspended: TaskResourceGroup",
            "tolerant 2 Running: TaskResourceGroup /tolerant-a",
            "tolerant 4 Succeeded: TaskResourceGroup /tolerant-a",
        ],
    ),
];
const JOB_PAGE: &str = "kuscia-job";
const TASK_PAGE: &str = "kuscia-task";

enum Step {
    /// Waits until this task's pods run, and compares.
    Running(&'static str),
    /// Has the pods of a task, or of its `TASK.DOMAIN`, exit with a code.
    Exit(&'static str, u8),
    Command(&'static str),
    /// Waits until the job is at rest in this phase, and compares.
    Rests(&'static str),
    /// Takes back an `Exit`.
    Close(&'static str),
}

async fn scenarios(rig: &Rig) -> Vec<(&'static str, Value, Vec<Step>)> {
    use Step::*;
    let one = |id, changes| json!({"tasks": [task(id, changes)]});
    let chain =
        |first, second| json!({"tasks": [task(first, json!({})), task(second, json!({"dependencies": [first]}))]});
    let amount = json!({"cpu": "100m", "memory": "64Mi", "kuscia.io/bandwidth": "10"});
    let detailed = json!({
        "dependencies": ["success-a"],
        "scheduleConfig": {"lifecycleSeconds": 200, "resourceReservedSeconds": 20, "retryIntervalSeconds": 10},
        "parties": [
            {"domainID": "alice", "role": "host", "resources": {"limits": amount, "requests": amount}},
            {"domainID": "bob", "role": "guest", "bandwidthLimits": [{"destinationID": "alice", "limitKBps": 100}]},
        ],
    });
    let tolerant = json!({"tasks": [task("tolerant-a", json!({"tolerable": true, "priority": 9})), task("tolerant-b", json!({}))]});
    let crowded = json!({"parties": parties_needing(rig, 200).await, "scheduleConfig": {"lifecycleSeconds": 15}});
    vec![
        (
            "success",
            json!({"tasks": [task("success-a", json!({})), task("success-b", detailed)]}),
            vec![
                Running("success-a"),
                Exit("success-a", 0),
                Running("success-b"),
                Exit("success-b", 0),
                Rests("Succeeded"),
            ],
        ),
        (
            "failure",
            chain("failure-a", "failure-b"),
            vec![
                Running("failure-a"),
                Exit("failure-a.bob", 1),
                Rests("Failed"),
                Close("failure-a.bob"),
                Command("Restart"),
                Running("failure-a"),
                Exit("failure-a", 0),
                Running("failure-b"),
                Exit("failure-b", 0),
                Rests("Succeeded"),
            ],
        ),
        ("cancel", one("cancel-a", json!({})), vec![Running("cancel-a"), Command("Cancel"), Rests("Cancelled")]),
        ("stop", one("stop-a", json!({})), vec![Running("stop-a"), Command("Stop"), Rests("Failed")]),
        (
            "suspend",
            chain("suspend-a", "suspend-b"),
            vec![
                Running("suspend-a"),
                Exit("suspend-a", 0),
                Running("suspend-b"),
                Command("Suspend"),
                Rests("Suspended"),
                Command("Restart"),
                Running("suspend-b"),
                Exit("suspend-b", 0),
                Rests("Succeeded"),
            ],
        ),
        (
            "tolerant",
            tolerant,
            vec![
                Running("tolerant-a"),
                Exit("tolerant-a.bob", 1),
                Running("tolerant-b"),
                Exit("tolerant-b", 0),
                Rests("Succeeded"),
            ],
        ),
        ("crowded", one("crowded-a", crowded), vec![Rests("Failed")]),
        ("invalid", one("invalid-a", json!({"dependencies": ["invalid-a"]})), vec![Rests("Failed")]),
    ]
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUSCIA"]
async fn the_same_jobs_differ_under_kuscia_and_phasegate_only_as_the_manual_says() {
    let kuscia = Installation::with_phasegate().await;
    let (theirs, ours) = (run_all(&kuscia, THEIRS).await, run_all(&kuscia, OURS).await);
    let (mut unknown, mut seen, mut same) = (String::new(), BTreeSet::new(), 0);
    for key in BTreeSet::from_iter(theirs.keys().chain(ours.keys())) {
        match KNOWN.iter().find(|(.., patterns)| patterns.iter().any(|pattern| matches(pattern, key))) {
            _ if theirs.get(key) == ours.get(key) => same += 1,
            Some(known) => drop(seen.insert(known)),
            None => unknown += &format!("{key}: {:?} upstream, {:?} here\n", theirs.get(key), ours.get(key)),
        }
    }
    println!("{same} values are the same");
    assert!(unknown.is_empty(), "these differences are not listed:\n{unknown}");
    let gone = Vec::from_iter(KNOWN.iter().filter(|known| !seen.contains(known)));
    assert!(gone.is_empty(), "these are listed, and were not seen: {gone:?}");
}

#[test]
fn each_known_difference_has_its_row_in_the_manual() {
    for (page, topic, _) in KNOWN {
        let manual = std::fs::read_to_string(repository(&format!("docs/kinds/{page}.md"))).unwrap();
        assert!(manual.contains(&format!("\n| {topic} |")), "{page} has no row for {topic}");
    }
}

/// `*` stands for any text, and the pattern may start anywhere in the key.
fn matches(pattern: &str, key: &str) -> bool {
    pattern.split('*').try_fold(key, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// Runs the scenarios side by side, and then deletes their jobs. Keys start with the scenario and its step.
async fn run_all(kuscia: &Installation, group: &str) -> Snapshot {
    let (rig, kind) = (&kuscia.rig, format!("{JOB}.{group}"));
    let histories = [(JOB, rig.record(&kind).await), (TASK, rig.record(&format!("{TASK}.{group}")).await)];
    let scenarios = scenarios(rig).await;
    let runs = scenarios.iter().map(|(job, spec, steps)| play(kuscia, group, job, spec, steps));
    let mut all: Snapshot = join_all(runs).await.into_iter().flatten().collect();
    for (kind, history) in histories {
        let mut phases = BTreeMap::<String, Vec<String>>::new();
        for object in history.changes().await.into_iter().map(|change| change.object) {
            let phase = object["status"]["phase"].as_str().map(String::from);
            phases.entry(format!("{kind} {}", text(&object["metadata"]["name"]))).or_default().extend(phase);
        }
        for (object, mut phases) in phases {
            phases.dedup();
            all.insert(format!("first phase of {object}"), phases[0].clone());
            phases.retain(|phase| phase != "initialized");
            all.insert(format!("phases of {object}"), phases.join(" "));
        }
    }
    for (job, ..) in &scenarios {
        rig.delete(&kind, &format!("cross-domain/{job}")).await;
    }
    kuscia.wait_until_empty().await;
    std::fs::remove_dir_all(kuscia.gates()).and_then(|()| std::fs::create_dir(kuscia.gates())).unwrap();
    all
}

async fn play(kuscia: &Installation, group: &str, job: &str, spec: &Value, steps: &[Step]) -> Snapshot {
    let mut all = Snapshot::new();
    kuscia.submit(group, job, spec.clone()).await;
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::Exit(gate, code) => kuscia.open_gate(gate, *code),
            Step::Close(gate) => std::fs::remove_file(kuscia.gates().join(gate)).unwrap(),
            Step::Command(command) => {
                let labels = json!({"metadata": {"labels": {STAGE: command, format!("{STAGE}-trigger"): "alice"}}});
                kuscia.rig.patch(&format!("{JOB}.{group}"), &format!("cross-domain/{job}"), labels).await;
            }
            Step::Running(label) | Step::Rests(label) => {
                let (running, phase) =
                    if matches!(step, Step::Running(_)) { (*label, "Running") } else { ("", *label) };
                // The kinds are listed one after another, so a snapshot counts only if the next one agrees.
                let mut last = Snapshot::new();
                let poll = async || {
                    let objects = snapshot::objects(kuscia, group, job).await;
                    let earlier = std::mem::replace(&mut last, snapshot::take(kuscia, &objects));
                    match objects.iter().find(|object| !is_at_rest(kuscia, object, &objects, running, phase)) {
                        Some(object) => {
                            Err(format!("{} {} {}", object["kind"], object["metadata"]["name"], object["status"]))
                        }
                        None if earlier == last => Ok(earlier),
                        None => Err("a change".into()),
                    }
                };
                let snapshot = eventually(&format!("step {index} of {job} under {group}"), poll).await;
                all.extend(snapshot.into_iter().map(|(key, value)| (format!("{job} {index} {phase}: {key}"), value)));
            }
        }
    }
    all
}

/// Whether the object is as it stays while the job is in `phase`, and no task but `running` has pods that run.
fn is_at_rest(kuscia: &Installation, object: &Value, all: &[Value], running: &str, phase: &str) -> bool {
    let (status, runs) = (&object["status"], task_of(object) == running);
    let each =
        |field: &str, check: fn(&Value) -> bool| status[field].as_object().is_some_and(|it| it.values().all(check));
    let find = |kind: &str, name: &Value| all.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == *name);
    let task_has_failed = find(TASK, &task_of(object).into()).is_some_and(|task| task["status"]["phase"] == "Failed");
    object["metadata"]["deletionTimestamp"].is_null()
        && match text(&object["kind"]) {
            JOB => {
                let mut tasks = all.iter().filter(|it| it["kind"] == TASK);
                status["phase"] == phase
                    && tasks.all(|task| status["taskStatus"][task_of(task)] == task["status"]["phase"])
                    && (running.is_empty() || status["taskStatus"][running] == "Running")
                    && (["Running", "Suspended"].contains(&phase) || status["completionTime"].is_string())
            }
            TASK if runs => {
                each("podStatuses", |pod| pod["podPhase"] == "Running" && pod["readyTime"].is_string())
                    && each("serviceStatuses", |service| service["readyTime"].is_string())
                    && items(&status["partyTaskStatus"]).all(|party| party["phase"] == "Running")
            }
            TASK => status["completionTime"].is_string(),
            "Pod" if runs => status["phase"] == "Running" && !kuscia.config_of(object).is_null(),
            "Pod" => status["phase"] == "Failed",
            "Service" => {
                let owner = &object["metadata"]["ownerReferences"][0]["uid"];
                all.iter().any(|pod| pod["metadata"]["uid"] == *owner)
            }
            "ConfigMap" => {
                runs || task_has_failed || object["metadata"]["annotations"]["kuscia.secretflow/task-id"] == running
            }
            _ => runs || task_has_failed,
        }
}

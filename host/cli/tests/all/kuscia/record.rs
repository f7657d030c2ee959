//! The record of a job is what really ran, whatever acts at the same moment.

use phasegate_testbed::proxy::Verb;

use super::*;
use crate::harness::Writes;

pub const DOMAINS: [&str; 3] = ["alice", "bob", "carol"];

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": (kind != "AppImage").then_some("cross-domain")});
    json!({"apiVersion": "kuscia.secretflow/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

pub async fn domains(rig: &Rig) {
    for namespace in DOMAINS.into_iter().chain(["cross-domain"]) {
        rig.namespace(namespace).await;
        rig.wait_for("ServiceAccount", &format!("{namespace}/default"), |_| true).await;
    }
}

async fn app_image(rig: &Rig, name: &str, container: Value) {
    let spec =
        json!({"image": {"name": "app", "tag": "1"}, "deployTemplates": [{"spec": {"containers": [container]}}]});
    rig.apply_value(&object("AppImage", name, spec)).await;
}

pub async fn start() -> Rig {
    let setup = Setup { plugins: PLUGINS, controller_manager: true, proxy: true, ..Setup::default() };
    let rig = Rig::with(Setup { default_request_rate: true, ..setup }).await;
    domains(&rig).await;
    app_image(&rig, "report", json!({"name": "main", "ports": [{"name": "peer", "scope": "Cluster"}]})).await;
    rig
}

pub fn task(id: &str, parties: &[&str], more: Value) -> Value {
    let parties = Value::from_iter(parties.iter().map(|domain| json!({"domainID": domain})));
    let mut task = json!({"alias": id, "taskID": id, "appImage": "report", "taskInputConfig": "", "parties": parties});
    json_patch::merge(&mut task, &more);
    task
}

pub async fn job(rig: &Rig, name: &str, tasks: &[Value]) -> String {
    rig.apply_value(&object(JOB, name, json!({"initiator": "alice", "maxParallelism": 2, "tasks": tasks}))).await;
    format!("cross-domain/{name}")
}

async fn finish(rig: &Rig, pod: &str, phase: &str) {
    rig.wait_for("Pod", pod, |_| true).await;
    rig.patch_status("Pod", pod, json!({"phase": phase})).await;
}

fn creates(rig: &Rig, namespace: &str, succeeded: bool) -> usize {
    let mut writes = rig.proxy().writes();
    writes.retain(|it| it.request.verb == Verb::Create && it.request.resource == "pods" && it.succeeded() == succeeded);
    writes.iter().filter(|write| write.request.namespace == namespace).count()
}

#[tokio::test]
async fn an_evicted_pod_that_exits_cleanly_unseen_has_failed() {
    let rig = start().await;
    let job =
        job(&rig, "j", &[task("a", &["alice"], json!({})), task("b", &["alice"], json!({"dependencies": ["a"]}))])
            .await;
    created(&rig, "a").await;
    let has_run = |pod: &Value| pod["status"]["phase"] == "Running";
    let kubelet = rig.play_kubelet("alice", |pod| (!has_run(pod)).then(|| json!({"phase": "Running"})));
    tokio::select! { () = kubelet => {}, _ = rig.wait_for_phase(TASK, "cross-domain/a", "Running") => {} }
    rig.kill_host();
    assert!(rig.evict("alice/a-0").await);
    finish(&rig, "alice/a-0", "Succeeded").await;
    rig.start_host().await;
    let status = completed(&rig, TASK, "cross-domain/a", "Failed").await;
    assert_eq!(status["podStatuses"]["alice/a-0"]["reason"], "DisruptionTarget");
    completed(&rig, JOB, &job, "Failed").await;
    assert_eq!(rig.list(TASK).await.len(), 1);
}

#[tokio::test]
async fn while_a_quota_holds_one_party_the_others_result_counts() {
    let rig = start().await;
    rig.limit_pods("bob", 0).await;
    let (once, failing) =
        (job(&rig, "once", &[task("a", &DOMAINS[..2], json!({}))]).await, task("b", &DOMAINS[..2], json!({})));
    rig.wait_for("Pod", "alice/a-0", |_| true).await;
    rig.kill_host();
    finish(&rig, "alice/a-0", "Succeeded").await;
    rig.delete("Pod", "alice/a-0").await;
    rig.start_host().await;

    let failing = job(&rig, "failing", &[failing]).await;
    finish(&rig, "alice/b-0", "Failed").await;
    completed(&rig, JOB, &failing, "Failed").await;
    rig.limit_pods("bob", 9).await;
    finish(&rig, "bob/a-0", "Succeeded").await;
    completed(&rig, JOB, &once, "Succeeded").await;
    assert_eq!(creates(&rig, "alice", true), 2);
}

#[tokio::test]
async fn two_of_three_parties_are_enough_in_any_order() {
    let rig = start().await;
    rig.limit_pods("bob", 0).await;
    for (id, parties) in [("last", ["alice", "carol", "bob"]), ("first", ["bob", "alice", "carol"])] {
        let more = json!({"scheduleConfig": {"minReservedMembers": 2, "lifecycleSeconds": 60}});
        let job = job(&rig, id, &[task(id, &parties, more)]).await;
        for domain in ["alice", "carol"] {
            finish(&rig, &format!("{domain}/{id}-0"), "Succeeded").await;
        }
        completed(&rig, JOB, &job, "Succeeded").await;
    }
}

#[tokio::test]
async fn work_that_finished_while_no_host_ran_outlasts_a_suspension() {
    let rig = start().await;
    let names = ["a", "b", "c", "d"];
    for name in names {
        job(&rig, name, &[task(name, &DOMAINS[..2], json!({}))]).await;
        play(&rig, name, "Running").await;
    }
    rig.kill_host();
    for name in names {
        play(&rig, name, "Succeeded").await;
        command(&rig, &format!("cross-domain/{name}"), "Suspend").await;
    }
    rig.start_host().await;
    for job in names.map(|name| format!("cross-domain/{name}")) {
        rig.wait_for_phase(JOB, &job, "Suspended").await;
        command(&rig, &job, "Restart").await;
        completed(&rig, JOB, &job, "Succeeded").await;
    }
    assert_eq!(creates(&rig, "alice", true), names.len());
}

#[tokio::test]
async fn an_edit_of_the_initiator_answers_for_nobody() {
    let rig = start().await;
    rig.configure("kuscia-job", "settings: {enableWorkloadApprove: true}").await;
    let job = job(&rig, "j", &[task("a", &DOMAINS[..2], json!({}))]).await;
    rig.wait_for_phase(JOB, &job, "AwaitingApproval").await;
    let tasks = [task("a", &DOMAINS, json!({}))];
    rig.patch(JOB, &job, json!({"spec": {"initiator": "bob", "tasks": tasks}})).await;
    shows(&rig, "explain", "kusciajob/j", &["party carol has not approved"]).await;
    assert_eq!(rig.get(JOB, &job).await["status"]["approveStatus"], json!({"alice": "JobAccepted"}));
    crate::overview::says(&rig, "status", &["Needs a person (1)", "has not approved"]).await;
    rig.wait_for_event("j", "NeedsApproval").await;
}

#[tokio::test]
async fn a_task_that_is_edited_out_is_stopped_and_an_edited_input_is_reported() {
    let rig = start().await;
    let job = job(&rig, "j", &[task("kept", &["alice"], json!({})), task("hung", &["bob"], json!({}))]).await;
    for name in ["kept", "hung"] {
        play(&rig, name, "Running").await;
    }
    rig.patch(JOB, &job, json!({"spec": {"tasks": [task("kept", &["alice"], json!({"taskInputConfig": "new"}))]}}))
        .await;
    let status = completed(&rig, TASK, "cross-domain/hung", "Failed").await;
    assert!(status["message"].to_string().contains("edited out of the spec"), "{status}");
    rig.wait_gone("Pod", "bob/hung-0").await;
    play(&rig, "kept", "Succeeded").await;
    completed(&rig, JOB, &job, "Succeeded").await;
    shows(&rig, "status", "kusciajob/j", &["task kept was edited after its KusciaTask was created"]).await;
    rig.wait_for_event("j", "SpecChanged").await;
}

#[tokio::test]
async fn a_deadline_runs_whatever_the_cause_of_the_wait() {
    let rig = start().await;
    app_image(&rig, "keyed", json!({"name": "main", "envFrom": [{"secretRef": {"name": "keys"}}]})).await;
    let condition = "request.namespace == 'bob' && request.operation == 'CREATE'";
    drop(rig.hang(Writes { group: "", resource: "pods", condition }, "Fail").await);
    let creating = json!({"containerStatuses": [{
        "name": "main", "image": "app", "imageID": "", "ready": false, "restartCount": 0,
        "state": {"waiting": {"reason": "ContainerCreating"}},
    }]});
    let kubelet =
        rig.play_kubelet("alice", |pod| pod["status"]["containerStatuses"].is_null().then(|| creating.clone()));
    let fails = async |id: &str, domain: &str, image: &str, cause: &str| {
        let more = json!({"appImage": image, "scheduleConfig": {"lifecycleSeconds": 5}});
        let status = completed(&rig, JOB, &job(&rig, id, &[task(id, &[domain], more)]).await, "Failed").await;
        assert!(status["message"].to_string().contains(cause), "{status}");
    };
    let all = async {
        fails("creating", "alice", "report", "ContainerCreating").await;
        tokio::join!(
            fails("webhook", "bob", "report", "failed calling webhook"),
            fails("secret", "carol", "keyed", "Secret carol/keys")
        );
    };
    tokio::select! { () = kubelet => {}, () = all => {} }
}

#[tokio::test]
async fn a_denial_that_is_worded_anew_each_time_is_still_backed_off_from() {
    let rig = start().await;
    let writes = Writes { group: "", resource: "pods", condition: "request.operation == 'CREATE'" };
    rig.deny(writes, "'no, request ' + object.metadata.uid").await;
    let mut probes = 0..;
    let mut denial = async || {
        let metadata = json!({"name": format!("probe-{}", probes.next().unwrap()), "namespace": "bob"});
        let spec = json!({"containers": [{"name": "main", "image": "app"}]});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        Some(rig.try_apply_value(&pod).await.err()?.split_once("no, request ")?.1.to_owned())
    };
    assert_ne!(eventually("a denial", &mut denial).await, eventually("a denial", &mut denial).await);
    let job = job(&rig, "j", &[task("a", &["alice"], json!({"scheduleConfig": {"lifecycleSeconds": 5}}))]).await;
    assert!(completed(&rig, JOB, &job, "Failed").await["message"].to_string().contains("no, request "));
    // The delays double from 100 ms.
    assert!((1..=8).contains(&creates(&rig, "alice", false)), "{} creates", creates(&rig, "alice", false));
}

#[tokio::test]
async fn jobs_that_the_first_release_left_in_mid_run_are_finished() {
    let rig = start().await;
    for plugin in PLUGINS.split(',') {
        rig.use_first_release(plugin).await;
    }
    rig.limit_pods("bob", 0).await;
    let tasks = [task("made", &["alice"], json!({})), task("half-made", &DOMAINS[..2], json!({}))];
    let job =
        job(&rig, "j", &[&tasks[..], &[task("later", &["carol"], json!({"dependencies": ["made"]}))]].concat()).await;
    play(&rig, "made", "Running").await;
    rig.wait_for("Pod", "alice/half-made-0", |_| true).await;
    rig.install(PLUGINS).await;
    rig.wait_for_plugins().await;
    rig.limit_pods("bob", 9).await;
    for name in ["made", "half-made", "later"] {
        play(&rig, name, "Succeeded").await;
    }
    assert_eq!(rig.get(JOB, &job).await["metadata"]["annotations"]["phasegate.dev/unapplied-edit"], Value::Null);
    completed(&rig, JOB, &job, "Succeeded").await;
    assert_eq!(creates(&rig, "alice", true), 2);
    delete_and_find_nothing_left(&rig, JOB, &job).await;
}

#[tokio::test]
async fn the_first_releases_grants_do_until_a_party_is_a_kuscia_domain() {
    let rig = start().await;
    let config = rig.get("ConfigMap", "phasegate-system/kuscia-task").await;
    let mut config: Value = phasegate_api::yaml::one(config["data"]["config.yaml"].as_str().unwrap()).unwrap();
    config["grants"]["resources"].as_array_mut().unwrap().retain(|grant| grant["kind"] != "TaskResourceGroup");
    rig.set_config("kuscia-task", &config.to_string()).await;
    let plain = job(&rig, "plain", &[task("plain", &["alice"], json!({}))]).await;
    play(&rig, "plain", "Succeeded").await;
    completed(&rig, JOB, &plain, "Succeeded").await;
    delete_and_find_nothing_left(&rig, JOB, &plain).await;

    rig.patch("Namespace", "bob", json!({"metadata": {"labels": {"kuscia.secretflow/domain-name": "bob"}}})).await;
    let inside = job(&rig, "inside", &[task("inside", &["bob"], json!({}))]).await;
    rig.wait_for(TASK, &inside, |_| true).await;
    shows(&rig, "status", "kusciatask/inside", &["TaskResourceGroup", "grants"]).await;
    assert_eq!(resources(&rig).await, [""; 0]);
    delete_and_find_nothing_left(&rig, JOB, &inside).await;
}

#[tokio::test]
async fn a_forced_removal_of_the_plugins_leaves_no_finalizer() {
    let rig = start().await;
    job(&rig, "j", &[task("a", &["alice"], json!({}))]).await;
    created(&rig, "a").await;
    for plugin in PLUGINS.split(',') {
        rig.phasegate(&["plugin", "remove", plugin, "--force"]).await.ok();
    }
    for (kind, name) in [(TASK, "cross-domain/a"), ("Pod", "alice/a-0")] {
        assert_eq!(rig.get(kind, name).await["metadata"]["finalizers"], Value::Null);
    }
}

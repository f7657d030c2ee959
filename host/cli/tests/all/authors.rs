//! `plugin test`, `inspect`, `logs` and `diff`, and recorded calls.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Output, Rig, SYSTEM, Setup, eventually, phasegate, repository, run};
use crate::misbehaving::wait_for_hold;
use crate::sandbox::{faulty_guard_bytes, puppet_bytes};

const FREEZE: &str = "\
name: a freeze holds the job
now: 2026-12-24T12:00:00+01:00
expect:
  passage: {closed: {reason: year-end..., until: 2027-01-04T00:00:00Z}}
settings: {freezes: [{reason: year-end change freeze, until: 2027-01-04T00:00:00Z}]}
";

async fn test(plugin: &str, cases: impl AsRef<[u8]>) -> Output {
    run(phasegate(&["plugin", "test", "--plugin", plugin, "-"]), cases).await
}

#[tokio::test]
async fn a_wrong_answer_is_shown_as_a_diff_and_fails_the_run() {
    let wrong = FREEZE.replacen("2027-01-04", "2027-01-05", 1);
    let output = test("change-freeze", format!("{FREEZE}---\n{wrong}---\nexpect: {{passage: open}}")).await;
    let expected = "\
ok   -: a freeze holds the job
FAIL -: a freeze holds the job
     - expected, + actual
       passage:
         closed:
           reason: year-end...
     -     until: 2027-01-05T00:00:00Z
     +     until: 2027-01-04T00:00:00Z
ok   -: case 3

2 passed, 1 failed
";
    assert_eq!((output.code, output.stdout.replace('"', "").as_str()), (Some(1), expected));
}

#[tokio::test]
async fn cases_are_taken_as_editors_save_them_and_mistakes_are_named() {
    let windows = format!("\u{feff}# ours\n---\n{FREEZE}---\n").replace('\n', "\r\n");
    assert!(test("change-freeze", windows).await.ok().contains("1 passed"));
    for (cases, words) in [
        (FREEZE.replace("passage", "pasage").as_str(), r#"line 4: unknown key "pasage"; did you mean "passage"?"#),
        ("# nothing yet", "holds no case"),
        ("expect: {}", "would test nothing"),
        ("expect: {verdicts: {}}", "needs nodes"),
        ("expect: {phase: Done}", "which a guard plugin does not have"),
        ("{objects: [{kind: Pod}], expect: {passage: open}}", "objects[0] needs apiVersion"),
        ("{settings: {freeze: []}, expect: {passage: open}}", "did you mean \"freezes\""),
        ("expect: {error: anything}", "- error: anything"),
        ("expect: {passage: open, logs: [hello]}", "- hello"),
    ] {
        let output = test("change-freeze", cases).await;
        assert!(output.code == Some(1) && format!("{}{}", output.stdout, output.stderr).contains(words), "{output:?}");
    }
}

#[tokio::test]
async fn a_project_is_tested_from_its_folder_with_every_kind_of_answer() {
    let project = tempfile::tempdir().unwrap();
    let guest = repository("host/sandbox/tests/guests/puppet");
    let in_project = async || {
        let mut command = phasegate(&["plugin", "test"]);
        command.current_dir(&project);
        run(command, "").await
    };
    assert!(in_project().await.failed().contains("make it with `phasegate plugin build`"));
    fs::write(project.path().join("plugin.wasm"), puppet_bytes().await).unwrap();
    fs::copy(guest.join("config.yaml"), project.path().join("config.yaml")).unwrap();
    fs::create_dir(project.path().join("cases")).unwrap();
    assert!(in_project().await.failed().contains("holds no .yaml"));
    fs::copy(guest.join("cases/answers.yaml"), project.path().join("cases/answers.yaml")).unwrap();
    assert!(in_project().await.ok().contains("7 passed, 0 failed"));
}

#[tokio::test]
async fn a_panic_reaches_the_author_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("guard.wasm");
    fs::write(&file, faulty_guard_bytes().await).unwrap();
    let output = test(file.to_str().unwrap(), "{settings: {fault: panic}, expect: {passage: open}}").await;
    assert!(output.stdout.contains("src/lib.rs:") && output.stdout.contains("the calendar is missing"), "{output:?}");
    assert_eq!(output.code, Some(1));
}

#[tokio::test]
async fn inspect_shows_a_file_without_a_cluster() {
    let folder = tempfile::tempdir().unwrap();
    let (file, bytes) = (folder.path().join("puppet.wasm"), puppet_bytes().await);
    fs::write(&file, bytes).unwrap();
    let inspect = async |more: &[&str]| {
        run(phasegate(&[&["plugin", "inspect", file.to_str().unwrap()], more].concat()), "").await
    };
    let diagram = "stateDiagram-v2\n    [*] --> Running\n    Running --> Done\n    Running --> Failed\n    \
                   Done --> [*]\n    Failed --> [*]\n";
    assert_eq!(inspect(&["--mermaid"]).await.ok(), diagram);
    let text = inspect(&[]).await.ok();
    for words in [
        diagram,
        "create, patch Deployment (apps/v1)",
        &phasegate_api::digest(bytes),
        &format!("{} bytes", bytes.len()),
    ] {
        assert!(text.contains(words), "{words} in {text}");
    }
    assert_eq!(inspect(&["-o", "json"]).await.json()["manifest"]["job"]["kind"], "Puppet");
    fs::write(&file, wat::parse_str("(module)").unwrap()).unwrap();
    assert!(inspect(&[]).await.failed().contains("core WebAssembly module"));
}

#[tokio::test]
async fn live_calls_are_logged_replayed_and_compared_with_a_candidate() {
    const TOKEN: &str = "do-not-print-me";
    let rig = Rig::with(Setup { plugins: "node-upgrade", audit: true, ..Setup::default() }).await;
    rig.simulated_nodes("edge", 2, &[("node-role.kubernetes.io/edge", "")]).await;
    rig.put_plugin("faulty", faulty_guard_bytes().await, "appliesTo: ['*']\nsettings: {fault: panic}").await;
    rig.plugin_ready("faulty").await;
    for name in ["first", "second"] {
        let getter =
            json!({"amd64": phasegate_api::digest(b""), "registryAPI": {"host": "http://127.0.0.1:1", "token": TOKEN}});
        let spec = json!({"version": "v9.0.0", "labelSelector": {"matchLabels": {"node-role.kubernetes.io/edge": ""}}, "imageDigestGatter": getter});
        let api_version = "operations.kubeedge.io/v1alpha2";
        rig.apply_value(
            &json!({"apiVersion": api_version, "kind": "NodeUpgradeJob", "metadata": {"name": name}, "spec": spec}),
        )
        .await;
        wait_for_hold(&rig, name, "the calendar is missing").await;
        rig.wait_for_phase("NodeUpgradeJob", name, "Init").await;
    }

    let logs = rig.phasegate(&["plugin", "logs", "faulty", "--job", "nodeupgradejob/first"]).await.ok();
    assert!(logs.contains("asked about first") && logs.contains("the calendar is missing"), "{logs}");
    assert!(!logs.contains("second"), "{logs}");
    let last = rig.phasegate(&["plugin", "logs", "faulty", "--tail", "1", "-o", "json"]).await.json();
    assert_eq!((last.as_array().unwrap().len(), &last[0]["level"]), (1, &json!("error")));
    assert!(rig.phasegate(&["plugin", "logs", "faulty2"]).await.failed().contains("there is no plugin"));
    let live = rig.phasegate(&["plugin", "inspect", "faulty", "-o", "json"]).await.json();
    assert_eq!(live["size"]["component"], faulty_guard_bytes().await.len());

    records_replay_and_are_served_only_to_those_allowed(&rig, TOKEN).await;
    a_diff_shows_what_would_change_and_writes_nothing(&rig).await;
}

async fn records_replay_and_are_served_only_to_those_allowed(rig: &Rig, token: &str) {
    let file = rig.write("surprise.yaml", "");
    rig.phasegate(&["job", "explain", "nodeupgradejob/first", "--record", &file]).await.ok();
    let recorded = fs::read_to_string(&file).unwrap();
    assert!(recorded.contains("call: handle-phase") && recorded.contains("call: plan-rollout"), "{recorded}");
    assert!(recorded.contains("[redacted]") && !recorded.contains(token) && !rig.host_log().contains(token));
    test("node-upgrade", &recorded).await.ok();
    assert_eq!(test("node-upgrade", recorded.replace("\n  phase: Init", "\n  phase: Completed")).await.code, Some(1));
    let requests = async || rig.list_labelled("ConfigMap", phasegate_sandbox::RECORD_REQUEST).await.is_empty();
    eventually("the requests to be gone", requests).await;

    rig.apply_value(
        &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "visitor", "namespace": SYSTEM}}),
    )
    .await;
    let mut command = phasegate(&["plugin", "logs", "faulty"]);
    command.env("KUBECONFIG", rig.cluster.kubeconfig_for(SYSTEM, "visitor").await.unwrap());
    assert!(run(command, "").await.failed().contains("takes create, get and delete on ConfigMaps"));
}

async fn a_diff_shows_what_would_change_and_writes_nothing(rig: &Rig) {
    let diff = async |arguments: &[&str], config: &str| {
        run(rig.command(&[&["plugin", "diff"], arguments].concat()), config).await
    };
    let users_writes = || {
        let writes = rig.cluster.writes().unwrap().into_iter();
        writes.filter(|write| !write.user.starts_with("system:")).count()
    };
    let (before, manifests) = (users_writes(), rig.list("PluginStatus").await.len());
    assert!(before > 0 && manifests == 2);

    let same = diff(&["node-upgrade"], "").await;
    assert!(same.stderr.contains("0 of 2 live jobs"), "{same:?}");
    assert_eq!(same.ok(), "");

    let mended = diff(&["--name", "faulty", "--config", "-"], "appliesTo: ['*']").await;
    assert!(mended.stdout.contains("NodeUpgradeJob second, can-downstream-phase"), "{mended:?}");
    assert!(mended.code == Some(1) && mended.stdout.contains("+ passage: open"), "{mended:?}");

    let mut config: Value =
        phasegate_api::yaml::one(include_str!("../../../../plugins/kubeedge/node-upgrade/config.yaml")).unwrap();
    json_patch::merge(
        &mut config,
        &json!({"settings": {"eligibleNodes": "tier=gold"}, "grants": {"secrets": ["a/b"]}}),
    );
    let picky = diff(&["node-upgrade", "--config", "-"], &config.to_string()).await;
    for words in ["+ use Secret a/b", "validate-nodes", ": accept", "reject:"] {
        assert!(picky.code == Some(1) && picky.stdout.contains(words), "{words} in {picky:?}");
    }

    let newcomer =
        diff(&["change-freeze", "--config", "-"], "{appliesTo: ['*'], settings: {freezes: [{reason: audit}]}}").await;
    assert!(newcomer.code == Some(1) && newcomer.stdout.contains("reason: audit"), "{newcomer:?}");
    let refused = diff(&["change-freeze", "--config", "-"], "{appliesTo: ['*'], settings: {frezes: []}}").await;
    assert!(refused.code == Some(2) && refused.stderr.contains("would refuse"), "{refused:?}");
    assert_eq!(users_writes(), before);
}

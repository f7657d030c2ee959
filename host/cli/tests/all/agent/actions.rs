//! Each action, on a real service.

use std::os::unix::fs::PermissionsExt;

use phasegate_contract::actions::{Check, Fetch, Pull};
use phasegate_contract::{SecretRef, Step};
use phasegate_oci::{Digest, architecture};
use phasegate_testbed::proxy::{Fault, Match};
use serde_json::json;

use super::node::{CONFIG, NEW, Node, OLD, assert_ended, cluster};
use super::{STUBBORN, fetch, step, update, upgrade, wait_for_exit};
use crate::harness::{Rig, phasegate, run};

#[tokio::test]
async fn the_agent_runs_each_action_for_real() {
    let rig = cluster().await;
    tokio::join!(
        an_upgrade_in_stages_reports_both_versions_and_old_jobs_are_pruned(&rig),
        a_failed_upgrade_is_rolled_back_and_still_fails(&rig),
        a_wrong_image_or_a_failed_check_changes_nothing(&rig),
        only_a_waiting_task_can_be_confirmed(&rig),
        a_config_update_keeps_all_else_and_is_undone_if_it_fails(&rig),
        a_custom_action_gets_json_and_secrets_and_has_a_time_limit(&rig),
    );
}

async fn an_upgrade_in_stages_reports_both_versions_and_old_jobs_are_pruned(rig: &Rig) {
    let node = Node::with(rig, "staged.example.com", json!({"keepJobs": 2})).await;
    let mut steps = upgrade();
    let mut last = node.task(steps.split_off(2));
    let digests = [(architecture().into(), node.digest.to_string())].into();
    steps[0] = Step::agent("Fetch", Fetch { digests, ..Fetch::new("team/beacon:v1.21.0") });
    let first = node.task(steps);
    last.spec.job = first.spec.job.clone();

    let prepared = node.ended(&node.create(&first).await).await;
    assert_ended(&prepared, "Succeeded: Fetch Backup", "");
    assert_eq!((&prepared.results[1].output, node.running_version().await), (&json!({"current": OLD}), OLD.to_owned()));
    let upgraded = node.ended(&node.create(&last).await).await;
    assert_ended(&upgraded, "Succeeded: Upgrade", "");
    assert_eq!(upgraded.results[0].output, json!({"previous": OLD, "current": NEW, "job": last.spec.job.uid}));
    assert_eq!((node.running_version().await, node.calls().len()), (NEW.to_owned(), 1));

    for _ in 0..2 {
        assert_ended(&node.run(vec![step("backup")]).await, "Succeeded: backup", "");
    }
    assert_eq!(node.file("state/jobs").read_dir().unwrap().count(), 2);
    assert!(!node.file("state/jobs").join(first.spec.job.uid).exists());
}

async fn a_failed_upgrade_is_rolled_back_and_still_fails(rig: &Rig) {
    let node = Node::start(rig, "unhealthy").await;
    node.write("config.yaml", "legacyMode: true\n");
    node.write("hold-restarted", "");
    let task = node.begin(upgrade()).await;
    node.wait_for_file("held-restarted").await;
    node.write("data", "migrated");
    node.remove("hold-restarted");
    let status = node.ended(&task).await;
    assert_ended(&status, "Failed: Fetch Backup Upgrade! Rollback", "legacyMode is no longer supported");
    assert_eq!(status.results[3].output, json!({"previous": NEW, "current": OLD}));
    assert_eq!((node.running_version().await, node.read("data")), (OLD.to_owned(), "before".to_owned()));

    // The new binary is in place, but the old one still runs.
    node.write("skip-restart", "");
    let status = node.run(upgrade()).await;
    assert_eq!(status.reason, "the service runs v1.20.0, not v1.21.0");
    assert_eq!(status.results[2].output, json!({"current": OLD}));
    assert_eq!(node.read("beacon"), super::node::beacon(OLD));
}

async fn a_wrong_image_or_a_failed_check_changes_nothing(rig: &Rig) {
    let node = Node::with(rig, "refusing", json!({"maxUsagePercent": {"mem": 0}})).await;
    let check = |items: &[&str], max_usage_percent: Option<f64>| {
        Step::agent(
            "Fetch",
            Check { items: items.iter().map(|item| item.to_string()).collect(), max_usage_percent, ..Check::default() },
        )
    };
    let pinned = |architecture: &str| {
        let digests = [(architecture.into(), Digest::of(b"other").to_string())].into();
        Step::agent("Fetch", Fetch { digests, ..Fetch::new("team/beacon:v1.21.0") })
    };
    let cases: [(Step, String); 7] = [
        (check(&["mem", "gpu"], None), "which exceeds the maximum allowed usage 0.00".into()),
        (check(&["cpu", "mem", "disk", "gpu"], Some(100.0)), "check item gpu not support".into()),
        (
            pinned(architecture()),
            format!("image digest of team/beacon:v1.21.0 is not correct, local: {}, ", node.digest),
        ),
        (pinned("mips"), format!("unsupported the arch {} to verify the image digest", architecture())),
        (fetch("team/beacon:v9.9.9"), "tag v9.9.9 is not in the layout".into()),
        (fetch("team/beacon:v1; reboot"), "is not an image reference".into()),
        (
            Step::agent("Fetch", Pull { images: vec!["app".into()], retries: 0 }),
            "cannot reach the container runtime".into(),
        ),
    ];
    for (first, reason) in cases {
        assert_ended(&node.run([vec![first], upgrade().split_off(1)].concat()).await, "Failed: Fetch!", &reason);
    }
    assert_ended(&node.run(upgrade().split_off(1)).await, "Failed: Backup Upgrade! Rollback", "has fetched no binary");
    node.write("fail-version", "");
    assert_ended(&node.run(upgrade()).await, "Failed: Fetch Backup!", "the running version is unknown");
    assert_eq!((node.running_version().await, node.calls().len()), (OLD.to_owned(), 0));
}

async fn only_a_waiting_task_can_be_confirmed(rig: &Rig) {
    let node = Node::start(rig, "confirming").await;
    let state = node.file("state");
    let confirm = async || run(phasegate(&["agent", "confirm", "--state-dir", state.to_str().unwrap()]), "").await;
    assert_ended(&node.run(vec![fetch("team/beacon:none"), step("confirm")]).await, "Failed: Fetch!", "");
    assert!(confirm().await.failed().contains("no task on this node is waiting"));

    for on_the_node in [true, false] {
        let task = node.begin(vec![step("check"), step("confirm"), step("backup")]).await;
        let waiting = node.status_when(&task, |status| status.awaiting_approval).await;
        assert_ended(&waiting, "Running: check", "phasegate agent confirm");
        if on_the_node {
            assert!(confirm().await.ok().contains(&task));
        } else {
            rig.patch("NodeTask", &task, json!({"spec": {"approved": true}})).await;
        }
        let status = node.ended(&task).await;
        assert_ended(&status, "Succeeded: check confirm backup", "");
        assert!(!status.awaiting_approval);
    }
}

async fn a_config_update_keeps_all_else_and_is_undone_if_it_fails(rig: &Rig) {
    let node = Node::start(rig, "configured").await;
    std::fs::set_permissions(node.file("config.yaml"), PermissionsExt::from_mode(0o640)).unwrap();
    assert_ended(&node.run(update("modules.edgeStream.enable", "true")).await, "Succeeded: Backup Update", "");
    let updated = format!("{CONFIG}modules:\n  edgeStream:\n    enable: true\n");
    assert_eq!((node.read("config.yaml"), node.calls().len()), (updated.clone(), 1));
    assert_eq!(node.file("config.yaml").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    assert_ended(&node.run(update("unknownKey", "1")).await, "Failed: Backup Update! Rollback", "is not valid");
    assert_eq!((node.read("config.yaml"), node.calls().len()), (updated.clone(), 1));

    node.write("fail-health", "");
    assert_ended(&node.run(update("site", "a,b")).await, "Failed: Backup Update! Rollback!", "health is broken");
    assert_eq!((node.read("config.yaml"), node.calls().len()), (updated, 3));
    node.remove("fail-health");

    node.write("skip-restart", "");
    assert_ended(&node.run(update("site", "b")).await, "Failed: Backup Update! Rollback!", "did not restart");
}

async fn a_custom_action_gets_json_and_secrets_and_has_a_time_limit(rig: &Rig) {
    let node = Node::start(rig, "custom").await;
    node.action("echo", "cat");
    let input = json!({"text": "$(touch x); 'é'"});
    let status = node.run(vec![Step::custom("Echo", "echo", input.clone())]).await;
    assert_eq!(status.results[0].output, input);

    node.action("broken", "seq 100000; echo the end; exit 3");
    let status = node.run(vec![step("broken")]).await;
    assert_ended(&status, "Failed: broken!", "broken failed (exit status: 3)");
    assert!(status.reason.ends_with("100000\nthe end"), "{}", status.reason);

    node.action("leak", r#"printf %s "$PHASEGATE_SECRETS" | tee secrets"#);
    let leak = || vec![step("leak").with_secret(SecretRef { namespace: "default".into(), name: "token".into() })];
    rig.apply("{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: hunter2}}").await;
    assert_ended(&node.run(leak()).await, "Failed: leak!", "cannot read Secret default/token");
    super::registries::let_agents_read_secrets(rig).await;
    // An API server that is starting refuses everyone.
    let starting = node.proxy.inject(Match::all().of("secrets").first(6), Fault::Answer(403));
    let status = node.run(leak()).await;
    starting.hit().await;
    assert_eq!(node.read("secrets"), r#"{"default/token":{"key":"hunter2"}}"#);
    assert!(!json!(status).to_string().contains("hunter2"), "{status:?}");

    let node = Node::with(rig, "impatient", json!({"actionTimeout": "3s"})).await;
    node.action("stubborn", STUBBORN);
    assert_ended(&node.run(vec![step("stubborn")]).await, "Failed: stubborn!", "did not end within 3s: working");
    wait_for_exit(&node.read("child")).await;
}

use kubeedge::testing::{actions, edge_node, node_in, result};
use phasegate_sdk::{NodeState, Value, json};

use super::{Bench, digest, job};
use crate::NodeUpgrade;

/// The status entry of a node that goes from v2.3.0 to v2.4.1 with `failing` steps.
fn entry(mut bench: Bench, failing: &[&str]) -> Value {
    let node = bench.run(&edge_node("kiln"), failing, |step| match step {
        "BackUp" => json!({"current": "v2.3.0"}),
        "Upgrade" => json!({"previous": "v2.3.0", "current": "v2.4.1"}),
        "RollBack" => json!({"previous": "v2.4.1", "current": "v2.3.0"}),
        _ => Value::Null,
    });
    bench.status(vec![node], None)["nodeStatus"][0].clone()
}

fn run_of(bench: &Bench, name: &str) -> Value {
    json!(bench.steps("upgrade", &edge_node("kiln")).into_iter().find(|step| step.name == name).unwrap().run)
}

fn with_pods(bench: Bench) -> Bench {
    let commands = json!({
        "nodes": "", "toolsImage": "busybox:musl", "backUp": ["/save"], "upgrade": ["/swap", "-f"], "rollBack": ["/undo"],
    });
    bench.with_settings(json!({"podSteps": commands}))
}

#[test]
fn a_clean_upgrade_shows_four_actions_and_both_versions_however_it_runs() {
    let confirmed = || job(json!({"requireConfirmation": true}));
    for bench in
        [job(json!({})), confirmed(), confirmed().staged(), with_pods(confirmed()), with_pods(confirmed()).staged()]
    {
        let entry = entry(bench, &[]);
        assert_eq!(actions(&entry), "Check=True WaitingConfirmation=True BackUp=True Upgrade=True");
        assert_eq!([&entry["historicVersion"], &entry["currentVersion"]], ["v2.3.0", "v2.4.1"]);
        assert_eq!([&entry["phase"], &entry["state"], &entry["event"]], ["Successful", "Successful", "Upgrade"]);
        assert_eq!(entry["actionFlow"][0]["time"], "2027-01-15T08:00:00Z");
    }
}

#[test]
fn a_failure_ends_the_flow_and_only_a_failed_upgrade_rolls_back() {
    let passed = "Check=True WaitingConfirmation=True";
    for (failing, expected) in [
        (&["Check"][..], "Check=False".to_owned()),
        (&["Fetch"], "Check=False".to_owned()),
        (&["BackUp"], format!("{passed} BackUp=False")),
        (&["Upgrade"], format!("{passed} BackUp=True Upgrade=False RollBack=True")),
        (&["Upgrade", "RollBack"], format!("{passed} BackUp=True Upgrade=False RollBack=False")),
    ] {
        for bench in [job(json!({"requireConfirmation": true})), job(json!({})).staged()] {
            let entry = entry(bench, failing);
            assert_eq!(actions(&entry), expected);
            assert_eq!([&entry["phase"], &entry["state"]], ["Failure", "Failed"]);
            assert_eq!(entry["reason"], format!("{} went wrong", failing[0]));
        }
    }
}

#[test]
fn a_node_that_rolled_back_reports_the_version_it_really_runs() {
    let entry = entry(job(json!({})), &["Upgrade"]);
    assert_eq!([&entry["historicVersion"], &entry["currentVersion"]], ["v2.4.1", "v2.3.0"]);
}

#[test]
fn a_node_that_waits_for_confirmation_is_in_progress_after_two_actions_and_backs_up_next() {
    let mut bench = job(json!({"requireConfirmation": true}));
    let names: Vec<_> = bench.steps("upgrade", &edge_node("kiln")).into_iter().map(|step| step.name).collect();
    assert_eq!(names[2..4], ["WaitingConfirmation", "BackUp"]);

    let results = vec![result("Cordon", true), result("Check", true), result("Fetch", true)];
    let mut node = node_in("kiln", NodeState::Running);
    (node.awaiting_approval, node.results) = (true, results);
    let entry = &bench.status(vec![node], None)["nodeStatus"][0];
    assert_eq!(actions(entry), "Check=True WaitingConfirmation=True");
    assert_eq!([&entry["phase"], &entry["reason"]], ["InProgress", "waiting for confirmation"]);
}

#[test]
fn the_version_replaces_the_tag_and_a_digest_stays() {
    let pinned = format!("a/b@{}", digest('c'));
    for (fields, image) in [
        (json!({}), "kubeedge/installation-package:v2.4.1"),
        (json!({"image": "registry.example.com:5000/edge:old"}), "registry.example.com:5000/edge:v2.4.1"),
        (json!({"image": "rancher/k3s", "version": "v1.34.3+k3s1"}), "rancher/k3s:v1.34.3-k3s1"),
        (json!({"image": format!("a/b:old@{}", digest('c'))}), &pinned),
    ] {
        assert_eq!(run_of(&job(fields), "Fetch")["agent"]["input"], json!({"image": image}));
    }
}

#[test]
fn the_operators_pull_secret_goes_with_every_step_that_pulls() {
    let (mut agent, mut pods) = (job(json!({})).with_settings(json!({})), with_pods(job(json!({}))));
    for bench in [&mut agent, &mut pods] {
        bench.scene.settings["pullSecret"] = "phasegate-system/login".into();
    }
    assert_eq!(
        run_of(&agent, "Fetch")["agent"]["secrets"],
        json!([{"namespace": "phasegate-system", "name": "login"}])
    );
    for step in ["Check", "Fetch", "BackUp", "Upgrade", "RollBack"] {
        assert!(run_of(&pods, step).to_string().contains(r#""imagePullSecrets":[{"name":"login"}]"#), "{step}");
    }
}

#[test]
fn digests_reach_the_agent_by_architecture() {
    let digests =
        |getter| run_of(&job(json!({"imageDigestGatter": getter})), "Fetch")["agent"]["input"]["digests"].clone();
    assert_eq!(digests(json!({"amd64": digest('a')})), json!({"amd64": digest('a')}));
    let both = json!({"amd64": digest('a'), "arm64": digest('b')});
    assert_eq!(digests(json!({"amd64": digest('a'), "value": digest('b')})), both);
}

#[test]
fn a_pod_runs_the_operators_command_in_the_image_pinned_for_its_architecture() {
    let bench = with_pods(job(json!({"imageDigestGatter": {"arm64": digest('b')}})));
    let container = &run_of(&bench, "Upgrade")["pod"]["spec"]["containers"][0];
    assert_eq!(container["image"], format!("kubeedge/installation-package@{}", digest('b')));
    assert_eq!(container["command"], json!(["/swap", "-f"]));

    let bench = with_pods(job(json!({"imageDigestGatter": {"amd64": digest('a')}})));
    let error = bench.scene.steps::<NodeUpgrade>(&bench.job, "upgrade", &edge_node("kiln")).unwrap_err();
    assert_eq!(error.to_string(), "unsupported the arch arm64 to verify the image digest");
}

#[test]
fn nodes_outside_the_pod_selector_keep_their_agent() {
    let mut bench = with_pods(job(json!({})));
    bench.scene.settings["podSteps"]["nodes"] = "agent=none".into();
    assert_eq!(run_of(&bench, "Upgrade")["agent"]["input"], json!({"version": "v2.4.1"}));
}

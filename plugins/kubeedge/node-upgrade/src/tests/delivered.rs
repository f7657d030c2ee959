//! Delivery through cloudcore.

use kubeedge::testing::{actions, edge_node, node_in, result, upstream_entry, upstream_job};
use phasegate_sdk::WorkState::{Failed, NotStarted, RolledBack, Running, Succeeded, Unknown};
use phasegate_sdk::{Ending, NodeState, Reading, Step, Value, json};

use super::{digest, job};
use crate::NodeUpgrade;

const OLD: &str = "v2.3.0";
const NEW: &str = "v2.4.1";

fn node_at(version: &str) -> Value {
    let mut node = edge_node("kiln");
    node["status"]["nodeInfo"]["kubeletVersion"] = format!("v1.31.2-kubeedge-{version}").into();
    node
}

fn read(step: &str, entry: Value, node: &Value, stopping: bool) -> Reading {
    let bench = job(json!({})).delivered();
    let steps = bench.steps("upgrade", &node_at(OLD));
    bench.reading(steps.iter().find(|it| it.name == step).unwrap(), entry, node, stopping)
}

fn names(steps: &[Step]) -> String {
    steps.iter().map(|step| step.name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_setting_needs_serve_as_and_refuses_what_it_would_ignore() {
    for (is_served_as, settings, cause) in [
        (false, json!({"delivery": "cloudcore"}), "needs serveAs"),
        (true, json!({"delivery": "cloudhub"}), "`agent` or `cloudcore`"),
        (true, json!({"delivery": "cloudcore", "pullSecret": "a/b"}), "pullSecret has no effect"),
        (true, json!({"delivery": "cloudcore", "maxUsagePercent": 50}), "maxUsagePercent has no effect"),
    ] {
        let mut scene = job(json!({})).scene;
        (scene.is_served_as, scene.settings) = (is_served_as, settings);
        let error = scene.check_settings::<NodeUpgrade>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_node_gets_a_pre_pull_and_then_an_upgrade_that_waits_for_nobody() {
    let fields = json!({
        "image": "registry.example/edge:old", "checkItems": ["disk"], "requireConfirmation": true,
        "imageDigestGatter": {"value": digest('a')}, "nodeNames": ["kiln", "forge"], "timeoutSeconds": 60,
    });
    let steps = job(fields).delivered().steps("upgrade", &node_at(OLD));
    assert_eq!(names(&steps), "Check WaitingConfirmation Upgrade");
    let pre_pull = upstream_job(&steps[0]);
    assert_eq!(pre_pull["spec"]["imagePrePullTemplate"]["images"], json!(["registry.example/edge:v2.4.1"]));
    assert!(steps[0].preparation && !steps[2].preparation);
    assert_eq!(
        upstream_job(&steps[2]),
        json!({
            "apiVersion": "operations.kubeedge.io/v1alpha2",
            "kind": "NodeUpgradeJob",
            "spec": {
                "version": NEW, "image": "registry.example/edge", "checkItems": ["disk"],
                "imageDigestGatter": {"amd64": digest('a'), "arm64": digest('a')},
                "nodeNames": ["kiln"], "concurrency": 1, "timeoutSeconds": 0,
            },
            "status": {"phase": "Init", "nodeStatus": [{"nodeName": "kiln", "phase": "Pending"}]},
        })
    );
}

#[test]
fn a_staged_job_has_work_in_every_stage_and_claims_no_backup_early() {
    let mut bench = job(json!({})).staged().delivered();
    let stages = bench.plan().stages.into_iter().map(|stage| names(&bench.steps(&stage.name, &node_at(OLD))));
    assert_eq!(Vec::from_iter(stages), ["Fetch", "Check", "BackUp-later", "Upgrade"]);
    let mut node = node_in("kiln", NodeState::Running);
    node.results = ["Fetch", "Check", "BackUp-later"].map(|step| result(step, true)).into();
    assert_eq!(actions(&bench.status(vec![node], None)["nodeStatus"][0]), "Check=True WaitingConfirmation=True");
}

#[test]
fn what_edgecore_would_refuse_fails_the_job_at_once() {
    assert!(job(json!({"version": "v1.34.3+k3s1"})).delivered().refusal().contains("edgecore refuses"));
    let pinned = json!({"image": format!("registry.example/edge@{}", digest('a'))});
    assert!(job(pinned).delivered().refusal().contains("move its digest"));
}

#[test]
fn an_upgrade_is_read_from_its_actions_and_the_nodes_version() {
    const BEGUN: &str = "Check=True WaitingConfirmation=True BackUp=True";
    let (done, undone) = (format!("{BEGUN} Upgrade=True"), format!("{BEGUN} Upgrade=False"));
    // The last column is the time for which the node must be alive, in seconds.
    for (phase, flow, version, stopping, state, alive_for) in [
        ("Pending", "", OLD, false, Running, None),
        ("Pending", "", OLD, true, NotStarted, Some(10)),
        ("Failure", "", OLD, false, NotStarted, Some(30)),
        // Another cloudcore has failed a node that is at work.
        ("Failure", "Check=True", OLD, false, Running, None),
        ("InProgress", "", OLD, false, Running, None),
        ("InProgress", "", OLD, true, Unknown, Some(120)),
        ("Failure", "Check=False", OLD, false, Failed, None),
        ("Failure", "Check=True BackUp=False", OLD, false, Failed, None),
        ("Successful", &done, NEW, false, Succeeded, None),
        ("InProgress", "Upgrade=True Check=True", NEW, false, Succeeded, None),
        ("Successful", &done, OLD, false, Failed, Some(30)),
        ("Successful", &format!("{undone} RollBack=True"), OLD, false, RolledBack, None),
        ("Successful", &format!("{BEGUN} RollBack=True"), NEW, false, RolledBack, None),
        ("Failure", &format!("{undone} RollBack=False"), OLD, false, Failed, None),
        // Reports are lost.
        ("InProgress", &undone, NEW, false, Failed, Some(120)),
        ("InProgress", BEGUN, NEW, false, Succeeded, Some(20)),
        ("InProgress", "", NEW, false, Succeeded, Some(20)),
        ("Failure", "", NEW, false, Succeeded, Some(20)),
        ("InProgress", BEGUN, OLD, false, Running, None),
        ("InProgress", BEGUN, OLD, true, Failed, Some(120)),
    ] {
        let reading = read("Upgrade", upstream_entry(phase, flow), &node_at(version), stopping);
        let found = (reading.state, reading.alive_for.map(|time| time.to_std().as_secs()));
        assert_eq!(found, (state, alive_for), "{phase} [{flow}] at {version}: {}", reading.message);
    }
}

#[test]
fn a_node_that_is_down_is_given_up_only_after_its_upgrade_has_begun_and_its_task_has_stopped() {
    let mut down = node_at(OLD);
    down["status"]["conditions"][0]["status"] = "Unknown".into();
    let ends_at_once = |flow, stopping| {
        let reading = read("Upgrade", upstream_entry("InProgress", flow), &down, stopping);
        reading.state == Unknown && reading.alive_for.is_none()
    };
    assert!(ends_at_once("Check=True BackUp=True", true));
    assert!(!ends_at_once("Check=True BackUp=True", false) && !ends_at_once("", true));
}

#[test]
fn the_pre_pull_stops_a_node_that_fails_it_and_not_one_that_cannot_report() {
    let state = |phase, flow| read("Check", upstream_entry(phase, flow), &node_at(OLD), false).state;
    assert_eq!([state("Failure", "Check=True Pull=False"), state("InProgress", "")], [Failed, Succeeded]);
}

#[test]
fn the_jobs_status_shows_what_the_node_reported() {
    let begun = "Check=True WaitingConfirmation=True BackUp=True";
    for (flow, version, state, shown) in [
        ("BackUp=True Check=True Upgrade=True", NEW, NodeState::Succeeded, "Upgrade=True"),
        (begun, NEW, NodeState::Succeeded, "Upgrade=True"),
        ("Check=True BackUp=True Upgrade=False RollBack=True", OLD, NodeState::Failed, "Upgrade=False RollBack=True"),
    ] {
        let (mut check, mut upgrade) = (result("Check", true), result("Upgrade", state == NodeState::Succeeded));
        check.output = read("Check", upstream_entry("Successful", "Check=True Pull=True"), &node_at(OLD), false).output;
        upgrade.output = read("Upgrade", upstream_entry("Successful", flow), &node_at(version), false).output;
        let mut node = node_in("kiln", state);
        node.results = vec![check, upgrade];
        let entry = job(json!({})).delivered().status(vec![node], Some(Ending::Succeeded))["nodeStatus"][0].take();
        assert_eq!((actions(&entry), &entry["currentVersion"]), (format!("{begun} {shown}"), &json!(version)));
    }
}

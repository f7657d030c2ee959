//! `job revert`, on simulated nodes and with real agents.

use phasegate_api::names::annotation::REVERT_GROUPS;
use phasegate_api::names::label::JOB_UID;
use serde_json::{Value, json};

use super::{assert_has, job_command, of_nodes, until_it_says};
use crate::agent::node::{CONFIG, NEW, Node, OLD, beacon};
use crate::harness::{Rig, eventually};
use crate::kubeedge::{
    EDGE, FAIL, PLUGINS, PRE_PULL, UPDATE, UPGRADE, annotated, column, edge_nodes, ended, job, report_version, run,
    text,
};

const BAD: &str = "v6.6.6";
const RULES: &str = r#"
appliesTo: [NodeUpgradeJob]
settings:
  rules:
    - {name: cleared, job: "job.spec.version in ['v1.14.0', 'v1.15.0']", message: that version is not cleared}
    - {name: held, job: "job.spec.version != 'v1.14.0' || 'go' in job.metadata.labels", otherwise: defer, message: not yet}
"#;

/// Reverts a job, and returns the status with which the revert has ended.
async fn revert(rig: &Rig, words: &str) -> Value {
    ended(rig, &job_command(rig, &format!("revert {words} --yes -o json")).await.json()["manifest"]).await
}

async fn shown_version(rig: &Rig, node: &str) -> String {
    let shown = rig.get("Node", node).await["status"]["nodeInfo"]["kubeletVersion"].take();
    text(&shown).replace("v1.31.2-kubeedge-", "")
}

#[tokio::test]
async fn each_node_that_still_has_the_change_goes_back_to_its_own_version_under_the_same_guards() {
    let rig = &Rig::start(PLUGINS).await;
    let _simulator = rig.spawn("simulate", &["dev", "simulate", "--delay", "0s"]);
    let nodes = [edge_nodes(rig, "cp", 2, &[("cp", "")]).await, edge_nodes(rig, "edge", 8, &[]).await].concat();
    report_version(rig, "edge-1", "v1.14.0").await;
    report_version(rig, "edge-7", BAD).await;
    rig.patch("Node", "edge-2", json!({"metadata": {"labels": {FAIL: "upgrade"}}})).await;
    let digest = format!("sha256:{}", "a".repeat(64));
    let spec = json!({
        "version": BAD, "nodeNames": nodes, "image": format!("team/edge@{digest}"), "imageDigestGatter": {"amd64": digest},
    });
    let policy = "{failureTolerance: 0.5, waves: [{selector: cp, concurrency: 1}, {nodes: 2, approval: true}]}";
    let bad = rig.apply_value(&annotated(job(UPGRADE, "bad", spec), "rollout", policy)).await;
    until_it_says(rig, "explain nodeupgradejob/bad", "job approve").await;
    assert_has(&job_command(rig, "revert nodeupgradejob/bad").await.failed(), &["job cancel nodeupgradejob/bad"]);
    job_command(rig, "approve nodeupgradejob/bad").await.ok();
    assert_eq!(ended(rig, &bad).await["summary"]["failed"], 1);

    report_version(rig, "edge-3", "v7.0.0").await;
    run(rig, job(UPDATE, "later", json!({"nodeNames": ["edge-4"], "updateFields": {"a": "1"}}))).await;
    run(rig, job(PRE_PULL, "pull", json!({"nodeNames": ["edge-0"], "images": ["team/app:1"]}))).await;
    assert_has(
        &job_command(rig, "revert imageprepulljob/pull").await.failed(),
        &["ImagePrePullJob cannot be reverted"],
    );
    rig.delete("Node", "edge-5").await;
    rig.node("edge-5", &[EDGE]).await;
    let rules = rig.write("rules.yaml", RULES);
    rig.phasegate(&["plugin", "push", "rules", "--config", &rules, "--yes"]).await.ok();

    let unasked = job_command(rig, "revert nodeupgradejob/bad").await;
    assert_has(
        &unasked.stdout,
        &[
            "1 edge-6 wave 1; version: v6.6.6 -> v1.15.0 2 edge-1 wave 2; version: v6.6.6 -> v1.14.0 3 edge-0 wave 2",
            "4 cp-1 wave 3; version: v6.6.6 -> v1.15.0 5 cp-0 wave 3",
            "not yet (plugin rules)",
            "-> team/edge imageDigestGatter:",
            "edge-2: it was rolled back",
            "edge-3: the node has changed since: it shows v7.0.0, not v6.6.6",
            "edge-4: ConfigUpdateJob later has changed it since",
            "edge-5: another Node has taken its name",
            "edge-7: the job did not change it",
        ],
    );
    assert_has(&unasked.failed(), &["pass --yes"]);
    assert_eq!(rig.list(UPGRADE).await.len(), 1);

    let plan = job_command(rig, "revert nodeupgradejob/bad --yes -o json").await.json();
    assert_eq!(of_nodes(&plan, "name"), ["edge-6", "edge-1", "edge-0", "cp-1", "cp-0"]);
    let of = |wave: u32| format!("phasegate.dev/original-wave={wave}");
    let waves =
        json!([{"selector": of(3), "approval": true}, {"selector": of(2)}, {"selector": of(1), "concurrency": "1"}]);
    assert_eq!(plan["policy"]["waves"], waves);
    assert_has(&job_command(rig, "revert nodeupgradejob/bad --yes --name other").await.failed(), &["already"]);
    until_it_says(rig, "explain nodeupgradejob/bad-revert", "not yet (plugin rules)").await;

    // The guard lets it go, one node has changed meanwhile, and one fails at first.
    report_version(rig, "edge-0", "v7.0.0").await;
    rig.patch("Node", "cp-0", json!({"metadata": {"labels": {FAIL: "check"}}})).await;
    rig.patch(UPGRADE, "bad-revert", json!({"metadata": {"labels": {"go": ""}}})).await;
    until_it_says(rig, "explain nodeupgradejob/bad-revert", "job approve").await;
    job_command(rig, "approve nodeupgradejob/bad-revert").await.ok();
    let status = ended(rig, &plan["manifest"]).await;
    assert_eq!(
        column(&status, "phase"),
        ["Successful", "Successful", "Unknown", "Successful", "Failure"],
        "{status:#}"
    );
    rig.patch("Node", "cp-0", json!({"metadata": {"labels": {FAIL: null}}})).await;
    let retry = job_command(rig, "retry nodeupgradejob/bad-revert -o json").await.json();
    assert_has(
        text(&retry["metadata"]["annotations"]["phasegate.dev/rollout"]),
        &[&format!("waves: - concurrency: \"1\" selector: {}", of(1))],
    );
    assert_eq!(ended(rig, &retry).await["phase"], "Completed");
    for (node, version) in [("cp-0", "v1.15.0"), ("edge-0", "v7.0.0"), ("edge-1", "v1.14.0"), ("edge-4", BAD)] {
        assert_eq!(shown_version(rig, node).await, version, "{node}");
    }
    assert_has(&job_command(rig, "revert nodeupgradejob/bad --yes").await.failed(), &["bad-revert exists already"]);
    let again = job_command(rig, "revert nodeupgradejob/bad --yes --name again").await.failed();
    assert_has(&again, &["no node to take back", "bad-revert has taken it back already"]);

    // Once the later change is reverted, the node that it kept out can follow.
    assert_eq!(revert(rig, "configupdatejob/later").await["phase"], "Completed");
    assert_eq!(column(&revert(rig, "nodeupgradejob/bad --name rest").await, "nodeName"), ["edge-4"]);

    groups_that_are_written_by_hand_get_nothing_past_the_guards(rig).await;
}

async fn groups_that_are_written_by_hand_get_nothing_past_the_guards(rig: &Rig) {
    let uid = rig.get("Node", "edge-7").await["metadata"]["uid"].take();
    for (name, values, reason) in [
        ("banned", json!({"/spec/version": "v9.9.9"}), "that version is not cleared"),
        ("invalid", json!({"/spec/version": "v1/../x"}), "invalid version"),
        ("mistyped", json!({"/spec/version": 7}), "spec.version"),
        ("image", json!({"/spec/version": "v1.15.0", "/spec/image": "other/edge"}), "is no field in which"),
    ] {
        let groups = json!([{"values": values, "nodes": {"1": phasegate_api::revert::node_id(text(&uid))}}]);
        let mut forged = job(UPGRADE, name, json!({"version": "v1.15.0", "nodeNames": ["edge-7"]}));
        forged["metadata"]["annotations"] = json!({REVERT_GROUPS: groups.to_string()});
        assert_has(column(&run(rig, forged).await, "reason")[0], &[reason]);
    }
    assert_eq!(shown_version(rig, "edge-7").await, BAD);
}

#[tokio::test]
async fn real_agents_take_back_an_upgrade_and_a_config_change_from_what_they_have_kept() {
    const OLDER: &str = "v1.19.0";
    let rig = &Rig::start("node-upgrade,config-update").await;
    let names = ["kiln", "forge", "mill"];
    let (kiln, forge, mill) = tokio::join!(
        Node::with(rig, "kiln", json!({"keepJobs": 1})),
        Node::start(rig, "forge"),
        Node::start(rig, "mill")
    );
    for name in names {
        rig.patch("Node", name, json!({"metadata": {"labels": {EDGE.0: EDGE.1}}})).await;
    }
    let install_by_hand = async |node: &Node<'_>, version: &str| {
        std::fs::copy(node.file("beacon"), node.file("by-hand")).expect("the binary can be copied");
        node.write("by-hand", &beacon(version));
        std::fs::rename(node.file("by-hand"), node.file("beacon")).expect("the binary can be replaced");
        let mut restart = std::process::Command::new(node.file("beaconctl"));
        restart.arg("restart");
        crate::harness::run(restart, "").await.ok();
        eventually("the service to restart", async || node.running_version().await == version).await;
    };
    install_by_hand(&forge, OLDER).await;
    let spec = json!({"version": NEW, "image": "team/beacon", "nodeNames": names, "concurrency": 3});
    assert_eq!(run(rig, job(UPGRADE, "up", spec)).await["summary"]["succeeded"], 3);

    // No image has the earlier versions, and no Node shows this change.
    install_by_hand(&mill, "v1.22.0").await;
    kiln.write("data", "since");
    let status = revert(rig, "nodeupgradejob/up").await;
    assert_has(&status.to_string(), &["it runs v1.22.0, not v1.21.0"]);
    let running = [kiln.running_version().await, forge.running_version().await, mill.running_version().await];
    assert_eq!((running, kiln.read("data")), ([OLD, OLDER, "v1.22.0"].map(String::from), "since".into()), "{status:#}");

    let private = "site: only-forge-knows\n";
    forge.write("config.yaml", private);
    let spec = json!({"updateFields": {"site": "new", "added.key": "1"}, "nodeNames": names, "concurrency": 3});
    assert_eq!(run(rig, job(UPDATE, "set", spec)).await["summary"]["succeeded"], 3);
    let (updated, edited) = (kiln.read("config.yaml"), mill.read("config.yaml") + "edited: true\n");
    mill.write("config.yaml", &edited);

    // A job that names fewer paths than the guards would have to see changes nothing.
    let uid = rig.get(UPDATE, "set").await["metadata"]["uid"].take();
    let partial = job(UPDATE, "partial", json!({"updateFields": {"site": "[previous]"}, "nodeNames": ["kiln"]}));
    let partial = rig.apply_value(&annotated(partial, "undoes", text(&uid))).await;
    let own = format!("{JOB_UID}={}", text(&partial["metadata"]["uid"]));
    let has_failed = async || {
        let tasks = rig.list_labelled("NodeTask", &own).await;
        tasks.iter().any(|task| text(&task["status"]["reason"]).contains(r#"also set "added.key""#))
    };
    eventually("the agent to refuse", has_failed).await;
    eventually("the job to end", async || {
        phasegate_testbed::nodes::heartbeat(&rig.client(), "kiln", 10).await.expect("the Lease can be renewed");
        rig.get(UPDATE, "partial").await["status"]["phase"] == "Failure"
    })
    .await;
    assert_eq!(kiln.read("config.yaml"), updated);

    let status = revert(rig, "configupdatejob/set").await;
    assert_has(&status.to_string(), &["its config is not as the job to undo left it"]);
    assert_eq!([&kiln, &forge, &mill].map(|node| node.read("config.yaml")), [CONFIG, private, &edited], "{status:#}");
    assert!(!json!(rig.list("NodeTask").await).to_string().contains("only-forge-knows"));
    assert_eq!(revert(rig, "configupdatejob/set-revert").await["summary"]["succeeded"], 2);
    assert_eq!(kiln.read("config.yaml"), updated);

    // As many jobs as a node keeps can be taken back, one after another.
    let before = forge.read("config.yaml");
    for name in ["a", "b", "c"] {
        run(rig, job(UPDATE, name, json!({"updateFields": {"site": name}, "nodeNames": ["forge"]}))).await;
    }
    for name in ["c", "b", "a"] {
        assert_eq!(revert(rig, &format!("configupdatejob/{name}")).await["phase"], "Completed", "{name}");
    }
    assert_eq!(forge.read("config.yaml"), before);
}

#[tokio::test]
async fn a_control_plane_goes_back_only_after_its_workers_and_under_its_own_limits() {
    let rig = &Rig::start(PLUGINS).await;
    let _simulator = rig.spawn("simulate", &["dev", "simulate", "--delay", "0s"]);
    edge_nodes(rig, "cp", 2, &[("cp", ""), ("zone", "a")]).await;
    edge_nodes(rig, "edge", 2, &[("zone", "a")]).await;
    let up = job(UPGRADE, "up", json!({"version": BAD, "labelSelector": {}, "concurrency": 4}));
    run(rig, annotated(up, "rollout", "waves: [{selector: cp, concurrency: 1}, {selector: zone=a}]")).await;
    rig.set_node_ready("edge-0", false).await;

    let status = revert(rig, "nodeupgradejob/up").await;
    assert_has(text(&status["reason"]), &["1 of 2 nodes in wave 1"]);
    for (node, version) in [("edge-1", "v1.15.0"), ("cp-0", BAD), ("cp-1", BAD)] {
        assert_eq!(shown_version(rig, node).await, version, "{node}");
    }
}

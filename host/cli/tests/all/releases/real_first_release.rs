//! The programs of 0.1.0 and today's take turns on one cluster, as `docs/upgrading.md` describes.

use phasegate_testbed::Process;
use serde_json::{Value, json};

use crate::agent::node::{NEW, Node, OLD};
use crate::harness::{Release, Rig};
use crate::kubeedge::{UPDATE, UPGRADE, annotated, column, ended, job, run, text};

const NODES: [&str; 6] = ["edge-0", "edge-1", "edge-2", "edge-3", "edge-4", "edge-5"];

#[tokio::test]
#[ignore = "needs the first release"]
async fn a_cluster_in_mid_rollout_is_upgraded_host_first_and_agents_later_and_can_go_back() {
    let rig = &Rig::bare().await;
    let mut old_host = install_first_release(rig).await;
    rig.configure("node-upgrade", "settings: {maxUsagePercent: 100, eligibleNodes: kubernetes.io/os}").await;
    rig.configure("config-update", "settings: {eligibleNodes: kubernetes.io/os}").await;
    let mut nodes = Vec::new();
    for name in NODES {
        let mut node = Node::of_release(rig, name, json!({}), Release::First).await;
        node.heartbeats_with(&[OLD, NEW]);
        nodes.push(node);
    }

    // The first node ends under 0.1.0. The next three stop in mid-change, and the new version will fail on the last of those.
    nodes[3].write("config.yaml", "legacyMode: true\n");
    nodes[1..=3].iter().for_each(|node| node.write("hold-restart", ""));
    let spec = json!({"version": NEW, "image": "team/beacon", "nodeNames": NODES, "timeoutSeconds": 900});
    let policy = "{concurrency: 3, failureTolerance: 0.5, drain: {}, healthGate: {stableFor: 1s}}";
    let upgrade = rig.apply_value(&annotated(job(UPGRADE, "across", spec), "rollout", policy)).await;
    for node in &nodes[1..=3] {
        node.wait_for_file("held-restart").await;
    }
    assert_eq!(cordoned(rig).await, NODES[1..=3]);

    old_host.terminate().await.unwrap();
    rig.install("all").await;
    rig.start_host().await;
    rig.wait_for_plugins().await;

    // Two agents are replaced in mid-change and one before its turn. The others stay at 0.1.0 for now.
    for index in [2, 3, 5] {
        replace_agent(&mut nodes[index]);
    }
    nodes[1..=3].iter().for_each(|node| node.remove("hold-restart"));
    let status = ended(rig, &upgrade).await;
    assert_eq!(status["phase"], "Completed", "{status:#}");
    for (node, phase) in nodes.iter().zip(column(&status, "phase")) {
        let expected = if node.name == "edge-3" { ("Failure", OLD, 2) } else { ("Successful", NEW, 1) };
        assert_eq!((phase, node.running_version().await.as_str(), node.calls().len()), expected, "{}", node.name);
    }
    assert!(column(&status, "reason")[3].ends_with("legacyMode is no longer supported"), "{status:#}");
    assert_eq!((rig.list("NodeTask").await.len(), cordoned(rig).await.len()), (NODES.len(), 0));
    assert_eq!(outdated_agents(rig).await, ["edge-0", "edge-1", "edge-4"]);

    for index in [0, 1, 4] {
        replace_agent(&mut nodes[index]);
    }
    update_all(rig, &nodes, "forward").await;
    assert_eq!(outdated_agents(rig).await.len(), 0);

    // The host goes back, and the agents stay.
    for plugin in ["node-reboot", "node-command", "campaign"] {
        rig.phasegate(&["plugin", "remove", plugin]).await.ok();
    }
    rig.stop_host().await;
    let _old_host = install_first_release(rig).await;
    let records = rig.kubectl(&["get", "noderecords", "-o", "name"]).await.ok();
    let patch = ["patch", "--type", "merge", "-p", r#"{"spec":{"hasTasks":null}}"#];
    rig.kubectl(&Vec::from_iter(patch.into_iter().chain(records.lines()))).await.ok();
    update_all(rig, &nodes, "back").await;
}

/// Returns the host of 0.1.0, once it has loaded the plugins.
async fn install_first_release(rig: &Rig) -> Process {
    rig.phasegate_of(Release::First, &["install", "--plugins", "all", "--no-workloads"]).await.ok();
    let mut run = Release::First.phasegate(&["run", "--listen", "127.0.0.1:0"]);
    let host = rig.spawn_command("first-host", run.env("KUBECONFIG", rig.host_kubeconfig().await));
    rig.wait_for_plugins().await;
    host
}

fn replace_agent(node: &mut Node<'_>) {
    node.release = Release::Current;
    node.start_agent();
}

/// Runs a job that sets `site` in each node's config.
async fn update_all(rig: &Rig, nodes: &[Node<'_>], site: &str) {
    // An agent that was not woken would take the task only when its watch ends, after up to two minutes.
    let spec =
        json!({"nodeNames": NODES, "concurrency": NODES.len(), "timeoutSeconds": 45, "updateFields": {"site": site}});
    let status = run(rig, job(UPDATE, site, spec)).await;
    assert_eq!(column(&status, "phase"), ["Successful"; NODES.len()], "{status:#}");
    nodes.iter().for_each(|node| assert!(node.read("config.yaml").contains(site), "{}", node.name));
}

async fn cordoned(rig: &Rig) -> Vec<String> {
    let is_cordoned = |node: &&Value| node["spec"]["unschedulable"] == true;
    rig.list("Node").await.iter().filter(is_cordoned).map(|node| super::name(node).into()).collect()
}

async fn outdated_agents(rig: &Rig) -> Vec<String> {
    let list = rig.phasegate(&["node", "list", "-o", "json"]).await.json();
    let is_outdated = |node: &&Value| node["agent"]["state"] == "outdated";
    list["nodes"].as_array().unwrap().iter().filter(is_outdated).map(|node| text(&node["name"]).into()).collect()
}

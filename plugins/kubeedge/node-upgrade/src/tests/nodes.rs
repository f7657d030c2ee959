use kubeedge::testing::edge_node;
use phasegate_sdk::{Value, Verdict, json};

use super::job;
use crate::NodeUpgrade;

fn labelled(labels: Value) -> Value {
    let mut node = edge_node("kiln");
    node["metadata"]["labels"] = labels;
    node
}

fn reporting(version: &str) -> Value {
    let mut node = edge_node("kiln");
    node["status"]["nodeInfo"]["kubeletVersion"] = version.into();
    node
}

#[test]
fn only_the_edge_label_with_an_empty_value_makes_an_edge_node() {
    for settings in [json!({}), json!({"eligibleNodes": "node-role.kubernetes.io/edge="})] {
        let bench = job(json!({})).with_settings(settings);
        assert_eq!(bench.verdict(&edge_node("kiln")), Verdict::Accept);
        for labels in [json!({}), json!({"node-role.kubernetes.io/edge": "yes"})] {
            assert_eq!(bench.verdict(&labelled(labels)), Verdict::Reject("the node is not an edge node".into()));
        }
    }
}

#[test]
fn the_operator_chooses_which_nodes_are_eligible() {
    let bench = job(json!({})).with_settings(json!({"eligibleNodes": "fleet=shops"}));
    assert_eq!(bench.verdict(&labelled(json!({"fleet": "shops"}))), Verdict::Accept);
    let refusal = "the node does not match the setting eligibleNodes (fleet=shops)";
    assert_eq!(bench.verdict(&edge_node("kiln")), Verdict::Reject(refusal.into()));
    assert_eq!(bench.with_settings(json!({"eligibleNodes": ""})).verdict(&labelled(json!({}))), Verdict::Accept);
}

#[test]
fn bad_settings_refuse_the_load() {
    let pods =
        |upgrade| json!({"nodes": "", "toolsImage": "b", "backUp": ["b"], "upgrade": upgrade, "rollBack": ["r"]});
    for (settings, cause) in [
        (json!({"eligibleNodes": "a in ("}), "is not a label selector"),
        (json!({"eligableNodes": ""}), "eligableNodes"),
        (json!({"maxUsagePercent": 101}), "from 0 to 100"),
        (json!({"podSteps": {"nodes": ""}}), "toolsImage"),
        (json!({"podSteps": pods(json!([]))}), "podSteps.upgrade needs a command"),
    ] {
        let mut bench = job(json!({}));
        bench.scene.settings = settings;
        let error = bench.scene.check_settings::<NodeUpgrade>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_node_at_the_version_is_skipped_and_a_newer_one_may_be_downgraded() {
    let bench = job(json!({}));
    let skipped = Verdict::Skip("the node is already at version v2.4.1".into());
    assert_eq!(bench.verdict(&reporting("v1.31.2-kubeedge-v2.4.1")), skipped);
    assert_eq!(bench.verdict(&reporting("v1.31.2-kubeedge-v2.5.0")), Verdict::Accept);
    assert_eq!(bench.verdict(&reporting("")), Verdict::Accept);
}

#[test]
fn a_k3s_node_is_at_the_version_in_either_spelling() {
    for bench in [job(json!({"version": "v1.34.3-k3s1"})), job(json!({"version": "v1.34.3-k3s1"})).staged()] {
        let skipped = Verdict::Skip("the node is already at version v1.34.3-k3s1".into());
        assert_eq!(bench.verdict(&reporting("v1.34.3+k3s1")), skipped);
        assert_eq!(bench.verdict(&reporting("v1.34.2+k3s1")), Verdict::Accept);
    }
    let next_build = job(json!({"version": "v1.34.3-k3s2"})).staged();
    assert_eq!(next_build.verdict(&reporting("v1.34.3+k3s1")), Verdict::Accept);
}

#[test]
fn k3s_is_downgraded_only_if_the_job_asks_and_then_the_agent_is_told() {
    let (mut bench, node) = (job(json!({"version": "v1.33.9-k3s1"})), reporting("v1.34.3+k3s1"));
    let input = |bench: &super::Bench| json!(bench.steps("upgrade", &node)[3].run)["agent"]["input"].take();
    let refusal = "v1.33.9-k3s1 is lower than the node's v1.34.3+k3s1; \
        to downgrade k3s, annotate the job phasegate.dev/allow-downgrade=true";
    assert_eq!(bench.verdict(&node), Verdict::Reject(refusal.into()));
    assert_eq!(input(&bench), json!({"version": "v1.33.9-k3s1"}), "an agent of 0.1.0 takes no other key");

    bench.scene.patch(&bench.job, json!({"metadata": {"annotations": {"phasegate.dev/allow-downgrade": "true"}}}));
    assert_eq!(bench.verdict(&node), Verdict::Accept);
    assert_eq!(input(&bench), json!({"version": "v1.33.9-k3s1", "allowDowngrade": true}));
    assert_eq!(bench.staged().verdict(&node), Verdict::Accept);
}

#[test]
fn a_staged_job_takes_only_nodes_below_the_version() {
    for (target, reported, taken) in [
        ("v2.4.1", "v1.31.2-kubeedge-v2.4.0", true),
        ("v2.10.0", "v1.31.2-kubeedge-v2.9.0", true),
        ("v2.4.1", "v1.31.2-kubeedge-v2.4.1-beta.2", true),
        ("v2.4.1-beta.10", "v1.31.2-kubeedge-v2.4.1-beta.2", true),
        ("v1.34.3+k3s10", "v1.34.3+k3s9", true),
        ("v2.4.1", "v1.31.2-kubeedge-v2.4.1", false),
        ("v2.4.1", "v1.31.2-kubeedge-v2.10.0", false),
        ("v2.4.1", "v1.31.2-kubeedge-dev", false),
        ("v2.4.1", "v1.31.2", false),
        ("v1.34.3+k3s1", "v1.34.3+k3s1", false),
    ] {
        let verdict = job(json!({"version": target})).staged().verdict(&reporting(reported));
        assert_eq!(matches!(verdict, Verdict::Skip(_)), !taken, "{reported} to {target}: {verdict:?}");
    }
    let kubelets = job(json!({"version": "v1.32.0"})).staged().with_settings(json!({"eligibleNodes": ""}));
    assert_eq!(kubelets.verdict(&reporting("v1.31.2")), Verdict::Accept);
}

#[test]
fn a_staged_job_drops_other_unready_and_marked_nodes_but_tries_one_with_no_condition() {
    let bench = job(json!({})).staged();
    let (mut unready, mut marked, mut silent) = (edge_node("a"), edge_node("b"), edge_node("c"));
    unready["status"]["conditions"][0]["status"] = "Unknown".into();
    marked["metadata"]["labels"]["nodeupgradejob.operations.kubeedge.io/status"] = "".into();
    silent["status"]["conditions"] = json!([]);
    for node in [labelled(json!({})), unready, marked] {
        assert!(matches!(bench.verdict(&node), Verdict::Skip(_)), "{node}");
    }
    assert_eq!(bench.verdict(&silent), Verdict::Accept);
}

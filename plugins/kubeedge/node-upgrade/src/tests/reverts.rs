//! The job as the host shows it for one group of a revert's nodes.

use kubeedge::testing::{edge_node, upstream_entry};
use phasegate_sdk::{Value, Verdict, json};

use super::{Bench, job};

/// From `from` back to `to`. `undoes` is null if the upgrade's agent named no job.
fn revert(from: &str, to: &str, undoes: Value) -> Bench {
    let mut bench = job(json!({"version": to}));
    let annotations = json!({
        "phasegate.dev/from-version": from, "phasegate.dev/allow-downgrade": "true", "phasegate.dev/undoes": undoes,
    });
    bench.scene.patch(&bench.job, json!({"metadata": {"annotations": annotations}}));
    bench
}

fn showing(version: &str) -> Value {
    let mut node = edge_node("kiln");
    node["status"]["nodeInfo"]["kubeletVersion"] = version.into();
    node
}

fn inputs(bench: &Bench, node: &Value) -> Vec<Value> {
    bench.steps("upgrade", node).iter().map(|step| json!(step.run)["agent"]["input"].take()).collect()
}

#[test]
fn a_node_that_shows_another_version_is_skipped_unless_that_is_only_its_kubelets() {
    let bench = revert("v2.4.1", "v2.3.0", Value::Null);
    assert_eq!(bench.verdict(&showing("v1.31.2-kubeedge-v2.4.1")), Verdict::Accept);
    assert_eq!(bench.verdict(&showing("v1.31.2")), Verdict::Accept);
    let changed = Verdict::Skip("the node has changed since: it shows v2.5.0, not v2.4.1".into());
    assert_eq!(bench.verdict(&showing("v1.31.2-kubeedge-v2.5.0")), changed);
}

#[test]
fn the_agent_checks_the_version_and_uses_its_backup_and_one_of_the_first_release_gets_a_plain_upgrade() {
    let (bench, node) = (revert("v2.4.1", "v2.3.0", "uid".into()), showing("v1.31.2-kubeedge-v2.4.1"));
    assert!(bench.steps("upgrade", &node)[0].may_skip);
    let image = "kubeedge/installation-package:v2.3.0";
    let expected = [
        json!({"items": [], "version": "v2.4.1"}),
        json!({"image": image, "undoes": "uid", "version": "v2.3.0"}),
        json!({}),
        json!({"version": "v2.3.0", "allowDowngrade": true, "replaces": "v2.4.1"}),
    ];
    assert_eq!(inputs(&bench, &node)[..4], expected);

    let bench = revert("v2.4.1", "v2.3.0", Value::Null);
    assert!(!bench.steps("upgrade", &node)[0].may_skip);
    let expected = [json!({"items": []}), json!({"image": image}), json!({}), json!({"version": "v2.3.0"})];
    assert_eq!(inputs(&bench, &node)[..4], expected);
}

#[test]
fn k3s_goes_back_but_a_server_not_by_a_minor_version() {
    let mut node = showing("v1.34.3+k3s1");
    let [patch, minor] = ["v1.34.2+k3s1", "v1.33.9+k3s1"].map(|to| revert("v1.34.3-k3s1", to, Value::Null));
    assert_eq!(inputs(&patch, &node)[3]["allowDowngrade"], true);
    assert_eq!(minor.verdict(&node), Verdict::Accept);
    node["metadata"]["labels"]["node-role.kubernetes.io/control-plane"] = "true".into();
    assert_eq!(patch.verdict(&node), Verdict::Accept);
    assert!(matches!(minor.verdict(&node), Verdict::Reject(why) if why.contains("snapshot of its datastore")));
}

#[test]
fn a_pod_is_told_the_version_that_it_should_find() {
    let pods =
        json!({"nodes": "", "toolsImage": "busybox:musl", "backUp": ["/a"], "upgrade": ["/b"], "rollBack": ["/c"]});
    let bench = revert("v2.4.1", "v2.3.0", Value::Null).with_settings(json!({"podSteps": pods}));
    let upgrade = json!(bench.steps("upgrade", &edge_node("kiln"))[3].run);
    let expected = json!([{"name": "PHASEGATE_VERSION", "value": "v2.3.0"}, {"name": "PHASEGATE_FROM_VERSION", "value": "v2.4.1"}]);
    assert_eq!(upgrade["pod"]["spec"]["containers"][0]["env"], expected);
}

#[test]
fn an_upgrade_through_cloudcore_reports_its_versions_where_a_revert_reads_them() {
    let bench = job(json!({})).delivered();
    let upgrade = bench.steps("upgrade", &edge_node("kiln")).remove(1);
    let mut entry = upstream_entry("Successful", "Check=True BackUp=True Upgrade=True");
    entry["historicVersion"] = "v2.3.0".into();
    let output = bench.reading(&upgrade, entry, &showing("v1.31.2-kubeedge-v2.4.1"), false).output;
    assert_eq!([&output["previous"], &output["current"]], ["v2.3.0", "v2.4.1"]);
}

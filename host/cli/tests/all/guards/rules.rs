//! The guard `rules` on a real API server.

use serde_json::{Value, json};

use super::recipes::recipe;
use crate::harness::{Rig, eventually, repository, run};
use crate::kubeedge::{PRE_PULL, UPGRADE, edge_nodes, job};

const HOUSE_RULES: &str = r#"
appliesTo: ["*"]
settings:
  rules:
    - {name: cleared, job: "job.spec.version != 'v6.6.6'", message: that version is withdrawn}
    - {name: needed, job: "job.spec.version != 'v7.7.7'", otherwise: skip, message: nobody needs it}
    - {name: released, job: "!('hold' in job.metadata.labels)", otherwise: defer, message: it is on hold}
    - {name: pinned, node: "!('pinned' in node.metadata.labels)", otherwise: skip}
    - {name: own-team, node: "node.metadata.labels.team == 'shop'"}
"#;

async fn push(rig: &Rig, name: &str, config: &str) {
    let file = rig.write(&format!("{name}.yaml"), config);
    rig.phasegate(&["plugin", "push", "rules", "--name", name, "--config", &file, "--yes"]).await.ok();
    rig.plugin_ready(name).await;
}

fn upgrade(name: &str, version: &str, nodes: &[String]) -> Value {
    job(UPGRADE, name, json!({"version": version, "nodeNames": nodes, "failureTolerate": "0.5"}))
}

/// Runs `phasegate` until it has printed all these words.
async fn says(rig: &Rig, command: &str, words: &[&str]) {
    let poll = async || {
        let output = rig.phasegate(&command.split(' ').collect::<Vec<_>>()).await;
        if words.iter().all(|words| output.stdout.contains(words)) {
            Ok(())
        } else {
            Err(output.stdout + &output.stderr)
        }
    };
    eventually(&format!("`{command}` to say {words:?}"), poll).await;
}

async fn label(rig: &Rig, kind: &str, name: &str, labels: Value) {
    rig.patch(kind, name, json!({"metadata": {"labels": labels}})).await;
}

#[tokio::test]
async fn rules_reject_skip_and_defer_and_outlast_a_bad_edit() {
    let rig = &Rig::start("node-upgrade").await;
    push(rig, "house", HOUSE_RULES).await;
    rig.put_config("house", &HOUSE_RULES.replace("!= 'v6.6.6'", "!= != 1")).await;
    let refusal = rig.plugin_refused("house").await;
    assert!(refusal.starts_with("InvalidSettings") && refusal.contains("\"cleared\", line 1, column 21"), "{refusal}");

    rig.simulate("10ms");
    let nodes = edge_nodes(rig, "edge", 4, &[("team", "shop")]).await;
    rig.apply_value(&upgrade("withdrawn", "v6.6.6", &nodes)).await;
    let failed = rig.wait_for_phase(UPGRADE, "withdrawn", "Failure").await;
    assert!(failed["status"].to_string().contains("that version is withdrawn"), "{failed:#}");
    rig.apply_value(&upgrade("needless", "v7.7.7", &nodes)).await;
    rig.wait_for_phase(UPGRADE, "needless", "Completed").await;
    says(rig, "job status nodeupgradejob/needless", &["4 skipped", "nobody needs it"]).await;

    label(rig, "Node", "edge-1", json!({"pinned": "yes"})).await;
    label(rig, "Node", "edge-2", json!({"team": "bank"})).await;
    label(rig, "Node", "edge-3", json!({"team": null})).await;
    let mut held = upgrade("held", "v2.0.0", &nodes);
    held["metadata"]["labels"] = json!({"hold": "yes"});
    rig.apply_value(&held).await;
    says(rig, "job explain nodeupgradejob/held", &["rule \"released\": it is on hold (plugin house)"]).await;
    assert_eq!(rig.list("NodeTask").await, Vec::<Value>::new());

    label(rig, UPGRADE, "held", json!({"hold": null})).await;
    says(rig, "job status nodeupgradejob/held", &["1 succeeded", "1 skipped", "1 rejected", "1 pending"]).await;
    says(rig, "job explain nodeupgradejob/held", &["edge-3", "there is no key \"team\""]).await;
    label(rig, "Node", "edge-3", json!({"team": "shop"})).await;
    rig.wait_for_phase(UPGRADE, "held", "Completed").await;
}

#[tokio::test]
async fn a_job_starts_when_the_one_that_it_waits_for_has_completed() {
    let rig = &Rig::start("node-upgrade,image-prepull").await;
    push(rig, "in-order", &recipe("Wait for another job")).await;
    rig.simulate("10ms");
    let nodes = edge_nodes(rig, "edge", 1, &[]).await;
    let mut second = upgrade("second", "v2.0.0", &nodes);
    second["metadata"]["annotations"] = json!({"example.com/after": "first"});
    rig.apply_value(&second).await;
    says(rig, "job explain nodeupgradejob/second", &["has not completed (plugin in-order)"]).await;
    rig.apply_value(&job(PRE_PULL, "first", json!({"images": ["registry.example/app:1"], "nodeNames": nodes}))).await;
    rig.wait_for_phase(UPGRADE, "second", "Completed").await;
}

#[tokio::test]
async fn a_read_needs_a_grant_and_shows_no_sensitive_field_of_another_kind() {
    let rig = &Rig::start("node-upgrade,image-prepull").await;
    let rule = "get('operations.kubeedge.io/v1alpha2', 'NodeUpgradeJob', 'private').value().spec.imageDigestGatter.registryAPI.token";
    let config = |grants: Value| {
        let rules = json!([{"name": "nosy", "job": format!("job.spec[{rule}]"), "otherwise": "defer"}]);
        json!({"appliesTo": [PRE_PULL], "grants": {"resources": grants}, "settings": {"rules": rules}}).to_string()
    };
    push(rig, "nosy", &config(json!([]))).await;
    let nodes = edge_nodes(rig, "edge", 1, &[]).await;
    let mut private = upgrade("private", "v2.0.0", &["absent".into()]);
    private["spec"]["imageDigestGatter"] = json!({"registryAPI": {"host": "registry.example", "token": "hunter22"}});
    rig.apply_value(&private).await;
    rig.apply_value(&job(PRE_PULL, "pull", json!({"images": ["registry.example/app:1"], "nodeNames": nodes}))).await;
    says(rig, "job explain imageprepulljob/pull", &["asks to get NodeUpgradeJob", "grants do not allow"]).await;

    let grant = json!({"apiVersion": "operations.kubeedge.io/v1alpha2", "kind": UPGRADE, "verbs": ["get"]});
    push(rig, "nosy", &config(json!([grant]))).await;
    says(rig, "job explain imageprepulljob/pull", &["there is no key \"[redacted]\""]).await;
}

#[tokio::test]
async fn a_rule_is_tried_on_live_jobs_and_then_audited() {
    let rig = &Rig::start("node-upgrade").await;
    let nodes = edge_nodes(rig, "edge", 2, &[("team", "bank")]).await;
    rig.apply_value(&upgrade("live", "v2.0.0", &nodes)).await;
    rig.wait_for_list("NodeTask", |tasks| !tasks.is_empty()).await;
    let diff = run(rig.command(&["plugin", "diff", "rules", "--name", "house", "--config", "-"]), HOUSE_RULES).await;
    assert!(
        diff.stdout.contains("NodeUpgradeJob live, validate-nodes") && diff.stdout.contains("own-team"),
        "{diff:?}"
    );

    push(rig, "whole", &format!("mode: audit{HOUSE_RULES}")).await;
    push(rig, "single", &HOUSE_RULES.replace("name: own-team,", "name: own-team, mode: audit,")).await;
    rig.simulate("10ms");
    rig.wait_for_phase(UPGRADE, "live", "Completed").await;
    rig.wait_for_event("live", "guard \"whole\" would reject node edge-1: rule \"own-team\"").await;
    says(rig, "plugin logs single", &["audit: would reject node edge-1: rule \"own-team\""]).await;
}

#[tokio::test]
async fn a_rejected_job_without_nodes_is_held_until_it_is_mended() {
    let rig = &Rig::start("kuscia-job").await;
    rig.cluster.apply_crds(&repository("crds")).await.unwrap();
    push(rig, "teams", &recipe("Team ownership")).await;
    rig.kubectl(&["apply", "-f", repository("examples/jobs/kuscia-job.yaml").to_str().unwrap()]).await.ok();
    says(rig, "job explain kj/train -n cross-domain", &["the job is rejected: rule \"has-team\"", "(plugin teams)"])
        .await;
    assert_eq!(rig.get("KusciaJob", "cross-domain/train").await["status"], Value::Null);
    label(rig, "KusciaJob", "cross-domain/train", json!({"team": "shop"})).await;
    rig.wait_for_phase("KusciaJob", "cross-domain/train", "Running").await;
}

#[tokio::test]
async fn a_read_that_could_never_find_anything_holds_the_job() {
    let rig = Rig::start("node-upgrade").await;
    rig.simulate("10ms");
    let config = |group: &str, kind: &str, rule: &str| {
        let grants = json!({"resources": [{"apiVersion": group, "kind": kind, "verbs": ["get", "list"]}]});
        let rules = [json!({"name": "none", "job": rule, "otherwise": "defer"})];
        json!({"appliesTo": ["*"], "grants": grants, "settings": {"rules": rules}}).to_string()
    };
    let nodes = edge_nodes(&rig, "edge", 1, &[]).await;
    for (group, kind, rule, cause) in [
        ("v1", "ConfigMap", "!get('v1', 'ConfigMap', 'stop').hasValue()", "the read names no namespace"),
        ("v1", "Node", "!get('v1', 'Node', 'default', 'edge-0').hasValue()", "has no namespace"),
        ("a.example/v1", "Backup", "list('a.example/v1', 'Backup') == []", "has no kind Backup in a.example/v1"),
    ] {
        push(&rig, "house", &config(group, kind, rule)).await;
        rig.apply_value(&upgrade(&kind.to_lowercase(), "v9.0.0", &nodes)).await;
        says(&rig, &format!("job explain nodeupgradejob/{}", kind.to_lowercase()), &[cause]).await;
        assert!(rig.list("NodeTask").await.is_empty());
        if kind != "Backup" {
            rig.delete(UPGRADE, &kind.to_lowercase()).await;
            rig.wait_gone(UPGRADE, &kind.to_lowercase()).await;
        }
    }
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    rig.apply_value(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "backups.a.example"},
        "spec": {"group": "a.example", "scope": "Cluster", "names": {"kind": "Backup", "plural": "backups"}, "versions": [version]},
    }))
    .await;
    rig.wait_for_phase(UPGRADE, "backup", "Completed").await;
}

#[tokio::test]
async fn a_push_that_would_leave_jobs_unguarded_or_waiting_says_so() {
    let rig = Rig::start("node-upgrade").await;
    let run = async |verb: &str, guard: &str, config: &str| {
        rig.phasegate(&["plugin", verb, guard, "--name", "house", "--config", &rig.write("house.yaml", config)]).await
    };
    let misspelt = "appliesTo has NodeUpgradeJobs, which no plugin serves (did you mean NodeUpgradeJob.operations";
    for verb in ["diff", "push"] {
        let output = run(verb, "rules", "appliesTo: [NodeUpgradeJobs]").await;
        assert!(output.stderr.contains(misspelt), "{output:?}");
    }
    says(&rig, "plugin list", &[misspelt]).await;
    assert_eq!(run("push", "rules", "appliesTo: [NodeUpgradeJob]").await.stderr, "");

    rig.configure("node-upgrade", "requires: [house]").await;
    for (guard, config, loss) in [
        ("change-freeze", "appliesTo: ['*']", "its component, the bundled guard rules"),
        ("rules", "{appliesTo: ['*'], mode: audit}", "the jobs of node-upgrade, which requires it, would wait"),
    ] {
        let output = run("push", guard, config).await;
        assert!(output.stdout.contains(loss), "{output:?}");
        assert!(output.failed().contains("pass --yes"));
    }
}

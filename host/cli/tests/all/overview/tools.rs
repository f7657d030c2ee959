//! The shipped alerts and dashboard, on a real Prometheus that scrapes a real host.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::collections::BTreeSet;
use std::process::Command;

use phasegate_api::names::label;
use phasegate_api::yaml;
use phasegate_testbed::Port;
use serde_json::{Value, json};

use super::{break_node, edge_nodes, says, upgrade};
use crate::harness::{Rig, eventually, repository, tool};

fn file(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

async fn query(port: &Port, query: &str) -> Vec<Value> {
    let mut url = reqwest::Url::parse(&format!("http://{port}/api/v1/query")).unwrap();
    url.query_pairs_mut().append_pair("query", query);
    let response = reqwest::Client::builder().no_proxy().build().unwrap().get(url).send().await.unwrap();
    let answer: Value = response.json().await.unwrap_or_default();
    answer["data"]["result"].as_array().cloned().unwrap_or_default()
}

/// An alert counts from the moment that its condition holds. `promtool` tests how long each then waits.
async fn raises(port: &Port, alerts: &[&str]) {
    eventually(&format!("the alerts {alerts:?}"), async || {
        let raised = query(port, "ALERTS").await;
        let raised: BTreeSet<_> =
            raised.iter().filter_map(|it| it["metric"]["alertname"].as_str()?.strip_prefix("Phasegate")).collect();
        if alerts.iter().all(|alert| raised.contains(alert)) { Ok(()) } else { Err(format!("{raised:?}")) }
    })
    .await;
}

#[test]
fn each_alert_links_to_its_own_entry_in_the_manual() {
    let rules: Value = yaml::one(file("deploy/monitoring/alerts.yaml")).unwrap();
    for rule in rules["groups"][0]["rules"].as_array().unwrap() {
        let (name, link) = (rule["alert"].as_str().unwrap(), rule["annotations"]["runbook_url"].as_str().unwrap());
        let (page, anchor) = link.split_once('#').unwrap();
        assert!(anchor == name.to_lowercase() && file(page).contains(&format!("\n### {name}\n")), "{link}");
    }
}

#[tokio::test]
#[ignore = "needs tools"]
async fn each_trouble_has_an_event_and_an_alert_and_each_panel_has_data() {
    let (rig, port) = (Rig::start("node-upgrade").await, Port::reserve().unwrap());
    let config = json!({
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [repository("deploy/monitoring/alerts.yaml")],
        "scrape_configs": [{"job_name": "phasegate", "static_configs": [{"targets": [rig.host_url().replace("http://", "")]}]}],
    });
    let mut command = Command::new(tool("prometheus"));
    command.args([
        "--config.file",
        &rig.write("prometheus.json", config.to_string()),
        "--web.listen-address",
        &port.to_string(),
    ]);
    let mut prometheus =
        rig.spawn_command("prometheus", command.arg("--storage.tsdb.path").arg(rig.dir().join("tsdb")));
    prometheus.wait_for_port(&port).await.unwrap();
    rig.simulate("0s");
    let (good, bad) =
        (edge_nodes(&rig, "good", 4, &[]).await, edge_nodes(&rig, "bad", 1, &[(label::SIMULATE_FAIL, "Check")]).await);
    let (mute, down) = (edge_nodes(&rig, "mute", 1, &[(label::SIMULATE_SILENT, "true")]).await, &good[2..3]);
    rig.set_node_ready(&down[0], false).await;
    rig.apply_value(&upgrade("unheard", "v1.21.0", &mute, "timeout: 24s")).await;
    rig.apply_value(&upgrade("staged", "v1.21.0", &good[..2], "canary: {approval: true}")).await;
    rig.apply_value(&upgrade("stuck", "v1.21.0", down, "{unavailable: wait, stallAfter: 1s}")).await;
    rig.apply_value(&upgrade("unsigned", "v1.21.0", &good[1..2], "approvers: {}")).await;
    eventually("a first scrape", async || !query(&port, "phasegate_job_failures_total").await.is_empty()).await;
    rig.apply_value(&upgrade("doomed", "v1.21.0", &bad, "")).await;
    break_node(&rig, &good[3], "none").await;
    rig.put_config(
        "node-upgrade",
        "grants: {actions: [check, fetch, backup, upgrade, rollback, confirm]}\nnonsense: true",
    )
    .await;

    raises(&port, &["JobNeedsApproval", "JobStalled", "JobNeedsRepair", "JobFailed"]).await;
    raises(&port, &["NodeBroken", "PluginRefused", "AgentSilent"]).await;
    for (about, reason) in [
        ("staged", "NeedsApproval"),
        ("stuck", "Stalled"),
        ("unsigned", "NeedsRepair: the job needs an approver other than its author"),
        ("doomed", "JobFailed"),
        ("mute-0", "AgentSilent"),
        ("node-upgrade", "nonsense"),
    ] {
        rig.wait_for_event(about, reason).await;
    }
    says(
        &rig,
        "status",
        &["stuck: it makes no progress: good-2", "the agent does not answer on mute-0", "was refused"],
    )
    .await;

    let dashboard: Value =
        serde_json::from_str(&file("deploy/monitoring/dashboard.json").replace("$__rate_interval", "1m")).unwrap();
    for panel in dashboard["panels"].as_array().unwrap() {
        // No call has failed here, so that panel is asked for the others.
        let expression = panel["targets"][0]["expr"].as_str().unwrap().replace("result!~", "result=~");
        eventually(&format!("data for {}", panel["title"]), async || !query(&port, &expression).await.is_empty()).await;
    }
    rig.kill_host();
    raises(&port, &["NoLeader"]).await;
    let long_ago = json!({"spec": {"holderIdentity": null, "renewTime": "2020-01-01T00:00:00.000000Z"}});
    rig.patch("Lease", crate::harness::LEASE, long_ago).await;
    let _next = rig.spawn_host("next", &rig.host_kubeconfig().await, &[]).await;
    rig.wait_for_event("phasegate", "NoLeader: no host has led since 2020").await;
}

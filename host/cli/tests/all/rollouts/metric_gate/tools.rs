//! `metric-gate` with the real Prometheus, behind TLS, a password and a path prefix.

use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use parking_lot::Mutex;
use phasegate_api::yaml;
use phasegate_testbed::{Port, Process};
use serde_json::{Value, json};

use super::super::{Job, edge_nodes, text};
use super::{Server, push, put_secret, serve, start, subscriptions};
use crate::harness::{Rig, eventually, tool};

const PASSWORD: &str = "correct horse battery";
const PASSWORD_HASH: &str = "$2b$04$VYTdHKfh3E1m7C10PVsNIuGbfhs5mFa2swcD/KPPxdIdr0YQyGIeS";

/// A Prometheus that scrapes what the test exposes, and has two alerts.
struct Prometheus {
    /// The keys of a source that reaches it.
    source: String,
    exposed: Arc<Mutex<String>>,
    process: Process,
    _parts: (Server, Port),
}

impl Prometheus {
    async fn start(rig: &Rig) -> Self {
        let (exposed, port) = (Arc::<Mutex<String>>::default(), Port::reserve().unwrap());
        let page = exposed.clone();
        let exporter = serve(Router::new().fallback(async move || page.lock().clone())).await;
        let rules = json!({"groups": [{"name": "test", "rules": [
            {"alert": "Watchdog", "expr": "vector(1)", "labels": {"severity": "none"}},
            {"alert": "DiskFull", "expr": "disk_full == 1", "labels": {"severity": "critical"}},
        ]}]});
        let config = json!({
            "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
            "rule_files": [rig.write("rules.json", rules.to_string())],
            "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": [exporter.address]}]}],
        });
        // The API server's certificate is good for any server on loopback.
        let web = json!({
            "tls_server_config": {"cert_file": rig.dir().join("server.crt"), "key_file": rig.dir().join("server.key")},
            "basic_auth_users": {"phasegate": PASSWORD_HASH},
        });
        let mut command = Command::new(tool("prometheus"));
        command.args(["--config.file", &rig.write("prometheus.json", config.to_string())]);
        command.args(["--web.config.file", &rig.write("web.json", web.to_string())]);
        command.args(["--web.listen-address", &port.to_string(), "--web.route-prefix", "/prom"]);
        command.arg("--storage.tsdb.path").arg(rig.dir().join("tsdb"));
        let mut process = rig.spawn_command("prometheus", &mut command);
        process.wait_for_port(&port).await.unwrap();

        put_secret(rig, json!({"username": "phasegate", "password": PASSWORD})).await;
        let ca = json!(std::fs::read_to_string(rig.dir().join("ca.crt")).unwrap());
        let source = format!("url: 'https://{port}/prom', secret: login, ca: {ca}");
        Self { source, exposed, process, _parts: (exporter, port) }
    }

    fn expose(&self, lines: &[&str]) {
        *self.exposed.lock() = lines.iter().map(|line| format!("{line}\n")).collect();
    }
}

#[tokio::test]
#[ignore = "needs tools"]
async fn only_a_value_within_bounds_lets_a_job_pass() {
    let rig = start().await;
    let mut prometheus = Prometheus::start(&rig).await;
    push(&rig, &prometheus.source, "{name: errors, query: 'sum(errors', max: 0.01}").await;
    let nodes = edge_nodes(&rig, "edge", 1, &[]).await;
    let job = Job::start(&rig, "job", &nodes, "").await;
    job.waits_for("check errors: source prometheus refused the query: invalid parameter \"query\": 1:11: parse error")
        .await;

    push(&rig, &prometheus.source, "{name: errors, query: 'scalar(errors)', max: 0.01, for: 1m}").await;
    job.waits_for("put a scalar in vector()").await;

    let check = "{name: errors, query: 'sum(errors) # of all pods', max: 0.01, for: 3s}";
    push(&rig, prometheus.source.split(", ca:").next().unwrap(), check).await;
    job.waits_for("invalid peer certificate").await;
    push(&rig, &prometheus.source, check).await;
    job.waits_for("check errors: no data").await;
    prometheus.expose(&["errors NaN"]);
    job.waits_for("check errors: the value is NaN").await;
    prometheus.expose(&["errors 0.034"]);
    job.explains(&["health", "check errors: 0.034 is above max 0.01"]).await;
    assert!(job.own("NodeTask").await.is_empty());

    prometheus.expose(&["errors 0.002"]);
    let since = Instant::now();
    job.ends("Completed").await;
    assert!(since.elapsed() >= Duration::from_secs(3), "the check held for only {:?}", since.elapsed());

    prometheus.process.kill();
    eventually("the last good answer to be dropped", async || subscriptions(&rig).await == 0).await;
    let next = Job::start(&rig, "next", &edge_nodes(&rig, "late", 1, &[]).await, "").await;
    next.waits_for("source prometheus failed: cannot reach it: Connection refused").await;
}

#[tokio::test]
#[ignore = "needs tools"]
async fn a_check_for_each_node_defers_only_the_nodes_that_fail_it() {
    let rig = start().await;
    let prometheus = Prometheus::start(&rig).await;
    for (name, check) in [
        ("exact", "query: 'load{node=$node}'"),
        // Unless its dot is escaped, the name a.pattern-0 matches the loaded a-pattern-0 too.
        ("pattern", "query: 'load{node=~\"$node(:.*)?\"}'"),
        ("label", "query: load, nodeLabel: node"),
    ] {
        let nodes = edge_nodes(&rig, &format!("a.{name}"), 3, &[]).await;
        let load = |node: &str, load: u8| format!("load{{node=\"{node}\"}} {load}");
        prometheus.expose(&[&load(&nodes[0], 1), &load(&nodes[1], 9), &load(&format!("a-{name}-0"), 9)]);
        push(&rig, &prometheus.source, &format!("{{name: load, {check}, max: 8}}")).await;
        let job = Job::start(&rig, name, &nodes, "concurrency: 3").await;
        job.task_in(&nodes[0], "Succeeded").await;
        assert_eq!(job.waits_for("check load: 9 is above max 8").await["subject"], nodes[1]);
        assert_eq!(job.waits_for("check load: no data").await["subject"], nodes[2]);
        assert_eq!(job.own("NodeTask").await.len(), 1);

        prometheus.expose(&[&load(&nodes[1], 2), &load(&nodes[2], 2)]);
        job.ends("Completed").await;
    }
}

#[tokio::test]
#[ignore = "needs tools"]
async fn a_soak_counts_only_while_the_canary_is_well() {
    let rig = start().await;
    let (prometheus, nodes) = (Prometheus::start(&rig).await, edge_nodes(&rig, "edge", 2, &[]).await);
    let expose =
        |canary: u8| prometheus.expose(&[&format!("load{{node=\"edge-0\"}} {canary}"), "load{node=\"edge-1\"} 1"]);
    expose(1);
    let check = "{name: load, query: load, nodeLabel: node, max: 8}";
    push(&rig, &prometheus.source, check).await;
    let job = Job::start(&rig, "job", &nodes, "canary: {nodes: 1, soak: 15s}").await;
    job.waits_for("if their checks keep passing").await;
    expose(9);
    job.explains(&["the canaries' soak stands still", "node edge-0: check load: 9 is above max 8"]).await;

    // Taking the guard away does not end the soak, if the kind requires it.
    rig.configure("node-upgrade", "requires: [health]").await;
    rig.phasegate(&["plugin", "remove", "health", "--yes"]).await.ok();
    job.explains(&["the canaries' soak stands still", "requires guard \"health\""]).await;
    push(&rig, &prometheus.source, check).await;

    // A new host finds the soak as it was left.
    rig.start_host().await;
    let status = job.rollout(|_| true).await["status"].take();
    let soaked = status["soaked"].as_str().unwrap_or("0s").parse::<phasegate_contract::Duration>().unwrap().to_std();
    expose(1);
    let since = Instant::now();
    job.task(&nodes[1], |_| true).await;
    assert!(since.elapsed() + soaked >= Duration::from_secs(15), "{soaked:?} and then {:?}", since.elapsed());
    assert_eq!(text(&job.ends("Completed").await["soaked"]), "15s");
}

/// The checks of the recipe under this heading, as YAML entries.
fn checks_of(heading: &str) -> String {
    let config: Value = yaml::one(crate::guards::recipes::recipe(heading)).unwrap();
    config["settings"]["checks"].as_array().unwrap().iter().map(|check| format!("{check},")).collect()
}

#[tokio::test]
#[ignore = "needs tools"]
async fn the_recipes_for_alerts_and_for_an_error_budget_hold_and_release() {
    let rig = start().await;
    let prometheus = Prometheus::start(&rig).await;
    prometheus.expose(&["disk_full 1"]);
    push(&rig, &prometheus.source, &checks_of("Alerts firing")).await;
    // Until the first scrape no alert fires, and a job would pass.
    let manifest = rig.write("job.json", Job::manifest("alerts", &edge_nodes(&rig, "a", 1, &[]).await, "").to_string());
    let is_firing = async || rig.phasegate(&["job", "plan", "-f", &manifest]).await.ok().contains("firing: DiskFull");
    eventually("the alert to fire", is_firing).await;
    let job = Job::start(&rig, "alerts", &["a-0".into()], "").await;
    job.waits_for("firing: DiskFull").await;
    prometheus.expose(&["disk_full 0"]);
    job.ends("Completed").await;

    let requests = |good: u32, bad: u32| {
        let line = |code, count| format!("http_requests_total{{code=\"{code}\"}} {count}");
        prometheus.expose(&[&line(200, good), &line(500, bad)]);
    };
    requests(0, 0);
    push(&rig, &prometheus.source, &checks_of("Error budget")).await;
    let job = Job::start(&rig, "budget", &edge_nodes(&rig, "b", 1, &[]).await, "").await;
    job.waits_for("the value is NaN").await;
    requests(1000, 10);
    job.waits_for("is below min").await;
    requests(1_000_000, 10);
    job.ends("Completed").await;
}

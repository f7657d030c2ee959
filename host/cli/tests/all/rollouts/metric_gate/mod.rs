//! `metric-gate` and the sources that it reads, on a real API server.

mod sources;
mod tools;

use axum::Router;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::harness::{Output, Rig, SYSTEM, phasegate, repository, run};

/// An HTTP server on loopback, until it is dropped.
struct Server {
    address: String,
    _task: AbortOnDropHandle<()>,
}

async fn serve(routes: Router) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let task = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
    Server { address, _task: AbortOnDropHandle::new(task) }
}

async fn start() -> Rig {
    let rig = Rig::start("node-upgrade").await;
    rig.simulate("50ms");
    rig
}

async fn try_push(rig: &Rig, config: &str, more: &[&str]) -> Output {
    let file = rig.write("health.yaml", config);
    rig.phasegate(&[&["plugin", "push", "metric-gate", "--name", "health", "--config", &file], more].concat()).await
}

/// Loads the copy `health`, with the source `prometheus` and these checks.
async fn push(rig: &Rig, source: &str, checks: &str) {
    try_push(rig, &config(source, checks), &["--yes"]).await.ok();
}

fn config(source: &str, checks: &str) -> String {
    format!("appliesTo: ['*']\nsources:\n  prometheus: {{interval: 1s, {source}}}\nsettings:\n  checks: [{checks}]\n")
}

async fn put_secret(rig: &Rig, data: serde_json::Value) {
    let metadata = json!({"name": "login", "namespace": SYSTEM});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})).await;
}

/// How many distinct requests the host keeps fetching.
async fn subscriptions(rig: &Rig) -> usize {
    let page = rig.host_page("/metrics").await.1;
    let counts = page.lines().filter(|line| line.starts_with("phasegate_source_subscriptions{"));
    counts.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

#[tokio::test]
async fn the_guards_own_cases_pass() {
    let cases = repository("plugins/guards/metric-gate/cases").display().to_string();
    run(phasegate(&["plugin", "test", "--plugin", "metric-gate", &cases]), "").await.ok();
}

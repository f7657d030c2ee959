//! What the host does with a source that misbehaves in ways that a real Prometheus cannot be made to.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use serde_json::json;

use super::super::{Job, edge_nodes};
use super::{Server, config, push, put_secret, serve, start, subscriptions, try_push};
use crate::harness::{Rig, eventually};

const CHECK: &str = "{name: errors, query: errors, max: 1}";
const TOKEN: &str = "the-first-token-of-two";
const NEXT_TOKEN: &str = "the-second-token-of-two";

type Paths = Arc<Mutex<Vec<String>>>;

/// Each folder behaves as its name says. The server notes the path of every request.
async fn source() -> (Server, Paths) {
    async fn answer(State(paths): State<Paths>, uri: Uri, headers: HeaderMap) -> Response {
        let path = uri.path().to_owned();
        paths.lock().push(path.clone());
        let value = |value: &str| {
            json!({"status": "success", "data": {"resultType": "scalar", "result": [0, value]}})
                .to_string()
                .into_response()
        };
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        let login = header(header::AUTHORIZATION.as_str());
        match path.trim_end_matches("/api/v1/query") {
            "/high" | "/moved/here" => value("7"),
            "/low" => value("0"),
            "/moved" => Redirect::temporary("/moved/here").into_response(),
            "/escapes" => Redirect::temporary("/escapes-too/api/v1/query").into_response(),
            "/loops" => Redirect::temporary(&path).into_response(),
            "/huge" => " ".repeat(2048).into_response(),
            "/private" if login == format!("Bearer {NEXT_TOKEN}") && header("x-scope-orgid") == "edge" => value("0"),
            "/private" => (StatusCode::UNAUTHORIZED, format!("{login} is not known")).into_response(),
            _ => std::future::pending().await,
        }
    }
    let paths = Paths::default();
    (serve(Router::new().fallback(answer).with_state(paths.clone())).await, paths)
}

#[tokio::test]
async fn a_source_stays_within_its_url_and_its_limits() {
    let (rig, (server, paths)) = (start().await, source().await);
    let at = |folder: &str| format!("url: 'http://{}/{folder}'", server.address);
    push(&rig, &at("moved"), CHECK).await;
    let job = Job::start(&rig, "job", &edge_nodes(&rig, "edge", 3, &[]).await, "").await;
    job.waits_for("check errors: 7 is above max 1").await;

    for (source, cause) in [
        (at("escapes"), "redirects to a place outside its url"),
        (at("loops"), "redirects more than 5 times"),
        (at("huge") + ", maxResponseBytes: 1Ki", "over the limit of 1Ki (maxResponseBytes)"),
        (at("mute") + ", timeout: 200ms", "no answer within 200ms"),
    ] {
        push(&rig, &source, CHECK).await;
        job.waits_for(cause).await;
    }
    assert!(paths.lock().iter().all(|path| !path.starts_with("/escapes-too")));
    assert!(job.own("NodeTask").await.is_empty());

    // Room for one request serves three nodes, as each request is dropped once its node has passed.
    push(&rig, &(at("low") + ", maxRequests: 1"), "{name: load, query: 'load{node=$node}', max: 1}").await;
    job.waits_for("1 distinct requests are in use, which is the limit (maxRequests)").await;
    job.ends("Completed").await;
}

#[tokio::test]
async fn jobs_share_a_request_and_a_mute_source_delays_no_other_kind() {
    let (rig, (server, _)) = (Rig::start("node-upgrade,config-update").await, source().await);
    rig.simulate("50ms");
    let guard = config(&format!("url: 'http://{}/mute', timeout: 2m", server.address), CHECK);
    try_push(&rig, &guard.replace("'*'", "NodeUpgradeJob"), &["--yes"]).await.ok();
    let nodes = edge_nodes(&rig, "edge", 1, &[]).await;
    let jobs = [Job::start(&rig, "one", &nodes, "").await, Job::start(&rig, "two", &nodes, "").await];
    for job in &jobs {
        job.waits_for("source prometheus has not answered yet").await;
    }
    assert_eq!(subscriptions(&rig).await, 1);
    let mut other = Job::manifest("other", &nodes, "");
    other["kind"] = "ConfigUpdateJob".into();
    other["spec"] = json!({"nodeNames": nodes, "updateFields": {"modules.edgeStream.enable": "true"}});
    Job::create(&rig, other).await.ends("Completed").await;
}

#[tokio::test]
async fn credentials_follow_their_secret_and_show_nowhere() {
    let (rig, (server, _)) = (start().await, source().await);
    let source = format!("url: 'http://{}/private', secret: login, headers: {{X-Scope-OrgID: edge}}", server.address);
    push(&rig, &source, CHECK).await;
    let job = Job::start(&rig, "job", &edge_nodes(&rig, "edge", 1, &[]).await, "").await;
    job.waits_for("Secret phasegate-system/login does not exist").await;

    put_secret(&rig, json!({"token": TOKEN})).await;
    let said = job.explains(&["HTTP 401", "is not known"]).await;
    let record = ["job", "explain", "nodeupgradejob/job", "--plugin", "health", "--record", "-"];
    let record = rig.phasegate(&record).await.ok();
    assert!(record.contains("is not known") && !record.contains(&server.address), "{record}");
    let cases = rig.write("recorded.yaml", &record);
    rig.phasegate(&["plugin", "test", "--plugin", "metric-gate", &cases]).await.ok();

    put_secret(&rig, json!({"token": format!("{NEXT_TOKEN}\n")})).await;
    job.ends("Completed").await;
    for text in [said, record, rig.host_log(), rig.events("job").await.concat()] {
        assert!(!text.contains("token-of-two"), "{text}");
    }
    eventually("the request to be dropped", async || subscriptions(&rig).await == 0).await;
}

#[tokio::test]
async fn a_change_of_sources_is_shown_and_confirmed_and_can_be_tried_first() {
    let (rig, (server, _)) = (start().await, source().await);
    let [low, high] = ["low", "high"].map(|folder| format!("http://{}/{folder}", server.address));
    let at = |url: &str| config(&format!("url: '{url}'"), CHECK);
    let asked = try_push(&rig, &at(&high), &[]).await;
    assert!(asked.stdout.contains(&format!("+ read source prometheus at {high} every 1s")), "{}", asked.stdout);
    assert!(asked.failed().contains("pass --yes"));
    try_push(&rig, &at(&high), &["--yes"]).await.ok();
    try_push(&rig, &at(&high).replace("max: 1", "max: 2"), &[]).await.ok();
    let asked = try_push(&rig, &at(&low), &[]).await;
    assert!(asked.stdout.contains(&format!("- read source prometheus at {high}")), "{}", asked.stdout);
    assert!(asked.failed().contains("pass --yes"));

    let nodes = edge_nodes(&rig, "edge", 1, &[]).await;
    let manifest = rig.write("job.json", Job::manifest("job", &nodes, "").to_string());
    let plan = async |more: &[&str]| rig.phasegate(&[&["job", "plan", "-f", &manifest], more].concat()).await.ok();
    assert!(plan(&[]).await.contains("check errors: 7 is above max 2"));
    assert!(!plan(&["--source", &format!("prometheus={low}")]).await.contains("check errors"));

    Job::start(&rig, "job", &nodes, "").await.waits_for("above max 2").await;
    let candidate = rig.write("candidate.yaml", at(&low));
    let diff = rig.phasegate(&["plugin", "diff", "--name", "health", "--config", &candidate]).await;
    let shown = [&format!("+ read source prometheus at {low}"), "7 is above max 2", "passage: open"];
    assert!(diff.code == Some(1) && shown.iter().all(|words| diff.stdout.contains(words)), "{}", diff.stdout);
}

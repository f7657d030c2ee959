//! Plans that may not or cannot run, and channels. Each cause is in the Plan's conditions, and no node changes.

use std::sync::Arc;

use axum::extract::Path;
use axum::http::StatusCode;
use parking_lot::Mutex;
use serde_json::json;

use super::*;

#[tokio::test]
async fn what_cannot_run_is_refused_by_name() {
    let rig = &start(Setup::default()).await;
    rig.configure(
        "upgrade-plan",
        "grants: {secrets: [system-upgrade/ours], podImages: [registry.example/*], nodeLabels: [plan.*]}",
    )
    .await;
    pool(rig, "bad", 1).await;
    for (changes, name, words) in [
        ("serviceAccountName: admin", "Validated", "not granted system-upgrade/admin for spec.serviceAccountName"),
        ("secrets: [{name: theirs, path: ''}]", "Validated", "system-upgrade/theirs for spec.secrets"),
        ("upgrade: {envFrom: [{secretRef: {name: theirs}}]}", "Validated", "system-upgrade/theirs for spec.upgrade"),
        ("prepare: {image: mine}", "Validated", "mine:v1-k3s1 for spec.prepare.image"),
        ("postCompleteLabels: {node-role.kubernetes.io/etcd: ''}", "Validated", "grants.nodeLabels"),
        ("postCompleteLabels: {plan.a/b: 'no way'}", "Validated", "spec.postCompleteLabels"),
        ("postCompleteDelay: -5s", "Validated", "spec.postCompleteDelay"),
        ("drain: {ignoreDaemonSets: false}", "Validated", "spec.drain.ignoreDaemonSets"),
        ("drain: {deleteLocalData: true, deleteEmptydirData: true}", "Validated", "both deleteLocalData"),
        ("drain: {timeout: 300}", "Validated", "write \"300s\""),
        ("nodeSelector: {matchLabel: {a: b}}", "Validated", "matchLabel"),
        ("window: {days: [monday], startTime: noon, endTime: 1pm}", "Validated", "spec.window.startTime"),
        (
            "window: {days: [monday], startTime: 9am, endTime: 1pm, timeZone: Mars}",
            "Validated",
            "\"Mars\" is not known",
        ),
        ("version: null", "LatestResolved", "needs spec.version or spec.channel"),
        ("version: 'a b'", "LatestResolved", "cannot be a label's value"),
        ("{version: null, channel: 'http://127.0.0.1:1/stable'}", "LatestResolved", "under none of the `sources`"),
        ("concurrency: null", "Complete", "spec.concurrency is 0 or missing"),
    ] {
        rig.apply_value(&plan("bad", changes)).await;
        let stored = shows(rig, "bad", name, words).await;
        assert_eq!([&condition(&stored, name)["status"], &condition(&stored, "Complete")["status"]], ["False"; 2]);
    }
    for namespace in ["default", crate::harness::SYSTEM] {
        let mut elsewhere = plan("bad", "");
        elsewhere["metadata"]["namespace"] = namespace.into();
        rig.apply_value(&elsewhere).await;
        let is_refused =
            |plan: &Value| text(&condition(plan, "ServedByPhasegate")["message"]).contains("Plans in the namespace");
        let stored = rig.wait_for("Plan", &format!("{namespace}/bad"), is_refused).await;
        assert!(is_untouched(&stored), "{stored}");
    }
    assert_eq!((rig.list("NodeTask").await, rig.list("Pod").await), (vec![], vec![]));
}

#[tokio::test]
async fn a_channel_names_the_version_and_one_that_is_down_changes_no_node() {
    let latest = Arc::new(Mutex::new(Some("v1.30.1+k3s1")));
    let served = latest.clone();
    let answer = move |Path(channel): Path<String>| async move {
        match (*served.lock(), channel.as_str()) {
            (Some(version), "stable") => {
                (StatusCode::FOUND, [("location", format!("/channels/releases/{version}?a=b"))])
            }
            (Some(_), _) => (StatusCode::OK, [("server", String::new())]),
            (None, _) => (StatusCode::BAD_GATEWAY, [("server", String::new())]),
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/channels", listener.local_addr().unwrap());
    let server = axum::serve(listener, axum::Router::new().route("/channels/{*name}", axum::routing::get(answer)));
    let _server = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(server.into_future()));

    let rig = &start(Setup::default()).await;
    rig.configure("upgrade-plan", &json!({"sources": {"k3s": {"url": url, "interval": "1s"}}}).to_string()).await;
    let (nodes, pods) = (pool(rig, "channel", 2).await, rig.record("Pod").await);
    rig.apply_value(&plan("channel", &format!("{{version: null, channel: '{url}/stable'}}"))).await;
    rig.apply_value(&plan("plain", &format!("{{version: null, channel: '{url}/v7'}}"))).await;
    assert_eq!(shows(rig, "plain", "LatestResolved", "True Channel").await["status"]["latestVersion"], "v7");
    let first = pod_of(rig, "upgrade", "channel-0").await;

    *latest.lock() = None;
    let stored = shows(rig, "channel", "LatestResolved", "gives no version: it answers with HTTP 502").await;
    assert_eq!(stored["status"]["latestVersion"], "v1.30.1-k3s1");
    end(rig, &first, 0).await;
    rig.wait_for_list("NodeRollout", |all| text(&all[0]["status"]["message"]).contains("HTTP 502")).await;
    eventually("the first node to be done", async || !label(rig, "channel-0", "channel").await.is_empty()).await;

    *latest.lock() = Some("v1.31.0%2Bk3s1");
    succeed(rig, "upgrade", &nodes).await;
    completes(rig, "channel", &nodes).await;
    let made = ["channel-0 upgrade v1.30.1-k3s1", "channel-0 upgrade v1.31.0-k3s1", "channel-1 upgrade v1.31.0-k3s1"];
    assert_eq!(pods_made(&pods, "channel").await, made);
}

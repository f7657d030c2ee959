//! The admission webhook, as kubectl meets it through a real API server.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod access;
mod certificate;
mod installing;
mod root;
mod verdicts;

use phasegate_api::names::WEBHOOK;
use phasegate_testbed::Port;
use serde_json::{Value, json};

use crate::harness::{Host, Output, Rig, Setup, build_plugin, eventually};
use crate::install::{EDGE, upgrade_job};

const CONFIGURATION: &str = "ValidatingWebhookConfiguration";
const UPGRADE: &str = "NodeUpgradeJob";
const FAULTY_GUARD: &str = "host/sandbox/tests/guests/faulty-guard";
const PICKY_GUARD: &str = "host/rollout/tests/guests/picky-guard";

/// A cluster whose webhook leads to the returned port, where nothing listens yet.
async fn installed(setup: Setup) -> (Rig, Port) {
    let (rig, port) = (Rig::with(Setup { no_host: true, ..setup }).await, Port::reserve().unwrap());
    let url = format!("https://{port}");
    rig.phasegate(&["install", "--plugins", "none", "--no-workloads", "--webhook-url", &url]).await.ok();
    (rig, port)
}

/// A cluster whose host answers the webhook. `plugins` must include `node-upgrade`.
async fn serving(plugins: &'static str) -> (Rig, Port) {
    let (rig, port) = installed(Setup { plugins, ..Setup::default() }).await;
    start_host(&rig, &port).await;
    refused(&rig, &invalid_job(), "invalid version").await;
    (rig, port)
}

async fn start_host(rig: &Rig, port: &Port) {
    rig.start_host_as(&rig.host_kubeconfig().await, &["--webhook-listen", &port.to_string()]).await;
    rig.wait_for_plugins().await;
}

async fn start_standby(rig: &Rig, port: &Port) -> Host {
    rig.spawn_host("standby", &rig.host_kubeconfig().await, &["--webhook-listen", &port.to_string()]).await
}

fn invalid_job() -> Value {
    with(upgrade_job("invalid", &["edge-0".into()], ""), json!({"spec": {"version": "latest"}}))
}

fn with(mut object: Value, changes: Value) -> Value {
    json_patch::merge(&mut object, &changes);
    object
}

async fn apply(rig: &Rig, job: &Value) -> Output {
    rig.kubectl_with_input(&["apply", "-f", "-"], &job.to_string()).await
}

async fn dry_run(rig: &Rig, job: &Value) -> Output {
    rig.kubectl_with_input(&["apply", "--dry-run=server", "-f", "-"], &job.to_string()).await
}

/// Waits until a dry run is refused with these words, and returns what kubectl said. The API server learns of a
/// configuration, and the host of a node, a moment after it is written.
async fn refused(rig: &Rig, job: &Value, words: &str) -> String {
    answered(rig, job, 1, words).await
}

/// As [`refused`], for a dry run that is admitted with a warning.
async fn warned(rig: &Rig, job: &Value, words: &str) -> String {
    answered(rig, job, 0, words).await
}

async fn answered(rig: &Rig, job: &Value, code: i32, words: &str) -> String {
    eventually(&format!("kubectl to exit with {code} and say {words:?}"), async || {
        let output = dry_run(rig, job).await;
        let is_expected = output.code == Some(code) && output.stderr.contains(words);
        if is_expected { Ok(output.stderr) } else { Err(format!("{output:?}")) }
    })
    .await
}

/// The count of one result in the metrics of the rig's own host.
async fn admissions(rig: &Rig, result: &str) -> u64 {
    let (page, name) = (rig.host_page("/metrics").await.1, format!("phasegate_admissions_total{{result={result:?}}} "));
    page.lines().find_map(|line| line.strip_prefix(&name)).map_or(0, |count| count.parse().unwrap())
}

async fn put_guard(rig: &Rig, name: &str, component: &[u8], config: &str) {
    rig.put_plugin(name, component, config).await;
    rig.plugin_ready(name).await;
}

#[tokio::test]
async fn it_fails_open_and_never_stands_between_a_job_and_its_end() {
    let (rig, port) = installed(Setup { plugins: "node-upgrade", ..Setup::default() }).await;
    let held =
        |name: &str| with(invalid_job(), json!({"metadata": {"name": name, "finalizers": ["example.com/hold"]}}));
    for name in ["called", "edited"] {
        apply(&rig, &held(name)).await.ok();
    }
    start_host(&rig, &port).await;
    refused(&rig, &invalid_job(), "invalid version").await;
    let patch = async |name: &str, more: &[&str], patch: Value| {
        let patch = patch.to_string();
        rig.kubectl(&[&["patch", UPGRADE, name, "--type=merge", "-p", &patch], more].concat()).await.ok();
    };
    let ordinary_writes = async |name: &str| {
        rig.wait_for_phase(UPGRADE, name, "Failure").await;
        patch(name, &[], json!({"metadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}}})).await;
        patch(name, &["--subresource=status"], json!({"status": {"reason": "looked at"}})).await;
        let finalizers = json!({"finalizers": ["example.com/hold", "example.com/more"]});
        patch(name, &[], json!({"metadata": finalizers, "spec": {"version": "worse"}})).await;
        rig.kubectl(&["delete", UPGRADE, name, "--wait=false"]).await.ok();
        patch(name, &[], json!({"spec": {"version": "worst"}})).await;
        patch(name, &[], json!({"metadata": {"finalizers": null}})).await;
        rig.wait_gone(UPGRADE, name).await;
    };
    ordinary_writes("called").await;
    for result in ["exempt", "admitted", "warned"] {
        assert_eq!(admissions(&rig, result).await, 0, "the API server asked about an ordinary write");
    }

    // With a configuration that sends it everything, the host itself lets the same writes pass.
    let mut webhooks = rig.get(CONFIGURATION, WEBHOOK).await["webhooks"].take();
    webhooks[0]["matchConditions"] = json!([]);
    webhooks[0]["rules"][0]["operations"] = json!(["*"]);
    webhooks[0]["rules"][0]["resources"] = json!(["nodeupgradejobs", "nodeupgradejobs/status"]);
    rig.patch(CONFIGURATION, WEBHOOK, json!({"webhooks": webhooks})).await;
    eventually("the API server to ask about a deletion", async || {
        rig.kubectl(&["delete", UPGRADE, "edited", "--dry-run=server"]).await.ok();
        admissions(&rig, "exempt").await > 0
    })
    .await;
    let before = admissions(&rig, "exempt").await;
    ordinary_writes("edited").await;
    assert!(admissions(&rig, "exempt").await >= before + 6);

    rig.kill_host();
    apply(&rig, &invalid_job()).await.ok();
}

#[tokio::test]
async fn a_standby_answers_with_what_the_leader_runs_and_goes_on_as_the_leader() {
    let guard = build_plugin(FAULTY_GUARD).await;
    let (rig, port) = installed(Setup { plugins: "node-upgrade", ..Setup::default() }).await;
    let elsewhere = Port::reserve().unwrap();
    start_host(&rig, &elsewhere).await;
    let _standby = start_standby(&rig, &port).await;
    refused(&rig, &invalid_job(), "invalid version").await;

    let job = upgrade_job("fine", &rig.simulated_nodes("edge", 1, &[EDGE]).await, "");
    for reason in ["not this week", "not this year"] {
        put_guard(&rig, "house", &guard, &format!("{{appliesTo: ['*'], settings: {{rejection: {reason}}}}}")).await;
        refused(&rig, &job, &format!(r#"guard "house" rejects edge-0: {reason}"#)).await;
    }
    rig.configure("house", "mode: audit").await;
    warned(&rig, &job, r#"guard "house" would reject node edge-0: not this year"#).await;
    rig.put_plugin("broken", b"corrupt", "appliesTo: ['*']").await;
    warned(&rig, &job, r#"guard "broken" is not running"#).await;
    for guard in ["house", "broken"] {
        rig.phasegate(&["plugin", "remove", guard]).await.ok();
    }
    eventually("a job to pass without a word", async || dry_run(&rig, &job).await.stderr.is_empty()).await;
    assert!(!rig.host_page("/metrics").await.1.contains("phasegate_admissions_total{"));

    rig.stop_host().await;
    rig.configure("node-upgrade", "settings: {eligibleNodes: other=pool}").await;
    refused(&rig, &job, r#"plugin "node-upgrade" rejects edge-0"#).await;
}

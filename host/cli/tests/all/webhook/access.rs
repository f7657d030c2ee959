//! What the host's own service account can do to the webhook.

use phasegate_api::names::WEBHOOK;
use serde_json::{Value, json};

use super::{CONFIGURATION, installed};
use crate::harness::{HOST_USER, SYSTEM, Setup, eventually};
use crate::install::can;

#[tokio::test]
async fn the_host_can_change_nothing_in_the_configuration_but_its_ca() {
    let (rig, _port) = installed(Setup { plugins: "node-upgrade,image-prepull", ..Setup::default() }).await;
    let kubeconfig = rig.host_kubeconfig().await;
    let patch = async |operation: &Value, more: &[&str]| {
        let (kubeconfig, patch) = (kubeconfig.to_str().unwrap(), json!([operation]).to_string());
        let arguments = ["--kubeconfig", kubeconfig, "patch", CONFIGURATION, WEBHOOK, "--type=json", "-p", &patch];
        rig.kubectl(&[&arguments[..], more].concat()).await
    };
    let set = |path: &str, value: Value| json!({"op": "add", "path": path, "value": value});
    let strict = set("/webhooks/1/failurePolicy", json!("Fail"));
    eventually("the policy to be in force", async || {
        patch(&strict, &["--dry-run=server"]).await.stderr.contains("may change only the caBundle")
    })
    .await;

    let mut extra = rig.get(CONFIGURATION, WEBHOOK).await["webhooks"][0].take();
    extra["name"] = "extra.phasegate.dev".into();
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "1"});
    for operation in [
        strict,
        set("/webhooks/0/rules/0/resources/-", json!("secrets")),
        set("/webhooks/0/timeoutSeconds", json!(30)),
        set("/webhooks/0/objectSelector", json!({"matchLabels": {"a": "b"}})),
        set("/webhooks/0/clientConfig/url", json!("https://127.0.0.1:1")),
        set("/webhooks/0/clientConfig", json!({"service": {"name": "other", "namespace": SYSTEM}})),
        set("/webhooks/0/name", json!("other.phasegate.dev")),
        set("/webhooks/-", extra),
        set("/metadata/labels/a", json!("b")),
        set("/metadata/finalizers", json!(["example.com/stay"])),
        set("/metadata/ownerReferences", json!([owner])),
        json!({"op": "remove", "path": "/metadata/annotations"}),
        json!({"op": "remove", "path": "/webhooks/0/matchConditions"}),
        json!({"op": "remove", "path": "/webhooks/0"}),
        json!({"op": "remove", "path": "/webhooks"}),
    ] {
        let error = patch(&operation, &[]).await.failed();
        assert!(error.contains("the host may change only the caBundle"), "{operation}: {error}");
    }
    patch(&set("/webhooks/1/clientConfig/caBundle", json!("Y2E=")), &[]).await.ok();
    assert_eq!(rig.get(CONFIGURATION, WEBHOOK).await["webhooks"][1]["clientConfig"]["caBundle"], "Y2E=");

    for question in [
        "patch validatingwebhookconfigurations/other",
        "create validatingwebhookconfigurations/phasegate-webhook",
        "delete validatingwebhookconfigurations/phasegate-webhook",
        "patch validatingadmissionpolicies/phasegate-webhook",
        "delete validatingadmissionpolicybindings/phasegate-webhook",
        "patch services/phasegate-webhook -n phasegate-system",
        "create secrets -n phasegate-system",
        "patch secrets/other -n phasegate-system",
    ] {
        assert!(!can(&rig, HOST_USER, question).await, "{question}");
    }
}

//! Components from a real registry, and signatures from the real cosign.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::{SIGNING_KEYS, key, label};
use phasegate_testbed::Registry;
use serde_json::{Value, json};

use super::{GRANTS, component, serving_tag, start, with_new_digest};
use crate::harness::{Rig, SYSTEM, run, tool};

async fn run_tool(rig: &Rig, name: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(tool(name));
    command.args(arguments).current_dir(rig.dir()).env("COSIGN_PASSWORD", "").env("HOME", rig.dir());
    run(command, "").await.ok()
}

async fn put_secret(rig: &Rig, docker_config: &str) {
    rig.apply_value(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "pull", "namespace": SYSTEM},
        "type": "kubernetes.io/dockerconfigjson",
        "data": {".dockerconfigjson": BASE64_STANDARD.encode(docker_config)},
    }))
    .await;
}

async fn put_config_map(rig: &Rig, name: &str, labels: Value, data: Value) {
    let metadata = json!({"name": name, "namespace": SYSTEM, "labels": labels});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await;
}

#[tokio::test]
#[ignore = "needs tools"]
async fn components_load_from_a_registry() {
    let (rig, registry) = (start().await, Registry::start_with_password().await.unwrap());
    let repository = format!("{}/plugins/scripted", registry.address());
    let wasm_config = format!("{}:application/vnd.wasm.config.v0+json", rig.write("config.json", "{}"));
    let layouts = [
        ("cncf", "plugin.wasm:application/wasm", vec!["--config", &wasm_config, "--disable-path-validation"]),
        ("layer", "plugin.wasm:application/vnd.wasm.content.layer.v1+wasm", vec![]),
        ("plain", "plugin.wasm", vec![]),
    ];
    put_secret(&rig, r#"{"auths": {}}"#).await;
    for (round, (tag, file, more)) in layouts.into_iter().enumerate() {
        let component = with_new_digest(component().await);
        rig.write("plugin.wasm", &component);
        let login = ["--plain-http", "-u", Registry::USER, "-p", Registry::PASSWORD, "--format", "json"];
        let pushed =
            run_tool(&rig, "oras", &[&["push", &format!("{repository}:{tag}"), file], &login[..], &more].concat())
                .await;
        let reference = &serde_json::from_str::<Value>(&pushed).unwrap()["reference"];
        let config = format!(
            "{GRANTS}settings: {{tag: {tag}}}\noci: {{reference: {reference}, pullSecret: pull, plainHttp: true}}"
        );
        put_config_map(&rig, "scripted", json!({label::PLUGIN: "true"}), json!({key::CONFIG: config})).await;
        if round == 0 {
            // The Secret is rotated, and the next try uses the new one.
            assert!(rig.plugin_refused("scripted").await.starts_with("PullFailed"));
            put_secret(&rig, &registry.docker_config()).await;
        }
        assert_eq!(rig.plugin_ready("scripted").await["digest"], phasegate_api::digest(&component));
    }

    // With the registry gone, one plugin starts from the disk cache, and another's failure harms nothing.
    let lost = format!("oci: {{reference: '{repository}@sha256:{}', plainHttp: true}}", "0".repeat(64));
    drop(registry);
    put_config_map(&rig, "a-lost-one", json!({label::PLUGIN: "true"}), json!({key::CONFIG: lost})).await;
    rig.start_host().await;
    assert_eq!(serving_tag(&rig, "offline").await, "plain");
    assert!(rig.plugin_refused("a-lost-one").await.starts_with("PullFailed"));
}

#[tokio::test]
#[ignore = "needs tools"]
async fn signing_keys_bind_every_revision() {
    let (rig, path) = (start().await, format!("{SYSTEM}/scripted"));
    let read = |name: &str| std::fs::read_to_string(rig.dir().join(name)).unwrap();
    let trust = async |file| put_config_map(&rig, SIGNING_KEYS, json!({}), json!({"release.pub": read(file)})).await;
    let stopped = async || rig.wait_for("PluginStatus", &path, |status| status["status"]["digest"].is_null()).await;
    for prefix in ["ours", "other"] {
        run_tool(&rig, "cosign", &["generate-key-pair", "--output-key-prefix", prefix]).await;
    }
    trust("ours.pub").await;
    stopped().await;
    assert!(rig.plugin_refused("scripted").await.contains("sign"));

    rig.write("plugin.wasm", component().await);
    rig.write("offline.json", r#"{"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json"}"#);
    let sign = [
        "sign-blob",
        "--yes",
        "--key",
        "ours.key",
        "--signing-config",
        "offline.json",
        "--bundle",
        "bundle",
        "plugin.wasm",
    ];
    run_tool(&rig, "cosign", &sign).await;
    rig.patch("ConfigMap", &path, json!({"data": {key::SIGNATURE: read("bundle")}})).await;
    rig.plugin_ready("scripted").await;

    // Other bytes under the same signature are refused, and the signed revision keeps serving.
    rig.put_plugin("scripted", &with_new_digest(component().await), &format!("{GRANTS}settings: {{tag: forged}}"))
        .await;
    rig.plugin_refused("scripted").await;
    assert_eq!(serving_tag(&rig, "signed").await, "");

    trust("other.pub").await;
    stopped().await;
}

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::SIGNING_KEYS;
use phasegate_api::{PluginConfig, digest, yaml};
use phasegate_testbed::Registry;
use serde_json::{Value, json};

use super::token_service::{AUTHOR, READER, TokenService};
use crate::harness::{Output, Rig, SYSTEM, Setup, eventually, run, tool};
use crate::push::padded_guard;

const CONFIG: &str = "# Our freeze.\nappliesTo: ['*'] # All kinds.\n";
const MIB: usize = 1 << 20;

/// Writes a new version into the project `freeze`, and returns its digest.
fn build(rig: &Rig, padding: usize) -> String {
    let component = padded_guard(padding);
    rig.write("freeze/config.yaml", CONFIG);
    rig.write("freeze/plugin.wasm", &component);
    digest(&component)
}

/// `phasegate plugin` in the project's folder, with a cache, a Docker configuration and credential helpers of the rig's own.
fn plugin_command(rig: &Rig, arguments: &[&str]) -> Command {
    let mut command = rig.command(&[&["plugin"], arguments].concat());
    command.current_dir(rig.dir().join("freeze")).env_remove("PHASEGATE_REGISTRY");
    command.env("DOCKER_CONFIG", rig.dir().join("docker")).env("PATH", rig.dir().join("helpers"));
    command.env("PHASEGATE_CACHE", rig.dir().join("user-cache"));
    command
}

async fn plugin(rig: &Rig, arguments: &[&str]) -> Output {
    run(plugin_command(rig, arguments), "").await
}

async fn run_tool(rig: &Rig, name: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(tool(name));
    command.args(arguments).current_dir(rig.dir()).env("COSIGN_PASSWORD", "").env("HOME", rig.dir());
    command.env("DOCKER_CONFIG", rig.dir().join("docker"));
    run(command, "").await.ok()
}

async fn running(rig: &Rig) -> Value {
    rig.get("PluginStatus", &format!("{SYSTEM}/freeze")).await["status"]["digest"].take()
}

async fn live_reference(rig: &Rig) -> Option<String> {
    let config: PluginConfig = yaml::one(plugin(rig, &["config", "freeze"]).await.ok()).unwrap();
    config.oci.map(|oci| oci.reference)
}

#[track_caller]
fn assert_fails(output: Output, cause: &str) {
    let error = output.failed();
    assert!(error.contains(cause), "{error}");
}

#[tokio::test]
#[ignore = "needs tools"]
async fn a_large_component_goes_through_a_registry_in_one_command_and_outlives_it() {
    let rig = Rig::with(Setup { plugins: "none", no_host: true, ..Setup::default() }).await;
    // The cache is this host's alone, since the test has it pruned.
    let (cache, kubeconfig) = (rig.dir().join("cache"), rig.host_kubeconfig().await);
    let run_host = ["run", "--listen", "127.0.0.1:0", "--cache-dir", cache.to_str().unwrap()];
    let _host = rig.spawn_as("host", &kubeconfig, &run_host);
    let mut registry = rig.spawn("registry", &["dev", "registry", "--listen", "127.0.0.1:0"]);
    let printed = async || registry.log().lines().find(|line| line.starts_with("127.0.0.1:")).map(str::to_owned);
    let address = eventually("the registry's address", printed).await;
    let repositories = async || run_tool(&rig, "oras", &["repo", "ls", "--plain-http", &address]).await;

    let first = build(&rig, 20 * MIB);
    let prefix = format!("{address}/team");
    assert_fails(plugin(&rig, &["push"]).await, "Pass --registry HOST/PATH");
    assert_fails(plugin(&rig, &["push", "--registry", &prefix]).await, "push with --plain-http");
    let wide = rig.write("wide.yaml", "grants: {resources: [{apiVersion: v1, kind: Pod, verbs: [list]}]}");
    let declined = plugin(&rig, &["push", "--registry", &prefix, "--plain-http", "--config", &wide]).await;
    assert_fails(declined, "pass --yes");
    assert_eq!(repositories().await, "");

    let mut from_environment = plugin_command(&rig, &["push", "--plain-http"]);
    from_environment.env("PHASEGATE_REGISTRY", &prefix);
    run(from_environment, "").await.ok();
    assert_eq!((running(&rig).await, repositories().await), (json!(first), "team/freeze\n".into()));
    assert_eq!(fs::read_to_string(rig.dir().join("freeze/config.yaml")).unwrap(), CONFIG);
    let saved = plugin(&rig, &["config", "freeze"]).await.ok();
    assert!(saved.starts_with(CONFIG), "{saved}");

    // Later pushes need no flags, and a configuration that was saved before one does not undo it.
    let second = build(&rig, MIB);
    plugin(&rig, &["diff"]).await.ok();
    assert!(plugin(&rig, &["push"]).await.stderr.contains("uploaded"));
    let again = plugin(&rig, &["push", "plugin.wasm"]).await;
    assert!(!again.stderr.contains("uploaded") && again.ok().contains("is Ready"));
    for config in [format!("{saved}mode: audit\n"), format!("{CONFIG}mode: audit\n")] {
        plugin(&rig, &["push", "--name", "freeze", "--config", &rig.write("only.yaml", config)]).await.ok();
        assert_eq!(running(&rig).await, second);
        assert!(plugin(&rig, &["config", "freeze"]).await.ok().contains("mode: audit"));
    }

    // The next pull prunes the cache. The first version is older than this file, and only a revision needs it.
    let unneeded = cache.join("downloads/blobs/sha256").join("0".repeat(64));
    fs::File::create(&unneeded).unwrap().set_len(200 * MIB as u64).unwrap();
    let mut watch = rig.spawn_command("watch", &mut plugin_command(&rig, &["push", "plugin.wasm", "--watch"]));
    eventually("the first push", async || watch.log().contains("Watching")).await;
    let third = padded_guard(MIB + 1);
    fs::rename(rig.write("next.wasm", &third), rig.dir().join("freeze/plugin.wasm")).unwrap();
    eventually("the saved file to run", async || running(&rig).await == digest(&third)).await;
    watch.terminate().await.unwrap();
    assert!(!unneeded.exists());

    let printed = build(&rig, MIB + 2);
    let print = ["push", "--print", "--name", "printed", "--registry", &prefix, "--plain-http"];
    rig.apply(&plugin(&rig, &print).await.ok()).await;
    assert_eq!(rig.plugin_ready("printed").await["digest"], printed);

    assert!(registry.terminate().await.unwrap().success());
    plugin(&rig, &["rollback", "freeze", "--to", "1"]).await.ok();
    assert_eq!(running(&rig).await, first);
    plugin(&rig, &["diff"]).await.ok();
    assert_fails(plugin(&rig, &["push"]).await, &format!("cannot upload to {prefix}/freeze"));

    // A version that fits goes into the ConfigMap again, even from a folder that has the saved configuration.
    let small = build(&rig, 0);
    rig.write("freeze/config.yaml", &saved);
    plugin(&rig, &["push"]).await.ok();
    assert_eq!((running(&rig).await, plugin(&rig, &["config", "freeze"]).await.ok()), (json!(small), CONFIG.into()));
}

#[tokio::test]
#[ignore = "needs tools"]
async fn a_registry_with_a_private_ca_and_tokens_takes_uploads_and_serves_the_host() {
    let (rig, tokens, storage) =
        (Rig::start("none").await, TokenService::start().await, Registry::start().await.unwrap());
    let auth = tokens.registry_auth(&rig.write("tokens.crt", tokens.certificate()));
    let tls = json!({"certificate": "server.crt", "key": "server.key"});
    let registry = storage.twin(json!({"http": {"tls": tls}, "auth": auth})).await.unwrap();
    let (address, ca) = (registry.address().to_string(), rig.write("registry-ca.crt", registry.authority().unwrap()));
    let login = |account: &str| json!({"auths": {&address: {"auth": BASE64_STANDARD.encode(account)}}}).to_string();
    for (name, account) in [("pull", READER), ("stale", "reader:old")] {
        let (metadata, data) =
            (json!({"name": name, "namespace": SYSTEM}), json!({".dockerconfigjson": login(account)}));
        rig.apply_value(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})).await;
    }
    let push = async |more: &[&str]| plugin(&rig, &[&["push", "--registry", &address], more].concat()).await;
    // The hosts of all tests share a cache, in which an earlier run must not have left this component.
    let padding = MIB + fastrand::usize(..MIB);
    let first = build(&rig, padding);

    assert_fails(push(&[]).await, "unknown CA, so push with --registry-ca");
    assert_fails(push(&["--registry-ca", &rig.write("other.crt", storage.authority().unwrap())]).await, "unknown CA");
    assert_fails(push(&["--plain-http"]).await, "if it speaks HTTPS");
    assert_fails(push(&["--registry-ca", &ca]).await, &format!("without a login; run `docker login {address}`"));
    for (config, cause) in [
        (login("author:guess"), "refused the login"),
        (login(READER), "does not let it write"),
        (json!({"credsStore": "absent"}).to_string(), "docker-credential-absent is not on PATH"),
        ("{".into(), "config.json: line 1"),
    ] {
        rig.write("docker/config.json", config);
        assert_fails(push(&["--registry-ca", &ca]).await, cause);
    }

    // The upload works, and it is the host that cannot log in.
    rig.write("docker/config.json", login(AUTHOR));
    for (secret, cause) in [("", "push with --pull-secret"), ("stale", "stale has no login"), ("absent", "no Secret")] {
        assert_fails(push(&["--registry-ca", &ca, "--pull-secret", secret]).await, cause);
        rig.wait_gone("PluginStatus", &format!("{SYSTEM}/freeze")).await;
    }
    push(&["--registry-ca", &ca, "--pull-secret", "pull"]).await.ok();
    assert_eq!(running(&rig).await, first);

    let reference = live_reference(&rig).await.unwrap();
    run_tool(&rig, "oras", &["pull", "--ca-file", &ca, "--output", "pulled", &reference]).await;
    assert_eq!(digest(&fs::read(rig.dir().join("pulled/plugin.wasm")).unwrap()), first);
    let tagged = format!("{address}/freeze:{}", &first["sha256:".len()..][..12]);
    let config = run_tool(&rig, "oras", &["manifest", "fetch-config", "--ca-file", &ca, &tagged]).await;
    let config: Value = serde_json::from_str(&config).unwrap();
    assert_eq!((&config["architecture"], &config["layerDigests"]), (&json!("wasm"), &json!([first])));
    assert!(config["component"]["exports"][0].is_string(), "{config}");

    // What oras uploads is named by the operator's own `oci`, which the host needs the CA for too.
    let from_oras = padded_guard(padding + 1);
    rig.write("oras.wasm", &from_oras);
    let target = format!("{address}/oras:1");
    let pushed = ["push", "--ca-file", &ca, "--format", "json", &target, "oras.wasm:application/wasm"];
    let pushed: Value = serde_json::from_str(&run_tool(&rig, "oras", &pushed).await).unwrap();
    let push_own = async |ca: &str| {
        let oci = json!({"reference": pushed["reference"], "pullSecret": "pull", "ca": ca});
        plugin(&rig, &["push", "--config", &rig.write("own.yaml", format!("{CONFIG}oci: {oci}"))]).await
    };
    // With no local component, `diff` judges the one that `oci` names, and never the live one in its place.
    let missing =
        json!({"reference": format!("{address}/oras@sha256:{}", "0".repeat(64)), "ca": registry.authority().unwrap()});
    let config = rig.write("missing.yaml", format!("{CONFIG}oci: {missing}"));
    let error = plugin(&rig, &["diff", "--name", "freeze", "--config", &config]).await.failed();
    assert!(error.contains("there is no component to compare"), "{error}");

    let error = push_own("").await.failed();
    assert!(error.split_once("the host refused").is_some_and(|(_, why)| why.contains("set oci.ca")), "{error}");
    let output = push_own(&registry.authority().unwrap()).await;
    assert!(output.stderr.contains("the local component is not") && output.ok().contains("is Ready"));
    assert_eq!(running(&rig).await, digest(&from_oras));

    // A credential helper has the login, and the cluster has all else.
    let (username, password) = AUTHOR.split_once(':').unwrap();
    let answer = json!({"Username": username, "Secret": password});
    let script = format!("#!/bin/sh\nread -r server\n[ \"$1 $server\" = 'get {address}' ] && echo '{answer}'\n");
    fs::set_permissions(rig.write("helpers/docker-credential-vault", script), fs::Permissions::from_mode(0o700))
        .unwrap();
    rig.write("docker/config.json", json!({"auths": {&address: {}}, "credHelpers": {&address: "vault"}}).to_string());
    let last = build(&rig, padding + 2);
    fs::remove_dir_all(rig.dir().join("user-cache")).unwrap();
    plugin(&rig, &["diff"]).await.ok();
    plugin(&rig, &["push"]).await.ok();
    assert_eq!(running(&rig).await, last);
}

#[tokio::test]
#[ignore = "needs tools"]
async fn only_what_a_trusted_key_has_signed_is_pushed_to_a_config_map_or_through_a_registry() {
    let (rig, registry) = (Rig::start("none").await, Registry::start().await.unwrap());
    for prefix in ["ours", "other"] {
        run_tool(&rig, "cosign", &["generate-key-pair", "--output-key-prefix", prefix]).await;
    }
    let key = format!("--from-file={}", rig.dir().join("ours.pub").display());
    rig.kubectl(&["-n", SYSTEM, "create", "configmap", SIGNING_KEYS, &key]).await.ok();
    rig.write("offline.json", r#"{"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json"}"#);
    let sign = async |key: &str, bundle: &str| {
        let offline = ["sign-blob", "--yes", "--signing-config", "offline.json"];
        run_tool(&rig, "cosign", &[&offline[..], &["--key", key, "--bundle", bundle, "freeze/plugin.wasm"]].concat())
            .await;
    };
    let address = registry.address().to_string();
    let push =
        async |more: &[&str]| plugin(&rig, &[&["push", "--registry", &address, "--plain-http"], more].concat()).await;
    let mut signed = String::new();

    for (padding, is_in_registry) in [(0, false), (MIB, true)] {
        build(&rig, padding);
        assert_fails(push(&[]).await, "has no signature");
        sign("other.key", "other.sig").await;
        assert_fails(push(&["--signature", "../other.sig"]).await, "not one of the signing keys'");
        sign("ours.key", "ours.sig").await;
        push(&["--signature", "../ours.sig"]).await.ok();
        assert_eq!(live_reference(&rig).await.is_some(), is_in_registry);

        // The signature stays while the component does.
        push(&[]).await.ok();
        push(&["--name", "freeze", "--config", &rig.write("only.yaml", format!("{CONFIG}mode: audit"))]).await.ok();

        build(&rig, padding + 1);
        assert_fails(push(&["--signature", "../ours.sig"]).await, "not one of the signing keys'");
        signed = digest(&padded_guard(padding));
        assert_eq!(running(&rig).await, signed);
    }

    // A signature beside the component needs no flag, and a revision brings its own back.
    sign("ours.key", "freeze/plugin.wasm.sig").await;
    push(&[]).await.ok();
    plugin(&rig, &["rollback", "freeze"]).await.ok();
    assert_eq!(running(&rig).await, signed);
}

//! `plugin push`, `plugin list` and `plugin rollback` against a real host.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use phasegate_api::yaml;
use serde_json::{Value, json};

use crate::harness::{CHANGE_FREEZE, HOST_USER, Rig, SYSTEM, eventually, phasegate, run};
use crate::install::{EDGE, can, upgrade_job};

const NARROW: &str = "# Our freeze.\nappliesTo: [NodeUpgradeJob]\n";
const WIDE: &str = "appliesTo: ['*']\ngrants:\n  resources:\n    \
                    - {apiVersion: v1, kind: Endpoints, verbs: [list], namespaces: [default]}\n";

/// A bundled guard, with a custom section of bytes that do not compress.
pub fn padded_guard(padding: usize) -> Vec<u8> {
    let mut component = zstd::decode_all(CHANGE_FREEZE.component).unwrap();
    let size = padding + 2;
    component.extend([
        0,
        size as u8 | 0x80,
        (size >> 7) as u8 | 0x80,
        (size >> 14) as u8 | 0x80,
        (size >> 21) as u8,
        1,
        b'x',
    ]);
    let mut state = 1_u64;
    component.extend((0..padding).map(|_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    }));
    component
}

#[tokio::test]
async fn printing_needs_no_cluster_and_bad_input_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let print = async |arguments: &[&str], input: &str| {
        let mut command = phasegate(&[&["plugin", "push", "--print"], arguments].concat());
        command.current_dir(folder.path());
        run(command, input).await
    };
    let objects: Vec<Value> = yaml::all(print(&["node-upgrade"], "").await.ok()).unwrap();
    let kinds: Vec<_> = objects.iter().map(|object| &object["kind"]).collect();
    assert_eq!(
        kinds,
        [
            "CustomResourceDefinition",
            "ClusterRole",
            "ClusterRoleBinding",
            "ValidatingAdmissionPolicyBinding",
            "ClusterRole",
            "ClusterRole",
            "ConfigMap",
            "PluginStatus"
        ]
    );
    let version = |object: &Value| object["metadata"]["annotations"]["phasegate.dev/version"].clone();
    assert!(version(&objects[6]).is_string() && version(&objects[6]) == version(&objects[7]));
    let huge = format!("mode: {}", "x".repeat(250_000));
    assert!(print(&["change-freeze", "--config", "-"], &huge).await.failed().len() < 1000);

    std::fs::write(folder.path().join("huge.wasm"), padded_guard(1 << 20)).unwrap();
    std::fs::write(folder.path().join("core.wasm"), b"\0asm\x01\0\0\0").unwrap();
    for (arguments, input, cause) in [
        (&["huge.wasm", "--config", "-"][..], NARROW, "Pass --registry HOST/PATH"),
        (&["core.wasm"], "", "core WebAssembly module"),
        (&[], "", "make it with `phasegate plugin build`"),
        (&["absent.wasm"], "", "cannot read absent.wasm"),
        (
            &["change-freeze", "--config", "-"],
            "mode: audit\ngrnats: {}\n",
            r#"line 2: unknown key "grnats"; did you mean "grants"?"#,
        ),
        (&["change-freeze", "--name", "a,b"], "", "cannot be the name of a plugin"),
        (&["--name", "p", "--config", "-"], "oci: {reference: 'registry.invalid/p:latest'}", "pinned by digest"),
    ] {
        let error = print(arguments, input).await.failed();
        assert!(error.contains(cause), "{arguments:?}: {error}");
    }
}

#[tokio::test]
async fn a_guard_is_pushed_widened_refused_rolled_back_watched_and_removed() {
    let rig = Rig::start("none").await;
    let path = format!("{SYSTEM}/freeze");
    let config = async || rig.get("ConfigMap", &path).await["data"]["config.yaml"].take();
    let push = async |arguments: &[&str]| rig.phasegate(&[&["plugin", "push"], arguments].concat()).await;
    let listed = async || rig.phasegate(&["plugin", "list", "freeze", "-o", "json"]).await.json()[0].take();
    let may_list = async || can(&rig, HOST_USER, "watch endpoints -n default").await;

    // Too large for client-side apply.
    let component = rig.write("freeze/plugin.wasm", padded_guard(300_000));
    let project = component.trim_end_matches("/plugin.wasm");
    rig.write("freeze/config.yaml", format!("\u{feff}{NARROW}"));
    let error =
        push(&[project, "--config", &rig.write("first.yaml", format!("{NARROW}settings: {{a: 1}}"))]).await.failed();
    assert!(error.contains("Nothing was written"), "{error}");
    assert!(config().await.is_null());
    assert!(push(&[project]).await.ok().contains("plugin freeze is Ready"));
    assert_eq!(config().await, NARROW);

    let wide = rig.write("wide.yaml", WIDE);
    let output = push(&["--name", "freeze", "--config", &wide]).await;
    assert!(output.stdout.contains("+ list Endpoints (v1) in default"), "{output:?}");
    assert!(output.failed().contains("pass --yes"));
    assert!(config().await == NARROW && !may_list().await);
    push(&["--name", "freeze", "--config", &wide, "--yes"]).await.ok();
    assert!(may_list().await && !can(&rig, HOST_USER, "watch endpoints -n kube-system").await);

    // A component alone keeps the live configuration, and widens nothing.
    push(&[&component]).await.ok();
    assert_eq!(rig.phasegate(&["plugin", "config", "freeze"]).await.ok(), WIDE);

    let output = push(&["--name", "freeze", "--config", &rig.write("only.yaml", "settings: {}")]).await;
    assert!(output.stdout.contains("- list Endpoints (v1) in default\n  - its `appliesTo`"), "{output:?}");
    assert!(output.failed().contains("pass --yes") && config().await == WIDE);

    let misspelt = rig.write("misspelt.yaml", format!("{WIDE}settings:\n  frezes: []\n"));
    let error = push(&[project, "--config", &misspelt]).await.failed();
    assert!(error.contains("the host would refuse freeze") && error.contains(r#"did you mean "freezes""#), "{error}");
    assert!(config().await == WIDE && listed().await["state"] == "Ready");
    rig.put_config("freeze", &std::fs::read_to_string(misspelt).unwrap()).await;
    rig.plugin_refused("freeze").await;
    let plugin = listed().await;
    assert_eq!((&plugin["state"], &plugin["serving"]), (&json!("Refused"), &json!(true)));

    rig.phasegate(&["plugin", "rollback", "freeze", "--yes"]).await.ok();
    assert!(config().await == WIDE && listed().await["state"] == "Ready");
    rig.phasegate(&["plugin", "rollback", "freeze", "--yes"]).await.ok();
    assert_eq!(config().await, NARROW);
    eventually("the role to go with its grant", async || !may_list().await).await;
    assert!(rig.phasegate(&["plugin", "rollback", "freeze"]).await.failed().contains("pass --yes"));
    assert!(rig.phasegate(&["plugin", "rollback", "freeze", "--to", "99"]).await.failed().contains("no revision 99"));

    let mut watch = rig.spawn("watch", &["plugin", "push", project, "--watch"]);
    eventually("the first push", async || watch.log().contains("Watching")).await;
    rig.write("freeze/config.yaml", "mode: adit\n");
    eventually("the error", async || watch.log().contains("error:")).await;
    let audit = format!("{NARROW}mode: audit\n");
    rig.write("freeze/config.yaml", &audit);
    eventually("the saved file to be pushed", async || config().await == audit).await;
    assert!(watch.terminate().await.unwrap().success());

    rig.apply(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: theirs, namespace: {SYSTEM}}}}}")).await;
    assert!(push(&[project, "--name", "theirs"]).await.failed().contains("is not a plugin"));

    rig.phasegate(&["plugin", "remove", "freeze"]).await.ok();
    rig.wait_gone("PluginStatus", &path).await;
    rig.wait_for_list("ConfigMap", |all| !json!(all).to_string().contains("revision-of")).await;

    // A job kind brings its CRD and its roles, which are enough to run a job.
    assert!(push(&["node-upgrade"]).await.failed().contains("pass --yes"));
    push(&["node-upgrade", "--yes"]).await.ok();
    // The wrong file is refused, and costs the running version none of its rights.
    let unconfirmed = push(&[&component, "--name", "node-upgrade"]).await;
    assert!(unconfirmed.stdout.contains("the bundled kind node-upgrade") && unconfirmed.code == Some(1));
    assert!(push(&[&component, "--name", "node-upgrade", "--yes"]).await.failed().contains("Nothing was written"));
    assert!(can(&rig, HOST_USER, "patch nodeupgradejobs").await);
    rig.simulate("10ms");
    rig.apply_value(&upgrade_job("pushed", &rig.simulated_nodes("edge", 1, &[EDGE]).await, "")).await;
    rig.wait_for_phase("NodeUpgradeJob", "pushed", "Completed").await;
}

mod tools {
    use phasegate_testbed::Registry;

    use super::*;

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_job_kind_from_a_private_registry_gets_its_crd_and_roles() {
        let rig = Rig::start("none").await;
        let blob = |media_type: &str, bytes: &[u8]| {
            let digest = phasegate_api::digest(bytes);
            rig.write(&format!("layout/blobs/{}", digest.replace(':', "/")), bytes);
            json!({"mediaType": media_type, "digest": digest, "size": bytes.len()})
        };
        let plugin = phasegate_bundle::PLUGINS.iter().find(|plugin| plugin.name == "node-upgrade").unwrap();
        let media_type = "application/vnd.oci.image.manifest.v1+json";
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": media_type,
            "config": blob("application/vnd.wasm.config.v0+json", b"{}"),
            "layers": [blob("application/wasm", &zstd::decode_all(plugin.component).unwrap())],
        });
        let index = json!({"schemaVersion": 2, "manifests": [blob(media_type, manifest.to_string().as_bytes())]});
        rig.write("layout/index.json", index.to_string());
        let registry = Registry::start_with_password().await.unwrap();
        let digest = registry.push_layout("upgrade:1", &rig.dir().join("layout")).await.unwrap().digest;
        rig.apply_value(&json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "pull", "namespace": SYSTEM},
            "type": "kubernetes.io/dockerconfigjson",
            "stringData": {".dockerconfigjson": registry.docker_config()},
        }))
        .await;

        let oci = json!({"reference": format!("{}/upgrade@{digest}", registry.address()), "pullSecret": "pull", "plainHttp": true});
        let config = rig.write("config.yaml", format!("{}oci: {oci}\n", plugin.config));
        let from_registry = ["plugin", "push", "--name", "node-upgrade", "--config", &config, "--yes"];
        assert!(rig.phasegate(&from_registry).await.ok().contains("is Ready"));
        assert!(can(&rig, HOST_USER, "patch nodeupgradejobs").await);

        // To the ConfigMap and back, which must take the component out of it.
        assert!(rig.phasegate(&["plugin", "push", "node-upgrade"]).await.failed().contains("comes from"));
        rig.phasegate(&["plugin", "push", "node-upgrade", "--config", &rig.write("own.yaml", plugin.config)])
            .await
            .ok();
        rig.phasegate(&["plugin", "rollback", "node-upgrade"]).await.ok();
        assert!(rig.get("ConfigMap", &format!("{SYSTEM}/node-upgrade")).await["binaryData"].is_null());
    }
}

//! A user's own plugin has the name of a bundled one, and serves a kind of the same name in another group.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::key;
use phasegate_toolchain::append_section;
use serde_json::{Value, json};

use crate::harness::{Output, Rig, SYSTEM, Setup, eventually, phasegate, repository, run};
use crate::job_commands::{assert_has, until_it_says};
use crate::kubeedge::{UPDATE, edge_nodes, job};

const NAME: &str = "config-update";
const BUNDLED_GROUP: &str = "operations.kubeedge.io";
/// As long as the bundled group, so that it can take its place in a component.
const OWN_GROUP: &str = "operations.example.com";

async fn command(rig: &Rig, words: &str) -> Output {
    rig.phasegate(&words.split(' ').collect::<Vec<_>>()).await
}

async fn install(rig: &Rig, plugins: &str) -> Output {
    command(rig, &format!("install --no-workloads --plugins {plugins}")).await
}

/// Pushes a kind under the name of one bundled kind, and a guard that holds it under that of another.
async fn push_own_plugins(rig: &Rig) {
    let released = std::fs::read(repository("host/cli/tests/releases/0.1.0/config-update.wasm.zst")).unwrap();
    let mut component = zstd::decode_all(&released[..]).unwrap();
    for start in 0..component.len() {
        if component[start..].starts_with(BUNDLED_GROUP.as_bytes()) {
            component[start..][..OWN_GROUP.len()].copy_from_slice(OWN_GROUP.as_bytes());
        }
    }
    let kind = rig.write("config-update.wasm.zst", zstd::encode_all(&component[..], 3).unwrap());
    rig.phasegate(&["plugin", "push", &kind, "--yes", "--no-wait"]).await.ok();
    let config = rig.write("guard.yaml", "{appliesTo: [ConfigUpdateJob], settings: {freezes: [{reason: audit}]}}");
    rig.phasegate(&["plugin", "push", "change-freeze", "--name=pod-replace", "--config", &config, "--no-wait"])
        .await
        .ok();
}

/// All that the cluster holds of the two plugins.
async fn own_objects(rig: &Rig) -> Value {
    let mut objects = vec![rig.get("CustomResourceDefinition", &format!("configupdatejobs.{OWN_GROUP}")).await];
    for name in [NAME, "pod-replace"] {
        objects.push(rig.get("ConfigMap", &format!("{SYSTEM}/{name}")).await);
        objects.push(rig.get("ClusterRole", &format!("phasegate:plugin:{name}")).await);
    }
    objects.iter().map(|object| object["metadata"]["resourceVersion"].clone()).collect()
}

fn update(group: &str, name: &str) -> Value {
    let mut job = job(UPDATE, name, json!({"updateFields": {"a.b": "1"}, "nodeNames": ["edge-0"]}));
    job["apiVersion"] = format!("{group}/v1alpha2").into();
    job
}

#[tokio::test]
async fn a_users_plugin_keeps_its_name_and_the_bundled_one_runs_beside_it() {
    let rig = Rig::with(Setup { plugins: "none", no_host: true, ..Setup::default() }).await;
    push_own_plugins(&rig).await;
    rig.kubectl(&["create", "configmap", "kuscia-job", "-n", SYSTEM]).await.ok();
    let before = own_objects(&rig).await;
    install_and_push_leave_them_alone_with_no_host(&rig).await;
    an_upgrade_finds_the_bundled_kind_under_its_other_name(&rig).await;
    assert_eq!(own_objects(&rig).await, before);

    rig.start_host().await;
    both_kinds_run_and_a_bare_word_means_the_one_that_has_the_job(&rig).await;

    // Its jobs keep the plugin, and it keeps its name, after its ConfigMap has gone.
    command(&rig, "plugin remove other --force").await.ok();
    rig.delete("ConfigMap", &format!("{SYSTEM}/{NAME}")).await;
    assert_has(&install(&rig, NAME).await.failed(), &["serves ConfigUpdateJob.operations.example.com"]);
}

async fn install_and_push_leave_them_alone_with_no_host(rig: &Rig) {
    let own_kind = "the name config-update belongs to a plugin that serves ConfigUpdateJob.operations.example.com";
    for (refused, cause) in [
        (install(rig, "all,config-update").await, own_kind),
        (install(rig, "rules=config-update").await, "the name of another bundled plugin"),
        (install(rig, "pod-replace").await, "belongs to a guard"),
        (install(rig, "node-upgrade=a,image-prepull=a").await, "once more"),
        (install(rig, "node-upgrade=A/b").await, "A/b"),
        (command(rig, "plugin push config-update --yes --no-wait").await, own_kind),
        (command(rig, "plugin push rules --name config-update --yes --no-wait").await, own_kind),
    ] {
        assert_has(&refused.failed(), &[cause]);
    }
    assert!(rig.get("ConfigMap", &format!("{SYSTEM}/node-upgrade")).await.is_null());

    rig.write("config-update/Cargo.toml", "");
    let mut beside_project = rig.command(&["plugin", "push", NAME]);
    beside_project.current_dir(rig.dir());
    assert_has(&run(beside_project, "").await.failed(), &["phasegate plugin build"]);

    for plugins in ["all", "all --components-only"] {
        let output = install(rig, plugins).await;
        assert_has(&output.stderr, &[own_kind, "--plugins config-update=", "belongs to a guard", "is no plugin"]);
        assert_has(&output.ok(), &["plugin node-upgrade"]);
    }
    let others = phasegate_bundle::kinds().filter(|it| ![NAME, "pod-replace"].contains(&it.name));
    let others: Vec<_> = others.map(|plugin| plugin.name).collect();
    rig.kubectl(&[&["delete", "configmap", "-n", SYSTEM], &others[..]].concat()).await.ok();
}

async fn an_upgrade_finds_the_bundled_kind_under_its_other_name(rig: &Rig) {
    assert_has(&install(rig, "config-update=other").await.ok(), &["plugin other installed"]);
    assert_has(&install(rig, "config-update=third").await.failed(), &["is installed as other"]);

    let bundled = phasegate_bundle::named(NAME).unwrap();
    let mut earlier = zstd::decode_all(bundled.component).unwrap();
    append_section(&mut earlier, "phasegate:bundled", NAME.as_bytes());
    let config = format!("# Ours.\n{}", bundled.config);
    rig.put_plugin("other", &zstd::encode_all(&earlier[..], 1).unwrap(), &config).await;
    let output = install(rig, NAME).await;
    assert_eq!(output.stderr, "");
    assert_has(&output.ok(), &["plugin other upgraded"]);
    let stored = rig.get("ConfigMap", &format!("{SYSTEM}/other")).await;
    assert!(stored["binaryData"][key::COMPONENT] == BASE64_STANDARD.encode(bundled.component));
    assert_eq!(stored["data"][key::CONFIG], config);
}

async fn both_kinds_run_and_a_bare_word_means_the_one_that_has_the_job(rig: &Rig) {
    rig.wait_for_plugins().await;
    edge_nodes(rig, "edge", 1, &[]).await;
    let jobs = [(OWN_GROUP, "own"), (BUNDLED_GROUP, "bundled"), (OWN_GROUP, "both"), (BUNDLED_GROUP, "both")];
    for (group, name) in jobs {
        let mut job = update(group, name);
        // When the guard goes, the younger job of the same group may hear of it first.
        if name != "both" {
            job["metadata"]["annotations"]["phasegate.dev/rollout"] = "superseded: run".into();
        }
        rig.apply_value(&job).await;
    }
    for name in ["own", "bundled"] {
        until_it_says(rig, &format!("explain configupdatejob/{name}"), "audit").await;
    }
    let [own, bundled] = [OWN_GROUP, BUNDLED_GROUP].map(|group| format!("configupdatejob.{group}/both"));
    assert_has(&command(rig, "job pause configupdatejob/both").await.failed(), &[&own, &bundled]);
    assert_has(&command(rig, "job pause configupdatejob/none").await.failed(), &["there is no ConfigUpdateJob none"]);
    assert_has(&command(rig, "plugin list").await.ok(), &["ConfigUpdateJob.operations.example.com"]);

    // The paused job gives way to the younger one of the other group, which must not supersede it.
    until_it_says(rig, &format!("pause {own}"), "paused").await;
    command(rig, "plugin remove pod-replace").await.ok();
    rig.simulate("10ms");
    rig.wait_for_phase(&format!("ConfigUpdateJob.{BUNDLED_GROUP}"), "both", "Completed").await;
    command(rig, &format!("job resume {own}")).await.ok();
    let ended = rig.wait_for_phase(&format!("ConfigUpdateJob.{OWN_GROUP}"), "both", "Completed").await;
    assert_eq!(ended["status"]["nodeStatus"][0]["phase"], "Successful");
    for group in [OWN_GROUP, BUNDLED_GROUP] {
        let sample = format!(r#"phasegate_jobs{{group="{group}",kind="ConfigUpdateJob",phase="Completed"}} 2"#);
        eventually(&sample, async || rig.host_page("/metrics").await.1.contains(&sample)).await;
    }
}

mod tools {
    use super::*;
    use crate::harness::tool;

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn helm_leaves_a_users_plugin_alone_even_when_it_takes_ownership() {
        let rig = Rig::bare().await;
        let chart = rig.dir().join("chart").display().to_string();
        run(phasegate(&["install", "--plugins", "all", "--chart", &chart]), "").await.ok();
        let helm = async |words: &str, values: &str| {
            let mut helm = std::process::Command::new(tool("helm"));
            helm.args(words.split(' ').map(|word| if word == "CHART" { &chart } else { word })).args(["-n", SYSTEM]);
            helm.env("KUBECONFIG", rig.cluster.kubeconfig());
            run(helm, values).await
        };
        // No kubelet could run the hook. Flux takes ownership by default.
        let upgrade = "upgrade --install phasegate CHART --create-namespace --no-hooks --take-ownership -f -";
        helm(upgrade, "plugins: [node-upgrade]").await.ok();
        push_own_plugins(&rig).await;
        let before = own_objects(&rig).await;

        assert_has(&helm(upgrade, "plugins: [all, config-update]").await.failed(), &["belongs to another plugin"]);
        let notes = helm(upgrade, "plugins: [all]").await.ok();
        assert_has(&notes, &["bundled config-update is left out", "bundled pod-replace is left out"]);
        let renamed =
            "{plugins: [all, config-update=other], pluginConfig: {config-update: {rollout: {concurrency: 3}}}}";
        helm(upgrade, renamed).await.ok();
        assert_has(&helm("get hooks phasegate", "").await.ok(), &["config-update=other,"]);
        assert_has(&install(&rig, "config-update=other --components-only").await.ok(), &["other has its component"]);
        assert_has(&command(&rig, "plugin config other").await.ok(), &["concurrency: 3"]);
        let crd = rig.get("CustomResourceDefinition", &format!("configupdatejobs.{BUNDLED_GROUP}")).await;
        assert_eq!(crd["metadata"]["labels"]["phasegate.dev/installed-for"], "other");
        helm("uninstall phasegate", "").await.ok();
        assert_eq!(own_objects(&rig).await, before);

        // As Argo CD renders it for a cluster that has Phasegate.
        let blind = "template any CHART --kube-version=1.31.0 --api-versions=phasegate.dev/v1alpha1/PluginStatus -f -";
        let rendered = helm(blind, "plugins: [all]").await.ok();
        for plugin in phasegate_bundle::kinds() {
            let has_role = rendered.contains(&format!("phasegate:plugin:{}\n", plugin.name));
            assert_eq!(has_role, !plugin.is_later_kind(), "{}", plugin.name);
        }
    }
}

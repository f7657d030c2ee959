//! Bundled guards install by name, run in several copies, and follow an upgrade.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::key;
use phasegate_api::{digest, yaml};
use serde_json::{Value, json};

use crate::harness::{CHANGE_FREEZE, Output, Rig, SYSTEM, phasegate, repository, run};
use crate::install::upgrade_job;
use crate::job_commands::assert_has;
use crate::kubeedge::{UPGRADE, edge_nodes, text};
use crate::push::padded_guard;

fn freeze(reason: &str) -> String {
    format!("# Ours.\nappliesTo: ['*']\nsettings: {{freezes: [{{reason: {reason}}}]}}\n")
}

async fn push_copy(rig: &Rig, name: &str, config: &str) -> Output {
    run(rig.command(&["plugin", "push", "change-freeze", "--name", name, "--config", "-"]), config).await
}

/// Waits until the only rollout is held for exactly these reasons, each as `plugin: reason`.
async fn wait_for_holds(rig: &Rig, expected: &[&str]) {
    let holds = |rollout: &Value| -> Vec<String> {
        let waits = rollout["status"]["waits"].as_array().into_iter().flatten();
        waits.map(|wait| format!("{}: {}", text(&wait["plugin"]), text(&wait["reason"]))).collect()
    };
    rig.wait_for_list("NodeRollout", |rollouts| rollouts.iter().any(|rollout| holds(rollout) == expected)).await;
}

async fn printed(plugins: &str) -> Vec<Value> {
    yaml::all(run(phasegate(&["install", "--plugins", plugins, "--print"]), "").await.ok()).unwrap()
}

#[tokio::test]
async fn all_leaves_the_guards_out_and_each_is_added_by_its_name() {
    let names = |objects: Vec<Value>| -> Vec<String> {
        objects.iter().filter(|it| it["kind"] == "ConfigMap").map(|it| text(&it["metadata"]["name"]).into()).collect()
    };
    let kinds = names(printed("all").await);
    assert!(kinds.contains(&"node-upgrade".into()) && !kinds.contains(&"change-freeze".into()), "{kinds:?}");
    for guard in phasegate_bundle::guards() {
        assert_eq!(names(printed(guard.name).await), [guard.name]);
        let mut added = names(printed(&format!("all,{}", guard.name)).await);
        added.retain(|name| !kinds.contains(name));
        assert_eq!(added, [guard.name]);
    }
}

#[tokio::test]
async fn every_guard_installs_holds_nothing_by_default_and_says_how_to_set_it_up() {
    let rig = Rig::start("node-upgrade").await;
    for guard in phasegate_bundle::guards() {
        let installed = rig.phasegate(&["install", "--plugins", guard.name, "--no-workloads"]).await;
        assert_has(&installed.stderr, &[&format!("plugin push --name {} --config", guard.name)]);
        assert_eq!(rig.plugin_ready(guard.name).await["world"], "guard");
    }
    rig.simulate("10ms");
    rig.apply_value(&upgrade_job("free", &edge_nodes(&rig, "edge", 1, &[]).await, "")).await;
    rig.wait_for_phase(UPGRADE, "free", "Completed").await;
}

#[tokio::test]
async fn a_config_map_too_large_for_a_client_side_apply_says_so() {
    let rig = Rig::bare().await;
    rig.install("none").await;
    for (padding, is_large) in [(90_000, false), (650_000, true)] {
        let file = rig.write(&format!("guard-{padding}.wasm"), padded_guard(padding));
        let output = run(phasegate(&["plugin", "push", &file, "--print", "--config", "-"]), freeze("audit")).await;
        let objects: Vec<Value> = yaml::all(&output.stdout).unwrap();
        let annotations = &objects.iter().find(|it| it["kind"] == "ConfigMap").unwrap()["metadata"]["annotations"];
        assert_eq!(annotations["argocd.argoproj.io/sync-options"] == "ServerSideApply=true", is_large);
        for shown in [&output.stdout, &output.stderr] {
            assert_eq!(shown.contains("kubectl apply --server-side"), is_large);
        }
        let client_side = rig.kubectl_with_input(&["apply", "-f", "-"], &output.stdout).await;
        assert_eq!(client_side.code != Some(0), is_large, "{}", client_side.stderr);
        rig.kubectl_with_input(&["apply", "--server-side", "-f", "-"], &output.stdout).await.ok();
    }
}

#[tokio::test]
async fn a_configuration_and_its_cases_are_tested_with_no_project() {
    let config = repository("plugins/guards/change-freeze/config.yaml").display().to_string();
    let report = run(phasegate(&["plugin", "test", "--plugin", "change-freeze", "--config", &config]), "").await.ok();
    assert_has(&report, &["5 passed, 0 failed"]);
    let misplaced = run(phasegate(&["plugin", "test", "change-freeze", "--config", &config]), "").await.failed();
    assert_has(&misplaced, &["--plugin change-freeze"]);
}

#[tokio::test]
async fn two_copies_have_their_own_status_revisions_rollback_and_removal() {
    let rig = Rig::start("node-upgrade").await;
    push_copy(&rig, "finance", &freeze("audit")).await.ok();
    push_copy(&rig, "shops", &freeze("sales")).await.ok();
    rig.simulate("10ms");
    rig.apply_value(&upgrade_job("held", &edge_nodes(&rig, "edge", 1, &[]).await, "")).await;
    wait_for_holds(&rig, &["finance: audit", "shops: sales"]).await;

    push_copy(&rig, "shops", &freeze("stocktaking")).await.ok();
    wait_for_holds(&rig, &["finance: audit", "shops: stocktaking"]).await;
    for (name, revisions) in [("finance", 1), ("shops", 2)] {
        assert_eq!(rig.plugin_ready(name).await["revisions"].as_array().unwrap().len(), revisions, "{name}");
    }
    let refused = push_copy(&rig, "finance", &freeze("audit, until: 2030-01-04")).await.failed();
    assert_has(&refused, &["the host would refuse finance", "has no time of day", "Nothing was written"]);
    rig.put_config("finance", &freeze("audit, until: 2030-01-04")).await;
    rig.plugin_refused("finance").await;
    let listed = rig.phasegate(&["plugin", "list", "-o", "json"]).await.json();
    assert_eq!([&listed[0]["state"], &listed[2]["state"]], ["Refused", "Ready"]);

    rig.phasegate(&["plugin", "rollback", "shops"]).await.ok();
    wait_for_holds(&rig, &["finance: audit", "shops: sales"]).await;
    rig.phasegate(&["plugin", "remove", "finance"]).await.ok();
    wait_for_holds(&rig, &["shops: sales"]).await;
    rig.phasegate(&["plugin", "remove", "shops"]).await.ok();
    rig.wait_for_phase(UPGRADE, "held", "Completed").await;
}

/// The digest of a plugin's component, and its configuration.
async fn stored(rig: &Rig, name: &str) -> (String, String) {
    let config_map = rig.get("ConfigMap", &format!("{SYSTEM}/{name}")).await;
    let component = BASE64_STANDARD.decode(text(&config_map["binaryData"][key::COMPONENT])).unwrap();
    (digest(&component), text(&config_map["data"][key::CONFIG]).into())
}

#[tokio::test]
async fn an_upgrade_reaches_every_copy_and_keeps_its_configuration() {
    let rig = Rig::bare().await;
    rig.install("none").await;
    let (earlier, current) = (zstd::encode_all(&*padded_guard(8), 1).unwrap(), digest(CHANGE_FREEZE.component));
    let hook: &[&str] = &["--components-only"];
    for (plugins, more) in [("all", &[][..]), ("change-freeze", &[]), ("node-upgrade", hook), ("none", &[])] {
        for name in ["change-freeze", "finance", "signed"] {
            rig.put_plugin(name, &earlier, &freeze(name)).await;
        }
        rig.patch("ConfigMap", &format!("{SYSTEM}/signed"), json!({"data": {key::SIGNATURE: "c2ln"}})).await;
        let output = rig.phasegate(&[&["install", "--no-workloads", "--plugins", plugins], more].concat()).await;
        assert_eq!(output.stderr.contains("leaving plugin signed as it is"), plugins != "none", "{output:?}");
        output.ok();
        let expected = if plugins == "none" { digest(&earlier) } else { current.clone() };
        for name in ["change-freeze", "finance"] {
            assert_eq!(stored(&rig, name).await, (expected.clone(), freeze(name)), "{name} under {plugins}");
        }
        assert_eq!(stored(&rig, "signed").await.0, digest(&earlier));
    }
}

#[tokio::test]
async fn an_upgrade_leaves_a_plugin_that_only_has_a_bundled_guards_name() {
    let rig = Rig::start("none").await;
    let example = std::fs::read(repository("host/cli/tests/releases/0.1.0/change-freeze.wasm.zst")).unwrap();
    for name in phasegate_bundle::guards().map(|guard| guard.name) {
        rig.put_plugin(name, &example, &freeze("audit")).await;
        let before = stored(&rig, name).await;
        rig.install("node-upgrade").await;
        for more in ["--no-workloads", "--components-only"] {
            let output = rig.phasegate(&["install", "--plugins", name, more]).await;
            assert_has(&output.stderr, &[&format!("leaving plugin {name} as it is"), "not the bundled guard"]);
            output.ok();
        }
        assert_eq!(stored(&rig, name).await, before);
        rig.plugin_ready(name).await;
    }
    rig.phasegate(&["plugin", "push", "change-freeze"]).await.ok();
    assert_eq!(stored(&rig, "change-freeze").await, (digest(CHANGE_FREEZE.component), freeze("audit")));
}

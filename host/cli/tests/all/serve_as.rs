//! A kind under another API group, and a kind whose own group has another controller.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::harness::{HOST_USER, Rig, SYSTEM, Setup, repository};
use crate::kubeedge::{UPDATE, annotated, column, edge_nodes, job, run, text};
use crate::misbehaving::wait_for_hold;

pub const THEIRS: &str = "operations.kubeedge.io";
pub const OURS: &str = "kubeedge.phasegate.dev";

pub fn in_group(kind: &str, group: &str) -> String {
    format!("{kind}.{group}")
}

/// The same job in the served group.
pub fn served(mut job: Value) -> Value {
    job["apiVersion"] = text(&job["apiVersion"]).replace(THEIRS, OURS).into();
    job
}

/// Defines KubeEdge's kinds in their own group, as its installation would.
pub async fn define_their_kinds(rig: &Rig) {
    for plural in ["nodeupgradejobs", "imageprepulljobs", "configupdatejobs"] {
        rig.apply(&std::fs::read_to_string(repository(&format!("crds/{plural}.{THEIRS}.yaml"))).unwrap()).await;
    }
}

pub async fn install_beside(rig: &Rig, plugins: &str) -> String {
    let serve_as = format!("{THEIRS}={OURS}");
    rig.phasegate(&["install", "--plugins", plugins, "--serve-as", &serve_as, "--no-workloads"]).await.ok()
}

/// Gives a plugin the configuration that the page on switching from KubeEdge has for it.
pub async fn deliver_through_cloudcore(rig: &Rig, plugin: &str) {
    let page = std::fs::read_to_string(repository("docs/switching/kubeedge.md")).unwrap();
    let (config, _) = page.split_once(&format!(" file={plugin}.yaml\n")).unwrap().1.split_once("```").unwrap();
    rig.phasegate(&["plugin", "push", plugin, "--config", &rig.write("config.yaml", config), "--yes"]).await.ok();
}

fn update(name: &str) -> Value {
    job(UPDATE, name, json!({"updateFields": {"a.b": "1"}, "nodeNames": ["edge-0", "edge-1"]}))
}

#[tokio::test]
async fn a_component_of_the_first_release_serves_its_kind_under_another_group() {
    let rig = Rig::with(Setup { audit: true, ..Setup::default() }).await;
    define_their_kinds(&rig).await;
    let theirs = rig.apply_value(&update("theirs")).await;
    install_beside(&rig, "config-update").await;
    rig.start_host().await;
    rig.use_first_release("config-update").await;
    edge_nodes(&rig, "edge", 2, &[]).await;
    rig.simulate("20ms");

    let status = run(&rig, served(update("ours"))).await;
    assert_eq!((text(&status["phase"]), column(&status, "phase")), ("Completed", vec!["Successful"; 2]));
    assert_eq!(rig.list("NodeRollout").await[0]["spec"]["job"]["apiVersion"], format!("{OURS}/v1alpha2"));

    commands_take_either_group(&rig).await;
    guards_take_either_group(&rig).await;
    another_install_keeps_the_group(&rig).await;

    assert_eq!(rig.get(&in_group(UPDATE, THEIRS), "theirs").await, theirs);
    let writes = rig.cluster.writes().unwrap();
    assert!(writes.iter().all(|write| write.user != HOST_USER || write.name != "theirs"));
    let may_list = async |group| {
        let resource = in_group("configupdatejobs", group);
        rig.kubectl(&["auth", "can-i", "list", &resource, "--as", HOST_USER]).await.stdout
    };
    assert_eq!((may_list(OURS).await.trim(), may_list(THEIRS).await.trim()), ("yes", "no"));
}

async fn commands_take_either_group(rig: &Rig) {
    let status = async |name: String| rig.phasegate(&["job", "status", &name]).await;
    for kind in ["configupdatejob".into(), in_group("configupdatejob", THEIRS), in_group("configupdatejobs", OURS)] {
        assert!(status(format!("{kind}/ours")).await.ok().contains("Completed"), "{kind}");
    }
    let not_ours = status("configupdatejob/theirs".into()).await.failed();
    assert!(not_ours.contains(THEIRS) && not_ours.contains(OURS), "{not_ours}");

    rig.apply_value(&update("ours")).await;
    let ambiguous = status("configupdatejob/ours".into()).await.failed();
    assert!(ambiguous.contains(THEIRS) && ambiguous.contains(OURS), "{ambiguous}");
    status(format!("{}/ours", in_group("configupdatejob", OURS))).await.ok();
    rig.delete(&in_group(UPDATE, THEIRS), "ours").await;

    let plan = rig.phasegate(&["job", "plan", "-f", &rig.write("job.json", update("next").to_string())]).await;
    assert!(plan.stderr.contains(&format!("apiVersion {OURS}/v1alpha2")), "{}", plan.stderr);
    assert!(plan.ok().contains("edge-1"));

    let cases = rig.write("recorded.yaml", "");
    rig.phasegate(&["job", "explain", "configupdatejob/ours", "--record", &cases]).await.ok();
    let component = repository("host/cli/tests/releases/0.1.0/config-update.wasm.zst").display().to_string();
    let report = rig.phasegate(&["plugin", "test", "--plugin", &component, &cases]).await.ok();
    assert!(report.contains(" passed, 0 failed") && !report.contains("\n0 passed"), "{report}");
}

async fn guards_take_either_group(rig: &Rig) {
    let guard = std::fs::read(repository("host/cli/tests/releases/0.1.0/change-freeze.wasm.zst")).unwrap();
    let freeze = |group: &str| {
        let freezes = json!([{"reason": group, "from": "2020-01-01T00:00:00Z", "until": "2100-01-01T00:00:00Z"}]);
        json!({"appliesTo": [in_group(UPDATE, group)], "settings": {"freezes": freezes}}).to_string()
    };
    rig.put_plugin("freeze", &guard, &freeze(THEIRS)).await;
    rig.plugin_ready("freeze").await;
    let held = rig.apply_value(&served(update("held"))).await;
    wait_for_hold(rig, "held", THEIRS).await;
    rig.set_config("freeze", &freeze(OURS)).await;
    wait_for_hold(rig, "held", OURS).await;
    rig.delete("ConfigMap", &format!("{SYSTEM}/freeze")).await;
    assert_eq!(crate::kubeedge::ended(rig, &held).await["phase"], "Completed");
}

async fn another_install_keeps_the_group(rig: &Rig) {
    rig.install("config-update,image-prepull").await;
    for plugin in ["config-update", "image-prepull"] {
        assert_eq!(rig.plugin_ready(plugin).await["manifest"]["job"]["apiVersion"], format!("{OURS}/v1alpha2"));
    }
    assert_eq!(run(rig, served(update("later"))).await["phase"], "Completed");

    let elsewhere = format!("{THEIRS}=other.example");
    let refusal =
        rig.phasegate(&["install", "--plugins", "config-update", "--serve-as", &elsewhere, "--no-workloads"]).await;
    assert!(refusal.failed().contains("plugin push config-update --config"));
}

#[tokio::test]
async fn a_job_that_another_controller_writes_sends_nothing_until_that_is_said_to_be_off() {
    let rig = Rig::start("config-update").await;
    edge_nodes(&rig, "edge", 2, &[]).await;
    rig.simulate("20ms");
    let job = rig.apply_value(&annotated(update("shared"), "rollout", "canary: {nodes: 1, approval: true}")).await;
    wait_for_hold(&rig, "shared", "approve").await;
    rig.wait_for(UPDATE, "shared", |job| column(&job["status"], "phase") == ["Successful", "Pending"]).await;

    let rival = PatchParams { field_manager: Some("controller-manager".into()), ..PatchParams::default() };
    let status = json!({"status": {"nodeStatus": [{"nodeName": "edge-1", "phase": "InProgress"}]}});
    rig.api(UPDATE).await.patch_status("shared", &rival, &Patch::Merge(status)).await.unwrap();
    let event = rig.wait_for_event("shared", "OtherController").await;
    assert!(event.contains("\"controller-manager\"") && event.contains("serveAs"), "{event}");

    rig.start_host().await;
    rig.phasegate(&["job", "approve", "configupdatejob/shared"]).await.ok();
    let is_held = |it: &Value| {
        it["spec"]["canaryApproved"] == true && it["status"]["waits"].to_string().contains("another controller")
    };
    rig.wait_for_list("NodeRollout", |all| all.iter().any(is_held)).await;
    assert_eq!(rig.list("NodeTask").await.len(), 1);

    let command = event.split('`').find_map(|part| part.strip_prefix("kubectl ")).unwrap().replace('\'', "");
    rig.kubectl(&Vec::from_iter(command.split(' '))).await.ok();
    assert_eq!(column(&crate::kubeedge::ended(&rig, &job).await, "phase"), ["Successful"; 2]);
}

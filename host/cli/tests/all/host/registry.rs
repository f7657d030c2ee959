use serde_json::json;

use super::{CRD, GRANTS, component, config_map, done, script, serving_tag, start, waits_for};
use crate::harness::{Rig, SYSTEM};

fn tagged(tag: &str) -> String {
    format!("{GRANTS}settings:\n  tag: {tag}\n")
}

#[tokio::test]
async fn a_refused_version_leaves_the_last_good_one_serving() {
    let rig = start().await;
    let digest = rig.set_config("scripted", &tagged("good")).await["digest"].take();
    assert_eq!(digest, phasegate_api::digest(&component().await));
    bad_configuration_is_refused_with_its_cause(&rig).await;
    a_corrupt_component_is_refused_across_a_restart(&rig).await;
    a_version_that_breaks_a_live_job_is_refused(&rig).await;
    a_second_claim_is_refused_across_a_restart(&rig).await;
    revoking_a_grant_binds_the_running_version(&rig).await;
    five_revisions_are_kept(&rig).await;
    a_kind_can_go_and_come_back(&rig).await;
}

async fn bad_configuration_is_refused_with_its_cause(rig: &Rig) {
    for (config, cause) in [
        (format!("{GRANTS}limts: {{}}"), r#"line 2: unknown key "limts"; did you mean "limits"?"#),
        (format!("{GRANTS}settings:\n  tga: x"), r#"line 3: unknown key "tga""#),
        (format!("{GRANTS}limits: {{componentBytes: 1Ki}}"), "1Ki"),
        (format!("{GRANTS}oci: {{reference: x}}"), "two components"),
        ("grants: [".into(), "config.yaml"),
    ] {
        rig.put_config("scripted", &config).await;
        let refusal = rig.plugin_refused("scripted").await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    rig.wait_for_event("scripted", "did you mean").await;
    assert_eq!(serving_tag(rig, "after-typos").await, "good");
}

async fn a_corrupt_component_is_refused_across_a_restart(rig: &Rig) {
    let whole = component().await;
    rig.put_plugin("scripted", &whole[..whole.len() / 2], &tagged("corrupt")).await;
    rig.plugin_refused("scripted").await;
    rig.start_host().await;
    assert_eq!(serving_tag(rig, "after-restart").await, "good");
    let wait = |condition| ["wait", "-n", SYSTEM, "pluginstatus/scripted", condition];
    rig.kubectl(&wait("--for=condition=Serving")).await.ok();
    rig.kubectl(&wait("--for=condition=Ready=False")).await.ok();
    rig.put_plugin("scripted", &whole, &tagged("good")).await;
    rig.plugin_ready("scripted").await;
}

async fn a_version_that_breaks_a_live_job_is_refused(rig: &Rig) {
    rig.set_config("scripted", &format!("{}  failOn: [poison]", tagged("good"))).await;
    script(rig, "poison", json!({})).await;
    script(rig, "live", json!({"awaits": "never"})).await;
    waits_for(rig, "poison", "told to fail").await;
    waits_for(rig, "live", "does not exist").await;

    rig.put_config("scripted", &format!("{}  failOn: [poison, live]", tagged("breaks"))).await;
    let refusal = rig.plugin_refused("scripted").await;
    assert!(refusal.starts_with("TrialFailed") && refusal.contains("Script default/live"), "{refusal}");

    // A job that fails under both versions blocks nothing.
    rig.set_config("scripted", &format!("{}  failOn: [poison]", tagged("next"))).await;
    rig.set_config("scripted", &tagged("mended")).await;
    assert_eq!(done(rig, "poison").await["status"]["tag"], "mended");
}

async fn a_second_claim_is_refused_across_a_restart(rig: &Rig) {
    rig.put_plugin("a-rival", &component().await, &tagged("rival")).await;
    assert!(rig.plugin_refused("a-rival").await.contains(r#"already served by plugin "scripted""#));
    rig.start_host().await;
    assert_eq!(serving_tag(rig, "after-rival").await, "mended");
    rig.delete("ConfigMap", &format!("{SYSTEM}/a-rival")).await;
    rig.wait_gone("PluginStatus", &format!("{SYSTEM}/a-rival")).await;
}

async fn revoking_a_grant_binds_the_running_version(rig: &Rig) {
    rig.put_config("scripted", &tagged("revoked").replace("create, ", "")).await;
    assert!(rig.plugin_refused("scripted").await.contains("create"));
    // Not even a restart with an unreadable configuration brings the old grants back.
    rig.put_config("scripted", "grants: [").await;
    rig.plugin_refused("scripted").await;
    rig.start_host().await;
    script(rig, "maker", json!({"effects": [{"op": "create", "object": config_map("made")}]})).await;
    waits_for(rig, "maker", "grants").await;
    assert!(rig.get("ConfigMap", "made").await.is_null());

    rig.set_config("scripted", &tagged("mended")).await;
    done(rig, "maker").await;
}

async fn five_revisions_are_kept(rig: &Rig) {
    let status = rig.set_config("scripted", &tagged("seventh")).await;
    let numbers: Vec<_> = status["revisions"].as_array().unwrap().iter().map(|kept| &kept["number"]).collect();
    assert_eq!(numbers, [7, 6, 5, 4, 3]);
    assert_eq!(rig.list_labelled("ConfigMap", "phasegate.dev/revision-of=scripted").await.len(), 5);
}

async fn a_kind_can_go_and_come_back(rig: &Rig) {
    rig.kubectl(&["delete", "crd", "scripts.example.com"]).await.ok();
    rig.apply(CRD).await;
    rig.kubectl(&["wait", "crd/scripts.example.com", "--for=condition=Established"]).await.ok();
    assert_eq!(serving_tag(rig, "reborn").await, "seventh");
}

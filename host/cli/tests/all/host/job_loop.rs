use jiff::{SignedDuration, Timestamp};
use phasegate_contract::ObjectRef;
use serde_json::json;

use super::{GRANTS, config_map, done, metric, script, start, waiting, waits_for};
use crate::harness::{Rig, SYSTEM, eventually};

#[tokio::test]
async fn the_job_loop_carries_out_decisions() {
    let rig = start().await;
    reads_and_wake_times_bring_the_next_call(&rig).await;
    a_refusal_stops_its_group_and_goes_back_to_the_plugin(&rig).await;
    a_decision_is_checked_whole_before_its_first_effect(&rig).await;
    a_settled_job_costs_no_calls_and_no_writes(&rig).await;
    guards_hold_the_start_unless_they_only_audit(&rig).await;
    a_removed_plugin_only_finalizes(&rig).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_host_runs_jobs_in_8_gib_of_address_space() {
    let rig = start().await;
    rig.stop_host().await;
    let mut capped = std::process::Command::new("sh");
    capped.args(["-c", r#"ulimit -v 8388608 && exec "$0" run --listen 127.0.0.1:0"#, env!("CARGO_BIN_EXE_phasegate")]);
    let host = rig.spawn_command("capped", capped.env("KUBECONFIG", rig.host_kubeconfig().await));
    script(&rig, "small", json!({})).await;
    done(&rig, "small").await;
    assert!(host.log().contains("address space is short"), "{}", host.log());
}

async fn reads_and_wake_times_bring_the_next_call(rig: &Rig) {
    script(rig, "reader", json!({"awaits": "go"})).await;
    let job = waits_for(rig, "reader", "does not exist").await;
    assert_eq!(waiting(&job), r#"[{"plugin":"scripted","reason":"it does not exist","subject":"go"}]"#);
    rig.apply_value(&config_map("go")).await;
    rig.wait_for("Script", "reader", |job| job["status"]["phase"] == "Done" && waiting(job).is_empty()).await;

    let time = Timestamp::now() + SignedDuration::from_secs(1);
    script(rig, "sleeper", json!({"notBefore": time})).await;
    done(rig, "sleeper").await;
    assert!(Timestamp::now() >= time);
}

async fn a_refusal_stops_its_group_and_goes_back_to_the_plugin(rig: &Rig) {
    let edited = ObjectRef::of(&rig.apply_value(&config_map("edited")).await);
    let create = |group, name| json!({"group": group, "op": "create", "object": config_map(name)});
    let patch = |key: &str| json!({"group": "c", "op": "patch", "target": edited, "patch": {"data": {key: "yes"}}});
    let effects = json!([
        create("a", "go"),
        create("a", "after-refusal"),
        create("b", "Not_A_Name"),
        patch("first"),
        patch("second"),
        patch("second"),
        create("c", "made"),
        {"op": "event", "type": "Normal", "reason": "Said", "message": "so"},
    ]);
    script(rig, "groups", json!({"effects": effects})).await;

    assert_eq!(done(rig, "groups").await["status"]["refused"], json!(["go 409", "Not_A_Name 422"]));
    assert!(rig.get("ConfigMap", "after-refusal").await.is_null());
    assert!(!rig.get("ConfigMap", "made").await.is_null());
    assert_eq!(rig.get("ConfigMap", "edited").await["data"], json!({"first": "yes", "second": "yes"}));
    assert_eq!(rig.events("groups").await, ["Said: so"]);
    assert_eq!(metric(rig, &["api_requests", r#"code="409""#, "patch"]).await, 0);
}

async fn a_decision_is_checked_whole_before_its_first_effect(rig: &Rig) {
    let mut elsewhere = config_map("elsewhere");
    elsewhere["metadata"]["namespace"] = "kube-system".into();
    let cases = [
        ("outside", json!({"op": "create", "object": elsewhere}), "grants"),
        ("backwards", json!({"op": "set-status", "status": {"phase": ""}}), "transition"),
    ];
    for (name, effect, cause) in cases {
        script(rig, name, json!({"effects": [{"op": "create", "object": config_map("harmless")}, effect]})).await;
        assert!(waits_for(rig, name, cause).await["status"].is_null());
        rig.wait_for_event(name, "PluginFailed").await;
        rig.delete("Script", name).await;
        rig.wait_gone("Script", name).await;
    }
    assert!(rig.get("ConfigMap", "harmless").await.is_null());
}

async fn a_settled_job_costs_no_calls_and_no_writes(rig: &Rig) {
    let idle = async || eventually("the queue to empty", async || metric(rig, &["queue_depth"]).await == 0).await;
    let calls = async || metric(rig, &["plugin_calls", r#"plugin="scripted""#]).await;
    idle().await;
    let before = (calls().await, rig.list("Script").await);
    assert!(before.0 > 0);

    // Neither an object that no job read nor another kind's reload concerns these jobs.
    rig.apply_value(&config_map("unread")).await;
    rig.configure("config-update", "limits: {time: 3s}").await;
    idle().await;
    assert_eq!((calls().await, rig.list("Script").await), before);
    assert_eq!(metric(rig, &["phasegate_jobs", r#"kind="Script""#, r#"phase="Done""#]).await, 3);
}

async fn guards_hold_the_start_unless_they_only_audit(rig: &Rig) {
    let frozen = "appliesTo: [Script]\nsettings: {freezes: [{reason: stocktaking}]}\n";
    rig.put_plugin("freeze", b"not a component", frozen).await;
    rig.plugin_refused("freeze").await;
    script(rig, "guarded", json!({})).await;
    waits_for(rig, "guarded", "is not running").await;

    rig.put_plugin("freeze", crate::harness::CHANGE_FREEZE.component, frozen).await;
    assert!(waits_for(rig, "guarded", "stocktaking").await["status"].is_null());

    rig.set_config("freeze", &format!("{frozen}mode: audit")).await;
    done(rig, "guarded").await;
    rig.wait_for_event("guarded", "would hold this job: stocktaking").await;
    rig.delete("ConfigMap", &format!("{SYSTEM}/freeze")).await;
    rig.wait_gone("PluginStatus", &format!("{SYSTEM}/freeze")).await;
}

async fn a_removed_plugin_only_finalizes(rig: &Rig) {
    let status = format!("{SYSTEM}/scripted");
    rig.set_config("scripted", &format!("{GRANTS}settings: {{tag: last}}")).await;
    script(rig, "held", json!({"awaits": "later", "heldBy": "go"})).await;
    waits_for(rig, "held", "does not exist").await;
    rig.delete("ConfigMap", &status).await;
    waits_for(rig, "held", "was removed").await;

    rig.start_host().await;
    rig.apply_value(&config_map("later")).await;
    rig.kubectl(&["delete", "scripts", "--all", "--wait=false"]).await.ok();
    assert!(waits_for(rig, "held", "still exists").await["status"].is_null());
    rig.delete("ConfigMap", "go").await;
    rig.wait_for_list("Script", <[_]>::is_empty).await;
    rig.wait_gone("PluginStatus", &status).await;
    assert!(rig.list_labelled("ConfigMap", "phasegate.dev/revision-of=scripted").await.is_empty());
}

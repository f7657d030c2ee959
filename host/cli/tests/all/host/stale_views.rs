use phasegate_testbed::proxy::{Fault, Match, Verb};
use serde_json::json;

use super::{config_map, done, metric, script, start_with, waits_for};
use crate::harness::{Rig, Setup, eventually};

fn job_watches() -> Match {
    Match::verb(Verb::Watch).of("scripts")
}

#[tokio::test]
async fn a_stale_view_of_the_cluster_does_no_harm() {
    let rig = start_with(Setup { proxy: true, ..Setup::default() }).await;
    a_job_runs_on_the_hosts_own_writes_while_its_watch_is_silent(&rig).await;
    a_job_deleted_while_the_cache_lags_makes_no_children(&rig).await;
    a_relist_notices_a_job_that_went_in_the_gap(&rig).await;
    a_status_patch_without_a_version_cannot_undo_a_final_phase(&rig).await;
}

async fn a_job_runs_on_the_hosts_own_writes_while_its_watch_is_silent(rig: &Rig) {
    script(rig, "blind", json!({"awaits": "one", "effects": [{"op": "create", "object": config_map("child")}]})).await;
    waits_for(rig, "blind", "does not exist").await;
    let _silent = rig.proxy().inject(job_watches(), Fault::HoldEvents);
    rig.apply_value(&config_map("one")).await;
    assert_eq!(done(rig, "blind").await["status"]["refused"], json!([]));
    assert!(rig.proxy().writes().iter().all(|write| write.request.resource != "scripts" || write.code != Some(409)));
}

async fn a_job_deleted_while_the_cache_lags_makes_no_children(rig: &Rig) {
    script(rig, "doomed", json!({"awaits": "two", "first": [{"op": "create", "object": config_map("orphan")}]})).await;
    waits_for(rig, "doomed", "does not exist").await;
    let _silent = rig.proxy().inject(job_watches(), Fault::HoldEvents);
    rig.delete("Script", "doomed").await;
    rig.apply_value(&config_map("two")).await;
    rig.wait_gone("Script", "doomed").await;
    assert!(rig.get("ConfigMap", "orphan").await.is_null());
}

async fn a_relist_notices_a_job_that_went_in_the_gap(rig: &Rig) {
    let jobs = async || metric(rig, &["phasegate_jobs", r#"kind="Script""#]).await;
    eventually("one job to be counted", async || jobs().await == 1).await;
    let silent = rig.proxy().inject(job_watches(), Fault::HoldEvents);
    rig.patch("Script", "blind", json!({"metadata": {"finalizers": null}})).await;
    rig.delete("Script", "blind").await;
    silent.hit().await;
    assert_eq!(jobs().await, 1);
    rig.proxy().expire_watches(job_watches());
    eventually("the job to be forgotten", async || jobs().await == 0).await;
}

async fn a_status_patch_without_a_version_cannot_undo_a_final_phase(rig: &Rig) {
    let mut own = phasegate_contract::ObjectRef::of(&script(rig, "late", json!({"awaits": "three"})).await);
    own.resource_version.clear();
    let patch = json!({"op": "patch-status", "target": own, "patch": {"phase": "Running"}});
    script(rig, "late", json!({"awaits": "three", "first": [patch]})).await;
    waits_for(rig, "late", "does not exist").await;

    let is_late =
        |request: &phasegate_testbed::proxy::Request| request.name == "late" && request.subresource == "status";
    let held = rig.proxy().inject(Match::writes().when(is_late), Fault::Hold);
    rig.apply_value(&config_map("three")).await;
    held.hit().await;
    rig.patch_status("Script", "late", json!({"phase": "Done"})).await;
    drop(held);
    let answer = async || rig.proxy().writes().into_iter().find(|write| is_late(&write.request))?.code;
    assert_eq!(eventually("the patch to be answered", answer).await, 409);
}

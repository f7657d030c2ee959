//! What was checked is what runs: edits to a job, to its annotations and to its plugin's grants.

use phasegate_api::names::annotation::{OBSERVED_GENERATION, UNAPPLIED_EDIT};
use serde_json::{Value, json};

use super::{Job, SILENT, UPGRADE, assert_holds, edge_nodes, text};
use crate::harness::{Rig, build_plugin};

/// The picky guard holds every job for this version.
const FORBIDDEN: &str = "v6.6.6";

#[tokio::test]
async fn an_edit_is_applied_before_the_first_task_and_reported_after_it() {
    let guard = build_plugin("host/rollout/tests/guests/picky-guard").await;
    let rig = &Rig::start("node-upgrade").await;
    rig.put_plugin("picky", &guard, "appliesTo: ['*']").await;
    rig.plugin_ready("picky").await;
    rig.simulate("10ms");
    tokio::join!(
        a_held_job_that_is_corrected_runs_as_corrected(rig),
        guards_judge_the_plan_of_a_job_that_is_edited_too_late(rig),
        a_misspelt_policy_annotation_is_refused(rig),
    );
    a_grant_that_is_taken_away_beside_a_typo_holds_the_queue_until_it_is_back(rig).await;
}

async fn set_version(job: &Job<'_>, version: &str) {
    job.rig.patch(UPGRADE, &job.name, json!({"spec": {"version": version}})).await;
}

fn installs(task: &Value, version: &str) -> bool {
    task["spec"]["steps"].to_string().contains(version)
}

async fn a_held_job_that_is_corrected_runs_as_corrected(rig: &Rig) {
    let nodes = edge_nodes(rig, "held", 2, &[]).await;
    let mut manifest = Job::manifest("held", &nodes[..1], "");
    manifest["spec"]["version"] = FORBIDDEN.into();
    let job = Job::create(rig, manifest).await;
    job.waits_for("that version is forbidden").await;
    rig.patch(UPGRADE, "held", json!({"spec": {"version": "v1.1.0", "nodeNames": nodes}})).await;
    job.ends("Completed").await;
    let tasks = job.own("NodeTask").await;
    assert!(tasks.len() == 2 && tasks.iter().all(|task| installs(task, "v1.1.0") && !installs(task, FORBIDDEN)));
    assert!(!job.command("status").await.contains("warning"));

    set_version(&job, "v1.2.0").await;
    let annotations = |job: &Value| job["metadata"]["annotations"].clone();
    let edited = rig.wait_for(UPGRADE, "held", |job| annotations(job)[OBSERVED_GENERATION] == "3").await;
    assert_holds(&annotations(&edited)[UNAPPLIED_EDIT], "the edit was not applied");
    for verb in ["status", "explain"] {
        assert!(job.command(verb).await.starts_with("warning: the job was edited"), "{verb}");
    }
    rig.wait_for_event("held", "the edit was not applied").await;

    set_version(&job, "v1.1.0").await;
    rig.wait_for(UPGRADE, "held", |job| annotations(job)[UNAPPLIED_EDIT].is_null()).await;
}

async fn guards_judge_the_plan_of_a_job_that_is_edited_too_late(rig: &Rig) {
    let job = Job::start(rig, "late", &edge_nodes(rig, "late", 2, &[SILENT]).await, "").await;
    job.task("late-0", |_| true).await;
    set_version(&job, FORBIDDEN).await;
    job.explains(&["the edit was not applied"]).await;
    let approval = rig.phasegate(&["job", "approve", "nodeupgradejob/late", "--all"]).await;
    assert!(approval.stderr.contains("the edit was not applied"), "{approval:?}");
    job.finish("late-0", "Succeeded").await;
    assert!(installs(&job.task("late-1", |_| true).await, "v9.0.0"));
}

async fn a_misspelt_policy_annotation_is_refused(rig: &Rig) {
    let nodes = edge_nodes(rig, "typo", 1, &[]).await;
    for (name, key) in [("typo", "phasegate.dev/rolout"), ("domain", "phasegate.io/rollout")] {
        let mut manifest = Job::manifest(name, &nodes, "");
        manifest["metadata"]["annotations"] = json!({key: "drain: {}", "phasegate.dev/a-plugins-own": "x"});
        let job = Job::create(rig, manifest).await;
        job.ends("Failure").await;
        job.explains(&[key, "did you mean phasegate.dev/rollout?"]).await;
        assert!(job.own("NodeTask").await.is_empty());
    }

    let mut manifest = Job::manifest("later-typo", &nodes, "");
    manifest["spec"]["version"] = FORBIDDEN.into();
    let job = Job::create(rig, manifest).await;
    job.waits_for("that version is forbidden").await;
    let annotate = async |value: Value| {
        rig.patch(UPGRADE, &job.name, json!({"metadata": {"annotations": {"phasegate.dev/rolout": value}}})).await;
    };
    annotate("drain: {}".into()).await;
    job.waits_for("did you mean phasegate.dev/rollout?").await;
    annotate(Value::Null).await;
    job.waits_for("that version is forbidden").await;
}

async fn a_grant_that_is_taken_away_beside_a_typo_holds_the_queue_until_it_is_back(rig: &Rig) {
    let job = Job::start(rig, "grants", &edge_nodes(rig, "grants", 2, &[SILENT]).await, "").await;
    job.task("grants-0", |_| true).await;
    let config = rig.phasegate(&["plugin", "config", "node-upgrade"]).await.ok();
    let mut broken: Value = phasegate_api::yaml::one(&config).unwrap();
    broken["grants"]["actions"].as_array_mut().unwrap().retain(|action| action != "upgrade");
    broken["setings"] = json!({});
    rig.put_config("node-upgrade", &broken.to_string()).await;
    assert!(rig.plugin_refused("node-upgrade").await.contains("setings"));

    job.finish("grants-0", "Succeeded").await;
    // While the host backs off, the job as a whole shows the same reason.
    let names_both = |wait: &Value| wait["subject"] == "grants-1" && text(&wait["reason"]).contains(r#""upgrade""#);
    job.rollout(|status| status["waits"].as_array().is_some_and(|waits| waits.iter().any(names_both))).await;
    rig.set_config("node-upgrade", &config).await;
    job.finish("grants-1", "Succeeded").await;
    job.ends("Completed").await;
}

//! Commands, approvals and guards on a Plan, and that no edit is a way around them.

use serde_json::json;

use super::*;
use crate::overview::says;

#[tokio::test]
async fn the_job_commands_steer_a_plan_across_its_runs() {
    let rig = &start(Setup::default()).await;
    let (nodes, pods) = (pool(rig, "steered", 4).await, rig.record("Pod").await);
    let manifest =
        with_policy(plan("steered", ""), "canary: {selector: kubernetes.io/hostname=steered-0, approval: true}");
    let forecast = job(rig, &format!("plan -f {}", rig.write("plan.json", manifest.to_string()))).await;
    assert!(forecast.contains("steered-3") && forecast.contains("label"), "{forecast}");
    let story = async {
        rig.apply_value(&manifest).await;
        succeed(rig, "upgrade", &nodes[..1]).await;
        says(rig, "status", &["wave 1 waits for approval", "phasegate job approve plan/steered"]).await;
        job(rig, "skip plan/steered --node steered-3").await;
        job(rig, "approve plan/steered").await;
        pod_of(rig, "upgrade", "steered-1").await;
        job(rig, "cancel plan/steered --reason wrong").await;
        shows(rig, "steered", "Complete", "False Cancelled: ").await;

        assert!(job(rig, "pause plan/steered").await.contains("it has no run now"));
        // An edit ends the cancel. It ends neither the pause nor the skip, and the canary that is done is not missed.
        rig.patch("Plan", &path("steered"), json!({"spec": {"concurrency": 2}})).await;
        says(rig, &format!("job explain plan/steered -n {NAMESPACE}"), &["is paused", "phasegate job resume"]).await;
        assert_eq!(pods_made(&pods, "steered").await.len(), 2);
        job(rig, "resume plan/steered").await;
        succeed(rig, "upgrade", &nodes[1..2]).await;
        says(rig, "status", &["wave 1 waits for approval"]).await;
        job(rig, "approve plan/steered").await;
        succeed(rig, "upgrade", &nodes[2..3]).await;
        shows(rig, "steered", "Complete", "True Complete: skipped by a person or a guard: steered-3").await;

        let all = rig.phasegate(&["job", "retry", "plan/steered", "-n", NAMESPACE, "--all"]).await.failed();
        assert!(all.contains("cannot be run on all"), "{all}");
        job(rig, "retry plan/steered").await;
        succeed(rig, "upgrade", &nodes[3..]).await;
        completes(rig, "steered", &nodes).await;
        job(rig, "status plan/steered --watch").await;
        assert_eq!(says(rig, "status", &["Nothing needs a person"]).await.0, 0);
    };
    with_kubelet(rig, false, story).await;
}

#[tokio::test]
async fn a_guard_holds_a_plan_and_a_node_that_it_skips_causes_no_further_run() {
    let rig = &start(Setup::default()).await;
    let (nodes, rollouts) = (pool(rig, "guarded", 2).await, rig.record("NodeRollout").await);
    let rules = |verdict: &str| {
        let rule = json!({"name": "not-one", "node": "node.metadata.name != 'guarded-1'", "otherwise": verdict});
        json!({"appliesTo": ["Plan"], "settings": {"rules": [rule]}}).to_string()
    };
    rig.phasegate(&["plugin", "push", "rules", "--yes", "--config", &rig.write("rules.yaml", rules("defer"))])
        .await
        .ok();
    let story = async {
        rig.apply_value(&plan("guarded", "")).await;
        says(rig, &format!("job explain plan/guarded -n {NAMESPACE}"), &["guarded-1", "not-one"]).await;
        rig.set_config("rules", &rules("skip")).await;
        completes(rig, "guarded", &nodes[..1]).await;
        let late = rig.simulated_nodes("late", 1, &[("pool", "guarded")]).await;
        completes(rig, "guarded", &late).await;
    };
    with_kubelet(rig, true, story).await;
    let runs: BTreeSet<_> =
        rollouts.changes().await.iter().map(|it| it.object["metadata"]["uid"].to_string()).collect();
    assert_eq!((runs.len(), label(rig, "guarded-1", "guarded").await.as_str()), (2, ""));
}

#[tokio::test]
async fn an_edit_is_no_way_around_a_cancel_a_broken_node_or_an_approval() {
    let rig = start(Setup::default()).await;
    let pods = rig.record("Pod").await;
    let story = async {
        tokio::join!(
            a_cancel_after_an_edit_stops_the_plan(&rig, &pods),
            a_cancel_between_runs_stops_the_next(&rig, &pods),
            a_broken_node_stops_the_plan_through_edits_before_and_after(&rig, &pods),
            an_approval_stays_due(&rig, &pods),
        );
    };
    with_kubelet(&rig, false, story).await;
}

async fn edit(rig: &Rig, plan: &str, deadline: u32) {
    rig.patch("Plan", &path(plan), json!({"spec": {"jobActiveDeadlineSecs": deadline}})).await;
}

async fn a_cancel_after_an_edit_stops_the_plan(rig: &Rig, pods: &History) {
    pool(rig, "cancel", 2).await;
    rig.apply_value(&plan("cancel", "")).await;
    pod_of(rig, "upgrade", "cancel-0").await;
    edit(rig, "cancel", 901).await;
    shows(rig, "cancel", "Complete", "the Plan has changed").await;
    job(rig, "cancel plan/cancel --reason wrong").await;
    shows(rig, "cancel", "Complete", "False Cancelled: ").await;
    assert_eq!(pods_made(pods, "cancel").await.len(), 1);
}

async fn a_cancel_between_runs_stops_the_next(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "between", 1).await;
    rig.set_node_ready("between-0", false).await;
    rig.apply_value(&plan("between", "")).await;
    shows(rig, "between", "Complete", "waits, as it is not Ready").await;
    let refusal =
        rig.phasegate(&["job", "skip", "plan/between", "-n", NAMESPACE, "--node", "between-0"]).await.failed();
    assert!(refusal.contains("has no run now"), "{refusal}");
    job(rig, "cancel plan/between").await;
    shows(rig, "between", "Complete", "False Cancelled: ").await;
    rig.set_node_ready("between-0", true).await;
    job(rig, "retry plan/between").await;
    succeed(rig, "upgrade", &nodes).await;
    completes(rig, "between", &nodes).await;
    assert_eq!(pods_made(pods, "between").await.len(), 1);
}

async fn a_broken_node_stops_the_plan_through_edits_before_and_after(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "broken", 2).await;
    rig.apply_value(&with_policy(plan("broken", ""), "healthGate: {stableFor: 0s, timeout: 2s}")).await;
    let pod = pod_of(rig, "upgrade", "broken-0").await;
    edit(rig, "broken", 901).await;
    shows(rig, "broken", "Complete", "the Plan has changed").await;
    rig.set_node_ready("broken-0", false).await;
    end(rig, &pod, 0).await;
    shows(rig, "broken", "Complete", "False JobFailed: node broken-0 failed, and is still broken").await;
    edit(rig, "broken", 902).await;
    let has_edit = |plan: &Value| plan["metadata"]["annotations"].to_string().contains(r#"\"edition\":\"3-"#);
    assert_eq!(condition(&rig.wait_for("Plan", &path("broken"), has_edit).await, "Complete")["reason"], "JobFailed");
    assert_eq!(pods_made(pods, "broken").await.len(), 1);
    set_label(rig, "broken-0", "broken", Some("disabled")).await;
    pod_of(rig, "upgrade", &nodes[1]).await;
}

async fn an_approval_stays_due(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "owed", 2).await;
    rig.apply_value(&with_policy(plan("owed", ""), "canary: {nodes: 1, approval: true}")).await;
    let canary = pod_of(rig, "upgrade", "owed-0").await;
    edit(rig, "owed", 901).await;
    shows(rig, "owed", "Complete", "the Plan has changed").await;
    end(rig, &canary, 0).await;
    says(rig, "status", &["phasegate job approve plan/owed"]).await;
    assert_eq!(pods_made(pods, "owed").await.len(), 1);
    job(rig, "approve plan/owed").await;
    succeed(rig, "upgrade", &nodes[1..]).await;
    completes(rig, "owed", &nodes).await;
}

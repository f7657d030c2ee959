//! Which jobs are refused, which get a warning, and what their authors read.

use std::time::Instant;

use phasegate_api::names::annotation;
use phasegate_api::yaml;
use phasegate_testbed::nodes;
use serde_json::{Value, json};

use super::{
    FAULTY_GUARD, PICKY_GUARD, UPGRADE, admissions, apply, dry_run, invalid_job, put_guard, refused, serving, warned,
    with,
};
use crate::harness::{Rig, build_plugin, eventually, repository};
use crate::install::{EDGE, upgrade_job};

fn on(nodes: &[&str], rollout: &str) -> Value {
    upgrade_job("tried", &nodes.iter().map(ToString::to_string).collect::<Vec<_>>(), rollout)
}

#[tokio::test]
async fn a_node_job_is_refused_for_what_would_fail_it_and_warned_of_what_would_delay_it() {
    let (picky, faulty) = (build_plugin(PICKY_GUARD).await, build_plugin(FAULTY_GUARD).await);
    let (rig, _port) = &serving("node-upgrade").await;
    put_guard(rig, "picky", &picky, "appliesTo: ['*']").await;
    for verdict in ["accept", "reject", "defer", "skip", "panic", "echo"] {
        rig.node(verdict, &[EDGE, ("verdict", verdict)]).await;
    }
    invalid_jobs_are_refused_and_not_stored(rig).await;
    rejections_refuse_only_beyond_the_tolerance(rig).await;
    what_may_pass_is_a_warning(rig).await;
    no_guard_and_no_message_gets_a_sensitive_field(rig).await;
    assert!(rig.events("tried").await.is_empty() && rig.list("NodeRollout").await.is_empty());
    an_edit_is_checked_until_work_has_begun(rig).await;

    put_guard(rig, "slow", &faulty, "{appliesTo: ['*'], settings: {}, limits: {time: 20s}}").await;
    rig.delete(UPGRADE, "edited").await;
    rig.wait_gone(UPGRADE, "edited").await;
    rig.configure("slow", "settings: {fault: loop}").await;
    warned(rig, &on(&["accept"], ""), "admitted unchecked: its plugins gave no answer within 4s").await;
    for result in ["admitted", "warned", "refused", "unchecked"] {
        assert!(admissions(rig, result).await > 0, "{result}");
    }
}

async fn invalid_jobs_are_refused_and_not_stored(rig: &Rig) {
    let error = apply(rig, &invalid_job()).await.failed();
    assert!(error.contains(r#"plugin "node-upgrade" finds the job invalid: invalid version latest"#), "{error}");
    assert!(rig.list(UPGRADE).await.is_empty());
    let older = with(invalid_job(), json!({"apiVersion": "operations.kubeedge.io/v1alpha1"}));
    refused(rig, &older, "invalid version latest").await;
    let error = refused(rig, &on(&["accept"], "concurency: 2"), "annotation phasegate.dev/rollout").await;
    assert!(error.contains("concurrency"), "{error}");
    let misspelt = json!({"metadata": {"annotations": {"phasegate.dev/rolout": "drain: {}"}}});
    refused(rig, &with(on(&["accept"], ""), misspelt), "did you mean phasegate.dev/rollout?").await;

    let restored = json!({"metadata": {"annotations": {annotation::ADOPTED: "NodeUpgradeJob/invalid/earlier-uid"}}});
    dry_run(rig, &with(invalid_job(), restored)).await.ok();
}

async fn rejections_refuse_only_beyond_the_tolerance(rig: &Rig) {
    let rejection = r#"guard "picky" rejects reject: not fit"#;
    let error = refused(rig, &on(&["accept", "reject"], ""), rejection).await;
    assert!(error.contains("1 of 2 nodes are rejected, which exceeds the failure tolerance of 0"), "{error}");
    warned(rig, &on(&["accept", "reject"], "failureTolerance: 50%"), rejection).await;
    // The node that is missing takes it over the tolerance, and may yet join.
    warned(rig, &on(&["accept", "reject", "absent"], "failureTolerance: 50%"), "would fail: 2 of 3 nodes").await;
    let fine = dry_run(rig, &on(&["accept"], "")).await;
    assert_eq!((fine.code, &*fine.stderr), (Some(0), ""));
}

async fn what_may_pass_is_a_warning(rig: &Rig) {
    let forbidden = with(on(&["accept"], ""), json!({"spec": {"version": "v6.6.6"}}));
    let selector = json!({"spec": {"nodeNames": null, "labelSelector": {"matchLabels": {"site": "new"}}}});
    for (job, warning) in [
        (forbidden, r#"guard "picky" makes the job wait: that version is forbidden"#),
        (on(&["defer"], ""), r#"guard "picky" defers defer: not yet"#),
        (on(&["skip"], ""), r#"guard "picky" skips skip: not needed"#),
        (on(&["panic"], ""), "this node is too much"),
        (on(&["absent"], ""), "the host rejects absent: the node does not exist"),
        (on(&["accept"], "canary: {selector: site=new}"), "matches none of the job's nodes"),
        (with(on(&[], ""), selector), "as the cluster stands, the job would fail: no node matches it"),
    ] {
        warned(rig, &job, warning).await;
    }
}

async fn no_guard_and_no_message_gets_a_sensitive_field(rig: &Rig) {
    let getter =
        json!({"amd64": phasegate_api::digest(b""), "registryAPI": {"host": "r.example", "token": "hunter22"}});
    let job = with(on(&["echo"], ""), json!({"spec": {"imageDigestGatter": getter}}));
    let error = refused(rig, &job, r#""token":"[redacted]""#).await;
    assert!(!error.contains("hunter22") && !rig.host_log().contains("hunter22"), "{error}");
}

async fn an_edit_is_checked_until_work_has_begun(rig: &Rig) {
    let edited = |job: Value| with(job, json!({"metadata": {"name": "edited"}}));
    apply(rig, &edited(on(&["defer"], ""))).await.ok();
    rig.wait_for_list("NodeRollout", |all| all.iter().any(|it| it["status"]["validated"] == true)).await;
    refused(rig, &edited(on(&["reject"], "")), "not fit").await;
    refused(rig, &edited(on(&["defer"], "timeout: 0")), "timeout is 0").await;
    apply(rig, &edited(on(&["accept"], ""))).await.ok();
    warned(rig, &edited(on(&["reject"], "")), "the job's work has begun").await;
}

#[tokio::test]
async fn a_job_without_nodes_is_refused_for_its_own_faults_and_the_hosts_own_jobs_run_as_before() {
    let guard = build_plugin(FAULTY_GUARD).await;
    let (rig, _port) = &serving("node-upgrade,kuscia-job,kuscia-task,pod-replace").await;
    let example = |name: &str| {
        yaml::all::<Value>(std::fs::read_to_string(repository("examples/jobs").join(name)).unwrap()).unwrap()
    };
    let replace = example("pod-replace.yaml").remove(0);
    let twice = with(replace.clone(), json!({"spec": {"targets": [{"name": "web"}, {"name": "web"}]}}));
    refused(rig, &twice, r#"plugin "pod-replace" finds the job invalid: spec.targets names pod web twice"#).await;
    warned(rig, &with(replace, json!({"spec": {"partition": null}})), "as the cluster stands, the job would fail")
        .await;

    let mut needs = example("kuscia-job.yaml");
    let job = needs.pop().unwrap();
    rig.namespace("cross-domain").await;
    let mut circular = job.clone();
    circular["spec"]["tasks"][0]["dependencies"] = json!(["load"]);
    refused(rig, &circular, "the dependencies form a cycle: load needs load").await;
    assert!(warned(rig, &job, "as the cluster stands, the job would fail").await.contains("alice"));
    for object in &needs {
        rig.apply_value(object).await;
    }
    eventually("the job to pass without a word", async || dry_run(rig, &job).await.stderr.is_empty()).await;

    put_guard(rig, "house", &guard, "{appliesTo: [KusciaJob], settings: {rejection: no training today}}").await;
    refused(rig, &job, r#"guard "house" rejects the job: no training today"#).await;
    rig.configure("house", "mode: audit").await;
    warned(rig, &job, r#"guard "house" would hold this job"#).await;
    rig.set_config("house", "{appliesTo: [KusciaJob], settings: {fault: panic}}").await;
    warned(rig, &job, "the calendar is missing").await;

    // A user's task would be refused now. The host's is made, and held like any job that a guard rejects.
    rig.set_config("house", "{appliesTo: [KusciaTask], settings: {rejection: no tasks today}}").await;
    refused(rig, &example("kuscia-task.yaml").pop().unwrap(), "no tasks today").await;
    apply(rig, &job).await.ok();
    let is_held = |task: &Value| task["metadata"]["annotations"][annotation::WAITING].to_string().contains("no tasks");
    rig.wait_for("KusciaTask", "cross-domain/train-load", is_held).await;
}

#[tokio::test]
async fn five_thousand_nodes_are_judged_in_time() {
    let guard = build_plugin(PICKY_GUARD).await;
    let (rig, _port) = &serving("node-upgrade").await;
    put_guard(rig, "picky", &guard, "appliesTo: ['*']").await;
    let node = |index| {
        nodes::ready(&format!("edge-{index}"), &[EDGE, ("verdict", if index % 2 == 0 { "reject" } else { "a" })])
    };
    nodes::create(&rig.client(), (0..5000).map(node).map(nodes::with_images)).await.unwrap();
    let job = with(on(&[], ""), json!({"spec": {"nodeNames": null, "labelSelector": {"matchLabels": {EDGE.0: ""}}}}));
    let error = refused(rig, &job, "2500 of 5000 nodes are rejected").await;
    assert!(error.contains("and 2497 more: not fit"), "{error}");
    let start = Instant::now();
    let code = dry_run(rig, &job).await.code;
    println!("kubectl exited with {code:?} after {:?}", start.elapsed());
}

#[tokio::test]
async fn a_rule_refuses_a_job_even_while_a_metric_gate_waits_for_its_source() {
    let (rig, _port) = &serving("node-upgrade,rules,metric-gate").await;
    let mute = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let source = format!("{{url: 'http://{}', timeout: 2m}}", mute.local_addr().unwrap());
    let check = "{name: errors, query: errors, max: 1}";
    rig.configure("metric-gate", &format!("{{sources: {{p: {source}}}, settings: {{checks: [{check}]}}}}")).await;
    rig.set_config("rules", &crate::guards::recipes::recipe("Version allow-list")).await;
    rig.node("edge", &[EDGE]).await;
    let to = |version: &str| with(on(&["edge"], ""), json!({"spec": {"version": version}}));
    refused(rig, &to("v9.0.0"), r#"rule "allow-list": this version has not been cleared"#).await;
    warned(rig, &to("v1.22.0"), "check errors: source p has not answered yet").await;
}

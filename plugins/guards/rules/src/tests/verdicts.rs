//! What rules that are false, or that fail, do to a job and its nodes.

use phasegate_sdk::{Passage, Timestamp};

use super::*;

/// The answers of the three calls to one job rule.
fn answers(rule: Value) -> (Option<String>, Passage, Verdict) {
    let (scene, job) = scene(json!([rule]));
    let verdict = scene.verdict::<Rules>(&job, &node(json!({})));
    (scene.rejection::<Rules>(&job).unwrap(), scene.passage::<Rules>(&job).unwrap(), verdict.unwrap())
}

#[test]
fn a_false_job_rule_either_closes_the_gate_or_decides_every_node() {
    let rule = |otherwise| json!({"name": "it", "job": "job.kind == ''", "otherwise": otherwise, "message": "no"});
    let reason = || r#"rule "it": no"#.to_owned();
    assert_eq!(answers(rule("reject")), (Some(reason()), Passage::Open, Verdict::Reject(reason())));
    assert_eq!(answers(rule("skip")), (Some(reason()), Passage::Open, Verdict::Skip(reason())));
    assert_eq!(answers(rule("defer")), (None, Passage::closed(reason()), Verdict::Accept));
    assert_eq!(answers(json!({"name": "it", "job": "job.kind != ''"})), (None, Passage::Open, Verdict::Accept));
}

#[test]
fn a_job_rule_that_fails_holds_and_rejects_nothing() {
    let reason = r#"rule "it" cannot be evaluated: there is no key "ticket"; test for it with has() or in"#;
    let held = (None, Passage::closed(reason), Verdict::defer(reason));
    assert_eq!(answers(json!({"name": "it", "job": "job.spec.ticket != ''"})), held);
}

#[test]
fn the_first_exclusion_wins_and_then_the_first_hold() {
    let rule = |name: &str, otherwise| json!({"name": name, "node": format!("!has(node.metadata.labels.{name})"), "otherwise": otherwise});
    let (scene, job) = scene(json!([rule("a", "defer"), rule("b", "defer"), rule("c", "skip"), rule("d", "reject")]));
    let verdict = |labels| scene.verdict::<Rules>(&job, &node(labels)).unwrap();
    let reason = |name| format!("rule \"{name}\" is not met: !has(node.metadata.labels.{name})");
    assert_eq!(verdict(json!({})), Verdict::Accept);
    assert_eq!(verdict(json!({"a": "", "b": ""})), Verdict::defer(reason("a")));
    assert_eq!(verdict(json!({"a": "", "d": ""})), Verdict::Reject(reason("d")));
    assert_eq!(verdict(json!({"c": "", "d": ""})), Verdict::Skip(reason("c")));
}

#[test]
fn a_hold_that_rests_on_the_time_ends_at_the_next_minute() {
    let rule = json!({"name": "it", "job": "now.getHours() >= 9", "otherwise": "defer", "message": "early"});
    let (mut scene, job) = scene(json!([rule]));
    let nine: Timestamp = "2030-01-01T09:00:00Z".parse().unwrap();
    scene.now = "2030-01-01T08:59:20Z".parse().unwrap();
    assert_eq!(scene.passage::<Rules>(&job), Ok(Passage::closed_until("rule \"it\": early", nine)));
    scene.now = nine;
    assert_eq!(scene.passage::<Rules>(&job), Ok(Passage::Open));
}

#[test]
fn a_read_may_depend_on_another() {
    let rule = "list('v1', 'Pod', {'namespace': 'shop', 'labels': 'tier=web', 'fields': 'spec.nodeName=' + node.metadata.name})
        .all(pod, get('v1', 'ConfigMap', 'shop', pod.metadata.name).data.movable.orValue('') == 'yes')";
    let (mut scene, job) = scene(json!([{"name": "it", "node": rule, "message": "no"}]));
    for (namespace, name, tier, node) in [
        ("shop", "p", "web", "a"),
        ("shop", "q", "web", "a"),
        ("shop", "r", "db", "a"),
        ("shop", "s", "web", "b"),
        ("bank", "t", "web", "a"),
    ] {
        let metadata = json!({"namespace": namespace, "name": name, "labels": {"tier": tier}});
        scene.add(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node}}));
    }
    for name in ["p", "q"] {
        assert_eq!(scene.verdict::<Rules>(&job, &node(json!({}))), Ok(Verdict::Reject("rule \"it\": no".into())));
        let metadata = json!({"namespace": "shop", "name": name});
        scene.add(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"movable": "yes"}}));
    }
    assert_eq!(scene.verdict::<Rules>(&job, &node(json!({}))), Ok(Verdict::Accept));
}

use phasegate_sdk::{Amount, Duration, NodeSelection, Policy, Stage, Unavailable, json};

use super::{Bench, digest, job};

fn policy(bench: &Bench) -> Policy {
    let plan = bench.plan();
    plan.policy.over(plan.defaults)
}

#[test]
fn an_invalid_job_is_refused_with_its_cause() {
    let selecting = |selector| json!({"nodeNames": null, "labelSelector": selector});
    let getter = |getter| json!({"imageDigestGatter": getter});
    for (fields, cause) in [
        (json!({"labelSelector": {}}), "nodeNames and nodeSelector cannot be specified at the same time"),
        (json!({"nodeNames": []}), "nodeNames and nodeSelector cannot both be empty"),
        (json!({"nodeNames": null, "nodes": ["kiln"]}), "there is no field nodes; write nodeNames"),
        (json!({"nodeNames": null, "nodeSelector": {"a": "b"}}), "write labelSelector"),
        (selecting(json!({"matchExpressions": [{"key": "a", "operator": "Near"}]})), "nodeSelector is invalid, err: "),
        (selecting(json!({"matchLabels": {"a": "b,c"}})), "\"b,c\" is not a valid label value"),
        (json!({"version": "2.4.1"}), "invalid version 2.4.1"),
        (json!({"version": "v2.4"}), "invalid version"),
        (json!({"version": "v2.4.1-"}), "invalid version"),
        (json!({"version": "v2.4.1; reboot"}), "invalid version"),
        (json!({"image": "pkg"}), "invalid image repo pkg"),
        (json!({"image": "a/b $(id)"}), "invalid image repo"),
        (json!({"image": "a/b@sha256:abc"}), "invalid image repo"),
        (json!({"failureTolerate": "NaN"}), "failureTolerate: \"NaN\" is not a share"),
        (json!({"failureTolerate": "1.5"}), "failureTolerate"),
        (json!({"timeoutSeconds": -1}), "timeoutSeconds is -1"),
        (json!({"checkItems": ["gpu"]}), "check item gpu not support"),
        (getter(json!({})), "imageDigestGatter holds no digest"),
        (getter(json!({"arm64": "latest"})), "imageDigestGatter.arm64 must be sha256:"),
        (getter(json!({"registryAPI": {"host": "registry.example.com"}})), "registryAPI is not supported"),
    ] {
        let refusal = job(fields.clone()).refusal();
        assert!(refusal.contains(cause), "{fields}: {refusal}");
    }
}

#[test]
fn a_job_with_only_an_image_is_told_every_missing_field() {
    let refusal = Bench::new(json!({"image": "kubeedge/installation-package"})).refusal();
    assert!(refusal.contains("set the field version") && refusal.contains("nodeNames or labelSelector"), "{refusal}");
}

#[test]
fn what_people_write_is_accepted() {
    for fields in [
        json!({"version": "v1.22.0-beta.1"}),
        json!({"version": "v1.23.0-beta.0-150_g16cd"}),
        json!({"version": "v1.34.3+k3s1"}),
        json!({"image": "localhost:5000/edge/package:old"}),
        json!({"nodeNames": ["edge-1.site.example.com"]}),
        json!({"nodeNames": [], "labelSelector": {"matchLabels": {"node-role.kubernetes.io/edge": ""}}}),
        json!({"imageDigestGatter": {"amd64": digest('a'), "registryAPI": {"host": "h", "token": "t"}}}),
    ] {
        assert_eq!(job(fields).plan().stages, [Stage::disruptive("upgrade")]);
    }
}

#[test]
fn names_keep_their_order() {
    let nodes = job(json!({"nodeNames": ["b", "a"]})).plan().nodes;
    assert_eq!(nodes, NodeSelection::Names(vec!["b".into(), "a".into()]));
}

#[test]
fn the_documented_defaults_apply_and_yield_to_the_operator() {
    let bench = job(json!({"concurrency": -3, "timeoutSeconds": 0, "failureTolerate": ""}));
    assert_eq!(bench.plan().policy, Policy::default());
    assert_eq!(json!(policy(&bench)), json!({"concurrency": "1", "timeout": "5m", "failureTolerance": "0.1"}));
}

#[test]
fn the_jobs_own_values_are_its_policy() {
    let policy = job(json!({"concurrency": 2, "timeoutSeconds": 40})).plan().policy;
    assert_eq!((policy.concurrency, policy.timeout), (Some(Amount::Count(2)), Some(Duration::from_secs(40))));
}

#[test]
fn the_tolerance_is_passed_on_exactly() {
    for (failed, nodes, tolerance, exceeded) in [
        (1, 20, "", false),
        (1, 10, "", false),
        (2, 10, "", true),
        (2, 8, "0.25", false),
        (3, 8, "0.25", true),
        (1, 8, "0.125", false),
        (1, 250, "0", true),
        (0, 4, "0", false),
        (4, 4, "1", false),
    ] {
        let ratio = policy(&job(json!({"failureTolerate": tolerance}))).failure_tolerance.unwrap();
        assert_eq!(ratio.is_exceeded_by(failed, nodes), exceeded, "{failed} of {nodes} at {tolerance:?}");
    }
}

#[test]
fn a_staged_job_has_a_barrier_before_each_action_and_disrupts_only_in_the_last() {
    let plan = job(json!({})).staged().plan();
    let harmless = ["init", "check", "backup"].map(Stage::harmless);
    assert_eq!(plan.stages, [&harmless[..], &[Stage::disruptive("upgrade")]].concat());
    assert_eq!(plan.defaults.unavailable, Some(Unavailable::Try));
}

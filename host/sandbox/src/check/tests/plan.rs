use super::*;

#[test]
fn steps_and_plans_need_their_actions() {
    let fixture = Fixture::new("", &[]);
    let agent = |action, secret| json!({"agent": {"action": action, "secrets": [{"namespace": "a", "name": secret}]}});
    let cordon = json!({"host": {"action": "cordon"}});
    assert_eq!(fixture.task(&[cordon.clone(), agent("check", "ours-1")]).unwrap().len(), 2);
    for (runs, words) in [
        (vec![agent("reboot", "ours-1")], "run action \"reboot\""),
        (vec![agent("check", "other")], "use Secret a/other"),
        (vec![agent("check", "ours-/../other")], "not the namespace/name"),
        (vec![], "0 steps"),
    ] {
        assert!(fixture.task(&runs).unwrap_err().contains(words), "{words}");
    }

    let fixture = fixture.with_grants("actions: [check]");
    assert!(fixture.task(&[cordon]).unwrap_err().contains("\"drain\""));
    assert!(fixture.plan(json!({"policy": {"drain": {"enabled": false}}})).is_ok());
    for (changes, label, words) in [
        (json!({"defaults": {"drain": {}}}), "denied", "\"drain\""),
        (json!({"stages": []}), "malformed", "0 stages"),
        (json!({"stages": [{"name": "Up/Down"}]}), "malformed", "stage name"),
        (json!({"stages": [{"name": "a"}, {"name": "a"}]}), "malformed", "must be unique"),
        (json!({"nodes": {"names": null, "selector": {"matchLabels": {"a": "b,c"}}}}), "malformed", "label value"),
    ] {
        assert_fails(fixture.plan(changes), label, words);
    }
}

#[test]
fn a_plan_and_a_task_may_reach_their_limits_and_not_pass_them() {
    let fixture = Fixture::new("", &[]);
    let stages =
        |count| json!({"stages": (0..count).map(|index| json!({"name": format!("s{index}")})).collect::<Value>()});
    assert_eq!(fixture.plan(stages(16)).unwrap().stages.len(), 16);
    assert_fails(fixture.plan(stages(17)), "malformed", "17 stages");

    let named = |bytes| json!({"stages": [{"name": "a".repeat(bytes)}]});
    assert!(fixture.plan(named(30)).is_ok());
    assert_fails(fixture.plan(named(31)), "malformed", "stage name");

    let steps = json!([{"name": "check", "run": {"agent": {"action": "check"}}}]).to_string();
    let padded =
        |bytes: usize| fixture.check(|checker| checker.steps(&(" ".repeat(bytes - steps.len()) + &steps), true));
    assert!(padded(512 << 10).is_ok());
    assert_fails(padded((512 << 10) + 1), "malformed", "the limit is 524288");
}

#[test]
fn a_pod_step_needs_a_spec_and_privilege_for_any_account_but_the_default() {
    let fixture = Fixture::new("", &[]);
    let pod = |spec| fixture.task(&[json!({"pod": {"spec": spec}})]);
    assert!(pod(json!("busybox")).unwrap_err().contains("must be an object"));
    for key in ["serviceAccountName", "serviceAccount"] {
        assert!(pod(json!({key: "default"})).is_ok() && pod(json!({key: ""})).is_ok());
        assert!(pod(json!({key: "builder"})).unwrap_err().contains("(privilegedPods)"));
        let trusted = Fixture::new("grants: {privilegedPods: true}", &[]);
        assert!(trusted.task(&[json!({"pod": {"spec": {key: "builder"}}})]).is_ok());
    }
}

#[test]
fn a_plan_has_a_run_if_and_only_if_its_kind_is_standing() {
    let (mut fixture, run) = (Fixture::new("", &[]), |goal: &str| json!({"run": {"goal": goal}}));
    assert_fails(fixture.plan(run("v1")), "malformed", "if its kind is standing");
    fixture.manifest.job.as_mut().unwrap().standing = true;
    assert!(fixture.plan(run(&"v".repeat(1024))).is_ok());
    assert_fails(fixture.plan(json!({})), "malformed", "if its kind is standing");
    for goal in [String::new(), "v".repeat(1025)] {
        assert_fails(fixture.plan(run(&goal)), "malformed", "1 to 1024 bytes");
    }
}

#[test]
fn a_pod_in_its_jobs_namespace_needs_its_account_and_its_secrets_granted_there() {
    let mut fixture = Fixture::new("grants: {podServiceAccounts: [a/builder, phasegate-system/*]}", &[]);
    fixture.manifest.grants.pod_service_accounts = vec!["*".into()];
    let check = |namespace: Option<&str>, spec: Value| {
        let steps = json!([{"name": "pod", "run": {"pod": {"spec": spec}}, "inJobNamespace": {}}]).to_string();
        let job = json!({"metadata": {"name": "show", "namespace": namespace}}).to_string();
        fixture.check(|checker| Checker { job: &job, ..checker }.steps(&steps, true))
    };
    let mounts = |secret| json!({"serviceAccountName": "builder", "volumes": [{"secret": {"secretName": secret}}]});
    assert!(check(Some("a"), mounts("ours-1")).is_ok());
    for (namespace, spec, words) in [
        ("a", json!({}), "as a/default (podServiceAccounts)"),
        ("b", mounts("ours-1"), "as b/builder (podServiceAccounts)"),
        ("a", mounts("other"), "use Secret a/other"),
        ("a", json!({"serviceAccountName": "builder", "hostPID": true}), "(privilegedPods)"),
        (DEFAULT_NAMESPACE, json!({}), "which no grant allows"),
    ] {
        assert_fails(check(Some(namespace), spec), "denied", words);
    }
    assert_fails(check(None, json!({})), "malformed", "a job that has a namespace");
}

#[test]
fn a_steps_options_must_fit_what_it_runs_and_where_it_stands() {
    let mut fixture = Fixture::new("grants: {nodeLabels: [example.com/*]}", &[]);
    fixture.manifest.grants.node_labels = vec!["*".into()];
    let (check, pod) = (json!({"agent": {"action": "check"}}), json!({"pod": {"spec": {}}}));
    let label = |key: &str, value: &str| json!({"host": {"action": "label", "labels": {key: value}}});
    let between_checks = |mut step: Value| {
        step["name"] = "middle".into();
        let steps = json!([{"name": "first", "run": check}, step, {"name": "last", "run": check, "afterwards": true}]);
        fixture.check(|checker| checker.steps(&steps.to_string(), true))
    };
    for step in [json!({"run": pod, "retries": 100}), json!({"run": label("example.com/at", "v1"), "afterwards": true})]
    {
        assert!(between_checks(step).is_ok());
    }
    for (step, sort, words) in [
        (json!({"run": pod, "retries": 101}), "malformed", "more than 100 retries"),
        (json!({"run": check, "retries": 1}), "malformed", "is no pod step"),
        (json!({"run": check, "inJobNamespace": {}}), "malformed", "is no pod step"),
        (json!({"run": check, "afterwards": true, "cleanup": true}), "malformed", "comes afterwards"),
        (json!({"run": {"host": {"action": "lock"}}}), "malformed", "only the host adds"),
        (json!({"run": label("example.com/at", "v 1")}), "malformed", "not valid"),
        (json!({"run": label("kubernetes.io/role", "master")}), "denied", "(nodeLabels)"),
    ] {
        assert_fails(between_checks(step), sort, words);
    }
}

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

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

//! Nothing outside the grants gets past the sandbox.

use phasegate_contract::Grants;

use super::*;

fn cluster() -> Vec<Value> {
    let pod = |namespace, name, team| object("Pod", namespace, name, json!({"team": team}));
    vec![
        pod("a", "one", "ours"),
        pod("a", "two", "ours"),
        pod("a", "theirs", "theirs"),
        pod("b", "three", "ours"),
        pod("c", "far", "ours"),
        object("Secret", "a", "ours-1", json!({})),
        object("Secret", "a", "other", json!({})),
    ]
}

#[tokio::test]
async fn a_plugin_sees_only_what_its_grants_open() {
    let fixture = Fixture::new("", &cluster()).await;
    let learn = async |command| fixture.learn(command).await;
    assert_eq!(learn(json!(["list", "v1", "Pod"])).await.unwrap(), r#"found ["one","two","three"]"#);
    let watched: Vec<_> =
        fixture.cluster.scopes.lock().drain(..).map(|it| (it.namespace.unwrap(), it.label_selector)).collect();
    assert_eq!(watched, [("a".into(), "team=ours".into()), ("b".into(), "team=ours".into())]);
    assert!(learn(json!(["get", "v1", "Secret", "a", "ours-1"])).await.unwrap().contains("uid-ours-1"));
    assert_eq!(fixture.cluster.scopes.lock()[0].name.as_deref(), Some("ours-1"));

    assert_eq!(learn(json!(["list", "v1", "Pod", "a", "", "metadata.name!=one"])).await.unwrap(), r#"found ["two"]"#);
    assert_eq!(learn(json!(["list", "v1", "Pod", "a", "team=theirs"])).await.unwrap(), "found []");
    assert_eq!(learn(json!(["get", "v1", "Pod", "a", "theirs"])).await.unwrap(), "absent");
    assert_eq!(learn(json!(["get", "v1", "Secret", "a", "ours-/../other"])).await.unwrap(), "absent");
    for (command, label, words) in [
        (json!(["get", "v1", "Pod", "c", "far"]), "denied", "get Pod (v1) c/far"),
        (json!(["list", "v1", "Pod", "c"]), "denied", "list Pod (v1) in c"),
        (json!(["list", "v1", "ConfigMap"]), "denied", "list ConfigMap"),
        (json!(["get", "v1", "Service", "a", "granted-but-not-asked-for"]), "denied", "get Service"),
        (json!(["get", "v1", "Secret", "a", "other"]), "denied", "get Secret (v1) a/other"),
        (json!(["list", "v1", "Secret", "a"]), "denied", "list Secret"),
        (json!(["list", "v1", "Pod", "a", "not a selector"]), "malformed", "bad selector"),
        (json!(["get", "v1", "ConfigMap", "cold", "any"]), "unavailable", "not listed yet"),
    ] {
        assert_fails(learn(command).await, label, words);
    }
}

/// The checks' own tests are in `src/check`. This shows that every answer passes through them.
#[tokio::test]
async fn decisions_plans_and_steps_are_checked_against_the_current_grants() {
    let Fixture { plugin, env, .. } = Fixture::new("", &[]).await;
    let step = |run| json!([{"name": "only", "run": run}]);
    let mount = json!({"pod": {"spec": {"volumes": [{"secret": {"secretName": "step"}}]}}});
    let job: Arc<str> = job(json!({
        "decision": {"effects": [{"op": "create", "object": object("Pod", "b", "new", json!({"team": "ours"}))}]},
        "plan": {"nodes": {"names": ["n"]}, "stages": [{"name": "one"}], "defaults": {"drain": {}}},
        "steps": [step(json!({"agent": {"action": "check"}})), step(mount)],
    }))
    .to_string()
    .into();
    let steps = async |plugin: &Plugin| -> [_; 2] {
        let call = plugin.plan_tasks(&env, job.clone(), "one", vec![("{}".into(), Vec::new()); 2]).await;
        call.result.unwrap().try_into().unwrap()
    };
    assert_eq!(plugin.handle_phase(&env, job.clone(), &[]).await.result.unwrap().effects.len(), 1);
    assert_eq!(plugin.plan_rollout(&env, job.clone()).await.result.unwrap().unwrap().stages.len(), 1);
    assert!(steps(&plugin).await.iter().all(Result::is_ok));

    let [other, mounting] = steps(&plugin.in_namespace("edge")).await;
    assert!(mounting.unwrap_err().reason.contains("edge/step"));
    assert!(other.is_ok(), "one node's steps harmed another's: {other:?}");

    let revoked = plugin.with_grants(Grants::default());
    assert_fails(revoked.handle_phase(&env, job.clone(), &[]).await.result, "denied", "create Pod b/new");
    assert_fails(revoked.finalize(&env, job.clone(), &[]).await.result, "denied", "create Pod b/new");
    assert_fails(revoked.plan_rollout(&env, job.clone()).await.result, "denied", "\"drain\"");
    assert!(steps(&revoked).await[0].as_ref().unwrap_err().reason.contains("\"check\""));
    let lists = super::job(json!({"do": [["list", "v1", "Pod"]]})).to_string().into();
    assert_fails(revoked.handle_phase(&env, lists, &[]).await.result, "denied", "list Pod");
}

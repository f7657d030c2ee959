//! Nothing outside the grants gets past the sandbox.

use phasegate_contract::{Grants, Step};

use super::*;

fn cluster() -> Vec<Value> {
    let pod = |namespace, name, team| object("Pod", namespace, name, json!({"team": team}));
    vec![
        pod("a", "one", "ours"),
        pod("a", "two", "ours"),
        pod("a", "theirs", "theirs"),
        pod("b", "three", "ours"),
        pod("c", "far", "ours"),
        object("ConfigMap", "a", "plain", json!({})),
        object("ConfigMap", "x", "plugin", json!({"phasegate.dev/plugin": "true"})),
        object("ConfigMap", "x", "kept", json!({"phasegate.dev/revision-of": "plugin"})),
        object("Secret", "a", "ours-1", json!({})),
        object("Secret", "a", "other", json!({})),
    ]
}

fn target(name: &str) -> ObjectRef {
    ObjectRef::of(cluster().iter().chain([&job(json!({}))]).find(|object| object["metadata"]["name"] == name).unwrap())
}

fn patch(name: &str, patch: Value) -> Value {
    json!({"op": "patch", "target": target(name), "patch": patch})
}

fn create(kind: &str, namespace: &str, name: &str, labels: Value) -> Value {
    json!({"op": "create", "object": object(kind, namespace, name, labels)})
}

#[tokio::test]
async fn a_plugin_sees_only_what_its_grants_open() {
    let stage = Stage::new("", &cluster()).await;
    let learn = async |command| stage.learn(command).await;
    assert_eq!(learn(json!(["list", "v1", "Pod"])).await.unwrap(), r#"found ["one","two","three"]"#);
    let watched: Vec<_> =
        stage.cluster.scopes.lock().drain(..).map(|it| (it.namespace.unwrap(), it.label_selector)).collect();
    assert_eq!(watched, [("a".into(), "team=ours".into()), ("b".into(), "team=ours".into())]);
    assert!(learn(json!(["get", "v1", "Secret", "a", "ours-1"])).await.unwrap().contains("uid-ours-1"));
    assert_eq!(stage.cluster.scopes.lock()[0].name.as_deref(), Some("ours-1"));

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

#[tokio::test]
async fn one_effect_outside_the_grants_refuses_the_whole_decision() {
    let stage = Stage::new("", &cluster()).await;
    let labels = |labels| json!({"metadata": {"labels": labels}});
    let on = |op: &str, name| json!({"op": op, "target": target(name)});
    let delete = |target| json!({"op": "delete", "target": target});
    let allowed = [
        create("Pod", "b", "new", json!({"team": "ours"})),
        create("Secret", "a", "ours-2", json!({})),
        patch("one", labels(json!({"more": "yes"}))),
        patch("plain", json!({"data": {"privileged": "true"}})),
        patch("show", labels(json!({"any": "thing"}))),
        json!({"op": "patch-status", "target": target("two"), "patch": {"phase": "Whatever"}}),
        on("evict", "three"),
        on("delete", "show"),
    ];
    assert_eq!(stage.decide(json!(allowed)).await.unwrap().effects.len(), allowed.len());

    let mut token = create("Secret", "a", "ours-token", json!({}));
    token["object"]["type"] = "kubernetes.io/service-account-token".into();
    let task = ObjectRef { api_version: "phasegate.dev/v1alpha1".into(), kind: "NodeTask".into(), ..target("one") };
    let drain = json!({"metadata": {"annotations": {"phasegate.dev/rollout": "drain: {}"}}});
    for (effect, label, words) in [
        (create("Service", "a", "new", json!({})), "denied", "create Service a/new"),
        (create("Pod", "c", "new", json!({"team": "ours"})), "denied", "create Pod c/new"),
        (create("Pod", "a", "new", json!({})), "denied", "labelled team=ours"),
        (on("delete", "theirs"), "denied", "labelled team=ours"),
        (delete(ObjectRef { uid: "another".into(), ..target("one") }), "denied", "labelled team=ours"),
        (patch("theirs", labels(json!({"team": "ours"}))), "denied", "labelled team=ours"),
        (patch("one", labels(json!({"team": null}))), "denied", "are and stay labelled"),
        (patch("one", labels(json!(null))), "denied", "are and stay labelled"),
        (delete(ObjectRef { uid: "an-earlier-job".into(), ..target("show") }), "denied", "delete Puppet show"),
        (create("Secret", "a", "other-2", json!({})), "denied", "(secrets)"),
        (token, "denied", "service account's token"),
        (delete(task), "denied", "the host's own"),
        (create("ConfigMap", "a", "new", json!({"phasegate.dev/plugin": "true"})), "denied", "would become a plugin"),
        (create("ConfigMap", "a", "phasegate-signing-keys", json!({})), "denied", "signing keys"),
        (patch("plain", labels(json!({"phasegate.dev/plugin": "true"}))), "denied", "would become a plugin"),
        (patch("plugin", labels(json!(null))), "denied", "would become a plugin"),
        (on("delete", "kept"), "denied", "a revision"),
        (delete(ObjectRef { uid: String::new(), ..target("one") }), "malformed", "must give the uid"),
        (delete(ObjectRef { name: "../secrets/x".into(), ..target("plain") }), "malformed", "not a valid name"),
        (create("ConfigMap", "a/b", "new", json!({})), "malformed", "not a valid name"),
        (patch("one", json!({"metadata": {"uid": null}})), "malformed", "cannot change the uid"),
        (patch("one", json!([{"op": "remove"}])), "malformed", "must be a JSON object"),
        (on("evict", "plain"), "malformed", "only pods"),
    ] {
        assert_fails(stage.decide(json!([allowed[0], effect])).await, label, words);
    }

    let revoked = Stage { plugin: stage.plugin.with_grants(Grants::default()), ..stage };
    assert_fails(revoked.decide(json!([allowed[0]])).await, "denied", "create Pod b/new");
    assert_fails(revoked.decide(json!([patch("show", drain)])).await, "denied", "\"drain\"");
    assert_fails(revoked.learn(json!(["list", "v1", "Pod"])).await, "denied", "list Pod");
    assert!(revoked.decide(json!([allowed[4], allowed[7]])).await.is_ok());
}

/// The steps of one node, or why it is rejected.
async fn task(stage: &Stage, runs: &[Value]) -> Result<Vec<Step>, String> {
    let steps: Vec<_> =
        runs.iter().enumerate().map(|(index, run)| json!({"name": format!("s{index}"), "run": run})).collect();
    let harmless = json!([{"name": "check", "run": {"agent": {"action": "check"}}}]);
    let job = job(json!({"steps": [harmless, steps]})).to_string().into();
    let call = stage.plugin.plan_tasks(&stage.env, job, "only", vec![("{}".into(), Vec::new()); 2]).await;
    let [other, task] = call.result.unwrap().try_into().unwrap();
    assert!(other.is_ok(), "one node's steps harmed another's: {other:?}");
    task
}

#[tokio::test]
async fn images_privilege_and_secrets_are_checked_wherever_a_pod_appears() {
    let (stage, trusted) = (Stage::new("", &[]).await, Stage::new("grants: {privilegedPods: true}", &[]).await);
    let container = |more: Value| {
        let mut container = json!({"name": "main", "image": "registry.example/tool:1"});
        json_patch::merge(&mut container, &more);
        json!({"containers": [container]})
    };
    let security = |context| container(json!({"securityContext": context}));
    let volume = |volume| json!({"volumes": [volume]});
    let deployment = object("Deployment", "a", "web", json!({}));
    let as_effects = |spec: &Value| {
        let mut pod = create("Pod", "a", "new", json!({"team": "ours"}));
        pod["object"]["spec"] = spec.clone();
        [
            pod,
            json!({"op": "patch", "target": ObjectRef::of(&deployment), "patch": {"spec": {"template": {"spec": spec}}}}),
        ]
    };

    let harmless =
        security(json!({"privileged": false, "capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]}}));
    assert!(stage.decide(json!(as_effects(&harmless))).await.is_ok());
    assert!(stage.decide(json!(as_effects(&volume(json!({"secret": {"secretName": "ours-1"}}))))).await.is_ok());
    assert!(task(&stage, &[json!({"pod": {"spec": harmless}})]).await.is_ok());
    for (spec, words) in [
        (container(json!({"image": "registry.example.evil/tool"})), "(podImages)"),
        (json!({"initContainers": [{"image": "busybox"}]}), "(podImages)"),
        (volume(json!({"image": {"reference": "busybox"}})), "(podImages)"),
        (json!({"hostPID": true}), "(privilegedPods)"),
        (volume(json!({"hostPath": {"path": "/"}})), "(privilegedPods)"),
        (security(json!({"privileged": true})), "(privilegedPods)"),
        (security(json!({"capabilities": {"add": ["SYS_ADMIN"]}})), "(privilegedPods)"),
        (security(json!({"seccompProfile": {"type": "Unconfined"}})), "(privilegedPods)"),
        (container(json!({"ports": [{"hostPort": 22}]})), "(privilegedPods)"),
        (json!({"serviceAccountName": "phasegate"}), "serviceAccountName|no grant allows"),
        (volume(json!({"secret": {"secretName": "other"}})), "/other (secrets)"),
        (volume(json!({"projected": {"sources": [{"secret": {"name": "other"}}]}})), "/other (secrets)"),
        (container(json!({"envFrom": [{"secretRef": {"name": "step", "namespace": "b"}}]})), "/step (secrets)"),
        (container(json!({"env": [{"valueFrom": {"secretKeyRef": {"name": "other"}}}]})), "/other (secrets)"),
        (json!({"imagePullSecrets": [{"name": "other"}]}), "/other (secrets)"),
    ] {
        let (in_step, in_effect) = words.split_once('|').unwrap_or((words, words));
        for effect in as_effects(&spec) {
            assert_fails(stage.decide(json!([effect])).await, "denied", in_effect);
        }
        let step = [json!({"pod": {"spec": spec}})];
        assert!(task(&stage, &step).await.unwrap_err().contains(in_step), "{spec}");
        assert_eq!(task(&trusted, &step).await.is_ok(), words == "(privilegedPods)", "{spec}");
    }

    let mounts = [json!({"pod": {"spec": volume(json!({"secret": {"secretName": "step"}}))}})];
    assert!(task(&stage, &mounts).await.is_ok());
    let elsewhere = Stage { plugin: stage.plugin.in_namespace("edge"), ..stage };
    assert!(task(&elsewhere, &mounts).await.unwrap_err().contains("edge/step"));
}

#[tokio::test]
async fn steps_and_plans_need_their_actions() {
    let stage = Stage::new("", &[]).await;
    let agent = |action, secret| json!({"agent": {"action": action, "secrets": [{"namespace": "a", "name": secret}]}});
    let cordon = json!({"host": {"action": "cordon"}});
    assert_eq!(task(&stage, &[cordon.clone(), agent("check", "ours-1")]).await.unwrap().len(), 2);
    for (runs, words) in [
        (vec![agent("reboot", "ours-1")], "run action \"reboot\""),
        (vec![agent("check", "other")], "use Secret a/other"),
        (vec![agent("check", "ours-/../other")], "not the namespace/name"),
        (vec![], "0 steps"),
    ] {
        assert!(task(&stage, &runs).await.unwrap_err().contains(words), "{words}");
    }

    let stage = Stage { plugin: stage.plugin.with_grants(yaml::one("actions: [check]").unwrap()), ..stage };
    assert!(task(&stage, &[cordon]).await.unwrap_err().contains("\"drain\""));
    let plan = async |changes: Value| {
        let mut plan = json!({"nodes": {"names": ["n"]}, "stages": [{"name": "one"}]});
        json_patch::merge(&mut plan, &changes);
        stage.plugin.plan_rollout(&stage.env, job(json!({"plan": plan})).to_string().into()).await.result
    };
    assert!(plan(json!({"policy": {"drain": {"enabled": false}}})).await.unwrap().is_some());
    for (changes, label, words) in [
        (json!({"defaults": {"drain": {}}}), "denied", "\"drain\""),
        (json!({"stages": []}), "malformed", "0 stages"),
        (json!({"stages": [{"name": "Up/Down"}]}), "malformed", "stage name"),
        (json!({"stages": [{"name": "a"}, {"name": "a"}]}), "malformed", "must be unique"),
        (json!({"nodes": {"names": null, "selector": {"matchLabels": {"a": "b,c"}}}}), "malformed", "label value"),
    ] {
        assert_fails(plan(changes).await, label, words);
    }
}

#[tokio::test]
async fn a_phase_changes_only_along_the_transitions_whichever_effects_run() {
    let stage = Stage::new("", &[]).await;
    let set = |phase: &str| json!({"op": "set-status", "status": {"phase": phase}});
    let grouped = |group: &str, phase: &str| json!({"group": group, "op": "set-status", "status": {"phase": phase}});
    let patch_status = |patch| json!({"op": "patch-status", "target": target("show"), "patch": patch});
    for legal in [
        json!([set("Running"), set("Running"), set("Done")]),
        json!([set("Running"), patch_status(json!({"note": "x"})), patch_status(json!({"phase": "Failed"}))]),
        json!([grouped("a", "Running"), grouped("a", "Done")]),
    ] {
        assert!(stage.decide(legal.clone()).await.is_ok(), "{legal}");
    }
    for (illegal, from, to) in [
        (json!([set("Done")]), "", "Done"),
        (json!([set("Running"), set("Done"), set("Failed")]), "Done", "Failed"),
        (json!([set("Running"), {"op": "set-status", "status": {}}]), "Running", ""),
        (json!([set("Running"), patch_status(json!({"phase": null}))]), "Running", ""),
        (json!([patch("show", json!({"status": {"phase": "Done"}}))]), "", "Done"),
        (json!([patch("show", json!({"status": {"phase": "Running"}})), set("Done")]), "", "Done"),
        (json!([grouped("a", "Running"), grouped("b", "Done")]), "", "Done"),
    ] {
        assert_eq!(stage.decide(illegal).await, Err(CallError::Transition { from: from.into(), to: to.into() }));
    }
}

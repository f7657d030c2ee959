use super::*;

#[test]
fn one_effect_outside_the_grants_refuses_the_whole_decision() {
    let fixture = Fixture::new("", &cluster());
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
    assert_eq!(fixture.decide(json!(allowed)).unwrap().effects.len(), allowed.len());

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
        assert_fails(fixture.decide(json!([allowed[0], effect])), label, words);
    }

    let revoked = fixture.with_grants("{}");
    assert_fails(revoked.decide(json!([allowed[0]])), "denied", "create Pod b/new");
    assert_fails(revoked.decide(json!([patch("show", drain)])), "denied", "\"drain\"");
    assert!(revoked.decide(json!([allowed[4], allowed[7]])).is_ok());
}

fn event(reason: &str, message: &str) -> Value {
    json!({"op": "event", "type": "Normal", "reason": reason, "message": message})
}

#[test]
fn a_decision_is_refused_for_an_unknown_key_or_too_many_effects() {
    let fixture = Fixture::new("limits: {effects: 2}", &[]);
    assert_eq!(fixture.decide(json!(vec![event("Again", ""); 2])).unwrap().effects.len(), 2);
    assert_fails(fixture.decide(json!(vec![event("Again", ""); 3])), "limit", "3 effects, over its limit of 2");
    let misspelt = fixture.check(|mut checker| checker.decision(r#"{"efects": []}"#));
    assert_fails(misspelt, "malformed", "did you mean \"effects\"");
}

#[test]
fn an_event_needs_a_reason_and_is_cut_to_the_api_servers_limits() {
    let fixture = Fixture::new("", &[]);
    assert_fails(fixture.decide(json!([event("", "why")])), "malformed", "an event needs a reason");
    let decision = fixture.decide(json!([event(&"r".repeat(500), &"m".repeat(2000))])).unwrap();
    let effect = json!(decision.effects[0]);
    assert_eq!(["reason", "message"].map(|key| effect[key].as_str().unwrap().len()), [128, 1024]);
}

#[test]
fn only_the_job_exactly_as_it_was_given_needs_no_grant() {
    let fixture = Fixture::new("", &[]);
    let own = || target("show");
    for other in [
        ObjectRef { name: "another".into(), ..own() },
        ObjectRef { namespace: Some("a".into()), ..own() },
        ObjectRef { kind: "Marionette".into(), ..own() },
        ObjectRef { api_version: "test.example.com/v2".into(), ..own() },
    ] {
        assert_fails(fixture.decide(json!([{"op": "delete", "target": other}])), "denied", "asks to delete");
    }
    let disguised = ObjectRef { uid: own().uid, ..target("plain") };
    assert_fails(fixture.decide(json!([{"op": "delete", "target": disguised}])), "malformed", "has the uid of");

    // The host may have read the job in another version than the one that the manifest names.
    let mut fixture = fixture;
    fixture.manifest.job.as_mut().unwrap().api_version = "test.example.com/v2".into();
    for api_version in ["test.example.com/v1", "test.example.com/v2"] {
        let target = ObjectRef { api_version: api_version.into(), ..own() };
        assert!(fixture.decide(json!([{"op": "delete", "target": target}])).is_ok(), "{api_version}");
    }
}

#[test]
fn a_write_to_an_object_that_is_gone_is_left_to_the_api_server_unless_a_selector_applies() {
    let fixture = Fixture::new("", &[]);
    assert!(fixture.decide(json!([{"op": "delete", "target": target("plain")}])).is_ok());
    assert_fails(fixture.decide(json!([{"op": "delete", "target": target("one")}])), "denied", "labelled team=ours");

    // An object that the grant hides looks gone too, and must not pass for one that has no labels.
    let grants = "resources: [{apiVersion: v1, kind: Pod, verbs: [delete], labelSelector: team!=theirs}]";
    let fixture = Fixture::new("", &cluster()).with_grants(grants);
    assert!(fixture.decide(json!([{"op": "delete", "target": target("one")}])).is_ok());
    assert_fails(fixture.decide(json!([{"op": "delete", "target": target("theirs")}])), "denied", "stay labelled");
}

#[test]
fn no_grant_reaches_the_hosts_lease() {
    let grants = "resources: [{apiVersion: coordination.k8s.io/v1, kind: Lease, verbs: [create]}]";
    let mut fixture = Fixture::new("", &[]);
    assert!(fixture.decide(json!([create("ConfigMap", DEFAULT_NAMESPACE, "new", json!({}))])).is_ok());
    fixture = fixture.with_grants(grants);
    fixture.manifest.grants = yaml::one(grants).unwrap();
    let lease = |namespace| {
        let mut effect = create("Lease", namespace, "phasegate", json!({}));
        effect["object"]["apiVersion"] = "coordination.k8s.io/v1".into();
        fixture.decide(json!([effect]))
    };
    assert!(lease("a").is_ok());
    assert_fails(lease(DEFAULT_NAMESPACE), "denied", "the host's own");
}

#[test]
fn a_patch_may_repeat_the_identity_of_its_target_and_not_change_it() {
    let fixture = Fixture::new("", &cluster());
    for (key, own) in [("name", "one"), ("namespace", "a"), ("uid", "uid-one")] {
        assert!(fixture.decide(json!([patch("one", json!({"metadata": {key: own}}))])).is_ok(), "{key}");
        let changed = fixture.decide(json!([patch("one", json!({"metadata": {key: "b"}}))]));
        assert_fails(changed, "malformed", &format!("cannot change the {key}"));
    }
}

#[test]
fn a_patch_is_judged_by_the_pods_that_it_would_make_and_never_reaches_our_own() {
    let deployment = |namespace, name, volume: Value| {
        let mut deployment = object("Deployment", namespace, name, json!({}));
        let containers = json!([{"name": "app", "image": "registry.example/app"}]);
        deployment["spec"] = json!({"template": {"spec": {"containers": containers, "volumes": [volume]}}});
        deployment
    };
    let objects = [
        deployment("a", "plain", json!({"emptyDir": {}})),
        deployment("a", "powerful", json!({"hostPath": {"path": "/"}})),
        deployment(DEFAULT_NAMESPACE, "phasegate", json!({"emptyDir": {}})),
    ];
    let fixture = Fixture::new("", &objects);
    let apply = |index: usize, spec: &Value| {
        fixture.decide(json!([{"op": "patch", "target": ObjectRef::of(&objects[index]), "patch": {"spec": spec}}]))
    };
    let swap = json!({"template": {"spec": {"containers": [{"name": "app", "image": "registry.example/other"}]}}});
    let scale = json!({"replicas": 0, "template": {"metadata": {"annotations": {"restartedAt": "now"}}}});
    assert!(apply(0, &swap).is_ok() && apply(1, &scale).is_ok());
    assert_fails(apply(1, &swap), "denied", "hostPath (privilegedPods)");
    assert_fails(apply(2, &scale), "denied", "the host's own");
}

#[test]
fn what_phasegate_installs_and_its_step_pods_are_not_writable() {
    let named = |api_version: &str, kind: &str, namespace: Option<&str>, name: &str| {
        let (api_version, kind, name) = (api_version.into(), kind.into(), name.into());
        let target =
            ObjectRef { api_version, kind, namespace: namespace.map(Into::into), name, ..ObjectRef::default() };
        crate::check::protected::is_installed_object(&target, "home")
    };
    assert!(named("v1", "Pod", Some("home"), "phasegate-agent-x2c4k") && named("v1", "Namespace", None, "home"));
    assert!(named("rbac.authorization.k8s.io/v1", "ClusterRole", None, "phasegate-agent"));
    assert!(named("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "nodetasks.phasegate.dev"));
    assert!(!named("v1", "Pod", Some("shop"), "phasegate") && !named("v1", "Pod", Some("home"), "phasegates"));
    assert!(!named("v1", "Node", None, "phasegate-1") && !named("example.com/v1", "Backup", Some("home"), "phasegate"));

    let pods = [("step", json!({"phasegate.dev/job-uid": "1"})), ("other", json!({}))]
        .map(|(name, labels)| object("Pod", DEFAULT_NAMESPACE, name, labels));
    let fixture = Fixture::new("", &pods).with_grants("resources: [{apiVersion: v1, kind: Pod, verbs: [delete]}]");
    let delete = |pod: &Value| fixture.decide(json!([{"op": "delete", "target": ObjectRef::of(pod)}]));
    assert_fails(delete(&pods[0]), "denied", "the host's own");
    assert!(delete(&pods[1]).is_ok());
}

#[test]
fn a_create_needs_a_name_here_as_it_does_in_a_cluster() {
    let mut effect = create("ConfigMap", "a", "", json!({}));
    effect["object"]["metadata"]["generateName"] = "report-".into();
    assert_fails(Fixture::new("", &[]).decide(json!([effect])), "malformed", "with generateName");
}

#[test]
fn for_a_kind_that_hears_every_failure_an_effect_outside_the_grants_stops_only_its_group() {
    let mut fixture = Fixture::new("", &cluster());
    fixture.manifest.job.as_mut().unwrap().hears_every_failure = true;
    let pod = |namespace, name, group: Value| {
        let mut effect = create("Pod", namespace, name, json!({"team": "ours"}));
        effect["group"] = group;
        effect
    };
    let effects = [
        pod("c", "denied", json!("one")),
        pod("a", "dropped", json!("one")),
        pod("a", "kept", json!("two")),
        pod("c", "denied-too", Value::Null),
        pod("a", "dropped-too", json!("two")),
    ];
    let decision = fixture.decide(json!(effects)).unwrap();
    assert_eq!(json!(decision.effects), json!([effects[2]]));
    let refused: Vec<_> = decision.not_granted.iter().map(|it| (&*it.target.name, &*it.reason)).collect();
    assert_eq!(refused, [("denied", "NotGranted"), ("denied-too", "NotGranted")]);
    assert!(decision.waits[0].reason.contains("create Pod c/denied"));
    assert_fails(fixture.decide(json!([patch("one", json!([]))])), "malformed", "must be a JSON object");
}

#[test]
fn a_plugin_that_may_create_and_delete_an_object_may_take_its_own_finalizer_off_it() {
    let mut held = object("Pod", "a", "held", json!({"team": "ours"}));
    held["metadata"]["finalizers"] = json!(["example.com/ours", "example.com/theirs"]);
    held["metadata"]["resourceVersion"] = "7".into();
    let decide = |verbs: &str, version: &str, metadata: Value| {
        let grants = format!("resources: [{{apiVersion: v1, kind: Pod, verbs: [{verbs}]}}]");
        let mut fixture = Fixture::new("", std::slice::from_ref(&held)).with_grants(&grants);
        fixture.manifest.job.as_mut().unwrap().finalizer = Some("example.com/ours".into());
        let target = ObjectRef { resource_version: version.into(), ..ObjectRef::of(&held) };
        fixture.decide(json!([{"op": "patch", "target": target, "patch": {"metadata": metadata}}]))
    };
    let theirs = json!({"finalizers": ["example.com/theirs"]});
    assert_eq!(decide("create, delete", "7", theirs.clone()).unwrap().effects.len(), 1);
    for (verbs, version, metadata) in [
        ("delete", "7", theirs.clone()),
        ("create", "7", theirs.clone()),
        ("create, delete", "", theirs),
        ("create, delete", "7", json!({"finalizers": []})),
        ("create, delete", "7", json!({"finalizers": ["example.com/theirs"], "annotations": {"a": "b"}})),
    ] {
        assert_fails(decide(verbs, version, metadata), "denied", "patch Pod a/held");
    }
}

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

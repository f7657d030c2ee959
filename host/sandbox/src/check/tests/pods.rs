use super::*;

#[test]
fn images_privilege_and_secrets_are_checked_wherever_a_pod_appears() {
    let (fixture, trusted) = (Fixture::new("", &[]), Fixture::new("grants: {privilegedPods: true}", &[]));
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
    assert!(fixture.decide(json!(as_effects(&harmless))).is_ok());
    assert!(fixture.decide(json!(as_effects(&volume(json!({"secret": {"secretName": "ours-1"}}))))).is_ok());
    assert!(fixture.task(&[json!({"pod": {"spec": harmless}})]).is_ok());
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
            assert_fails(fixture.decide(json!([effect])), "denied", in_effect);
        }
        let step = [json!({"pod": {"spec": spec}})];
        assert!(fixture.task(&step).unwrap_err().contains(in_step), "{spec}");
        assert_eq!(trusted.task(&step).is_ok(), words == "(privilegedPods)", "{spec}");
    }

    let mounts = [json!({"pod": {"spec": volume(json!({"secret": {"secretName": "step"}}))}})];
    assert!(fixture.task(&mounts).is_ok());
    let elsewhere = Fixture { host_namespace: "edge", ..fixture };
    assert!(elsewhere.task(&mounts).unwrap_err().contains("edge/step"));
}

fn check(config_changes: &str, spec: &Value) -> Result<(), CallError> {
    Fixture::new(config_changes, &[]).check(|checker| crate::check::pods::check(spec, Some("a"), checker.rights))
}

#[test]
fn a_setting_needs_privilege_only_when_its_value_weakens_the_pods_isolation() {
    let app_armor = "container.apparmor.security.beta.kubernetes.io/main";
    for (key, harmless, privileged) in [
        ("hostNetwork", json!(false), json!(true)),
        ("hostPath", json!(null), json!({"path": "/"})),
        ("hostPort", json!(0), json!(22)),
        ("procMount", json!("Default"), json!("Unmasked")),
        ("appArmorProfile", json!({"type": "RuntimeDefault"}), json!({"type": "Unconfined"})),
        ("seLinuxOptions", json!({"user": ""}), json!({"user": "system_u"})),
        ("seLinuxOptions", json!({"level": "s0"}), json!({"role": "system_r"})),
        ("seLinuxOptions", json!({"type": "container_t"}), json!({"type": "spc_t"})),
        (app_armor, json!("runtime/default"), json!("unconfined")),
    ] {
        assert_eq!(check("", &json!({key: harmless})), Ok(()), "{key}");
        assert_fails(check("", &json!({key: privileged})), "denied", &format!("{key} (privilegedPods)"));
    }
    assert_eq!(check("", &json!({"note": "unconfined"})), Ok(()));
}

#[test]
fn no_grant_lends_a_pod_the_hosts_or_the_agents_account() {
    use phasegate_api::names::{AGENT_SERVICE_ACCOUNT, HOST_SERVICE_ACCOUNT};
    let trusted = "grants: {privilegedPods: true}";
    for account in [HOST_SERVICE_ACCOUNT, AGENT_SERVICE_ACCOUNT] {
        assert_fails(check(trusted, &json!({"serviceAccount": account})), "denied", "no grant allows");
        assert_eq!(check(trusted, &json!({"name": account})), Ok(()));
    }
    assert_eq!(check("", &json!({"serviceAccountName": "builder"})), Ok(()));
}

#[test]
fn a_secret_must_be_granted_in_the_pods_namespace_and_in_the_one_that_its_reference_names() {
    let reference = |name, namespace| json!({"nodePublishSecretRef": {"name": name, "namespace": namespace}});
    assert_eq!(check("", &reference("ours-1", "")), Ok(()));
    assert_fails(check("", &reference("other", "")), "denied", "a/other");
    assert_fails(check("", &reference("ours-1", "b")), "denied", "b/ours-1");
    assert_eq!(check("", &json!({"configMapRef": {"name": "other"}, "secretName": ""})), Ok(()));
}

#[test]
fn no_grant_reaches_the_webhooks_key() {
    let all: phasegate_contract::Grants = yaml::one("secrets: ['*', home/phasegate-webhook-tls]").unwrap();
    let rights = Rights::new(&all, &all);
    let mount = |name| crate::check::pods::check(&json!({"secretName": name}), Some("home"), &rights);
    assert_eq!(mount("phasegate-other"), Ok(()));
    assert_fails(mount(phasegate_api::names::WEBHOOK_SECRET), "denied", "home/phasegate-webhook-tls");
}

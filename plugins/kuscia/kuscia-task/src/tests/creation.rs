use phasegate_sdk::Verb;

use super::*;

#[test]
fn a_task_without_labels_gets_a_pod_a_service_and_a_config_for_each_party() {
    let mut run = Run::start(pair());
    assert_eq!((run.phase(), run.parties()), ("Pending", vec!["Pending", "Pending"]));
    assert_eq!(run.all("Pod"), ["east/t-0", "west/t-0"]);
    assert_eq!(run.all("ConfigMap"), ["east/t-0-config", "west/t-0-config"]);
    assert_eq!(run.status()["allocatedPorts"][1], json!({"domainID": "west", "namedPort": {"t-0/rpc": 20000}}));
    let spec = json!({
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "volumes": [{"name": "config-template", "configMap": {"name": "t-0-config"}}],
        "containers": [{
            "name": "main",
            "image": "example.com/app:1",
            "imagePullPolicy": "IfNotPresent",
            "command": ["run"],
            "workingDir": "/work",
            "env": [{"name": "KUSCIA_PORT_RPC_NUMBER", "value": "20000"}],
            "ports": [{"name": "rpc", "containerPort": 20000, "protocol": "TCP"}],
            "volumeMounts": [{"name": "config-template", "mountPath": "/work/etc/task.conf", "subPath": "task.conf"}],
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }],
    });
    let (pod, service) = (run.get("Pod", "west/t-0"), run.get("Service", "west/t-0-rpc"));
    assert_eq!(pod["spec"], spec);
    assert_eq!(service["metadata"]["ownerReferences"][0]["uid"], pod["metadata"]["uid"]);
    assert_eq!(service["metadata"]["annotations"]["kuscia.secretflow/access-domain"], "east,west");
    let identity = "kuscia.secretflow/pod-identity";
    assert_eq!(service["spec"]["selector"], json!({identity: pod["metadata"]["labels"][identity]}));
    assert!(service["spec"]["ports"][0]["port"] == 80 && service["spec"]["clusterIP"].is_null());
    let waits = run.settle().waits;
    assert_eq!((&*waits[0].subject, &*waits[0].reason), ("east/t-0", "waits for a node"));
}

#[test]
fn a_role_takes_its_own_template_or_else_a_general_one() {
    let chosen = |roles: &[&str], role: &str| {
        let template = |(index, role)| json!({"role": role, "spec": {"containers": [{"name": format!("c{index}")}]}});
        let run =
            Run::start_in(deploying(roles.iter().enumerate().map(template).collect()), solo(json!({"role": role})));
        run.all("Pod").first().map_or(run.phase().into(), |pod| run.container(pod)["name"].clone())
    };
    assert_eq!(chosen(&["lead,aide", ""], "aide"), "c0");
    assert_eq!(chosen(&["lead,aide", ""], "spare"), "c1");
    assert_eq!(chosen(&["", "lead", ""], "spare"), "c2");
    assert_eq!(chosen(&["lead"], ""), "c0");
    assert_eq!(chosen(&["lead"], "aide"), "Failed");
}

#[test]
fn a_partys_template_is_merged_by_position() {
    let limits = json!({"cpu": 1, "memory": "1Gi"});
    let scene = containing(json!({"env": [{"name": "A", "value": "1"}], "resources": {"limits": limits}}));
    let limits = json!({"cpu": "2", "kuscia.io/bandwidth": "10"});
    let first = json!({"args": ["-v"], "env": [{"name": "B", "value": "2"}], "resources": {"limits": limits}});
    let affinity = json!({"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {}}]}});
    let spec = json!({"restartPolicy": "OnFailure", "affinity": affinity, "containers": [first, {"name": "extra"}]});
    let run = Run::start_in(scene, solo(json!({"template": {"spec": spec}})));
    let (pod, container) = (&run.get("Pod", "east/t-0")["spec"], run.container("east/t-0"));
    assert_eq!((&container["command"], &container["args"]), (&Value::Null, &json!(["-v"])));
    assert_eq!((&container["env"][0]["name"], &container["env"][1]["name"]), (&json!("A"), &json!("B")));
    assert_eq!(container["resources"], json!({"limits": {"cpu": "2", "memory": "1Gi"}}));
    assert!(pod["restartPolicy"] == "OnFailure" && pod["affinity"] == affinity && pod["containers"][1].is_null());
}

#[test]
fn each_replica_and_role_has_its_own_ports_services_and_config() {
    let scene =
        containing(json!({"ports": [{"name": "rpc", "scope": "Cluster", "protocol": "GRPC"}, {"name": "dbg"}]}));
    let party = |role, replicas| {
        let template = json!({"replicas": replicas});
        json!({"domainID": "east", "appImageRef": "app", "role": role, "template": template})
    };
    let run = Run::start_in(scene, of_parties(json!([party("lead", 2), party("aide", 1)])));
    assert_eq!(run.all("Service"), ["east/t-aide-0-rpc", "east/t-lead-0-rpc", "east/t-lead-1-rpc"]);
    let described = |role, endpoints: &[&str]| {
        let service = json!({"portName": "rpc", "endpoints": endpoints});
        json!({"name": "east", "role": role, "services": [service]})
    };
    let lead = described("lead", &["t-lead-0-rpc.east.svc", "t-lead-1-rpc.east.svc"]);
    let parties = json!([lead, described("aide", &["t-aide-0-rpc.east.svc"])]);
    for (pod, party, endpoint, port) in [("lead-0", 0, 0, 20000), ("lead-1", 0, 1, 20002), ("aide-0", 1, 0, 20004)] {
        let cluster = json!({"parties": parties, "selfPartyIdx": party, "selfEndpointIdx": endpoint});
        let ports = json!([
            {"name": "rpc", "port": port, "scope": "Cluster", "protocol": "GRPC"},
            {"name": "dbg", "port": port + 1, "scope": "Local", "protocol": "HTTP"},
        ]);
        assert_eq!(run.config(&format!("east/t-{pod}")), json!({"cluster": cluster, "ports": ports}));
    }
}

#[test]
fn a_service_name_starts_with_a_letter_and_fits_a_dns_label() {
    let scene = containing(json!({"ports": [{"name": "web-ui", "scope": "Domain"}]}));
    let run = Run::start_as(scene.clone(), json!({"name": "9x"}), pair());
    let endpoint = &run.config("west/9x-0")["cluster"]["parties"][0]["services"][0]["endpoints"][0];
    assert_eq!(endpoint, "svc-9x-0-web-ui.east.svc:20000");
    assert_eq!(run.container("east/9x-0")["env"], json!([{"name": "KUSCIA_PORT_WEB_UI_NUMBER", "value": "20000"}]));
    assert_eq!(run.get("Service", "east/svc-9x-0-web-ui")["spec"]["clusterIP"], "None");

    let run = Run::start_as(scene, json!({"name": "a".repeat(60)}), solo(json!({})));
    assert_eq!(run.all("Service"), [format!("east/svc-{}-b1b8e06bba63efc2-web-ui", "a".repeat(35))]);
}

#[test]
fn policy_bandwidth_and_metrics_become_annotations() {
    let mut container = fixtures::container();
    container["metricProbe"] = json!({"path": "/metrics", "port": "rpc"});
    let policy = json!({"ingresses": [{"from": {"roles": ["guest"]}, "ports": [{"port": "rpc"}]}]});
    let mut spec = pair();
    spec["parties"][0]["bandwidthLimits"] = json!([{"destinationID": "west", "limitKBps": 9}]);
    spec["parties"][1]["role"] = "guest".into();
    let run = Run::start_in(deploying(json!([{"networkPolicy": policy, "spec": {"containers": [container]}}])), spec);
    let annotation =
        |kind, key, name| &run.get(kind, key)["metadata"]["annotations"][format!("kuscia.secretflow/{name}")];
    assert_eq!(annotation("Service", "east/t-0-rpc", "access-domain"), "west");
    assert_eq!(annotation("Service", "east/t-0-rpc", "bandwidth-limit-west"), "9");
    assert_eq!(annotation("Pod", "east/t-0", "metric_port"), "20000");
}

#[test]
fn containers_that_mount_one_template_each_get_their_own_values() {
    let container = |name| {
        let env = json!([{"name": "who", "value": name}, {"name": "task_id", "value": "shadowed"}]);
        json!({"name": name, "env": env, "configVolumeMounts": [{"mountPath": "/c", "subPath": "task.conf"}]})
    };
    let mut app_image = fixtures::app_image("app", json!([{"spec": {"containers": [container("a"), container("b")]}}]));
    app_image["spec"]["configTemplates"]["task.conf"] = "{{.WHO}} {{.TASK_ID}} {{.KUSCIA_DOMAIN_ID}}".into();
    let mut scene = fixtures::scene();
    scene.add(app_image);
    let run = Run::start_in(scene, solo(json!({})));
    assert_eq!(
        run.get("ConfigMap", "east/t-0-config")["data"],
        json!({"task.conf": "a t east", "b.task.conf": "b t east"})
    );
    assert_eq!(run.get("Pod", "east/t-0")["spec"]["containers"][1]["volumeMounts"][0]["subPath"], "b.task.conf");
}

#[test]
fn an_invalid_task_fails_with_its_cause_and_creates_nothing() {
    let mut too_many = pair();
    too_many["scheduleConfig"] = json!({"minReservedMembers": 3});
    let mut bad_template = fixtures::scene();
    let app_image = ObjectRef::of(bad_template.find("AppImage", "app"));
    bad_template.patch(&app_image, json!({"spec": {"configTemplates": {"task.conf": "a\n{{if .A}}"}}}));
    let cases = [
        (fixtures::scene(), too_many, "minReservedMembers is 3, but there are only 2 parties"),
        (fixtures::scene(), solo(json!({"minReservedPods": 2})), "minReservedPods is 2"),
        (fixtures::scene(), solo(json!({"template": {"replicas": 0}})), "replicas is 0"),
        (fixtures::scene(), solo(json!({"template": {"replicas": i32::MAX}})), "at most 256 pods"),
        (fixtures::scene(), solo(json!({"template": {"replicas": "two"}})), "invalid type"),
        (fixtures::scene(), solo(json!({"role": "Lead"})), r#"role "Lead" is not a valid name"#),
        (fixtures::scene(), of_parties(json!([{"domainID": "north", "appImageRef": "app"}])), "has no namespace"),
        (containing(json!({"ports": [{"name": "a"}, {"name": "a"}]})), pair(), "two ports are named a"),
        (containing(json!({"ports": [{"name": "80"}]})), pair(), "needs a letter"),
        (containing(json!({"metricProbe": {"port": "none"}})), pair(), "metricProbe names port"),
        (containing(json!({"configVolumeMounts": [{"subPath": "none"}]})), pair(), "not among the configTemplates"),
        (bad_template, pair(), "template task.conf: line 2: cannot render"),
    ];
    for (scene, spec, cause) in cases {
        let run = Run::start_in(scene, spec);
        assert_eq!((run.phase(), &run.status()["reason"]), ("Failed", &json!("KusciaTaskCreateFailed")), "{cause}");
        assert!(run.message().contains(cause), "{} lacks {cause}", run.message());
        assert!(run.owns_nothing() && run.status()["completionTime"].is_string(), "{cause}");
    }
}

#[test]
fn a_missing_app_image_is_waited_for_until_the_deadline() {
    let spec = of_parties(json!([{"domainID": "east", "appImageRef": "late"}]));
    let (mut found, mut lost) = (Run::start(spec.clone()), Run::start(spec));
    assert_eq!((found.phase(), found.message()), ("Pending", "AppImage late does not exist"));
    assert_eq!(found.settle().wake_at, Some(phasegate_sdk::Duration::from_secs(300).after(found.scene.now)));
    found.scene.add(fixtures::app_image("late", json!([{"spec": {"containers": [{"name": "main"}]}}])));
    assert_eq!((found.after(1).all("Pod").len(), found.message()), (1, ""));
    assert_eq!(lost.after(301).message(), "not created within 5m: AppImage late does not exist");
}

#[test]
fn an_older_tasks_pod_of_the_same_name_is_waited_for_and_never_adopted() {
    let mut old = Run::start(pair()).get("Pod", "west/t-0").clone();
    old["metadata"]["labels"]["kuscia.secretflow/task-uid"] = "older".into();
    let mut scene = fixtures::scene();
    scene.add(old);
    let mut run = Run::start_in(scene.clone(), pair());
    assert_eq!((run.all("Pod").len(), run.message()), (2, "Pod west/t-0 belongs to another task, and must go first"));
    assert_eq!(run.delete("Pod", "west/t-0").all("Pod"), ["east/t-0", "west/t-0"]);

    let mut run = Run::start_in(scene, pair());
    assert_eq!(run.after(301).phase(), "Failed");
    assert_eq!(run.delete("KusciaTask", "cross-domain/t").all("Pod"), ["west/t-0"]);
}

#[test]
fn a_refused_pod_is_tried_again_unless_it_is_invalid() {
    for (code, phase) in [(403, "Pending"), (409, "Pending"), (422, "Failed")] {
        let mut scene = fixtures::scene();
        scene.refuse.push((Verb::Create, "t-0".into(), code));
        let mut run = Run::start_in(scene, solo(json!({})));
        assert!(run.phase() == phase && run.message().contains("Pod east/t-0 was refused"), "{}", run.status());
        run.scene.refuse.clear();
        assert_eq!(run.after(1).all("Pod").len(), usize::from(code != 422));
    }
}

#[test]
fn the_largest_task_is_created_and_deleted_in_batches() {
    let mut run = Run::start_as(
        containing(json!({"configVolumeMounts": []})),
        json!({"name": "t", "labels": {crate::UNSCHEDULABLE: "true"}}),
        solo(json!({"template": {"replicas": 256}})),
    );
    assert!(run.owns_nothing() && run.settle().waits[0].reason.contains("task-unschedulable"));
    run.scene.patch(&run.task, json!({"metadata": {"labels": null}}));
    run.scene.settle::<KusciaTask>(&run.task);
    assert_eq!((run.all("Pod").len(), run.all("Service").len()), (256, 256));
    run.scene.delete(&run.task);
    run.scene.settle::<KusciaTask>(&run.task);
    assert!(run.owns_nothing());
}

#[test]
fn a_task_outside_the_served_namespace_is_told_so() {
    let mut scene = fixtures::scene();
    scene.settings = json!({"namespace": "elsewhere"});
    let run = Run::start_in(scene, pair());
    assert!(run.owns_nothing() && run.status()["reason"] == "NamespaceNotServed");
}

#[test]
fn a_party_that_cannot_be_created_holds_up_no_other_and_fails_at_the_deadline() {
    for needed in [1, 2] {
        let party = |domain, role| json!({"domainID": domain, "appImageRef": "app", "role": role});
        let mut spec = of_parties(json!([party("east", "full"), party("west", "")]));
        spec["scheduleConfig"] = json!({"minReservedMembers": needed});
        let mut scene = fixtures::scene();
        scene.refuse.push((Verb::Create, "t-full-0".into(), 403));
        let mut run = Run::start_in(scene, spec);
        if run.set("west/t-0", "Succeeded").phase() == "Running" {
            run.delete("Pod", "west/t-0").after(300);
        }
        assert_eq!((run.phase(), run.parties()), (["Succeeded", "Failed"][needed - 1], vec!["Failed", "Succeeded"]));
        assert!(run.all("Pod").is_empty() && run.status()["podStatuses"]["east/t-full-0"]["reason"] == "NotCreated");
    }
}

#[test]
fn an_edit_applies_until_the_first_pod_is_made_and_is_reported_after_that() {
    let mut scene = fixtures::scene();
    scene.refuse.push((Verb::Create, "t-0".into(), 403));
    let mut run = Run::start_in(scene, solo(json!({})));
    run.scene.refuse.clear();
    let edit = |run: &mut Run, spec: Value| {
        run.scene.patch(&run.task, json!({"spec": spec}));
        run.scene.settle::<KusciaTask>(&run.task);
        run.scene.object(&run.task)["metadata"]["annotations"]["phasegate.dev/unapplied-edit"].is_string()
    };
    assert!(!edit(&mut run, json!({"parties": [{"domainID": "west", "appImageRef": "app"}]})));
    assert_eq!([run.all("Pod"), run.all("ConfigMap")], [["west/t-0"], ["west/t-0-config"]]);
    assert!(!edit(&mut run, json!({"scheduleConfig": {"lifecycleSeconds": 9}})));
    assert_eq!(run.set("west/t-0", "Succeeded").phase(), "Succeeded");
    assert!(edit(&mut run, json!({"taskInputConfig": "other"})));
    assert!(!edit(&mut run, json!({"taskInputConfig": null})));
}

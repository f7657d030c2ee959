//! `plugin test` goes on from each case, and finds what a live host would refuse.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use phasegate_api::yaml;
use phasegate_toolchain::{CRDS_SECTION, append_section};
use serde_json::{Value, json};

use crate::harness::{phasegate, run};
use crate::sandbox::{PUPPET_CONFIG, PUPPET_CRD, puppet_bytes};

const SCHEMA: &str = "
type: object
properties:
  spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
  status:
    type: object
    properties: {phase: {type: string}, count: {type: integer, maximum: 10}, writes: {type: integer}}
";

fn planned(steps: Value) -> Value {
    json!({"plan": {"nodes": {"names": ["one"]}, "stages": [{"name": "only"}]}, "steps": [steps]})
}

fn pod_step(spec: Value) -> Value {
    planned(json!([{"name": "Run", "run": {"pod": {"spec": spec}}}]))
}

fn decides(effect: Value) -> Value {
    json!({"decision": {"effects": [effect]}})
}

fn sets(status: Value) -> Value {
    decides(json!({"op": "set-status", "status": status}))
}

/// Each job's spec, and words of the mistake in it. A case that only expects an open gate is right about each.
fn mistakes() -> Vec<(Value, &'static str)> {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "c", "name": "pod"}});
    let agent = |name: &str, action: &str| json!({"name": name, "run": {"agent": {"action": action}}});
    let mut early = agent("First", "stamp");
    early["uses"] = json!([{"step": "Second", "field": "/path", "at": "/file"}]);
    let mut large = agent("Large", "stamp");
    large["run"]["agent"]["input"] = "x".repeat(300_000).into();
    let mut hasty = planned(json!([agent("Check", "check")]));
    hasty["plan"]["defaults"] = json!({"timeout": "0s"});
    let mut misspelt = agent("Check", "check");
    misspelt["run"]["agent"]["input"] = json!({"itmes": ["disk"]});
    let nowhere = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}});
    vec![
        (json!({"do": [["write-forever"]]}), "only through its own writes: status.writes"),
        (sets(json!({"phase": "Running", "cuont": 1})), "has no field status.cuont"),
        (sets(json!({"count": 11})), "would refuse the write: status.count"),
        (sets(json!({"phase": "Done"})), "transitions do not allow"),
        (decides(json!({"op": "create", "object": pod})), "handle-phase: the plugin asks to create Pod c/pod"),
        (pod_step(json!({"containers": [{"image": "elsewhere/tool"}]})), "(podImages)"),
        (pod_step(json!({"hostNetwork": true})), "(privilegedPods)"),
        (
            planned(json!([agent("Reboot", "reboot")])),
            r#"plan-tasks for stage only: the plugin asks to run action "reboot""#,
        ),
        (planned(json!([early, agent("Second", "stamp")])), "not an earlier step"),
        (planned(json!([large])), "the limit is 262144"),
        (planned(json!([misspelt])), r#"did you mean "items""#),
        (decides(json!({"op": "create", "object": nowhere})), "ConfigMap notes needs a namespace"),
        (hasty, "timeout is 0"),
    ]
}

#[tokio::test]
async fn what_a_live_host_would_refuse_fails_a_case_that_does_not_ask_about_it() {
    let mut crd: Value = yaml::one(PUPPET_CRD).unwrap();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = yaml::one(SCHEMA).unwrap();
    let (folder, mut component) = (tempfile::tempdir().unwrap(), puppet_bytes().await.to_vec());
    append_section(&mut component, CRDS_SECTION, json!([crd]).to_string().as_bytes());
    std::fs::write(folder.path().join("plugin.wasm"), component).unwrap();
    std::fs::write(folder.path().join("config.yaml"), PUPPET_CONFIG).unwrap();
    let test = async |cases: Vec<Value>| {
        let cases: String = cases.iter().map(|case| format!("{case}\n---\n")).collect();
        run(phasegate(&["plugin", "test", "--plugin", folder.path().to_str().unwrap(), "-"]), cases).await
    };
    let case = |spec: Value| json!({"job": {"spec": spec}, "expect": {"passage": "open"}});

    let output = test(mistakes().into_iter().map(|(spec, _)| case(spec)).collect()).await;
    let reports: Vec<_> = output.stdout.split("FAIL").skip(1).collect();
    assert_eq!((output.code, reports.len()), (Some(1), mistakes().len()), "{output:?}");
    for (report, (_, words)) in reports.iter().zip(mistakes()) {
        assert!(report.contains(words), "{words:?} is not in {report}");
    }

    // None of these is the plugin's mistake, or the case knows of it.
    let denied = || pod_step(json!({"hostNetwork": true}));
    let with = |mut case: Value, more: Value| {
        json_patch::merge(&mut case, &more);
        case
    };
    let rejected = json!({"nodes": [{"metadata": {"name": "one"}}], "expect": {"steps": {"one": {"reject": "..."}}}});
    let passing = vec![
        case(sets(json!({"phase": "Running", "count": 10}))),
        case(pod_step(json!({"containers": [{"image": "registry.example/tool"}]}))),
        with(case(sets(json!({"phase": "Running", "count": 11}))), json!({"job": {"status": {"count": 11}}})),
        with(case(denied()), json!({"rehearse": false})),
        with(case(denied()), json!({"grants": {}})),
        with(case(denied()), rejected),
    ];
    test(passing).await.ok();
}

#[tokio::test]
async fn an_effect_that_would_fail_alone_for_want_of_a_grant_fails_a_case_that_does_not_expect_its_wait() {
    // The manifest is plain text in the component, so a key of the same length can take another's place.
    let (old, mut component) =
        (r#""sensitiveFields": ["/spec/token", "/spec/users/*/password"]"#, puppet_bytes().await.to_vec());
    let at = component.windows(old.len()).position(|text| text == old.as_bytes()).unwrap();
    component.splice(at..at + old.len(), format!("{:1$}", r#""hearsEveryFailure": true"#, old.len()).into_bytes());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("plugin.wasm"), component).unwrap();
    std::fs::write(folder.path().join("config.yaml"), PUPPET_CONFIG).unwrap();

    let metadata = json!({"namespace": "a", "name": "pod", "labels": {"team": "ours"}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"hostPID": true}});
    let job = json!({"spec": decides(json!({"op": "create", "object": pod}))});
    let [unaware, aware] = [json!({"phase": ""}), json!({"waits": [{"reason": "...(privilegedPods)..."}]})]
        .map(|expect| json!({"job": job, "expect": expect}));
    let test = phasegate(&["plugin", "test", "--plugin", folder.path().to_str().unwrap(), "-"]);
    let output = run(test, format!("{unaware}\n---\n{aware}")).await;
    for words in ["FAIL -: case 1", "run a pod with hostPID", "ok   -: case 2"] {
        assert!(output.stdout.contains(words), "{words:?} is not in {output:?}");
    }
}

use kubeedge::testing::{actions, edge_node};
use phasegate_sdk::{Ending, Stage, Value, json};

use crate::ImagePrePull;

type Bench = kubeedge::testing::Bench<ImagePrePull>;

fn job(fields: Value) -> Bench {
    let mut template = json!({"nodeNames": ["kiln"], "images": ["busybox", "example.com/app:1"]});
    template.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Bench::new(json!({"imagePrePullTemplate": template}))
}

fn with_pods(bench: Bench) -> Bench {
    bench.with_settings(json!({"podSteps": {"nodes": "", "toolsImage": "busybox:musl"}}))
}

fn runs(bench: &Bench) -> Vec<Value> {
    bench.steps("pull", &edge_node("kiln")).into_iter().map(|step| json!(step.run)).collect()
}

#[test]
fn by_default_the_disk_is_checked_and_each_image_is_pulled_once_without_disruption() {
    let bench = job(json!({"images": ["nginx", "busybox:latest", "nginx"]}));
    assert_eq!(bench.plan().stages, [Stage::harmless("pull")]);
    let runs = runs(&bench);
    assert_eq!(runs[0]["agent"]["input"], json!({"items": ["disk"]}));
    assert_eq!(
        runs[1]["agent"],
        json!({"action": "pull", "input": {"images": ["nginx", "busybox:latest"], "retries": 0}})
    );
}

#[test]
fn the_task_names_the_secret_and_the_retries() {
    let runs = runs(&job(json!({"imageSecrets": "shop/registry", "retryTimes": 2, "checkItems": []})));
    assert_eq!(runs[0]["agent"]["input"], json!({"items": []}));
    assert_eq!(runs[1]["agent"]["secrets"], json!([{"namespace": "shop", "name": "registry"}]));
    assert_eq!(runs[1]["agent"]["input"]["retries"], 2);
}

#[test]
fn an_invalid_job_is_refused_with_its_cause() {
    for (fields, cause) in [
        (json!({"images": []}), "set the field imagePrePullTemplate.images"),
        (json!({"images": ["--all"]}), "\"--all\" is not an image reference"),
        (json!({"images": ["https://example.com/app"]}), "is not an image reference"),
        (json!({"images": vec!["a"; 257]}), "the limit is 256"),
        (json!({"imageSecrets": "registry"}), "pull secret format is not correct"),
        (json!({"imageSecrets": "a/../b"}), "pull secret format is not correct"),
        (json!({"retryTimes": 51}), "the limit is 50"),
        (json!({"labelSelector": {}}), "at the same time"),
    ] {
        let refusal = job(fields).refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn one_bad_image_fails_the_node_and_both_versions_say_which() {
    for mut bench in [job(json!({})), job(json!({})).staged()] {
        let images = json!([{"image": "busybox", "present": true}, {"image": "gone", "reason": "not found"}]);
        let node = bench.run(&edge_node("kiln"), &["Pull"], |_| json!({"images": images}));
        let status = bench.status(vec![node], Some(Ending::ToleranceExceeded));
        let (entry, legacy) = (&status["nodeStatus"][0], &status["status"][0]);
        assert_eq!((actions(entry).as_str(), &entry["phase"]), ("Check=True Pull=False", &json!("Failure")));
        assert_eq!(entry["imageStatus"][0], json!({"image": "busybox", "status": "True"}));
        assert_eq!(entry["imageStatus"][1], json!({"image": "gone", "status": "False", "reason": "not found"}));
        assert_eq!(legacy["imageStatus"][1], json!({"image": "gone", "state": "Failed", "reason": "not found"}));
        assert_eq!([&legacy["nodeStatus"]["state"], &legacy["nodeStatus"]["event"]], ["Failed", "Pull"]);
    }
}

#[test]
fn a_pod_is_tried_again_and_the_last_try_stands_for_the_pull() {
    for (failing, tries, flow) in [
        (&[][..], 1, "Check=True Pull=True"),
        (&["Pull"], 2, "Check=True Pull=True"),
        (&["Pull", "Pull-2", "Pull-3"], 3, "Check=True Pull=False"),
    ] {
        let mut bench = with_pods(job(json!({"retryTimes": 2})));
        let mut node = bench.run(&edge_node("kiln"), failing, |_| Value::Null);
        assert_eq!(node.results.len(), 1 + tries);
        node.results[tries].message = "cannot pull \"example.com/app:1\": not found".into();
        let entry = &bench.status(vec![node], None)["nodeStatus"][0];
        assert_eq!(actions(entry), flow);
        let last = entry["imageStatus"].as_array().unwrap().last().unwrap();
        assert_eq!([&last["image"], &last["status"]], ["example.com/app:1", if tries == 3 { "False" } else { "True" }]);
    }
}

#[test]
fn a_pod_never_takes_a_secret_of_the_same_name_from_another_namespace() {
    let own = with_pods(job(json!({"imageSecrets": "phasegate-system/registry"})));
    assert_eq!(runs(&own)[1]["pod"]["spec"]["imagePullSecrets"], json!([{"name": "registry"}]));
    let other = with_pods(job(json!({"imageSecrets": "shop/registry"})));
    let error = other.scene.steps::<ImagePrePull>(&other.job, "pull", &edge_node("kiln")).unwrap_err();
    assert!(error.to_string().contains("put it in phasegate-system"), "{error}");
}

mod delivered {
    use kubeedge::testing::{Bench, actions, edge_node, node_in, result, upstream_entry, upstream_job};
    use phasegate_sdk::WorkState::{Failed, NotStarted, Running, Succeeded, Unknown};
    use phasegate_sdk::{Ending, NodeState, Run, json};

    fn bench() -> Bench<crate::ImagePrePull> {
        let template =
            json!({"images": ["a/b:1", "a/c:1"], "nodeNames": ["kiln"], "retryTimes": 2, "imageSecrets": "x/y"});
        Bench::new(json!({"imagePrePullTemplate": template})).delivered()
    }

    #[test]
    fn one_job_checks_and_pulls_and_its_secret_needs_a_grant() {
        let [step] = &bench().steps("pull", &edge_node("kiln"))[..] else { panic!("there is one step") };
        let template = json!({
            "images": ["a/b:1", "a/c:1"], "checkItems": ["disk"], "retryTimes": 2, "imageSecrets": "x/y",
            "nodeNames": ["kiln"], "concurrency": 1, "timeoutSeconds": 0,
        });
        assert_eq!(upstream_job(step)["spec"]["imagePrePullTemplate"], template);
        assert!(matches!(&step.run, Run::Object { secrets, .. } if secrets[0].to_string() == "x/y"));
    }

    #[test]
    fn reports_count_in_any_order_and_silence_is_no_success() {
        let (bench, node) = (bench(), edge_node("kiln"));
        let step = &bench.steps("pull", &node)[0];
        for (phase, flow, stopping, state) in [
            ("Successful", "Check=True Pull=True", false, Succeeded),
            ("InProgress", "Pull=True Check=True", false, Succeeded),
            ("InProgress", "Pull=False Check=True", false, Failed),
            ("Failure", "Check=False", false, Failed),
            ("InProgress", "Check=True", false, Running),
            ("InProgress", "Check=True", true, Failed),
            ("InProgress", "", false, Unknown),
            ("Failure", "", false, NotStarted),
        ] {
            assert_eq!(
                bench.reading(step, upstream_entry(phase, flow), &node, stopping).state,
                state,
                "{phase} {flow}"
            );
        }
    }

    #[test]
    fn each_image_keeps_its_cause() {
        let (mut bench, node) = (bench(), edge_node("kiln"));
        let mut entry = upstream_entry("Failure", "Pull=False Check=True");
        let images =
            json!([{"image": "a/b:1", "status": "True"}, {"image": "a/c:1", "status": "False", "reason": "not found"}]);
        entry["imageStatus"] = images.clone();
        let reading = bench.reading(&bench.steps("pull", &node)[0], entry, &node, false);
        assert_eq!(reading.message, "a/c:1: not found");

        let (mut progress, mut pull) = (node_in("kiln", NodeState::Failed), result("Pull", false));
        pull.output = reading.output;
        progress.results = vec![pull];
        let entry = bench.status(vec![progress], Some(Ending::ToleranceExceeded))["nodeStatus"][0].take();
        assert_eq!((actions(&entry).as_str(), &entry["imageStatus"]), ("Check=True Pull=False", &images));
    }
}

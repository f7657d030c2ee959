//! Pod steps and object steps that use the outputs of earlier steps.

use phasegate_contract::{Edge, OutputRef, Step, StepOutcome};
use phasegate_rollout::Query;
use phasegate_simulation::api::Resource;
use serde_json::{Value, json};

use crate::host::Host;

fn order(name: &str) -> Step {
    let object = json!({"apiVersion": Resource::Order.api_version(), "kind": Resource::Order.kind(), "spec": {}});
    Step::object(name, object, json!({"state": "Running"}))
}

fn pod(name: &str) -> Step {
    Step::pod(name, json!({"containers": [{"name": "main", "image": "tool"}]}))
}

fn only(host: &Host, resource: Resource) -> Value {
    assert_eq!(host.count(resource), 1);
    host.api.objects().all(resource).next().unwrap().value.clone()
}

fn end(host: &mut Host, resource: Resource, status: Value) {
    let name = only(host, resource)["metadata"]["name"].as_str().unwrap().to_owned();
    host.set_status(resource, &name, status);
    host.outdate(|query| matches!(query, Query::StepObject(_)));
}

#[test]
fn an_output_goes_from_an_object_to_a_pod_and_on_to_an_object() {
    let mut host = Host::of(1);
    let (serial, path) = (OutputRef::new("Issue", "/serial"), OutputRef::new("Store", "/path"));
    let announce = order("Announce").uses(path.at("/spec/path")).uses(serial.at("/spec/serial"));
    host.steps = vec![order("Issue"), pod("Store").uses(serial.env("SERIAL")), announce];
    host.start("job", [0], "");
    end(&mut host, Resource::Order, json!({"state": "Succeeded", "output": {"serial": "0a:1b"}}));
    let variables = only(&host, Resource::Pod)["spec"]["containers"][0]["env"].take();
    assert_eq!(variables, json!([{"name": "SERIAL", "value": "0a:1b"}]));

    let ended = json!({"state": {"terminated": {"exitCode": 0, "message": r#"{"path": "/certs/$1"}"#}}});
    end(&mut host, Resource::Pod, json!({"phase": "Succeeded", "containerStatuses": [ended]}));
    let announced = only(&host, Resource::Order);
    assert_eq!(announced["spec"], json!({"path": "/certs/$1", "serial": "0a:1b"}));
    assert!(!announced.to_string().contains("uses-outputs"), "{announced}");
}

#[test]
fn a_step_whose_value_is_missing_makes_nothing_and_leads_to_its_cleanup() {
    let path = OutputRef::new("Dump", "/path");
    for starved in [pod("Use").uses(path.env("FILE")), order("Use").uses(path.at("/spec/file"))] {
        let mut host = Host::of(1);
        let tidy = pod("Tidy").uses(path.or("none").env("FILE")).cleanup().on_success(Edge::Fail);
        host.steps = vec![Step::custom("Dump", "dump", Value::Null), starved.on_failure(Edge::Next), tidy];
        host.start("job", [0], "");
        host.finish("n0", StepOutcome::Succeeded);

        let task = host.task_on("n0");
        let failure = &task.results()[1];
        assert!(failure.outcome == StepOutcome::Failed && failure.message.contains("gave no output"), "{failure:?}");
        assert_eq!((host.count(Resource::Order), &task.status.as_ref().unwrap().step_object), (0, &None));
        assert_eq!(only(&host, Resource::Pod)["spec"]["containers"][0]["env"][0]["value"], "none");
    }
}

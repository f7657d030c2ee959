use phasegate_contract::{HostAction, OutputRef, Run, Step, StepOutcome, StepResult, Timestamp};
use serde_json::{Value, json};

use super::{check_uses, store_uses};
use crate::{NodeTask, NodeTaskSpec, NodeTaskStatus};

fn path() -> OutputRef {
    OutputRef::new("Dump", "/path")
}

fn dump() -> Step {
    Step::custom("Dump", "dump", Value::Null)
}

fn agent(action: &str) -> Step {
    Step::custom("Use", action, json!({"list": ["", 1], "fields": {}}))
}

fn pod() -> Step {
    let own = json!({"name": "main", "env": [{"name": "OWN", "value": "$(FILE)"}]});
    Step::pod("Use", json!({"initContainers": [{"name": "first"}], "containers": [own]}))
}

fn object() -> Step {
    let spec = json!({"pullSecretRef": {}, "template": {"containers": [{}]}});
    Step::object("Use", json!({"apiVersion": "a.example/v1", "kind": "Order", "spec": spec}), Value::Null)
}

/// A task as it is read back, in which `Dump` has given this output.
fn task(step: Step, output: Value) -> NodeTask {
    let mut steps = vec![dump(), step];
    assert_eq!(check_uses(&steps), Ok(()));
    let uses = store_uses(&mut steps);
    let mut task = NodeTask::new("task", NodeTaskSpec { steps, uses, ..NodeTaskSpec::default() });
    let result = StepResult { output, ..StepResult::new("Dump", StepOutcome::Succeeded, Timestamp::UNIX_EPOCH) };
    task.status = Some(NodeTaskStatus { results: vec![result], ..NodeTaskStatus::default() });
    serde_json::from_value(json!(task)).unwrap()
}

fn filled(step: Step, output: Value) -> Result<Value, String> {
    let task = task(step, output);
    task.run_of(&task.spec.steps[1]).map(|run| json!(run))
}

#[test]
fn an_output_goes_to_its_place_as_text_and_is_not_expanded_again() {
    let text = "$(TOKEN) $$ \"}, {\"step\": \"Dump\"}";
    let output = || json!({"path": text, "serial": 7, "done": true});
    let step = agent("upload").uses(path().at("/a~1b")).uses(OutputRef::new("Dump", "/serial").at("/list/0"));
    let input = json!({"a/b": text, "list": ["7", 1], "fields": {}});
    assert_eq!(filled(step, output()), Ok(json!({"agent": {"action": "upload", "input": input}})));

    let spec = filled(pod().uses(path().env("FILE")), output()).unwrap()["pod"]["spec"].take();
    let file = json!({"name": "FILE", "value": "$$(TOKEN) $$$$ \"}, {\"step\": \"Dump\"}"});
    assert_eq!(spec["initContainers"][0]["env"], json!([file]));
    assert_eq!(spec["containers"][0]["env"], json!([file, {"name": "OWN", "value": "$(FILE)"}]));

    let mut expected = json!(object().run);
    expected["object"]["object"]["spec"]["done"] = "true".into();
    assert_eq!(filled(object().uses(OutputRef::new("Dump", "/done").at("/spec/done")), output()), Ok(expected));
}

#[test]
fn a_value_that_is_missing_or_is_not_text_keeps_the_step_from_running() {
    for (output, words) in [
        (Value::Null, "gave no output"),
        (json!({"file": "a"}), "has no such field"),
        (json!({"path": ["a"]}), "a list or a map"),
        (json!({"path": 1e20}), "too large to be exact"),
        (json!({"path": "a".repeat(4097)}), "has 4097 bytes; the limit is 4096"),
        (json!({"path": "a\0"}), "NUL"),
    ] {
        let error = filled(agent("upload").uses(path().at("/file")), output).unwrap_err();
        assert!(error.starts_with(r#"step "Use" did not run: it uses /path"#) && error.contains(words), "{error}");
    }
}

#[test]
fn a_default_stands_in_only_for_a_value_that_is_missing() {
    let file = |output| filled(agent("tidy").uses(path().or("none").at("/file")), output);
    assert_eq!(file(Value::Null).unwrap()["agent"]["input"]["file"], "none");
    assert_eq!(file(json!({"path": ""})).unwrap()["agent"]["input"]["file"], "");
    assert!(file(json!({"path": {}})).is_err());
}

#[test]
fn an_output_cannot_go_where_it_would_choose_what_the_grants_bound() {
    let (at, env) = (|pointer| path().at(pointer), |name| path().env(name));
    for (step, words) in [
        (agent("a").uses(OutputRef::new("Later", "/path").at("/a")), "not an earlier step"),
        (agent("a").uses(OutputRef::new("Use", "/path").at("/a")), "not an earlier step"),
        (agent("a").uses(OutputRef::new("Approve", "/path").at("/a")), "has no output"),
        (agent("a").uses(OutputRef::new("Dump", "path").at("/a")), "must be a JSON pointer"),
        (agent("a").uses(at("a/b")), "must be a JSON pointer"),
        (agent("a").uses(at("/a/b")), "has no map"),
        (agent("a").uses(at("/list/2")), "has no map"),
        (agent("a").uses(at("/fields")), "other than text"),
        (agent("a").uses(at("/a")).uses(at("/a")), "the same place"),
        (agent("a").uses(env("A")), "give at"),
        (agent("a").uses(at("/a").or(&"a".repeat(4097))), "its default"),
        (Step { uses: vec![at("/a"); 17], ..agent("a") }, "the limit is 16"),
        (agent("fetch").uses(at("/image")), "takes no output"),
        (agent("pull").uses(at("/list/0")), "takes no output"),
        (agent("update-config").uses(at("/other")), "only under /fields"),
        (pod().uses(at("/containers/0/image")), "give env"),
        (pod().uses(env("A=B")), "must be letters"),
        (pod().uses(env("OWN")), "sets OWN itself"),
        (object().uses(at("/kind")), "only under /spec"),
        (object().uses(at("/metadata/namespace")), "only under /spec"),
        (object().uses(at("/spec/pullSecretRef/name")), "may not choose"),
        (object().uses(at("/spec/toolImage")), "may not choose"),
        (object().uses(at("/spec/template/containers/0/name")), "may not choose"),
        (Step::host("Use", HostAction::Cordon).uses(at("/a")), "takes no output"),
    ] {
        let later = Step::custom("Later", "a", Value::Null);
        let error = check_uses(&[dump(), Step::host("Approve", HostAction::Approval), step, later]).unwrap_err();
        assert!(error.contains(words), "{words:?} is not in {error:?}");
    }
    assert_eq!(check_uses(&[dump(), agent("update-config").uses(at("/fields/tls.serial"))]), Ok(()));
}

#[test]
fn a_stored_step_has_no_new_key_and_cannot_run_without_its_uses() {
    for step in [agent("a").uses(path().at("/a")), pod().uses(path().env("A")), object().uses(path().at("/spec/a"))] {
        let mut task = task(step.clone(), json!({"path": "a"}));
        let stored = task.spec.steps[1].clone();
        assert_eq!((&task.spec.steps[0], json!(stored).get("uses")), (&dump(), None));
        assert_eq!(task.as_planned(&stored), Some(step));
        match &stored.run {
            Run::Agent { action, .. } => assert!(action.contains("upgrade this agent")),
            Run::Pod { spec } => assert_eq!(spec.get("containers"), None),
            _ => {}
        }
        task.spec.uses.clear();
        assert!(task.run_of(&stored).unwrap_err().contains("phasegate install"));
    }
}

#[test]
fn a_fuzzed_pointer_puts_an_output_in_one_place_and_replaces_no_structure() {
    phasegate_fuzz::text(&["/path", "/list/0", "/fields/a~1b"], |pointer| {
        let mut body = json!({"list": ["", 1], "fields": {}});
        let Ok(found) = super::fill::place(&mut body, pointer) else { return false };
        *found = "the output".into();
        assert_eq!(body.to_string().matches("the output").count(), 1);
        assert!(body["list"][1] == 1 && body["fields"].is_object());
        true
    });
}

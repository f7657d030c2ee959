//! A step that finds that its node has no need of the task.

use phasegate_contract::{Edge, HostAction, Policy, Stage, Step, StepOutcome};
use phasegate_rollout::{Request, finish_step, task_steps};
use phasegate_simulation::api::Resource;
use serde_json::{Value, json};

use crate::host::Host;

fn step(name: &str) -> Step {
    Step::custom(name, name, Value::Null)
}

fn with_look(nodes: usize) -> Host {
    let mut host = Host::of(nodes);
    host.steps = vec![step("look").may_skip(), step("change")];
    host
}

fn report(host: &mut Host, node: &str, outcome: StepOutcome, output: Value) {
    let task = host.task_on(node);
    let status = finish_step(&task, outcome, "as told", output, host.now);
    host.set_status(Resource::Task, task.metadata.name.as_ref().unwrap(), json!(status));
}

fn skip(host: &mut Host, node: &str) {
    report(host, node, StepOutcome::Succeeded, json!({"skip": "it is up to date"}));
}

#[test]
fn a_skipped_node_is_never_touched_and_as_a_canary_gives_way_to_the_next() {
    let mut host = with_look(4);
    host.start("job", 0..4, "{concurrency: 4, canary: {nodes: 1}, drain: {}, healthGate: {}}");
    for (node, next) in [("n0", "n1"), ("n1", "n2")] {
        skip(&mut host, node);
        host.restart();
        host.wait("2s");
        assert_eq!(host.busy_nodes(), [next]);
    }
    assert_eq!(host.result("job", 0), "Skipped: it is up to date");
    skip(&mut host, "n2");
    host.wait("2s");
    skip(&mut host, "n3");
    host.wait("2s");
    let status = host.status("job");
    assert_eq!((status.phase.to_string(), status.totals.skipped), ("Succeeded".into(), 4));
    let is_about_node = |request: &Request| match request {
        Request::Patch(target, _) => target.kind == "Node",
        other => matches!(other, Request::GetHeartbeat { .. }),
    };
    assert!(host.requests(is_about_node).is_empty());
}

#[test]
fn only_a_text_from_a_step_that_may_skip_and_has_succeeded_skips() {
    for (may_skip, outcome, skip, expected) in [
        (false, StepOutcome::Succeeded, json!("no need"), "Running: "),
        (true, StepOutcome::Succeeded, json!(" "), "Running: "),
        (true, StepOutcome::Succeeded, json!(true), "Running: "),
        (true, StepOutcome::Failed, json!("no need"), "Failed: as told"),
    ] {
        let mut host = with_look(1);
        host.steps[0].may_skip = may_skip;
        host.start("job", [0], "");
        report(&mut host, "n0", outcome, json!({"skip": skip}));
        assert_eq!(host.result("job", 0), expected);
    }
}

#[test]
fn a_pod_skips_by_its_termination_message() {
    let mut host = with_look(1);
    host.steps[0] = Step::pod("look", json!({"containers": [{"name": "main", "image": "tool"}]})).may_skip();
    host.start("job", [0], "drain: {}");
    let pod = host.api.objects().all(Resource::Pod).next().unwrap().value.clone();
    assert_eq!(pod["spec"]["containers"][0]["image"], "tool");
    let ended = json!({"state": {"terminated": {"exitCode": 0, "message": r#"{"skip": "patched"}"#}}});
    let status = json!({"phase": "Succeeded", "containerStatuses": [ended]});
    host.set_status(Resource::Pod, pod["metadata"]["name"].as_str().unwrap(), status);
    assert_eq!(host.result("job", 0), "Skipped: patched");
    assert!(!host.api.objects().tasks().any(|task| task.locks_node()));
}

#[test]
fn a_skip_supersedes_nobody_and_repairs_nothing() {
    let mut host = with_look(2);
    let mark = json!({"reason": "it was dropped", "task": "earlier"}).to_string();
    host.patch(Resource::Node, "n1", json!({"metadata": {"annotations": {"phasegate.dev/broken": mark}}}));
    host.start("older", 0..2, "");
    host.steer("older", json!({"paused": true}));
    skip(&mut host, "n0");
    host.wait("1s");
    host.start("younger", [1], "");
    skip(&mut host, "n1");
    host.wait("1m");
    host.steer("older", json!({"paused": false}));
    host.wait("1s");
    assert_eq!(host.task_on("n1").spec.job.name, "older");
    assert!(host.object(Resource::Node, "n1").broken().is_some());
}

#[test]
fn an_agent_of_the_first_release_can_read_the_step_and_has_no_such_action() {
    let mut host = with_look(1);
    host.start("job", [0], "");
    let task = host.task_on("n0");
    let action = "look (may skip the node, so upgrade this agent to 0.2.0 or later)";
    assert_eq!(json!(task.spec.steps[0]), json!({"name": "look", "run": {"agent": {"action": action}}}));
    assert_eq!(task.as_planned(&task.spec.steps[0]), Some(step("look").may_skip()));
}

#[test]
fn a_step_that_could_skip_a_node_in_mid_change_is_refused() {
    let look = || step("look").may_skip();
    for (steps, words) in [
        (vec![step("first"), look()], "it follows \"first\""),
        (vec![Step { preparation: false, ..look() }], "must be a preparation step"),
        (vec![look().cleanup()], "no cleanup"),
        (vec![look().on_failure(Edge::Goto("change".into()))], "must lead to the next step"),
        (vec![look().on_success(Edge::Succeed)], "must lead to the next step"),
        (vec![Step::host("ask", HostAction::Approval).may_skip()], "only an agent or a pod"),
        (vec![Step::pod("look", json!({"phasegate.dev/may-skip": {}}))], "set maySkip instead"),
    ] {
        let steps = [steps, vec![step("change")]].concat();
        let error = task_steps(steps, &Stage::disruptive("work"), &Policy::default()).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

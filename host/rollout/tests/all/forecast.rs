//! What `job plan` foretells.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use phasegate_contract::{NodeSelection, Passage, Stage, Step, Verdict};
use phasegate_rollout::forecast::{Forecast, ForecastError, forecast};
use phasegate_rollout::{Answer, Query};
use phasegate_simulation::api::Resource;
use serde_json::Value;

use crate::START;
use crate::host::{Host, failure, is_guards_gate, is_verdicts, verdicts};

/// Of a job with two stages on nodes n0 to n3, of which n3 is not Ready.
fn foretold(nodes: usize, policy: &str, script: impl Fn(&Query) -> Option<Answer>) -> Result<Forecast, ForecastError> {
    let mut host = Host::of(4);
    host.set_ready("n3", false);
    let names = NodeSelection::Names((0..nodes).map(|node| format!("n{node}")).collect());
    let stages = vec![Stage::harmless("check"), Stage::disruptive("change")];
    let rollout = crate::rollout("job", names, stages, policy, host.machine.fleet()).unwrap();
    let json = host.api.objects().all(Resource::Node).map(|node| (node.key.name.clone(), node.json())).collect();
    let ask = |query: Query| {
        std::future::ready(script(&query).unwrap_or_else(|| match &query {
            Query::Steps { nodes, .. } => {
                Answer::Steps(vec![Ok(vec![Step::custom("Work", "w", Value::Null)]); nodes.len()])
            }
            Query::Gate { plugin } => {
                let passage = if plugin == "owner" { Passage::closed("not started") } else { Passage::Open };
                Answer::Gate { passage, used_time: false }
            }
            _ => verdicts(&query, |_| Verdict::Accept).unwrap(),
        }))
    };
    let plugins = host.view.plugins.unwrap();
    match pin!(forecast(&rollout, &json, &plugins, START, ask)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(forecast) => forecast,
        Poll::Pending => panic!("a forecast waits for nothing but its answers"),
    }
}

fn outcomes(forecast: &Forecast) -> Vec<String> {
    let canary = |is: bool| if is { " canary" } else { "" };
    forecast
        .nodes
        .iter()
        .map(|it| format!("{:?}{} {}/{}", it.outcome, canary(it.canary), it.plugin, it.reason))
        .collect()
}

#[test]
fn each_node_has_its_outcome_its_steps_and_whoever_decided() {
    let verdict = |node: &str| match node {
        "n0" => Verdict::Skip("done".into()),
        "n2" => Verdict::defer("busy"),
        _ => Verdict::Accept,
    };
    let forecast =
        foretold(5, "{canary: {}, drain: {}, failureTolerance: 0.5}", |query| verdicts(query, verdict)).unwrap();
    let left_out = ["Reject /the node is not ready", "Reject /the node does not exist"];
    assert_eq!(outcomes(&forecast), [&["Skip guard/done", "Run canary /", "Wait guard/busy"][..], &left_out].concat());
    let steps: Vec<_> = forecast.nodes[2].stages.iter().map(|stage| stage.steps.join(" ")).collect();
    assert_eq!(steps, ["Work", "policy/cordon policy/drain Work policy/uncordon"]);
    assert_eq!((forecast.nodes[0].stages.len(), forecast.waits, forecast.would_fail), (0, vec![], None));
}

#[test]
fn it_says_what_would_hold_the_job_and_why_it_would_fail() {
    let frozen = |query: &Query| {
        is_guards_gate(query).then(|| Answer::Gate { passage: Passage::closed("frozen"), used_time: true })
    };
    let forecast = foretold(4, "windows: [{start: '09:00', end: '10:00'}]", frozen).unwrap();
    let waits: Vec<_> = forecast.waits.iter().map(|wait| format!("{}/{}", wait.plugin, wait.reason)).collect();
    assert_eq!(waits, ["guard/frozen", "/the next window opens at 2027-01-15T09:00:00Z"]);
    assert_eq!(forecast.would_fail.unwrap(), "1 of 4 nodes are rejected, which exceeds the failure tolerance of 0");
    assert_eq!(foretold(0, "", |_| None).unwrap().would_fail.unwrap(), "no node matches it");
}

#[test]
fn only_the_first_stage_can_reject_a_node() {
    for (refusing, outcome) in [("check", "Reject owner/no way"), ("change", "Run /")] {
        let refuses = |query: &Query| matches!(query, Query::Steps { stage, .. } if stage == refusing);
        let forecast =
            foretold(1, "", |query| refuses(query).then(|| Answer::Steps(vec![Err("no way".into())]))).unwrap();
        assert_eq!(outcomes(&forecast), [outcome]);
    }
}

#[test]
fn a_guard_that_fails_defers_the_nodes_and_an_owner_that_fails_leaves_no_forecast() {
    let is_strict = |query: &Query| matches!(query, Query::Verdicts { pass_over_failing_guards: false, .. });
    let forecast = foretold(1, "", |query| is_strict(query).then(|| failure("guard", false))).unwrap();
    assert_eq!(outcomes(&forecast), ["Wait guard/it crashed"]);
    let error = foretold(1, "", |query| is_verdicts(query).then(|| failure("owner", false))).unwrap_err();
    assert_eq!(error.to_string(), "plugin owner cannot judge the nodes: it crashed");
}

#[test]
fn a_batch_that_makes_a_plugin_fail_is_halved() {
    let script = |query: &Query| match query {
        Query::Verdicts { nodes, pass_over_failing_guards: false, .. } if nodes.iter().any(|it| it.name == "n1") => {
            Some(failure("guard", false))
        }
        Query::Steps { nodes, .. } if nodes.len() > 1 => Some(failure("owner", false)),
        _ => None,
    };
    let forecast = foretold(3, "", script).unwrap();
    assert_eq!(outcomes(&forecast), ["Run /", "Wait guard/it crashed", "Run /"]);
    assert!(forecast.nodes.iter().all(|node| node.stages.len() == 2));
}

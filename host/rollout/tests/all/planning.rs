//! Which nodes a plan freezes, and in what order.

use phasegate_contract::{LabelSelector, NodeSelection, Stage};
use phasegate_rollout::{Fleet, MAX_TARGETS, NodeFacts, PlanError};

use crate::{node, rollout};

fn order(names: &[&str], policy: &str) -> Result<String, PlanError> {
    let asleep = NodeFacts { ready_since: None, ..node("a", "ring: first") };
    let fleet: Fleet =
        [node("d", "{wave: '9', ring: first}"), node("c", "wave: '10'"), node("b", ""), asleep].into_iter().collect();
    let nodes = match names {
        [] => NodeSelection::Selector(LabelSelector::default()),
        _ => NodeSelection::Names(names.iter().map(ToString::to_string).collect()),
    };
    let spec = rollout("job", nodes, vec![Stage::disruptive("work")], policy, &fleet)?.spec;
    Ok(spec.targets.iter().map(|target| target.name.as_str()).collect())
}

#[test]
fn names_keep_their_order_and_a_selector_sorts() {
    assert_eq!(order(&["c", "x", "a", "c"], "").unwrap(), "cxa");
    assert_eq!(order(&[], "").unwrap(), "abcd");
    assert_eq!(order(&[], "orderBy: wave").unwrap(), "dcab");
}

#[test]
fn canaries_lead_and_ready_ones_lead_them() {
    assert_eq!(order(&[], "canary: {}").unwrap(), "bacd");
    assert_eq!(order(&[], "canary: {selector: ring=first, nodes: 1}").unwrap(), "dabc");
    assert_eq!(order(&["b", "c", "a", "d"], "canary: {selector: ring=first, nodes: 1}").unwrap(), "dbca");
    assert_eq!(order(&[], "canary: {selector: ring=last}"), Err(PlanError::NoCanary("ring=last".into())));
}

#[test]
fn a_plan_past_a_limit_is_refused() {
    let named = |count: usize, width: usize| {
        let names: Vec<_> = (0..count).map(|index| format!("{index:0width$}")).collect();
        order(&names.iter().map(String::as_str).collect::<Vec<_>>(), "").map(drop)
    };
    assert_eq!(named(MAX_TARGETS, 40), Ok(()));
    assert_eq!(named(MAX_TARGETS + 1, 5), Err(PlanError::TooManyNodes(MAX_TARGETS + 1)));
    assert!(matches!(named(5000, 253), Err(PlanError::TooLarge(_))));
    assert!(matches!(named(1, 254), Err(PlanError::NodeName(_))));
    let twice = vec![Stage::harmless("check"), Stage::disruptive("check")];
    let refused = rollout("job", NodeSelection::Names(Vec::new()), twice, "", &Fleet::default());
    assert_eq!(refused, Err(PlanError::StageName("check".into())));
}

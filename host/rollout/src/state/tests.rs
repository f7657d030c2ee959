//! Conclusions, and progress within its budget.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeTask};
use phasegate_contract::{Ending, NodeSelection, NodeState, Plan, Policy, Stage, Step, StepOutcome};
use serde_json::{Value, json};

use super::{Excluded, PROGRESS_BYTES, RolloutState, Waits};
use crate::dispatch::new_task;
use crate::fleet::Fleet;
use crate::plan::new_rollout;
use crate::tasks::finish_step;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// A concluded rollout in which the first `failures` nodes failed with `message`.
fn finished(nodes: usize, failures: usize, policy: &str, message: &str) -> RolloutState {
    let names = NodeSelection::Names((0..nodes).map(|index| format!("edge-{index:04}")).collect());
    let (stage, job) =
        (Stage::disruptive("work"), json!({"metadata": {"annotations": {"phasegate.dev/rollout": policy}}}));
    let plan = Plan::new(names, vec![stage.clone()]);
    let mut rollout = new_rollout(JobRef::default(), job, &plan, &Policy::default(), &Fleet::default()).unwrap();
    let tasks = rollout.spec.targets.iter().enumerate().map(|(index, target)| {
        let steps = vec![Step::custom("Work", "work", Value::Null)];
        let mut task = new_task(&rollout, target, &stage, steps, NOW).unwrap();
        let outcome = if index < failures { StepOutcome::Failed } else { StepOutcome::Succeeded };
        task.status = Some(finish_step(&task, outcome, message, Value::Null, NOW));
        task
    });
    let mut state = RolloutState::new(rollout.clone(), tasks);
    rollout.status = Some(state.status(&state.summary(), true, Waits::default(), NOW));
    state.update(Arc::new(rollout));
    state
}

#[test]
fn tolerance_is_compared_exactly() {
    for (nodes, failures, tolerance, ending) in [
        (8, 1, "0.125", Ending::Succeeded),
        (8, 2, "0.249", Ending::ToleranceExceeded),
        (250, 1, "0", Ending::ToleranceExceeded),
        (4, 4, "1", Ending::Succeeded),
        (0, 0, "1", Ending::NoNodes),
    ] {
        let state = finished(nodes, failures, &format!("failureTolerance: {tolerance}"), "");
        assert_eq!(state.rollout().conclusion().unwrap().ending, ending, "{failures} of {nodes}");
    }
}

#[test]
fn five_thousand_long_failures_each_keep_an_entry_within_the_budget() {
    let progress = finished(5000, 5000, "", &"no space left; ".repeat(300)).progress(PROGRESS_BYTES).unwrap();
    assert!(serde_json::to_string(&progress).unwrap().len() <= PROGRESS_BYTES);
    assert_eq!((progress.totals.failed, progress.nodes.len()), (5000, 5000));
    assert!(progress.nodes.iter().all(|node| node.reason.starts_with("no space left")));
}

#[test]
fn successes_lose_their_results_and_then_their_entries_before_failures_do() {
    let state = finished(100, 3, "", "\"quoted\" é");
    let shape = |budget| {
        let progress = state.progress(budget).unwrap();
        assert!(serde_json::to_string(&progress).unwrap().len() <= budget);
        assert_eq!((progress.totals.succeeded, progress.totals.failed), (97, 3));
        let count = |wanted, detailed: bool| {
            progress.nodes.iter().filter(|node| node.state == wanted && !(detailed && node.results.is_empty())).count()
        };
        [
            (NodeState::Failed, false),
            (NodeState::Succeeded, false),
            (NodeState::Failed, true),
            (NodeState::Succeeded, true),
        ]
        .map(|(state, detailed)| count(state, detailed))
    };
    assert_eq!(shape(1 << 20), [3, 97, 3, 97]);
    assert!(matches!(shape(8000), [3, 97, 3, 0..97]));
    assert!(matches!(shape(2000), [3, 1..97, 0, 0]));
}

#[test]
fn short_reasons_stay_whole_and_long_ones_share_most_of_the_rest() {
    let names = NodeSelection::Names((0..40).map(|index| format!("n{index:02}")).collect());
    let plan = Plan::new(names, vec![Stage::disruptive("work")]);
    let mut rollout =
        new_rollout(JobRef::default(), Value::Null, &plan, &Policy::default(), &Fleet::default()).unwrap();
    let mut state = RolloutState::new(rollout.clone(), Vec::<NodeTask>::new());
    for position in 0..40 {
        state.exclude(position, Excluded::rejected(&"x".repeat(if position < 30 { 100 } else { 500 })));
    }
    rollout.status = Some(state.status(&state.summary(), true, Waits::default(), NOW));
    state.update(Arc::new(rollout));

    let lengths: Vec<_> = state.progress(8000).unwrap().nodes.iter().map(|node| node.reason.len()).collect();
    assert_eq!((lengths.len(), &lengths[..30]), (40, &[100; 30][..]));
    // What was kept back shows the first long ones in full.
    assert_eq!(lengths[30], 500);
    assert!((200..300).contains(&lengths[39]), "{lengths:?}");
}

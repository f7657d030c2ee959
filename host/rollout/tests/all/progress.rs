//! Conclusions, and progress within its budget.

use phasegate_contract::{Ending, LabelSelector, NodeSelection, NodeState, Stage, Step, StepOutcome};
use phasegate_rollout::{Board, Fleet, PROGRESS_BYTES, Waits, finish_step, new_task};
use serde_json::Value;

use crate::{START, node, rollout};

/// A concluded rollout in which the first `failures` nodes failed with `message`.
fn finished(nodes: usize, failures: usize, policy: &str, message: &str) -> Board {
    let fleet: Fleet = (0..nodes).map(|index| node(&format!("edge-{index:04}"), "")).collect();
    let (all, stage) = (NodeSelection::Selector(LabelSelector::default()), Stage::disruptive("work"));
    let mut rollout = rollout("job", all, vec![stage.clone()], policy, &fleet).unwrap();
    let tasks = rollout.spec.targets.iter().enumerate().map(|(index, target)| {
        let steps = vec![Step::custom("Work", "work", Value::Null)];
        let mut task = new_task(&rollout.spec, target, &stage, steps, START).unwrap();
        let outcome = if index < failures { StepOutcome::Failed } else { StepOutcome::Succeeded };
        task.status = Some(finish_step(&task, outcome, message, Value::Null, START));
        task
    });
    let mut board = Board::new(rollout.clone(), tasks);
    rollout.status = Some(board.status(&board.survey(), true, Waits::default(), START));
    board.update(rollout.into());
    board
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
        let board = finished(nodes, failures, &format!("failureTolerance: {tolerance}"), "");
        assert_eq!(board.rollout().conclusion().unwrap().ending, ending, "{failures} of {nodes}");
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
    let board = finished(100, 3, "", "\"quoted\" é");
    let shape = |budget| {
        let progress = board.progress(budget).unwrap();
        assert!(serde_json::to_string(&progress).unwrap().len() <= budget);
        assert_eq!((progress.totals.succeeded, progress.totals.failed), (97, 3));
        let count = |state, detailed: bool| {
            progress.nodes.iter().filter(|node| node.state == state && !(detailed && node.results.is_empty())).count()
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

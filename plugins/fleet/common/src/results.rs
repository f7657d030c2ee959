//! Puts nodes with equal results together.

use std::collections::BTreeMap;

use phasegate_sdk::{NodeProgress, NodeState, StepOutcome, StepResult};

use crate::status::Group;

const MAX_GROUPS: usize = 20;
const MAX_NAMES: usize = 10;
const MAX_MESSAGE_BYTES: usize = 1024;

/// `main_step` is the step whose output is the result of a node that succeeded, if the kind has one.
pub(crate) fn groups(nodes: &[NodeProgress], main_step: Option<&str>) -> Vec<Group> {
    let (mut groups, mut places) = (Vec::<Group>::new(), BTreeMap::new());
    for node in nodes.iter().filter(|node| node.state.is_final()) {
        let result = match (node.state, main_step) {
            (NodeState::Failed, _) => node.results.iter().find(|result| result.outcome != StepOutcome::Succeeded),
            (NodeState::Succeeded, Some(step)) => match node.results.iter().find(|result| result.name == step) {
                // The progress of a large job has shed this output, which is not the same as an empty one.
                None => continue,
                found => found,
            },
            _ => None,
        };
        let step = result.map_or("", |result| result.name.as_str());
        let exit_code = result.and_then(|result| u8::try_from(result.output["exitCode"].as_u64()?).ok());
        let message = result.map_or(node.reason.as_str(), printed);
        let recovery = node.recovery.map(|recovery| recovery as u8);
        let place = *places.entry((node.state, step, exit_code, message, recovery)).or_insert(groups.len());
        if place == groups.len() {
            let (state, step, message, recovery) = (node.state, step.into(), end_of(message), node.recovery);
            groups.push(Group { state, step, exit_code, message, recovery, ..Group::default() });
        }
        let group = &mut groups[place];
        group.count += 1;
        if group.nodes.len() < MAX_NAMES {
            group.nodes.push(node.name.clone());
        }
    }
    groups.sort_by_key(|group| (!group.state.is_failure(), std::cmp::Reverse(group.count)));
    groups.truncate(MAX_GROUPS);
    groups
}

/// A pod has one termination message for its output and its text, so it puts the text under `printed`.
fn printed(result: &StepResult) -> &str {
    result.output["printed"].as_str().unwrap_or(&result.message).trim_end()
}

fn end_of(text: &str) -> String {
    match text.len().saturating_sub(MAX_MESSAGE_BYTES) {
        0 => text.into(),
        excess => format!("…{}", &text[text.ceil_char_boundary(excess)..]),
    }
}

#[cfg(test)]
mod tests {
    use phasegate_sdk::{Value, json};

    use super::*;

    fn node(name: &str, state: &str, results: Value) -> NodeProgress {
        serde::Deserialize::deserialize(json!({"name": name, "state": state, "results": results})).unwrap()
    }

    fn result(name: &str, outcome: &str, message: &str, output: Value) -> Value {
        let time = "2030-01-01T00:00:00Z";
        json!({"name": name, "outcome": outcome, "message": message, "output": output, "finishedAt": time})
    }

    fn printing(name: &str, message: &str) -> NodeProgress {
        node(name, "Succeeded", json!([result("Run", "Succeeded", message, json!({"exitCode": 0}))]))
    }

    #[test]
    fn failures_come_first_with_the_step_that_failed_and_then_the_larger_groups() {
        let undone = [
            result("Run", "Succeeded", "done", json!({"exitCode": 0})),
            result("Verify", "Failed", "the pod failed", json!({"exitCode": 3, "printed": "wrong\n"})),
            result("Undo", "Succeeded", "", json!({"exitCode": 0})),
        ];
        let nodes = [
            printing("a", "6.1"),
            printing("b", "6.6"),
            printing("c", "6.6\n"),
            node("d", "Failed", json!(undone)),
            node("e", "Running", json!([])),
        ];
        let expected = json!([
            {"count": 1, "nodes": ["d"], "state": "Failed", "step": "Verify", "exitCode": 3, "message": "wrong"},
            {"count": 2, "nodes": ["b", "c"], "state": "Succeeded", "step": "Run", "exitCode": 0, "message": "6.6"},
            {"count": 1, "nodes": ["a"], "state": "Succeeded", "step": "Run", "exitCode": 0, "message": "6.1"},
        ]);
        assert_eq!(json!(groups(&nodes, Some("Run"))), expected);
    }

    #[test]
    fn an_output_that_was_shed_is_not_taken_for_an_empty_one() {
        let nodes = [printing("silent", ""), node("shed", "Succeeded", json!([]))];
        assert_eq!(groups(&nodes, Some("Run")).iter().flat_map(|it| &it.nodes).collect::<Vec<_>>(), ["silent"]);
        assert_eq!(groups(&nodes, None)[0].count, 2);
    }

    #[test]
    fn groups_names_and_messages_are_bounded_and_outputs_are_compared_whole() {
        let long = "é".repeat(1500);
        let nodes: Vec<_> = (0..600).map(|index| printing("n", &format!("{}{long}.", index % 30))).collect();
        let groups = groups(&nodes, Some("Run"));
        assert_eq!((groups.len(), groups[0].count, groups[0].nodes.len()), (MAX_GROUPS, 20, MAX_NAMES));
        assert_eq!(groups[0].message, format!("…{}.", "é".repeat(511)));
    }
}

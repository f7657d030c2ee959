//! What the steps of a node job printed and returned, by node or in groups of equal results.

use std::collections::BTreeSet;

use phasegate_api::NodeTask;
use phasegate_contract::{NodeProgress, NodeState, Step, StepOutcome, StepResult, Timestamp};
use phasegate_rollout::RolloutState;
use serde::Serialize;
use serde_json::Value;

use crate::job::{self, Job, position};
use crate::words;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the job's tasks have no step {step:?}; they have {}", known.join(", "))]
    NoSuchStep { step: String, known: Vec<String> },
    #[error(transparent)]
    Job(#[from] job::Error),
}

#[derive(Debug, Serialize)]
pub struct NodeLog {
    pub node: String,
    #[serde(flatten)]
    pub log: Log,
}

/// Nodes with equal logs.
#[derive(Debug, Serialize)]
pub struct Group {
    pub count: usize,
    pub nodes: Vec<String>,
    #[serde(flatten)]
    pub log: Log,
}

/// How one node fared. It holds no time and no name, so that equal results are equal.
#[derive(Debug, Serialize)]
pub struct Log {
    pub state: NodeState,
    /// What the steps do not already say.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub steps: Vec<StepLog>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepLog {
    pub name: String,
    pub outcome: StepOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// The end of what it printed, or why it failed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The rest of what it returned.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub output: Value,
}

/// The logs of every node or of one, in the rollout's order. With `step`, in any case of letters, they hold no other.
pub async fn read(job: &Job, node: Option<&str>, step: Option<&str>) -> Result<Vec<NodeLog>, Error> {
    let state = job.rollout_state().await.map_err(job::Error::from)?.ok_or_else(|| job.why_no_rollout())?;
    if let Some(step) = step {
        check_step(&state, step)?;
    }
    let log = |node: NodeProgress| NodeLog { log: Log::of(&node, step), node: node.name };
    Ok(match node {
        Some(name) => vec![log(state.node(position(&state, name)?))],
        None => state.nodes().map(log).collect(),
    })
}

/// The largest group comes first.
pub fn group(logs: Vec<NodeLog>) -> Vec<Group> {
    let alike = words::group(logs.into_iter().map(|it| (serde_json::json!(it.log).to_string(), it)));
    let group = |(_, logs): (String, Vec<NodeLog>)| {
        let nodes: Vec<_> = logs.iter().map(|it| it.node.clone()).collect();
        Some(Group { count: nodes.len(), nodes, log: logs.into_iter().next()?.log })
    };
    let mut groups: Vec<_> = alike.into_iter().filter_map(group).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.count));
    groups
}

fn check_step(state: &RolloutState, step: &str) -> Result<(), Error> {
    let tasks = (0..state.rollout().spec.targets.len()).flat_map(|position| state.tasks_of(position));
    let known: BTreeSet<&String> = tasks.flat_map(|task| &task.spec.steps).map(|step| &step.name).collect();
    if known.is_empty() || known.iter().any(|name| name.eq_ignore_ascii_case(step)) {
        return Ok(());
    }
    Err(Error::NoSuchStep { step: step.into(), known: known.into_iter().cloned().collect() })
}

impl Log {
    /// Without `step`, the steps that succeeded and said nothing are left out.
    pub fn of(node: &NodeProgress, step: Option<&str>) -> Self {
        let is_wanted = |log: &StepLog| step.map_or(!log.is_blank(), |step| log.name.eq_ignore_ascii_case(step));
        let steps: Vec<_> = node.results.iter().map(StepLog::of).filter(is_wanted).collect();
        // A failed node's reason ends with the message of the step that failed.
        let failure = node.results.iter().find(|result| result.outcome != StepOutcome::Succeeded);
        let without_failure = failure.and_then(|failure| node.reason.strip_suffix(&failure.message));
        let reason = match (step, steps.is_empty()) {
            (_, true) => &node.reason,
            (Some(_), false) => "",
            (None, false) => without_failure.map_or(node.reason.as_str(), |rest| rest.trim_end_matches([':', ' '])),
        };
        Self { state: node.state, reason: reason.into(), steps }
    }
}

/// One of a task's steps, whether or not it has run.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepState {
    pub name: String,
    /// In words. It is empty for a step that has not been reached.
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<StepLog>,
}

pub fn steps_of(task: &NodeTask) -> Vec<StepState> {
    let state = |step: &Step| {
        let result = task.results().iter().find(|result| result.name == step.name);
        let (log, is_current) = (result.map(StepLog::of), task.status.as_ref().is_some_and(|it| it.step == step.name));
        let state = match &log {
            Some(log) => log.ending(),
            None if !is_current => String::new(),
            None if task.spec.hold.is_some() => "Held".into(),
            None if task.awaits_approval() => "Awaiting approval".into(),
            None => "Running".into(),
        };
        StepState { name: step.name.clone(), state, finished_at: result.map(|result| result.finished_at), log }
    };
    task.spec.steps.iter().map(state).collect()
}

impl StepLog {
    /// Such as `Failed, exit code 3`.
    pub fn ending(&self) -> String {
        let exit_code = self.exit_code.map(|code| format!(", exit code {code}"));
        format!("{:?}{}", self.outcome, exit_code.unwrap_or_default())
    }

    /// A pod has only its termination message for both its output and its text, so it puts the text under `printed`.
    pub fn of(result: &StepResult) -> Self {
        let mut output = result.output.clone();
        let exit_code = output["exitCode"].as_i64();
        let message = output["printed"].as_str().unwrap_or(&result.message).trim_end().to_owned();
        if let Some(fields) = output.as_object_mut() {
            fields.retain(|key, value| !(key == "exitCode" && value.is_i64() || key == "printed" && value.is_string()));
            if fields.is_empty() {
                output = Value::Null;
            }
        }
        Self { name: result.name.clone(), outcome: result.outcome, exit_code, message, output }
    }

    fn is_blank(&self) -> bool {
        let is_silent = self.exit_code.is_none() && self.message.is_empty() && self.output.is_null();
        is_silent && self.outcome == StepOutcome::Succeeded
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(state: NodeState, reason: &str, results: &[(&str, StepOutcome, &str, Value)]) -> NodeProgress {
        let result = |(name, outcome, message, output): &(&str, StepOutcome, &str, Value)| StepResult {
            message: message.to_string(),
            output: output.clone(),
            ..StepResult::new(name, *outcome, phasegate_contract::Timestamp::now())
        };
        let results = results.iter().map(result).collect();
        NodeProgress { state, reason: reason.into(), results, ..NodeProgress::default() }
    }

    #[test]
    fn a_log_says_each_thing_once_and_one_step_can_be_picked() {
        let results = [
            ("policy/drain", StepOutcome::Succeeded, "", Value::Null),
            ("Change", StepOutcome::Failed, "no room", json!({"exitCode": 3})),
            ("Undo", StepOutcome::Succeeded, "", json!({"current": "v1"})),
        ];
        let failed = node(NodeState::Failed, "rolled back: no room", &results);
        let change = json!({"name": "Change", "outcome": "Failed", "exitCode": 3, "message": "no room"});
        let undo = json!({"name": "Undo", "outcome": "Succeeded", "output": {"current": "v1"}});
        let log = |step| json!(Log::of(&failed, step));
        assert_eq!(log(None), json!({"state": "Failed", "reason": "rolled back", "steps": [change, undo]}));
        assert_eq!(log(Some("change")), json!({"state": "Failed", "steps": [change]}));
        assert_eq!(log(Some("Verify")), json!({"state": "Failed", "reason": "rolled back: no room", "steps": []}));
    }

    #[test]
    fn an_agent_and_a_pod_that_said_the_same_are_one_group_and_the_largest_comes_first() {
        let answer = |name: &str, message, output| {
            let node = node(NodeState::Succeeded, "", &[("Run", StepOutcome::Succeeded, message, output)]);
            NodeLog { node: name.into(), log: Log::of(&node, None) }
        };
        let groups = group(vec![
            answer("old", "6.1", json!({"exitCode": 0})),
            answer("agent", "6.6", json!({"exitCode": 0})),
            answer("pod", "", json!({"exitCode": 0, "printed": "6.6\n"})),
        ]);
        assert_eq!(json!(groups.iter().map(|it| &it.nodes).collect::<Vec<_>>()), json!([["agent", "pod"], ["old"]]));
    }
}

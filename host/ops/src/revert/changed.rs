//! Which nodes a finished job has changed, and what each had before.

use std::sync::Arc;

use phasegate_api::NodeTask;
use phasegate_api::revert::{MAX_VALUE_BYTES, Values, is_usable};
use phasegate_contract::{JobKind, NodeState, Recovery, RevertField, Run, StepOutcome, StepResult};
use phasegate_rollout::RolloutState;

/// A node on which the job's change was made, and stayed.
#[derive(Clone, Debug)]
pub(super) struct ChangedNode {
    /// The task that made the change.
    pub task: Arc<NodeTask>,
    /// The node's own values for the revert's fields.
    pub values: Values,
    /// The number of the wave in which it was changed.
    pub wave: u32,
}

impl ChangedNode {
    /// The error says why the node has nothing that can be taken back.
    pub fn of(state: &RolloutState, position: usize, kind: &JobKind) -> Result<Self, String> {
        let tasks: Vec<_> = state.tasks_of(position).collect();
        let task = tasks.iter().rfind(|task| task.spec.disruptive).or(tasks.last());
        match (state.state(position), task) {
            (NodeState::Succeeded, Some(_)) => {}
            (NodeState::Succeeded | NodeState::Unknown, None) => return Err("its task is gone".into()),
            (_, Some(task)) => check_unfinished(task)?,
            (_, None) => return Err(UNTOUCHED.into()),
        }
        let values = earlier_values(&state.results(position), kind)?;
        Ok(Self { task: task.copied().ok_or(UNTOUCHED)?.clone(), values, wave: state.wave_it_ran_in(position) })
    }

    pub fn name(&self) -> &str {
        &self.task.spec.node_name
    }
}

const UNTOUCHED: &str = "the job did not change it";

/// A task that did not succeed counts only if all of its work did, as when it was cancelled in its health gate. After any
/// other, nobody knows what the node has.
fn check_unfinished(task: &NodeTask) -> Result<(), &'static str> {
    let went_well = |result: &StepResult| match task.step(&result.name) {
        Some(step) if matches!(step.run, Run::Host(_)) => true,
        step => result.outcome == StepOutcome::Succeeded && step.is_some_and(|step| !step.cleanup),
    };
    match task.spec.recovery {
        Some(Recovery::RolledBack) => Err("it was rolled back"),
        Some(Recovery::Broken) => Err("the job left it broken, so it needs a repair and not a revert"),
        _ if task.locks_node() => Err("its task has not reported, and work may still be going on there"),
        _ if !task.has_left_a_change() => Err(UNTOUCHED),
        _ if task.results().iter().all(went_well) => Ok(()),
        _ => Err("its change failed or was interrupted, so what it has now is unknown"),
    }
}

fn earlier_values(results: &[StepResult], kind: &JobKind) -> Result<Values, String> {
    let mut values = Values::new();
    for RevertField { field, step, output, if_missing, .. } in kind.revert.iter().filter(|it| it.is_from_output()) {
        let result = results.iter().rfind(|result| result.name == *step && result.outcome == StepOutcome::Succeeded);
        match result.and_then(|result| result.output.pointer(output)).filter(|value| !value.is_null() && *value != "") {
            Some(value) if is_usable(field, value) => drop(values.insert(field.clone(), value.clone())),
            Some(_) => {
                return Err(format!(
                    "{output} of its step {step} is no plain value of at most {MAX_VALUE_BYTES} bytes"
                ));
            }
            None if if_missing.is_empty() => {}
            None => return Err(if_missing.clone()),
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use phasegate_api::{NodeRollout, NodeRolloutSpec, NodeTaskSpec, NodeTaskStatus, Target, TaskPhase};
    use phasegate_contract::{Duration, HostAction, Kind, Stage, Step, Timestamp};
    use serde_json::{Value, json};

    use super::*;

    /// `results` is like `Change Gate!`, where `!` marks a failure and `?` an unknown outcome.
    fn earlier(phase: TaskPhase, recovery: Option<Recovery>, results: &str, previous: Value) -> Result<Value, String> {
        let result = |word: &str| {
            let outcome = match word.chars().last() {
                Some('!') => StepOutcome::Failed,
                Some('?') => StepOutcome::Unknown,
                _ => StepOutcome::Succeeded,
            };
            let result = StepResult::new(word.trim_end_matches(['!', '?']), outcome, Timestamp::UNIX_EPOCH);
            StepResult { output: json!({"previous": previous}), ..result }
        };
        let agent = |name| Step::custom(name, name, Value::Null);
        let gate = HostAction::WaitReady { stable_for: Duration::default(), timeout: Duration::default() };
        let spec = NodeTaskSpec {
            node_name: "kiln".into(),
            stage: "all".into(),
            disruptive: true,
            steps: vec![agent("Check"), agent("Change"), Step::host("Gate", gate), agent("Undo").cleanup()],
            checkpoints: vec!["Change".into()],
            recovery,
            ..NodeTaskSpec::default()
        };
        let status = NodeTaskStatus { phase, results: results.split(' ').map(result).collect(), ..Default::default() };
        let task = NodeTask { status: Some(status), ..NodeTask::new("task", spec) };
        let (targets, stages) =
            (vec![Target { name: "kiln".into(), uid: String::new() }], vec![Stage::disruptive("all")]);
        let rollout = NodeRollout::new("rollout", NodeRolloutSpec { targets, stages, ..Default::default() });
        let field =
            RevertField::from_output("/spec/version", "Change", "/previous").or_leave_node_out("it did not say");
        let kind = JobKind::new(Kind::new("example.com/v1", "Flash")).revert(field);
        ChangedNode::of(&RolloutState::new(rollout, [task]), 0, &kind).map(|node| node.values["/spec/version"].clone())
    }

    #[test]
    fn only_a_node_whose_change_is_known_to_stand_is_taken_back() {
        use Recovery::{Broken, Ready, RolledBack};
        use TaskPhase::{Cancelled, Failed, Succeeded, Unknown};
        for (phase, recovery, results, expected) in [
            (Succeeded, None, "Check Change Gate", "v1"),
            (Cancelled, Some(Ready), "Check Change", "v1"),
            (Failed, Some(Ready), "Check Change Gate!", "v1"),
            (Failed, None, "Check!", "did not change it"),
            (Failed, Some(RolledBack), "Check Change Gate! Undo", "rolled back"),
            (Failed, Some(Broken), "Check Change Gate! Undo!", "broken"),
            (Failed, Some(Ready), "Check Change!", "is unknown"),
            (Unknown, Some(Ready), "Check Change?", "is unknown"),
            (Unknown, None, "Check Change?", "has not reported"),
        ] {
            let found = format!("{:?}", earlier(phase, recovery, results, "v1".into()));
            assert!(found.contains(expected), "{phase} {results}: {found}");
        }
    }

    #[test]
    fn a_node_that_reported_no_usable_value_is_left_out() {
        let with = |previous| earlier(TaskPhase::Succeeded, None, "Check Change", previous);
        assert_eq!([with(Value::Null), with("".into())], [Err("it did not say".into()), Err("it did not say".into())]);
        assert!(with(json!(["v1"])).unwrap_err().contains("no plain value"));
    }
}

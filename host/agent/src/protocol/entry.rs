//! What a runner knows of a task that it has claimed, and the statuses that follow from it.

use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus, TaskPhase};
use phasegate_contract::{Run, Step, StepOutcome, StepResult, truncate};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Outcome;

const CLAIM_PREFIX: &str = "agent/";

/// One claim of one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub claim: String,
    /// As last seen, so that interrupted work can be finished while the API server is out of reach.
    pub task: NodeTask,
    /// The results that the task had when we claimed it, followed by those of the steps that we ran.
    pub results: Vec<StepResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<Started>,
}

/// A step that may have begun and has no result yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    pub step: String,
    /// What the action needs to settle the step after a crash.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub note: Value,
}

/// What a running step waits for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Wait {
    pub reason: String,
    pub approval: bool,
}

impl Entry {
    pub fn new(task: &NodeTask) -> Self {
        let claim = format!("{CLAIM_PREFIX}{}/{}", task.spec.node_name, unique_word());
        Self { claim, task: task.clone(), results: task.results().to_vec(), started: None }
    }

    pub(super) fn remember(&mut self, task: &NodeTask) {
        if self.task.metadata.resource_version != task.metadata.resource_version {
            self.task = task.clone();
        }
    }

    /// The step that may have begun.
    pub fn started_step(&self) -> Option<&Step> {
        self.task.step(&self.started.as_ref()?.step)
    }

    pub(super) fn holds(&self, stored: &NodeTask) -> bool {
        stored.claim() == Some(&self.claim)
    }

    /// Whether the claim is not ours and the API server has all that was done under it.
    pub(super) fn is_spent(&self, stored: &NodeTask) -> bool {
        !self.holds(stored) && self.started.is_none() && stored.results().len() >= self.results.len()
    }

    /// The task as it will be once our results have reached it. Losing the task or the claim stops it.
    pub(super) fn applied_to(&self, stored: &NodeTask, gone: bool) -> NodeTask {
        let mut task = stored.clone();
        if gone {
            task.spec.cancel.get_or_insert_with(|| "the task was deleted".into());
        } else if !self.holds(stored) {
            task.spec.cancel.get_or_insert_with(|| "the agent's claim was cleared".into());
        }
        let status = task.status.get_or_insert_default();
        status.claim = Some(self.claim.clone());
        status.results.clone_from(&self.results);
        task
    }

    pub(super) fn claiming(&self, stored: &NodeTask) -> Option<NodeTaskStatus> {
        if !is_claimable(stored) || stored.results().len() != self.results.len() {
            return None;
        }
        let mut task = stored.clone();
        task.status.get_or_insert_default().claim = Some(self.claim.clone());
        task.advance();
        task.status
    }

    /// The status that gives back a claim which came after the task's deadline.
    pub(super) fn expiring(&self, stored: &NodeTask) -> Option<NodeTaskStatus> {
        let mut task = self.holds(stored).then(|| stored.clone())?;
        let status = task.status.as_mut()?;
        if !status.phase.is_final() {
            status.phase = TaskPhase::TimedOut;
            status.reason =
                format!("the task timed out: no agent on the node picked it up within {}", task.spec.timeout);
        }
        Some(released(task))
    }

    /// The status that asks the host whether the checkpoint `step` may still start.
    pub(super) fn asking(&self, stored: &NodeTask, step: &str, word: &str) -> Option<NodeTaskStatus> {
        let wait = Wait { reason: "waiting for the host to check the task again".into(), approval: false };
        Some(NodeTaskStatus { recheck: Some(word.into()), ..self.at_step(stored, step, &wait)? })
    }

    /// The status while a step runs.
    pub(super) fn progress(&self, stored: &NodeTask, wait: &Wait) -> Option<NodeTaskStatus> {
        self.at_step(stored, &self.started.as_ref()?.step, wait)
    }

    fn at_step(&self, stored: &NodeTask, step: &str, wait: &Wait) -> Option<NodeTaskStatus> {
        let mut status = stored.status.clone().filter(|_| self.holds(stored))?;
        status.results.clone_from(&self.results);
        (status.step, status.recheck) = (step.into(), None);
        if !status.phase.is_final() {
            status.reason.clone_from(&wait.reason);
            status.awaiting_approval = wait.approval;
        }
        Some(status)
    }

    /// The status that reports our results and gives up the claim.
    pub(super) fn releasing(&self, stored: &NodeTask) -> Option<NodeTaskStatus> {
        let ours_follow = stored.results().iter().zip(&self.results).all(|(theirs, ours)| theirs.name == ours.name);
        let taken_over = stored.claim().is_some() || !ours_follow;
        if self.is_spent(stored) || (!self.holds(stored) && taken_over) {
            return None;
        }
        let mut task = self.applied_to(stored, false);
        if stored.results().len() > self.results.len() {
            task.status.get_or_insert_default().results = stored.results().to_vec();
        }
        Some(released(task))
    }
}

/// Whether an agent may claim the task now. Once the task is stopping, that is only to undo earlier work.
pub(super) fn is_claimable(task: &NodeTask) -> bool {
    task.claim().is_none() && task.current_step().is_some_and(is_agents)
}

/// Whether the task's claim, if it has one, is some agent's.
pub(super) fn has_agent_claim(task: &NodeTask) -> bool {
    let is_agents_turn = || task.remaining_steps().first().is_some_and(is_agents);
    task.claim().is_some_and(|claim| claim.starts_with(CLAIM_PREFIX) || is_agents_turn())
}

pub(super) fn is_agents(step: &Step) -> bool {
    matches!(step.run, Run::Agent { .. })
}

pub(super) fn unique_word() -> String {
    format!("{:016x}", RandomState::new().hash_one(Timestamp::now()))
}

pub(super) fn result_of(step: &Step, outcome: Outcome) -> StepResult {
    let message = truncate(&outcome.message, NodeTask::MAX_MESSAGE_BYTES);
    let Outcome { outcome, output, .. } = outcome;
    StepResult { name: step.name.clone(), outcome, message, output, finished_at: Timestamp::now() }
}

/// Ends a task without running anything, whatever its edges say.
pub(super) fn ended(stored: &NodeTask, outcome: Outcome) -> NodeTaskStatus {
    let mut task = stored.clone();
    let status = task.status.get_or_insert_default();
    if let Some(step) = stored.remaining_steps().first() {
        let result = result_of(step, outcome);
        if !status.phase.is_final() {
            status.phase = if result.outcome == StepOutcome::Unknown { TaskPhase::Unknown } else { TaskPhase::Failed };
            status.reason.clone_from(&result.message);
        }
        status.results.push(result);
    }
    released(task)
}

fn released(mut task: NodeTask) -> NodeTaskStatus {
    let status = task.status.get_or_insert_default();
    (status.claim, status.recheck, status.awaiting_approval) = (None, None, false);
    task.advance();
    task.status.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use phasegate_api::NodeTaskSpec;
    use phasegate_contract::{Edge, HostAction};

    use super::*;

    fn claimed() -> (Entry, NodeTask) {
        let steps = vec![
            Step::custom("Change", "any", Value::Null).on_success(Edge::Goto("Uncordon".into())).on_failure(Edge::Next),
            Step::custom("Undo", "any", Value::Null).on_success(Edge::Fail).cleanup(),
            Step::host("Uncordon", HostAction::Uncordon).cleanup(),
        ];
        let mut task = NodeTask::new("task", NodeTaskSpec { steps, ..Default::default() });
        let entry = Entry::new(&task);
        task.status = entry.claiming(&task);
        (entry, task)
    }

    fn finish(entry: &mut Entry, step: usize, outcome: Outcome) {
        entry.results.push(result_of(&entry.task.spec.steps[step], outcome));
    }

    #[test]
    fn a_claim_whose_reply_was_lost_is_recognised_and_not_written_again() {
        let (entry, task) = claimed();
        assert!(entry.holds(&task) && !Entry::new(&task).holds(&task));
        assert_eq!((task.phase(), entry.claiming(&task)), (TaskPhase::Running, None));
    }

    #[test]
    fn a_task_that_was_stopped_before_its_claim_is_never_claimed() {
        let (entry, _) = claimed();
        let mut cancelled = entry.task.clone();
        cancelled.spec.cancel = Some("why".into());
        let mut timed_out = entry.task.clone();
        timed_out.status.get_or_insert_default().phase = TaskPhase::TimedOut;
        assert_eq!((entry.claiming(&cancelled), entry.claiming(&timed_out)), (None, None));
    }

    #[test]
    fn a_hand_over_clears_the_claim_and_is_written_once() {
        let (mut entry, mut task) = claimed();
        finish(&mut entry, 0, Outcome::succeeded());
        task.status = entry.releasing(&task);
        assert_eq!((task.phase(), task.claim()), (TaskPhase::Running, None));
        assert_eq!(task.status.as_ref().unwrap().step, "Uncordon");
        assert_eq!(entry.releasing(&task), None);
    }

    #[test]
    fn a_late_report_adds_its_results_and_leaves_the_phase() {
        let (mut entry, mut task) = claimed();
        let status = task.status.as_mut().unwrap();
        (status.phase, status.reason) = (TaskPhase::TimedOut, "too slow".into());
        finish(&mut entry, 0, Outcome::failed("broken"));
        assert_eq!(entry.applied_to(&task, false).current_step().unwrap().name, "Undo");
        finish(&mut entry, 1, Outcome::succeeded());
        let status = entry.releasing(&task).unwrap();
        assert_eq!((status.phase, status.reason.as_str()), (TaskPhase::TimedOut, "too slow"));
        assert_eq!((status.results.len(), status.claim), (2, None));
    }

    #[test]
    fn a_cleared_claim_stops_the_task() {
        let (entry, mut task) = claimed();
        task.status.as_mut().unwrap().claim = None;
        assert_eq!(entry.applied_to(&task, false).current_step(), None);
    }

    #[test]
    fn a_refusal_does_not_follow_the_failure_edge() {
        let (entry, _) = claimed();
        let status = ended(&entry.task, Outcome::failed("no such action"));
        assert_eq!((status.phase, status.reason.as_str()), (TaskPhase::Failed, "no such action"));
        assert_eq!((status.step.as_str(), status.results.len()), ("", 1));
    }
}

//! One stage of one job on one node, and the rules that all who write it share.
//!
//! The host writes the spec. The runner of the current step writes the status, guarded by
//! resourceVersion: it sets `claim` before it touches the node and clears it when it has stopped.
//! The host may also end a task that timed out or was cancelled, but only the runner, or an
//! operator, clears a claim.
//!
//! An agent that has waited asks before a checkpoint: it writes a new word to `status.recheck`, and goes on when the
//! host has copied that word to `spec.cleared`. Until then `spec.hold` says what it waits for.

use std::fmt;

use jiff::Timestamp;
use kube::CustomResource;
use phasegate_contract::actions::Backup;
use phasegate_contract::{
    Cause, Duration, HostAction, Next, NodeState, ObjectRef, Recovery, Run, Step, StepOutcome, StepResult, is_default,
    truncate,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{JobRef, Uses, outputs, schema};

/// One stage of one job on one node.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "phasegate.dev", version = "v1alpha1", kind = "NodeTask", status = "NodeTaskStatus")]
#[kube(category = "phasegate", derive = "PartialEq", selectable = ".spec.nodeName", selectable = ".status.phase")]
#[kube(doc = "One stage of one job on one node.")]
#[kube(printcolumn = r#"{"name":"Job","type":"string","jsonPath":".spec.job.name"}"#)]
#[kube(printcolumn = r#"{"name":"Node","type":"string","jsonPath":".spec.nodeName"}"#)]
#[kube(printcolumn = r#"{"name":"Stage","type":"string","jsonPath":".spec.stage"}"#)]
#[kube(printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#)]
#[kube(printcolumn = r#"{"name":"Step","type":"string","jsonPath":".status.step"}"#)]
#[kube(printcolumn = r#"{"name":"Recovery","type":"string","jsonPath":".spec.recovery"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[kube(printcolumn = r#"{"name":"Reason","type":"string","priority":1,"jsonPath":".status.reason"}"#)]
#[serde(rename_all = "camelCase")]
pub struct NodeTaskSpec {
    pub job: JobRef,
    pub node_name: String,
    pub node_uid: String,
    pub stage: String,
    /// The number of the wave in which it started, if the rollout's waves are for this stage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wave: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub disruptive: bool,
    #[schemars(schema_with = "schema::objects")]
    pub steps: Vec<Step>,
    /// By step: the outputs of earlier steps that it uses.
    #[serde(default, skip_serializing_if = "Uses::is_empty")]
    #[schemars(schema_with = "schema::object")]
    pub uses: Uses,
    /// The steps before which the task is checked again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checkpoints: Vec<String>,
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// By the host's clock. Absent while the task waits for approval, is held or is in a host step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Timestamp>,
    /// Lets the task pass its approval or confirmation step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approved: bool,
    /// If the task fails, a cordon that it made is left for the operator to lift.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep_failed_cordoned: bool,
    /// The policy's options for the task's drain steps, if they are not the defaults.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::object")]
    pub drain: Option<phasegate_contract::Drain>,
    /// Asks the runner to stop, and says why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cancel: Option<String>,
    /// Why the task may not pass its next checkpoint now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<String>,
    /// The latest `status.recheck` that the host has answered with yes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cleared: Option<String>,
    /// Set with `cancel` when the node no longer qualified at a checkpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<LeftOut>,
    /// The task that had left the node broken. If this one succeeds, that mark goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repairs: Option<String>,
    /// How the node stood after the task had changed it and not succeeded: RolledBack, Ready, Broken or Released.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub recovery: Option<Recovery>,
    /// The node was found broken before the task's runner had reported, so the host looks again after the report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreported: bool,
}

/// The result of a node that stopped qualifying while its task waited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    #[schemars(with = "String")]
    pub state: NodeState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeTaskStatus {
    #[serde(default)]
    pub phase: TaskPhase,
    /// Why the task ended as it did, or what its current step waits for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// Set when the host ended the task because its node was gone or was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub cause: Option<Cause>,
    /// The step in progress.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub step: String,
    /// When a step that the host runs began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_started_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub awaiting_approval: bool,
    /// Set to a new word by an agent that asks whether it may still start the checkpoint step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recheck: Option<String>,
    /// Names the runner that may be working on the node. The node stays locked while it is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// The object of an object step, from before its creation until after its deletion. It has its UID once it is seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::object")]
    pub step_object: Option<ObjectRef>,
    /// How many objects were withdrawn before their work had started. It gives the next one a new name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub withdrawn_objects: u32,
    /// Set once a pod of the step in progress has failed and is to be followed by another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Box<Retry>>,
    /// The work of an object step failed and undid its own change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rolled_back: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "schema::objects")]
    pub results: Vec<StepResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    /// How many pods have failed. It gives the next one a new name.
    pub failures: u32,
    /// When the next one is due.
    pub at: Timestamp,
    /// Why the last one failed.
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum TaskPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
    TimedOut,
    Cancelled,
}

impl TaskPhase {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

impl fmt::Display for TaskPhase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl NodeTask {
    /// Most bytes in a step's message and in a task's reason.
    pub const MAX_MESSAGE_BYTES: usize = 4096;

    /// An agent that runs takes a task at once. One that has just lost its watch may need this long, or half the timeout.
    const CLAIM_EXPECTED_WITHIN: Duration = Duration::from_secs(60);

    pub fn phase(&self) -> TaskPhase {
        self.status.as_ref().map_or(TaskPhase::Pending, |status| status.phase)
    }

    pub fn results(&self) -> &[StepResult] {
        self.status.as_ref().map_or(&[], |status| &status.results)
    }

    pub fn claim(&self) -> Option<&str> {
        self.status.as_ref()?.claim.as_deref()
    }

    /// Whether work may still be going on, or may yet start, on the node.
    pub fn holds_node(&self) -> bool {
        !self.phase().is_final() || self.claim().is_some()
    }

    /// Whether the task keeps other tasks off its node, and counts in the node's zones.
    pub fn locks_node(&self) -> bool {
        self.holds_node() || self.awaits_recovery()
    }

    /// Whether the task has yet to pass its lock step. Until then it shares its node, and counts in no zone.
    pub fn is_unlocked(&self) -> bool {
        let lock = self.spec.steps.iter().find(|step| step.run == Run::Host(HostAction::Lock));
        lock.is_some_and(|lock| self.results().iter().all(|result| result.name != lock.name))
    }

    pub fn is_at_lock(&self) -> bool {
        self.current_step().is_some_and(|step| step.run == Run::Host(HostAction::Lock))
    }

    pub fn retry(&self) -> Option<&Retry> {
        self.status.as_ref()?.retry.as_deref()
    }

    /// Whether the task has changed its node and not succeeded, and the host has yet to see how the node stands.
    pub fn awaits_recovery(&self) -> bool {
        let has_failed = !self.holds_node() && self.phase() != TaskPhase::Succeeded;
        let was_released = self.status.as_ref().is_some_and(|status| status.cause.is_some());
        let is_unseen = self.spec.recovery.is_none() || self.spec.unreported;
        self.spec.disruptive && has_failed && !was_released && is_unseen && self.has_changed_node()
    }

    /// Whether the task has ended under a claim, and its node may have gone down in a change that was never reported.
    /// What became of an object step is for its plugin to say.
    pub fn is_overdue_in_change(&self) -> bool {
        let is_overdue = self.phase().is_final() && self.claim().is_some() && self.spec.recovery.is_none();
        let steps = if self.spec.disruptive && is_overdue { self.remaining_steps() } else { &[] };
        // An agent reports its quick steps late, so it may have got to any of those that follow under the same claim.
        let mut agents = steps.iter().take_while(|step| matches!(step.run, Run::Agent { .. }));
        match steps.first() {
            None | Some(Step { run: Run::Object { .. }, .. }) => false,
            Some(step) => {
                self.has_changed_node() || self.begins_change(step) || agents.any(|step| self.begins_change(step))
            }
        }
    }

    /// Whether the task has ended and may have left its node changed.
    pub fn has_left_a_change(&self) -> bool {
        let stays = !self.locks_node() && self.has_changed_node() && self.spec.recovery != Some(Recovery::RolledBack);
        self.spec.disruptive && (self.phase() == TaskPhase::Succeeded || stays)
    }

    /// A task that 0.1.0 made has no checkpoints, so its old failure is not looked into now.
    fn has_changed_node(&self) -> bool {
        let may_have_changed = |result: &StepResult| {
            result.outcome == StepOutcome::Unknown
                || self.step(&result.name).is_some_and(|step| self.begins_change(step))
        };
        !self.spec.checkpoints.is_empty() && self.results().iter().any(may_have_changed)
    }

    /// Whether the step is the checkpoint at which the node's own change begins.
    pub fn begins_change(&self, step: &Step) -> bool {
        self.is_checkpoint(step) && !matches!(step.run, Run::Host(_)) && !step.is::<Backup>()
    }

    /// Whether the step comes once the change has begun, and after any drain. A preparation step comes before.
    pub fn may_disrupt_in(&self, step: &Step) -> bool {
        let Some(index) = self.spec.steps.iter().position(|other| other.name == step.name) else { return false };
        let (so_far, later) = self.spec.steps.split_at(index + 1);
        so_far.iter().rfind(|step| self.is_checkpoint(step)).is_some_and(|step| self.begins_change(step))
            && !later.iter().any(|step| matches!(step.run, Run::Host(HostAction::Drain { .. })))
    }

    pub fn step(&self, name: &str) -> Option<&Step> {
        self.spec.steps.iter().find(|step| step.name == name)
    }

    /// One of the task's steps as its plugin gave it. `None` if the API server has dropped its `uses`.
    pub fn as_planned(&self, step: &Step) -> Option<Step> {
        outputs::restore(step, &self.spec.uses)
    }

    /// What one of the task's steps runs, with the outputs that it uses. An error fails the step before it starts.
    pub fn run_of(&self, step: &Step) -> Result<Run, String> {
        let planned = self.as_planned(step).ok_or_else(|| {
            format!(
                "step {:?} did not run: the API server has dropped the outputs that it uses, as its NodeTask \
                 definition is older than the host; run `phasegate install`",
                step.name
            )
        })?;
        outputs::fill(planned, self.results())
    }

    pub fn is_checkpoint(&self, step: &Step) -> bool {
        self.spec.checkpoints.contains(&step.name)
    }

    /// Why the node has no need of the task, if a step has found that. The task then ends as Cancelled.
    pub fn skip_reason(&self) -> Option<&str> {
        outputs::skip_reason(&self.spec.steps, self.results())
    }

    /// The step that the edges lead to, and all that follow it. None is left once a step has skipped the node.
    pub fn remaining_steps(&self) -> &[Step] {
        match Next::after(&self.spec.steps, self.results()) {
            _ if self.skip_reason().is_some() => &[],
            Next::Run(index) => &self.spec.steps[index..],
            Next::End(_) => &[],
        }
    }

    /// Whether the task still needs its plugin to read the object of a step.
    pub fn has_object_steps_left(&self) -> bool {
        self.holds_node() && self.remaining_steps().iter().any(|step| matches!(step.run, Run::Object { .. }))
    }

    /// Whether the task waits for a person's approval. A runner's word counts only in a step that asks for one.
    pub fn awaits_approval(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.awaiting_approval)
            && !self.spec.approved
            && self.current_step().is_some_and(Step::is_approval)
    }

    /// From when the node's agent counts as silent, if the task's next move is the agent's and it has not made it.
    pub fn silent_from(&self) -> Option<Timestamp> {
        let is_agents = self.remaining_steps().first().is_some_and(|step| matches!(step.run, Run::Agent { .. }));
        let deadline = self.spec.deadline.filter(|_| is_agents)?;
        match (self.phase(), self.claim()) {
            (TaskPhase::TimedOut, _) => Some(deadline),
            (TaskPhase::Pending | TaskPhase::Running, None) => {
                let timeout = self.spec.timeout.to_std();
                deadline.checked_sub(timeout - Self::CLAIM_EXPECTED_WITHIN.to_std().min(timeout / 2)).ok()
            }
            _ => None,
        }
    }

    /// Whether an agent has finished any of its steps.
    pub fn has_agent_result(&self) -> bool {
        let is_agents =
            |result: &StepResult| self.step(&result.name).is_some_and(|it| matches!(it.run, Run::Agent { .. }));
        self.results().iter().any(is_agents)
    }

    /// The agent's question at a checkpoint, unless the host has answered it with yes.
    pub fn open_recheck(&self) -> Option<&str> {
        let word = self.status.as_ref()?.recheck.as_deref().filter(|word| Some(*word) != self.spec.cleared.as_deref());
        word.filter(|_| self.claim().is_some() && self.current_step().is_some_and(|step| self.is_checkpoint(step)))
    }

    /// Why no step but a cleanup step may start any more.
    pub fn stop_reason(&self) -> Option<&str> {
        let deleted = self.metadata.deletion_timestamp.as_ref().map(|_| "the task was deleted");
        let ended = self.phase().is_final().then_some("the task has ended");
        self.spec.cancel.as_deref().or(deleted).or(ended)
    }

    /// The step to run now. A task that is stopping has one only if its edges lead to a cleanup
    /// step. A task that ended with no claim has none, so it can never start late.
    pub fn current_step(&self) -> Option<&Step> {
        let step = self.remaining_steps().first()?;
        let undoes_work = step.cleanup && !self.results().is_empty();
        (self.holds_node() && (self.stop_reason().is_none() || undoes_work)).then_some(step)
    }

    /// Adds the current step's result and moves on. The claim is the caller's to clear.
    pub fn record(&mut self, mut result: StepResult) {
        result.message = truncate(&result.message, Self::MAX_MESSAGE_BYTES);
        let status = self.status.get_or_insert_default();
        status.results.push(result);
        status.awaiting_approval = false;
        (status.step_started_at, status.retry) = (None, None);
        self.advance();
    }

    /// Sets phase, step and reason from the results so far. A final phase and its reason never change.
    pub fn advance(&mut self) {
        let step = self.current_step().map(|step| step.name.clone());
        let next = Next::after(&self.spec.steps, self.results());
        let stop_reason = self.stop_reason().map(str::to_owned);
        let skip_reason = self.skip_reason().map(|reason| truncate(reason, Self::MAX_MESSAGE_BYTES));
        let status = self.status.get_or_insert_default();
        status.step = step.unwrap_or_default();
        if status.phase.is_final() {
            return;
        }
        let cause = status.results.iter().find(|result| result.outcome != StepOutcome::Succeeded);
        let cause = cause.map_or_else(|| "the task's steps ended in failure".into(), |result| result.message.clone());
        (status.phase, status.reason) = match (next, stop_reason) {
            _ if let Some(reason) = skip_reason => (TaskPhase::Cancelled, reason),
            _ if !status.step.is_empty() => (TaskPhase::Running, String::new()),
            (Next::End(StepOutcome::Succeeded), _) => (TaskPhase::Succeeded, String::new()),
            (Next::End(StepOutcome::Unknown), _) => (TaskPhase::Unknown, cause),
            (_, Some(reason)) => (TaskPhase::Cancelled, reason),
            (_, None) => (TaskPhase::Failed, cause),
        };
        status.awaiting_approval &= !status.phase.is_final();
    }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Edge;
    use serde_json::Value;

    use super::*;

    fn task() -> NodeTask {
        let step = |name| Step::custom(name, "any", Value::Null);
        let steps = vec![
            step("Check"),
            step("Change").on_success(Edge::Succeed).on_failure(Edge::Next),
            step("Undo").on_success(Edge::Fail).cleanup(),
        ];
        NodeTask::new("task", NodeTaskSpec { steps, ..Default::default() })
    }

    fn finish(task: &mut NodeTask, outcome: StepOutcome) {
        let name = task.current_step().unwrap().name.clone();
        let message = format!("{name}: {outcome:?}");
        task.record(StepResult { name, outcome, message, output: Value::Null, finished_at: Timestamp::UNIX_EPOCH });
    }

    #[test]
    fn a_task_fails_with_its_first_cause() {
        let mut task = task();
        for outcome in [StepOutcome::Succeeded, StepOutcome::Failed, StepOutcome::Succeeded] {
            finish(&mut task, outcome);
        }
        assert_eq!((task.phase(), task.status.unwrap().reason.as_str()), (TaskPhase::Failed, "Change: Failed"));
    }

    #[test]
    fn only_the_change_and_what_follows_it_may_disrupt() {
        let mut task = task();
        let allowed =
            |task: &NodeTask| task.spec.steps.iter().map(|step| task.may_disrupt_in(step)).collect::<Vec<_>>();
        assert_eq!(allowed(&task), [false; 3]);
        task.spec.checkpoints = vec!["Change".into()];
        assert_eq!(allowed(&task), [false, true, true]);
        task.spec.steps.insert(1, Step::host("Drain", HostAction::Drain { timeout: Duration::default() }));
        task.spec.checkpoints = ["Check", "Drain", "Change"].map(Into::into).into();
        assert_eq!(allowed(&task), [false, false, true, true]);
    }

    #[test]
    fn an_agent_is_silent_a_minute_after_it_could_have_claimed_and_not_while_it_works() {
        let (mut task, at) = (task(), |seconds| Timestamp::from_second(seconds).ok());
        assert_eq!(task.silent_from(), None, "a task that is held has no deadline");
        (task.spec.timeout, task.spec.deadline) = (Duration::from_secs(300), at(1300));
        assert_eq!(task.silent_from(), at(1060));
        task.status.get_or_insert_default().claim = Some("agent".into());
        assert_eq!(task.silent_from(), None);
        task.status.get_or_insert_default().phase = TaskPhase::TimedOut;
        assert_eq!(task.silent_from(), at(1300));
    }

    #[test]
    fn a_cancelled_task_starts_no_new_work() {
        let mut task = task();
        finish(&mut task, StepOutcome::Succeeded);
        task.spec.cancel = Some("the job was deleted".into());
        task.advance();
        assert_eq!((task.phase(), task.current_step()), (TaskPhase::Cancelled, None));
    }

    #[test]
    fn a_timed_out_task_cleans_up_only_under_its_claim_and_keeps_its_phase() {
        let mut task = task();
        finish(&mut task, StepOutcome::Succeeded);
        finish(&mut task, StepOutcome::Failed);
        task.status.as_mut().unwrap().phase = TaskPhase::TimedOut;
        assert_eq!(task.current_step(), None);

        task.status.as_mut().unwrap().claim = Some("agent".into());
        finish(&mut task, StepOutcome::Succeeded);
        assert_eq!((task.phase(), task.results().len(), task.holds_node()), (TaskPhase::TimedOut, 3, true));
    }
}

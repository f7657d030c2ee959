//! The steps of a node's task, and the rule that leads from one to the next.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::actions::Action;
use crate::{Duration, Labels, OutputRef, is_default};

/// One step of a task. Edges only lead forward, so no step runs twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Step {
    /// Unique within the task.
    pub name: String,
    pub run: Run,
    /// Default `next`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_success: Option<Edge>,
    /// Default `fail`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<Edge>,
    /// The step undoes earlier work, so it runs even after the task is cancelled or has timed out, and after a step
    /// whose outcome is unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cleanup: bool,
    /// The step disturbs nothing, so it runs before the drain and before the task is checked again. The host knows that
    /// of approvals and of the agent's `check`, `fetch`, `confirm` and `phasegate/needs-reboot`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub preparation: bool,
    /// If this preparation step succeeds with a text under `skip` in its output, the node is Skipped for that reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_skip: bool,
    /// Values that the step takes from the outputs of earlier steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<OutputRef>,
    /// For a pod step that can safely run again: how many more pods it gets, within the task's timeout, if one fails or
    /// is lost.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    /// For a pod step: the pod runs in the job's namespace, as the service account that its spec names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_job_namespace: Option<PodMetadata>,
    /// The step follows a success, and comes after the policy's health gate and uncordon. Such steps are the last of
    /// their list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub afterwards: bool,
}

/// What a step's pod has besides the host's own labels and annotations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct PodMetadata {
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub annotations: Labels,
}

/// Who runs a step, and what they run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Run {
    /// A built-in action of the node's agent, or an executable in its actions folder.
    Agent {
        action: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        input: Value,
        /// Secrets that the agent reads for this step. Their values never enter the task.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        secrets: Vec<SecretRef>,
    },
    /// A pod on the node, by default in the host's namespace and run once. It succeeds if all its containers do.
    /// A termination message that is JSON becomes the step's output; any other becomes its message.
    Pod {
        spec: Value,
    },
    /// An object that asks another controller to do the work. The host names it, creates it once and deletes it
    /// afterwards, and the plugin's `read-step` says how the work went. `serveAs` does not translate it.
    Object {
        /// Without a name or a status.
        object: Value,
        /// Written once, unless the object has a status by then. The work must not start without it.
        #[serde(default, skip_serializing_if = "Value::is_null")]
        status: Value,
        /// Secrets that the object names, so that the grants bound them too.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        secrets: Vec<SecretRef>,
    },
    Host(HostAction),
}

/// Steps that the host runs. The task's timeout does not run during them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum HostAction {
    Cordon,
    Drain {
        timeout: Duration,
    },
    /// Waits for `phasegate job approve`.
    Approval,
    WaitReady {
        stable_for: Duration,
        timeout: Duration,
    },
    Uncordon,
    /// Sets labels on the node.
    Label {
        labels: Labels,
        /// A label selector. A node that matches it is left as it is.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        unless: String,
    },
    /// Takes the node and its place in the zones, in a stage that locks late. Only the host adds this step.
    #[cfg(feature = "host")]
    #[schemars(skip)]
    Lock,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(clippy::exhaustive_structs, reason = "Kubernetes fixes it")]
pub struct SecretRef {
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for SecretRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub enum Edge {
    /// The following step; after the last one, the task succeeds.
    Next,
    /// A later step, by name.
    Goto(String),
    Succeed,
    Fail,
}

impl Step {
    /// Most steps in one task.
    pub const MAX_PER_TASK: usize = 64;
    pub const MAX_RETRIES: u32 = 100;

    pub fn new(name: &str, run: Run) -> Self {
        Self {
            name: name.into(),
            run,
            on_success: None,
            on_failure: None,
            cleanup: false,
            preparation: false,
            may_skip: false,
            uses: Vec::new(),
            retries: 0,
            in_job_namespace: None,
            afterwards: false,
        }
    }

    /// A built-in agent action.
    pub fn agent<A: Action>(name: &str, input: A) -> Self {
        Self::custom(name, A::NAME, serde_json::to_value(input).expect("action inputs are JSON"))
    }

    /// An executable in the agent's actions folder, which gets `input` on its standard input.
    pub fn custom(name: &str, action: &str, input: Value) -> Self {
        Self::new(name, Run::Agent { action: action.into(), input, secrets: Vec::new() })
    }

    pub fn pod(name: &str, spec: Value) -> Self {
        Self::new(name, Run::Pod { spec })
    }

    /// `status` is null for an object that needs none.
    pub fn object(name: &str, object: Value, status: Value) -> Self {
        Self::new(name, Run::Object { object, status, secrets: Vec::new() })
    }

    pub fn host(name: &str, action: HostAction) -> Self {
        Self::new(name, Run::Host(action))
    }

    /// Gives an agent step or an object step a Secret. A pod step names its Secrets in its spec instead.
    pub fn with_secret(mut self, secret: SecretRef) -> Self {
        if let Run::Agent { secrets, .. } | Run::Object { secrets, .. } = &mut self.run {
            secrets.push(secret);
        }
        self
    }

    /// Gives the step a value from the output of an earlier one.
    pub fn uses(mut self, output: OutputRef) -> Self {
        self.uses.push(output);
        self
    }

    pub fn on_success(self, edge: Edge) -> Self {
        Self { on_success: Some(edge), ..self }
    }

    pub fn on_failure(self, edge: Edge) -> Self {
        Self { on_failure: Some(edge), ..self }
    }

    pub fn cleanup(self) -> Self {
        Self { cleanup: true, ..self }
    }

    pub fn preparation(self) -> Self {
        Self { preparation: true, ..self }
    }

    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    pub fn in_job_namespace(self, labels: Labels, annotations: Labels) -> Self {
        Self { in_job_namespace: Some(PodMetadata { labels, annotations }), ..self }
    }

    pub fn afterwards(self) -> Self {
        Self { afterwards: true, ..self }
    }

    /// Makes this a preparation step that can find that the node has no need of the task.
    pub fn may_skip(self) -> Self {
        Self { may_skip: true, ..self.preparation() }
    }

    /// Whether this is the agent's built-in action `A`.
    pub fn is<A: Action>(&self) -> bool {
        matches!(&self.run, Run::Agent { action, .. } if action == A::NAME)
    }

    /// Checks that a task's steps have distinct names and that every edge leads forward.
    pub fn validate(steps: &[Step]) -> Result<(), String> {
        if !(1..=Self::MAX_PER_TASK).contains(&steps.len()) {
            return Err(format!("a task has {} steps; it needs 1 to {}", steps.len(), Self::MAX_PER_TASK));
        }
        for (index, step) in steps.iter().enumerate() {
            let is_later = |name: &str| steps[index + 1..].iter().any(|later| later.name == name);
            if !(1..=63).contains(&step.name.len()) || is_later(&step.name) {
                return Err(format!("step name {:?} must be unique and have 1 to 63 bytes", step.name));
            }
            for edge in [&step.on_success, &step.on_failure] {
                if let Some(Edge::Goto(name)) = edge
                    && !is_later(name)
                {
                    return Err(format!("step {:?} goes to {name:?}, which is not a later step", step.name));
                }
            }
        }
        Ok(())
    }
}

#[cfg(feature = "host")]
impl Step {
    /// Whether the step disturbs nothing, and cannot lead past one that does.
    pub fn is_preparation(&self) -> bool {
        use crate::actions::{Check, Fetch, NeedsReboot};
        let only_looks = self.is::<Check>() || self.is::<Fetch>() || self.is::<NeedsReboot>();
        !self.jumps() && (self.preparation || self.is_approval() || only_looks)
    }

    pub fn jumps(&self) -> bool {
        [&self.on_success, &self.on_failure].iter().any(|edge| matches!(edge, Some(Edge::Goto(_))))
    }

    pub fn is_approval(&self) -> bool {
        self.is::<crate::actions::Confirm>() || self.run == Run::Host(HostAction::Approval)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(clippy::exhaustive_enums, reason = "a built plugin could not read a new one")]
pub enum StepOutcome {
    Succeeded,
    Failed,
    /// It was interrupted, cannot be repeated, and nothing shows whether it took effect.
    Unknown,
}

/// How one step ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct StepResult {
    pub name: String,
    pub outcome: StepOutcome,
    /// Why it failed, or the tail of what it printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The action's own result, such as the versions before and after.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub output: Value,
    /// By the runner's clock. No deadline depends on it.
    pub finished_at: Timestamp,
}

impl StepResult {
    pub fn new(name: &str, outcome: StepOutcome, finished_at: Timestamp) -> Self {
        Self { name: name.into(), outcome, message: String::new(), output: Value::Null, finished_at }
    }
}

/// Where a task stands after the results so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "a task runs or has ended")]
pub enum Next {
    /// The step at this index is the current one.
    Run(usize),
    End(StepOutcome),
}

impl Next {
    /// Follows the edge of the last result. The host and every agent use this one rule.
    ///
    /// After a step whose outcome is unknown only cleanup steps run, and the task's own outcome stays unknown.
    pub fn after(steps: &[Step], results: &[StepResult]) -> Self {
        let is_in_doubt = results.iter().any(|result| result.outcome == StepOutcome::Unknown);
        match Self::along_edge(steps, results.last()) {
            Self::Run(index) if steps[index].cleanup => Self::Run(index),
            _ if is_in_doubt => Self::End(StepOutcome::Unknown),
            next => next,
        }
    }

    fn along_edge(steps: &[Step], last: Option<&StepResult>) -> Self {
        let position = |name: &str| steps.iter().position(|step| step.name == name);
        let run_or_succeed =
            |index| if index < steps.len() { Self::Run(index) } else { Self::End(StepOutcome::Succeeded) };
        let Some(last) = last else { return run_or_succeed(0) };
        let Some(index) = position(&last.name) else { return Self::End(StepOutcome::Unknown) };
        let edge = match last.outcome {
            StepOutcome::Succeeded => steps[index].on_success.as_ref().unwrap_or(&Edge::Next),
            StepOutcome::Failed | StepOutcome::Unknown => steps[index].on_failure.as_ref().unwrap_or(&Edge::Fail),
        };
        match edge {
            Edge::Next => run_or_succeed(index + 1),
            Edge::Goto(name) => {
                position(name).filter(|later| *later > index).map_or(Self::End(StepOutcome::Failed), Self::Run)
            }
            Edge::Succeed => Self::End(StepOutcome::Succeeded),
            Edge::Fail => Self::End(StepOutcome::Failed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps() -> Vec<Step> {
        let step = |name| Step::custom(name, "any", Value::Null);
        vec![
            step("Check"),
            step("Change").on_success(Edge::Succeed).on_failure(Edge::Goto("Undo".into())),
            step("Undo").on_success(Edge::Fail),
        ]
    }

    fn after(name: &str, outcome: StepOutcome) -> Next {
        Next::after(&steps(), &[StepResult::new(name, outcome, Timestamp::UNIX_EPOCH)])
    }

    #[test]
    fn a_good_undo_still_fails_the_task() {
        assert_eq!(after("Check", StepOutcome::Succeeded), Next::Run(1));
        assert_eq!(after("Check", StepOutcome::Failed), Next::End(StepOutcome::Failed));
        assert_eq!(after("Change", StepOutcome::Succeeded), Next::End(StepOutcome::Succeeded));
        assert_eq!(after("Change", StepOutcome::Failed), Next::Run(2));
        assert_eq!(after("Change", StepOutcome::Unknown), Next::End(StepOutcome::Unknown));
        assert_eq!(after("Undo", StepOutcome::Succeeded), Next::End(StepOutcome::Failed));
    }

    #[test]
    fn a_cleanup_follows_a_step_whose_outcome_is_unknown_and_the_task_stays_unknown() {
        let mut steps = steps();
        steps[2].cleanup = true;
        let results = [("Change", StepOutcome::Unknown), ("Undo", StepOutcome::Succeeded)]
            .map(|(name, outcome)| StepResult::new(name, outcome, Timestamp::UNIX_EPOCH));
        assert_eq!(Next::after(&steps, &results[..1]), Next::Run(2));
        assert_eq!(Next::after(&steps, &results), Next::End(StepOutcome::Unknown));
    }

    #[test]
    fn an_edge_that_leads_back_is_refused() {
        let mut steps = steps();
        assert_eq!(Step::validate(&steps), Ok(()));
        steps[2].on_failure = Some(Edge::Goto("Check".into()));
        assert!(Step::validate(&steps).unwrap_err().contains("not a later step"));
    }
}

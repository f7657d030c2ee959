//! Makes a node's task: the plugin's steps, with the steps that the policy adds around them.

use jiff::Timestamp;
use phasegate_api::{NodeRolloutSpec, NodeTask, NodeTaskSpec, Target, names};
use phasegate_contract::actions::{Action, Check, Confirm, Fetch};
use phasegate_contract::{Edge, HostAction, Policy, Run, Stage, Step};

use crate::plan::DEFAULT_TIMEOUT;
use crate::size::stored_size;

/// With the results of all its steps, a task stays well under etcd's limit.
const MAX_STEPS_BYTES: usize = 256 << 10;

/// The task for one node and stage, as dispatched at `now`. An error rejects the node.
pub(crate) fn new_task(
    rollout: &NodeRolloutSpec,
    target: &Target,
    stage: &Stage,
    steps: Vec<Step>,
    now: Timestamp,
) -> Result<NodeTask, String> {
    Step::validate(&steps)?;
    let policy = &rollout.policy;
    let steps = if stage.disruptive { with_policy_steps(steps, policy) } else { steps };
    Step::validate(&steps).map_err(|error| format!("with the steps that the rollout policy adds, {error}"))?;
    let size = stored_size(&steps);
    if size > MAX_STEPS_BYTES {
        return Err(format!("the task's steps take {size} bytes; the limit is {MAX_STEPS_BYTES}"));
    }
    let timeout = policy.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let spec = NodeTaskSpec {
        job: rollout.job.clone(),
        node_name: target.name.clone(),
        node_uid: target.uid.clone(),
        stage: stage.name.clone(),
        disruptive: stage.disruptive,
        deadline: (!matches!(steps[0].run, Run::Host(_))).then(|| timeout.after(now)),
        keep_failed_cordoned: policy.drain.as_ref().is_some_and(|drain| drain.keep_failed_cordoned),
        steps,
        timeout,
        ..NodeTaskSpec::default()
    };
    let mut task = NodeTask::new(&NodeTask::name_for(&rollout.job, &target.name, &stage.name), spec);
    task.metadata.labels = Some([(names::label::JOB_UID.into(), rollout.job.uid.clone())].into());
    task.metadata.finalizers = Some(vec![names::FINALIZER.into()]);
    Ok(task)
}

/// Only success leads to the health gate and the uncordon. After a failure the host lifts the cordon itself.
fn with_policy_steps(mut steps: Vec<Step>, policy: &Policy) -> Vec<Step> {
    let drain = policy.drain.as_ref().filter(|drain| drain.enabled);
    let health = policy.health_gate.as_ref().map(|gate| {
        Step::host("policy/health-gate", HostAction::WaitReady { stable_for: gate.stable_for, timeout: gate.timeout })
    });
    let after: Vec<Step> =
        health.into_iter().chain(drain.map(|_| Step::host("policy/uncordon", HostAction::Uncordon))).collect();
    if let Some(drain) = drain {
        // What runs before an approval runs unapproved, so it disturbs nothing, whoever runs it.
        let mut straight = steps.iter().take_while(|step| !jumps(step));
        let approved = straight.position(|step| step.run == Run::Host(HostAction::Approval)).unwrap_or(0);
        let at = (approved..steps.len()).find(|index| !is_preparation(&steps[*index])).unwrap_or(0);
        let cordon = Step::host("policy/cordon", HostAction::Cordon);
        steps.splice(at..at, [cordon, Step::host("policy/drain", HostAction::Drain { timeout: drain.timeout })]);
    }
    if let Some(first) = after.first() {
        let edges = steps.iter_mut().flat_map(|step| [&mut step.on_success, &mut step.on_failure]).flatten();
        edges.filter(|edge| **edge == Edge::Succeed).for_each(|edge| *edge = Edge::Goto(first.name.clone()));
    }
    steps.extend(after);
    steps
}

/// Steps that disturb nothing go before the drain, so that no node is emptied only to fail a check or await approval.
fn is_preparation(step: &Step) -> bool {
    !jumps(step)
        && match &step.run {
            Run::Agent { action, .. } => [Check::NAME, Fetch::NAME, Confirm::NAME].contains(&action.as_str()),
            Run::Host(action) => *action == HostAction::Approval,
            Run::Pod { .. } => false,
        }
}

fn jumps(step: &Step) -> bool {
    [&step.on_success, &step.on_failure].iter().any(|edge| matches!(edge, Some(Edge::Goto(_))))
}

#[cfg(test)]
mod tests {
    use phasegate_contract::{Next, StepOutcome, StepResult};
    use serde_json::Value;

    use super::*;

    /// The steps that run if only `failing` fails.
    fn path(policy: &str, failing: &str) -> String {
        let step = |name| Step::custom(name, name, Value::Null);
        let change = step("change").on_success(Edge::Succeed).on_failure(Edge::Next);
        let steps = vec![step("check"), step("confirm"), change, step("undo").on_success(Edge::Fail)];
        let steps = with_policy_steps(steps, &phasegate_api::yaml::one(policy).unwrap());
        let mut results = Vec::new();
        while let Next::Run(index) = Next::after(&steps, &results) {
            let name = steps[index].name.clone();
            let outcome = if name == failing { StepOutcome::Failed } else { StepOutcome::Succeeded };
            let finished_at = Timestamp::UNIX_EPOCH;
            results.push(StepResult { name, outcome, message: String::new(), output: Value::Null, finished_at });
        }
        results.iter().map(|result| result.name.trim_start_matches("policy/")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_drain_follows_the_checks_and_only_success_reaches_the_health_gate() {
        let both = "{drain: {}, healthGate: {}}";
        assert_eq!(path(both, ""), "check confirm cordon drain change health-gate uncordon");
        assert_eq!(path(both, "check"), "check");
        assert_eq!(path(both, "policy/drain"), "check confirm cordon drain");
        assert_eq!(path(both, "change"), "check confirm cordon drain change undo");
        assert_eq!(path("drain: {enabled: false}", ""), "check confirm change");
    }

    #[test]
    fn a_node_is_not_drained_while_its_pod_steps_await_approval() {
        let pod = |name| Step::pod(name, Value::Null);
        let steps = vec![pod("check"), Step::host("confirm", HostAction::Approval), pod("change")];
        let steps = with_policy_steps(steps, &phasegate_api::yaml::one("drain: {}").unwrap());
        let names: Vec<_> = steps.iter().map(|step| step.name.trim_start_matches("policy/")).collect();
        assert_eq!(names, ["check", "confirm", "cordon", "drain", "change", "uncordon"]);
    }
}

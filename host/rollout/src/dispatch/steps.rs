//! Makes a node's task: the plugin's steps, with the steps that the policy adds around them.

use jiff::Timestamp;
use phasegate_api::{
    NodeRollout, NodeRolloutSpec, NodeTask, NodeTaskSpec, Target, check_skips, names, store_skips, store_uses,
};
use phasegate_contract::{Drain, Edge, HostAction, Policy, Run, Stage, Step};

use super::checkpoints::checkpoints;
use crate::plan::DEFAULT_TIMEOUT;
use crate::size::stored_size;

/// How the names start of the steps that the policy adds.
pub(crate) const POLICY_STEP_PREFIX: &str = "policy/";
/// With the results of all its steps, a task stays well under etcd's limit.
const MAX_STEPS_BYTES: usize = 256 << 10;

/// The task for one node and stage, as dispatched at `now`. An error rejects the node.
pub(crate) fn new_task(
    rollout: &NodeRollout,
    target: &Target,
    stage: &Stage,
    steps: Vec<Step>,
    now: Timestamp,
) -> Result<NodeTask, String> {
    let NodeRolloutSpec { job, policy, .. } = &rollout.spec;
    let mut steps = task_steps(steps, stage, policy)?;
    let checkpoints = checkpoints(&steps);
    // An agent of 0.1.0 ignores a task whose steps have a field that it does not know.
    steps.iter_mut().for_each(|step| (step.preparation, step.afterwards) = (false, false));
    store_skips(&mut steps);
    let uses = store_uses(&mut steps);
    let timeout = policy.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let spec = NodeTaskSpec {
        job: job.clone(),
        node_name: target.name.clone(),
        node_uid: target.uid.clone(),
        stage: stage.name.clone(),
        disruptive: stage.disruptive,
        deadline: (!matches!(steps[0].run, Run::Host(_))).then(|| timeout.after(now)),
        keep_failed_cordoned: policy.drain.as_ref().is_some_and(|drain| drain.keep_failed_cordoned),
        drain: policy.drain.clone().filter(|drain| *drain != Drain::default()),
        steps,
        uses,
        checkpoints,
        timeout,
        ..NodeTaskSpec::default()
    };
    let mut task = NodeTask::new(&rollout.task_name(&target.name, &stage.name), spec);
    task.metadata.labels = Some([(names::label::JOB_UID.into(), job.uid.clone())].into());
    task.metadata.finalizers = Some(vec![names::FINALIZER.into()]);
    Ok(task)
}

/// A plugin's steps with those that the policy adds, or why no task can hold them.
pub fn task_steps(steps: Vec<Step>, stage: &Stage, policy: &Policy) -> Result<Vec<Step>, String> {
    Step::validate(&steps)?;
    check_skips(&steps)?;
    let mut steps = match stage.disruptive {
        true => with_policy_steps(steps, policy),
        false => with_policy_steps(steps, &Policy::default()),
    };
    if stage.disruptive && stage.locks_late {
        let at = steps.iter().take_while(|step| step.is_preparation()).count();
        steps.insert(at, Step::host("policy/lock", HostAction::Lock));
    }
    let checked = Step::validate(&steps).and_then(|()| check_skips(&steps));
    checked.map_err(|error| format!("with the steps that the rollout policy adds, {error}"))?;
    let size = stored_size(&steps);
    if size > MAX_STEPS_BYTES {
        return Err(format!("the task's steps take {size} bytes; the limit is {MAX_STEPS_BYTES}"));
    }
    Ok(steps)
}

/// Only success leads to the health gate and the uncordon. After a failure the host lifts the cordon itself.
fn with_policy_steps(mut steps: Vec<Step>, policy: &Policy) -> Vec<Step> {
    let drain = policy.drain.as_ref().filter(|drain| drain.enabled);
    let health = policy.health_gate.as_ref().map(|gate| {
        Step::host("policy/health-gate", HostAction::WaitReady { stable_for: gate.stable_for, timeout: gate.timeout })
    });
    let after = health.into_iter().chain(drain.map(|_| Step::host("policy/uncordon", HostAction::Uncordon)));
    let afterwards = steps.split_off(steps.iter().take_while(|step| !step.afterwards).count());
    insert_after_success(&mut steps, after.chain(afterwards).collect());
    if let Some(drain) = drain {
        // What runs before an approval runs unapproved, so it disturbs nothing, whoever runs it.
        let mut straight = steps.iter().take_while(|step| !step.jumps());
        let approved = straight.position(|step| step.run == Run::Host(HostAction::Approval)).unwrap_or(0);
        // Preparation goes first, so that no node is emptied only to fail a check or await approval.
        let at = (approved..steps.len()).find(|index| !steps[*index].is_preparation()).unwrap_or(0);
        let cordon = Step::host("policy/cordon", HostAction::Cordon);
        steps.splice(at..at, [cordon, Step::host("policy/drain", HostAction::Drain { timeout: drain.timeout })]);
    }
    steps
}

/// Makes every way to success lead through `added`. Edges only lead forward, so these go before the steps that only a
/// failure needs, and a health gate that fails can go on to the rollback.
fn insert_after_success(steps: &mut Vec<Step>, mut added: Vec<Step>) {
    let (Some(first), at) = (added.first().map(|step| step.name.clone()), failure_steps_start(steps)) else { return };
    if at == 0 {
        return;
    }
    let following = steps.get(at).map(|step| step.name.clone());
    if let Some(following) = &following {
        let last = &mut steps[at - 1];
        last.on_success.get_or_insert(Edge::Next);
        let edges = [&mut last.on_success, &mut last.on_failure].into_iter().flatten();
        edges.filter(|edge| **edge == Edge::Next).for_each(|edge| *edge = Edge::Goto(following.clone()));
    }
    let edges = steps.iter_mut().flat_map(|step| [&mut step.on_success, &mut step.on_failure]).flatten();
    edges.filter(|edge| **edge == Edge::Succeed).for_each(|edge| *edge = Edge::Goto(first.clone()));

    let leads_to_undo = |edge: &&Edge| steps[at..].iter().any(|undo| **edge == Edge::Goto(undo.name.clone()));
    let rollback = steps[..at].iter().rev().filter_map(|step| step.on_failure.as_ref()).find(leads_to_undo).cloned();
    if let Some(gate) = added.iter_mut().find(|step| matches!(step.run, Run::Host(HostAction::WaitReady { .. }))) {
        gate.on_failure = rollback;
    }
    if let Some(last) = added.last_mut().filter(|_| following.is_some()) {
        last.on_success = Some(Edge::Succeed);
    }
    steps.splice(at..at, added);
}

/// The index from which no step can lead to success any more.
fn failure_steps_start(steps: &[Step]) -> usize {
    let ends_well = |(index, step): (usize, &Step)| {
        let edges = [step.on_success.as_ref().unwrap_or(&Edge::Next), step.on_failure.as_ref().unwrap_or(&Edge::Fail)];
        edges.contains(&&Edge::Succeed) || (index + 1 == steps.len() && edges.contains(&&Edge::Next))
    };
    steps.iter().enumerate().rposition(ends_well).map_or(0, |last| last + 1)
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
    fn a_failed_health_gate_leads_to_the_kinds_rollback() {
        let path = path("{drain: {}, healthGate: {}}", "policy/health-gate");
        assert_eq!(path, "check confirm cordon drain change health-gate undo");
    }

    #[test]
    fn checkpoints_come_before_the_first_disturbance_and_after_each_wait() {
        let (agent, pod) = (|name| Step::custom(name, name, Value::Null), |name| Step::pod(name, Value::Null));
        let approval = || Step::host("approve", HostAction::Approval);
        let upgrade = || ["check", "fetch", "confirm", "backup", "upgrade", "verify"].map(agent).to_vec();
        for (steps, policy, expected) in [
            (upgrade(), "", "backup upgrade"),
            (upgrade(), "{drain: {}, healthGate: {}}", "policy/cordon policy/drain backup upgrade"),
            (vec![pod("look").preparation(), pod("change"), pod("verify")], "", "change"),
            (vec![pod("look"), approval(), pod("change")], "", "look change"),
            (vec![agent("check"), agent("tidy").cleanup()], "", ""),
        ] {
            let steps = with_policy_steps(steps, &phasegate_api::yaml::one(policy).unwrap());
            assert_eq!(checkpoints(&steps).join(" "), expected);
        }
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

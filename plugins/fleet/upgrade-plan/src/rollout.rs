//! A Plan as rollout policy and as each node's steps.

use phasegate_sdk::{
    Amount, Drain, Duration, HealthGate, HostAction, JobRun, Labels, NodeSelection, Plan, Policy, Stage, Step,
    Unavailable, Value,
};

use crate::assessment::Assessment;
use crate::pods::Pods;
use crate::spec::{DrainOptions, Spec};
use crate::{PlanObject, durations, names, window};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(900);
/// Stands for no deadline.
const YEAR: Duration = Duration::from_secs(365 * 86_400);

pub fn plan(now: &Assessment, nodes: Vec<String>, continues: bool) -> Result<Plan, String> {
    let mut stage = Stage::disruptive("upgrade");
    // The `prepare` of k3s waits for the servers' Plan, which may need this node's place in its zone.
    stage.locks_late = now.spec.prepare.is_some();
    let mut plan = Plan::new(NodeSelection::Names(nodes), vec![stage]);
    (plan.policy, plan.run) = (policy(&now.spec)?, Some(JobRun::new(now.goal.to_string(), continues)));
    plan.defaults.timeout = Some(DEFAULT_DEADLINE);
    plan.defaults.health_gate = Some(HealthGate::default());
    // Such a node is still due, so a later run takes it.
    plan.defaults.unavailable = Some(Unavailable::Skip);
    Ok(plan)
}

/// The error names the field that no policy can stand for.
pub fn policy(spec: &Spec) -> Result<Policy, String> {
    let (mut policy, concurrency) = (Policy::default(), spec.concurrency.clamp(1, u32::MAX.into()) as u32);
    policy.concurrency = Some(Amount::Count(concurrency));
    policy.timeout = match spec.job_active_deadline_secs {
        None | Some(..0) => None,
        Some(0) => Some(YEAR),
        Some(seconds) => Some(Duration::from_secs(seconds.unsigned_abs().min(YEAR.to_std().as_secs()))),
    };
    policy.windows = spec.window.as_ref().map(window::windows).transpose()?.unwrap_or_default();
    let deadline = policy.timeout.unwrap_or(DEFAULT_DEADLINE);
    policy.drain = spec.drain.as_ref().map(|options| drain(options, deadline)).transpose()?;
    Ok(policy)
}

fn drain(options: &DrainOptions, deadline: Duration) -> Result<Drain, String> {
    if options.delete_local_data.is_some() && options.delete_emptydir_data.is_some() {
        return Err("spec.drain has both deleteLocalData and deleteEmptydirData; keep the second".into());
    }
    if options.ignore_daemon_sets == Some(false) {
        return Err("spec.drain.ignoreDaemonSets is false, which is not supported: a drain leaves those pods".into());
    }
    let selector = options.pod_selector.clone().unwrap_or_default();
    selector.validate().map_err(|why| format!("spec.drain.podSelector: {why}"))?;
    let seconds = |count: i64| u64::try_from(count).ok().map(Duration::from_secs);

    let mut drain = Drain::default();
    let timeout = drain_timeout(&options.timeout).map_err(|why| format!("spec.drain.timeout: {why}"))?;
    drain.timeout = timeout.unwrap_or(deadline);
    drain.pod_selector = format!("!{},{selector}", names::CONTROLLER_LABEL).trim_end_matches(',').into();
    drain.grace_period = options.grace_period.and_then(|count| seconds(count.into()));
    drain.skip_wait_for_delete_timeout =
        seconds(options.skip_wait_for_delete_timeout).filter(|time| time.as_millis() > 0);
    (drain.force, drain.disable_eviction) = (options.force, options.disable_eviction);
    drain.delete_empty_dir_data = options.delete_emptydir_data.or(options.delete_local_data).unwrap_or(true);
    Ok(drain)
}

/// `None` for none of its own.
fn drain_timeout(written: &Value) -> Result<Option<Duration>, String> {
    let timeout = match (written.as_str(), written.as_u64()) {
        _ if written.is_null() => return Ok(None),
        (Some(text), _) => durations::parse(text)?,
        (_, Some(count @ 1..1_000_000_000)) => {
            return Err(format!("a number counts nanoseconds, and no drain is done in {count}; write \"{count}s\""));
        }
        (_, Some(nanoseconds)) => Duration::from_millis(nanoseconds / 1_000_000),
        _ => return Err(format!("{written} is not a duration; write it like 10m")),
    };
    Ok(Some(timeout).filter(|timeout| timeout.as_millis() > 0))
}

pub fn delay(spec: &Spec) -> Result<Option<Duration>, String> {
    let delay = spec.post_complete_delay.as_deref().map(durations::parse).transpose();
    Ok(delay.map_err(|why| format!("spec.postCompleteDelay: {why}"))?.filter(|delay| delay.as_millis() > 0))
}

/// The labels of a node that is done.
pub fn done_labels(plan: &PlanObject, spec: &Spec, version: &str, hash: &str) -> Labels {
    let expand = |value: &String| value.replace("$(LATEST_VERSION)", version).replace("$(LATEST_HASH)", hash);
    let own = spec.post_complete_labels.iter().map(|(key, value)| (key.clone(), expand(value)));
    own.chain([(names::hash_label(plan.name()), hash.into())]).collect()
}

/// The policy adds the drain before the upgrade, and the health gate after it.
pub fn steps(pods: &Pods) -> Result<Vec<Step>, String> {
    let Pods { plan, spec, goal, .. } = *pods;
    let only_cordons = spec.cordon && spec.drain.is_none();
    let rest = delay(spec)?.map(|delay| {
        let timeout = Duration::from_millis(delay.as_millis() + HealthGate::default().timeout.as_millis());
        HostAction::WaitReady { stable_for: delay, timeout }
    });
    let label = HostAction::Label {
        labels: done_labels(plan, spec, &goal.version, &goal.hash),
        unless: format!("{}={}", names::hash_label(plan.name()), names::DISABLED),
    };
    let steps = [
        spec.prepare.as_ref().map(|prepare| pods.step(names::PREPARE_STEP, prepare).preparation()),
        only_cordons.then(|| Step::host("cordon", HostAction::Cordon)),
        Some(pods.step("upgrade", &spec.upgrade)),
        only_cordons.then(|| Step::host("uncordon", HostAction::Uncordon).afterwards()),
        rest.map(|rest| Step::host("postCompleteDelay", rest).afterwards()),
        Some(Step::host("label", label).afterwards()),
    ];
    Ok(steps.into_iter().flatten().collect())
}

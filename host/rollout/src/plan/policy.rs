//! Layering and checking of rollout policy.

use phasegate_api::{names, yaml};
use phasegate_contract::{Amount, Duration, LabelSelector, Plan, Policy, Ratio, Unavailable};
use serde_json::Value;

use super::{bounds, windows};

const MAX_WINDOWS: usize = 64;
const MAX_WAVES: usize = 32;
const MAX_APPROVERS: usize = 64;
const MAX_TOPOLOGY_LIMITS: usize = 16;
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
pub(crate) const DEFAULT_UNAVAILABLE_DEADLINE: Duration = Duration::from_secs(24 * 3600);

/// The policy that a rollout freezes. From weakest to strongest: built-in defaults, the kind's
/// defaults, the operator's, the job's spec, the job's annotation.
///
/// The operator's windows, topology limits and bounds are left out: they bind in addition, as they stand at each dispatch.
/// So is the operator's `ttlAfterFinished`, which is read when the job has ended.
pub fn layer(plan: &Plan, operator: &Policy, annotation: Option<&str>) -> Result<Policy, String> {
    let in_annotation = |error: String| format!("annotation {}: {error}", names::annotation::ROLLOUT);
    let annotated: Policy =
        yaml::one(annotation.unwrap_or_default()).map_err(|error| in_annotation(error.to_string()))?;
    let written: Value = yaml::one(annotation.unwrap_or_default()).unwrap_or_default();
    validate_unbounded(&annotated).and(refuse_bare_keys(&written)).map_err(in_annotation)?;
    validate_unbounded(&plan.policy).map_err(|error| format!("the job's policy: {error}"))?;
    validate_unbounded(&plan.defaults).map_err(|error| format!("the plugin's default policy: {error}"))?;

    let own_approvers = annotated.approvers.as_ref().or(plan.policy.approvers.as_ref());
    if own_approvers.zip(operator.approvers.as_ref()).is_some_and(|(own, named)| own != named) {
        return Err("the operator names this kind's approvers, so leave `approvers` out".into());
    }
    let mut defaults = operator.clone().over(plan.defaults.clone());
    defaults.ttl_after_finished.take_if(|_| operator.ttl_after_finished.is_some());
    if !operator.windows.is_empty() {
        defaults.windows.clear();
    }
    if !operator.topology.is_empty() {
        defaults.topology.clear();
    }
    let mut policy = with_defaults(annotated.over(plan.policy.clone().over(defaults)));
    if written["waves"].as_array().is_some_and(Vec::is_empty) {
        policy.waves.clear();
    }
    bounds::apply(&mut policy, operator)?;
    validate(&policy).map(|()| policy)
}

fn validate_unbounded(policy: &Policy) -> Result<(), String> {
    match policy.bounds {
        Some(_) => Err("only `rollout` in the plugin's config.yaml may have bounds".into()),
        None => validate(policy),
    }
}

/// `drain:` reads as a wish for a drain, but is null, which would mean none.
fn refuse_bare_keys(written: &Value) -> Result<(), String> {
    match ["canary", "drain", "healthGate", "approvers"].into_iter().find(|key| written.get(key) == Some(&Value::Null))
    {
        Some(key) => Err(format!("{key} has no value; write `{key}: {{}}` for its defaults, or leave it out")),
        None => Ok(()),
    }
}

/// Fills in the built-in defaults, so that a stored rollout shows the values that it runs with.
fn with_defaults(mut policy: Policy) -> Policy {
    policy.concurrency.get_or_insert(Amount::Count(1));
    policy.failure_tolerance.get_or_insert(Ratio::default());
    policy.timeout.get_or_insert(DEFAULT_TIMEOUT);
    if *policy.unavailable.get_or_insert_default() == Unavailable::Wait {
        policy.unavailable_deadline.get_or_insert(DEFAULT_UNAVAILABLE_DEADLINE);
    }
    policy
}

/// Checks what the policy's types cannot. The error names the key.
pub fn validate(policy: &Policy) -> Result<(), String> {
    let timeouts = [
        ("timeout", policy.timeout),
        ("drain.timeout", policy.drain.as_ref().map(|drain| drain.timeout)),
        ("healthGate.timeout", policy.health_gate.as_ref().map(|gate| gate.timeout)),
    ];
    if let Some((key, _)) = timeouts.iter().find(|(_, timeout)| *timeout == Some(Duration::from_secs(0))) {
        return Err(format!("{key} is 0, so every node would fail; give a time such as 10m"));
    }
    if policy.stall_after == Some(Duration::from_secs(0)) {
        return Err("stallAfter is 0, so every job would be stalled; give a time such as 1h".into());
    }
    if let Some(Err(error)) = policy.drain.as_ref().map(|drain| drain.pod_selector.parse::<LabelSelector>()) {
        return Err(format!("drain.podSelector: {error}"));
    }
    if let Some(gate) = policy.health_gate.as_ref().filter(|gate| gate.stable_for > gate.timeout) {
        return Err(format!(
            "healthGate.stableFor ({}) is longer than its timeout ({})",
            gate.stable_for, gate.timeout
        ));
    }
    if let Some(key) = &policy.order_by {
        label_key(key).map_err(|error| format!("orderBy: {error}"))?;
    }
    if let Some(canary) = &policy.canary {
        canary.selector.parse::<LabelSelector>().map_err(|error| format!("canary.selector: {error}"))?;
    }
    let lists = [
        ("topology", policy.topology.len(), MAX_TOPOLOGY_LIMITS),
        ("windows", policy.windows.len(), MAX_WINDOWS),
        ("waves", policy.waves.len(), MAX_WAVES),
        ("approvers", policy.approvers.as_ref().map_or(0, |it| it.users.len() + it.groups.len()), MAX_APPROVERS),
    ];
    if let Some((key, length, limit)) = lists.iter().find(|(_, length, limit)| length > limit) {
        return Err(format!("{key} has {length} entries; the limit is {limit}"));
    }
    for (index, limit) in policy.topology.iter().enumerate() {
        label_key(&limit.key).map_err(|error| format!("topology[{index}].key: {error}"))?;
    }
    for (index, window) in policy.windows.iter().enumerate() {
        windows::validate(window).map_err(|error| format!("windows[{index}]: {error}"))?;
        if let Some(key) = &window.time_zone_label {
            label_key(key).map_err(|error| format!("windows[{index}].timeZoneLabel: {error}"))?;
        }
    }
    for (index, wave) in policy.waves.iter().enumerate() {
        wave.selector.parse::<LabelSelector>().map_err(|error| format!("waves[{index}].selector: {error}"))?;
    }
    Ok(())
}

fn label_key(key: &str) -> Result<(), String> {
    LabelSelector { match_labels: [(key.to_owned(), String::new())].into(), ..LabelSelector::default() }.validate()
}

#[cfg(test)]
mod tests {
    use phasegate_contract::NodeSelection;

    use super::*;

    fn policy(text: &str) -> Policy {
        yaml::one(text).unwrap()
    }

    fn plan(defaults: &str, own: &str) -> Plan {
        let mut plan = Plan::new(NodeSelection::Names(Vec::new()), Vec::new());
        (plan.defaults, plan.policy) = (policy(defaults), policy(own));
        plan
    }

    #[test]
    fn each_layer_overrides_those_below_it() {
        let plan =
            plan("{concurrency: 2, timeout: 2s, failureTolerance: 0.2, orderBy: a}", "{concurrency: 4, timeout: 4s}");
        let operator = policy("{concurrency: 3, timeout: 3s, failureTolerance: 0.3}");
        assert_eq!(
            layer(&plan, &operator, Some("concurrency: 50%")),
            Ok(policy("{concurrency: 50%, timeout: 4s, failureTolerance: 0.3, orderBy: a, unavailable: fail}"))
        );
    }

    #[test]
    fn the_operators_windows_and_limits_replace_the_kinds_and_are_not_frozen() {
        let both = "{windows: [{start: '01:00', end: '02:00'}], topology: [{key: zone, maxDisrupted: 1}]}";
        let layered = layer(&plan(both, ""), &policy(both), None).unwrap();
        assert_eq!((layered.windows.len(), layered.topology.len()), (0, 0));
        let layered = layer(&plan(both, ""), &Policy::default(), None).unwrap();
        assert_eq!((layered.windows.len(), layered.topology.len()), (1, 1));
    }

    #[test]
    fn an_empty_list_of_waves_turns_off_default_ones_and_no_required_ones() {
        let waves = |operator| layer(&plan("", ""), &policy(operator), Some("waves: []")).map(|it| it.waves.len());
        assert_eq!(waves("waves: [{nodes: 1}]"), Ok(0));
        assert_eq!(waves("{waves: [{nodes: 1}], bounds: {requireWaves: true}}"), Ok(1));
    }

    #[test]
    fn a_job_cannot_choose_other_approvers_than_the_operators() {
        let approvers = |operator, own| layer(&plan("", ""), &policy(operator), Some(own)).map(|it| it.approvers);
        let named = "approvers: {groups: [sre]}";
        assert_eq!(approvers(named, ""), Ok(policy(named).approvers));
        assert!(approvers(named, "approvers: {}").unwrap_err().contains("the operator names"));
        assert!(approvers("", "{approvers: {}, canary: {approval: true}}").unwrap().is_some());
    }

    #[test]
    fn a_bad_annotation_is_refused_with_its_key() {
        for (annotation, expected) in [
            ("concurency: 2", "concurrency"),
            ("approvers:", "write `approvers: {}`"),
            ("stallAfter: 0", "stallAfter is 0"),
            ("timeout: 0", "timeout is 0"),
            ("drain:\n#  timeout: 5m", "write `drain: {}`"),
            ("orderBy: a b", "orderBy"),
            ("canary: {selector: 'a in b'}", "canary.selector"),
            ("waves: [{nodes: 1}, {selector: 'a in b'}]", "waves[1].selector"),
            ("waves: [{nodes: 0}]", "above 0"),
            ("bounds: {concurrency: 100%}", "config.yaml"),
            ("windows: [{start: '21:00', end: '05:00', timeZoneLabel: 'a b'}]", "windows[0].timeZoneLabel"),
            ("topology: [{key: '', maxDisrupted: 1}]", "topology[0].key"),
            ("healthGate: {stableFor: 1h}", "longer than its timeout"),
            ("windows: [{start: '9pm', end: '05:00'}]", "windows[0]: start"),
            ("windows: [{start: '21:00', end: '05:00', timeZone: Mars/Olympus}]", "Mars/Olympus"),
        ] {
            let error = layer(&plan("", ""), &Policy::default(), Some(annotation)).unwrap_err();
            assert!(error.contains("phasegate.dev/rollout") && error.contains(expected), "{annotation}: {error}");
        }
    }
}

//! The operator's `bounds`, which neither a job's own policy nor `phasegate job set` may exceed.
//!
//! Dispatch applies the bound on concurrency, as it stands at each pick. The others shape the policy that is frozen.

use phasegate_contract::{Amount, Bounds, Policy, Ratio};

/// Brings a job's layered policy within the bounds in the operator's.
pub(super) fn apply(policy: &mut Policy, operator: &Policy) -> Result<(), String> {
    let Some(bounds) = policy.bounds.take() else { return Ok(()) };
    if bounds.require_waves {
        require_waves(policy, operator)?;
    }
    if let Some(most) = bounds.failure_tolerance {
        let of_waves = policy.waves.iter_mut().map(|wave| &mut wave.failure_tolerance);
        of_waves.chain([&mut policy.failure_tolerance]).flatten().for_each(|own| *own = most.min(*own));
    }
    Ok(())
}

/// How many of a job's first waves are the operator's own, and must stay.
pub(super) fn required_waves(operator: &Policy) -> usize {
    if operator.bounds.as_ref().is_some_and(|bounds| bounds.require_waves) { operator.waves.len() } else { 0 }
}

fn require_waves(policy: &mut Policy, operator: &Policy) -> Result<(), String> {
    if policy.canary.is_none() && policy.waves.is_empty() && operator.waves.is_empty() {
        return Err("the operator requires waves for this kind; give the job a canary or waves".into());
    }
    // Canaries run first, so a job's own could take every node ahead of the operator's waves.
    if policy.canary != operator.canary && (operator.canary.is_some() || !operator.waves.is_empty()) {
        return Err("the operator's own waves come first for this kind, so write the job's canary as a wave".into());
    }
    if !policy.waves.starts_with(&operator.waves) {
        policy.waves.splice(..0, operator.waves.iter().cloned());
    }
    Ok(())
}

pub(crate) fn is_above(tolerance: Option<Ratio>, bounds: Option<&Bounds>) -> bool {
    tolerance.zip(bounds.and_then(|bounds| bounds.failure_tolerance)).is_some_and(|(own, most)| own > most)
}

/// The error names the first tolerance that is above its bound.
pub(crate) fn check_tolerance(policy: &Policy, bounds: Option<&Bounds>) -> Result<(), String> {
    let Some(most) = bounds.and_then(|bounds| bounds.failure_tolerance) else { return Ok(()) };
    let of_waves = policy.waves.iter().map(|wave| wave.failure_tolerance);
    match of_waves.chain([policy.failure_tolerance]).flatten().find(|own| *own > most) {
        Some(own) => Err(format!("a failure tolerance of {own} is above the operator's bound of {most}")),
        None => Ok(()),
    }
}

/// `wanted` is a number of tasks, in a job of `nodes` nodes.
pub(crate) fn check_concurrency(wanted: usize, nodes: usize, bounds: Option<&Bounds>) -> Result<(), String> {
    let Some(bound) = bounds.and_then(|bounds| bounds.concurrency).filter(|bound| wanted > bound.of(nodes)) else {
        return Ok(());
    };
    let in_nodes =
        if let Amount::Share(_) = bound { format!(", which is {} here", bound.of(nodes)) } else { String::new() };
    Err(format!("a concurrency of {wanted} is above the operator's bound of {bound}{in_nodes}"))
}
